"""Look-ups and selections at sizes, and on profiles, that ONNX's own tests leave out."""

import numpy as np
import pytest

import glconv
from glconv.ops import ranking
from tests.onnx.models import assert_agrees, parse
from tests.support import normal


def whole(low, high, *shape):
    return np.random.default_rng(0).integers(low, high, shape)


def top_k(shape, k, options=""):
    text = f"main (float{list(shape)} x) => (v, i) {{ v, i = TopK{options}(x, k) }}"
    return parse(text, k=[k])


@pytest.fixture
def cheap_rounds(monkeypatch):
    """Makes a small selection take several rounds, as a large one does."""
    ranking._group_size.cache_clear()
    monkeypatch.setattr(ranking, "_ROUND_COST", 100)
    yield
    ranking._group_size.cache_clear()


def test_top_k_breaks_ties_by_position_in_every_round(gl_device, cheap_rounds):
    x = whole(-3, 6, 2, 301, 3).astype(np.float32) + 3000
    x[0, 7:, 0] = -np.inf
    assert_agrees(top_k(x.shape, 11, "<axis = 1>"), {"x": x}, gl_device)


@pytest.mark.parametrize(("size", "k"), [(1, 1), (7, 0), (37, 37), (8400 * 5, 100)])
def test_top_k_of_any_size(size, k, device):
    assert_agrees(top_k((1, size), k, "<largest = 0>"), {"x": normal(1, size)}, device)


def test_top_k_stores_no_table_of_pairs():
    plan = glconv.compile(top_k((1, 8400), 300)).plan
    assert sum(storage.nbytes for storage in plan.storage) < 20 * 8400 * 4


def test_top_k_puts_nan_first(device):
    _, positions = glconv.compile(top_k([4], 3), device=device)(np.float32([1, np.nan, 3, np.nan]))
    assert positions.tolist() == [1, 3, 2]


def test_a_sort_past_the_limit_is_refused():
    with pytest.raises(glconv.LimitError, match="best 30,000 values"):
        glconv.compile(top_k([30000], 30000))


def test_gathers_reach_past_what_half_floats_count(gl_device):
    model = parse("""main (float[2,1500,3] x, int64[2,7,2] i, int64[2,5,2] j) => (a, b) {
        a = GatherElements<axis = 1>(x, i)  b = GatherND<batch_dims = 1>(x, j)
    }""")
    j = np.stack([whole(-1500, 1500, 2, 5), whole(-3, 3, 2, 5)], -1)
    feeds = {"x": normal(2, 1500, 3), "i": whole(-1500, 1500, 2, 7, 2), "j": j}
    assert_agrees(model, feeds, gl_device)


PLACES = {
    "a slice": [[0, 1], [0, 3], [2, 1], [2, 3]],
    "scattered": [[2, 4], [0, -1], [1, 0], [0, 2]],
    "repeated": [[2, 4], [0, 1], [2, 4], [2, 4]],
}


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize(
    ("places", "reduction"),
    [("a slice", "none"), ("a slice", "add"), ("scattered", "none")]
    + [("repeated", reduction) for reduction in ("none", "add", "mul", "max")],
)
def test_scatter(places, reduction, is_constant, device):
    indices = {"i": np.array(PLACES[places])}
    fed = "" if is_constant else ", int64[4,2] i"
    text = f"""main (float[3,5,6] x, float[4,6] u {fed}) => (y) {{
        y = ScatterND<reduction = "{reduction}">(x, i, u)
    }}"""
    model = parse(text, **indices if is_constant else {})
    feeds = {"x": normal(3, 5, 6), "u": normal(4, 6), **({} if is_constant else indices)}
    compiled = assert_agrees(model, feeds, device)
    assert len(compiled.plan.passes) == 1 or places != "a slice" or not is_constant


def grid_sample(image, points, mode, padding, corners):
    options = f'mode = "{mode}", padding_mode = "{padding}", align_corners = {corners}'
    inputs = f"float{list(image)} x, float{list(points)} grid"
    return parse(f"main ({inputs}) => (y) {{ y = GridSample<{options}>(x, grid) }}", 20)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(("mode", "corners"), [("nearest", 0), ("linear", 1), ("cubic", 0)])
def test_grid_sample(mode, corners, padding, device):
    feeds = {"x": normal(2, 5, 6, 9), "grid": normal(2, 4, 7, 2) * 1.5}
    assert_agrees(grid_sample((2, 5, 6, 9), (2, 4, 7, 2), mode, padding, corners), feeds, device)


def test_grid_sample_keeps_fractions_in_a_wide_image(gl_device):
    feeds = {"x": normal(1, 3, 4, 1280), "grid": np.tanh(normal(1, 3, 50, 2))}
    model = grid_sample((1, 3, 4, 1280), (1, 3, 50, 2), "linear", "zeros", 0)
    assert_agrees(model, feeds, gl_device)
