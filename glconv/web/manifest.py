"""Describes plans as the JavaScript runtime reads them. docs/bundle.md has the format."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from glconv.web import images
from glconv.web.positions import position_runs
from glconv.web.weights import in_files, named_by_contents
from glconv.webgl.compiler import conversion_plan
from glconv.webgl.formats import BITS, BYTES, FLOAT16, FLOAT32, Format
from glconv.webgl.layout import Layout, plain_layout
from glconv.webgl.plan import Pass, Plan, Port, Texture
from glconv.webgl.profiles import Profile

VERSION = 1

Json = dict[str, Any]

_PIXELS = {BITS: ["RGBA_INTEGER", "UNSIGNED_INT"], BYTES: ["RGBA", "UNSIGNED_BYTE"]}
# For a context of WebGL1, then of WebGL2: extensions of which it needs at least one.
_Needs = tuple[list[str], list[str]]
_TO_SAMPLE: dict[Format, _Needs] = {
    FLOAT32: (["OES_texture_float"], []),
    FLOAT16: (["OES_texture_half_float"], []),
}
_TO_DRAW = {
    FLOAT32: (["WEBGL_color_buffer_float"], ["EXT_color_buffer_float"]),
    FLOAT16: (
        ["EXT_color_buffer_half_float"],
        ["EXT_color_buffer_float", "EXT_color_buffer_half_float"],
    ),
}
_TO_BLEND = {FLOAT32: (["EXT_float_blend"], ["EXT_float_blend"])}
_ALWAYS: _Needs = (["OES_vertex_array_object"], [])


@dataclass(frozen=True)
class ImageOptions:
    """How colours from 0 to 1 become a model's values, and its values colours."""

    mean: Sequence[float] = (0.0,)
    std: Sequence[float] = (1.0,)
    output_range: Sequence[float] = (0.0, 1.0)
    data_format: str | None = None


def describe(
    plans: Mapping[Profile, Sequence[Plan]], options: ImageOptions
) -> tuple[Json, dict[str, bytes]]:
    """The manifest and the weight files for each profile's plans, in order of preference."""
    tables = _Tables()
    writers = [_ProfileWriter(tables, profile, options) for profile in plans]
    profiles = [writer.describe(plans[writer.profile]) for writer in writers]

    # A device then downloads only what its own profile reads.
    by_readers: dict[tuple[bool, ...], list[Texture]] = defaultdict(list)
    for digest, (_, texture) in tables.constants.items():
        by_readers[tuple(digest in writer.digests for writer in writers)].append(texture)
    files: dict[str, bytes] = {}
    weights: list[Json] = []
    for readers, constants in by_readers.items():
        for group in in_files(constants):
            contents = tables.place(group, len(weights))
            files[name := named_by_contents("weights", contents)] = contents
            for profile, reads in zip(profiles, readers, strict=True):
                profile["weights"] += [len(weights)] * reads
            weights.append({"name": name, "bytes": len(contents)})
    manifest = {
        "glconv": VERSION,
        "weights": weights,
        "profiles": profiles,
        "textures": tables.textures,
        "programs": list(tables.programs),
    }
    return manifest, files


class _Tables:
    """The textures and programs that all the plans of a bundle refer to by number."""

    def __init__(self) -> None:
        self.textures: list[Json] = []
        self.programs: dict[tuple[str, str], int] = {}
        self.constants: dict[str | None, tuple[int, Texture]] = {}

    def texture(self, texture: Texture) -> int:
        if texture.digest in self.constants:
            return self.constants[texture.digest][0]
        if texture.data is not None:
            self.constants[texture.digest] = len(self.textures), texture
        size = {"width": texture.width, "height": texture.height, "layers": texture.layers}
        self.textures.append({**size, "format": texture.format.name.upper(), "filter": "NEAREST"})
        return len(self.textures) - 1

    def program(self, sources: tuple[str, str]) -> int:
        return self.programs.setdefault(sources, len(self.programs))

    def place(self, constants: Sequence[Texture], file: int) -> bytes:
        """The contents of a file with these constants, which are told where they lie."""
        pieces, offset = [], 0
        for texture in constants:
            assert texture.data is not None
            self.textures[self.constants[texture.digest][0]].update(file=file, offset=offset)
            pieces.append(texture.data.tobytes())
            offset += len(pieces[-1])
        return b"".join(pieces)


