"""A bundle's self-check passes a right device and fails a wrong one, from a small sample."""

import json

import numpy as np
import pytest

import glconv
from examples import web_zoo
from glconv.web.options import ImageOptions
from glconv.web.samples import made_tiles
from glconv.web.trial import first_answered
from tests.engine.test_compare import DETECTORS, quantised
from tests.onnx.models import parse
from tests.support import normal
from tests.web.site import manifest_of
from tests.web.test_web_pages import verdict


def export_with_the_sample_of(right, site, folder, wrong, **options):
    """Serve the bundle of `wrong`, which then stands for a device that computes wrongly."""
    right.export(folder / "right", **options)
    site.export(wrong, folder / "wrong", **options)
    sample = manifest_of(folder / "right")["sample"]
    site.files[f"net/{sample['name']}"] = (folder / "right" / sample["name"]).read_bytes()
    manifest = {**manifest_of(folder / "wrong"), "sample": sample}
    site.files["net/model.json"] = json.dumps(manifest).encode()


def assert_tells_apart(site, folder, right, wrong, **options):
    site.export(right, folder / "first", **options)
    assert "self-check passed" in verdict(site)
    export_with_the_sample_of(right, site, folder, wrong, **options)
    assert "self-check failed: the error" in verdict(site)


@pytest.mark.parametrize("name", ["webgl2", "webgl2-mobile"])
def test_zero_scores_beside_large_boxes_fail(site, tmp_path, name):
    network, keep = DETECTORS["joined, channels last"], np.float32([1, 1, 1, 0, 0, 0])
    right, wrong = (
        glconv.compile(f, shapes=[(1, 5, 12, 9)], device=name)
        for f in (network, lambda x: network(x) * keep)
    )
    assert_tells_apart(site, tmp_path, right, wrong)


@pytest.mark.parametrize("column", [7, 8])
def test_a_blank_output_fails_where_one_pixel_of_a_large_mask_is_set(site, tmp_path, column):
    x = np.zeros((1, 1, 240, 250), np.float32)
    x[0, 0, 100, column] = 1
    right, wrong = (glconv.compile(f, device="webgl2") for f in (lambda x: x * 2, lambda x: x * 0))
    assert_tells_apart(site, tmp_path, right, wrong, sample=x)


@pytest.mark.parametrize(
    ("kind", "shape"), [("uint8", "1,3,6,8"), ("int8", "2,3,6,8"), ("int64", "2,3,6,8")]
)
def test_wiped_weights_fail_with_an_input_of_whole_numbers(site, tmp_path, kind, shape):
    text = f"main ({kind}[{shape}] x) => (y) {{ f = Cast <to = 1> (x) y = Conv(f, w) }}"
    right, wrong = (glconv.compile(parse(text, w=normal(2, 3, 3, 3) * k)) for k in (1, 0))
    assert_tells_apart(site, tmp_path, right, wrong)


@pytest.mark.parametrize("name", ["webgl2", "webgl2-mobile"])
def test_a_quantised_network_may_round_the_other_way_but_no_more(site, tmp_path, name):
    right, wrong = (
        glconv.compile(f, shapes=[(1, 5, 90, 110)], device=name)
        for f in (quantised, lambda x: quantised(x) * 0.7)
    )
    assert_tells_apart(site, tmp_path, right, wrong)


def test_a_class_map_may_differ_at_near_ties_only(site, tmp_path):
    weight = normal(4, 3, 3, 3)
    weight[1] = weight[0] * (1 + 1e-7 * normal(3, 3, 3))
    text = "main (float[1,3,40,50] x) => (y) { s = Conv(x, w) y = ArgMax <axis = 1> (s) }"
    right, wrong = (glconv.compile(parse(text, w=w)) for w in (weight, weight[::-1].copy()))
    assert_tells_apart(site, tmp_path, right, wrong, mean=0.5)


@pytest.mark.parametrize("is_given", [False, True])
def test_the_sample_of_a_large_image_is_small(site, tmp_path, is_given):
    shape, sizes = (1, 3, 500, 701), np.float32([900, 1, 1]).reshape(3, 1, 1)
    model = glconv.compile(lambda x: glconv.max_pool2d(x, 2, stride=1) * sizes, shapes=[shape])
    exported = site.export(model, tmp_path, sample=normal(*shape) if is_given else None)
    assert exported.files[manifest_of(tmp_path)["sample"]["name"]] <= 10**6
    assert "self-check passed" in verdict(site)


