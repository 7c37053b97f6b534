"""Samples keep in float32 just the layers and the weights that need it."""

import numpy as np
import pytest

import glconv
from glconv.engine.precision_search import Rounding, Sample, unbearable
from glconv.graph.build import apply
from tests.support import normal

X = normal(2, 6, 7, 9)
HALF_PROFILES = ["webgl2-mobile", "webgpu-f16"]
SAME = np.eye(6, dtype=np.float32)[:, :, None, None]


def cancelling(x):
    """The third of its five layers holds small values beside a large offset."""
    for bias in 0, 0, 500, -500, 0:
        x = glconv.conv2d(x, SAME, np.full(6, bias))
    return x


def wide_layers(plan):
    return [number for number, x in enumerate(plan.layers) if not x.result.layout.is_half]


@pytest.mark.parametrize("profile", HALF_PROFILES)
def test_only_the_layer_that_loses_digits_stays_wide(gl_devices, profile):
    device = gl_devices(profile)
    report = glconv.compile(cancelling, device=device).compare(X)
    assert not report.ok and "samples=" in str(report)
    model = glconv.compile(cancelling, device=device, samples=[X])
    assert model.compare(normal(*X.shape, seed=1)).ok
    assert wide_layers(model.plan) == [2]


def test_a_layer_whose_repacked_input_loses_digits_stays_wide(gl_devices):
    def network(x):
        # The first layer fixes the input's layout, so the second repacks it.
        return glconv.conv2d(x, SAME), x @ np.diff(np.eye(9))

    x = X + 500
    model = glconv.compile(network, device=gl_devices("webgpu-f16"), samples=[x])
    assert any("repack" in step.description for step in model.plan.passes)
    assert model.compare(x).ok and wide_layers(model.plan) == [1]


def test_a_near_tie_keeps_no_layer_wide():
    def network(x):
        scores = glconv.max_pool2d(x * 1e-4 + 1, 1, stride=(1, 2))
        return apply("less", scores, 1)

    model = glconv.compile(network, device="webgpu-f16", samples=[X])
    assert model.plan.layers[0].result.layout.is_half


def test_errors_that_add_up_leave_the_largest_savings_rounded():
    def network(x):
        for _ in range(8):
            x = glconv.conv2d(x, SAME)
        return x

    model = glconv.compile(network, samples=[X])
    graph = model.variants.graph(model.sizes)
    layers = [value for value in graph.values if value.op.label == "conv"]
    roundings = {n: Rounding({x: lambda y: y * 1.003}, n + 1) for n, x in enumerate(layers)}
    kept = unbearable(Sample(graph, {"x": X}), roundings, tolerance=0.02, layers=())
    assert 5 <= len(kept) <= 6 and not kept & {6, 7}


@pytest.mark.parametrize("profile", HALF_PROFILES)
@pytest.mark.parametrize("network", [cancelling, lambda x: glconv.max_pool2d(x * 1e6, 2)])
def test_an_export_is_right_on_its_sample(tmp_path, profile, network):
    exported = glconv.compile(network).export(tmp_path, profiles=[profile], sample=X)
    assert exported.sample_errors[profile] < 1e-2 and not exported.has_only_noise


def test_an_export_that_the_device_refutes_is_made_again_in_float32(tmp_path):
    copy = glconv.kernel("return read_x(n, c, h, w);")
    model = glconv.compile(lambda x: copy(cancelling(x)))
    exported = model.export(tmp_path, profiles=["webgl2", "webgl2-mobile"], sample=X)
    assert exported.sample_errors["webgl2-mobile"] < 1e-4


def spiky_weights(x):
    """A huge weight on an unused input leaves the second layer's others no steps of int8."""
    spiky = normal(40, 40) / 6
    spiky[0] = 300
    first = normal(40, 40, seed=1).round(1).clip(-1, 1) * (np.arange(40) > 0)
    return glconv.relu(x @ first) @ spiky


def test_int8_leaves_out_the_weights_that_it_would_ruin(tmp_path):
    model, x = glconv.compile(spiky_weights), normal(5, 40)
    options = {"profiles": ["webgl2"], "weights": "int8", "sample": x}
    exported = model.export(tmp_path, **options)
    assert exported.weight_error < 1e-2 and exported.wider_weights == 1
    assert "keep more bits" in str(exported)
    careless = model.export(tmp_path, **options, weight_tolerance=10)
    assert careless.weight_error > 0.5 and careless.wider_weights == 0


def test_noise_that_gives_a_blank_output_excuses_no_weights(tmp_path):
    model = glconv.compile(lambda x: glconv.relu(spiky_weights(x) - 99), shapes=[(5, 40)])
    exported = model.export(tmp_path, profiles=["webgl2"], weights="int8")
    assert exported.wider_weights == 1 and "the sample was noise" in str(exported)
