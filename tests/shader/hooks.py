"""Puts the verifier after each pass over the IR, for whatever the tests compile."""

import importlib

import pytest

from glconv.shader import shader
from glconv.shader.verify import verify

link = importlib.import_module("glconv.shader.link")  # the package's `link` is the function


@pytest.fixture(scope="session", autouse=True)
def all_code_is_verified():
    template_of, specialise, forms = shader.template_of, link.specialise, set()

    def verified_template(*arguments):
        template = template_of(*arguments)
        if (form := hash(template.form)) not in forms:
            verify(template.functions, template.main)
            forms.add(form)
        return template

    def verified_code(*arguments):
        code = specialise(*arguments)
        verify(code.functions, code.main)
        return code

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shader, "template_of", verified_template)
        patch.setattr(link, "specialise", verified_code)
        yield
