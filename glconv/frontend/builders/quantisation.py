"""Converts between real numbers and the whole numbers that quantised models hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from glconv.boxes import on_axis
from glconv.errors import UnsupportedError
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops.activations import clip


@dataclass(frozen=True)
class Quantisation:
    """A whole number `q` stands for `(q - zero) * scale`.

    The scale and the zero point hold for the whole tensor, or for each position along `axis`, or,
    if `block` is not 0, for each run of that many positions.
    """

    scale: Value
    zero: Value | None = None
    axis: int = 0
    block: int = 0

    def dequantise(self, q: Value) -> Value:
        steps = q if self.zero is None else q - self._for_each(q, self.zero)
        return steps * self._for_each(q, self.scale)

    def quantise(self, x: Value, dtype: np.dtype[Any]) -> Value:
        """The nearest whole numbers that `dtype` holds. A tie goes to the even one."""
        if dtype.kind not in "iu":
            raise UnsupportedError(f"quantising to {dtype} is not supported")
        steps, limits = apply("rint", x / self._for_each(x, self.scale)), np.iinfo(dtype)
        q = steps if self.zero is None else steps + self._for_each(x, self.zero)
        return clip(q, limits.min, limits.max)

    def _for_each(self, x: Value, parameter: Value) -> Value:
        """A scale or a zero point, shaped to broadcast to `x`."""
        if parameter.shape in ((), (1,)):
            return build.reshape(parameter, ())
        size = x.shape[self.axis]
        if self.block:
            return build.gather(parameter, self.axis, np.arange(size) // self.block)
        return build.reshape(parameter, on_axis(x.ndim, self.axis, size))