class _ProfileWriter:
    """Describes one profile's plans, and notes what they really need of a device."""

    def __init__(self, tables: _Tables, profile: Profile, options: ImageOptions) -> None:
        self.profile = profile
        self.digests: set[str | None] = set()
        self._tables = tables
        self._options = options
        self._limits: dict[str, int] = defaultdict(int)
        self._extensions = [_ALWAYS]

    def describe(self, plans: Sequence[Plan]) -> Json:
        variants = [self._variant(plan) for plan in plans]
        sizes = [
            {
                side: [
                    {"name": port["name"], "shape": port["shape"], "isImage": "image" in port}
                    for port in variant[side]
                ]
                for side in ("inputs", "outputs")
            }
            for variant in variants
        ]
        return {
            "name": self.profile.name,
            "webgl": self.profile.webgl,
            "limits": dict(self._limits),
            "extensions": [
                sorted({tuple(names) for names in needs if names})
                for needs in zip(*self._extensions, strict=True)
            ],
            "weights": [],
            "sizes": sizes,
            "variants": variants,
        }

    def _variant(self, plan: Plan) -> Json:
        ids, passes = self._add(plan)
        return {
            "inputs": [self._input(port, [ids[n] for n in port.textures]) for port in plan.inputs],
            "outputs": [
                self._output(port, [ids[n] for n in port.textures]) for port in plan.outputs
            ],
            "passes": passes,
        }

    def _add(self, plan: Plan, source: Sequence[int] = ()) -> tuple[list[int], list[Json]]:
        """The numbers of a plan's textures, and its passes. `source` is its first input."""
        given = dict(zip(plan.inputs[0].textures, source, strict=True)) if source else {}
        ids = [given[n] if n in given else self._texture(t) for n, t in enumerate(plan.textures)]
        return ids, [self._pass(step, plan, ids) for step in plan.passes]

    def _need(self, limit: str, least: int) -> None:
        self._limits[limit] = max(self._limits[limit], least)

    def _texture(self, texture: Texture) -> int:
        self._need("MAX_TEXTURE_SIZE", max(texture.width, texture.height))
        self._extensions.append(_TO_SAMPLE.get(texture.format, _ALWAYS))
        self.digests.add(texture.digest)
        return self._tables.texture(texture)

    def _pass(self, step: Pass, plan: Plan, ids: Sequence[int]) -> Json:
        format = plan.textures[step.target].format
        self._extensions.append(_TO_DRAW.get(format, _ALWAYS))
        if step.blend:
            self._extensions.append(_TO_BLEND.get(format, _ALWAYS))
        self._need("MAX_TEXTURE_SIZE", 2 * max(step.region[2:]))  # viewports reach as far
        self._need("MAX_TEXTURE_IMAGE_UNITS", len(step.samplers))
        self._need("MAX_FRAGMENT_UNIFORM_VECTORS", len(step.uniforms) // 4)
        if step.layout.layers > 1:
            self._need("MAX_DRAW_BUFFERS", step.layout.layers)
        return {
            "layer": step.layer,
            "program": self._tables.program((self.profile.dialect.vertex_source, step.source)),
            "uniforms": [_number(value) for value in step.uniforms],
            "samplers": [[name, ids[texture]] for name, texture in step.samplers],
            "target": ids[step.target],
            "layers": step.layout.layers,
            "region": step.region,
            "blend": step.blend,
        }

    def _input(self, port: Port, textures: list[int]) -> Json:
        described = _port(port, port.layout, textures)
        if axes := images.image_axes(port.shape, self._options.data_format):
            plan = images.from_image(port, axes, self.profile)
            ids, passes = self._add(plan)
            source = self._tables.texture(Texture(0, 0, 1, BYTES))
            for step in passes:
                step["samplers"].append(["image", source])
            described["image"] = {
                "source": source,
                "passes": passes,
                "textures": [ids[n] for n in plan.outputs[0].textures],
                "mean": self._options.mean,
                "std": self._options.std,
            }
        return described

    def _output(self, port: Port, textures: list[int]) -> Json:
        layout, leaving, passes = port.layout, textures, list[Json]()
        if textures and not self.profile.can_read(layout.format):
            layout = plain_layout(port.shape, layout.max_size, self.profile.readable(layout.format))
            plan = conversion_plan(port.layout, layout, self.profile)
            ids, passes = self._add(plan, textures)
            leaving = [ids[n] for n in plan.outputs[0].textures]
        self._extensions.append(_TO_DRAW.get(layout.format, _ALWAYS))  # reading needs a framebuffer
        pixels = _PIXELS.get(layout.format, ["RGBA", "FLOAT"])
        described = {**_port(port, layout, leaving), "passes": passes, "pixels": pixels}
        axes = images.image_axes(port.shape, self._options.data_format)
        if axes and (drawing := images.to_image(port, axes, self.profile)):
            described["image"] = self._picture(drawing, textures)
        return described

    def _picture(self, plan: Plan, source: list[int]) -> Json:
        _, (step,) = self._add(plan, source)
        texture = self._tables.textures[step["target"]]
        texture["filter"] = "LINEAR"
        show = {
            **step,
            "program": self._tables.program(images.SHOW),
            "uniforms": [],
            "samplers": [["image", step["target"]]],
            "target": None,
            "region": None,
        }
        return {
            "width": texture["width"],
            "height": texture["height"],
            "texture": step["target"],
            "passes": [step],
            "show": [show],
            "range": self._options.output_range,
        }


def _port(port: Port, layout: Layout, textures: list[int]) -> Json:
    return {
        "name": port.name,
        "shape": port.shape,
        "textures": textures,
        "length": math.prod(layout.packed_shape),
        "size": math.prod(port.shape),
        "runs": position_runs(layout),
    }


def _number(value: float) -> float | str:
    """JSON has no infinities, but a Float32Array reads them from text."""
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
