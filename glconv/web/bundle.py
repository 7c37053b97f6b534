"""`export`: everything that a web page needs to run a model."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape, as_array
from glconv.boxes import format_shape
from glconv.engine.runner import Runner
from glconv.engine.variants import Variant
from glconv.errors import ArgumentError, ArgumentTypeError, PrecisionError
from glconv.web import samples
from glconv.web.folder import MANIFEST, digest, write_folder
from glconv.web.images import image_axes
from glconv.web.manifest import ImageOptions, Json, describe
from glconv.web.weights import named_by_contents, with_half_weights
from glconv.webgl.emulation import check_plan
from glconv.webgl.plan import Plan
from glconv.webgl.profiles import Profile, ProfileLike, as_profile

HERE = Path(__file__).parent
CAPABILITY_PAGE = HERE / "capabilities.html"
"""A page that saves what a device can do, for `glconv.Profile.load`."""

DEFAULT_PROFILES = ("webgl2", "webgl2-mobile-f32")
"""These reach today's desktops and phones, in float32. Half floats have to be asked for."""

_SHIPPED = ("glconv.js", "glconv.d.ts", "index.html", "demo.js", CAPABILITY_PAGE.name)
# The self-check allows for the error that the emulator has too, up to this.
_MOST_EXCUSED = 0.1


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
    """What float16 weights change in the sample's outputs, as a fraction of their largest value."""
    sample_errors: Mapping[str, float]
    """The emulator's error on the sample, for each profile that it ran."""

    def __str__(self) -> str:
        size = sum(self.files.values()) / 2**20
        lines = [
            f"{self.folder}: {len(self.files)} files, {size:.2f} MiB",
            *map(str, self.variants),
        ]
        for profile, error in self.sample_errors.items():
            line = f"on {profile}, the sample is off by {error:.2g} of its largest output"
            advice = ": TOO MUCH for the self-check. `compare` names the layer"
            lines.append(line + advice * (error > _MOST_EXCUSED))
        if self.weight_error is not None:
            lines.append(f"float16 weights cause an error of {self.weight_error:.2g}")
        return "\n  ".join(lines)


def export(
    model: Runner,
    folder: str | os.PathLike[str],
    *,
    profiles: Sequence[ProfileLike] | None = None,
    shapes: Sequence[Any] | None = None,
    weights: str = "float32",
    sample: Any = None,
    mean: float | Sequence[float] = 0.0,
    std: float | Sequence[float] = 1.0,
    output_range: Sequence[float] = (0.0, 1.0),
    data_format: str | None = None,
) -> Exported:
    """Write a bundle with a plan for each of `profiles` and each of `shapes`.

    Without `profiles`, it is for the device that the model was compiled for, or if none was
    chosen, for "webgl2" and "webgl2-mobile-f32".

    Each entry of `shapes` is what `glconv.compile` takes as its `shapes`, or for a single input
    just its shape. `weights` is "float32" or "float16". `sample` is the input that ships for the
    self-check (an array, a tuple or a mapping); by default it is seeded noise.

    A page's image becomes `(colour - mean) / std`, with colours from 0 to 1, and `output_range`
    holds the output values that are drawn black and white. `data_format`, "NCHW" or "NHWC", is
    needed only where a shape could be either.
    """
    if not isinstance(model, Runner):
        raise ArgumentTypeError(f"export takes a compiled model, not {type(model).__name__}")
    if not isinstance(folder, str | os.PathLike):
        raise ArgumentTypeError(f"folder must be a path, not {type(folder).__name__}")
    if weights not in ("float32", "float16"):
        raise ArgumentError(f'weights is "float32" or "float16", not {weights!r}')
    options = _image_options(mean, std, output_range, data_format)
    given = None if sample is None else host_feeds(model, sample)
    variants = {p: _variants(model, p, shapes, given) for p in _in_preference(model, profiles)}
    exact = {profile: [variant.plan for variant in found] for profile, found in variants.items()}
    plans = exact
    if weights == "float16":
        plans = {profile: list(map(with_half_weights, found)) for profile, found in exact.items()}
    best = next(iter(plans))
    for plan in plans[best]:
        _check_channels(plan, options)

    feeds = given or samples.noise(model, _shapes_of(plans[best][0]))
    size = _size_of(feeds, plans[best])
    expected = samples.expected_outputs(model, variants[best][size].graph, exact[best][size], feeds)
    emulated = {
        profile: _run_sample(model, found[size], feeds)
        for profile, found in plans.items()
        if weights == "float16" or not profile.float32_targets
    }
    errors = {p.name: samples.largest_error(outputs, expected) for p, outputs in emulated.items()}
    weight_error = None
    if weights == "float16":
        # Half-float targets add noise of their own, so they serve only where there are no others.
        weight_error = max(
            samples.largest_error(emulated[p], _run_sample(model, exact[p][size], feeds))
            for p in [p for p in plans if p.float32_targets] or plans
        )

    manifest, files = describe(plans, options)
    arrays = [*(feeds[port.name] for port in plans[best][size].inputs), *expected]
    with np.errstate(over="ignore"):
        contents = b"".join(np.asarray(array, "<f4").tobytes() for array in arrays)
    files[name := named_by_contents("sample", contents)] = contents
    tolerances = [p.tolerance + min(errors.get(p.name, 0), _MOST_EXCUSED) for p in plans]
    manifest["sample"] = {"name": name, "size": size, "tolerances": tolerances}
    files = with_manifest(manifest, files)
    write_folder(Path(folder), files)
    return Exported(
        Path(folder),
        {name: len(contents) for name, contents in files.items()},
        tuple(
            ExportedVariant(p.name, _shapes_of(plan), len(plan.passes), len(plan.programs))
            for p, found in plans.items()
            for plan in found
        ),
        weight_error,
        errors,
    )


