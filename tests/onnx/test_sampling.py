"""Operators that read an image at computed places, and Fourier transforms, against onnxruntime."""

import numpy as np
import pytest

import glconv
from tests.onnx.models import assert_agrees, parse
from tests.support import normal

# Small, upside down, partly outside, a whole number of pixels a bin, and larger than the image.
BOXES = np.float32(
    [[3, 4, 3.5, 5], [20, 9, 7, 2], [-6, -5, 9.3, 30], [2, 2, 26, 20], [-50, -33, 61, 47]]
)


def roi_align(options, count):
    return parse(
        f"""main (float[2,5,11,14] x, float[{count},4] boxes, int64[{count}] images) => (y) {{
        y = RoiAlign <output_height = 3, output_width = 4, spatial_scale = 0.5, {options}>
            (x, boxes, images) }}"""
    )


@pytest.mark.parametrize(
    ("options", "boxes"),
    [
        ("sampling_ratio = 0", BOXES),
        ('coordinate_transformation_mode = "output_half_pixel"', BOXES),
        ("sampling_ratio = 3", BOXES),
        ('mode = "max"', BOXES[[0, 2, 3]]),
    ],
)
def test_roi_align(options, boxes, target_device):
    feeds = {"x": normal(2, 5, 11, 14), "boxes": boxes, "images": np.arange(len(boxes)) % 2}
    assert_agrees(roi_align(options, len(boxes)), feeds, target_device)


def test_roi_align_names_a_box_that_it_cannot_take(device):
    model = glconv.compile(roi_align('mode = "max"', 1), device=device)
    with pytest.raises(glconv.LimitError, match="longer than its image's diagonal"):
        model(normal(2, 5, 11, 14), BOXES[4:], np.int64([0]))
    with pytest.raises(glconv.ArgumentError, match="outside the batch"):
        model(normal(2, 5, 11, 14), BOXES[:1], np.int64([2]))


def test_a_deformable_convolution_with_every_option(gl_device):
    text = """main (float[2,6,7,9] x, float[2,36,4,5] moves, float[2,18,4,5] mask) => (y) {
        y = DeformConv <group = 2, offset_group = 3, strides = [2, 1], dilations = [1, 3],
            pads = [1, 0, 0, 2]> (x, w, moves, b, mask) }"""
    feeds = {"x": normal(2, 6, 7, 9), "moves": normal(2, 36, 4, 5) * 2, "mask": normal(2, 18, 4, 5)}
    assert_agrees(parse(text, w=normal(10, 3, 2, 3), b=normal(10)), feeds, gl_device)


@pytest.mark.parametrize(
    ("parts", "length", "options"),
    [(1, 9, "<onesided = 1>"), (2, 5, "<inverse = 1>"), (2, 11, "<inverse = 1, onesided = 1>")],
)
def test_a_fourier_transform_pads_or_cuts_its_axis(parts, length, options, device):
    text = f"main (float[2,6,3,{parts}] x) => (y) {{ y = DFT {options} (x, length, axis) }}"
    model = parse(text, 20, length=np.int64(length), axis=np.int64(1))
    assert_agrees(model, {"x": normal(2, 6, 3, parts)}, device)
