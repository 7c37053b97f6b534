"""Makes and remembers a network's plans: one for each profile, input size and kind of driver."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from glconv.arrays import Array, Shape
from glconv.caches import LruCache
from glconv.engine.calibration import kept_wide
from glconv.engine.devices import Device, LoadedPlan
from glconv.engine.planning import plan_for
from glconv.engine.precision_search import Sample
from glconv.engine.ranges import (
    Declared,
    by_size_name,
    case_of,
    check_open,
    graphs_for,
    is_single,
    shapes_at,
)
from glconv.engine.tensors import Argument
from glconv.frontend.networks import CACHED_SIZES, Network, TensorInfo
from glconv.graph import Graph
from glconv.graph.sizing import at_sizes
from glconv.schedule.tuning import Tuning
from glconv.sizes.cases import MAX_CASES, Case
from glconv.sizes.formulas import Given
from glconv.target.plan import Plan
from glconv.target.profile import Profile


@dataclass(eq=False)
class Variant:
    """The model for one profile and one size of its inputs."""

    graph: Graph
    """The graph as it was given, before any rewrite. The reference evaluates this one."""
    plan: Plan
    opened: tuple[Case[Graph], Plan] | None = None
    """If the inputs have ranges: the graph and the plan of open sizes that these two come from."""
    loaded: LoadedPlan | None = None

    def on(self, device: Device) -> LoadedPlan:
        """The plan, with its programs compiled and its weights uploaded to `device`."""
        if self.loaded is None or self.loaded.device is not device:
            self.loaded = LoadedPlan(device, self.plan)
        return self.loaded


@dataclass(frozen=True)
class Sizes:
    """All that a graph depends on: the inputs' shapes, and the values of the static inputs."""

    shapes: dict[str, Shape]
    static: dict[str, Array]
    graph: Graph | None = None
    """A tile has its own, which the network might not give for an image of that size."""

    @property
    def key(self) -> tuple[object, ...]:
        values = [(array.shape, array.dtype, array.tobytes()) for array in self.static.values()]
        return (*self.shapes.values(), *values, self.graph)


class Variants:
    """The cache of one network's plans."""

    def __init__(
        self,
        network: Network,
        tuning: Tuning,
        samples: Sequence[Mapping[str, Array]],
        inputs: Sequence[TensorInfo],
    ) -> None:
        """One plan serves many sizes of those `inputs` that have ranges."""
        self._inputs = inputs
        self.has_ranges = any(info.has_ranges for info in inputs if not info.is_static)
        self._network = network
        self._tuning = tuning
        self._samples = samples
        self._graphs: LruCache[Graph] = LruCache(CACHED_SIZES)
        self._cases: LruCache[list[Case[Graph]]] = LruCache(CACHED_SIZES)
        self._open_plans: LruCache[Plan] = LruCache(2 * MAX_CASES)
        self._wide: dict[Profile, frozenset[str]] = {}
        self._cache: LruCache[Variant] = LruCache(CACHED_SIZES)

    def sizes_of(self, feeds: Mapping[str, Argument]) -> Sizes:
        inputs = self._network.inputs
        return Sizes(
            {info.name: feeds[info.name].shape for info in inputs if not info.is_static},
            {info.name: np.array(feeds[info.name]) for info in inputs if info.is_static},
        )

    def cases(self, declared: Declared, static: Mapping[str, Array]) -> list[Case[Graph]]:
        """The graphs that cover these shapes of the inputs."""

        def find() -> list[Case[Graph]]:
            cases = graphs_for(self._network, declared, static)
            check_open(cases, by_size_name(declared))
            return cases

        return self._cases.get((*declared.values(), *Sizes({}, dict(static)).key), find)

    def _case_of(self, sizes: Sizes) -> tuple[Case[Graph], Given]:
        """The graph with open sizes that has these ones, and their values."""
        cases = self.cases(self.ranged(sizes), sizes.static)
        number, given = case_of(cases, sizes.shapes)
        return cases[number], given

    def ranged(self, sizes: Sizes) -> Declared:
        """The shapes of `sizes`, with the inputs' ranges in their places."""
        declared: dict[str, tuple[int | range, ...]] = dict(sizes.shapes)
        for info in self._inputs:
            if info.has_ranges and info.shape is not None and not info.is_static:
                own = (*sizes.shapes[info.name], *[1] * len(info.shape))
                pairs = zip(info.shape, own, strict=False)
                declared[info.name] = tuple(
                    a if isinstance(a, int | range) else b for a, b in pairs
                )
        return declared

    def filled(self, feeds: dict[str, Argument]) -> dict[str, Argument]:
        """`feeds`, where a single number fills an input whose shape follows the others'."""
        lone = [x.name for x in self._inputs if x.has_ranges and is_single(feeds[x.name].shape)]
        if not lone:
            return feeds
        case, given = self._case_of(self.sizes_of(feeds))
        shapes = shapes_at(case.result, given)
        return {**feeds, **{name: np.broadcast_to(feeds[name], shapes[name]) for name in lone}}

    def graph(self, sizes: Sizes) -> Graph:
        def make() -> Graph:
            case, given = self._case_of(sizes)
            return at_sizes(case.result, given) if self.has_ranges else case.result

        return sizes.graph or self._graphs.get(sizes.key, make)

    def get(self, sizes: Sizes, profile: Profile, *, for_gpu: bool) -> Variant:
        """`for_gpu` picks the form that ships, and not the one that suits a software renderer."""

        def compile() -> Variant:
            graph, plan = self.graph(sizes), partial(self.plan, profile=profile, for_gpu=for_gpu)
            if not self.has_ranges:
                return Variant(graph, plan(graph))
            case, given = self._case_of(sizes)
            key = (profile, for_gpu, case.result)
            shared = self._open_plans.get(key, partial(plan, case.result))
            return Variant(graph, shared.at(given), (case, shared))

        return self._cache.get((profile, for_gpu, *sizes.key), compile)

    def plan(
        self, graph: Graph, profile: Profile, *, for_gpu: bool, wide: Collection[str] = ()
    ) -> Plan:
        """A new plan for one of the network's graphs, or for a rewrite of one.

        `wide` names values to keep in float32, beside those that the samples need so.
        """
        wide = self.kept_wide(profile).union(wide) if profile.rounds_results else ()
        tuning = dataclasses.replace(self._tuning, gpu=for_gpu)
        return plan_for(graph, profile, wide=wide, tuning=tuning)

    @property
    def samples(self) -> list[Sample]:
        return [Sample(self.graph(self.sizes_of(feeds)), feeds) for feeds in self._samples]

    def kept_wide(self, profile: Profile) -> frozenset[str]:
        """The names of the values that the samples need in float32, in the plan that ships."""
        if profile not in self._wide:
            self._wide[profile] = kept_wide(self.samples, profile, self._tuning)
        return self._wide[profile]
