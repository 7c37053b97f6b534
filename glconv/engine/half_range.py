"""The emulator's watch on the range of half floats. It measures every tensor stored in them.

If a layer comes near either end of the range, the graph runs again with that layer in float32. That
shows how large its values really were, and whether the outputs suffered.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Array, peak
from glconv.caches import LruCache
from glconv.engine.targets import target_of
from glconv.errors import PrecisionError
from glconv.halves import FLUSHED, LARGEST_HALF, SMALLEST_HALF
from glconv.lowering.pipeline import compile_graph
from glconv.target.plan import Plan, Port
from glconv.target.runtime import Executable, Held, Leases, Observer, Runtime

# Flushing costs a tensor with a smaller peak than this about as much as the tolerance allows.
_FAINT = 64 * SMALLEST_HALF
_KEPT_PLANS = 2


class RangeWatch:
    def __init__(self, runtime: Runtime, plan: Plan, executable: Executable) -> None:
        self._runtime = runtime
        self._plan = plan
        self._executable = executable
        self._widened: LruCache[tuple[Plan, Executable]] = LruCache(_KEPT_PLANS)

    def run(self, inputs: Sequence[Leases], observer: Observer | None) -> list[Leases]:
        """As `Executable.run`, but raises `PrecisionError` if the range ruins an output."""
        with self._runtime.current:
            survey = self._runtime.survey(self._plan)

            def observe(number: int, held: Held) -> None:
                if self._plan.passes[number].layout.is_half:
                    survey.measure(number, held)
                if observer:
                    observer(number, held)

            outputs = self._executable.run(inputs, observe)
            if suspects := self._suspects(survey.peaks()):
                self._refuse_if_ruined(suspects, inputs, outputs)
        return outputs

    def _suspects(self, peaks: dict[int, float]) -> frozenset[str]:
        """The layers with a tensor that may have overflowed or underflowed."""
        of_tensors: dict[tuple[str, object], float] = {}
        for number, size in peaks.items():
            tensor = self._plan.passes[number].layer, self._plan.passes[number].layout
            of_tensors[tensor] = max(size, of_tensors.get(tensor, 0))
        return frozenset(
            layer for (layer, _), size in of_tensors.items() if not _FAINT <= size <= LARGEST_HALF
        )

    def _refuse_if_ruined(
        self, suspects: frozenset[str], inputs: Sequence[Leases], outputs: Sequence[Leases]
    ) -> None:
        plan, executable = self._widened.get(suspects, lambda: self._load_widened(suspects))
        ends = {x.passes[-1]: x.result for x in plan.layers if x.passes and x.name in suspects}
        peaks: dict[str, float] = {}

        def measure(number: int, held: Held) -> None:
            if port := ends.get(number):
                peaks[port.name] = peak(self._values(port, tuple(held[n] for n in port.storage)))

        fed = [
            self._moved(*each) for each in zip(inputs, self._plan.inputs, plan.inputs, strict=True)
        ]
        exact = executable.run(fed, measure)
        # An input is rounded too, where a layer repacks it.
        given = zip(self._plan.inputs, inputs, strict=True)
        peaks |= {port.name: peak(self._values(port, leases)) for port, leases in given if leases}
        if (misfit := _first_misfit(peaks)) is None:
            return
        for port, rounded, wide, leases in zip(
            self._plan.written, outputs, plan.written, exact, strict=True
        ):
            if rounded and self._suffers(
                port, self._values(port, rounded), self._values(wide, leases)
            ):
                raise PrecisionError(
                    f"on profile {plan.profile.name}, {misfit}. To keep such layers in full "
                    "precision, compile with sample inputs like these: "
                    "glconv.compile(..., samples=[inputs]), or --samples on the command line"
                )

    def _load_widened(self, suspects: frozenset[str]) -> tuple[Plan, Executable]:
        source = self._plan.source
        assert source is not None
        source = dataclasses.replace(source, wide=source.wide | suspects)
        plan = compile_graph(target_of(self._plan.profile), source, self._plan.profile)
        plan = plan if self._plan.given is None else plan.at(self._plan.given)
        return plan, self._runtime.load(plan)

    def _values(self, port: Port, leases: Leases) -> Array:
        return port.layout.unpack(self._runtime.read(leases, port.layout)).reshape(port.shape)

    def _moved(self, leases: Leases, old: Port, new: Port) -> Leases:
        """An input in the layout that the other plan asks for."""
        if old.layout == new.layout or not leases:
            return leases
        return self._runtime.write(self._values(old, leases), new.layout)

    def _suffers(self, port: Port, rounded: Array, exact: Array) -> bool:
        allowed = max(self._plan.profile.tolerance * peak(exact), FLUSHED * port.is_share)
        return not np.allclose(rounded, exact, rtol=0, atol=allowed, equal_nan=True)


def _first_misfit(peaks: dict[str, float]) -> str | None:
    """What is wrong with the first layer that half floats cannot hold."""
    for layer, size in peaks.items():
        if size > LARGEST_HALF:
            return (
                f"layer {layer!r} overflows half floats: it reaches {size:,.6g}, "
                "and they end at 65,504"
            )
        if 0 < size < _FAINT:
            return (
                f"layer {layer!r} underflows half floats: its largest magnitude is {size:.3g}, "
                f"and phones flush what is below {SMALLEST_HALF:.3g} to zero"
            )
    return None
