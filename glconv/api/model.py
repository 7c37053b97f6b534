"""A compiled network: a plan for each size of input, and ways to run, check and export it."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape, as_array
from glconv.caches import LruCache
from glconv.engine.calibration import needs_width
from glconv.engine.compare import Report, compare_layers
from glconv.engine.tensors import Argument, Tensor, as_argument, run_plan
from glconv.errors import ArgumentError, ArgumentTypeError, LimitError, PrecisionError
from glconv.frontend.networks import CACHED_SIZES, MAX_INTEGER, Network, TensorInfo, shapes_by_name
from glconv.graph import Graph, Value, build
from glconv.limits import check_shape
from glconv.ops.arguments import integer
from glconv.schedule.tuning import Tuning, TuningLike, as_tuning
from glconv.webgl import transfer
from glconv.webgl.compiler import make_plan
from glconv.webgl.plan import Plan
from glconv.webgl.profiles import Profile, ProfileLike, as_profile
from glconv.webgl.runtime import Device, DeviceLike, Lease, LoadedPlan, as_device, profile_of

Feeds = dict[str, Argument]


@dataclass(eq=False)
class Variant:
    """The model for one profile and one size of its inputs."""

    graph: Graph
    """As it was given, before any rewrite: what the reference evaluates."""
    plan: Plan
    tuning: Tuning
    loaded: LoadedPlan | None = None


class Model:
    """What `glconv.compile` returns. It makes no GL context until it runs."""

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
        self.tuning = as_tuning(tuning)
        self._device = device if isinstance(device, Device) else self.profile
        fixed = {} if shapes is None else shapes_by_name(network.inputs, shapes)
        self._inputs = [_narrowed(info, fixed.get(info.name)) for info in network.inputs]
        self._variants: LruCache[Variant] = LruCache(CACHED_SIZES)
        self._latest: Variant | None = None
        self._settled = self.tuning.on_driver(device.renderer if isinstance(device, Device) else "")
        if isinstance(samples, np.ndarray | Tensor | Mapping):
            samples = [samples]
        self.samples = [
            {name: np.array(x) for name, x in self.feeds(_as_inputs(sample)).items()}
            for sample in samples or ()
        ]
        """The sample inputs, each by name."""
        if not any(info.is_static or info.fixed_shape is None for info in self._inputs):
            self._latest = self.variant()
        elif self.samples:
            self._latest = self.variant_for(self.samples[0])

    @property
    def device(self) -> Device:
        return as_device(self._device)

    @property
    def plan(self) -> Plan:
        """The plan of the latest run, or before any, of the sizes that were given."""
        return (self._latest or self.variant()).plan

    def get_inputs(self) -> list[TensorInfo]:
        return list(self._inputs)

    def get_outputs(self) -> list[TensorInfo]:
        outputs = list(self.network.outputs)
        if self._latest and all(info.fixed_shape is not None for info in self._inputs):
            ports = zip(outputs, self._latest.plan.outputs, strict=True)
            return [dataclasses.replace(info, shape=list(port.shape)) for info, port in ports]
        return outputs

    def to(self, device: DeviceLike, *, tuning: TuningLike = None) -> Model:
        """The same network, sizes and samples, compiled for another device or tuning."""
        shapes = {info.name: info.shape for info in self._inputs if info.shape is not None}
        tuning = self.tuning if tuning is None else tuning
        return Model(
            self.network, shapes=shapes, device=device, samples=self.samples, tuning=tuning
        )

    def feeds(self, inputs: Sequence[Any]) -> Feeds:
        """A call's inputs, given in order or as one mapping, checked and by name."""
        names = [info.name for info in self._inputs]
        if len(inputs) == 1 and isinstance(inputs[0], Mapping):
            given = inputs[0]
            if given.keys() != set(names):
                raise ArgumentError(f"the model's inputs are {names}, but the feed has {[*given]}")
        elif len(inputs) == len(names):
            given = dict(zip(names, inputs, strict=True))
        else:
            raise ArgumentTypeError(f"the model takes the inputs {names}, but got {len(inputs)}")
        feeds: Feeds = {}
        for info in self._inputs:
            feed = (as_array if info.is_static else as_argument)(given[info.name], repr(info.name))
            info.check(feed.shape)
            # A Tensor holds floats, whatever it was made from.
            if np.dtype(info.dtype).kind != "f" and not isinstance(feed, Tensor):
                info.check_values(feed)
            feeds[info.name] = feed
        return feeds

    def variant(self, shapes: Any = None, profile: ProfileLike | None = None) -> Variant:
        """The graph and plan for these input sizes and this profile, or the model's own."""
        given = {} if shapes is None else shapes_by_name(self._inputs, shapes)
        sizes = {}
        for info in self._inputs:
            shape = _narrowed(info, given.get(info.name)).fixed_shape
            if shape is None or info.is_static:
                raise ArgumentError(
                    f"the values of input {info.name!r} shape the graph: run the model first"
                    if info.is_static
                    else f"input {info.name!r} has open sizes ({info.shape}): "
                    "fix them with shapes=, or run the model first"
                )
            sizes[info.name] = shape
        return self._variant(sizes, {}, self.profile if profile is None else as_profile(profile))

    def variant_for(self, feeds: Mapping[str, Argument], profile: Profile | None = None) -> Variant:
        """The graph and plan that run `feeds`, which are as the method `feeds` returns them."""
        return self._variant(*self._split(feeds), profile or self.profile)

    def _split(self, feeds: Mapping[str, Argument]) -> tuple[dict[str, Shape], dict[str, Array]]:
        shapes = {info.name: feeds[info.name].shape for info in self._inputs if not info.is_static}
        return shapes, {name: np.array(x) for name, x in feeds.items() if name not in shapes}

    def _variant(
        self, shapes: dict[str, Shape], static: dict[str, Array], profile: Profile
    ) -> Variant:
        def compile() -> Variant:
            graph = self.network.graph(shapes, static)
            return Variant(graph, self._plan(graph, profile), self._settled)

        values = [(array.shape, array.dtype, array.tobytes()) for array in static.values()]
        return self._variants.get((profile, *shapes.values(), *values), compile)

    def _plan(self, graph: Graph, profile: Profile) -> Plan:
        wide = () if profile.float32_targets else self._wide | graph.exact
        return make_plan(graph, profile, wide=wide, tuning=self._settled)

    @cached_property
    def _wide(self) -> set[str]:
        graphs = [self.network.graph(*self._split(sample)) for sample in self.samples]
        return set().union(*map(needs_width, graphs, self.samples))

    def load(self, feeds: Feeds) -> tuple[LoadedPlan, list[Argument]]:
        """The plan for `feeds` on the device, and its arguments in order."""
        variant, device = self.variant_for(feeds), self.device
        for name, size in variant.graph.index_inputs:
            indices = np.asarray(feeds[name])
            if (outside := indices[(indices < -size) | (indices >= size)]).size:
                raise ArgumentError(
                    f"input {name!r} has the index {outside[0]}, outside an axis of {size}"
                )
        if variant.loaded is None or variant.loaded.device is not device:
            self._settled = self.tuning.on_driver(device.renderer)
            if variant.tuning != self._settled:  # it was planned before there was a driver to ask
                variant.plan, variant.tuning = (
                    self._plan(variant.graph, self.profile),
                    self._settled,
                )
            variant.loaded = LoadedPlan(device, variant.plan)
        self._latest = variant
        return variant.loaded, [feeds[port.name] for port in variant.plan.inputs]

    def _run(self, feeds: Feeds) -> dict[str, Any]:
        loaded, arguments = self.load(feeds)
        with loaded.device.current:
            names = [port.name for port in loaded.plan.outputs]
            results = dict(zip(names, run_plan(loaded, arguments), strict=True))
            if any(isinstance(argument, Tensor) for argument in arguments):
                return results
            arrays = {name: y.numpy() for name, y in results.items()}
        for info in self.network.outputs:
            if info.dtype != "float32":
                value = self.variant_for(feeds).graph.outputs[info.name]
                arrays[info.name] = _in_own_type(info, value, arrays[info.name])
        return arrays

    def _loaded_for(self, inputs: Sequence[Any]) -> LoadedPlan | None:
        """The latest plan, if `inputs` are Tensors that it can take with no further checks."""
        latest = self._latest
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
        return latest.loaded

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        """Arrays give arrays, and Tensors give Tensors: a tuple of them for several outputs."""
        if not named and (loaded := self._loaded_for(inputs)):
            outputs = run_plan(loaded, inputs)
            return tuple(outputs) if len(outputs) > 1 else outputs[0]
        if named:
            names = [info.name for info in self._inputs if info.name not in named]
            if len(inputs) > len(names):
                raise ArgumentTypeError(f"beside {[*named]}, the model takes only {names}")
            inputs = ({**dict(zip(names, inputs, strict=False)), **named},)
        results = tuple(self._run(self.feeds(inputs)).values())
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
        results = self._run(self.feeds([input_feed]))
        if isinstance(output_names, str) or not results.keys() >= set(output_names or ()):
            raise ArgumentError(
                f"output_names must list some of {[*results]}, not {output_names!r}"
            )
        return [results[name] for name in output_names or results]

    def compare(self, *inputs: Any, tolerance: float | None = None) -> Report:
        """Run on the device and in the float64 reference, and compare every layer."""
        feeds = self.feeds(inputs)
        loaded, arguments = self.load(feeds)
        device, plan = loaded.device, loaded.plan
        ends = {layer.passes[-1]: layer.result for layer in plan.layers if layer.passes}
        layers: dict[str, Array] = {}

        def read_layer(number: int, textures: dict[int, Lease]) -> None:
            if port := ends.get(number):
                texels = transfer.read_texels(
                    device, [textures[n] for n in port.textures], port.layout
                )
                layers[port.name] = port.layout.unpack(texels).reshape(port.shape)

        problem = None
        try:
            results = run_plan(loaded, arguments, read_layer)
        except PrecisionError as error:
            problem, results = str(error), run_plan(loaded, arguments, check=False)
        return compare_layers(
            self.variant_for(feeds).graph,
            {name: np.asarray(feed) for name, feed in feeds.items()},
            plan,
            layers,
            {port.name: y.numpy() for port, y in zip(plan.outputs, results, strict=True)},
            renderer=device.renderer,
            tolerance=tolerance,
            problem=problem,
        )

    def export(self, folder: str | os.PathLike[str], **options: Any) -> Any:
        """Write the bundle that a web page loads. `glconv.web.export` has the options."""
        return import_module("glconv.web").export(self, folder, **options)

    def __repr__(self) -> str:
        inputs = ", ".join(f"{info.name}: {info.shape or '?'}" for info in self._inputs)
        return f"Model({inputs}; {self._latest.plan if self._latest else self.profile.name})"


