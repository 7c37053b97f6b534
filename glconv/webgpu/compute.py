"""Compute shaders: the only code that does buffer arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import ClassVar, NamedTuple

from glconv.boxes import ceil_div
from glconv.lowering import coordinates
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.kernel_shader import KernelShader, Skip
from glconv.shader import ZERO, Expr, Index, Type
from glconv.shader.expressions import (
    Name,
    builtin,
    cast,
    late_index,
    literal,
    vec4,
    vector,
    where,
    whole_number,
)
from glconv.shader.halves import nearest_half
from glconv.shader.indexing import Condition
from glconv.shader.wgsl import Memory
from glconv.sizes import greatest, low_of
from glconv.sizes.extents import (
    covering,
    part_in,
    size_of,
)
from glconv.target.layout import Layout
from glconv.webgpu.grids import BoxRegion
from glconv.webgpu.layout import PictureLayout, in_buffers

FIRST_WORKGROUP = "first workgroup"
"""The key of the late number that says where a dispatch starts, as long ones are divided."""
TARGET = "target"
"""The key of the resource that a shader writes."""
CUT_SHORT = 0x7FC0DEA0
"""A guarded shader whose loops were cut short writes a NaN with these bits, or the next ones."""


class Share(NamedTuple):
    """What one thread works on."""

    first: Coordinates
    """The first vector of its block."""
    block: Index
    """Which of its workgroup's blocks that is."""
    sharer: Index
    """Which of that block's threads it is."""


