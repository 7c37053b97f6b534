"""Non-maximum suppression, in which each pass keeps one more box of every class.

A class's boxes are dealt into tiles, and one vector describes each tile: its best score, the
position of that box, and two masks of the boxes that are still in the running. In a pass, each
tile finds the winner among all the tiles' best boxes, drops its own boxes that overlap the winner,
and notes its new best. A tile or a class that has run out of boxes does no work.

The winners queue up in further vectors after the tiles, and move up one lane a pass. So all the
passes are alike, and share one program.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from glconv.arrays import Shape
from glconv.boxes import ceil_div, format_shape
from glconv.limits import check_passes
from glconv.lowering.builder import Builder
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.gather import gather
from glconv.lowering.kernel_shader import KernelShader
from glconv.lowering.operands import Operand, Stored
from glconv.shader import ZERO, Expr, Index, Type
from glconv.shader.expressions import ZEROS, builtin, hidden, literal, number, vec4, vector, where
from glconv.sizes.extents import (
    size_of,
)

_MASK_BITS = 24  # all that a float holds
_TILE = 2 * _MASK_BITS
_NONE = -1.0


def _scalar(shader: KernelShader, operand: Operand, *point: Index) -> Expr:
    return operand.read(shader, (point,) * 4).lanes("x")


def _area(box: Expr) -> Expr:
    return (box.lanes("z") - box.lanes("x")) * (box.lanes("w") - box.lanes("y"))


def _overlap(shader: KernelShader, a: Expr, b: Expr) -> Expr:
    """The intersection over union of two boxes."""
    low = builtin("max", a.lanes("xy"), b.lanes("xy"))
    sides = shader.let("sides", builtin("min", a.lanes("zw"), b.lanes("zw")) - low)
    width, height = sides.lanes("x"), sides.lanes("y")
    common = shader.let("common", width * height)
    share = common / (_area(a) + _area(b) - common)
    return where((width > 0.0) & (height > 0.0), share, 0.0)


@dataclass(frozen=True)
class _Passes:
    """Writes the shaders. A state has the shape (images, classes, tiles + queue, 4)."""

    boxes: Stored
    scores: Operand
    overlap: Operand
    least_score: Operand | None
    queue: int

    @property
    def tiles(self) -> int:
        return ceil_div(self.boxes.shape[1], _TILE)

    def first(self, shader: KernelShader, at: Coordinates) -> Expr:
        """Every box with a high enough score is in the running, and no class has run out."""

        def is_kept(box: Index, score: Expr) -> Expr:
            if self.least_score is None:
                is_high = score >= hidden(-np.inf)  # all but NaN
            else:
                is_high = score > _scalar(shader, self.least_score)
            return is_high & (shader.as_float(box) < number(size_of(self.boxes.shape[1])))

        result = shader.declare("result", ZEROS)
        with shader.when(shader.as_float(at[2]) < float(self.tiles), is_sealed=True):
            all_boxes = vector(Type.VEC2, 2.0**_MASK_BITS - 1)
            shader.assign(result, self._sift(shader, at, all_boxes, is_kept))
        return result

    def step(self, state: Stored, shader: KernelShader, at: Coordinates) -> Expr:
        image, label, place, _ = at
        last = self.tiles + self.queue - 1
        own = state.fetch(shader, at)
        is_tile = shader.as_float(place) < float(self.tiles)
        is_last = shader.as_float(place).equals(float(last))
        has_more = state.fetch(shader, (image, label, Index(last), ZERO)).lanes("w") >= 0.0
        winner = shader.declare("winner", literal(_NONE))
        result = shader.declare("result", own)
        has_boxes = is_tile & (own.lanes("y") >= 0.0)
        with shader.when(has_more & (has_boxes | is_last), is_sealed=True):
            shader.assign(winner, self._winner(shader, state, image, label))
        with shader.when(is_tile & (winner >= 0.0), is_sealed=True):
            position = shader.index("kept", winner + 0.0, 0, self.boxes.shape[1] - 1)
            kept = self.boxes.fetch(shader, (image, position, ZERO))

            def is_kept(box: Index, score: Expr) -> Expr:
                share = _overlap(shader, kept, self.boxes.fetch(shader, (image, box, ZERO)))
                is_dropped = share > _scalar(shader, self.overlap)
                return where(is_dropped, winner, shader.as_float(box)).differs(winner)

            shader.assign(result, self._sift(shader, at, own.lanes("zw"), is_kept))
        following = state.fetch(shader, (image, label, place + 1, ZERO)).lanes("x")
        moved = vec4(own.lanes("y"), own.lanes("zw"), where(is_last, winner, following))
        return shader.let("next", where(is_tile, result, moved))

    def _winner(self, shader: KernelShader, state: Stored, image: Index, label: Index) -> Expr:
        """The position of a class's best box. Of equal scores, the first wins."""
        best = shader.declare("best", vector(Type.VEC2, 0.0, _NONE))
        with shader.loops(["tile"], [range(self.tiles)]) as (tile,):
            rival = state.fetch(shader, (image, label, tile, ZERO)).lanes("xy")
            shader.assign(best, where((rival.lanes("y") >= 0.0) & _beats(rival, best), rival, best))
        return best.lanes("y")

    def _sift(
        self,
        shader: KernelShader,
        at: Coordinates,
        masks: Expr,
        is_kept: Callable[[Index, Expr], Expr],
    ) -> Expr:
        """The vector of the tile `at`, after it has tested each box that `masks` still lists."""
        image, label, tile, _ = at
        best = shader.declare("best", vector(Type.VEC2, 0.0, _NONE))
        new_masks = []
        for half, lane in enumerate("xy"):
            unread = shader.declare("unread", masks.lanes(lane))
            mask, bit = shader.declare("mask", literal(0.0)), shader.declare("bit", literal(1.0))
            with shader.loops(["member"], [range(_MASK_BITS)]) as (member,):
                higher = shader.let("higher", builtin("floor", unread * 0.5))
                with shader.when(unread > higher * 2.0, is_sealed=True):
                    box = tile * _TILE + member + half * _MASK_BITS
                    score = _scalar(shader, self.scores, image, label, box)
                    with shader.when(is_kept(box, score)):
                        rival = shader.let("rival", vector(Type.VEC2, score, shader.as_float(box)))
                        shader.assign(best, where(_beats(rival, best), rival, best))
                        shader.assign(mask, mask + bit)
                shader.assign(unread, higher)
                shader.assign(bit, bit * 2.0)
            new_masks.append(mask)
        return vec4(best, *new_masks)


