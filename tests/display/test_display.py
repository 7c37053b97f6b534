import base64
import dataclasses
import html
import io
import re
import sys

import numpy as np
import pytest
from PIL import Image

import glconv
from glconv import display
from glconv.display import raster, views
from glconv.engine import transfer
from glconv.engine.compare import difference
from glconv.target.packings import PACKINGS, named_packing
from tests.support import assert_close, normal

X, WEIGHT = normal(1, 4, 12, 12), normal(4, 4, 3, 3)
NAME = '<script>"$x^{$'


def images_in(markup):
    found = re.findall(r'src="data:image/png;base64,([^"]+)"', markup)
    return [np.array(Image.open(io.BytesIO(base64.b64decode(x))).convert("RGB")) for x in found]


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def block_imports(monkeypatch, *packages):
    for name in {*packages, *(m for m in sys.modules if m.partition(".")[0] in packages)}:
        monkeypatch.setitem(sys.modules, name, None)


@pytest.fixture
def model(device):
    return glconv.compile(
        lambda x: {NAME: glconv.conv2d(x, WEIGHT)}, shapes=[X.shape], device=device
    )


def test_a_tensor_shows_its_values(gl_device):
    values = np.float32([[[-2, 0], [2, np.nan]], [[1, 1], [1, 1]]])
    shown = glconv.tensor(values, device=gl_device)._repr_html_()
    assert "from -2 to 2" in shown and "NaN or infinite1 values" in text_of(shown)
    first, _ = images_in(shown)
    (negative, zero), (positive, nan) = first[:: len(first) - 1, :: len(first) - 1].astype(int)
    assert negative.argmax() == 2 and positive.argmax() == 0 and zero.min() > 240
    assert [*nan] == [255, 0, 255]


@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (3, 1), (2, 3, 1, 5, 2, 3)], ids=str)
def test_tensors_and_layouts_of_any_rank_show(device, shape):
    tensor = glconv.tensor(np.ones(shape), device=device)
    for item in (tensor, tensor.layout):
        assert bool(images_in(item._repr_html_())) == (0 not in shape)


def test_a_big_tensor_makes_a_small_display_and_a_huge_one_is_not_read(device, monkeypatch):
    tensor = glconv.tensor(normal(1, 12, 500, 700), device=device)
    assert [max(image.shape) <= 192 for image in images_in(tensor._repr_html_())] == [True] * 8
    monkeypatch.setattr(views, "_MOST_VALUES_READ", tensor.size - 1)
    monkeypatch.delattr(transfer, "download")
    assert "too large to read back" in tensor._repr_html_()
    assert images_in(
        glconv.PROFILES["webgl2-mobile-f32"]
        .layout(*named_packing("channels", (1, 64, 2160, 3840)))
        ._repr_html_()
    )


def test_a_tensor_of_a_closed_device_still_shows():
    with glconv.Device() as device:
        tensor = glconv.tensor(X, device=device)
    assert "the device is closed" in tensor._repr_html_()


def test_a_plan_and_a_pass_show_their_kernels_and_glsl(model):
    plan, step = model.plan, model.plan.passes[-1]
    assert step.description in text_of(plan._repr_html_())
    assert step.source.rstrip() in text_of(step._repr_html_()) and "color:" in step._repr_html_()
    long = dataclasses.replace(plan, passes=(step,) * 1000)._repr_html_()
    assert long.count(step.description) == 300 and "700 more" in long


def test_a_report_shows_where_it_is_wrong():
    actual = np.ones((1, 2, 8, 8))
    actual[0, 1, 2, 5] = np.nan
    wrong = difference(actual, np.ones_like(actual), 1e-4, name="wrong")
    report = glconv.Report("webgl2", "a renderer", (), (wrong,))
    (picture,) = images_in(report._repr_html_())
    assert np.argwhere(picture[..., 2] < 100).tolist() == [[2, 5]]
    assert "DIVERGES" in report._repr_html_()


def test_one_bad_pixel_of_a_large_image_gets_pixels_of_its_own_on_the_screen():
    actual = np.ones((1, 2, 700, 1000))
    actual[0, 1, 333, 777] = 1.001
    wrong = difference(actual, np.ones_like(actual), 1e-4)
    shown = glconv.Report("webgl2", "a renderer", (), (wrong,))._repr_html_()
    (picture,) = images_in(shown)
    assert (picture[..., 2] < 150).sum() == 1
    assert int(re.search(r'height="(\d+)"', shown)[1]) >= 3 * len(picture)


def test_the_page_opens_with_a_verdict_for_each_profile(model):
    good, ones = model.compare(X), np.ones(3)
    wrong = difference(ones * 2, ones, 0.02, name="late layer")
    bad = dataclasses.replace(good, profile="phone", layers=(*good.layers * 50, wrong))
    page = display.report_page([good, bad])
    opening = page[: page.index("<h2")]
    text = text_of(opening)
    assert "Failed on 1 of 2" in text and good.inputs in text and "<table" not in opening
    assert re.search("phone +FAILED.*late layer.*tolerance is 0.02.*webgl2 +passed", text, re.S)
    links = re.findall(r'href="#([^"]+)"', opening)
    assert len(links) == 4 and all(f'id="{link}"' in page for link in links)


