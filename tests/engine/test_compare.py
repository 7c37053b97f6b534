"""`compare` fails what is wrong, and only that."""

import dataclasses
import tracemalloc

import numpy as np
import pytest

import glconv
from glconv.engine import checked_run, memory_bound
from glconv.engine.compare import compare_layers, difference
from glconv.graph.build import apply
from glconv.reference import bands, interpreter
from tests.onnx.models import parse
from tests.support import normal

X = normal(1, 5, 12, 9)
SIZES = np.float32([640, 640, 1]).reshape(3, 1, 1)


def head(x, weights=1.0):
    return glconv.conv2d(x, normal(3, 5, 3, 3) * weights / 7, padding=1)


def joined(x):
    return glconv.concat([head(x) * 640, glconv.sigmoid(head(x) - 9)], 1)


# Each has large boxes, and then small scores in the last values of its output.
DETECTORS = {
    "joined": joined,
    "joined, channels last": lambda x: joined(x).reshape(1, 6, -1).transpose(0, 2, 1),
    "joined and flat": lambda x: glconv.relu(joined(x).reshape(-1)),
    "scaled by a constant": lambda x: glconv.sigmoid(head(x)) * SIZES,
    "scaled by weights": lambda x: head(x, SIZES[..., None]),
    "moved by anchors": lambda x: head(x) + (SIZES - 1),
}


def report_on(model, feeds, output):
    """The report on a run that gave `output`."""
    variant = model.variant_for(feeds)
    outputs = {variant.plan.outputs[0].name: output}
    return compare_layers(variant.graph, feeds, variant.plan, {}, outputs, renderer="")


@pytest.mark.parametrize("name", DETECTORS)
def test_scores_are_not_judged_by_the_size_of_boxes(gl_device, name):
    model = glconv.compile(DETECTORS[name], device=gl_device)
    assert (report := model.compare(X)).ok, report
    y = model(X).copy()
    y.flat[-1] += 1 if "joined" not in name else 1e-2
    report = report_on(model, {"x": X}, y)
    assert not report.ok and report.outputs[0].index == tuple(np.subtract(y.shape, 1))


def test_a_custom_kernels_small_channel_is_judged_by_its_own_size(gl_device):
    def kernel(score):
        body = f"return read_x(n, c, h, w) * (c < 2 ? 640.0 : {score});"
        wgsl = f"return read_x(n, c, h, w) * select({score}, 640.0, c < 2);"
        return glconv.kernel(body, wgsl=wgsl, reference=lambda x: x * SIZES)

    assert glconv.compile(kernel("1.0"), device=gl_device).compare(X[:, :3]).ok
    assert not glconv.compile(kernel("0.0"), device=gl_device).compare(X[:, :3]).ok


def test_a_channel_that_is_nearly_dead_is_not_held_to_its_own_size(gl_device):
    def first(ops, x):
        return ops.conv2d(ops.conv2d(x, normal(6, 5, 3, 3)), normal(3, 6, 3, 3))

    bias = np.float32([0, 0, 1e-3 - first(glconv.reference, X)[0, 2].max()]).reshape(3, 1, 1)
    model = glconv.compile(lambda x: glconv.relu(first(glconv, x) + bias), device=gl_device)
    assert (report := model.compare(X)).ok, report


def quantised(x, step=0.03):
    for seed in range(6):
        y = glconv.conv2d(x, normal(5, 5, 3, 3, seed=seed) / 6, padding=1)
        x = apply("minimum", apply("rint", y / step), 127) * step
    return x


def test_rounding_steps_may_fall_either_way_at_a_near_tie(gl_device):
    x = normal(1, 5, 90, 110)
    model = glconv.compile(quantised, device=gl_device)
    assert (report := model.compare(x)).ok, report
    (plain,) = interpreter.outputs(model.variant_for({"x": x}).graph, {"x": x})
    assert np.abs(model(x) - plain).max() > 0.029  # so some did fall the other way


def test_a_wrong_step_is_no_near_tie(device):
    model = glconv.compile(quantised, shapes=[X.shape], device=device)
    wrong = glconv.compile(lambda x: quantised(x, 0.0301), shapes=[X.shape], device=device)
    model.variant().plan = dataclasses.replace(wrong.variant().plan)
    report = model.compare(X)
    assert report.first_divergence is report.layers[0]
    assert report.first_divergence.absolute > 0.02


@pytest.mark.parametrize(
    "choice",
    [
        "y = ArgMax <axis = 1> (s)",
        "e = Constant <value_float = 2.7182817> () p = Exp(s) y = Greater(p, e)",
    ],
)
def test_a_choice_between_near_ties_may_fall_either_way(gl_device, choice):
    weight = np.tile(normal(1, 5, 3, 3), (6, 1, 1, 1)) * (1 + 1e-7 * normal(6, 5, 3, 3)) * 1e-7
    text = f"main (float[1,5,12,9] x) => (y) {{ s = Conv(x, w, b) {choice} }}"
    model = glconv.compile(parse(text, w=weight, b=np.ones(6, np.float32)), device=gl_device)
    assert (report := model.compare(X)).ok, report
    (plain,) = interpreter.outputs(model.variant_for({"x": X}).graph, {"x": X})
    assert (model(X) != plain).any()


