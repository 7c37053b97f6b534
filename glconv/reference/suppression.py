"""Non-maximum suppression, box by box."""

from __future__ import annotations

import numpy as np

from glconv.arrays import Array


def suppress(
    most: int, boxes: Array, scores: Array, overlap: Array, least_score: Array | None = None
) -> Array:
    """What `nodes.Suppress` computes."""
    picks = np.full((*scores.shape[:2], most), -1)
    is_candidate = ~np.isnan(scores) if least_score is None else scores > least_score
    for image, label in np.ndindex(scores.shape[:2]):
        order = np.argsort(-scores[image, label], kind="stable")
        order = order[is_candidate[image, label, order]]
        for place in range(most):
            if not order.size:
                break
            picks[image, label, place], order = order[0], order[1:]
            shares = _overlaps(boxes[image, picks[image, label, place]], boxes[image, order])
            # In float32, so that a threshold such as 0.2 ties with the fraction that it stands for.
            order = order[~(shares.astype(np.float32) > np.float32(overlap))]
    return picks


def _overlaps(box: Array, others: Array) -> Array:
    """The intersection over union of `box` with each of the others."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    common = np.maximum(sides, 0).prod(axis=1)
    union = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1) - common
    return np.where(common > 0, common / union, 0)
