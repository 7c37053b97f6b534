"""Cuts regions out of an image, each at one size: boxes, turned boxes and affine warps."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from glconv.arrays import Shape
from glconv.errors import ArgumentError, LimitError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.graph.checks import checked
from glconv.ops.activations import clip
from glconv.ops.sampling import Spread, sample
from glconv.sizes import agree, greatest, high_of, low_of

_SAMPLES_NEAR_A_PIXEL = 6
"""Adaptive samples lie over half a pixel apart, so this many cover all that can read one pixel."""


def column(table: Value, position: int, rank: int) -> Value:
    """One number of each row of a matrix, along the first of `rank` axes."""
    return build.reshape(build.gather(table, 1, position), (table.shape[0], *[1] * (rank - 1)))


def between(x: Value, low: float, high: Value | float) -> Value:
    """A mask of the values from `low` to `high`."""
    return apply("less_equal", low, x) * apply("less_equal", x, high)


def image_numbers(images: Value, x: Value, rank: int) -> Value:
    """Each box's place in the batch of `x`, checked, along the first of `rank` axes."""
    message = f"a box names an image outside the batch of shape {x.shape}"
    valid = checked(images, 0, x.shape[0] - 1, ArgumentError, message)
    return build.reshape(valid, (images.shape[0], *[1] * (rank - 1)))


