"""A contraction as a matrix product, tiled in workgroup memory.

A workgroup takes a tile of pixels by output channels, and goes through the sum in steps of a few
slices. In each step its threads copy the tile's inputs and weights into workgroup memory, and then
each multiplies those of its own block. So a value is read from its buffer once for the whole tile.
A window only makes the sum longer: each tap brings its own slices.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from glconv.lowering.coordinates import Coordinates, inside
from glconv.lowering.kernels import taps
from glconv.lowering.kernels.contraction import Contraction, StoredWeights
from glconv.lowering.operands import Vectors
from glconv.schedule.tuning import Schedule
from glconv.shader import ZERO, Condition, Expr, Index
from glconv.shader.expressions import ZEROS, Name, total_of
from glconv.shader.statements import BARRIER
from glconv.sizes.extents import (
    product,
    steps_over,
)
from glconv.webgpu.compute import ComputeShader


class Tile(NamedTuple):
    """The sizes that follow from a tiled schedule. A slice is a vector of four channels."""

    across: int
    along: int
    """A workgroup has this many threads across the output's slices, and along its pixels."""
    slices: int
    rows: int
    """A thread's block has this many slices of this many pixels."""
    step: int
    """How many slices of the input lie in workgroup memory at once."""
    columns: int
    """How many channels a slice of the input has: four, unless the whole depth is less."""

    @classmethod
    def of(cls, schedule: Schedule, axis: int, depth: int) -> Tile:
        (across, along), slices = schedule.workgroup, schedule.block[axis]
        rows = math.prod(schedule.block) // slices
        return cls(across, along, slices, rows, schedule.unroll[-1], min(depth, 4))

    @property
    def threads(self) -> int:
        return self.across * self.along

    @property
    def pixels(self) -> int:
        return self.along * self.rows

    @property
    def inputs(self) -> int:
        """The vectors of input in one step."""
        return self.pixels * self.step

    @property
    def weights(self) -> int:
        """The vectors of weights in one step."""
        return self.across * self.slices * self.step * self.columns

    @property
    def weight_stride(self) -> int:
        """From one output slice's weights to the next. It is odd, to spread them over the banks."""
        return self.step * self.columns | 1

    @property
    def memory(self) -> int:
        return self.inputs + self.across * self.slices * self.weight_stride


class _Copy(NamedTuple):
    """One vector that a thread brings into workgroup memory."""

    place: Index
    value: Expr
    is_real: Condition
    """It is false in the padding and past the sum's end, where a zero takes the value's place."""
    is_wanted: Condition
    """It is false for the spare threads of the last round of copies."""


