"""The WebGL side of a manifest: textures, programs, passes, and what they need of a device."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from glconv.engine.targets import conversion_plan
from glconv.target.layout import Layout
from glconv.target.plan import Plan, Port
from glconv.target.profile import Profile
from glconv.web import images, overflow
from glconv.web.positions import position_runs
from glconv.webgl.formats import BITS, BYTES, FLOAT16, FLOAT32, Format
from glconv.webgl.layout import TextureLayout, in_textures, plain_layout
from glconv.webgl.pictures import SHOW
from glconv.webgl.plan import Draw, Texture, WebGlPlan
from glconv.webgl.profiles import WebGlProfile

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

# Below this many values, JavaScript repacks an input in less time than a draw takes.
_REPACK_ON_DEVICE = 2**16
# Desktop and phone profiles lay tensors out alike, so that their models can exchange them.
_TENSOR_TEXTURE_SIZE = 4096
# A phone's watchdog times each batch of draws that the driver is given, and not each draw.
_FETCHES_PER_BATCH = 2**27


class WebGLTables:
    """The textures and programs that all the WebGL plans of a bundle refer to by number."""

    def __init__(self) -> None:
        self.textures: list[Json] = []
        self.programs: dict[tuple[str, str], int] = {}
        self.constants: dict[str | None, tuple[int, Texture]] = {}

    def texture(self, texture: Texture, filter: str = "NEAREST") -> int:
        if texture.digest in self.constants:
            return self.constants[texture.digest][0]
        if texture.data is not None:
            self.constants[texture.digest] = len(self.textures), texture
        size = {"width": texture.width, "height": texture.height, "layers": texture.layers}
        self.textures.append({**size, "format": texture.format.name.upper(), "filter": filter})
        return len(self.textures) - 1

    def program(self, sources: tuple[str, str]) -> int:
        return self.programs.setdefault(sources, len(self.programs))


class WebGLWriter:
    """Describes one profile's plans, and notes what they really need of a device."""

    def __init__(self, tables: WebGLTables, profile: Profile, data_format: str | None) -> None:
        assert isinstance(profile, WebGlProfile)
        self.profile = profile
        self.digests: set[str | None] = set()
        """The digests of the constants that this profile reads."""
        self._tables = tables
        self._data_format = data_format
        self._limits: dict[str, int] = defaultdict(int)
        self._extensions = [_ALWAYS]
        # Only one size runs at a time, so the sizes share scratch textures of the same kind.
        self._scratch: dict[tuple[object, ...], list[int]] = defaultdict(list)
        self._scratch_in_use: Counter[tuple[object, ...]] = Counter()

    def needs(self) -> Json:
        """What a device must have to run the variants that were described."""
        return {
            "target": "webgl",
            "webgl": self.profile.webgl,
            "limits": dict(self._limits),
            "extensions": [
                sorted({tuple(names) for names in needs if names})
                for needs in zip(*self._extensions, strict=True)
            ],
        }

    def variant(self, plan: Plan) -> Json:
        self._scratch_in_use.clear()
        ids, passes = self._add(plan)
        passes, guard = self._guarded(plan, ids, passes)
        written = [self._output(port, [ids[n] for n in port.storage]) for port in plan.written]
        return {
            "inputs": [self._input(port, [ids[n] for n in port.storage]) for port in plan.inputs],
            "outputs": written,
            "passes": passes,
            **guard,
        }

    def _guarded(self, plan: Plan, ids: list[int], passes: list[Json]) -> tuple[list[Json], Json]:
        """`passes` with the scans for overflow between them, and the variant's entry for those."""
        guarded: list[Json] = []
        flag, flags, done = None, list[int](), 0
        for end, port in overflow.watched(plan):
            scan = overflow.scan(port, flag, self.profile)
            own, scanning = self._add(scan, [*(ids[n] for n in port.storage), *flags])
            guarded += passes[done:end] + scanning
            flag, flags, done = scan.outputs[0], [own[n] for n in scan.outputs[0].storage], end
        if flag is None:
            return passes, {}
        entry: Json = {"port": self._output(flag, flags), "alarm": []}
        if self.profile.webgl == 2:
            sources = self.profile.dialect.vertex_source, overflow.alarm_source(flag)
            alarm = {
                **guarded[-1],
                "program": self._tables.program(sources),
                "uniforms": [],
                "samplers": [["flag", flags[0]]],
                "target": self._texture(Texture(1, 1, 1, BYTES)),
                "region": [0, 0, 1, 1],
            }
            entry["alarm"].append(alarm)
        return guarded + passes[done:], {"overflow": entry}

    def _add(
        self, plan: Plan, source: Sequence[int] = (), target: Sequence[int] = ()
    ) -> tuple[list[int], list[Json]]:
        """The numbers of a plan's textures, and its passes.

        `source` and `target` are textures to use for its inputs and for its first output.
        """
        assert isinstance(plan, WebGlPlan)
        fed = [number for port in plan.inputs for number in port.storage]
        given = dict(zip(fed, source, strict=True)) if source else {}
        given |= dict(zip(plan.outputs[0].storage, target, strict=True)) if target else {}
        ids = [given[n] if n in given else self._texture(t) for n, t in enumerate(plan.storage)]
        passes, work = [], 0
        for step in plan.passes:
            passes.append(self._pass(step, plan, ids))
            if (work := work + step.work) >= _FETCHES_PER_BATCH:
                passes[-1]["flush"], work = True, 0
        return ids, passes

    def _need(self, limit: str, least: int) -> None:
        self._limits[limit] = max(self._limits[limit], least)

    def _texture(self, texture: Texture) -> int:
        self._need("MAX_TEXTURE_SIZE", max(texture.width, texture.height))
        self._extensions.append(_TO_SAMPLE.get(texture.format, _ALWAYS))
        if texture.data is not None:
            self.digests.add(texture.digest)
            return self._tables.texture(texture)
        kind = (texture.width, texture.height, texture.layers, texture.format)
        if self._scratch_in_use[kind] == len(self._scratch[kind]):
            self._scratch[kind].append(self._tables.texture(texture))
        self._scratch_in_use[kind] += 1
        return self._scratch[kind][self._scratch_in_use[kind] - 1]

    def _pass(self, step: Draw, plan: WebGlPlan, ids: Sequence[int]) -> Json:
        format = plan.storage[step.target].format
        self._extensions.append(_TO_DRAW.get(format, _ALWAYS))
        if step.blend:
            self._extensions.append(_TO_BLEND.get(format, _ALWAYS))
        self._need("MAX_TEXTURE_IMAGE_UNITS", len(step.inputs))
        self._need("MAX_FRAGMENT_UNIFORM_VECTORS", len(step.uniforms) // 4)
        if step.layout.layers > 1:
            self._need("MAX_DRAW_BUFFERS", step.layout.layers)
        return {
            "layer": step.layer,
            "program": self._tables.program((self.profile.dialect.vertex_source, step.source)),
            "uniforms": [json_number(value) for value in step.uniforms],
            "samplers": [[name, ids[texture]] for name, texture in step.inputs],
            "target": ids[step.target],
            "layers": step.layout.layers,
            "region": step.region,
            "blend": step.blend,
        }

    def _tensor_layout(self, port: Port) -> TextureLayout:
        """Row-major and lossless. Arrays travel in it too, so JavaScript only copies them."""
        size = min(self.profile.max_texture_size, _TENSOR_TEXTURE_SIZE)
        format = (
            self.profile.wide if self.profile.can_read(self.profile.wide) else self.profile.encoded
        )
        return plain_layout(port.shape, size, format)

    def _input(self, port: Port, textures: list[int]) -> Json:
        # A half-float device can sample the input's float32 textures, but not draw to them.
        drawable = in_textures(port.layout).with_format(self.profile.storage)
        drawn = textures
        if drawable != port.layout:
            drawn = [self._texture(Texture(*drawable.texture_size, drawable.format)) for _ in drawn]
        stand_ins = [pair for pair in zip(textures, drawn, strict=True) if pair[0] != pair[1]]

        plain, arriving, passes = self._tensor_layout(port), list[int](), list[Json]()
        if textures:
            plan = conversion_plan(plain, drawable, self.profile)
            ids, passes = self._add(plan, target=drawn)
            arriving = [ids[n] for n in plan.inputs[0].storage]
        is_large = math.prod(port.shape) >= _REPACK_ON_DEVICE
        described = {
            **_port(port),
            "array": (
                _transfer(plain, arriving, passes)
                if is_large and plain.format == FLOAT32
                else _transfer(port.layout, textures, [])
            ),
            "tensor": {
                "layout": _name_of(plain),
                "textures": arriving,
                "passes": passes,
                "standIns": stand_ins,
            },
        }
        if axes := images.image_axes(port.shape, self._data_format):
            _, passes = self._add(images.from_image(port, axes, self.profile), target=drawn)
            source = self._texture(Texture(0, 0, 1, BYTES))
            for step in passes:
                step["samplers"].append(["image", source])
            described["image"] = {"source": source, "passes": passes, "standIns": stand_ins}
        return described

    def _output(self, port: Port, textures: list[int]) -> Json:
        plain, leaving, passes = self._tensor_layout(port), list[int](), list[Json]()
        if textures:
            plan = conversion_plan(port.layout, plain, self.profile)
            ids, passes = self._add(plan, textures)
            leaving = [ids[n] for n in plan.outputs[0].storage]
        described = {
            **_port(port),
            "array": {
                **_transfer(plain, leaving, passes),
                "pixels": _PIXELS.get(plain.format, ["RGBA", "FLOAT"]),
            },
            "tensor": {
                "layout": _name_of(plain),
                "isHalf": in_textures(port.layout).format == FLOAT16,
            },
        }
        axes = images.image_axes(port.shape, self._data_format)
        if axes and images.is_picture(port.shape, axes, self.profile):
            described["image"] = self._picture(images.to_image(port, axes, self.profile), textures)
        return described

    def _picture(self, plan: Plan, source: list[int]) -> Json:
        assert isinstance(plan, WebGlPlan)
        picture = plan.storage[plan.passes[0].target]
        self._need("MAX_TEXTURE_SIZE", max(picture.width, picture.height))
        texture = self._tables.texture(picture, "LINEAR")
        _, passes = self._add(plan, source, [texture])
        show = {
            **passes[0],
            "program": self._tables.program(SHOW),
            "uniforms": [],
            "samplers": [["image", texture]],
            "target": None,
            "region": None,
        }
        return {
            "width": picture.width,
            "height": picture.height,
            "texture": texture,
            "passes": passes,
            "show": [show],
        }


def _port(port: Port) -> Json:
    return {"name": port.name, "shape": port.shape, "size": math.prod(port.shape)}


def _transfer(layout: Layout, textures: list[int], passes: list[Json]) -> Json:
    return {
        "textures": textures,
        "length": math.prod(layout.packed_shape),
        "runs": position_runs(layout),
        "passes": passes,
    }


def _name_of(plain: TextureLayout) -> str:
    """Two plain layouts of one shape are the same if they have the same name."""
    return " ".join(map(str, (plain.format.name, plain.parts, *plain.texture_size)))


def json_number(value: float) -> float | str:
    """JSON has no infinities, but a Float32Array reads them from text."""
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
