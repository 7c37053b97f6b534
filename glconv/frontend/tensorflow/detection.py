"""Detection."""

from __future__ import annotations

import math

import numpy as np

from glconv.errors import UnsupportedError
from glconv.frontend.builders.nonzero import coordinates_of_true
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.registry import index_type, number, operator
from glconv.graph import Value, build, counts, remaps
from glconv.graph.build import apply
from glconv.ops.suppression import ordered_corners, pick_boxes

_ROLES = ["boxes", "scores", "max_output_size", "iou_threshold", "score_threshold", "sigma"]


@operator(
    *(f"NonMaxSuppressionV{version}" for version in (2, 3, 4, 5)),
    inputs=_ROLES,
    static=["max_output_size", "sigma"],
    note="without soft suppression",
)
def suppress(
    call: Call, boxes: Value, scores: Value, overlap: Value, least: Value | float = -math.inf
) -> list[Value]:
    """Gives the positions of the boxes that stay, in version 5 their scores, and their number."""
    if number(call, "sigma", 0):
        raise UnsupportedError("soft suppression is not supported")
    most, size = int(number(call, "max_output_size")), scores.shape[0]
    batched = (
        build.reshape(ordered_corners(boxes), (1, size, 4)),
        build.reshape(scores, (1, 1, size)),
    )
    picks = pick_boxes(*batched, most, overlap, least)
    picks = build.reshape(picks, picks.shape[2:])
    if is_padded := call.get("pad_to_max_output_size"):
        picks = build.wide(build.gather(picks, 0, np.arange(most), -1), picks)
    is_kept, kept = apply("less_equal", 0, picks), build.wide(apply("relu", picks), picks)
    count = counts.count(build.wide(build.reduce(is_kept, [0], "sum"), picks), 0, picks.shape[0])
    results = [kept]
    call.dtype = index_type(call)
    if call.operator.endswith("5"):
        call.other_dtypes[1] = call.dtypes[1]
        results.append(
            apply("where", is_kept, build.take(build.filled_up(scores, 0, 0), 0, kept), 0)
        )
    lists = (y if is_padded else build.wide(remaps.first(y, 0, count), y) for y in results)
    return [*lists, build.number(count)]


@operator("Where", note="its result has room for every position")
def where(call: Call, mask: Value) -> Value:
    call.dtype = index_type(call)
    return coordinates_of_true(mask)
