"""Operands that come from the host, which packs them in whichever layout their reader wants."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from glconv.arrays import Array, Shape
from glconv.graph import Value, build, nodes
from glconv.halves import fit_in_halves
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import (
    Points,
)
from glconv.lowering.fold_constants import folded
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import (
    Operand,
    Rearranged,
    Reshaped,
    Stored,
    Transposed,
    reshape_points,
)
from glconv.shader import Expr
from glconv.shader.expressions import (
    data_number,
    number,
    vec4,
)
from glconv.sizes.extents import (
    size_of,
)
from glconv.target.layout import Layout


class Upload(Rearranged):
    def __init__(self, builder: Builder, shape: Shape) -> None:
        super().__init__(shape)
        self.builder = builder
        self.new_layout = builder.profile.layout
        self.stored: Stored | None = None

    def resolve(self) -> Stored | None:
        return self.stored

    def _read_source(self, shader: KernelShader, points: Points) -> Expr:
        assert self.stored is not None
        return self.stored.read(
            shader, reshape_points(shader, points, self.shape, self.stored.shape)
        )


class Constant(Upload):
    """A constant. It may be uploaded in several layouts, and a single number in none."""

    def __init__(self, builder: Builder, value: Value) -> None:
        assert isinstance(value.op, nodes.Constant)
        super().__init__(builder, value.shape)
        self.new_layout = builder.table_layout
        self.value = value
        self.array = value.op.array

    @property
    def bindings(self) -> int:
        return int(self.array.size != 1)

    @cached_property
    def fits_in_halves(self) -> bool:
        return self.builder.profile.rounds_weights(self.shape) and fit_in_halves(self.array)

    def place(self, layout: Layout) -> Stored:
        own = layout.as_constant(self.fits_in_halves)
        self.stored = self.builder.allocate(own, "constant", self.value)
        return self.stored

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        if self.array.size != 1:
            return super()._read(shader, points)
        return vec4(data_number(self.array.astype("float32").item()))


class Size(Operand):
    """A number that follows the open sizes."""

    def __init__(self, size: int) -> None:
        super().__init__(())
        self._size = size

    @property
    def bindings(self) -> int:
        return 0

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        return vec4(number(self._size))


def table(builder: Builder, formula: Any, length: int) -> Stored:
    """A formula's value at each position of an axis. The host works it out for each size."""
    value = Value(nodes.Table(formula), (), [size_of(length)])
    if (key := (value.op, length)) not in builder.tables:
        layout = builder.table_layout([length], [1]).as_uploaded()
        builder.tables[key] = builder.allocate(layout, "table", value)
    return builder.tables[key]


class Feed(Upload):
    """An input of the plan. It has one layout: that of its first reader.

    A tensor that is on the device already keeps its `given` layout if that reader can use it.
    """

    def __init__(self, builder: Builder, shape: Shape, given: Layout | None) -> None:
        super().__init__(builder, shape)
        self._given = given
        if given:
            self.stored = builder.allocate(given.reshaped(shape) or given, "x")

    def place(self, layout: Layout) -> Stored | None:
        if self.stored is not None and self.stored.parts.is_used:
            return None
        own = layout.with_precision_of(self._given) if self._given else layout.as_uploaded()
        self.stored = self.builder.allocate(own, "x")
        return self.stored


def known_constant(operand: Operand) -> Value | None:
    """A constant, or a view that only rearranges one, as a constant of the graph."""
    if isinstance(operand, Constant):
        return operand.value
    if (
        not isinstance(operand, Reshaped | Transposed)
        or (source := known_constant(operand.source)) is None
    ):
        return None
    if isinstance(operand, Transposed):
        return folded(build.transpose(source, operand.permutation))
    return folded(build.reshape(source, operand.shape))


def is_constant(operand: Operand) -> bool:
    """Whether `operand` is a constant, or a view that only rearranges one."""
    while isinstance(operand, Reshaped | Transposed):
        operand = operand.source
    return isinstance(operand, Constant)


def known_values(operand: Operand) -> Array | None:
    constant = known_constant(operand)
    return None if constant is None else build.array_of(constant)
