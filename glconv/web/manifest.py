"""Describes plans as the JavaScript runtime reads them. docs/bundle.md has the format."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from glconv.arrays import Array
from glconv.sizes.formulas import Formulas
from glconv.target.plan import Plan
from glconv.target.profile import Profile
from glconv.web.forms import Form
from glconv.web.options import ImageOptions
from glconv.web.webgl_manifest import WebGlWriter
from glconv.web.webgpu_manifest import WebGpuWriter
from glconv.web.weights import Weights
from glconv.web.writer import Json, Tables, Writer
from glconv.webgl.profiles import WebGlProfile
from glconv.webgpu.profiles import WebGpuProfile

VERSION = 4

_SHOWN = ("name", "shape", "scale", "zeroPoint", "signatureName")
"""The fields of a port that `model.sizes` repeats."""
_WRITERS: dict[type[Profile], type[Writer]] = {
    WebGlProfile: WebGlWriter,
    WebGpuProfile: WebGpuWriter,
}


def describe(
    plans: Mapping[Profile, Sequence[Plan]],
    options: ImageOptions,
    statics: Mapping[str, Array] | None = None,
    is_probe: bool = False,
    forms: Sequence[Form] = (),
) -> tuple[Json, dict[str, bytes]]:
    """The manifest and the weight files for each profile's plans, in order of preference.

    `statics` holds the values that the plans were made for, of the inputs that shape the graph.
    A bundle that `is_probe` is for comparing layers: it trims no output, and no overflow fails it.
    `forms` has the form of each plan of a profile, if any has open sizes.
    """
    tables: dict[type[Writer], Tables] = defaultdict(Tables)
    weights, profiles = Weights(), []
    for profile in plans:
        kind = _WRITERS[type(profile)]
        writer = kind(tables[kind], profile, options)
        variants = [writer.variant(plan, statics or {}, is_probe) for plan in plans[profile]]
        profiles.append(
            {
                "name": profile.name,
                **writer.needs(),
                "sizes": list(map(_size, variants)),
                "variants": [_encoded(*pair) for pair in zip_longest(variants, forms)],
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


def _encoded(variant: Json, form: Form | None) -> Json:
    if form is None or (entry := form.entry()) is None:
        return variant
    formulas = Formulas()
    encoded: Json = formulas.encoded({**variant, "open": entry})
    encoded["open"]["formulas"] = formulas.entries
    return encoded


def _size(variant: Json) -> Json:
    """An entry of `model.sizes`. JSON has an `Extent` as its room."""
    return {
        side: [
            {**{key: port[key] for key in _SHOWN if key in port}, "isImage": "image" in port}
            for port in variant[side]
        ]
        for side in ("inputs", "outputs")
    }