def test_a_clear_choice_must_be_right(device):
    text = "main (float[1,5,12,9] x) => (y) { s = Conv(x, w) y = ArgMax <axis = 1> (s) }"
    model = glconv.compile(parse(text, w=normal(6, 5, 3, 3)), device=device)
    y = model(X).astype(np.float32)
    assert report_on(model, {"x": X}, y).ok
    y[0, 0, 3, 4] = (y[0, 0, 3, 4] - 1) if y[0, 0, 3, 4] else -1
    assert not report_on(model, {"x": X}, y).ok


def everything(x):
    y = glconv.conv2d(x, normal(6, 5, 3, 2), normal(6), stride=(2, 1), padding=(4, 1), dilation=2)
    y = glconv.conv_transpose2d(glconv.silu(y), normal(6, 3, 4, 3), stride=(3, 2), padding=1)
    y = glconv.max_pool2d(y, 3, stride=2, padding=1) + glconv.mean(y, (1, 2, 3), keepdim=True)
    return glconv.softmax(glconv.conv_transpose2d(y, normal(3, 2, 1, 1), stride=3), 1)


@pytest.mark.parametrize("band", [1, 150])
@pytest.mark.parametrize("shape", [(2, 5, 23, 9), (1, 5, 6, 31)])
def test_bands_give_what_the_interpreter_gives(monkeypatch, band, shape):
    feeds = {"x": normal(*shape) / 9}
    graph = glconv.compile(everything).variant_for(feeds).graph
    whole = dict(interpreter.evaluate(graph, feeds))
    monkeypatch.setattr(bands, "BAND", band)
    for value, array in bands.evaluate(graph, feeds):
        np.testing.assert_allclose(array, whole[value], atol=1e-5)


@pytest.mark.parametrize("band", [1, 7, 50, 1000])
def test_the_worst_error_is_found_in_any_block(monkeypatch, band):
    monkeypatch.setattr(bands, "BAND", band)
    expected = np.full((2, 3, 5, 4), 2.0)
    actual = expected.astype(np.float32)
    actual[1, 1, 3, 2], actual[0, 2, 0, 1] = 3, 2.5
    found = difference(actual, expected, 1e-4)
    assert (found.index, found.absolute, found.relative) == ((1, 1, 3, 2), 1, 0.5)
    assert np.argwhere(found.error_map).tolist() == [[0, 1], [3, 2]]


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_the_error_map_has_rows_and_columns_wherever_the_channels_are(axes):
    expected = np.ones((1, 3, 20, 30))
    actual = expected.copy()
    actual[0, 1, 4, 25] = 2
    found = difference(actual.transpose(axes), expected.transpose(axes), 1e-4).error_map
    assert found.shape == (20, 30) and np.argwhere(found).tolist() == [[4, 25]]


@pytest.mark.parametrize(
    ("error", "text"), [(0.020004, "0.020004"), (0.0199, "0.0199"), (0.5, "0.5")]
)
def test_an_error_never_reads_like_its_tolerance(error, text):
    assert difference(np.array([1 + error]), np.ones(1), 0.02).relative_text == text


def test_compare_holds_only_a_few_tensors_at_a_time(device, monkeypatch):
    def deep(x):
        for _ in range(8):
            x = glconv.silu(glconv.conv2d(x, normal(8, 8, 1, 1) / 3))
        return x

    monkeypatch.setattr(bands, "BAND", 2**15)
    x = normal(1, 8, 256, 256)
    model = glconv.compile(deep, shapes=[x.shape], device=device, tuning=glconv.Tuning(gpu=True))
    tracemalloc.start()
    try:
        assert model.compare(x).ok
        _, most = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert most < 6 * x.nbytes


@pytest.mark.parametrize("phone", ["webgl2-mobile", "webgl1-mobile"])
def test_large_layers_stay_half_floats_while_the_run_holds_its_textures(phone, monkeypatch):
    peaks = []

    def note_peak(*arguments, **options):
        peaks.append(tracemalloc.get_traced_memory()[1])
        return compare_layers(*arguments, **options)

    def network(x):
        wide = glconv.conv2d(x, normal(64, 1, 1, 1), activation="relu")
        return glconv.conv2d(wide, normal(1, 64, 1, 1))

    monkeypatch.setattr(checked_run, "_UNPACKED_ON_DEVICE", 2**20)
    monkeypatch.setattr(checked_run, "compare_layers", note_peak)
    x = normal(1, 1, 250, 260)
    model = glconv.compile(network, shapes=[x.shape], device=phone)
    tracemalloc.start()
    try:
        assert model.compare(x).ok
    finally:
        tracemalloc.stop()
    assert peaks[0] < 1.25 * 64 * x.nbytes  # the halves, and the copy that np.save writes


def test_an_image_that_runs_in_tiles_is_compared_in_them(monkeypatch):
    monkeypatch.setattr(memory_bound, "MAX_WHOLE_BYTES", 8 * 2**20)
    model = glconv.compile(lambda x: head(x * 100)[:, :1] * 0.01, device="webgl2-mobile")
    x = normal(1, 5, 500, 600)
    report = model.compare(x)
    assert report.ok and "tiles of" in report.inputs
    assert np.prod(model.plan.inputs[0].shape) < x.size / 2
    x[0, 2, -1, -3] = 1e4
    report = model.compare(x)
    wrong = report.first_divergence
    assert "overflows" in report.problem and f"tile that starts at {wrong.tile}" in str(report)
    assert np.add(wrong.tile, wrong.index[2:]).tolist() == [499, 597]
