"""Where the dense fast path finds its weights: in a texture, or in the shader's text.

Uniforms are no third choice: llvmpipe checks bounds at every read of one, and takes many seconds
to compile a few hundred.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div, on_axis
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.cost import MAX_LITERALS
from glconv.webgl.kernels.operands import Operand, Reshaped, Transposed
from glconv.webgl.kernels.uploads import Known
from glconv.webgl.layout import Layout
from glconv.webgl.layout.addressing import Coordinates
from glsl import ZERO, Index, Shader, literal


def stacked(
    builder: Builder, shape: Shape, axis: int, run_axis: int, order: Sequence[int]
) -> Layout:
    """A layout for weights with their outputs on `axis`, that are read in runs along `run_axis`.

    One address serves a run, and the four texels that neighbouring fragments read at one time
    share a line of a GPU's cache. In `order`, `axis` must come before `run_axis`.
    """
    block = [1] * len(shape)
    for at, length in (axis, min(ceil_div(shape[axis], 4), 4)), (run_axis, min(shape[run_axis], 4)):
        block[at] = 1 << (length - 1).bit_length()
    lanes = on_axis(len(shape), axis, 4)
    return builder.layout(shape, lanes, block=block, order=order, is_stacked=True)


class TextureWeights:
    """Weights in the order of reading, so that a CPU's prefetcher can follow."""

    def __init__(self, builder: Builder, weight: Operand, axis: int, rank: int) -> None:
        """`weight` is as `contract` takes it, for an output of `rank` axes."""
        self._depth = weight.shape[rank]
        order = [*range(rank), *range(rank + 1, len(weight.shape)), rank]
        layout = stacked(builder, weight.shape, axis, rank, order)
        self._stored = builder.store(weight, layout, "weight", exactly=True)

    def column(
        self, shader: Shader, texel: Coordinates, channel: Index, offset: Coordinates
    ) -> str:
        """The weights from one input channel to one output texel."""
        stored = self._stored
        own = [ZERO if n == 1 else c for c, n in zip(texel, stored.shape, strict=False)]
        padded = self._depth + -self._depth % stored.layout.block[len(own)]
        column = stored.fetch(shader, (*own, channel, *offset))
        return shader.select(shader.within(channel, None, padded), column, shader.splat(0))

    def matrix(
        self, shader: Shader, texel: Coordinates, slice: Index, offset: Coordinates
    ) -> list[str]:
        """The weights from one input texel to one output texel."""
        channels = (slice * 4 + lane for lane in range(min(self._depth, 4)))
        return [self.column(shader, texel, channel, offset) for channel in channels]


class LiteralWeights:
    """For a shader with no loops, whose fragments all compute the same output channels."""

    def __init__(self, values: Array, axis: int, rank: int) -> None:
        self._axis = axis
        self._values = values.reshape(values.shape[axis], *values.shape[rank:])

    def matrix(
        self, shader: Shader, texel: Coordinates, slice: Index, offset: Coordinates
    ) -> list[str]:
        output, channel = 4 * texel[self._axis].offset, 4 * slice.offset
        tap = self._values.T[tuple(step.offset for step in offset[::-1])]
        columns = tap[channel : channel + 4, output : output + 4].tolist()
        return [f"vec4({', '.join(map(literal, [*c, 0.0, 0.0, 0.0][:4]))})" for c in columns]


def known_values(operand: Operand) -> Array | None:
    """The values of a constant, or of a view that only rearranges one."""
    if isinstance(operand, Known):
        return operand.array
    if (
        not isinstance(operand, Reshaped | Transposed)
        or (array := known_values(operand.source)) is None
    ):
        return None
    if isinstance(operand, Transposed):
        return array.transpose(operand.permutation)
    return array.reshape(operand.shape)


def literal_values(weight: Operand) -> Array | None:
    """The weights, if they are known and can be literals."""
    values = known_values(weight) if math.prod(weight.shape) <= MAX_LITERALS else None
    if values is None:
        return None
    # A compiler drops a product with zero, and with it the NaN that the other factor may be.
    sizes, limits = np.abs(values), np.finfo(np.float32)
    return values if ((sizes >= limits.tiny) & (sizes <= limits.max)).all() else None
