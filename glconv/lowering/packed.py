"""Keeps quantised look-up tables, such as embeddings, packed on the device.

A float32 holds a whole number of 24 bits exactly: three values of a byte, or six of four bits. Such
*words* need no integers in a shader and no new kind of storage, so every profile can read them.
The weights of products are not packed: each is read many times, and unpacking it slows them down.

On an H200, products between 384 and 1,536 channels took 1.04 to 1.49 times as long with packed
weights on WebGPU, and 1.26 to 1.58 times on WebGL.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from glconv.arrays import Array, is_whole
from glconv.graph import Graph, Value, build, nodes
from glconv.graph.origins import origin_of
from glconv.graph.precision import function_of
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Points
from glconv.lowering.fold_constants import fold_constants
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand
from glconv.lowering.uploads import Constant, known_constant
from glconv.shader import Expr, Index
from glconv.shader.expressions import builtin, literal, vec4, where

FEWEST_VALUES = 2**16
"""A smaller constant saves too little to be worth a program of its own."""

_WORD_BITS = 24
_MOST_BITS = 12
"""With more for each value, a word would hold only one."""
_FEWEST_A_SCALE = 16
"""The values that must share each scale. With fewer, the scales would undo the saving."""


class _Factors(NamedTuple):
    """Two expressions on constants, whose product is a constant."""

    steps: Value
    """Whole numbers, in the constant's shape."""
    scale: Value


def _folded(expression: Value) -> Value:
    return fold_constants(Graph([], {"": expression})).outputs[""]


def _values(constant: Value) -> Array:
    array = build.array_of(constant)
    assert array is not None
    return array


def _factors(value: Value) -> _Factors | None:
    """Follows a constant's origin back to whole numbers, through scalings and rearrangements."""
    source = value.inputs[0] if value.inputs else value
    is_scaled = function_of(value) == "multiply" and source.shape == value.shape
    is_moved = isinstance(value.op, nodes.VIEWS) and not getattr(value.op, "fill", 0)
    if is_scaled or is_moved:
        if (found := _factors(source)) is None:
            return None
        if is_scaled:
            return _Factors(found.steps, found.scale * value.inputs[1])
        is_one = math.prod(found.scale.shape) == 1
        spread = build.broadcast(found.scale, source.shape)
        scale = build.reshape(found.scale, ()) if is_one else value.with_inputs([spread])
        return _Factors(value.with_inputs([found.steps]), scale)
    if value.inputs and function_of(value) != "subtract":  # a zero point leaves whole numbers
        return None
    array = _values(_folded(value))
    is_steps = is_whole(array.flat[:256]) and is_whole(array)  # floats fail at a glance
    return _Factors(value, build.constant(1.0)) if is_steps else None


def _run_along(scale: Array, axis: int) -> int:
    """How many neighbours along an axis always share a scale."""
    others = tuple(other for other in range(scale.ndim) if other != axis)
    changes = np.flatnonzero(np.diff(scale, axis=axis).any(others)) + 1
    return math.gcd(*changes.tolist()) or scale.shape[axis]


class Packed(Operand):
    """A constant, as words that each hold a few neighbours along one axis, and their scales."""

    def __init__(
        self, builder: Builder, steps: Value, scales: Array, runs: list[int], axis: int
    ) -> None:
        """Along each axis, `runs` neighbours share a scale."""
        self._axis, self._runs = axis, runs
        self._least, bits = _range_of(_values(steps))
        self._radix, self._digits = 2**bits, _WORD_BITS // bits
        self._words = Constant(builder, _folded(self._words_of(steps)))
        self._scales = Constant(builder, build.constant(scales))
        super().__init__(steps.shape, [self._words, self._scales])

    def _words_of(self, steps: Value) -> Value:
        """Digits keep their signs, so that a word of zero, as in a spare lane, holds zeros."""
        order = [*range(self._axis), *range(self._axis + 1, steps.ndim), self._axis]
        count = -(-steps.shape[self._axis] // self._digits)
        rows = build.gather(
            build.transpose(steps, order), steps.ndim - 1, np.arange(count * self._digits)
        )
        powers = build.constant(self._radix ** np.arange(self._digits)[:, None])
        shape = (*rows.shape[:-1], count)
        words = build.matmul(build.reshape(rows, (math.prod(shape), self._digits)), powers)
        return build.transpose(build.reshape(words, shape), np.argsort(order).tolist())

    def _read(self, shader: KernelShader, points: Points) -> Expr:
        axis, radix = self._axis, float(self._radix)
        places = [shader.divide(point[axis], self._digits, ("word", "digit")) for point in points]
        at_words = tuple(
            (*point[:axis], word, *point[axis + 1 :])
            for point, (word, _) in zip(points, places, strict=True)
        )
        at_scales = tuple(
            tuple(
                Index(0) if count == 1 else shader.divide(position, run)[0]
                for position, run, count in zip(point, self._runs, self._scales.shape, strict=True)
            )
            for point in points
        )
        raised = sum(-self._least * radix**digit for digit in range(self._digits))
        shifts = vec4(*(self._shift(shader, digit) for _, digit in places))
        upper = shader.let(
            "upper", builtin("floor", (self._words.read(shader, at_words) + raised) * shifts)
        )
        steps = upper - builtin("floor", upper * (1 / radix)) * radix + float(self._least)
        # `floor` keeps a compiler from scaling the large terms before they cancel.
        return shader.let(
            "unpacked", builtin("floor", steps) * self._scales.read(shader, at_scales)
        )

    def _shift(self, shader: KernelShader, digit: Index) -> Expr:
        """The factor that drops the digits below this one. exp2() promises no exact result."""
        shift = literal(float(self._radix) ** -digit.low)
        for higher in range(digit.low + 1, digit.high + 1):
            is_reached = shader.as_float(digit) >= float(higher)
            shift = shader.let("shift", where(is_reached, float(self._radix) ** -higher, shift))
        return shift


def _range_of(steps: Array) -> tuple[int, int]:
    """The least of zero and the steps, and the bits that their spread takes."""
    least, most = int(steps.min(initial=0)), int(steps.max(initial=0))
    return least, max((most - least).bit_length(), 4)


def packed(builder: Builder, operand: Operand, axis: int) -> Packed | None:
    """`operand` with words along `axis`, if it is a large constant that came quantised."""
    if builder.is_dry_run or math.prod(operand.shape) < FEWEST_VALUES:
        return None
    constant = known_constant(operand)
    if constant is None or (found := _factors(origin_of(constant))) is None:
        return None
    if not np.isfinite(_values(constant)).all():
        return None
    steps = _folded(found.steps)
    bits = _range_of(_values(steps))[1]
    scales = np.array(_values(_folded(found.scale)), ndmin=steps.ndim)
    runs = [_run_along(scales, along) for along in range(steps.ndim)]
    scales = scales[tuple(slice(None, None, run) for run in runs)].copy()
    if bits > _MOST_BITS or scales.size * _FEWEST_A_SCALE > math.prod(steps.shape):
        return None
    return Packed(builder, steps, scales, runs, axis)
