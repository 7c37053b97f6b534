"""Shares each sum between threads, where an output is too small to keep the device busy."""

from __future__ import annotations

import dataclasses

from glconv.lowering.builder import Builder
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernels.accumulate import Sum, accumulate
from glconv.lowering.kernels.reduce import reduce
from glconv.lowering.operands import Stored
from glconv.target.layout import Layout


def sum_in_splits(
    builder: Builder, work: Sum, layout: Layout, split: int, epilogue: Epilogue
) -> Stored:
    """`work` gets vectors with one more coordinate in front, which says what share is theirs."""
    wide = builder.widened()
    work = dataclasses.replace(work, block=work.block and (1, *work.block))
    order = (0, *(axis + 1 for axis in layout.order))
    shares = wide.layout((split, *layout.shape), (1, *layout.lanes), block=work.block, order=order)
    partial = accumulate(wide, work, shares, Epilogue(shares.shape))
    total = reduce(builder, partial, (1, *layout.shape), "sum", epilogue)
    return total.seen_as(total.layout.reshaped(layout.shape) or total.layout)