def stored_input(folder, shape):
    return np.fromfile(folder / manifest_of(folder)["sample"]["name"], "<f4", np.prod(shape))


def test_the_sample_spans_what_an_image_becomes(tmp_path):
    model = glconv.compile(glconv.relu, shapes=[(1, 40, 50, 3)])
    model.export(tmp_path, mean=(0, 0.5, 1), std=(1 / 255, 0.5, 0.1))
    colours = stored_input(tmp_path, (40, 50, 3)).reshape(-1, 3)
    np.testing.assert_allclose(colours.min(0), [0, -1, -10], rtol=0.01, atol=0.5)
    np.testing.assert_allclose(colours.max(0), [255, 1, 0], rtol=0.01, atol=0.05)


@pytest.mark.parametrize(("kind", "levels"), [("uint8", [0, 255]), ("int8", [-128, 127])])
def test_bytes_span_their_type_in_and_out(tmp_path, kind, levels):
    model = glconv.compile(parse(f"main ({kind}[1,3,40,50] x) => (y) {{ y = Identity(x) }}"))
    model.export(tmp_path)
    values = stored_input(tmp_path, (3, 40, 50))
    assert [values.min(), values.max()] == levels
    variant = manifest_of(tmp_path)["profiles"][0]["variants"][0]
    image = variant["inputs"][0]["image"]
    np.testing.assert_allclose((np.array([0, 1]) - image["mean"]) / image["std"], levels)
    assert variant["outputs"][0]["image"]["range"] == levels


def test_several_sizes_share_the_values_of_inputs_that_shape_the_graph(tmp_path):
    text = "main (float[N] x, int64[2] sizes) => (y) { y = Reshape(x, sizes) }"
    sample = {"x": normal(6), "sizes": np.array([-1, 2])}
    shapes = [{"x": (4,), "sizes": (2,)}, {"x": (6,)}]
    glconv.compile(parse(text)).export(tmp_path, sample=sample, shapes=shapes)
    profile = manifest_of(tmp_path)["profiles"][0]
    assert [size["outputs"][0]["shape"] for size in profile["sizes"]] == [[2, 2], [3, 2]]
    assert profile["variants"][0]["statics"] == [{"name": "sizes", "values": [-1, 2]}]


NO_DRAWS = "WebGL2RenderingContext.prototype.drawArrays = () => {};"


def verdict_without_draws(site):
    page = site.files["net/index.html"]
    site.files["net/index.html"] = page.replace(
        b"<script", f"<script>{NO_DRAWS}</script><script".encode(), 1
    )
    return verdict(site)


def test_a_segmenter_gets_a_sample_that_it_answers():
    model = glconv.compile(web_zoo.get_model("selfie"))
    graph, mobile = model.variant().graph, glconv.PROFILES["webgl2-mobile"]
    _, check = first_answered(graph, made_tiles(model, graph, ImageOptions()))
    assert check.expected[0].values.mean() > 0.1
    assert not check.passes_if_blank(mobile, mobile.tolerance)


def test_an_input_that_is_no_image_spreads_until_it_is_answered(site, tmp_path):
    site.export(glconv.compile(lambda x: glconv.relu(x - 20), shapes=[(3, 70)]), tmp_path)
    assert "self-check passed" in verdict(site)
    assert "self-check failed: the error" in verdict_without_draws(site)


def test_a_check_that_cannot_fail_does_not_pass(site, tmp_path):
    exported = site.export(glconv.compile(glconv.relu), tmp_path, sample=-np.ones((3, 70)))
    assert "finds nothing in the sample" in str(exported)
    assert "self-check is inconclusive" in verdict(site)


@pytest.mark.parametrize("damage", ["cut", "changed", "missing"])
def test_a_damaged_sample_is_not_blamed_on_the_device(site, bundle, damage):
    data = site.files.pop(name := f"net/{manifest_of(bundle)['sample']['name']}")
    if damage != "missing":
        site.files[name] = data[:-4] + b"\0\0\0\x7f" * (damage == "changed")
    assert "says nothing about the device" in verdict(site)
