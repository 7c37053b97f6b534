"""The graphs that an export makes plans of, with the sizes that each one runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape
from glconv.engine.ranges import by_size_name, case_of, describe
from glconv.graph import Graph
from glconv.graph.tiles import TileRule
from glconv.sizes.cases import Case, Region, period_of
from glconv.sizes.formulas import Given

# It is odd and short of most ranges, so that the self-check tries sizes that do not fill the room.
_SAMPLE_SIDE = 125


@dataclass(frozen=True)
class Form:
    case: Case[Graph]
    """Its region has the sizes that the graph runs, whole or in tiles."""
    tiles: Sequence[TileRule] = ()

    @property
    def whole(self) -> Region:
        """The sizes that need no tiles. One of them may have no values."""
        values, rooms = self.case.region.values, {rule.size: rule.room for rule in self.tiles}
        kept = {name: x[x <= rooms.get(name, x[-1])] for name, x in values.items()}
        return replace(self.case.region, values=kept)

    def entry(self) -> dict[str, Any] | None:
        """What a page must know of any open sizes. docs/bundle.md has the form."""
        region, inputs = self.case.region, self.case.result.inputs
        if not region.values:
            return None
        places = by_size_name({x.name: [(x.name, axis) for axis in range(x.ndim)] for x in inputs})
        shapes = by_size_name({x.name: x.extents for x in inputs})
        return {
            "sizes": [
                {"name": name, "of": places[name], "room": int(shapes[name]), **_pattern(values)}
                for name, values in region.values.items()
            ],
            "conditions": region.conditions,
            "tiles": list(map(_tile_entry, self.tiles)),
        }


def _pattern(values: Array) -> dict[str, Any]:
    least, most = int(values[0]), int(values[-1])
    pattern = np.isin(np.arange(least, least + period_of(values)), values)
    return {"least": least, "most": most, "pattern": pattern.astype(int).tolist()}


def _tile_entry(rule: TileRule) -> dict[str, Any]:
    return {
        "size": rule.size,
        "room": rule.room,
        "period": rule.period,
        "step": rule.step,
        "inputs": list(rule.inputs.items()),
        "outputs": [(name, rows.axis, rows.head) for name, rows in rule.outputs.items()],
    }


def sizes_taken(forms: Sequence[Form]) -> str | None:
    """A sentence that says which sizes run, if any are open."""
    cases = [form.case for form in forms if form.case.region.values]
    return f"the model takes {describe(cases)}" if cases else None


def sample_sizes(
    forms: Sequence[Form], sample: Mapping[str, Shape] | None, may_crop: bool
) -> tuple[int, Given]:
    """The number of the self-check's form, and its sizes: those of `sample`, or else small ones."""
    if sample is not None and not may_crop:
        return case_of([form.case for form in forms], sample)
    own = by_size_name(sample or {})
    for is_small in True, False:
        for number, region in enumerate(form.whole for form in forms):
            values = {}
            for name, x in region.values.items():
                small = x[: max(np.searchsorted(x[:-1], _SAMPLE_SIDE, "right"), 1)]
                x = small if is_small else x
                values[name] = x[x <= own.get(name, np.inf)]
            points = replace(region, values=values).grid([*values])
            if all(x.size for x in points.values()):
                return number, {name: int(x[-1]) for name, x in points.items()}
    return case_of([form.case for form in forms], sample or {})  # it says what the model takes
