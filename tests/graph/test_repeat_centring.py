import pytest

import glconv
from tests.support import normal

X = normal(2, 5, 7) + 3


def norm(x):
    centred = x - glconv.mean(x, -1, True)
    return centred / glconv.sqrt(glconv.mean(centred * centred, -1, True) + 1e-5), centred


@pytest.mark.parametrize("outputs", [1, 2])
def test_the_centred_input_is_stored_only_if_it_is_an_output(gl_device, outputs):
    is_webgpu = isinstance(gl_device.profile, glconv.WebGpuProfile)
    statistics = 0 if is_webgpu else 2  # a workgroup keeps them itself
    model = glconv.compile(lambda x: norm(x)[:outputs], device=gl_device)
    assert model.compare(X).ok
    assert len(model.plan.layers) == statistics + outputs