def _in_own_type(info: TensorInfo, value: Value, floats: Array) -> Array:
    """An output in its declared type. A known one, such as a shape, never needs to be rounded."""
    if (known := build.array_of(value)) is not None:
        return known.astype(info.dtype)
    if np.dtype(info.dtype).kind in "iu" and not (np.abs(floats) <= MAX_INTEGER).all():
        raise LimitError(
            f"output {info.name!r} is {info.dtype}, but has NaNs or numbers past {MAX_INTEGER:,}, "
            "which a shader's floats round"
        )
    with np.errstate(over="ignore"):
        return floats.astype(info.dtype)


def _as_inputs(sample: Any) -> Sequence[Any]:
    return sample if isinstance(sample, tuple) else (sample,)


def _narrowed(info: TensorInfo, shape: Sequence[Any] | None) -> TensorInfo:
    """`info` with the sizes that `shape` fixes. None, -1 or a name leaves one as it is."""
    if shape is None:
        return info
    what = f"the shape of input {info.name!r}"
    declared = [None] * len(shape) if info.shape is None else info.shape
    sizes = [s if s is None or isinstance(s, str) else integer(what, s, least=-1) for s in shape]
    merged = [
        new if isinstance(new, int) and new >= 0 else old
        for old, new in zip(declared, sizes, strict=False)
    ]
    info.check((*merged, *sizes[len(merged) :]))
    check_shape(
        tuple(size if isinstance(size, int) else 1 for size in merged), f"input {info.name!r}"
    )
    return dataclasses.replace(info, shape=merged)
