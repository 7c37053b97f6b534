"""Turns the pages' results into the tables of docs/performance.md."""

from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from benchmarks.tables import markdown

OURS = "glconv webgpu"
_FIELDS = ("queued_ms", "array_ms", "first_ms")
_TOLERANCE, _HALF_TOLERANCE = 1e-3, 2e-2
_OTHERS = ("ort webgpu", "tfjs webgpu")


class Comparison(NamedTuple):
    """One figure of ours, beside that of whichever of `peers` is best at it."""

    title: str
    group: str
    field: str
    peers: tuple[str, ...]
    ours: str = OURS


COMPARISONS = [
    Comparison("full GPU, queued", "full", "queued_ms", ("litert webgpu",)),
    Comparison("full GPU, queued", "full", "queued_ms", ("ort webgpu",)),
    Comparison("usual size, queued", "usual", "queued_ms", ("litert webgpu",)),
    Comparison("usual size, queued", "usual", "queued_ms", _OTHERS),
    Comparison("array to array", "usual", "array_ms", ("litert webgpu",)),
    Comparison("array to array", "usual", "array_ms", ("litert wasm",)),
    Comparison("array to array", "usual", "array_ms", _OTHERS),
    Comparison("first output", "usual", "first_ms", ("litert webgpu", *_OTHERS)),
    Comparison("first output", "usual", "first_ms", ("litert wasm",)),
    Comparison("WebGL, queued", "usual", "queued_ms", ("tfjs webgl",), "glconv webgl2"),
    Comparison("WebGL, first output", "usual", "first_ms", ("tfjs webgl",), "glconv webgl2"),
    Comparison("half floats, queued", "full", "queued_ms", (OURS,), "glconv webgpu-f16"),
]


def _agrees(outputs, expected, tolerance):
    """The engines may give their outputs in different orders."""

    def is_close(a, b):
        return np.abs(np.array(a, float) - b).max() <= tolerance * np.abs(b).max()

    return all(any(is_close(a, b) for a in outputs) for b in expected)


def without_wrong_results(row):
    """A result that failed or differs from glconv's has no time. Some peer must agree with that."""
    own = row["results"][OURS]
    if "error" in own:
        raise SystemExit(f"{row['name']} failed: {own['error']}")
    right = {
        label: result
        for label, result in row["results"].items()
        if "error" not in result
        and _agrees(
            result["outputs"], own["outputs"], _HALF_TOLERANCE if "f16" in label else _TOLERANCE
        )
    }
    if own["outputs"] and all(label.startswith("glconv") for label in right):
        raise SystemExit(f"no peer gives glconv's result for {row['name']}")
    return row | {"results": right, "failed": [x for x in row["results"] if x not in right]}


def _speed_ups(rows, comparison):
    _, group, field, peers, ours = comparison
    for row in rows:
        times = {
            label: result[field] for label, result in row["results"].items() if field in result
        }
        theirs = [times[peer] for peer in peers if peer in times]
        if row["group"] == group and theirs and ours in times:
            yield min(theirs) / times[ours], row["name"]


def _summary(rows):
    for comparison in COMPARISONS:
        if found := list(_speed_ups(rows, comparison)):
            yield {
                "figure": comparison.title,
                "against": ", ".join(comparison.peers),
                "networks": len(found),
                "mean": geometric_mean(ratio for ratio, _ in found),
                "least": "{:.2f} ({})".format(*min(found)),
            }


def _times(row):
    def cell(result):
        return " / ".join(f"{result[f]:.3g}" if f in result else "-" for f in _FIELDS[:2])

    cells = {
        x: f"{cell(result)} / {result['first_ms']:.0f}" for x, result in row["results"].items()
    }
    return {"name": row["name"], **cells, **dict.fromkeys(row["failed"], "failed")}


def tables(rows):
    """The speed-ups, and then each group's times in ms: queued / array to array / first output."""
    groups = dict.fromkeys(row["group"] for row in rows)
    times = [[_times(row) for row in rows if row["group"] == group] for group in groups]
    return "\n\n".join(markdown(table) for table in (list(_summary(rows)), *times) if table)
