"""`export`: everything that a web page needs to run a model."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import format_shape
from glconv.engine.feeds import as_inputs, checked_feeds
from glconv.engine.precision_search import Sample
from glconv.engine.runner import Runner
from glconv.engine.targets import as_profile, check_plan
from glconv.engine.variants import Sizes
from glconv.errors import ArgumentError, ArgumentTypeError, LimitError
from glconv.graph import Graph
from glconv.graph.sizing import at_sizes
from glconv.halves import HALF_TOLERANCE
from glconv.ops.arguments import real
from glconv.target.plan import Plan
from glconv.target.profile import Profile, ProfileLike
from glconv.web.compression import WEIGHT_TYPES
from glconv.web.folder import MANIFEST, digest, write_folder
from glconv.web.forms import Form, sample_sizes, sizes_taken
from glconv.web.labels import check_labels_fit
from glconv.web.manifest import describe
from glconv.web.max_size import forms_up_to
from glconv.web.module import module_files
from glconv.web.options import checked_labels, checked_preprocessing, image_options, ports_of
from glconv.web.own_settings import own_labels, own_shapes, settings_in_use
from glconv.web.roundings import Roundings
from glconv.web.samples import centre_tiles, feeds_from, made_tiles
from glconv.web.selfcheck import MOST_EXCUSED
from glconv.web.trial import Trial, first_answered
from glconv.web.weights import named_by_contents
from glconv.web.writer import Json
from glconv.webgpu.profiles import WebGpuProfile

HERE = Path(__file__).parent
CAPABILITY_PAGE = HERE / "capabilities.html"
"""A page that saves what a device can do, for `glconv.Profile.load`."""

DEFAULT_PROFILES = ("webgpu", "webgl2", "webgl2-mobile-f32")
"""These reach today's desktops and phones, in float32. Half floats have to be asked for."""

_SHIPPED = ("glconv.js", "glconv.d.ts", "index.html", "demo.js", CAPABILITY_PAGE.name)


@dataclass(frozen=True)
class ExportedVariant:
    """One plan of a bundle."""

    profile: str
    shapes: Mapping[str, Shape]
    passes: int
    programs: int

    def __str__(self) -> str:
        inputs = ", ".join(f"{name} {format_shape(shape)}" for name, shape in self.shapes.items())
        return f"{self.profile}, {inputs}: {self.passes} passes, {self.programs} programs"


@dataclass(frozen=True)
class Exported:
    """What `export` wrote."""

    folder: Path
    files: Mapping[str, int]
    """Names, and sizes in bytes."""
    variants: tuple[ExportedVariant, ...]
    weight_error: float | None
    """What rounded weights change in the sample's outputs, as a fraction of their largest value."""
    sample_errors: Mapping[str, float]
    """The emulator's error on the sample, for each profile that it ran."""
    left_out: Mapping[str, str]
    """The default profiles that the model cannot run on, each with the reason."""
    sizes_taken: str | None
    """With ranges or `max_size`, a sentence that says which sizes the bundle runs."""
    wider_weights: int
    """How many tensors of weights keep more bits than `weights` asks for."""
    has_only_noise: bool
    """Whether there was no real input to try rounded weights and half floats on."""
    is_sample_blank: bool
    """Whether the network finds so little in the sample that the self-check cannot fail."""
    preprocessing: Mapping[str, str]
    """If the model has preprocessing or labels of its own: what each port uses, and from where."""

    def __str__(self) -> str:
        size = sum(self.files.values()) / 2**20
        lines = [
            f"{self.folder}: {len(self.files)} files, {size:.2f} MiB",
            *map(str, self.variants),
            *filter(None, [self.sizes_taken]),
            *(f"{name}: {text}" for name, text in self.preprocessing.items()),
            *(
                f"{name} is left out, so pages use WebGL: {why}"
                for name, why in self.left_out.items()
            ),
        ]
        for profile, error in self.sample_errors.items():
            line = f"on {profile}, the sample is off by {error:.2g} of its outputs' scale"
            advice = ": TOO MUCH for the self-check. `compare` names the layer"
            lines.append(line + advice * (error > MOST_EXCUSED))
        if self.weight_error is not None:
            lines.append(f"rounding the weights causes an error of {self.weight_error:.2g}")
        if self.wider_weights:
            lines.append(f"{self.wider_weights} weight tensors keep more bits, for the tolerance")
        if self.is_sample_blank:
            lines.append(
                "the network finds nothing in the sample, so the self-check is inconclusive: "
                "give a sample that it answers"
            )
        if self.sample_errors and self.has_only_noise:
            lines.append(
                "the sample was noise or a drawing: give a real one, to measure what users see"
            )
        return "\n  ".join(lines)


