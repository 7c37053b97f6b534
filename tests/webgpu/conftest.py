import pytest

from glconv.webgpu import builder
from tests.shader.races import check_barriers


@pytest.fixture
def device(gl_devices):
    return gl_devices("webgpu")


@pytest.fixture(scope="package", autouse=True)
def no_barrier_is_missing():
    """Every shader that a test in this folder compiles is checked for races."""
    link, checked = builder.link, set()

    def check_and_link(uses, *others):
        for template, _, late, *_ in uses:
            if (key := hash((template.form, template.numbers))) not in checked:
                check_barriers(template, late)
                checked.add(key)
        return link(uses, *others)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builder, "link", check_and_link)
        yield
