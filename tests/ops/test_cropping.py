"""The ops of a second stage: crops, warps, angles and positions."""

import numpy as np
import pytest

import glconv
from tests.onnx.models import oracle
from tests.onnx.test_sampling import BOXES, roi_align
from tests.support import assert_close, normal

X = normal(2, 5, 11, 14)


@pytest.mark.parametrize("ratio", [-1, 2])
def test_roi_align_takes_a_list_or_one_tensor(ratio, gl_device):
    images = np.int64([0, 0, 1, 1, 1])
    model = roi_align(f"sampling_ratio = {max(ratio, 0)}", 5)
    (wanted,) = oracle(model, {"x": X, "boxes": BOXES, "images": images})
    for boxes in [BOXES[:2], BOXES[2:]], np.c_[images, BOXES]:
        y = glconv.roi_align(X, boxes, (3, 4), 0.5, ratio, aligned=True, device=gl_device)
        assert_close(y, wanted, gl_device.profile.tolerance)


@pytest.mark.parametrize("ratio", [-1, 1])
def test_a_turned_box_reads_the_places_that_geometry_gives(ratio, gl_device):
    # Each pixel holds the place of its own centre, so a bin gives the place of the bin's.
    image = np.float32(np.indices((17, 22))[::-1] + 0.5)[None]
    boxes, angles = np.float32([[6, 5, 16, 11], [9, 3, 12, 13]]), np.float32([0.5, -2])
    y = glconv.roi_align(image, [boxes], (3, 5), 1, ratio, True, angles=angles, device=gl_device)
    for crop, box, angle in zip(y, boxes, angles, strict=True):
        rows, columns = (np.indices((3, 5)) + 0.5) / [[[3]], [[5]]] - 0.5
        places = (columns * (box[2] - box[0]) + 1j * rows * (box[3] - box[1])) * np.exp(1j * angle)
        places += complex(*(box[:2] + box[2:]) / 2)
        assert_close(crop, [places.real, places.imag], gl_device.profile.tolerance)


def test_a_second_stage_crops_the_boxes_that_suppression_keeps(target_device):
    boxes, scores = np.float32([[1, 1, 8, 6], [1, 1, 8, 7], [6, 5, 13, 10]]), np.float32([1, 3, 2])

    def stages(image, boxes, scores):
        kept = glconv.index_select(boxes, 0, glconv.nms(boxes, scores, 0.5))
        turn = glconv.atan2(kept[:, 1], kept[:, 2])
        return glconv.roi_align(image, [kept], 4, sampling_ratio=2, angles=turn), glconv.roi_align(
            image, [kept], 4
        )

    turned, upright = glconv.compile(stages, device=target_device)(X[:1], boxes, scores)
    angles = np.arctan2(boxes[1:, 1], boxes[1:, 2])
    assert_close(turned, glconv.reference.roi_align(X[:1], [boxes[1:]], 4, 1, 2, angles=angles))
    assert_close(upright, glconv.reference.roi_align(X[:1], [boxes[1:]], 4))


@pytest.mark.parametrize("aligned", [False, True])
def test_affine_grid_turns_and_mirrors(aligned, gl_device):
    thetas = np.float32([[[0, -1, 0], [1, 0, 0]], [[-1, 0, 0], [0, 1, 0]]])
    x = X[..., :11]
    warp = glconv.compile(
        lambda x, t: glconv.grid_sample(
            x, glconv.affine_grid(t, x.shape, aligned), align_corners=aligned
        ),
        device=gl_device,
    )
    wanted = [np.rot90(x[0], axes=(1, 2)), x[1, ..., ::-1]]
    assert_close(warp(x, thetas), wanted, gl_device.profile.tolerance)


def test_trigonometry(gl_device):
    y = np.float32([*normal(21) * 5, 0, 0, 1, -1, np.inf, 0])
    x = np.float32([*normal(21, seed=1), 1, -1, 0, np.inf, -np.inf, 0])
    tolerance = gl_device.profile.tolerance
    assert_close(glconv.atan2(y, x, device=gl_device), np.arctan2(y, x), tolerance)
    assert_close(glconv.sin(y[:21], device=gl_device), np.sin(y[:21]), tolerance)
    assert_close(glconv.cos(y[:21], device=gl_device), np.cos(y[:21]), tolerance)


@pytest.mark.parametrize(("dim", "keepdim"), [(None, False), (None, True), (1, False), (-1, True)])
def test_argmax_gives_the_first_largest(dim, keepdim, gl_device):
    x = np.rint(normal(2, 3, 2500) * 2)
    positions = glconv.argmax(x, dim, keepdim, device=gl_device)
    assert positions.dtype == np.int64
    np.testing.assert_array_equal(positions, np.argmax(x, dim, keepdims=keepdim), strict=True)


@pytest.mark.parametrize(
    ("boxes", "angles", "message"),
    [
        (BOXES, None, r"\(K, 5\) or a list"),
        ([BOXES], None, "for each image"),
        ([BOXES, BOXES], np.ones(5), r"angles must have shape \(10,\)"),
    ],
)
def test_boxes_that_do_not_fit_are_named(boxes, angles, message):
    with pytest.raises(glconv.ArgumentError, match=message):
        glconv.reference.roi_align(X, boxes, 3, angles=angles)
