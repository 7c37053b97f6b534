"""NonMaxSuppression, and the count that flows from it to the outputs."""

import numpy as np
import pytest

import glconv
from glconv.errors import LimitError, UnsupportedError
from glconv.ops import suppression
from tests.onnx.models import assert_agrees, oracle, parse

INDEX = {"zero": 0, "one": 1, "two": 2, "first": [0], "second": [1], "three": [3], "four": [4]}


def detector(body="y = Identity(kept)", most=10, outputs="y", **constants):
    return parse(
        f"""main (float[B,N,4] boxes, float[B,C,N] scores) => ({outputs}) {{
        kept = NonMaxSuppression(boxes, scores, most, overlap, least)  {body}
    }}""",
        **{"most": [most], "overlap": np.float32([0.4]), "least": np.float32([0.3]), **INDEX},
        **constants,
    )


def scene(images, classes, boxes, extent=100, seed=0):
    """Corners in either order, far from the origin, and scores with many ties."""
    generator = np.random.default_rng(seed)
    corners = generator.uniform(0, extent, (images, boxes, 2)) + 3000
    others = corners + generator.uniform(-60, 60, corners.shape)
    scores = generator.integers(0, 50, (images, classes, boxes)) / 49
    return {
        "boxes": np.concatenate([corners, others], 2).astype(np.float32),
        "scores": scores.astype(np.float32),
    }


def test_every_image_and_class_keeps_its_own_boxes(gl_device):
    feeds = scene(2, 3, 101)
    feeds["scores"][0, 1] = 0
    feeds["scores"][1, 0, 5:] = 0
    model = assert_agrees(detector(most=13), feeds, gl_device)
    assert model.compare(feeds).ok


def test_a_detectors_anchors_and_classes(device):
    feeds = scene(1, 80, 8400, extent=600)
    feeds["scores"] *= np.random.default_rng(1).random((1, 80, 8400)) < 0.003
    model = assert_agrees(detector(most=20), feeds, device)
    assert len(model.plan.programs) < 20


def test_a_dropped_box_suppresses_no_other(device):
    """Each box overlaps only the next, so every second one stays, however long the chain."""
    starts = np.arange(150, dtype=np.float32)[:, None] * np.float32([1, 0, 1, 0])
    feeds = {"boxes": (starts + np.float32([0, 0, 3, 1]))[None]}
    feeds["scores"] = np.linspace(1, 0.5, 150, dtype=np.float32)[None, None]
    model = assert_agrees(detector(most=2**63 - 1), feeds, device)
    assert model(feeds)[:, 2].tolist() == list(range(0, 150, 2))


@pytest.mark.parametrize(("boxes", "most"), [(1, 5), (9, 1), (9, 0), (0, 5)])
def test_few_boxes(boxes, most, device):
    assert_agrees(detector(most=most), scene(1, 1, boxes, seed=3), device)


def test_without_a_bound_too_many_survivors_are_an_error(device, monkeypatch):
    monkeypatch.setattr(suppression, "DEFAULT_BOUND", 6)
    feeds = scene(1, 2, 40, extent=5000)
    few = {**feeds, "scores": feeds["scores"] * (np.arange(40) < 6)}
    few["scores"][0, 0, :6] = 1
    model = assert_agrees(detector(most=2**63 - 1), few, device)
    with pytest.raises(LimitError, match=r"NonMaxSuppression.*more than 6 boxes"):
        model(feeds)


# PyTorch's indexing by two tensors flattens the source, and reshapes by the indices' own shape.
END_TO_END = """
    image = Gather<axis = 1>(kept, zero)  anchor = Gather<axis = 1>(kept, two)
    sizes = Shape(boxes)  anchors = Gather(sizes, one)
    start = Mul(image, anchors)  place = Add(start, anchor)
    flat = Flatten<axis = 2>(boxes)  picked = Gather(flat, place)
    count = Shape(place)  wanted = Concat<axis = 0>(count, four)  corners = Reshape(picked, wanted)
    score = GatherND(scores, kept)  column = Unsqueeze(score, second)
    y = Concat<axis = 1>(corners, column)
    turned = Transpose(y)  best = Slice(anchor, first, three)  values = Size(y)
"""


