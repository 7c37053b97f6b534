"""A model that was saved for one image runs on each image of a batch in a trace."""

import numpy as np
import onnx.parser
import pytest

import glconv

RNG = np.random.default_rng(0)
WEIGHT, DENSE, TABLE = (RNG.normal(size=x).astype("f4") for x in ((5, 3, 3, 3), (30, 7), (6, 2)))
IMAGES = RNG.normal(size=(4, 3, 4, 6)).astype("f4")
BOXES = np.array([[3 * n, 0, 3 * n + 1, 1] for n in range(4)], "f4")


def network(x):
    features = glconv.max_pool2d(glconv.relu(glconv.conv2d(x, WEIGHT, padding=1)), 2)
    return features.reshape(1, 30) @ DENSE


def without_the_batch_axis(x):
    rows = x[0].transpose(1, 0, 2).reshape(4, 18)
    joined = glconv.concat([rows[::2], np.ones((1, 18), "f4")], 0)
    return glconv.softmax(joined @ rows.transpose(1, 0), 0), glconv.sum(x), TABLE[:3, :1].T @ joined


def lookups(x):
    places = glconv.argmax(x[0, 0], 1)
    picked = glconv.index_select(x[0, 1], 1, places - 6)
    return picked, glconv.index_select(TABLE, 0, places), glconv.topk(x, 2)[0], TABLE


def own_filter(x):
    return glconv.conv2d(x, x[:, :, :2, :3])


def each(model, images):
    """The results of one call for each image, as a batch."""
    results = [model(image[None]) for image in images]
    columns = zip(*(y if isinstance(y, tuple) else (y,) for y in results), strict=True)
    return [np.concatenate(y) if y[0].shape[:1] == (1,) else np.stack(y) for y in columns]


def assert_same(actual, wanted):
    for a, b in zip(actual if isinstance(actual, tuple) else (actual,), wanted, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4, strict=True)


def on_finds(model):
    def pipeline(images, scores):
        return model(images[glconv.nms(BOXES, scores, 0.5, score_threshold=0.5, max_boxes=4)])

    return pipeline


@pytest.mark.parametrize("function", [network, without_the_batch_axis, lookups, own_filter])
def test_a_batch_may_be_fixed_open_or_a_count(function, device):
    one = glconv.compile(function, shapes=[(1, 3, 4, 6)], device=device)
    wanted = each(one, IMAGES)
    assert_same(glconv.compile(lambda x: one(x), device=device)(IMAGES), wanted)
    ranged = glconv.compile(lambda x: one(x), shapes=[(range(1, 5), 3, 4, 6)], device=device)
    assert_same(ranged(IMAGES[:3]), [y[:3] for y in wanted])
    counted = glconv.compile(on_finds(one), device=device)
    assert_same(counted(IMAGES, np.float32([0.6, 0, 0.9, 0])), [y[[2, 0]] for y in wanted])
    assert_same(counted(IMAGES, np.zeros(4, "f4")), [y[:0] for y in wanted])


@pytest.mark.parametrize("batch", ["1", "N"])
def test_a_file_may_bake_its_batch_into_a_reshape(batch, device):
    text = f"""<ir_version: 8, opset_import: ["" : 17]>
        flat (float[{batch}, 3, 4, 6] x) => (float[{batch}, 72] y) <int64[2] shape = {{1, 72}}>
        {{ y = Reshape(x, shape) }}"""
    one = glconv.compile(onnx.parser.parse_model(text), device=device)
    found = glconv.compile(on_finds(one), device=device)(IMAGES, np.float32([0, 0.7, 0.8, 0.9]))
    np.testing.assert_array_equal(found, IMAGES[[3, 2, 1]].reshape(3, 72))


def test_a_model_that_takes_batches_sees_all_the_finds_at_once(device):
    centred = glconv.compile(lambda x: x - glconv.mean(x, 0), device=device)
    found = glconv.compile(on_finds(centred), device=device)(IMAGES, np.float32([0.9, 0.8, 0, 0]))
    assert_same(found, [IMAGES[:2] - IMAGES[:2].mean(0)])


def test_images_share_an_input_with_no_batch_and_must_agree_on_theirs(device):
    one = glconv.compile(lambda x, y: x * y, shapes=[(3, 4, 6), (1, 6)], device=device)
    both = glconv.compile(lambda x, y: one(x, y), device=device)
    rows = IMAGES[:, 0, 0]
    assert_same(both(IMAGES, rows[:1]), [IMAGES * rows[0]])
    assert_same(both(IMAGES, rows), [IMAGES * rows[:, None, None]])
    with pytest.raises(glconv.ArgumentError, match="different batches"):
        both(IMAGES, rows[:2])


def test_a_model_with_finds_of_its_own_is_refused(device):
    one = glconv.compile(lambda x: glconv.nms(BOXES, x[0], 0.5), shapes=[(1, 4)], device=device)
    with pytest.raises(glconv.UnsupportedError, match="depends on the data"):
        glconv.compile(lambda x: one(x), shapes=[(2, 4)], device=device)
