"""Tries an export's plans on the self-check's sample, before anything is written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from glconv.arrays import Array
from glconv.engine.compare import difference
from glconv.engine.devices import LoadedPlan, as_device
from glconv.engine.runner import Runner
from glconv.engine.tensors import run_plan
from glconv.errors import ArgumentError, LimitError, PrecisionError
from glconv.graph import Graph, nodes
from glconv.sizes.formulas import Given
from glconv.target.plan import Plan
from glconv.target.profile import Profile
from glconv.web.samples import feeds_from
from glconv.web.selfcheck import SelfCheck
from glconv.webgl.profiles import WebGlProfile


@contextmanager
def naming_the_sample() -> Iterator[None]:
    try:
        yield
    except (PrecisionError, ArgumentError, LimitError) as error:
        raise type(error)(
            f"nothing is exported, as the self-check's sample fails: {error}. "
            "If the sample is not like your inputs, export with sample="
        ) from error


def first_answered(
    graph: Graph, samples: Iterator[dict[str, Array]]
) -> tuple[dict[str, Array], SelfCheck | None]:
    """The tiles of the first sample in which the network finds something, and their check.

    If it finds nothing in any, they are those of the first.
    """
    first = next(samples)
    if not has_reference(graph):
        return first, None
    with naming_the_sample():
        check = SelfCheck(graph, feeds_from(first, graph))
    for tiles in () if check.is_answered else samples:
        with suppress(ArgumentError, LimitError):  # a check on the device would refuse this one
            if (other := SelfCheck(graph, feeds_from(tiles, graph))).is_answered:
                return tiles, other
    return first, check


class Trial:
    """The sample's results, by the reference and, where precision is at stake, by the emulator."""

    def __init__(
        self,
        model: Runner,
        graph: Graph,
        plans: Mapping[Profile, Plan],
        tiles: Mapping[str, Array],
        unrounded: Graph | None,
        given: Given,
        check: SelfCheck | None = None,
    ) -> None:
        """`unrounded` is the plans' graph before its weights were rounded, if they were.

        `graph` is the plans' own at the `given` values of any open sizes.
        A `check` of these tiles saves running the reference again, if it is of `graph` too.
        """
        self._model, self._tiles, self._given = model, tiles, given
        self._feeds = feeds_from(tiles, graph)
        self.errors: dict[Profile, float] = {}
        """The emulator's error, on each profile that it ran."""
        self.weight_error: float | None = None
        with naming_the_sample():
            self._measure(graph, plans, unrounded, check)
        self._profiles = list(plans)

    def _measure(
        self,
        graph: Graph,
        plans: Mapping[Profile, Plan],
        unrounded: Graph | None,
        check: SelfCheck | None,
    ) -> None:
        # WebGL stands in for WebGPU where it can, so that exporting needs no Vulkan driver.
        if any(isinstance(p, WebGlProfile) and not p.rounds_results for p in plans):
            plans = {
                p: plan
                for p, plan in plans.items()
                if isinstance(p, WebGlProfile) or p.rounds_results
            }
        best = min(plans, key=lambda profile: profile.rounds_results)
        if check is None or check.graph is not graph:
            outputs = None if has_reference(graph) else self._run(plans[best])
            check = SelfCheck(graph, self._feeds, outputs)
        self._check = check
        results = {p: self._run(plans[p]) for p in plans if unrounded or p.rounds_results}
        self.errors = {p: self._check.error(outputs, p) for p, outputs in results.items()}
        if unrounded:
            # Half-float layers add noise of their own, so they serve only if there are no others.
            wide = source.wide if (source := plans[best].source) else ()
            exact = self._run(self._model.variants.plan(unrounded, best, for_gpu=True, wide=wide))
            self.weight_error = max(
                difference(a, b, 0).relative if a.shape == b.shape else 1
                for a, b in zip(results[best], exact, strict=True)
            )

    def _run(self, plan: Plan) -> list[Array]:
        model = self._model
        device = model.device if plan.profile == model.profile else as_device(plan.profile)
        feeds = [self._feeds[port.name] for port in plan.inputs]
        return [y.numpy() for y in run_plan(LoadedPlan(device, plan.at(self._given)), feeds)]

    def describe(self) -> tuple[dict[str, Any], bytes]:
        """The self-check's entry in the manifest, and its file."""
        errors = {profile: self.errors.get(profile, 0) for profile in self._profiles}
        return self._check.describe([*self._tiles.values()], errors)


def has_reference(graph: Graph) -> bool:
    return not any(isinstance(x.op, nodes.Custom) and x.op.reference is None for x in graph.values)