class ComputeShader(KernelShader):
    """A shader that writes one region of a tensor. Kernels see float32s, however they are stored.

    A load outside a buffer is left to WebGPU, which gives some value of that buffer, or zero.
    """

    language: ClassVar = "wgsl"
    largest_index: ClassVar = 2**31 - 1

    def __init__(self, region: BoxRegion) -> None:
        super().__init__()
        self.region = region
        self.uniform_pieces: set[int] = set()
        """The constants that are bound as uniform buffers."""
        threads = region.grid.threads
        self.thread = self.index("thread", Expr("thread", Type.INDEX, (), threads), 0, threads - 1)
        if region.skip:
            self._leave_if_all_spare(region.skip)

    def _leave_if_all_spare(self, skip: Skip) -> None:
        """A workgroup leaves as one, as its threads may have to meet at a barrier."""
        region, axis = self.region, skip.axis
        grid, blocks = region.grid, covering(region.extents, region.grid.block)
        first = self.block_at([ZERO] * len(grid.runs))[axis]
        run = next(run for run in grid.runs if axis in run.axes)
        place = run.axes.index(axis)
        stays_spare: Condition = True
        if any(blocks[slower] > 1 for slower in run.axes[:place]):
            # The workgroup's later blocks must not pass the axis's end, and start it again.
            faster = math.prod(max(low_of(size_of(blocks[a])), 1) for a in run.axes[place + 1 :])
            reach = ceil_div(run.blocks - 1, faster) * grid.block[axis]
            stays_spare = self.within(first + reach, None, region.spans[axis].stop)
        self.leave_if_spare(skip, region.layout, first, stays_spare)

    def _quotient(self, dividend: Expr, bounds: Index, divisor: int) -> Expr:
        # Unsigned division is the quicker kind, and it rounds down.
        if bounds.low >= 0:
            return Expr("quotient", Type.INDEX, (dividend, whole_number(divisor)))
        lift = -(bounds.low // divisor)
        lifted = (dividend + whole_number(lift * divisor), whole_number(divisor))
        return Expr("quotient", Type.INDEX, lifted) - whole_number(lift)

    def own_share(self) -> Share:
        """Find this thread's place in the grid.

        A thread past the region's end stops. If it must still reach a barrier, it repeats the last
        block's work instead.
        """
        grid = self.region.grid
        sharer, block = self.divide(self.thread, grid.blocks, ("sharer", "own"))
        places = self.unravel(block, [run.threads for run in grid.runs])
        return Share(self._block_at(places, self._below), block, sharer)

    def block_at(self, places: Sequence[Index]) -> Coordinates:
        """The first vector of the workgroup's block that has these places along the grid's runs.

        Past the region's end, it is the last block again.
        """
        return self._block_at(places, self.clamped)

    def _block_at(
        self, places: Sequence[Index], keep_below: Callable[[Index, int], Index]
    ) -> Coordinates:
        region, grid = self.region, self.region.grid
        lengths, blocks = grid.lengths(region.extents), covering(region.extents, grid.block)
        counts = covering(lengths, [run.blocks for run in grid.runs])
        number = Expr("workgroup", Type.INDEX) + late_index(FIRST_WORKGROUP)
        own = self.index("workgroup", number, 0, math.prod(counts) - 1)
        workgroups = self.unravel(own, counts[::-1], is_inside=True)[::-1]
        first, names = [ZERO] * len(blocks), coordinates.axis_names(len(blocks))
        for run, length, workgroup, place in zip(
            grid.runs, lengths, workgroups, places, strict=True
        ):
            position = keep_below(workgroup * run.blocks + place, length)
            cells = self.unravel(
                position,
                [blocks[a] for a in run.axes],
                [names[a] for a in run.axes],
                is_inside=True,
            )
            for axis, cell in zip(run.axes, cells, strict=True):
                first[axis] = cell * grid.block[axis] + region.spans[axis].start
        return tuple(first)

    def _below(self, position: Index, length: int) -> Index:
        if position.high < low_of(size_of(length)):
            return position
        if self.region.grid.sharers > 1:
            return self.clamped(position, length)
        with self.when(self.name(position, "position") >= whole_number(size_of(length))):
            self.do(Expr("exit", Type.VOID))
        return self.index("position", self.name(position, "position"), 0, length - 1)

    def clamped(self, position: Index, length: int) -> Index:
        """`position`, or the last of `length` if it is past that."""
        if position.high < low_of(size := size_of(length)):
            return position
        nearest = builtin("min", self.sum(position), whole_number(last := greatest(size - 1, 0)))
        return self.index("position", nearest, min(position.low, low_of(last)), length - 1)

    def element(self, array: Name, position: Index, length: int) -> Expr:
        # WGSL refuses a constant index outside an array, though its value is never used.
        at = Index(min(max(position.offset, 0), length - 1)) if position.is_constant else position
        return cast(Type.VEC4, Expr("load", array.detail.type, (array, self.sum(at))))

    def set_element(self, array: Name, position: Index, value: Expr) -> None:
        self.do(
            Expr("store", Type.VOID, (array, self.sum(position), cast(array.detail.type, value)))
        )

    def workgroup_array(
        self, key: Hashable, stem: str, length: int, type: Type = Type.VEC4
    ) -> Name:
        """An array of half floats is only for values that were loaded from such."""
        return self.resource(key, stem, Memory("workgroup", length, type), is_mutable=True)

    def load(self, layout: Layout, parts: Sequence[int], vector: Coordinates, stem: str) -> Expr:
        part, position = coordinates.locate_cell(self, layout, vector)
        length, type = math.prod(layout.part_cells), in_buffers(layout).format.type

        def from_part(place: int) -> Expr:
            # The entries of a uniform array lie 16 bytes apart, so it can hold no half floats.
            is_uniform = parts[place] in self.uniform_pieces and not layout.is_half
            memory = (
                Memory("uniform", length) if is_uniform else Memory("read-only-storage", 0, type)
            )
            buffer = self.resource(parts[place], f"{stem}_buffer", memory)
            return self.let(stem, self.element(buffer, position, length), loads=1)

        return self._from_parts(layout, part, from_part)

    def store(self, at: Coordinates, value: Expr) -> None:
        """Write one vector of the result, unless it lies past the region."""
        layout, spans = self.region.layout, self.region.spans
        ends = (s.start + part_in(s, n) for s, n in zip(spans, layout.vectors, strict=True))
        is_own = self.all(self.within(c, None, end) for c, end in zip(at, ends, strict=True))
        value = coordinates.zero_spare_lanes(self, layout, at, value)
        with self.where_holds(is_own):
            if isinstance(layout, PictureLayout):
                picture = self.resource(TARGET, "picture", Memory("storage-texture"), True)
                pixel = vector(Type.IVEC2, self.name(at[1]), self.name(at[0]))
                self.do(Expr("store_pixel", Type.VOID, (picture, pixel, value)))
            else:
                starts = layout.part_spans(self.region.part)
                local = [c - span.start for c, span in zip(at, starts, strict=True)]
                position = self.ravel(
                    (local[a] for a in layout.order), layout.in_order(layout.part_cells)
                )
                memory = Memory("storage", 0, layout.format.type)
                rounded = nearest_half(value) if layout.is_half else value
                self.set_element(self.resource(TARGET, "result", memory, True), position, rounded)

    def image_pixel(self, centre: Expr, size: Expr) -> Expr:
        image = self.resource("image", "image", Memory("texture"))
        return Expr("load_pixel", Type.VEC4, (image, cast(Type.IVEC2, centre)))

    def settings(self, count: int) -> list[Expr]:
        settings = self.resource("settings", "settings", Memory("uniform", count))
        return [Expr("load", Type.VEC4, (settings, literal(n, Type.INDEX))) for n in range(count)]

    def _unless_cut_short(self, turns: Expr, value: Expr) -> Expr:
        mark = Expr("from_bits", Type.FLOAT, (cast(Type.INDEX, turns) + CUT_SHORT,))
        return self.let("checked", where(turns < 1.5, vec4(mark), value))
