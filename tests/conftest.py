import re

import pytest
from hypothesis import HealthCheck, settings

import glsl
from glconv.webgl.runtime import programs

pytest_plugins = ["pytester", "tests.browsers", "tests.shader.hooks"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run whole grids and long campaigns")


def pytest_collection_modifyitems(config, items):
    def is_quick(item):
        mark = item.get_closest_marker("long")
        return not mark or ("but" in mark.kwargs and re.search(mark.kwargs["but"], item.name))

    if not config.getoption("long"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)


@pytest.fixture(scope="session")
def long(pytestconfig):
    return pytestconfig.getoption("long")


@pytest.fixture
def device(gl_devices):
    """The desktop profile, for tests that need only one."""
    return gl_devices("webgl2")


@pytest.fixture(params=["webgl2", "webgpu"])
def target_device(request, gl_devices):
    """One profile of each target."""
    return gl_devices(request.param)


@pytest.fixture(scope="session", autouse=True)
def every_shader_is_valid():
    """Whatever a driver compiled during the tests must pass glslangValidator too."""
    sources, compile = [], programs.Programs._compile

    def compile_and_record(self, source, *others):
        program = compile(self, source, *others)
        sources.append(source)
        return program

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(programs.Programs, "_compile", compile_and_record)
        yield
    glsl.validate(sources)
