"""Turns a graph's checks and counts into one more output, which whoever runs the plan reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from glconv.graph import build, counts, nodes
from glconv.graph.graph import Graph
from glconv.graph.value import Value

_NAME = "run status"


class Trim(NamedTuple):
    """An output of which only a part is real."""

    output: str
    axis: int


@dataclass(frozen=True)
class Status:
    """The meaning of the status vector: a flag for each check, then a size for each trim."""

    checks: tuple[nodes.Checked, ...]
    trims: tuple[Trim, ...]

    def read(self, vector: Sequence[float]) -> dict[Trim, int]:
        """Raise the error of the first check that failed, or else give each trim's size."""
        for check, flag in zip(self.checks, vector, strict=False):
            if flag:
                raise check.error(check.message)
        return dict(zip(self.trims, map(int, vector[len(self.checks) :]), strict=True))


def expose_status(graph: Graph) -> tuple[Graph, Status | None]:
    """The graph without its `NOTES`. If it has a status, that is its last output."""
    if not any(isinstance(value.op, nodes.NOTES) for value in graph.values):
        return graph, None
    flags = [(v.op, v.inputs[1]) for v in graph.values if isinstance(v.op, nodes.Checked)]
    sizes = {
        Trim(name, part[0]): part[1]
        for name, value in graph.outputs.items()
        if (part := counts.real_part(value))
    }
    entries = [*(flag for _, flag in flags), *sizes.values()]
    outputs, status = dict(graph.outputs), None
    if entries:
        vector = build.concat([build.reshape(entry, [1]) for entry in entries], 0)
        name = _NAME
        while name in outputs:
            name += "_"
        outputs[name] = build.wide(vector, *entries)
        status = Status(tuple(check for check, _ in flags), tuple(sizes))
    return Graph(graph.inputs, outputs).name_values().rewrite(_drop_note), status


def _drop_note(old: Value, new: Value) -> Value | None:
    return new.inputs[0] if isinstance(new.op, nodes.NOTES) else None
