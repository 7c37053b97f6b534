"""Picks a detector's boxes."""

from __future__ import annotations

import numpy as np

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.ops.arguments import integer, real
from glconv.ops.registry import op
from glconv.ops.suppression import suppress
from glconv.sizes import agree


@op
def nms(
    boxes: Value,
    scores: Value,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    max_boxes: int | None = None,
) -> Value:
    """The positions of the boxes that non-maximum suppression keeps, best first.

    `boxes` is (N, 4), each (x1, y1, x2, y2), and `scores` is (N,). A box is dropped if its
    intersection over union with a better one that is kept is above `iou_threshold`, or if its
    score is not above `score_threshold`. At most `max_boxes` are kept.
    """
    if scores.ndim != 1 or not agree(boxes.shape, (*scores.shape, 4)):
        raise ArgumentError(
            f"boxes must be (N, 4) and scores (N,), not {boxes.shape} and {scores.shape}"
        )
    kept = suppress(
        build.reshape(boxes, (1, *boxes.shape)),
        build.reshape(scores, (1, 1, *scores.shape)),
        None if max_boxes is None else integer("max_boxes", max_boxes, least=0),
        real("iou_threshold", iou_threshold),
        None if score_threshold is None else real("score_threshold", score_threshold),
    ).box
    return kept.typed(np.int64)
