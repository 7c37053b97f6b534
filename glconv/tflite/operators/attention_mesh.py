"""MediaPipe's crops around landmarks.

Its face mesh with attention finds a matrix for the lips and for each eye, warps the features by it,
and takes the landmarks that it then finds back to the whole face. A matrix is (1, 4, 4), and leads
from a crop's pixels to the face's.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Array
from glconv.errors import ArgumentError
from glconv.frontend.model_file import Node
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.warps import sample_inside, transformed
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.lookups import look_up
from glconv.ops.movement import reshape, unsqueeze
from glconv.tflite.operators.registry import operator

_NOTE = "version 2"


def _is_other_version(node: Node) -> str | None:
    return None if node.opset == 2 else f"of version {node.opset}"


def _sum(terms: Value, axis: int) -> Value:
    """No matrix product serves here, as on some profiles that would round to half floats."""
    return build.drop_axes(build.reduce(terms, [axis], "sum"), [axis])


def _turn(cos: float, sin: float) -> Array:
    return np.array([[cos, sin], [-sin, cos]])


def _axes_of_crop(call: Call, ends: Value) -> Value:
    """(2, 2): the crop's x and y axes, in which the line between two `ends` has a set angle."""
    target = call["target_rotation_radians"]
    back = _turn(math.cos(target), -math.sin(target))
    by_line = np.stack([_turn(1, 0) @ back, _turn(0, 1) @ back], -1)
    by_ends = build.constant(np.concatenate([-by_line, by_line], -1))
    axes = _sum(build.reshape(ends, [4]) * by_ends, 2)
    length = apply("sqrt", build.reduce(axes * axes, [1], "sum"))
    return apply("where", length, axes / length, build.constant(back))


@operator("Landmarks2TransformMatrix", refuses=_is_other_version, note=_NOTE)
def matrix_around(call: Call, landmarks: Value) -> Value:
    """The crop is the turned box around some of the landmarks, enlarged."""
    points = build.gather(reshape(landmarks, (-1, 3)), 1, [0, 1])
    ends = [call["left_rotation_idx"], call["right_rotation_idx"]]
    axes = _axes_of_crop(call, look_up(points, 0, build.constant(ends)))
    subset = look_up(points, 0, build.constant(np.reshape(call["subset_idxs"], (-1, 1))))
    # For each of the crop's axes: the highest coordinate, and minus the lowest.
    signed = unsqueeze(_sum(subset * axes, 2), 2) * build.constant([1.0, -1.0])
    extremes = build.reshape(build.reduce(signed, [0], "max"), (2, 1, 2))
    # A row for each axis holds the step of one pixel and the place where the crop starts.
    shares = np.zeros((2, 4, 2))
    for axis, (name, size) in enumerate([("x", "width"), ("y", "height")]):
        scale = call[f"scale_{name}"]
        shares[axis, axis] = scale / call[f"output_{size}"]
        shares[axis, 3] = (1 - scale) / 2, (-1 - scale) / 2
    turned = _sum(extremes * build.constant(shares * call.get("multiplier", 1.0)), 2)
    rows = _sum(unsqueeze(build.gather(axes, 1, range(4)), 2) * unsqueeze(turned, 1), 0)
    return unsqueeze(rows + build.constant(np.diag([0, 0, 1, 1])), 0)


@operator("TransformTensorBilinear", refuses=_is_other_version, note=_NOTE)
def crop(call: Call, x: Value, matrix: Value) -> Value:
    if x.ndim != 4 or x.shape[0] != 1:
        raise ArgumentError(f"it takes one image, not a tensor of shape {x.shape}")
    points = (1, call["output_height"], call["output_width"])
    centres = (build.positions(points, axis) + 0.5 for axis in (1, 2))
    places = transformed(build.reshape(_planar(matrix, [1, 0]), (1, 2, 3)), *centres)
    return sample_inside(x, build.positions(points, 0), [at - 0.5 for at in places], "linear", 0)


def _planar(matrix: Value, rows: Sequence[int]) -> Value:
    """Some rows of a matrix, each with its factors of x and y and its shift."""
    return build.gather(build.reshape(matrix, [16]), 0, 4 * np.array(rows)[:, None] + [0, 1, 3])


@operator("TransformLandmarks", refuses=_is_other_version, note=_NOTE)
def transform_landmarks(call: Call, landmarks: Value, matrix: Value) -> Value:
    """A third coordinate stays as it is."""
    last = landmarks.ndim - 1
    planar = build.gather(landmarks, last, [[0, 1, -1]], fill=1)
    moved = _sum(planar * _planar(matrix, [0, 1]), last + 1)
    return build.concat(
        [moved, build.gather(landmarks, last, range(2, landmarks.shape[last]))], last
    )
