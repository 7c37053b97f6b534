"""Makes and remembers a network's plans: one for each profile, input size and kind of driver."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from glconv.arrays import Array, Shape
from glconv.caches import LruCache
from glconv.engine.calibration import kept_wide
from glconv.engine.devices import Device, LoadedPlan
from glconv.engine.planning import plan_for
from glconv.engine.precision_search import Sample
from glconv.engine.tensors import Argument
from glconv.frontend.networks import CACHED_SIZES, Network
from glconv.graph import Graph
from glconv.schedule.tuning import Tuning
from glconv.target.plan import Plan
from glconv.target.profile import Profile


@dataclass(eq=False)
class Variant:
    """The model for one profile and one size of its inputs."""

    graph: Graph
    """The graph as it was given, before any rewrite. The reference evaluates this one."""
    plan: Plan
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

    @property
    def key(self) -> tuple[object, ...]:
        values = [(array.shape, array.dtype, array.tobytes()) for array in self.static.values()]
        return (*self.shapes.values(), *values)


class Variants:
    """The cache of one network's plans."""

    def __init__(
        self, network: Network, tuning: Tuning, samples: Sequence[Mapping[str, Array]]
    ) -> None:
        self._network = network
        self._tuning = tuning
        self._samples = samples
        self._graphs: LruCache[Graph] = LruCache(CACHED_SIZES)
        self._wide: dict[Profile, frozenset[str]] = {}
        self._cache: LruCache[Variant] = LruCache(CACHED_SIZES)

    def sizes_of(self, feeds: Mapping[str, Argument]) -> Sizes:
        inputs = self._network.inputs
        return Sizes(
            {info.name: feeds[info.name].shape for info in inputs if not info.is_static},
            {info.name: np.array(feeds[info.name]) for info in inputs if info.is_static},
        )

    def graph(self, sizes: Sizes) -> Graph:
        return self._graphs.get(sizes.key, lambda: self._network.graph(sizes.shapes, sizes.static))

    def get(self, sizes: Sizes, profile: Profile, *, for_gpu: bool) -> Variant:
        """`for_gpu` picks the form that ships, and not the one that suits a software renderer."""

        def compile() -> Variant:
            graph = self.graph(sizes)
            return Variant(graph, self.plan(graph, profile, for_gpu=for_gpu))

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
