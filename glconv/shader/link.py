"""Turns templates into programs, and lets those that differ only in numbers share one.

A number that is the same for all who share a program is a literal. The others are parameters. So a
lone layer gets plain code, and a network compiles few programs.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from glconv.shader.expressions import Expr, Type, literal
from glconv.shader.render import Column, Renderer, is_whole
from glconv.shader.simplify import specialise
from glconv.shader.template import Template
from glconv.sizes import is_open


class Use(NamedTuple):
    """One pass that needs a program."""

    template: Template
    header: str
    """It becomes a comment, so it must hold no user's text."""
    late: Mapping[Hashable, float] = {}
    """The values of the template's late numbers."""
    family: Hashable = None
    """Only uses of one family share a program."""


class Program(NamedTuple):
    """The program of one pass."""

    source: str
    parameters: tuple[float, ...]
    """Their values in this pass. Those that are indices are ints, and some may be `Dim`s."""
    resources: tuple[tuple[str, Hashable], ...]
    """The name of each resource in the text, and the template's key for it."""

    def inputs(self, place_of: Mapping[int, int]) -> tuple[tuple[str, int], ...]:
        """The resources whose keys are numbers, each with the place that its number has."""
        return tuple((name, place_of[key]) for name, key in self.resources if isinstance(key, int))


def link(
    uses: Sequence[Use], renderer: Callable[[Template], Renderer], max_parameters: int
) -> list[Program]:
    """A program for each use. `renderer` makes the one that writes a template's text."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    rows = []
    for position, use in enumerate(uses):
        groups[use.template.form, use.family].append(position)
        numbers = use.template.numbers
        rows.append([n.value if n.late_key is None else use.late[n.late_key] for n in numbers])
    programs: dict[int, Program] = {}
    pending = list(groups.values())
    while pending:
        members = pending.pop()
        first = uses[members[0]]
        others = len({uses[member].header for member in members}) - 1
        header = first.header + (f" (and {others} more, by uniforms)" if others else "")
        numbers_in_text = _settled(first.template, [rows[member] for member in members])
        writer = renderer(first.template)
        source = writer.program(specialise(first.template, numbers_in_text), header)
        if len(writer.parameters) > max_parameters and len(members) > 1:
            pending += [members[: len(members) // 2], members[len(members) // 2 :]]
            continue
        names = [writer.name(resource) for resource in first.template.resources]
        for place, member in enumerate(members):
            keys = uses[member].template.resources.values()
            values = tuple(column.value_for(place) for column in writer.parameters)
            programs[member] = Program(source, values, tuple(zip(names, keys, strict=True)))
    return [programs[position] for position in range(len(uses))]


def _settled(template: Template, rows: Sequence[Sequence[float]]) -> Iterator[Expr]:
    """For each open number, a literal or else a parameter."""
    for number, values in zip(template.numbers, zip(*rows, strict=True), strict=True):
        type = Type.INDEX if is_whole(number.value) else Type.FLOAT
        # Shading languages have no literal for an infinity or a NaN.
        is_same = len(set(values)) == 1 and not is_open(values[0])
        if is_same and math.isfinite(values[0]) and not number.is_hidden:
            yield literal(values[0], type)
        else:
            yield Expr("parameter", type, (), Column(values))
