"""Shares each sum between threads, where an output is too small to keep the device busy."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence

from glconv.boxes import format_shape
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.kernels.accumulate import Sum, accumulate
from glconv.lowering.kernels.reduce import reduce
from glconv.lowering.operands import Stored
from glconv.shader import Expr
from glconv.shader.expressions import ZEROS
from glconv.target.layout import Layout

_FEW_SHARES = 16


def _add_shares(
    shares: Stored, shader: KernelShader, vectors: Sequence[Coordinates], spans: Sequence[range]
) -> Sequence[Expr]:
    totals = [shader.declare("total", ZEROS) for _ in vectors]
    with shader.loops(["share"], spans) as (share,):
        terms = [shares.fetch(shader, (share, *vector)) for vector in vectors]
        for total, term in zip(totals, terms, strict=True):
            shader.assign(total, total + term)
    return totals


def sum_in_splits(
    builder: Builder, work: Sum, layout: Layout, split: int, epilogue: Epilogue
) -> Stored:
    """`work` gets vectors with one more coordinate in front, which says what share is theirs."""
    wide, block = builder.widened(), work.block
    work = dataclasses.replace(work, block=block and (1, *block))
    order = (0, *(axis + 1 for axis in layout.order))
    shares = wide.layout((split, *layout.shape), (1, *layout.lanes), block=work.block, order=order)
    partial = accumulate(wide, work, shares, Epilogue(shares.shape))
    if split <= _FEW_SHARES:
        # The result keeps its block, so its readers share programs with those of other layers.
        terms = functools.partial(_add_shares, partial)
        adding = Sum(
            f"sum {format_shape(shares.shape)}", (split,), terms, block=block, is_load_bound=False
        )
        return accumulate(builder, adding, layout, epilogue)
    total = reduce(builder, partial, (1, *layout.shape), "sum", epilogue)
    return total.seen_as(total.layout.reshaped(layout.shape) or total.layout)