def export(
    model: Runner,
    folder: str | os.PathLike[str],
    *,
    profiles: Sequence[ProfileLike] | None = None,
    shapes: Sequence[Any] | None = None,
    max_size: int | Sequence[int] | None = None,
    weights: str = "float32",
    weight_tolerance: float = HALF_TOLERANCE,
    sample: Any = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    output_range: Sequence[float] | None = None,
    data_format: str | None = None,
    bgr: bool | None = None,
    fit: str | None = None,
    center_crop: float | Sequence[float] | None = None,
    align: str | None = None,
    filter: str | None = None,
    fill: float | Sequence[float] | None = None,
    labels: Sequence[str] | None = None,
) -> Exported:
    """Write a bundle with a plan for each of `profiles` and each of `shapes`.

    Without `profiles`, it is for the device that the model was compiled for, or if none was
    chosen, for "webgpu", "webgl2" and "webgl2-mobile-f32". A model that only WebGL can run then
    goes without "webgpu", and the result says why.

    Each entry of `shapes` is what `glconv.compile` takes as its `shapes`, or for a single input
    just its shape. One plan serves all the sizes of a range.

    `weights` is "float32", which loses nothing, or "float16" or "int8", which round the weights
    that are wider. `sample` is the input that ships for the self-check
    (an array, a tuple or a mapping); by default it is noise or a drawing.
    Weights, and the layers of a half-float profile, keep more bits where that sample or the
    model's `samples` need them.
    `weight_tolerance` is the error that rounded weights may cause, as a fraction of the outputs.

    `max_size`, a height and a width, takes the place of `shapes`: one plan then runs every size of
    image up to it, and a local network runs larger ones in tiles.

    A page's image becomes `(colour - mean) / std`, with colours from 0 to 1, and `output_range`
    holds the output values that are drawn black and white. By default, floats run from 0 to 1 and
    bytes span their type. `data_format`, "NCHW" or "NHWC", is needed only where a shape could be
    either. With `bgr`, the model's images are blue, green, red. `fit` is "stretch", "contain" or
    "cover", and `fill` is the colour of the bars. `center_crop` is the share of the fitted image
    that is kept, `align` says where it lies, and `filter` is "bilinear" or "bicubic". `labels`
    names the classes. A model's own preprocessing and labels are the defaults of these.

    `mean` and `std` are refused if they turn a colour into a value that the input's type cannot
    hold, or leave it fewer than 16 levels. For a 16-bit quantised input or output, they and
    `output_range` are about the real numbers that it stands for. Another `fit` than the model's own
    also drops its centre crop and alignment. The number of `labels` must fit an output.

    "int8" gives the weights of convolutions and products a scale for each output channel, and
    rounds other large constants to float16. Biases, anchors, positions and indices are never
    rounded. A half-float profile that still misses its tolerance gets all its layers in float32.
    The self-check calls itself inconclusive if a device that draws nothing would pass it.
    """
    if not isinstance(model, Runner):
        raise ArgumentTypeError(f"export takes a compiled model, not {type(model).__name__}")
    if not isinstance(folder, str | os.PathLike):
        raise ArgumentTypeError(f"folder must be a path, not {type(folder).__name__}")
    if weights not in WEIGHT_TYPES:
        raise ArgumentError(f"weights is one of {', '.join(WEIGHT_TYPES)}, not {weights!r}")
    if not (tolerance := real("weight_tolerance", weight_tolerance)) > 0:
        raise ArgumentError(f"weight_tolerance must be positive, not {weight_tolerance!r}")
    chosen = checked_preprocessing(
        mean=mean,
        std=std,
        bgr=bgr,
        fit=fit,
        fill=fill,
        filter=filter,
        center_crop=center_crop,
        align=align,
    )
    options = image_options(chosen, output_range, data_format)
    classes = checked_labels(labels)
    given = None if sample is None else host_feeds(model, sample, any_shape=shapes is not None)
    statics = _statics(model, given)
    if max_size is None:
        forms, why_no_tiles = _forms(model, shapes, given, statics), None
    elif shapes is None:
        forms, why_no_tiles = forms_up_to(model, max_size, given, statics, data_format)
    else:
        raise ArgumentError("pass shapes or max_size, not both")
    exact = [form.case.result for form in forms]
    own_sizes = {n: x.shape for n, x in given.items() if n not in statics} if given else None
    size, values = sample_sizes(forms, own_sizes, may_crop=max_size is not None)
    is_open = bool(forms[size].case.region.values)
    options = dataclasses.replace(options, ports=ports_of(model.network))
    rooms = [{x.name: x.extents for x in graph.inputs} for graph in exact]
    for room in rooms:
        options.check_inputs(room)

    reference = at_sizes(exact[size], values) if is_open else exact[size]
    sampled_shapes = {x.name: x.shape for x in reference.inputs}
    check_labels_fit(classes, reference, model.network.outputs)
    if given:
        tiles, check = centre_tiles(given, sampled_shapes), None
    else:
        tiles, check = first_answered(reference, made_tiles(model, reference, options))
    feeds = feeds_from(tiles, reference)
    roundings = Roundings(model, Sample(reference, feeds), given is None, weights, tolerance)
    graphs = list(map(roundings.with_weights, exact))
    reference = at_sizes(graphs[size], values) if is_open else graphs[size]
    plans, left_out = _plans_by_profile(model, profiles, graphs, roundings)

    def tried() -> Trial:
        sampled = {profile: found[size] for profile, found in plans.items()}
        unrounded = None if weights == "float32" else exact[size]
        return Trial(model, reference, sampled, tiles, unrounded, values, check)

    trial = tried()
    # The search runs the reference, which cannot see inside a kernel. The device has the last word.
    if failed := [p for p, e in trial.errors.items() if p.rounds_results and e > p.tolerance]:
        everything = {value.name for graph in graphs for value in graph.values}
        plans |= {profile: _plans(model, profile, graphs, everything) for profile in failed}
        trial = tried()

    manifest, files = describe(plans, options, statics, forms=forms)
    if rule := ". ".join(text for text in (sizes_taken(forms), why_no_tiles) if text):
        manifest |= {"sizesTaken": rule, "hasMaxSize": max_size is not None}
    described, contents = trial.describe()
    files[name := named_by_contents("sample", contents)] = contents
    manifest["sample"] = {"name": name, "size": size, **described}
    if is_open:
        manifest["sample"]["shapes"] = [*sampled_shapes.values()]
    labelled = model.network.outputs if labels is None else []
    files = with_manifest({**manifest, "labels": classes or own_labels(labelled)}, files)
    write_folder(Path(folder), files)
    return Exported(
        Path(folder),
        {name: len(contents) for name, contents in files.items()},
        tuple(
            ExportedVariant(p.name, _shapes_of(plan), len(plan.passes), len(plan.programs))
            for p, found in plans.items()
            for plan in found
        ),
        trial.weight_error,
        {profile.name: error for profile, error in trial.errors.items()},
        left_out,
        rule or None,
        roundings.wider_weights,
        roundings.has_only_noise,
        any(described["isBlank"]),
        settings_in_use(model.get_inputs(), labelled, chosen, [] if rule else rooms),
    )


