import functools

import numpy as np
import pytest

import glconv
from examples import zoo
from tests.onnx.models import oracle
from tests.support import assert_close

CLASSIFIERS = ["resnet18", "mobilenetv3_small", "ppocr_cls"]


@functools.cache
def expected(name):
    return oracle(zoo.get_model(name), zoo.sample_feeds(name))[0]


@pytest.mark.parametrize("name", [*CLASSIFIERS, "ppocr_det", "style"])
@pytest.mark.long(but="(webgl2|webgl1-mobile|webgpu)-resnet18|webgl2-(mobilenet|style)")
def test_network_matches_onnxruntime(name, gl_device):
    model = glconv.compile(zoo.get_model(name), device=gl_device)
    (actual,), wanted = model.run(None, zoo.sample_feeds(name)), expected(name)
    if not gl_device.profile.rounds_results:
        assert_close(actual, wanted, 1e-3)
    elif name in CLASSIFIERS:
        assert actual.argmax() == wanted.argmax()
    else:  # visually equal: a peak signal-to-noise ratio of 40 dB
        assert np.sqrt(np.mean((actual - wanted) ** 2)) < 0.01 * np.ptp(wanted)
