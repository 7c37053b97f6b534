"""Where the dense fast path finds its weights: in a texture, or in the shader's text.

Uniforms are no third choice: llvmpipe checks bounds at every read of one, and takes many seconds
to compile a few hundred.
"""

from __future__ import annotations

import math

import numpy as np

from glconv.arrays import Array
from glconv.boxes import ceil_div, on_axis
from glconv.kernels.builder import Builder
from glconv.kernels.cost import MAX_LITERALS
from glconv.kernels.operands import Operand, Reshaped, Transposed
from glconv.kernels.uploads import Known, Upload
from glconv.layout.addressing import Coordinates
from glsl import ZERO, Index, Shader, literal


_BUNDLE = 32
"""Outputs whose weights are read as one stream, which a CPU's prefetcher can follow."""


class TextureWeights:
    """Weights in the order of reading. The four texels of a matrix are stacked, so one address
    serves them, and those of neighbouring outputs lie side by side, as their fragments do."""

    def __init__(self, builder: Builder, weight: Operand, axis: int, rank: int) -> None:
        """`weight` is as `contract` takes it, for an output of `rank` axes."""
        outputs, self._depth, self._axis = weight.shape[axis], weight.shape[rank], axis
        is_uploaded = isinstance(weight.source if isinstance(weight, Reshaped) else weight, Upload)
        bundle = _BUNDLE if is_uploaded and outputs % _BUNDLE == 0 else outputs
        self._slices = ceil_div(bundle, 4)
        shape = (*weight.shape[:axis], outputs // bundle, bundle, *weight.shape[axis + 1 :])
        matrices = [a for a in range(rank + 1) if a != axis + 1]
        turns = [*range(rank + 2, len(shape)), rank + 1]
        layout = builder.layout(
            shape,
            on_axis(len(shape), axis + 1, 4),
            order=[*(matrices + turns if bundle >= 16 else turns + matrices), axis + 1],
            block=on_axis(len(shape), rank + 1, min(self._depth, 4)),
            is_stacked=True,
        )
        self._stored = builder.store(weight.reshape(shape), layout, "weight", exactly=True)

    def column(
        self, shader: Shader, texel: Coordinates, channel: Index, offset: Coordinates
    ) -> str:
        """The weights from one input channel to one output texel."""
        stored, axis = self._stored, self._axis
        own = [ZERO if n == 1 else c for c, n in zip(texel, stored.shape[:axis], strict=False)]
        own += shader.divide_plainly(texel[axis], self._slices, ("bundle", "member"))
        own += [ZERO] * (len(texel) - axis - 1)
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
