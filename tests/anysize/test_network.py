"""One roomy graph gives what the network gives at each size, or the network is refused."""

import numpy as np
import onnxruntime
import pytest

import glconv
from glconv.anysize.formulas import HEIGHT, WIDTH
from glconv.anysize.network import AnySize
from glconv.engine.devices import LoadedPlan
from glconv.engine.planning import plan_for
from glconv.engine.tensors import run_plan
from glconv.errors import UnsupportedError
from glconv.graph.locality import NotLocal
from glconv.reference import interpreter
from tests.engine.test_tiling import LOCAL, conv, in_reference
from tests.onnx.models import parse
from tests.support import assert_close, normal

LARGEST = (80, 96)


def any_size(source, channels=2):
    return AnySize(glconv.compile(source).network, {"x": (1, channels, HEIGHT, WIDTH)}, {}, LARGEST)


def excited(x):
    y = conv(x, stride=2)
    gate = glconv.sigmoid(glconv.mean(y, (2, 3), True) + glconv.amax(y - 9, (2, 3), True))
    return y * gate, glconv.mean(y, 3), glconv.amin(x + 9)


def padded_to_a_multiple(x):
    h, w = x.shape[2:]
    top, left = -h % 8 // 2, -w % 8 // 2
    y = glconv.pad(x, (left, -w % 8 - left, top, -h % 8 - top), "reflect")
    y = glconv.interpolate(conv(glconv.avg_pool2d(y, 8)), scale_factor=8)
    return y[..., top : top + h, left : left + w] + x


def resized_and_back(x):
    small = conv(glconv.interpolate(x, (16, 24), mode="bilinear"))
    return x * glconv.interpolate(small, x.shape[2:], mode="bilinear", align_corners=True), small


WHOLE = {
    "excited": excited,
    "padded to a multiple": padded_to_a_multiple,
    "resized and back": resized_and_back,
    "softmax": lambda x: glconv.softmax(x, 2) @ x.transpose(0, 1, 3, 2) / x.shape[3],
    "moved": lambda x: glconv.pad(x[..., ::-1, -5:], (1, 2, 3, 0), "circular")[..., 1:-1, :],
    "filled": lambda x: glconv.max_pool2d(glconv.pad(x, (0, 3, 1, 1), value=2.0) - 9, 3, 2, 1),
    "edges": lambda x: glconv.pad(x, (2, 2, 0, 1), "replicate") + np.arange(x.shape[3] + 4),
    "only even": lambda x: x + glconv.interpolate(conv(x, stride=2), scale_factor=2),
}
SUPPORTED = {
    name: f for name, f in (LOCAL | WHOLE).items() if name not in ("averaged", "antialiased")
}


@pytest.mark.parametrize("function", SUPPORTED.values(), ids=SUPPORTED)
def test_every_size_gives_the_networks_result(function):
    sized, network = any_size(function), glconv.compile(function).network
    assert sized.least <= 12
    for wanted in (1, 1), (1, 96), (33, 17), (46, 75), (79, 95), LARGEST:
        size = sized.size_within(wanted)
        feeds = {"x": normal(1, 2, *size)}
        padded = sized.padded(feeds, size)
        padded["x"][..., size[0] :, :] = padded["x"][..., size[1] :] = np.nan
        results = dict(zip(sized.outputs, interpreter.outputs(sized.graph, padded), strict=True))
        for name, y in in_reference(network, feeds).items():
            assert_close(sized.cropped(name, results[name], size), y, 2e-5)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x.reshape(1, -1), "follows neither"),
        (lambda x: x.reshape(1, 2, x.shape[3], x.shape[2])[0], "another operation"),
        (lambda x: glconv.concat([x, x], 2), "mixes an axis"),
        (lambda x: x + np.linspace(0, 1, x.shape[3]), "constant that depends"),
        (lambda x: glconv.interpolate(x, (16, 16)), "picks rows"),
        (lambda x: glconv.interpolate(x, (16, 16), mode="bicubic"), "resize"),
        (lambda x: glconv.relu(x) if x.shape[2] > 70 else -x, "another operation"),
        (glconv.kernel("return read_x(n, c, 0, 0);"), "kernel"),
    ],
)
def test_what_no_one_graph_can_do_is_refused(function, reason):
    with pytest.raises(UnsupportedError, match=f"{reason}.*shapes="):
        any_size(function)


def test_only_a_local_network_has_tiles():
    down, across = any_size(LOCAL["upscaler"]).overlaps()
    assert (down, across) == ((76, {"output": 6}), (92, {"output": 6}))
    with pytest.raises(NotLocal, match="whole image"):
        any_size(excited).overlaps()


STYLE = parse(
    """main (float[1,3,H,W] x) => (y, scores) {
        wide = Pad <mode = "reflect"> (x, pads)
        first = Conv <strides = [2,2], auto_pad = "SAME_UPPER"> (wide, down)
        normalised = InstanceNormalization (first, scale, scale)
        pooled = MaxPool <kernel_shape = [3,3], strides = [2,2], ceil_mode = 1> (normalised)
        doubled = Resize <mode = "linear"> (pooled, "", twice)
        size = Shape <start = 2> (x)
        sizes = Concat <axis = 0> (leading, size)
        back = Resize <mode = "linear"> (doubled, "", "", sizes)
        last = Conv <pads = [1,1,1,1]> (back, up)
        y = Add (last, x)
        scores = GlobalAveragePool (pooled)
    }""",
    pads=[0, 0, 2, 2, 0, 0, 2, 2],
    down=normal(5, 3, 3, 3) / 5,
    up=normal(3, 5, 3, 3) / 6,
    scale=normal(5),
    twice=np.float32([1, 1, 2, 2]),
    leading=[1, 5],
)


@pytest.fixture(scope="module")
def style():
    return any_size(STYLE, channels=3)


def test_one_plan_gives_onnxruntimes_results(gl_device, style):
    loaded = LoadedPlan(gl_device, plan_for(style.graph, gl_device.profile))
    session = onnxruntime.InferenceSession(STYLE.SerializeToString())
    for size in (9, 30), (41, 96), LARGEST:
        feeds = {"x": normal(1, 3, *size)}
        padded = style.padded(feeds, size)
        results = run_plan(loaded, [padded[port.name] for port in loaded.plan.inputs])
        for name, y, wanted in zip(style.outputs, results, session.run(None, feeds), strict=True):
            assert_close(style.cropped(name, y.numpy(), size), wanted, gl_device.profile.tolerance)
