"""What a bundle's self-check expects of each output, and how much error it allows.

js/demo/selfcheck.ts applies the same rules in the page, and docs/bundle.md states them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from glconv.arrays import Array, is_whole, peak
from glconv.boxes import ceil_div
from glconv.engine import ties
from glconv.engine.compare import relative_errors
from glconv.engine.scales import Scales
from glconv.graph import Graph, Value, build
from glconv.graph.counts import real_part
from glconv.graph.precision import ROUNDINGS, function_of, is_product, is_share, only_picks
from glconv.halves import FLUSHED
from glconv.reference import bands, interpreter
from glconv.target.profile import Profile

MOST_EXCUSED = 0.1
"""The self-check also allows the error that the emulator has, up to this."""

# With a scale for each of these, and the inputs' tiles, the sample stays under 1 MB.
_MOST_OUTPUT_VALUES = 44_000
# The rounding errors of a device, as a fraction of a value, with room to spare.
_NUDGE_IN_FLOAT32, _NUDGE_IN_HALF = 1e-5, 1e-3
# A device may tip this many times more near ties than a nudged reference does.
_LEAST_MARGIN, _WIDE_MARGIN = 1.5, 3


@dataclass(frozen=True)
class Expected:
    """Every `step`th value of one output, from `first` on."""

    first: int
    step: int
    values: Array
    scale: Array
    """The scale that each value is judged by, or one scale for all."""
    is_share: bool

    @classmethod
    def of(cls, array: Array, scale: Array, room: int, is_share: bool) -> Expected:
        step = max(ceil_div(array.size, room), 1)
        while array.size and math.gcd(step, array.size) > 1:  # so that it meets every channel
            step += 1
        # A nearly empty mask has few values that tell it from a blank one. Its peak is one.
        first = int(np.abs(array).argmax()) % step if step > 1 else 0
        if scale.size > 1:
            scale = np.broadcast_to(scale, array.shape).flat[first::step]
        with np.errstate(over="ignore"):
            values = array.flat[first::step].astype("<f4")
            return cls(first, step, values, scale.ravel().astype("<f4"), is_share)

    @property
    def blank(self) -> Array:
        return np.zeros(self.values.size * self.step)

    @property
    def is_far_from_zero(self) -> bool:
        """Whether zeros are further from some value than any profile's check allows."""
        least = FLUSHED if self.is_share else 0
        errors = relative_errors(np.zeros(self.values.shape), self.values, self.scale, least)
        return bool(errors.max(initial=0) > 2 * MOST_EXCUSED)

    def negligible(self, profile: Profile) -> float:
        return FLUSHED if self.is_share and profile.rounds_results else 0

    def errors(self, output: Array, profile: Profile) -> Array:
        """The relative error of each value. One that only one side has counts as 1."""
        actual = output.flat[self.first :: self.step]
        both = min(actual.size, self.values.size)
        scale = np.broadcast_to(self.scale, self.values.shape)[:both]
        errors = np.ones(max(actual.size, self.values.size))
        errors[:both] = relative_errors(
            actual[:both], self.values[:both], scale, self.negligible(profile)
        )
        return errors


def _excess(errors: Array, tolerance: float) -> float:
    """The mean of the errors past `tolerance`, each capped at 1, over all the values."""
    return float(np.minimum(errors[errors > tolerance], 1).sum() / max(errors.size, 1))


