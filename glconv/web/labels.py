"""The names of a model's classes: reads them, and checks that they fit an output."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glconv.errors import ArgumentError
from glconv.frontend.networks import TensorInfo
from glconv.graph import Graph, Value, nodes
from glconv.graph.bounds import bounds_of

_BESIDE_CLASSES = (0, 1, 2, 4, 5, 36, 37)
"""What a row of a detector or a text reader holds beside its classes' scores: nothing, a blank and
a space, a box and its score, or those and the 32 weights of a mask."""
_ROWS_THAT_NAME_A_CLASS = (6, 7)
"""The lengths of a detector's row that holds a box, a score and the number of a class."""
_ANCHORS, _BOX_AND_SCORE = (3, 5), 5
"""A YOLO map has a box, a score and the classes' scores for each of this many anchors."""


def read_labels(path: Path) -> Any:
    """A JSON list, or else a name on each line that is not blank."""
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ArgumentError(f"cannot read the labels {path} as UTF-8 text: {error}") from error
    try:
        if isinstance(listed := json.loads(text), list | dict):
            return listed
    except ValueError as error:
        if path.suffix.lower() == ".json":
            raise ArgumentError(f"cannot read the labels {path} as JSON: {error}") from error
    return [line.strip() for line in text.splitlines() if line.strip()]


def check_labels_fit(labels: Sequence[str], graph: Graph, outputs: Sequence[TensorInfo]) -> None:
    """One name too many or too few would shift all the others."""
    if not labels or any(isinstance(value.op, nodes.Suppress) for value in graph.values):
        return  # kept boxes do not show how many classes there were
    found = []
    for info in outputs:
        name, value, is_whole = info.name, graph.outputs[info.name], "int" in info.dtype
        # Bytes may be quantised scores as well as the numbers of classes.
        least, most = bounds_of(value) if is_whole else (0, -1)
        is_unknown = is_whole and (least < 0 or most == math.inf) and most - least > 2**16
        if is_unknown or most + 1 == len(labels) or _holds_scores(value, len(labels)):
            return
        numbers = f", with classes 0 to {most:.0f}" if is_whole and least == 0 else ""
        found.append(f"{name!r} has shape {value.shape}{numbers}")
    raise ArgumentError(
        f"there are {len(labels):,} labels, but no output has that many classes: "
        + "; ".join(found)
    )


def _holds_scores(output: Value, count: int) -> bool:
    """Whether an output's shape allows that it has a score for each of `count` classes."""
    shape = output.shape
    if len(shape) == 3:
        return shape[2] in _ROWS_THAT_NAME_A_CLASS or any(
            size - count in _BESIDE_CLASSES for size in shape
        )
    sizes = {*shape[1:2], *shape[-1:]}
    wanted = {count, 1} if count == 2 else {count}  # one score can tell two classes apart
    if len(shape) > 3:
        wanted |= {anchors * (count + _BOX_AND_SCORE) for anchors in (1, *_ANCHORS)}
    return not wanted.isdisjoint(sizes)
