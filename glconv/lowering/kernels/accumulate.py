"""Long sums, in one pass for each chunk. A chunk adds to its target, or reads the sum so far."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from glconv.arrays import Shape
from glconv.boxes import boxes, largest_box
from glconv.graph.nodes import Combine
from glconv.lowering.builder import Builder, TooManyInputs
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.elementwise import Epilogue
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Stored
from glconv.schedule.jobs import Job
from glconv.shader import Expr
from glconv.shader.comparing import max_of, min_of
from glconv.target.layout import Layout

# llvmpipe silently ends a thread after 65,535 iterations, counted over all its loops. This many
# terms leave room for the outer loops of any nest, and keep the rounding of one running sum small.
MAX_TERMS = 8192

COMBINE: dict[Combine, Callable[[Expr, Expr], Expr]] = {
    "sum": operator.add,
    "max": max_of,
    "min": min_of,
}


@dataclass(frozen=True)
class Sum:
    """What a kernel adds up for each vector."""

    description: str
    loops: Shape
    """The steps of each loop, outermost first."""
    terms: Callable[[KernelShader, Sequence[Coordinates], Sequence[range]], Sequence[Expr]]
    """Writes the loops over the given spans, and returns each vector's total."""
    combine: Combine = "sum"
    terms_a_turn: int = 1
    block: Shape | None = None
    """How many vectors one thread computes along each axis, if that is more than one."""
    job: Job | None = None
    is_load_bound: bool = True


def accumulate(
    builder: Builder, work: Sum, layout: Layout, epilogue: Epilogue, chunk: int | None = None
) -> Stored:
    """Compute a sum and its epilogue. `chunk` sets the innermost loop's steps in each pass."""
    steps = largest_box(work.loops, max(1, MAX_TERMS // work.terms_a_turn))
    if chunk is not None:
        steps = (*steps[:-1], min(chunk, MAX_TERMS))
    launched = len(builder.launches)
    while True:
        try:
            return _in_chunks(builder, work, layout, epilogue, list(boxes(work.loops, steps)))
        except TooManyInputs:
            # A shorter chunk reaches fewer parts of a split operand.
            if math.prod(steps) == 1:
                raise
            del builder.launches[launched:]
            steps = largest_box(work.loops, math.prod(steps) // 2)


def _in_chunks(
    builder: Builder, work: Sum, layout: Layout, epilogue: Epilogue, chunks: list[tuple[range, ...]]
) -> Stored:
    def body(
        spans: Sequence[range] | None,
        previous: Stored | None,
        is_last: bool,
        shader: KernelShader,
        vectors: Sequence[Coordinates],
    ) -> Sequence[Expr]:
        totals = [] if spans is None else [work.terms(shader, vectors, spans)]
        if previous is not None:
            totals.append([previous.fetch(shader, vector) for vector in vectors])
        values = totals[0]
        if totals[1:]:
            pairs = zip(*totals, strict=True)
            values = [shader.let("total", COMBINE[work.combine](*pair)) for pair in pairs]
        if not is_last:
            return values
        return [
            epilogue.apply(shader, layout, at, v) for at, v in zip(vectors, values, strict=True)
        ]

    def label(number: int) -> str:
        return work.description + (f", chunk {number + 1} of {len(chunks)}" if chunks[1:] else "")

    launch = partial(
        builder.launch, block=work.block, job=work.job, is_load_bound=work.is_load_bound
    )
    wide = layout.with_precision_of(builder.widened().layout((), ()))
    if chunks[1:] and work.combine == "sum" and builder.can_add_to_target:
        total = builder.allocate(wide, "partial")
        for number, spans in enumerate(chunks):
            launch(total, label(number), partial(body, spans, None, False), adds=number > 0)
        if epilogue.is_empty:
            return total
        result = builder.allocate(layout)
        launch(result, f"{work.description}, epilogue", partial(body, None, total, True))
        return result
    previous = None
    for number, spans in enumerate(chunks):
        is_last = number == len(chunks) - 1
        result = builder.allocate(layout) if is_last else builder.allocate(wide, "partial")
        launch(result, label(number), partial(body, spans, previous, is_last))
        previous = result
    return result