def test_a_name_stays_text(model):
    report = model.compare(X)
    named = dataclasses.replace(report, layers=report.outputs)
    step = dataclasses.replace(model.plan.passes[0], layer=NAME)
    for shown in (*map(display.to_html, (model.plan, step, named)), display.report_page([], NAME)):
        assert "<script" not in shown and NAME in text_of(shown)
    pictures = display.error_maps(named), display.images({NAME: X}), display.bars({NAME: {NAME: 1}})
    assert all(picture.png().startswith(b"\x89PNG") for picture in pictures)


def test_without_matplotlib_the_report_keeps_its_maps(model, monkeypatch):
    report, layout = model.compare(X), model.plan.outputs[0].layout
    block_imports(monkeypatch, "matplotlib")
    assert len(images_in(display.report_page([report]))) == 2
    assert "pip install" in text_of(layout._repr_html_())
    with pytest.raises(glconv.MissingExtraError, match="extra 'display'"):
        display.error_maps(report)
    block_imports(monkeypatch, "PIL")
    assert "<table>" in report._repr_html_() and not images_in(report._repr_html_())


@pytest.mark.parametrize("layout", PACKINGS)
def test_the_packing_picture_names_what_the_texels_really_hold(device, layout):
    tensor = glconv.tensor(normal(1, 3, 6, 10), layout=layout, device=device)
    values, texels = tensor.numpy().reshape(tensor.layout.shape), tensor.texels()[0, 0]
    strip = display.packing(tensor).figure.axes[-1]
    places = [
        re.search(r"\((\d+), (\d+)\)", x.get_text()).groups() for x in strip.get_xticklabels()
    ]
    assert len(strip.texts) == 4 * len(places) >= 24
    for label in strip.texts:
        texel, lane = label.get_position()
        index = tuple(map(int, re.findall(r"\d+", label.get_text())))
        column, row = map(int, places[texel])
        assert texels[row, column, lane] == (values[index] if index else 0)


def test_the_texture_picture_shows_the_lanes(device, tmp_path):
    tensor = glconv.tensor(X, device=device)
    picture, texels = display.texture(tensor), tensor.layout.pack(X)[0, 0]
    for lane, axes in enumerate(picture.figure.axes):
        expected = raster.signed_colours(texels[..., lane], np.abs(X).max())
        assert np.array_equal(axes.images[0].get_array(), expected)
    picture.save(tmp_path / "lanes.png")
    assert (tmp_path / "lanes.png").read_bytes() == picture._repr_png_()


@pytest.mark.parametrize(
    ("algorithm", "fetched", "written"),
    [
        ("unpacked", np.s_[0, 1, 5:8, 3:6], np.s_[0, 1, 6, 4]),
        ("packed2x2", np.s_[0, 1, 4:10, 2:8], np.s_[0, 1, 6:8, 4:6]),
    ],
)
def test_a_footprint_is_the_texels_under_the_window(device, algorithm, fetched, written):
    def layer(x):
        return glconv.depthwise_conv2d(x, WEIGHT[:, :1], padding=1, algorithm=algorithm)

    model = glconv.compile(layer, shapes=[X.shape], device=device)
    found = display.footprint(model, (0, 1, 6, 4))
    for mask, box in ((found.fetched, fetched), (found.written, written)):
        assert mask[box].all() and mask.sum() == mask[box].size
    assert (
        "fetches 9 input texels" in display.fetches(model, (0, 1, 6, 4)).figure.axes[0].get_title()
    )


def test_snapshots_show_the_sum_growing(gl_device):
    def layer(x):
        return glconv.conv2d(x, WEIGHT, algorithm="im2col", chunk=4)

    draws = display.snapshots(glconv.compile(layer, device=gl_device), X)
    products = [draw for draw in draws if "product" in draw.step.description]
    for draw, terms in zip(products, (16, 32, 36), strict=True):
        partial = WEIGHT * (np.arange(36) < terms).reshape(4, 3, 3)
        expected = glconv.reference.conv2d(X, partial)
        assert_close(draw.numpy().reshape(expected.shape), expected, gl_device.profile.tolerance)
    assert len(display.growth(products).figure.axes) == 3


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda model: display.to_html(model), "no display for a Model"),
        (lambda model: display.images({}), "nothing to picture"),
        (lambda model: display.growth([]), "nothing to picture"),
        (lambda model: display.images({"x": X}, channel=4), "has no channel 4"),
        (lambda model: display.fetches(model, (0, 0, 10, 0)), "outside the output's shape"),
        (lambda model: display.texture(glconv.tensor(X), layer=1), "no texture layer 1"),
        (lambda model: display.texture(X), "a Tensor or a Snapshot, not ndarray"),
        (lambda model: display.packing(X), "a Tensor or a Layout, not ndarray"),
    ],
)
def test_a_mistake_gets_a_message(model, draw, cause):
    with pytest.raises(glconv.Error, match=cause):
        draw(model)