class SelfCheck:
    """The reference's outputs for one sample."""

    def __init__(
        self, graph: Graph, feeds: Mapping[str, Array], outputs: Sequence[Array] | None = None
    ) -> None:
        """`outputs` take the place of the reference's, where a custom kernel has none."""
        self.graph, self._feeds = graph, feeds
        room = max(_MOST_OUTPUT_VALUES // len(graph.outputs), 1)
        rounded = (x for v in graph.values if function_of(v) in ROUNDINGS for x in v.inputs)
        self._decided_on = {*ties.compared_values(graph), *rounded} if outputs is None else set()
        self._nudged_outputs = cache(self._nudge_both_ways)
        if outputs is None:
            results = self._reference()
        else:
            results = [(array, np.array(peak(array))) for array in outputs]
        self.expected = [
            Expected.of(array, scale, room, is_share(value))
            for value, (array, scale) in zip(graph.outputs.values(), results, strict=True)
        ]

    def _reference(self) -> list[tuple[Array, Array]]:
        """Each output, and its scale."""
        scales = Scales(self.graph)

        def step(value: Value, inputs: list[Array]) -> Array:
            scales.note(value, array := bands.compute(value, inputs, self._feeds))
            return array

        results = []
        for value, array in zip(self.graph.outputs.values(), self._outputs(step), strict=True):
            scale = scales[value]
            if scale.size > 1:  # without the spare entries of a counted axis
                scale = np.broadcast_to(scale, value.shape)[tuple(map(slice, array.shape))]
            results.append((array, scale))
        return results

    def _outputs(self, step: Callable[[Value, list[Array]], Array]) -> list[Array]:
        outputs = self.graph.outputs.values()
        wanted = {*outputs, *(part[1] for part in map(real_part, outputs) if part)}
        found = {value: y for value, y in bands.walk(self.graph, step) if value in wanted}
        return [interpreter.real_part(value, found) for value in outputs]

    @property
    def is_answered(self) -> bool:
        """Whether some output is far from blank, as no empty mask or empty list of boxes is."""
        computed = zip(self.graph.outputs.values(), self.expected, strict=True)
        return any(own.is_far_from_zero for value, own in computed if value.inputs)

    def passes_if_blank(self, profile: Profile, tolerance: float) -> bool:
        """Whether a device that draws nothing would pass. It still gives constant outputs."""
        outputs = [
            own.blank if (known := build.array_of(value)) is None else known
            for value, own in zip(self.graph.outputs.values(), self.expected, strict=True)
        ]
        return self.error(outputs, profile) <= tolerance

    def error(self, outputs: Sequence[Array], profile: Profile) -> float:
        """The largest relative error in a run's outputs, but for what near ties explain."""
        worst = 0.0
        for expected, output, slack in zip(
            self.expected, outputs, self.slack(profile), strict=True
        ):
            errors = expected.errors(output, profile)
            if np.isfinite(errors).all() and _excess(errors, profile.tolerance) <= slack:
                errors = errors[errors <= profile.tolerance]
            worst = max(worst, float(errors.max(initial=0)))
        return worst

    def slack(self, profile: Profile) -> list[float]:
        """For each output, the excess error that comes of near ties falling the other way."""
        nudge = _NUDGE_IN_FLOAT32 if not profile.rounds_results else _NUDGE_IN_HALF
        trials = self._nudged_outputs(nudge) if self._decided_on else []
        slacks = []
        for number, own in enumerate(self.expected):
            found = (_excess(own.errors(y[number], profile), profile.tolerance) for y in trials)
            seen = max(found, default=0)
            # The wider margin must not let an output of zeros pass.
            blank = own.errors(own.blank, profile)
            wide = min(_WIDE_MARGIN * seen, _excess(blank, profile.tolerance) / 2)
            slacks.append(max(_LEAST_MARGIN * seen, wide))
        return slacks

    def _nudge_both_ways(self, size: float) -> list[list[Array]]:
        """Whichever way a device tips a near tie, one of two opposite nudges tips it too."""
        return [self._nudged(size, sign) for sign in (1, -1)]

    def _nudged(self, size: float, sign: int) -> list[Array]:
        generator = np.random.default_rng(0)

        def step(value: Value, inputs: list[Array]) -> Array:
            array = bands.compute(value, inputs, self._feeds)
            if only_picks(value) or not (is_product(value) or value in self._decided_on):
                return array
            noise = generator.random(array.shape, np.float32) * 2 - 1
            if is_whole(array):
                return array
            if not is_product(value):
                return np.asarray(array * (1 + sign * _NUDGE_IN_FLOAT32 * noise))
            sizes = np.nan_to_num(np.abs(array), posinf=0)  # a sum's error stays if terms cancel
            return np.asarray(array + sign * size * (sizes + sizes.mean()) * noise)

        return self._outputs(step)

    def describe(
        self, tiles: Sequence[Array], errors: Mapping[Profile, float]
    ) -> tuple[dict[str, Any], bytes]:
        """The manifest's entry and the sample's file. `errors` are the emulator's."""
        arrays, outputs = list(tiles), []
        slacks = [self.slack(profile) for profile in errors]
        for number, own in enumerate(self.expected):
            arrays += [own.scale] * (own.scale.size != 1) + [own.values]
            outputs.append(
                {
                    "first": own.first,
                    "step": own.step,
                    "count": own.values.size,
                    "scale": own.scale.item() if own.scale.size == 1 else None,
                    "negligible": [own.negligible(profile) for profile in errors],
                    "slack": [slack[number] for slack in slacks],
                }
            )
        allowed = {p: p.tolerance + min(error, MOST_EXCUSED) for p, error in errors.items()}
        entry = {
            "tolerances": list(allowed.values()),
            "isBlank": [self.passes_if_blank(p, tolerance) for p, tolerance in allowed.items()],
            "tiles": [tile.shape for tile in tiles],
            "outputs": outputs,
        }
        return entry, b"".join(np.asarray(array, "<f4").tobytes() for array in arrays)