def test_the_count_flows_through_gathers_to_every_output(gl_device):
    model = detector(END_TO_END, outputs="y, turned, best, count, values")
    feeds = scene(2, 2, 30)
    compiled = assert_agrees(model, feeds, gl_device)
    nothing = compiled({**feeds, "scores": feeds["scores"] * 0})
    assert [y.shape for y in nothing[:3]] == [(0, 5), (5, 0), (0,)]
    on_device = compiled({name: glconv.tensor(x, device=gl_device) for name, x in feeds.items()})
    np.testing.assert_array_equal(on_device[1].numpy(), compiled(feeds)[1])


def test_the_counted_size_is_declared_open():
    model = glconv.compile(detector(), shapes=[(1, 20, 4), (1, 2, 20)])
    assert model.get_outputs()[0].shape == [None, 3]


@pytest.mark.parametrize(
    "body",
    [
        "y = ReduceSum(kept, first)",
        "y = Gather(kept, zero)",
        "back = Neg(second) y = Slice(kept, first, back)",
        "y = Concat<axis = 0>(kept, kept)",
        "size = Shape(kept) y = ConstantOfShape(size)",
        "t = Transpose(kept) y = Flatten<axis = 0>(t)",
        "n = Shape<end = 1>(kept) rest = Sub(room, n)"
        " pads = Concat<axis = 0>(two_zeros, rest, first) y = Pad(kept, pads)",
        "column = Gather<axis = 1>(kept, two) y = Concat<axis = 0>(column, four, column)",
        "column = Gather<axis = 1>(kept, two) picked = Gather<axis = 1>(boxes, column)"
        " batch = Reshape(picked, images) y = Conv(batch, filter)",
        "y = CumSum(kept, zero)",
        "y = ArgMax(kept)",
        "y = ReduceMax(kept, first)",
    ],
)
def test_what_is_kept_is_a_tensor_like_any_other(body, device):
    constants = {"room": [20], "two_zeros": [0, 0], "images": [-1, 1, 2, 2]}
    source = detector(body, filter=np.float32([[[[1, -1]]]]), **constants)
    for seed in 0, 1:
        assert_agrees(source, scene(1, 2, 20, seed=seed), device)


def test_a_single_box_has_one_place(device):
    boxes, scores = np.float32([[0, 0, 1, 1], [2, 2, 3, 3]]), np.float32([0.1, 0.9])
    model = glconv.compile(lambda x, y: x[glconv.nms(x, y, 0.5, max_boxes=1)], device=device)
    assert model(boxes, scores).tolist() == [[2, 2, 3, 3]]
    assert model.plan.outputs[0].shape == (1, 4)


def test_the_number_of_boxes_may_be_open(target_device):
    boxes = range(1, 120)
    shapes = [(range(1, 3), boxes, 4), (range(1, 3), 2, boxes)]
    model = glconv.compile(detector(), shapes=shapes, device=target_device)
    for feeds in scene(2, 2, 101), scene(1, 2, 7):
        np.testing.assert_array_equal(model(feeds), oracle(detector(), feeds)[0])


def test_a_refusal_suggests_a_cut_that_compiles(device):
    body = "a = Neg(kept) b = Abs(kept) n = Size(a) c = Flatten<axis = 0>(b) y = Unsqueeze(c, n)"
    feeds = scene(1, 2, 20)
    with pytest.raises(UnsupportedError, match=r"depends on the data(.|\n)*outputs=\["):
        glconv.compile(detector(body), device=device)(feeds)
    a, b = glconv.compile(detector(body), outputs=["a", "b"], device=device)(feeds)
    assert len(a) and (a == -b).all()


def test_the_count_flows_on_through_a_traced_function(device):
    inner = glconv.compile(detector("y = Gather<axis = 1>(kept, two)"), device=device)
    outer = glconv.compile(lambda boxes, scores: boxes[0][inner(boxes, scores)] * 2, device=device)
    feeds = scene(1, 2, 20)
    np.testing.assert_array_equal(outer(feeds), feeds["boxes"][0][inner(feeds)] * 2)


def test_without_a_threshold_a_score_of_minus_infinity_counts(gl_device):
    text = """main (float[1,3,4] boxes, float[1,1,3] scores) => (y) {
        y = NonMaxSuppression(boxes, scores, most)
    }"""
    boxes = np.float32([[[0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5]]])
    scores = np.float32([[[-1, -np.inf, -2]]])
    assert_agrees(parse(text, most=np.int64([3])), {"boxes": boxes, "scores": scores}, gl_device)
    assert glconv.nms(boxes[0], scores[0, 0], 0.5, device=gl_device).tolist() == [0, 2, 1]
