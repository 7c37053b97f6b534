"""Describes plans as the JavaScript runtime reads them. docs/bundle.md has the format."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from glconv.arrays import Array
from glconv.graph.status import Status
from glconv.target.plan import Plan
from glconv.target.profile import Profile
from glconv.web.images import MAX_REDUCTION, image_axes
from glconv.web.options import ImageOptions
from glconv.web.webgl_manifest import WebGlWriter
from glconv.web.webgpu_manifest import WebGpuWriter
from glconv.web.weights import Weights
from glconv.web.writer import Json, Tables, Writer, json_number
from glconv.webgl.profiles import WebGlProfile
from glconv.webgpu.profiles import WebGpuProfile

VERSION = 2

_WRITERS: dict[type[Profile], type[Writer]] = {
    WebGlProfile: WebGlWriter,
    WebGpuProfile: WebGpuWriter,
}


def describe(
    plans: Mapping[Profile, Sequence[Plan]],
    options: ImageOptions,
    statics: Mapping[str, Array] | None = None,
) -> tuple[Json, dict[str, bytes]]:
    """The manifest and the weight files for each profile's plans, in order of preference.

    `statics` holds the values that the plans were made for, of the inputs that shape the graph.
    """
    tables: dict[type[Writer], Tables] = defaultdict(Tables)
    weights, profiles = Weights(), []
    for profile in plans:
        kind = _WRITERS[type(profile)]
        writer = kind(tables[kind], profile, options.data_format)
        variants = [writer.variant(plan) for plan in plans[profile]]
        for variant, plan in zip(variants, plans[profile], strict=True):
            _add_status(variant, plan.status)
            _add_defaults(variant, options, statics or {})
        profiles.append(
            {
                "name": profile.name,
                **writer.needs(),
                "sizes": list(map(_size, variants)),
                "variants": variants,
            }
        )
        for number, constant in writer.constants.items():
            tables[kind].storage[number]["recipe"] = weights.add(constant, profile.name)

    listed, files, files_of = weights.finish()
    for described in profiles:
        described["weights"] = files_of[described["name"]]
    manifest = {"glconv": VERSION, **listed, "profiles": profiles}
    for kind, table in tables.items():
        manifest |= zip(kind.table_names, (table.storage, list(table.programs)), strict=True)
    return manifest, files


def _add_status(variant: Json, status: Status | None) -> None:
    """A writer describes a plan's status as its last output, which the page must not see."""
    if status is None:
        return
    port, messages = variant["outputs"].pop(), [check.message for check in status.checks]
    variant["status"] = {"port": port, "checks": messages, "trims": status.trims}
    trimmed = {trim.output for trim in status.trims}
    for output in variant["outputs"]:
        if output["name"] in trimmed:
            output.pop("image", None)


def _add_defaults(variant: Json, options: ImageOptions, statics: Mapping[str, Array]) -> None:
    """Add what the user chose at export, which is the same for every target."""
    variant["statics"] = [
        {"name": name, "values": [json_number(float(value)) for value in values.flat]}
        for name, values in statics.items()
    ]
    for port in variant["inputs"]:
        if "image" in port:
            mean, std = options.mean_and_std(port["name"])
            axes = image_axes(port["shape"], options.data_format)
            assert axes is not None
            port["image"] |= {
                "size": [port["shape"][axes.column], port["shape"][axes.row]],
                "maxReduction": MAX_REDUCTION,
                "isWhole": options.takes_whole_numbers(port["name"]),
                "mean": mean,
                "std": std,
                "bgr": options.bgr,
                "fit": options.fit,
                "fill": options.fill,
            }
    for port in variant["outputs"]:
        if "image" in port:
            port["image"] |= {"range": options.range_of(port["name"]), "bgr": options.bgr}


def _size(variant: Json) -> Json:
    """An entry of `model.sizes`."""
    return {
        side: [
            {"name": port["name"], "shape": port["shape"], "isImage": "image" in port}
            for port in variant[side]
        ]
        for side in ("inputs", "outputs")
    }
