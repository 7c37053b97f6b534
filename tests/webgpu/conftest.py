import pytest


@pytest.fixture
def device(gl_devices):
    return gl_devices("webgpu")
