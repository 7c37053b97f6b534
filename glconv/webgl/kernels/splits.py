"""Shares each sum between fragments, where an output is too small to keep the device busy."""

from __future__ import annotations

from glconv.webgl.kernels.accumulate import Sum, accumulate
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.kernels.elementwise import Epilogue
from glconv.webgl.kernels.operands import Stored
from glconv.webgl.kernels.reduce import reduce
from glconv.webgl.layout import Layout


def sum_in_splits(
    builder: Builder, work: Sum, layout: Layout, split: int, epilogue: Epilogue
) -> Stored:
    """`work` gets texels with one more coordinate in front, which says what share is theirs."""
    shares = builder.layout(
        (split, *layout.shape),
        (1, *layout.lanes),
        block=(1, *layout.block),
        order=(0, *(axis + 1 for axis in layout.order)),
    )
    wide = shares.with_format(builder.profile.wide)
    partial = accumulate(builder, work, wide, Epilogue(shares.shape))
    total = reduce(builder, partial, (1, *layout.shape), "sum", epilogue)
    return total.seen_as(total.layout.reshaped(layout.shape) or total.layout)
