"""The tables that notebooks, the HTML report and the command line share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from glconv.arrays import Array
from glconv.boxes import format_shape
from glconv.engine.compare import Difference
from glconv.target.layout import Layout
from glconv.target.plan import Plan


class Table(NamedTuple):
    headers: tuple[str, ...]
    rows: list[tuple[object, ...]]


def format_bytes(count: int) -> str:
    return f"{count / 2**20:,.1f} MiB" if count >= 2**20 else f"{count / 2**10:.1f} KiB"


def describe_layout(layout: Layout) -> str:
    return repr(layout).removeprefix("Layout(").removesuffix(")")


def statistics(values: Array) -> dict[str, Any]:
    """The range and the mean of the finite values, and a count of the others."""
    is_finite = np.isfinite(values)
    finite = values if is_finite.all() else values[is_finite]
    found = [finite.min(), finite.max(), finite.mean(dtype=np.float64)] if finite.size else []
    least, most, mean = map(float, found) if found else (None, None, None)
    return {"min": least, "max": most, "mean": mean, "not_finite": values.size - finite.size}


def passes(plan: Plan, numbers: Iterable[int]) -> Table:
    programs = {source: number for number, source in enumerate(plan.programs)}
    return Table(
        ("pass", "layer", "kernel", "writes", "program", "fetches per output"),
        [
            (
                number,
                step.layer,
                step.description,
                describe_layout(step.layout) + (", blended" if step.adds else ""),
                programs[step.source],
                step.fetches_per_output,
            )
            for number in numbers
            for step in [plan.passes[number]]
        ],
    )


def differences(items: Iterable[Difference], kind: str) -> Table:
    """`kind` says what the items are: layers or outputs."""
    return Table(
        (kind, "operations", "shape", "relative error", "at", "verdict"),
        [
            (
                item.name,
                ", ".join(item.operations),
                format_shape(item.shape),
                item.relative_text,
                str(item.index) if item.absolute else "",
                "ok" if item.ok else "DIVERGES",
            )
            for item in items
        ],
    )


def format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if 1e4 <= abs(cell) < 1e9 else f"{cell:.4g}"
    return "" if cell is None else str(cell)