def with_manifest(manifest: Json, data: Mapping[str, bytes]) -> dict[str, bytes]:
    """All the files of a bundle, the manifest last."""
    shipped = {name: (HERE / name).read_bytes() for name in _SHIPPED}
    files = {**data, **shipped, **module_files(manifest)}
    listed = {**manifest, "files": {name: digest(contents) for name, contents in files.items()}}
    return {**files, MANIFEST: json.dumps(listed, separators=(",", ":"), allow_nan=False).encode()}


def host_feeds(model: Runner, inputs: Any, any_shape: bool = False) -> dict[str, Array]:
    """An array, a tuple or a mapping of inputs, checked and by name."""
    if any_shape:
        infos = [dataclasses.replace(info, shape=None) for info in model.get_inputs()]
        feeds = checked_feeds(infos, as_inputs(inputs))
    else:
        feeds = model.feeds(as_inputs(inputs))
    return {name: np.asarray(feed) for name, feed in feeds.items()}


def _listed(value: Any, name: str) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        raise ArgumentTypeError(f"{name} must be a list, not {value!r}")
    if not value:
        raise ArgumentError(f"{name} is empty")
    return value


def _plans_by_profile(
    model: Runner,
    profiles: Sequence[ProfileLike] | None,
    graphs: Sequence[Graph],
    roundings: Roundings,
) -> tuple[dict[Profile, list[Plan]], dict[str, str]]:
    """The plans, best profile first, and why any profile is left out."""
    is_default = profiles is None and not model.has_chosen_device
    if profiles is None:
        profiles = DEFAULT_PROFILES if is_default else [model.profile]
    plans, left_out = {}, {}
    for profile in _in_preference(profiles):
        try:
            plans[profile] = _plans(model, profile, graphs, roundings.wide_layers(profile))
        except (ArgumentError, LimitError) as error:
            # Every device with WebGPU has WebGL too, so the bundle reaches no fewer.
            if not (is_default and isinstance(profile, WebGpuProfile)):
                raise
            left_out[profile.name] = str(error)
    return plans, left_out