def _beats(rival: Expr, best: Expr) -> Expr:
    """Both are a score and a position. `best` may have no box yet."""
    return (best.lanes("y") < 0.0) | (rival.lanes("x") > best.lanes("x"))


def suppress(builder: Builder, operands: Sequence[Operand], shape: Shape) -> Stored:
    """Computes `nodes.Suppress`."""
    builder = builder.widened()
    boxes, scores, overlap = operands[:3]
    least_score = operands[3] if operands[3:] else None
    images, classes, steps = shape
    stored = builder.store(boxes, builder.layout(boxes.shape, (1, 1, 4)), "boxes")
    passes = _Passes(stored, scores, overlap, least_score, queue=ceil_div(steps, 4))
    places = passes.tiles + passes.queue
    layout = builder.layout((images, classes, places, 4), (1, 1, 1, 4))
    states = [builder.allocate(layout, "state") for _ in range(2)]

    def launch(
        target: Stored, label: str, write: Callable[[KernelShader, Coordinates], Expr]
    ) -> None:
        description = f"{label} {format_shape(scores.shape)}"
        builder.launch(target, description, lambda shader, own: [write(shader, at) for at in own])

    launch(states[0], "select boxes", passes.first)
    # The two states take turns, so only the first two steps need shaders written for them.
    turns = []
    for step in range(steps):
        if step < 2:
            start = len(builder.launches)
            launch(states[1 - step], "suppress", partial(passes.step, states[step]))
            turns.append(builder.launches[start:])
        else:
            builder.launches.extend(turns[step % 2])
    check_passes(len(builder.launches))
    lanes = states[steps % 2].reshape((images, classes, 4 * places))
    queue = gather(builder, lanes, 2, np.arange(4 * places - steps, 4 * places), 0.0)
    return builder.copy(queue, builder.layout(shape, (1, 1, 4)), "list kept boxes")
