"""Traced functions: one answer for one input, and models that are called inside them."""

import numpy as np
import onnxruntime
import pytest

import glconv
from glconv.testing import assert_matches_reference
from tests.onnx.models import parse
from tests.support import assert_close, normal


@pytest.mark.parametrize(
    "change",
    [
        lambda state: state["weight"].__imul__(2),
        lambda state: state.update(weight=normal(2, 3, 1, 1, seed=1)),
        lambda state: state.update(gain=3.0),
        lambda state: state.update(padding=1),
        lambda state: state.update(activation=glconv.tanh),
    ],
)
def test_a_change_since_the_first_call_is_never_picked_up(device, change):
    state = {"weight": normal(2, 3, 1, 1), "gain": 2.0, "padding": 0, "activation": glconv.relu}

    def network(x):
        y = glconv.conv2d(x, state["weight"] + 1, padding=state["padding"])
        return state["activation"](y * state["gain"])

    model = glconv.compile(network, device=device)
    x = normal(1, 3, 4, 5)
    first = model(x)
    model(x[..., :4])
    change(state)
    with pytest.raises(glconv.ArgumentError, match=r"has changed.*layer '\w+'.*compile"):
        model(x[..., :3])
    np.testing.assert_array_equal(model(x), first)
    np.testing.assert_array_equal(model.to("webgl1")(x).shape, first.shape)


def test_a_size_that_was_forgotten_cannot_come_back_changed():
    gains = dict.fromkeys(range(1, 12), 1.0)
    model = glconv.compile(lambda x: x * gains[len(x)])
    for size in gains:
        model.variant([(size,)])
    gains[2] = 5.0
    with pytest.raises(glconv.ArgumentError, match=r"has changed.*\(2,\)"):
        model.variant([(2,)])


def test_a_kernel_that_is_made_in_each_trace_is_no_change(device):
    def network(x):
        return glconv.kernel("return -read_x(i);", coordinates=["i"], reference=lambda x: -x)(x)

    model = glconv.compile(network, device=device)
    assert [model(np.ones(size)).tolist() for size in (1, 2)] == [[-1], [-1, -1]]


NETWORK = parse(
    """main (float[N,3,H,W] x) => (float[N,5,H,W] output, int64[N,H,W] label) {
        hidden = Conv <pads = [1,1,1,1]> (x, weight)
        output = Relu (hidden)
        label = ArgMax <axis = 1, keepdims = 0> (hidden)
    }""",
    weight=normal(5, 3, 3, 3) / 4,
)


def test_a_model_joins_the_trace_that_calls_it(gl_device):
    net, x = glconv.compile(NETWORK), normal(2, 3, 6, 7)

    def pipeline(x):
        once, _ = net(x * 2)
        (twice,) = net.run(["output"], {"x": once[:, 1:4, 1:]})
        return glconv.tanh(twice)

    session = onnxruntime.InferenceSession(NETWORK.SerializeToString())
    once = session.run(None, {"x": x * 2})[0]
    wanted = np.tanh(session.run(None, {"x": once[:, 1:4, 1:]})[0])
    model = glconv.compile(pipeline, device=gl_device)
    assert_close(model(x), wanted, gl_device.profile.tolerance)
    assert len(assert_matches_reference(model, x).layers) >= 2
    assert {"x", "hidden", "output"} <= {v.name for v in net.variant([x.shape]).graph.values}


def test_an_inner_models_positions_index_and_keep_their_type(device):
    net, x, palette = glconv.compile(NETWORK, device=device), normal(2, 3, 6, 7), normal(5, 3)

    def coloured(x):
        label = net(x=x)[1]
        return glconv.index_select(palette, 0, label), label

    colours, label = glconv.compile(coloured, device=device)(x)
    np.testing.assert_array_equal(label, net(x)[1], strict=True)
    np.testing.assert_array_equal(colours, palette[label])


def test_inner_inputs_may_be_arrays_bytes_or_static(device):
    net = glconv.compile(
        parse("""main (uint8[6] x, float[2,3] offset, int64[2] sizes) => (y) {
            floats = Cast <to = 1> (x)
            shaped = Reshape (floats, sizes)
            y = Add (shaped, offset)
        }""")
    )
    model = glconv.compile(lambda x: net(x * 255, np.full((2, 3), 0.5), [2, 3]), device=device)
    assert model([-1, 0, 0.01, 0.8, 1, 2]).tolist() == [[0.5, 0.5, 3.5], [204.5, 255.5, 255.5]]
    with pytest.raises(glconv.ArgumentError, match=r"'x' must have shape \(6\)"):
        model(np.ones(5))
    with pytest.raises(glconv.ArgumentTypeError, match=r"'sizes'.*no values while"):
        glconv.compile(lambda x: net(x, np.ones((2, 3)), x[:2]), shapes=[(6,)])


def test_what_an_inner_model_learnt_from_samples_is_kept(gl_devices):
    x, weight = normal(1, 3, 4, 5), normal(3, 3, 1, 1)
    inner = glconv.compile(
        lambda x: glconv.conv2d(glconv.conv2d(x, weight * 1e5), weight / 1e5), samples=[x]
    )
    outer = glconv.compile(lambda x: inner(x) + 1, device=gl_devices("webgl2-mobile"))
    assert_close(outer(x), inner(x) + 1, 2e-2)
