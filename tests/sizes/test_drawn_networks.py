"""Drawn ONNX networks, compiled once with open sizes, against onnxruntime at drawn sizes."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import glconv
from tests.onnx.models import oracle, parse
from tests.support import assert_close, normal

# Each layer takes {x} to {y}, both of shape (batch, 5, height, width).
LAYERS = [
    '{y} = Conv <strides = [2,1], auto_pad = "SAME_UPPER"> ({x}, filter)',
    '{y} = Conv <strides = [3,2], auto_pad = "SAME_LOWER"> ({x}, filter)',
    "{y} = Conv <pads = [2,0,1,3], dilations = [1,2]> ({x}, filter)",
    "{y} = Conv <group = 5, pads = [1,1,1,1]> ({x}, depthwise)",
    "{y} = ConvTranspose <strides = [2,2], pads = [1,0,0,1]> ({x}, filter)",
    "{y} = MaxPool <kernel_shape = [3,2], strides = [2,2], ceil_mode = 1, pads = [1,0,1,0]> ({x})",
    "{y} = AveragePool <kernel_shape = [3,3], strides = [1,2], pads = [1,1,1,1]> ({x})",
    '{y} = Resize <mode = "linear"> ({x}, "", odd_scales)',
    '{y} = Resize <mode = "nearest"> ({x}, "", odd_scales)',
    '{y} = Resize <mode = "cubic"> ({x}, "", doubling)',
    """{y}_size = Shape (x)
       {y} = Resize <mode = "linear", coordinate_transformation_mode = "align_corners">
           ({x}, "", "", {y}_size)""",
    '{y} = Pad <mode = "edge"> ({x}, pads)',
    '{y} = Pad <mode = "wrap"> ({x}, pads)',
    "{y} = Pad ({x}, pads, half)",
    "{y} = Slice ({x}, starts, ends, sides, steps)",
    "{y} = Transpose <perm = [0,1,3,2]> ({x})",
    "{y} = Concat <axis = 2> ({x}, {x})",
    "{y} = Softmax <axis = 3> ({x})",
    "{y} = CumSum ({x}, two)",
    "{y} = Trilu ({x})",
    """{y}_mean = GlobalAveragePool ({x})
       {y} = Sub ({x}, {y}_mean)""",
    """{y}_peak = ReduceMax ({x}, batch_axis)
       {y} = Add ({x}, {y}_peak)""",
    """{y}_turned = Transpose <perm = [0,1,3,2]> ({x})
       {y} = MatMul ({x}, {y}_turned)""",
    """{y}_size = Shape ({x})
       {y}_rows = Reshape ({x}, flat)
       {y}_shares = Softmax <axis = 2> ({y}_rows)
       {y} = Reshape ({y}_shares, {y}_size)""",
    """{y}_size = Shape ({x})
       {y}_width = Gather ({y}_size, three)
       {y}_count = Range (zero, {y}_width, one)
       {y}_ramp = Cast <to = 1> ({y}_count)
       {y} = Add ({x}, {y}_ramp)""",
]
WEIGHTS = {
    "filter": normal(5, 5, 3, 3) / 6,
    "depthwise": normal(5, 1, 3, 3) / 3,
    "odd_scales": np.float32([1, 1, 0.52, 1.3]),
    "doubling": np.float32([1, 1, 2, 2]),
    "pads": [0, 0, 1, 0, 0, 0, 2, 1],
    "half": np.float32(0.5),
    "starts": [1, -2],
    "ends": [2**62, -(2**62)],
    "sides": [2, 3],
    "steps": [2, -1],
    "batch_axis": [0],
    "flat": [0, 5, -1],
    **{name: np.int64(n) for n, name in enumerate(["zero", "one", "two", "three"])},
}
RANGES = (range(1, 4), 5, range(24, 42), range(24, 46))
SHAPES = st.tuples(*(st.sampled_from(x) if isinstance(x, range) else st.just(x) for x in RANGES))


def network_of(layers):
    names = ["x", *(f"t{n}" for n in range(len(layers) - 1)), "y"]
    lines = [layer.format(x=names[n], y=names[n + 1]) for n, layer in enumerate(layers)]
    return parse("main (float[N,5,H,W] x) => (y) {\n" + "\n".join(lines) + "\n}", **WEIGHTS)


def assert_agrees(layers, shapes, device):
    source = network_of(layers)
    model = glconv.compile(source, shapes=[RANGES], device=device, tuning=glconv.Tuning(gpu=True))
    for shape in shapes:
        feeds = {"x": normal(*shape)}
        assert_close(model(feeds), oracle(source, feeds)[0], device.profile.tolerance)


@pytest.mark.parametrize("layer", LAYERS, ids=range(len(LAYERS)))
def test_each_layer_gives_onnxruntimes_result(device, layer):
    assert_agrees([layer], [(3, 5, 41, 45), (2, 5, 25, 38)], device)


def test_drawn_networks_give_onnxruntimes_results(target_device, long):
    @settings(max_examples=300 if long else 8, phases=[Phase.generate])
    @given(st.lists(st.sampled_from(LAYERS), min_size=2, max_size=3), st.tuples(SHAPES, SHAPES))
    def check(layers, shapes):
        assert_agrees(layers, shapes, target_device)

    check()
