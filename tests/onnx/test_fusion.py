"""Counts the layers and draws of plans, and checks that what is fused is still right."""

import numpy as np
import pytest

import glconv
from examples import zoo
from tests.onnx.models import assert_agrees, parse
from tests.support import normal

CONV = "c = Conv<pads = [1,1,1,1]>(x, w, b)"
ONE_DRAW = {
    "batch norm": f"{CONV} n = BatchNormalization(c, b, b, b, positive) y = Relu(n)",
    "residual": f"{CONV} s = Add(c, x) y = Clip(s, zero, six)",
    "silu": f"{CONV} s = Sigmoid(c) y = Mul(c, s)",
    "gelu": f"{CONV} d = Div(c, six) e = Erf(d) a = Add(e, six) m = Mul(c, a) y = Mul(m, six)",
    "hard swish": f"{CONV} a = Add(c, six) k = Clip(a, zero, six) m = Mul(c, k) y = Div(m, six)",
    "mish": f"{CONV} s = Softplus(c) t = Tanh(s) y = Mul(c, t)",
    "pad and conv": "p = Pad(x, pads) y = Conv(p, w)",
    "pad and pool": "p = Pad(x, pads, zero) y = AveragePool<kernel_shape = [3,3]>(p)",
    "views": f"{CONV} i = Identity(c) d = Dropout(i) t = Transpose(d) y = Flatten(t)",
    "shape arithmetic": f"""{CONV} s = Shape<end = 2>(c) rest = Constant<value_ints = [-1]>()
        sizes = Concat<axis = 0>(s, rest) y = Reshape(c, sizes)""",
    "nearest resize and add": 'r = Resize<mode = "nearest">(x, "", twice) y = Add(r, six)',
}


@pytest.mark.parametrize("body", ONE_DRAW.values(), ids=ONE_DRAW)
def test_one_draw(body, device):
    model = parse(
        f"main (float[1,4,12,12] x) => (y) {{ {body} }}",
        w=normal(4, 4, 3, 3),
        b=normal(4),
        positive=np.abs(normal(4, seed=1)),
        zero=np.float32(0),
        six=np.float32(6),
        pads=[0, 0, 1, 2, 0, 0, 2, 1],
        twice=np.float32([1, 1, 2, 2]),
    )
    assert len(assert_agrees(model, {"x": normal(1, 4, 12, 12)}, device).plan.passes) == 1


def test_moving_nothing_takes_no_draw(device):
    model = parse(
        "main (float[2,3,8] x) => (y) { t = Transpose<perm = [1,0,2]>(x) y = Unsqueeze(t, axes) }",
        axes=[0],
    )
    assert not assert_agrees(model, {"x": normal(2, 3, 8)}, device).plan.passes


def test_resnet_has_a_layer_for_each_convolution_pool_and_product():
    variant = glconv.compile(zoo.get_model("resnet18")).variant()
    layers = variant.plan.layers
    assert {layer.name for layer in layers} <= {value.name for value in variant.graph.values}
    assert len(layers) == 20 + 2 + 1
    assert (layers[0].name, layers[-1].name) == ("Relu_2", "output")
