"""Non-maximum suppression: of boxes that overlap, only the one with the best score stays."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from glconv.errors import ArgumentError, LimitError
from glconv.graph import Value, build, counts, nodes, remaps
from glconv.graph.bounds import assume
from glconv.graph.build import apply
from glconv.graph.checks import checked
from glconv.ops.geometry import slide
from glconv.ops.pool import pool
from glconv.sizes import agree, is_open

# Each box that a class may keep costs a pass in every run, so there must be a bound.
LARGEST_BOUND = 2048
"""The largest bound on the boxes of one class that is taken as it is."""
DEFAULT_BOUND = 512
"""The boxes that a class may keep if there is no such bound. Keeping more fails the run."""
MAX_KEPT = 16_384
"""The boxes that all images and classes may keep together."""
MAX_CANDIDATES = 2**17


class Kept(NamedTuple):
    """Counted vectors with an entry for each box, by image, then by class, then best first."""

    image: Value
    label: Value
    box: Value


def ordered_corners(boxes: Value) -> Value:
    """From any two opposite corners to the low corner and then the high one."""
    other = build.gather(boxes, boxes.ndim - 1, [2, 3, 0, 1])
    low, high = apply("minimum", boxes, other), apply("maximum", boxes, other)
    return build.wide(apply("where", build.constant([1, 1, 0, 0]), low, high), boxes)


def corners_round_centres(boxes: Value) -> Value:
    """From a centre and a size to the low corner and then the high one."""
    centres, sizes = (build.gather(boxes, boxes.ndim - 1, [i, i + 1] * 2) for i in (0, 2))
    return build.wide(centres + sizes * build.constant([-0.5, -0.5, 0.5, 0.5]), boxes)


def pick_boxes(
    boxes: Value,
    scores: Value,
    most: int | None,
    overlap: Value | float,
    least_score: Value | float | None = None,
) -> Value:
    """The positions of the boxes that each class keeps, best first, and then -1s.

    `boxes` is (images, boxes, 4), each a low and a high corner, and `scores` is (images, classes,
    boxes). A box needs a score above `least_score`, and is dropped if its intersection over union
    with a kept one is above `overlap`. Each class keeps at most `most`. Both limits may be None.
    """
    if scores.ndim != 3 or not agree(boxes.shape, (scores.shape[0], scores.shape[2], 4)):
        raise ArgumentError(f"boxes of shape {boxes.shape} do not fit scores of {scores.shape}")
    images, classes, real = scores.shape
    boxes = build.filled_up(build.filled_up(boxes, 0, 0), 1, 0)
    scores = build.filled_up(build.filled_up(scores, 0, -math.inf), 2, -math.inf)
    if (candidates := scores.shape[2]) > MAX_CANDIDATES:
        raise LimitError(f"there are {candidates:,} boxes, and the limit is {MAX_CANDIDATES:,}")
    thresholds = [
        build.reshape(x, ()) if isinstance(x, Value) else build.constant(float(x))
        for x in (overlap, least_score)
        if x is not None
    ]

    def picks(steps: int) -> Value:
        shape = (scores.shape[0], int(classes), steps)
        found = Value(nodes.Suppress(), [boxes, scores, *thresholds], shape)
        result = remaps.first(found, 0, images)
        if is_open(real):  # the boxes that fill the list up come after all real ones
            result = apply("where", apply("less", result, real), result, -1)
        return assume(build.wide(result, *found.inputs), -1, candidates - 1)

    if candidates <= DEFAULT_BOUND + 1 or (most is not None and most <= LARGEST_BOUND):
        return picks(candidates if most is None else min(max(most, 0), candidates))
    found = picks(DEFAULT_BOUND + 1)
    message = (
        f"more than {DEFAULT_BOUND} boxes of one class survive suppression, which is the limit "
        f"without a bound: raise the score threshold, or set a bound of at most {LARGEST_BOUND}"
    )
    kept, one_more = (
        build.gather(found, 2, range(DEFAULT_BOUND)),
        build.gather(found, 2, [DEFAULT_BOUND]),
    )
    return checked(build.wide(kept, found), -1, -1, LimitError, message, one_more)


def suppress(
    boxes: Value,
    scores: Value,
    most: int | None,
    overlap: Value | float,
    least_score: Value | float | None = None,
) -> Kept:
    """As `pick_boxes`, with all the classes' boxes in one list whose length depends on the data."""
    picks = build.filled_up(pick_boxes(boxes, scores, most, overlap, least_score), 0, -1)
    images, classes, steps = picks.shape
    if not (size := math.prod(picks.shape)):
        return Kept(*[build.constant(np.zeros(0))] * 3)
    rows = build.reshape(picks, (images * classes, steps))
    sizes = build.reduce(apply("less_equal", 0, rows), [1], "sum")
    message = f"more than {MAX_KEPT:,} boxes survive suppression, which is the limit"
    number = checked(build.reduce(sizes, [0], "sum"), 0, MAX_KEPT, LimitError, message)
    if images * classes == 1:
        row, box = build.constant(np.zeros(steps)), build.reshape(picks, [steps])
        image = label = row
    else:
        row, column = _close_gaps(sizes, min(size, MAX_KEPT))
        box = build.take(
            build.reshape(picks, [size]), 0, apply("minimum", row * steps + column, size - 1)
        )
        image = apply("floor", (row + 0.5) / classes)
        label = assume(row - image * classes, 0, classes - 1)
    count = counts.count(build.wide(number, picks), 0, box.shape[0])
    columns = (image, label, apply("relu", box))  # spare entries are valid positions too
    return Kept(*(build.wide(remaps.first(x, 0, count), picks) for x in columns))


def _close_gaps(sizes: Value, capacity: int) -> tuple[Value, Value]:
    """For each place in a list that joins rows of these `sizes`: the row, and the place in it."""
    rows = sizes.shape[0]
    up_to_each = slide((rows,), (rows,), padding=[(rows - 1, 0)])
    ends = build.reshape(pool(build.reshape(sizes, (1, 1, rows)), up_to_each, "sum"), (rows, 1))
    places = build.positions((capacity,), 0)

    def over_earlier_rows(terms: Value | float) -> Value:
        total = build.reduce(apply("less_equal", ends, places) * terms, [0], "sum")
        return build.reshape(total, [capacity])

    return apply("minimum", over_earlier_rows(1), rows - 1), places - over_earlier_rows(sizes)
