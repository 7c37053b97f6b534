"""The ops that surround a network, against NumPy, Pillow and onnxruntime."""

import operator

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import glconv
from tests.onnx.models import parse
from tests.support import assert_close, normal

# Half floats hold these exactly, so comparisons and ties come out the same on every profile.
X, Y = (np.round(normal(2, 5, 6, 7, seed=seed) * 4) / 4 for seed in (0, 1))
WEIGHT = normal(3, 5, 2, 3)


def agrees(device, function, wanted, *inputs):
    """`function` gives `wanted` both op by op on Tensors, and compiled."""
    __tracebackhide__ = True
    eager = function(*(glconv.tensor(x, device=device) for x in inputs)).numpy()
    for actual in (
        eager,
        glconv.compile(function, shapes=[x.shape for x in inputs], device=device)(*inputs),
    ):
        assert actual.dtype == (np.float32 if wanted.dtype.kind == "f" else wanted.dtype)
        assert_close(actual.astype(np.float32), wanted.astype(np.float64), device.profile.tolerance)


@pytest.mark.parametrize(
    "function",
    [
        lambda m, a, b: m.exp(a) + m.log(m.abs(b) + 1) + m.sqrt(abs(a)) + m.floor(b),
        lambda m, a, b: a**2 + a**3 + 2**b + (abs(a) + 1) ** b[0],
        lambda m, a, b: m.maximum(a, b[0, 0]) - m.minimum(a, 0.5),
        lambda m, a, b: m.where((a < b) & (a >= -1) | ~(b <= 1), a, 7),
        lambda m, a, b: m.logical_and(a, b) | m.logical_not(m.logical_or(a, b)),
        lambda m, a, b: (a > Y[0])[1].reshape(-1),
        lambda m, a, b: m.equal(a, b),
        lambda m, a, b: m.amax(a, (1, 3)) + m.amin(b, (1, 3)) + m.sum(a > 0, (1, 3)),
        lambda m, a, b: m.stack([*a, b[1]], -2),
        lambda m, a, b: m.squeeze(a[:1, :, 2:3]),
    ],
)
def test_as_numpy(gl_device, function):
    agrees(gl_device, lambda a, b: function(glconv, a, b), function(np, X, Y), X, Y)


@pytest.mark.parametrize(
    "key",
    [
        np.s_[0],
        np.s_[-1, 1:4],
        np.s_[..., ::-2],
        np.s_[:, None, 1::2, -4:100, 3],
        np.s_[:, [4, -1, 0]],
        np.s_[..., np.array([[1, 2], [5, 0]]), :3],
        np.s_[1, 2, 3, np.int64(4)],
        np.s_[:, 3:3],
        np.s_[:, []],
    ],
    ids=str,
)
def test_indexing(gl_device, key):
    agrees(gl_device, lambda x: x[key], X[key], X)


@pytest.mark.parametrize(
    ("mode", "name"),
    [("constant",) * 2, ("reflect",) * 2, ("replicate", "edge"), ("circular", "wrap")],
)
def test_pad(gl_device, mode, name):
    wanted = np.pad(X[..., 1:, :], [(0, 0), (0, 0), (0, 3), (1, 2)], name)
    agrees(gl_device, lambda x: glconv.pad(x, (1, 2, -1, 3), mode), wanted, X)


def test_pad_with_a_value_and_clamp(gl_device):
    padded = np.pad(X, [(0, 0)] * 3 + [(2, 0)], constant_values=-np.inf)
    agrees(gl_device, lambda x: glconv.pad(x, (2, 0), value=-np.inf), padded, X)
    agrees(gl_device, lambda a, b: glconv.clamp(a, -0.5, b), np.clip(X, -0.5, Y), X, Y)
    agrees(gl_device, lambda a: glconv.clamp(a, max=0), np.minimum(X, 0), X)


def in_onnxruntime(node, **inputs):
    model = parse(f"main (float[2,5,6,7] x) => (y) {{ y = {node} }}", **inputs)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": X})[0]


