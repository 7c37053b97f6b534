"""MediaPipe's crops around landmarks. LiteRT lacks them, so geometry is the oracle."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

import glconv
from tests.support import assert_close
from tests.tflite.models import Builder

TURN = 0.4
AXES = np.array([[np.cos(TURN), np.sin(TURN)], [-np.sin(TURN), np.cos(TURN)]])
CENTRE = np.array([6.0, 4.5])
# The corners of a turned box of 6 by 2, a landmark inside it, and one that does not count.
OFFSETS = np.array([[-3, -1], [3, -1], [3, 1], [-3, 1], [1, 0], [9, 9]])
LANDMARKS = np.float32(np.c_[CENTRE + OFFSETS @ AXES, np.arange(6)])[None]
SIZE = {"output_height": 4, "output_width": 5}
CROP = {
    **SIZE,
    "subset_idxs": [0, 1, 2, 3, 4, 4],
    "left_rotation_idx": 1,
    "right_rotation_idx": 2,
    "target_rotation_radians": np.pi / 2,
    "scale_x": 2.5,
    "scale_y": 1.5,
}


def network(image, points, version=2):
    m = Builder()
    matrix = m.op("Landmarks2TransformMatrix", [m.input(LANDMARKS)], flexbuffers.Dumps(CROP))
    crop = m.op("TransformTensorBilinear", [m.input(image), matrix], flexbuffers.Dumps(SIZE))
    moved = m.op("TransformLandmarks", [m.input(points), matrix])
    for code in m.model.operatorCodes:
        code.version = version
    return m.finish([crop, moved])


def in_face(points):
    """From the crop's pixels, which cover 15 by 3 of the face's."""
    return CENTRE + ((points / [5, 4] - 0.5) * [15, 3]) @ AXES


def test_a_crop_and_its_landmarks_follow_the_turned_box(gl_device):
    # Each pixel holds the place of its own centre, so a bilinear sample gives its place back.
    image = np.float32(np.indices((9, 12))[::-1].transpose(1, 2, 0) + 0.5)[None]
    points = np.float32([[[0, 0, 7], [5, 4, 8], [1.5, 3, 9]]])
    crop, moved = glconv.compile(network(image, points), device=gl_device)(LANDMARKS, image, points)
    places = in_face(image[:, :4, :5])
    is_inside = ((places >= 0.5) & (places <= [11.5, 8.5])).all(-1, keepdims=True)
    assert 0 < is_inside.mean() < 1
    assert_close(crop, places * is_inside, gl_device.profile.tolerance)
    assert_close(moved[0], np.c_[in_face(points[0, :, :2]), [7, 8, 9]], gl_device.profile.tolerance)


def test_the_first_version_is_refused():
    with pytest.raises(glconv.UnsupportedError, match="TransformLandmarks of version 1"):
        glconv.compile(network(np.ones((1, 9, 12, 2), "f4"), LANDMARKS, version=1))
