"""Runs a network on a device, at whatever size of input it is given."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from glconv.arrays import Array
from glconv.caches import LruCache
from glconv.engine.devices import Device, DeviceLike, LoadedPlan, as_device, expects_gpu, profile_of
from glconv.engine.feeds import (
    Feeds,
    as_inputs,
    check_indices,
    checked_feeds,
    in_own_type,
    with_shape,
)
from glconv.engine.inlining import graph_for, inline
from glconv.engine.memory_bound import tiling_for
from glconv.engine.ranges import Declared, by_size_name, largest
from glconv.engine.targets import as_profile
from glconv.engine.tensors import Argument, Tensor, run_plan, with_types
from glconv.engine.tiling import Tiling
from glconv.engine.variants import Sizes, Variant, Variants
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.frontend.imported import ImportedNetwork
from glconv.frontend.networks import (
    CACHED_SIZES,
    Network,
    TensorInfo,
    by_own_names,
    own_name,
    shapes_by_name,
)
from glconv.graph import Graph, Value
from glconv.graph.counts import real_part
from glconv.schedule.tuning import TuningLike, as_tuning
from glconv.sizes.dims import is_open, users_code
from glconv.target.plan import Plan
from glconv.target.profile import Profile, ProfileLike


class Runner:
    """The part of a `Model` that plans and runs. Exporting, timing and pictures build on it.

    A plan has two forms. The GPU's form is the one that ships, so every check runs it. Only a
    plain call on a software renderer takes the other, which is faster there.
    """

    def __init__(
        self,
        network: Network,
        *,
        shapes: Any = None,
        device: DeviceLike = None,
        samples: Iterable[Any] | None = None,
        tuning: TuningLike = None,
    ) -> None:
        self.network = network
        self.profile = profile_of(device)
        self.has_chosen_device = device is not None
        self.tuning = as_tuning(tuning)
        self._device = device if isinstance(device, Device) else self.profile
        fixed = {} if shapes is None else shapes_by_name(network.inputs, shapes)
        self._inputs = [with_shape(info, fixed.get(info.name)) for info in network.inputs]
        if isinstance(samples, np.ndarray | Tensor | Mapping):
            samples = [samples]
        self.samples: list[dict[str, Array]] = []
        """The sample inputs, each by name."""
        self.variants = Variants(network, self.tuning, self.samples, self._inputs)
        for feeds in map(self.feeds, map(as_inputs, samples or ())):
            self.samples.append({name: np.array(x) for name, x in feeds.items()})
        self._sizes: Sizes | None = None
        """The sizes of the latest run. Before the first, they are the sizes that were given."""
        self._overriding: LruCache[Self] = LruCache(CACHED_SIZES)
        self._tilings: LruCache[Tiling | None] = LruCache(CACHED_SIZES)
        self._latest: Variant | None = None
        self._latest_plain: Variant | None = None
        if not any(info.is_static or info.known_shape is None for info in self._inputs):
            self._sizes = self.sizes_from(None)
        elif self.samples:
            self._sizes = self.variants.sizes_of(self.samples[0])
        if self._sizes:  # planning now tells the caller at once what the profile cannot do
            self._tiling(self._sizes)

    @property
    def device(self) -> Device:
        return as_device(self._device)

    @property
    def sizes(self) -> Sizes:
        """The input sizes of the latest run, or before any, those that were given."""
        return self._sizes or self.sizes_from(None)

    @property
    def plan(self) -> Plan:
        """The plan of the latest run, or before any, of the sizes that were given.

        For an image that runs in tiles, it is the plan of one tile.
        """
        if self._latest:
            return self._latest.plan
        for_gpu = self.tuning.gpu is not False
        tiling = self._tiling(self.sizes)
        sizes = tiling.tile if tiling else self.sizes
        return self.variants.get(sizes, self.profile, for_gpu=for_gpu).plan

    @property
    def _declared_shapes(self) -> dict[str, Any]:
        """The `shapes` that give another model the same inputs as this one."""
        return {info.name: info.shape for info in self._inputs if info.shape is not None}

    def get_inputs(self) -> list[TensorInfo]:
        return list(self._inputs)

    def get_overridable_initializers(self) -> list[TensorInfo]:
        """The weights that a feed may replace, because the file lists them as inputs too."""
        return list(self.network.overridable) if isinstance(self.network, ImportedNetwork) else []

    def taking(self, inputs: Sequence[Any]) -> Self:
        """This model, or if `inputs` replace some of its weights, one that has those as inputs."""
        network, feed = self.network, inputs[0] if len(inputs) == 1 else None
        if not isinstance(feed, Mapping) or not isinstance(network, ImportedNetwork):
            return self
        if not (names := tuple(x.name for x in network.overridable if x.name in feed)):
            return self
        shapes, device, tuning = self._declared_shapes, self._device, self.tuning
        return self._overriding.get(
            names,
            lambda: type(self)(
                network.overriding(names), shapes=shapes, device=device, tuning=tuning
            ),
        )

    def get_outputs(self) -> list[TensorInfo]:
        outputs = list(self.network.outputs)
        if not self._sizes or any(info.known_shape is None for info in self._inputs):
            return outputs
        if self.variants.has_ranges:
            static = self._sizes.static
            graphs = [x.result for x in self.variants.cases(self.declared(None, static), static)]
            return [_in_all(info, graphs) for info in outputs]
        tiling = self._tiling(self._sizes)
        values = self.variants.graph(tiling.tile if tiling else self._sizes).outputs
        shapes: dict[str, Any] = {
            name: [*tiling.output_shape(name)] if tiling else _declared_shape(y)
            for name, y in values.items()
        }
        return [dataclasses.replace(x, shape=shapes[x.name]) for x in outputs]

    def to(self, device: DeviceLike, *, tuning: TuningLike = None) -> Self:
        """The same network, sizes and samples, compiled for another device or tuning."""
        shapes, tuning = self._declared_shapes, self.tuning if tuning is None else tuning
        return type(self)(
            self.network, shapes=shapes, device=device, samples=self.samples, tuning=tuning
        )

    def feeds(self, inputs: Sequence[Any]) -> Feeds:
        """A call's inputs, given in order or as one mapping, checked and by name."""
        with users_code(False):
            feeds = checked_feeds(self._inputs, inputs)
        return feeds if Value in map(type, feeds.values()) else self.variants.filled(feeds)

    def variant(self, shapes: Any = None, profile: ProfileLike | None = None) -> Variant:
        """The graph and the GPU's plan for these input sizes and profile, or the model's own."""
        chosen = self.profile if profile is None else as_profile(profile)
        return self.variants.get(self.sizes_from(shapes), chosen, for_gpu=True)

    def variant_for(self, feeds: Mapping[str, Argument], profile: Profile | None = None) -> Variant:
        """The graph and the GPU's plan for `feeds`, which are as the method `feeds` gives them."""
        sizes = self.variants.sizes_of(feeds)
        return self.variants.get(sizes, profile or self.profile, for_gpu=True)

    def plain_variant_for(self, feeds: Mapping[str, Argument]) -> Variant:
        """The graph and the plan that a plain call with `feeds` runs on the model's device."""
        return self._plain_variant(self.variants.sizes_of(feeds), self.device)

    def _plain_variant(self, sizes: Sizes, device: DeviceLike) -> Variant:
        for_gpu = expects_gpu(device) if self.tuning.gpu is None else self.tuning.gpu
        return self.variants.get(sizes, self.profile, for_gpu=for_gpu)

    def tiling_of(self, feeds: Feeds) -> Tiling | None:
        """The tiles in which `feeds` run, or None if they run whole, as Tensors always do."""
        if any(isinstance(feed, Tensor) for feed in feeds.values()):
            return None
        return self._tiling(self.variants.sizes_of(feeds), self.device)

    def _tiling(self, sizes: Sizes, device: Device | None = None) -> Tiling | None:
        """The tiles in which a plain call runs arrays of these sizes, if it does not run whole."""
        where = device or self._device

        def find() -> Tiling | None:
            if self.variants.has_ranges:  # their plan has the room for all of them
                self._plain_variant(sizes, where)
                return None
            return tiling_for(self.network, sizes, lambda x: self._plain_variant(x, where).plan)

        return self._tilings.get(sizes.key, find)

    def declared(self, shapes: Any, static: Collection[str] = ()) -> Declared:
        """The inputs' shapes, with `shapes` over them. Those that are `static` are left out."""
        given = {} if shapes is None else shapes_by_name(self._inputs, shapes)
        declared = {}
        for info in self._inputs:
            if info.name in static:
                continue
            shape = with_shape(info, given.get(info.name)).known_shape
            if shape is None or info.is_static:
                raise ArgumentError(
                    f"the values of input {info.name!r} shape the graph: run the model first"
                    if info.is_static
                    else f"input {info.name!r} has open sizes ({info.shape}): "
                    "fix them with shapes=, or run the model first"
                )
            declared[info.name] = shape
        return declared

    def sizes_from(self, shapes: Any, static: Mapping[str, Array] | None = None) -> Sizes:
        """Fills in the open sizes: a range, with the largest that the network takes.

        `static` has the values of the inputs that shape the graph.
        """
        values = {name: np.array(x) for name, x in (static or {}).items()}
        declared: Any = self.declared(shapes, values)
        if any(isinstance(size, range) for size in by_size_name(declared).values()):
            declared = largest(self.variants.cases(declared, values))
        return Sizes(declared, values)

    def load(self, feeds: Feeds, *, shipped: bool = False) -> tuple[LoadedPlan, list[Argument]]:
        """The plan for `feeds` on the device, and its arguments in order.

        It is the plan of a plain call, or with `shipped`, the one that an export holds.
        """
        variant = self.loaded_variant(feeds, shipped=shipped)
        return variant.on(self.device), [feeds[port.name] for port in variant.plan.inputs]

    def loaded_variant(
        self, feeds: Feeds, tiling: Tiling | None = None, *, shipped: bool = False
    ) -> Variant:
        """The variant that `load` gives the plan of. With a `tiling`, `feeds` are one tile."""
        sizes = tiling.tile if tiling else self.variants.sizes_of(feeds)
        if shipped:
            variant = self.variants.get(sizes, self.profile, for_gpu=True)
        else:
            variant = self._plain_variant(sizes, self.device)
        check_indices(variant.graph, feeds)
        variant.on(self.device)
        self._sizes, self._latest = sizes, variant
        self._latest_plain = None if shipped or tiling else variant
        return variant

    def _run(self, feeds: Feeds) -> dict[str, Any]:
        if Value in map(type, feeds.values()):
            with users_code(False):
                return self._inlined(feeds)
        if not (tiling := self.tiling_of(feeds)):
            return self._run_whole(feeds)
        return self.in_tiles(tiling, feeds, lambda tile: self._run_whole(tile, tiling))

    def _inlined(self, feeds: Feeds) -> dict[str, Value]:
        graph = graph_for(self.network, self._inputs, self.variants, feeds)
        return inline(self.network, graph, feeds, self.variants.kept_wide(self.profile))

    def in_tiles(
        self, tiling: Tiling, feeds: Feeds, run_tile: Callable[[Feeds], dict[str, Array]]
    ) -> dict[str, Array]:
        """Call `run_tile` on each tile. The whole image's sizes are then the model's latest."""
        results = tiling.run(feeds, run_tile)
        self._sizes = self.variants.sizes_of(feeds)
        return results

    def _run_whole(self, feeds: Feeds, tiling: Tiling | None = None) -> dict[str, Any]:
        variant = self.loaded_variant(feeds, tiling)
        loaded, outputs = variant.on(self.device), variant.graph.outputs
        arguments = [feeds[port.name] for port in variant.plan.inputs]
        with loaded.device.current:
            tensors = with_types(run_plan(loaded, arguments), outputs.values())
            results = dict(zip(outputs, tensors, strict=True))
            if any(isinstance(argument, Tensor) for argument in arguments):
                return results
            arrays = {name: y.numpy() for name, y in results.items()}
        for info in self.network.outputs:
            if info.dtype != "float32":
                arrays[info.name] = in_own_type(info, outputs[info.name], arrays[info.name])
        return arrays

    def _run_again(self, inputs: Sequence[Any]) -> list[Tensor] | None:
        """Run the latest plan, if `inputs` are Tensors that it can take with no further checks."""
        latest = self._latest_plain
        if latest is None or latest.loaded is None or latest.graph.index_inputs:
            return None
        ports = latest.plan.inputs
        if not len(self._inputs) == len(ports) == len(inputs) > 0:
            return None
        for port, x in zip(ports, inputs, strict=True):
            if (
                type(x) is not Tensor
                or x.shape != port.shape
                or x.device is not latest.loaded.device
            ):
                return None
        return with_types(run_plan(latest.loaded, inputs), latest.graph.outputs.values())

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        """Arrays give arrays, and Tensors give Tensors: a tuple of them for several outputs.

        Inside a function that is being compiled, the model's layers join that function's graph.
        """
        if not named and (outputs := self._run_again(inputs)):
            return tuple(outputs) if len(outputs) > 1 else outputs[0]
        if named:
            named = by_own_names(self._inputs, named)
            names = [info.name for info in self._inputs if info.name not in named]
            if len(inputs) > len(names):
                raise ArgumentTypeError(f"beside {[*named]}, the model takes only {names}")
            inputs = ({**dict(zip(names, inputs, strict=False)), **named},)
        model = self.taking(inputs)
        results = tuple(model._run(model.feeds(inputs)).values())
        return results if len(results) > 1 else results[0]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Any = None,
    ) -> list[Any]:
        """As onnxruntime's `InferenceSession.run`."""
        if not isinstance(input_feed, Mapping):
            raise ArgumentTypeError(
                f"input_feed maps names to arrays, not {type(input_feed).__name__}"
            )
        model = self.taking([input_feed])
        results = model._run(model.feeds([input_feed]))
        names = [own_name(self.network.outputs, name) for name in output_names or results]
        if isinstance(output_names, str) or not results.keys() >= set(names):
            raise ArgumentError(
                f"output_names must list some of {[*results]}, not {output_names!r}"
            )
        return [results[name] for name in names]

    def __repr__(self) -> str:
        inputs = ", ".join(f"{info.name}: {info.shape or '?'}" for info in self._inputs)
        return f"{type(self).__name__}({inputs}; {self.plan if self._sizes else self.profile.name})"


def _declared_shape(output: Value) -> list[Any]:
    """The size of a counted axis is left open, as it changes from run to run."""
    counted, _ = real_part(output) or (None, None)
    return [None if axis == counted or is_open(n) else n for axis, n in enumerate(output.shape)]


def _in_all(info: TensorInfo, graphs: Sequence[Graph]) -> TensorInfo:
    """An output with the sizes that it has in all these graphs."""
    shapes = [_declared_shape(graph.outputs[info.name]) for graph in graphs]
    sizes = [own[0] if len(set(own)) == 1 else None for own in zip(*shapes, strict=False)]
    return dataclasses.replace(info, shape=sizes if len({*map(len, shapes)}) == 1 else None)