@pytest.mark.parametrize(
    ("options", "mode", "coordinates"),
    [
        ({}, "nearest", "asymmetric"),
        ({"mode": "nearest-exact"}, "nearest", "half_pixel"),
        ({"mode": "bilinear"}, "linear", "half_pixel"),
        ({"mode": "bilinear", "align_corners": True}, "linear", "align_corners"),
        ({"mode": "bicubic"}, "cubic", "half_pixel"),
    ],
)
def test_interpolate(gl_device, options, mode, coordinates):
    rounding = "floor" if coordinates == "asymmetric" else "round_prefer_ceil"
    node = f"""Resize <mode = "{mode}", coordinate_transformation_mode = "{coordinates}",
        nearest_mode = "{rounding}"> (x, "", scales)"""
    wanted = in_onnxruntime(node, scales=np.float32([1, 1, 2.5, 0.8]))
    agrees(gl_device, lambda x: glconv.interpolate(x, None, (2.5, 0.8), **options), wanted, X)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_antialiasing_is_pillows(gl_device, mode):
    x = normal(1, 23, 17, 1)
    wanted = Image.fromarray(x[0, ..., 0]).resize((20, 5), Image.Resampling[mode.upper()])
    options = {"mode": mode, "antialias": True, "data_format": "NHWC"}
    wanted = np.asarray(wanted)[None, ..., None]
    agrees(gl_device, lambda x: glconv.interpolate(x, (5, 20), **options), wanted, x)


def test_area_and_adaptive_pooling_need_no_size_that_divides(gl_device):
    rows, columns = [(0, 2), (1, 3), (3, 5), (4, 6)], [(0, 3), (2, 5), (4, 7)]
    means = [[X[..., a:b, c:d].mean((2, 3)) for c, d in columns] for a, b in rows]
    wanted = np.transpose(means, (2, 3, 0, 1))
    agrees(gl_device, lambda x: glconv.interpolate(x, (4, 3), mode="area"), wanted, X)
    agrees(gl_device, lambda x: glconv.adaptive_avg_pool2d(x[0], (4, 3)), wanted[0], X)


def test_grid_sample(gl_device):
    grid = normal(2, 3, 4, 2)
    node = 'GridSample <padding_mode = "border", align_corners = 1> (x, grid)'
    wanted = in_onnxruntime(node, grid=grid)
    agrees(
        gl_device,
        lambda x, g: glconv.grid_sample(x, g, "bilinear", "border", True),
        wanted,
        X,
        grid,
    )


def test_topk_and_what_its_positions_pick(gl_device):
    order = np.argsort(-X, 2, kind="stable")[:, :, :3]
    for values, indices in glconv.topk(X, 3, 2, device=gl_device), glconv.reference.topk(X, 3, 2):
        np.testing.assert_array_equal(indices, order, strict=True)
        np.testing.assert_array_equal(values, np.take_along_axis(X, order, 2))
    wanted = np.take_along_axis(Y, order, 2)
    agrees(gl_device, lambda a, b: glconv.gather(b, 2, glconv.topk(a, 3, 2).indices), wanted, X, Y)


def test_positions_past_what_half_floats_hold_stay_exact(gl_device):
    scores, rows = np.zeros(5000, np.float32), np.round(normal(5000, 3) * 8)
    scores[[4999, 2049, 4097]] = -3, -2, -1

    def best(scores):
        found = glconv.topk(scores, 3, largest=False).indices
        return found[[2, 0, 1]][1:]

    agrees(gl_device, best, np.array([4999, 2049]), scores)
    agrees(gl_device, lambda s, rows: rows[best(s)], rows[[4999, 2049]], scores, rows)