def _in_preference(profiles: Sequence[ProfileLike]) -> list[Profile]:
    wanted = _listed(profiles, "profiles")
    distinct = list(dict.fromkeys(map(as_profile, wanted)))
    if len({profile.name for profile in distinct}) < len(distinct):
        raise ArgumentError(f"profiles need names of their own: {[p.name for p in distinct]}")
    return sorted(distinct, key=lambda profile: profile.preference, reverse=True)


def _shapes_of(plan: Plan) -> dict[str, Shape]:
    return {port.name: tuple(map(int, port.shape)) for port in plan.inputs}


def _statics(model: Runner, sample: Mapping[str, Array] | None) -> dict[str, Array]:
    """The values of the inputs that shape the graph."""
    names = [info.name for info in model.get_inputs() if info.is_static]
    if names and sample is None:
        raise ArgumentError(f"the values of {names} shape the graph: give them in sample=")
    return {name: feed for name, feed in (sample or {}).items() if name in names}


def _forms(
    model: Runner, shapes: Any, sample: Mapping[str, Array] | None, statics: Mapping[str, Array]
) -> list[Form]:
    if shapes is None and not (shapes := own_shapes(model, sample)):
        feeds = {name: x.shape for name, x in sample.items()} if sample else None
        shapes = [model.variants.ranged(Sizes(feeds, {}) if feeds else model.sizes)]
    entries = (model.declared(_as_shapes(entry), statics) for entry in _listed(shapes, "shapes"))
    distinct = {tuple(entry.values()): entry for entry in entries}.values()
    return [Form(case) for entry in distinct for case in model.variants.cases(entry, statics)]


def _plans(
    model: Runner, profile: Profile, graphs: Sequence[Graph], wide: Collection[str]
) -> list[Plan]:
    plans = [model.variants.plan(graph, profile, for_gpu=True, wide=wide) for graph in graphs]
    for plan in plans:
        check_plan(plan, profile)
    return plans


def _as_shapes(entry: Any) -> Any:
    is_one_shape = isinstance(entry, list | tuple) and all(
        isinstance(size, range) or (not isinstance(size, list | tuple) and np.ndim(size) == 0)
        for size in entry
    )
    return [entry] if is_one_shape else entry
