"""What the shared options ask for: a model, its inputs, and the device to run it on."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from glconv.api.loading import load_network
from glconv.api.model import Model
from glconv.arrays import Array, Shape
from glconv.boxes import format_shape
from glconv.cli.files import ARRAY_SUFFIXES, read_arrays, split_name
from glconv.cli.normalisation import Normalisation
from glconv.cli.options import profiles_named
from glconv.engine.devices import Device
from glconv.engine.feeds import with_shape
from glconv.engine.ranges import by_size_name, graphs_for, largest, size_name, values_of
from glconv.errors import ArgumentError
from glconv.frontend.networks import Network, TensorInfo
from glconv.frontend.pixels import colour_type
from glconv.frontend.preprocessing import Preprocessing
from glconv.graph import Graph
from glconv.sizes.cases import Case, period_of
from glconv.target.plan import Plan
from glconv.target.profile import Profile
from glconv.web.options import checked_preprocessing
from glconv.web.samples import noise_of_type

T = TypeVar("T")
Declared = tuple[int | range, ...]


def _in_sets(pairs: Iterable[tuple[str, T]], option: str) -> list[dict[str, T]]:
    """Set `n` has the `n`th value given for each name. A name's only value is in every set."""
    values: dict[str, list[T]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    counts = {name: len(items) for name, items in values.items()}
    most = max(counts.values(), default=0)
    if set(counts.values()) - {1, most}:
        raise ArgumentError(f"{option} must give each input once or equally often, not {counts}")
    return [{name: items[n % len(items)] for name, items in values.items()} for n in range(most)]


@dataclass(frozen=True)
class Job:
    path: Path | str
    """It is a string if it is a name on the hub."""
    profile_names: Sequence[str]
    inputs: Sequence[str] = ()
    shapes: Sequence[tuple[str | None, Declared]] = ()
    samples: Sequence[str] = ()
    tuning: Path | None = None
    cut: Sequence[str] = ()
    backend: str | None = None
    index: int = 0
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    scale: float | None = None
    bgr: bool | None = None
    fit: str | None = None
    center_crop: tuple[float, ...] | None = None
    align: str | None = None
    filter: str | None = None
    fill: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        # A model can take long to load. Only a text with "=" needs its inputs' names to be read.
        for text in (*self.inputs, *self.samples):
            if "=" not in text and not os.path.isfile(path := Path(text).expanduser()):
                raise ArgumentError(f"there is no file {path}")

    @cached_property
    def profiles(self) -> list[Profile]:
        return profiles_named(self.profile_names)

    @property
    def profile(self) -> Profile:
        if len(self.profiles) > 1:
            raise ArgumentError(f"this command takes one --profile, not {len(self.profiles)}")
        return self.profiles[0]

    @property
    def normalisation(self) -> Normalisation:
        chosen = checked_preprocessing(
            mean=self.mean,
            std=self.std,
            bgr=self.bgr,
            fit=self.fit,
            fill=self.fill,
            filter=self.filter,
            center_crop=self.center_crop,
            align=self.align,
        )
        return Normalisation(chosen, self.scale)

    @property
    def preprocessing(self) -> Preprocessing:
        """The settings that were chosen, as `export` takes them."""
        types = (colour_type(x) for x in self.network.inputs if len(x.shape or ()) > 2)
        return self.normalisation.without_scale(next((x for x in types if "int" in x), "float32"))

    def device(self, profile: Profile) -> Device:
        return Device(profile, backend=self.backend, index=self.index)

    @cached_property
    def network(self) -> Network:
        outputs = [name for names in self.cut for name in names.split(",")]
        return load_network(self.path, outputs or None, self._shapes_to_trace)

    @property
    def _shapes_to_trace(self) -> dict[str | None, list[int | range | None]]:
        """One shape for each input that `--shape` names. A size that differs among them is open."""
        by_input: dict[str | None, list[Declared]] = {}
        for name, shape in self.shapes:
            by_input.setdefault(name, []).append(shape)
        return {
            name: [x[0] if len({*x}) == 1 else None for x in zip(*shapes, strict=False)]
            for name, shapes in by_input.items()
        }

    @cached_property
    def _declared(self) -> dict[str, TensorInfo]:
        return {info.name: info for info in self.network.inputs}

    @property
    def sources(self) -> list[Path]:
        """The files that the command reads."""
        fed = [split_name(text, self._declared)[1] for text in (*self.inputs, *self.samples)]
        return [Path(self.path), *fed, *map(Path, self.profile_names), *filter(None, [self.tuning])]

    @cached_property
    def shape_sets(self) -> list[dict[str, Declared]]:
        """The sizes that `--shape` gives. Naming an input again starts another set."""
        infos = self._declared
        unfixed = [name for name, info in infos.items() if info.fixed_shape is None] or [*infos]
        pairs = []
        for given, shape in self.shapes:
            name = given or (unfixed[0] if len(unfixed) == 1 else None)
            if name not in infos:
                raise ArgumentError(f"--shape must name one of the inputs {[*infos]}: NAME=SIZES")
            with_shape(infos[name], shape)
            pairs.append((name, shape))
        return _in_sets(pairs, "--shape") or [{}]

    def _info(self, name: str) -> TensorInfo:
        info, shape = self._declared[name], self.shape_sets[0].get(name)
        if not (info := with_shape(info, shape)).has_ranges or not self._cases:
            return info
        # An image is fitted to a size that the network takes.
        sizes = list(info.shape or ())
        for axis in range(len(sizes)):
            if (values := values_of(self._cases, size_name(name, axis))).size:
                sizes[axis] = range(values[0], values[-1] + 1, period_of(values))
        return dataclasses.replace(info, shape=sizes)

    @cached_property
    def _cases(self) -> list[Case[Graph]]:
        """The graphs for the ranges, if `--shape` and the model say all that they depend on."""
        infos = [with_shape(x, self.shape_sets[0].get(x.name)) for x in self.network.inputs]
        declared = {x.name: x.known_shape for x in infos if x.known_shape and not x.is_static}
        return graphs_for(self.network, declared, {}) if len(declared) == len(infos) else []

    def _read(self, text: str, unfed: Sequence[str]) -> dict[str, Array]:
        """Read one `[NAME=]FILE`. Arrays that have no name go to the `unfed` inputs, in order."""
        name, path = split_name(text, self._declared)
        inputs = f"the model's inputs are {[*self._declared]}"
        if not os.path.isfile(path):
            raise ArgumentError(f"there is no file {path}; {inputs}")
        names = unfed if name is None else [name]
        arrays = read_arrays(path) if path.suffix.lower() in ARRAY_SUFFIXES else None
        if arrays and name in arrays:
            return {name: arrays[name]}
        if arrays and name is None and arrays.keys() <= self._declared.keys():
            return arrays
        if not names:
            raise ArgumentError(f"no input is left for {path}: {inputs}")
        if arrays is None:
            from glconv.cli.images import read_image  # noqa: PLC0415 - slow to import

            return {names[0]: read_image(path, self._info(names[0]), self.normalisation)}
        is_unnamed = [*arrays] == [f"arr_{n}" for n in range(len(arrays))]
        if not 0 < len(arrays) <= (len(names) if is_unnamed or len(self._declared) == 1 else 0):
            raise ArgumentError(f"{path} holds {[*arrays]}, but {inputs}")
        return dict(zip(names, arrays.values(), strict=False))

    @cached_property
    def given(self) -> dict[str, Array]:
        """The inputs that are on the command line."""
        feeds: dict[str, Array] = {}

        def names_last(text: str) -> tuple[bool, bool]:
            name, path = split_name(text, self._declared)
            return name is None, path.suffix.lower() != ".npz"

        for text in sorted(self.inputs, key=names_last):
            found = self._read(text, [name for name in self._declared if name not in feeds])
            if twice := [name for name in found if name in feeds]:
                raise ArgumentError(f"input {twice[0]!r} is given twice")
            feeds |= found
        return feeds

    def complete(self, feeds: Mapping[str, Array], where: str = "") -> dict[str, Array]:
        if missing := [name for name in self._declared if name not in feeds]:
            raise ArgumentError(f"no file is given for the inputs {missing}: add {where}NAME=FILE")
        return dict(feeds)

    @cached_property
    def _samples(self) -> list[dict[str, Array]]:
        pairs = [
            item for text in self.samples for item in self._read(text, [*self._declared]).items()
        ]
        sets = _in_sets(pairs, "--samples")
        return [self.complete(self.given | sample, "--samples ") for sample in sets]

    def sizes(self, fixed: Mapping[str, Declared]) -> dict[str, Declared]:
        """A shape for every input: from `fixed`, its file, the model, a sample, or a batch of 1."""
        sizes: dict[str, Declared] = {}
        for name, info in self._declared.items():
            files = (feeds[name].shape for feeds in (self.given, *self._samples) if name in feeds)
            shape = fixed[name] if name in fixed else next(files, info.fixed_shape)
            shape = next(iter(info.usual_shapes), None) if shape is None else shape
            if shape is None and info.shape and len(info.shape) > 1:
                shape = dataclasses.replace(info, shape=[1, *info.shape[1:]]).fixed_shape
                shape = None if isinstance(info.shape[0], int) else shape
            if shape is None:
                example = format_shape(
                    [s if isinstance(s, int) else "?" for s in info.shape or "?"]
                )
                raise ArgumentError(
                    f"input {name!r} has open sizes: fill them in, with --shape {name}={example}"
                )
            sizes[name] = shape
        return sizes

    def _missing(self) -> list[tuple[TensorInfo, Shape]]:
        """The inputs with no file, each with its stand-in's shape: of a range, the largest."""
        sizes = self.sizes(self.shape_sets[0])
        missing = [info for name, info in self._declared.items() if name not in self.given]
        if static := [info.name for info in missing if info.is_static]:
            raise ArgumentError(f"the values of {static} shape the graph: add NAME=FILE for each")
        if not missing:
            return []
        known = {name: x.shape for name, x in self.given.items() if x.size > 1}
        static_values = {x.name: self.given[x.name] for x in self.network.inputs if x.is_static}
        own: Any = {n: x for n, x in (sizes | known).items() if n not in static_values}
        if any(isinstance(size, range) for size in by_size_name(own).values()):
            own = largest(graphs_for(self.network, own, static_values))
        return [(info, own[info.name]) for info in missing]

    @cached_property
    def feeds(self) -> dict[str, Array]:
        """The given inputs, and seeded noise for the others."""
        generator, feeds = np.random.default_rng(0), dict(self.given)
        for info, shape in self._missing():
            feeds[info.name] = noise_of_type(generator, shape, info.dtype)
        return feeds

    def model(self, device: Device | Profile | None, for_export: bool = False) -> Model:
        if len(self.shape_sets) > 1 and not for_export:
            raise ArgumentError("this command takes one --shape for each input")
        fed = {Path(text).suffix.lower() for text in (*self.inputs, *self.samples)}
        is_normalised = not self.normalisation.is_neutral
        if is_normalised and not for_export and fed and fed <= {*ARRAY_SUFFIXES}:
            raise ArgumentError("--mean, --std and --scale are for images: arrays go in unchanged")
        shapes = None if for_export else self.shape_sets[0]
        return Model(
            self.network, shapes=shapes, device=device, samples=self._samples, tuning=self.tuning
        )

    def plan(self, profile: Profile) -> Plan:
        """The model's plan for a profile. Making it needs no device."""
        model = self.model(profile)
        blanks = {i.name: np.broadcast_to(np.zeros((), i.dtype), s) for i, s in self._missing()}
        return model.variant_for(model.feeds([self.given | blanks])).plan
