"""Long sums, a chunk a draw: added up by blending, or else by ping-pong between two textures."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from glconv.arrays import Shape
from glconv.boxes import boxes, largest_box
from glconv.graph.nodes import Combine
from glconv.webgl.kernels.builder import Builder, TooManyTextures
from glconv.webgl.kernels.elementwise import Epilogue
from glconv.webgl.kernels.operands import Stored
from glconv.webgl.layout import Layout
from glconv.webgl.layout.addressing import Coordinates
from glsl import Shader

# llvmpipe silently ends a fragment after 65,535 iterations, counted over all its loops. This many
# terms leave room for the outer loops of any nest, and keep the rounding of one running sum small.
MAX_TERMS = 8192

COMBINE: dict[Combine, str] = {"sum": "{} + {}", "max": "max_of({}, {})", "min": "min_of({}, {})"}


@dataclass(frozen=True)
class Sum:
    """What a kernel adds up for each texel."""

    description: str
    loops: Shape
    """The steps of each loop, outermost first."""
    terms: Callable[[Shader, Sequence[Coordinates], Sequence[range]], Sequence[str]]
    """Writes the loops over the given spans, and returns each texel's total."""
    combine: Combine = "sum"
    terms_a_turn: int = 1


def accumulate(
    builder: Builder, work: Sum, layout: Layout, epilogue: Epilogue, chunk: int | None = None
) -> Stored:
    """Draw a sum and its epilogue. `chunk` sets the steps a draw of the innermost loop."""
    steps = largest_box(work.loops, max(1, MAX_TERMS // work.terms_a_turn))
    if chunk is not None:
        steps = (*steps[:-1], min(chunk, MAX_TERMS))
    drawn = len(builder.draws)
    while True:
        try:
            return _draw_chunks(builder, work, layout, epilogue, list(boxes(work.loops, steps)))
        except TooManyTextures:
            # A shorter chunk reaches fewer parts of a split operand.
            if math.prod(steps) == 1:
                raise
            del builder.draws[drawn:]
            steps = largest_box(work.loops, math.prod(steps) // 2)


def _draw_chunks(
    builder: Builder, work: Sum, layout: Layout, epilogue: Epilogue, chunks: list[tuple[range, ...]]
) -> Stored:
    def body(
        spans: Sequence[range] | None,
        previous: Stored | None,
        is_last: bool,
        shader: Shader,
        texels: Sequence[Coordinates],
    ) -> Sequence[str]:
        totals = [] if spans is None else [work.terms(shader, texels, spans)]
        if previous is not None:
            totals.append([previous.fetch(shader, texel) for texel in texels])
        values = totals[0]
        if totals[1:]:
            pairs = zip(*totals, strict=True)
            values = [shader.let("vec4", "total", COMBINE[work.combine].format(*p)) for p in pairs]
        if not is_last:
            return values
        return [epilogue.apply(shader, layout, t, v) for t, v in zip(texels, values, strict=True)]

    def label(number: int) -> str:
        return work.description + (f", chunk {number + 1} of {len(chunks)}" if chunks[1:] else "")

    wide = layout.with_format(builder.profile.wide)
    if chunks[1:] and work.combine == "sum" and builder.profile.can_blend_sums:
        total = builder.allocate(wide, "partial")
        for number, spans in enumerate(chunks):
            builder.draw(total, label(number), partial(body, spans, None, False), blend=number > 0)
        if epilogue.is_empty:
            return total
        result = builder.allocate(layout)
        builder.draw(result, f"{work.description}, epilogue", partial(body, None, total, True))
        return result

    previous = None
    for number, spans in enumerate(chunks):
        is_last = number == len(chunks) - 1
        result = builder.allocate(layout) if is_last else builder.allocate(wide, "partial")
        builder.draw(result, label(number), partial(body, spans, previous, is_last))
        previous = result
    return result