def with_manifest(manifest: Json, data: Mapping[str, bytes]) -> dict[str, bytes]:
    """All the files of a bundle, the manifest last."""
    files = {**data, **{name: (HERE / name).read_bytes() for name in _SHIPPED}}
    listed = {**manifest, "files": {name: digest(contents) for name, contents in files.items()}}
    return {**files, MANIFEST: json.dumps(listed, separators=(",", ":"), allow_nan=False).encode()}


def host_feeds(model: Runner, inputs: Any) -> dict[str, Array]:
    """An array, a tuple or a mapping of inputs, checked and by name."""
    feeds = model.feeds(inputs if isinstance(inputs, tuple) else (inputs,))
    return {name: np.asarray(feed) for name, feed in feeds.items()}


def _listed(value: Any, name: str) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        raise ArgumentTypeError(f"{name} must be a list, not {value!r}")
    if not value:
        raise ArgumentError(f"{name} is empty")
    return value


def _in_preference(model: Runner, profiles: Sequence[ProfileLike] | None) -> list[Profile]:
    if profiles is None:
        profiles = [model.profile] if model.has_chosen_device else DEFAULT_PROFILES
    wanted = _listed(profiles, "profiles")
    distinct = list(dict.fromkeys(map(as_profile, wanted)))
    if len({profile.name for profile in distinct}) < len(distinct):
        raise ArgumentError(f"profiles need names of their own: {[p.name for p in distinct]}")
    return sorted(distinct, key=lambda p: (p.webgl, p.float32_targets, p.max_block), reverse=True)


def _shapes_of(plan: Plan) -> dict[str, Shape]:
    return {port.name: port.shape for port in plan.inputs}


def _variants(
    model: Runner, profile: Profile, shapes: Any, sample: Mapping[str, Array] | None
) -> list[Variant]:
    static = [info.name for info in model.get_inputs() if info.is_static]
    if static and (sample is None or shapes is not None):
        raise ArgumentError(
            f"the values of {static} shape the graph: give them in sample=, and give no shapes="
        )
    if shapes is None:
        found = [
            model.variant_for(sample, profile)
            if sample
            else model.variant(model.sizes.shapes, profile)
        ]
    else:
        found = [model.variant(_as_shapes(entry), profile) for entry in _listed(shapes, "shapes")]
    for variant in found:
        check_plan(variant.plan, profile)
    return list({tuple(_shapes_of(variant.plan).values()): variant for variant in found}.values())


def _as_shapes(entry: Any) -> Any:
    is_one_shape = isinstance(entry, list | tuple) and all(np.ndim(size) == 0 for size in entry)
    return [entry] if is_one_shape else entry


def _size_of(feeds: Mapping[str, Array], plans: Sequence[Plan]) -> int:
    for size, plan in enumerate(plans):
        if all(feeds[port.name].shape == port.shape for port in plan.inputs):
            return size
    shapes = {name: feed.shape for name, feed in feeds.items()}
    raise ArgumentError(f"sample has the shapes {shapes}, which are not among shapes=")


def _run_sample(model: Runner, plan: Plan, feeds: Mapping[str, Array]) -> list[Array]:
    try:
        return samples.run_headless(model, plan, feeds)
    except PrecisionError as error:
        raise PrecisionError(
            f"nothing is exported, as the self-check's sample fails: {error}. "
            "If the sample is not like your inputs, export with sample="
        ) from error


def _numbers(value: Any, name: str, counts: tuple[int, ...]) -> tuple[float, ...]:
    numbers = as_array(value, name).ravel()
    if numbers.size not in counts or not np.isfinite(numbers).all():
        wanted = " or ".join(map(str, counts))
        raise ArgumentError(f"{name} must be {wanted} finite numbers, not {value!r}")
    return tuple(map(float, numbers))


def _image_options(mean: Any, std: Any, output_range: Any, data_format: Any) -> ImageOptions:
    options = ImageOptions(
        _numbers(mean, "mean", (1, 3, 4)),
        _numbers(std, "std", (1, 3, 4)),
        _numbers(output_range, "output_range", (2,)),
        data_format,
    )
    if 0 in options.std:
        raise ArgumentError(f"std must hold no zero, but is {std!r}")
    if len(set(options.output_range)) == 1:
        raise ArgumentError(f"output_range must be two different values, not {output_range!r}")
    if data_format not in (None, "NCHW", "NHWC"):
        raise ArgumentError(f'data_format is "NCHW" or "NHWC", not {data_format!r}')
    return options


def _check_channels(plan: Plan, options: ImageOptions) -> None:
    for port in plan.inputs:
        if axes := image_axes(port.shape, options.data_format):
            channels = port.shape[axes.channel]
            if {len(options.mean), len(options.std)} - {1, channels}:
                raise ArgumentError(
                    f"input {port.name!r} has {channels} channels, "
                    "so mean and std need that many numbers, or one"
                )