def test_torch_habits(device):
    ops, x = glconv.reference, glconv.tensor(X, device=device)
    assert_close(glconv.max_pool2d(x[0], 2, 2), ops.max_pool2d(X, 2, stride=2)[0])
    wanted = ops.conv2d(X, WEIGHT, stride=2, padding=1, dilation=2)
    assert_close(glconv.conv2d(x[1], WEIGHT, None, 2, 1, 2, add_to=wanted[1]), 2 * wanted[1])
    weight = WEIGHT.swapaxes(0, 1)
    wanted = ops.conv_transpose2d(X, weight, stride=2, output_padding=1, dilation=3)
    assert_close(glconv.conv_transpose2d(x, weight, None, 2, 0, 1, 1, 3), wanted)
    moved = x.permute(0, 2, 3, 1).flatten(1, 2).unsqueeze(-1).squeeze(3)
    assert_close(moved, X.transpose(0, 2, 3, 1).reshape(2, 42, 5))
    assert_close(glconv.mean(x, 1, True), X.mean(1, keepdims=True))
    assert (len(x), np.mean(x), np.squeeze(x[:1], 0).shape) == (2, X.mean(), (5, 6, 7))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: operator.setitem(x, 0, 1), "a tensor never changes"),
        (lambda x: x[x > 0], "a mask cannot be an index"),
        (lambda x: x[(x > 0)[:, 0, 0, 0]], "a mask cannot be an index"),
        (lambda x: x[[True, False]], "a mask cannot be an index"),
        (lambda x: x[True], "whole numbers"),
        (lambda x: x[x[:, 0, 0, 0]], "index_select"),
        (lambda x: x[2], "index 2 is outside axis 0"),
        (lambda x: x[:, [0, 5]], "outside axis 1"),
        (lambda x: x[0.5], "whole numbers"),
        (lambda x: x["a"], "real numbers"),
        (lambda x: x[::0], "step"),
        (lambda x: x[0, 0, 0, 0, 0], "does not fit"),
        (lambda x: x[[0], [1]], "only one list"),
        (lambda x: glconv.index_select(x, 1, [0.5]), "whole numbers"),
        (lambda x: glconv.index_select(x, 1, x[0, 0, 0] * 0 + 0.5), "whole numbers"),
        (lambda x: glconv.clamp(x), "min, max or both"),
        (lambda x: glconv.pad(x, (1, 1, 1)), "two numbers"),
        (lambda x: glconv.pad(x, (1, 1), "edge"), "replicate"),
        (lambda x: glconv.interpolate(x), "size or scale_factor"),
        (lambda x: glconv.interpolate(x, scale_factor=0.01), r"to \(0, 0\)"),
        (lambda x: glconv.interpolate(x[0], 4, mode="bilinear"), "4 dimensions"),
        (lambda x: glconv.interpolate(x, 4, align_corners=True), "are for the modes"),
        (lambda x: glconv.interpolate(x, 10**6), "too large"),
        (lambda x: glconv.topk(x, 8), "has 7 values"),
        (lambda x: glconv.grid_sample(x, x), "does not fit"),
        (lambda x: glconv.sum(x, 1, 2), "keepdim must be True or False"),
    ],
)
def test_mistakes_are_named(device, call, words):
    with pytest.raises(glconv.Error, match=words):
        call(glconv.tensor(X, device=device))
    with pytest.raises(glconv.Error, match=words):
        glconv.compile(call, device=device)(X)


def suppressed(boxes, scores, overlap, least):
    def iou(a, b):
        shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
        return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)

    kept = []
    for box in np.argsort(-scores):
        if scores[box] > least and all(iou(boxes[box], boxes[other]) <= overlap for other in kept):
            kept.append(box)
    return np.array(kept, np.int64)


def test_decoding_and_suppression_in_one_plan(gl_device):
    raw, scores = normal(70, 4) / 2, normal(70)
    half = np.exp(raw[:, 2:]) / 2
    boxes = np.concatenate([raw[:, :2] - half, raw[:, :2] + half], 1)

    def detect(raw, scores):
        half = glconv.exp(raw[:, 2:]) / 2
        boxes = glconv.concat([raw[:, :2] - half, raw[:, :2] + half], 1)
        kept = glconv.nms(boxes, scores, 0.3, score_threshold=0.5)
        return kept, boxes[kept], scores[kept[:3]]

    model = glconv.compile(detect, device=gl_device)
    for shift in 0, -1.5, -9:
        wanted = suppressed(boxes, scores + shift, 0.3, 0.5)
        kept, picked, best = model(raw, scores + shift)
        np.testing.assert_array_equal(kept, wanted, strict=True)
        assert_close(picked, boxes[wanted], gl_device.profile.tolerance)
        assert_close(best, scores[wanted[:3]] + shift, gl_device.profile.tolerance)
    assert model.compare(raw, scores).ok

    wanted = suppressed(boxes, scores, 0.5, -np.inf)
    np.testing.assert_array_equal(glconv.reference.nms(boxes, scores, 0.5), wanted, strict=True)
    resident = glconv.tensor(boxes, device=gl_device)
    assert_close(resident[glconv.nms(resident, scores, 0.5, max_boxes=4)], boxes[wanted[:4]], 1e-3)
    assert glconv.nms(boxes[:0], scores[:0], 0.5, device=gl_device).shape == (0,)