class TiledSum:
    def __init__(
        self,
        shader: ComputeShader,
        contraction: Contraction,
        tile: Tile,
        inputs: Vectors,
        weights: StoredWeights,
    ) -> None:
        self._shader = shader
        self._contraction = contraction
        self._tile = tile
        self._inputs = inputs
        self._weights = weights
        self._memory = shader.workgroup_array("tile", "tile", tile.memory)
        self._across, self._along = shader.divide(shader.thread, tile.along, ("across", "along"))
        self._terms = product((*contraction.window.kernel, contraction.slices))

    def _vector(self, slice: Index, pixel: Index) -> Coordinates:
        """A vector of the output, by its place in the tile."""
        shader, axis = self._shader, self._contraction.axis
        block, extra = shader.divide(slice, self._tile.slices)
        first = shader.block_at([block, pixel, ZERO])
        return (*first[:axis], first[axis] + extra, *first[axis + 1 :])

    def _term(self, step: Index, extra: Index) -> tuple[Sequence[Index], Index, Condition]:
        """The tap and the input's slice of one term of a step, and whether the sum has it."""
        shader, slices, size = self._shader, self._contraction.slices, self._tile.step
        kernel, term = self._contraction.window.kernel, step * size + extra
        if math.prod(kernel) == 1:
            tap, slice = ZERO, term
        elif slices % size:
            tap, slice = shader.divide(term, slices, ("tap", "slice"))
        else:  # all threads then have the same tap
            tap, part = shader.divide(step, slices // size, ("tap", "part"))
            slice = part * size + extra
        return shader.unravel(tap, kernel), slice, shader.within(term, None, self._terms)

    def _shares(self, count: int) -> Iterator[tuple[Index, Condition]]:
        """Which of `count` vectors this thread copies.

        A copy's place is its number and a quotient, with no clamp and no remainder. Short of
        registers, NVIDIA's compiler works a place out again in each step, and then overwrites a
        value that the formula uses twice.
        """
        shader = self._shader
        for first in range(0, count, self._tile.threads):
            number = shader.thread + first
            yield number, shader.within(number, None, count)

    def _input_copies(self, step: Index) -> Iterator[_Copy]:
        shader, contraction = self._shader, self._contraction
        window, shape = contraction.window, contraction.x.shape
        image = contraction.rank - window.rank
        for number, is_wanted in self._shares(self._tile.inputs):
            extra, pixel = shader.divide(number, self._tile.pixels, ("extra", "pixel"))
            tap, slice, is_term = self._term(step, extra)
            output = self._vector(ZERO, pixel)
            source = [
                taps.source_of(shader, window, axis, output[image + axis], offset)[0]
                for axis, offset in enumerate(tap)
            ]
            at = [ZERO if n == 1 else c for c, n in zip(output[:image], shape, strict=False)]
            at[contraction.axis] = slice
            is_real = shader.all([is_term, inside(shader, source, shape[image:])])
            yield _Copy(number, self._inputs.fetch(shader, (*at, *source)), is_real, is_wanted)

    def _weight_copies(self, step: Index) -> Iterator[_Copy]:
        shader, tile = self._shader, self._tile
        for number, is_wanted in self._shares(tile.weights):
            output, row = shader.divide(number, tile.step * tile.columns, ("output", "row"))
            extra, lane = shader.divide(row, tile.columns)
            tap, slice, is_term = self._term(step, extra)
            vector = self._vector(output, ZERO)
            value = self._weights.column(shader, vector, slice * 4 + lane, tuple(tap))
            gaps = output * (tile.weight_stride - tile.step * tile.columns)
            yield _Copy(number + gaps + tile.inputs, value, is_term, is_wanted)

    def _copies(self, step: Index) -> list[_Copy]:
        return [*self._input_copies(step), *self._weight_copies(step)]

    def _multiply(self, sums: Sequence[Sequence[Name]]) -> None:
        """Add the step that lies in workgroup memory to each row's sums."""
        shader, tile = self._shader, self._tile

        def read(stem: str, place: Index) -> Expr:
            return shader.let(stem, shader.element(self._memory, place, tile.memory), loads=1)

        for extra in range(tile.step):
            first = self._across * tile.slices * tile.weight_stride + tile.inputs
            matrices = [
                [
                    read("weight", first + slice * tile.weight_stride + extra * tile.columns + lane)
                    for lane in range(tile.columns)
                ]
                for slice in range(tile.slices)
            ]
            for row, totals in enumerate(sums):
                x = read("x", self._along + row * tile.along + extra * tile.pixels)
                for total, matrix in zip(totals, matrices, strict=True):
                    terms = (w * x.lanes(lane) for w, lane in zip(matrix, "xyzw", strict=False))
                    shader.assign(total, total_of([total, *terms]))

    def totals(self) -> Iterator[tuple[Coordinates, Expr]]:
        """Write the whole sum, and give each of this thread's vectors with its total."""
        shader, tile = self._shader, self._tile
        steps = steps_over(self._terms, tile.step)
        sums = [
            [shader.declare("sum", ZEROS) for _ in range(tile.slices)] for _ in range(tile.rows)
        ]
        # Each step's loads start a step early, so that they arrive while the threads multiply.
        loaded = [shader.declare("loaded", copy.value) for copy in self._copies(ZERO)]
        with shader.loops(["step"], [range(steps)], ends={0: steps}) as (step,):
            copies = self._copies(step)
            for value, copy in zip(loaded, copies, strict=True):
                with shader.where_holds(copy.is_wanted):
                    kept = shader.select(copy.is_real, value, ZEROS)
                    shader.set_element(self._memory, copy.place, kept)
            shader.do(BARRIER)
            if steps > 1:
                with shader.where_holds(shader.within(step, None, steps - 1)):
                    following = shader.index("following", shader.sum(step + 1), 1, steps - 1)
                    for value, copy in zip(loaded, self._copies(following), strict=True):
                        shader.assign(value, copy.value)
            self._multiply(sums)
            if steps > 1:
                shader.do(BARRIER)
        for row, totals in enumerate(sums):
            for slice, total in enumerate(totals):
                pixel = self._along + row * tile.along
                yield self._vector(self._across * tile.slices + slice, pixel), total