@dataclass(frozen=True)
class Regions:
    """Boxes that are cut into bins, each of which gives one pixel. This is RoIAlign."""

    boxes: Value
    """(boxes, 4): the left, the top, the right and the bottom."""
    images: Value
    """The image of the batch that each box lies in."""
    bins: Shape
    """The rows and the columns of each result."""
    scale: float
    """From the boxes' units to pixels."""
    aligned: bool
    """Whether a pixel's centre lies at a half. If not, a box is at least one pixel large."""
    angles: Value | None = None
    """Turns each box about its centre, in radians from the x axis towards the y axis."""

    def pool(self, x: Value, ratio: int, by_maximum: bool = False) -> Value:
        """(boxes, channels, *bins), from `ratio` by `ratio` samples of each bin of `x`.

        A ratio of 0 or less takes about one sample for each pixel. `by_maximum` takes the largest
        weighted pixel, as ONNX's "max" mode does, in place of the mean.
        """
        count = self.images.shape
        if x.ndim != 4 or len(count) != 1 or not agree(self.boxes.shape, (*count, 4)):
            raise ArgumentError(
                f"boxes of shape {self.boxes.shape}, with images of shape {count}, "
                f"do not fit an input of {x.shape}"
            )
        if min(map(low_of, self.bins)) < 1:
            raise ArgumentError(f"the output's size must be at least 1, not {self.bins}")
        if ratio <= 0 and self.angles is None and not by_maximum:
            return self._by_products(x)
        return self._by_samples(x, ratio, by_maximum)

    def _span(self, axis: int, rank: int) -> tuple[Value, Value]:
        """Along the rows (0) or the columns (1): where each box starts, and the size of a bin."""
        start, end = (
            apply("round_to_float32", column(self.boxes, corner + 1 - axis, rank) * self.scale)
            - 0.5 * self.aligned
            for corner in (0, 2)
        )
        length = end - start if self.aligned else apply("maximum", end - start, 1)
        return start, apply("divide_in_float32", length, self.bins[axis])

    def _by_samples(self, x: Value, ratio: int, by_maximum: bool) -> Value:
        # Adaptive samples get room for a box as long as the image's diagonal.
        diagonal = math.hypot(*map(high_of, x.shape[2:])) if ratio <= 0 else 0
        room = [max(ratio, math.ceil(diagonal / low_of(size))) for size in self.bins]
        points = (self.boxes.shape[0], *room, *self.bins)
        spans = [self._span(axis, len(points)) for axis in (0, 1)]
        counts = [
            build.constant(float(ratio)) if ratio > 0 else _adaptive_count(size, most)
            for (_, size), most in zip(spans, room, strict=True)
        ]

        def from_centre(axis: int, spread: Spread) -> Value:
            within = (spread(build.positions(points, 1 + axis)) + 0.5) / apply(
                "maximum", counts[axis], 1
            )
            bins = within + build.positions(points, 3 + axis) - self.bins[axis] / 2
            return bins * spans[axis][1]

        def place(axis: int, spread: Spread) -> Value:
            offset = from_centre(axis, spread)
            if self.angles is not None:
                angle = build.reshape(self.angles, spans[0][0].shape)
                across = from_centre(1 - axis, spread) * apply("sin", angle)
                offset = offset * apply("cos", angle) + (-across if axis else across)
            start, size = spans[axis]
            return offset + (start + size * (self.bins[axis] / 2))

        def whole(value: Value) -> Value:
            return build.broadcast(value, points)

        images = image_numbers(self.images, x, len(points))
        values = sample(x, points, images, place, padding="border", by_maximum=by_maximum)
        is_inside = between(place(0, whole), -1, x.shape[2]) * between(
            place(1, whole), -1, x.shape[3]
        )
        values = apply("where", is_inside, values, 0)
        if ratio <= 0:
            rows, columns = (
                apply("less", build.positions(points, 1 + a), counts[a]) for a in (0, 1)
            )
            is_empty = 1 - apply("less", 0, counts[0] * counts[1])
            spare = apply("where", is_empty, 0, -math.inf) if by_maximum else 0
            values = apply("where", rows * columns, values, spare)
        y = build.reduce(values, [2, 3], "max" if by_maximum else "sum")
        y = y if by_maximum else y / apply("maximum", counts[0] * counts[1], 1)
        return build.transpose(build.drop_axes(y, [2, 3]), (1, 0, 2, 3))

    def _by_products(self, x: Value) -> Value:
        """An upright box weighs rows and columns apart, so its size does not change the work."""
        batch, channels, height, width = x.shape
        count, (rows, columns) = self.boxes.shape[0], self.bins
        down = build.reshape(self._shares(0, height), (count, rows, 1, height))
        own = apply("equal", image_numbers(self.images, x, 4), build.positions((batch, 1), 0))
        down = build.reshape(down * own, (count * rows, batch * height))
        planes = build.reshape(build.transpose(x, (0, 2, 1, 3)), (batch * height, channels * width))
        strips = build.reshape(down @ planes, (count, rows * channels, width))
        y = strips @ build.transpose(self._shares(1, width), (0, 2, 1))
        return build.transpose(build.reshape(y, (count, rows, channels, columns)), (0, 2, 1, 3))

    def _shares(self, axis: int, extent: int) -> Value:
        """(boxes, bins, pixels): the share of each pixel along an axis in each bin."""
        shape = (self.boxes.shape[0], _SAMPLES_NEAR_A_PIXEL, self.bins[axis], extent)
        start, size = self._span(axis, len(shape))
        count = apply("ceil", size)
        step = apply("where", apply("less", 0, count), size / apply("maximum", count, 1), 1)
        low = build.broadcast(start, shape) + build.positions(shape, 2) * size
        pixel = build.positions(shape, 3)
        first = apply("relu", apply("floor", (pixel - 1 - low) / step - 0.5))
        number = first + build.positions(shape, 1)
        place = low + (number + 0.5) * step
        share = apply("relu", 1 - apply("abs", clip(place, 0, extent - 1) - pixel))
        is_used = apply("less", number, count) * between(place, -1, extent)
        total = build.reduce(apply("where", is_used, share, 0), [1], "sum")
        return build.drop_axes(total / apply("maximum", count, 1), [1])


def _adaptive_count(size: Value, most: int) -> Value:
    message = "a box is longer than its image's diagonal: give a sampling ratio for such boxes"
    return checked(apply("relu", apply("ceil", size)), 0, most, LimitError, message)


def affine_points(theta: Value, size: Sequence[int], align_corners: bool) -> Value:
    """The grid with which `sample_grid` warps images of `size`: (batch, channels, *image)."""
    batch, _, *image = size
    rank = len(image)
    if rank not in (2, 3) or not agree(theta.shape, (batch, rank, rank + 1)):
        raise ArgumentError(f"matrices of shape {theta.shape} do not fit images of {tuple(size)}")
    shape = (batch, *image, rank)

    def factor(position: int) -> Value:
        return build.reshape(build.gather(theta, 2, position), (batch, *[1] * rank, rank))

    def term(axis: int) -> Value:
        extent = image[axis]
        doubled = build.positions(shape, 1 + axis) * 2 + (0 if align_corners else 1)
        unit = doubled / (greatest(extent - 1, 1) if align_corners else extent) - 1
        return build.broadcast(factor(rank - 1 - axis), shape) * unit

    return functools.reduce(Value.__add__, map(term, range(rank)), factor(rank))
