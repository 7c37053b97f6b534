"""`max_size`: the short way to open an image's sides, which also runs larger ones in tiles."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape
from glconv.engine.ranges import (
    by_size_name,
    check_open,
    graphs_for,
    is_single,
    size_name,
    values_of,
)
from glconv.engine.runner import Runner
from glconv.errors import ArgumentError, LimitError, UnsupportedError
from glconv.frontend.networks import TensorInfo
from glconv.graph import Graph
from glconv.graph.locality import NotLocal
from glconv.graph.sizing import at_sizes
from glconv.graph.tiles import tile_rule
from glconv.ops.arguments import integers
from glconv.sizes.cases import Case
from glconv.sizes.dims import Symbol
from glconv.web.forms import Form
from glconv.web.images import image_axes

LONGEST_SIDE = 2**14
"""Of an image that runs in tiles."""
_MOST_CHANNELS = 2**12
_USUAL_SIDE = 64


def forms_up_to(
    model: Runner,
    max_size: Any,
    sample: Mapping[str, Array] | None,
    statics: Mapping[str, Array],
    data_format: str | None,
) -> tuple[list[Form], str | None]:
    """The forms for images of at most `max_size`, and why they cannot run in tiles, if so."""
    sides = integers("max_size", max_size, 2, least=1)
    if max(sides) > LONGEST_SIDE:
        raise LimitError(f"max_size is {max_size}, and the limit is {LONGEST_SIDE:,} a side")
    example = sample or next(iter(model.samples), {})
    inputs = [
        _Input(info, example[info.name].shape if example else None, data_format)
        for info in model.get_inputs()
        if not info.is_static
    ]
    # The image comes first, so that the sizes of the others, such as a state, are tied to its own.
    inputs.sort(key=lambda x: (not x.sides, not x.is_image))
    if not inputs or not (image := inputs[0]).sides:
        shapes = {x.name: x.shape for x in model.get_inputs()}
        raise ArgumentError(f"max_size needs an input whose height or width is open, not {shapes}")
    for x in inputs[1:]:
        x.sides = x.sides if x.is_image else {}
    rooms = {size_name(image.name, axis): sides[side] for axis, side in image.sides.items()}
    if image.example:
        image.settle(axis for axis in range(len(image.shape)) if axis not in image.sides)

    def cases_up_to(most: Sequence[int]) -> list[Case[Graph]]:
        declared = {x.name: x.up_to(most) for x in inputs}
        cases = graphs_for(model.network, declared, statics)
        check_open(cases, {name: x for name, x in by_size_name(declared).items() if name in rooms})
        unsettled = {x: axes for x in inputs if (axes := x.left_open(cases))}
        for x, axes in unsettled.items():
            x.settle(axes)
        return cases_up_to(most) if unsettled else cases

    cases = cases_up_to(sides)
    try:
        # The narrow graphs are at hand, and show at once if a network is not local.
        for name, room in rooms.items():
            top = max(cases, key=lambda case: case.region.values.get(name, [0])[-1])
            tile_rule(top.result, name, top.region.values.get(name, np.zeros(0)), room)
        return [_in_tiles(case, rooms) for case in cases_up_to([LONGEST_SIDE] * 2)], None
    except (NotLocal, UnsupportedError, LimitError) as reason:
        return list(map(Form, cases)), f"It cannot run in tiles, as {reason}"


class _Input:
    """An input, whose sizes that are None are left to the network, or else to the sample."""

    def __init__(self, info: TensorInfo, example: Shape | None, data_format: str | None) -> None:
        self.name, self._declared = info.name, info.shape
        if info.shape is None and example is None:
            raise self._unsettled()
        declared = [None] * len(example or ()) if info.shape is None else info.shape
        self.shape = [size if isinstance(size, int | range) else None for size in declared]
        self.example = example if example and not is_single(example) else None
        if len(self.shape) == 4 and self.shape[0] is None:
            self.shape[0] = self.example[0] if self.example else 1
        opened = [axis for axis, size in enumerate(self.shape) if size is None]
        likely = self.example or tuple(x if isinstance(x, int) else _USUAL_SIDE for x in self.shape)
        axes = image_axes(likely[-3:], data_format)
        has_two_sides = len(opened) == 2 and opened[0] + 1 == opened[1]
        self.is_image = bool(axes) or has_two_sides
        row = (
            len(likely) - 3 + axes.row if axes else opened[0] if has_two_sides else len(likely) - 2
        )
        self.sides = {axis: axis - row for axis in (row, row + 1) if axis in opened and row >= 0}
        """For each open axis that is a side: 0 for the height, and 1 for the width."""

    def up_to(self, most: Sequence[int]) -> tuple[int | range, ...]:
        rooms = {axis: most[side] for axis, side in self.sides.items()}
        return tuple(
            range(1, rooms.get(axis, max(*most, _MOST_CHANNELS)) + 1) if size is None else size
            for axis, size in enumerate(self.shape)
        )

    def left_open(self, cases: Sequence[Case[Graph]]) -> list[int]:
        """The axes that are no sides, and that the network neither fixes nor ties to another."""
        others = (a for a, size in enumerate(self.shape) if size is None and a not in self.sides)
        return [axis for axis in others if values_of(cases, size_name(self.name, axis)).size > 1]

    def settle(self, axes: Iterable[int]) -> None:
        if self.example is None:
            raise self._unsettled()
        for axis in axes:
            self.shape[axis] = self.shape[axis] or self.example[axis]

    def _unsettled(self) -> ArgumentError:
        return ArgumentError(
            f"max_size opens only a height and a width, but input {self.name!r} has shape "
            f"{self._declared}: compile with shapes= such as (1, 3, None, None), or pass sample="
        )


def _in_tiles(case: Case[Graph], rooms: Mapping[str, int]) -> Form:
    """A case of large images, with a graph that has room for only a tile of them."""
    values, rules, symbols = case.region.values, [], dict[str, Any]()
    for name, own in values.items():
        if name not in rooms and own[-1] > max(rooms.values()) and own.size > 1:
            raise NotLocal(f"{name} does not follow the image")
    for name, room in rooms.items():
        if name not in values:
            raise NotLocal("the network ties the image's sides to each other")
        if (own := values[name])[-1] > room:
            rules.append(rule := tile_rule(case.result, name, own, room))
            lengths = np.array(rule.lengths)
            kept = np.union1d(
                own[own <= room], lengths[np.isin(lengths % rule.period, own % rule.period)]
            )
            symbols[name] = Symbol(name, kept) if kept.size > 1 else int(kept[0])
    return Form(replace(case, result=at_sizes(case.result, symbols)), rules)
