"""The WebGL side of a manifest: textures, programs, passes, and what they need of a device."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

from glconv.engine.targets import conversion_plan
from glconv.target.layout import Layout
from glconv.target.plan import Port
from glconv.target.profile import Profile
from glconv.web import images, overflow
from glconv.web.images import ImageAxes
from glconv.web.options import ImageOptions
from glconv.web.writer import (
    Json,
    Tables,
    Writer,
    json_number,
    packing_entry,
    port_entry,
    tensor_entry,
)
from glconv.webgl.formats import BITS, BYTES, FLOAT16, FLOAT32, UNIFORMS, Format
from glconv.webgl.layout import TextureLayout, in_textures, plain_layout
from glconv.webgl.pictures import SHOW
from glconv.webgl.plan import Draw, Texture, WebGlPlan
from glconv.webgl.profiles import WebGlProfile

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
_REPACK_ON_DEVICE = 2**13
# Desktop and phone profiles lay tensors out alike, so that their models can exchange them.
_TENSOR_TEXTURE_SIZE = 4096


class WebGlWriter(Writer):
    table_names: ClassVar = ("textures", "programs")
    batch_work: ClassVar = 2**27

    profile: WebGlProfile

    def __init__(self, tables: Tables, profile: Profile, options: ImageOptions) -> None:
        super().__init__(tables, profile, options)
        self._extensions = [_ALWAYS]

    def needs(self) -> Json:
        return {
            "target": "webgl",
            "webgl": self.profile.webgl,
            "limits": dict(self._limits),
            "extensions": [
                sorted({tuple(names) for names in needs if names})
                for needs in zip(*self._extensions, strict=True)
            ],
        }

    def _overflow(self, flag: Port, storage: list[int]) -> Json:
        has_queries = self.profile.webgl == 2
        alarm = self._add(overflow.alarm(flag, self.profile), storage)[1] if has_queries else []
        return {**super()._overflow(flag, storage), "alarm": alarm}

    def _work(self, step: Draw) -> int:
        return step.work

    def _entry(self, storage: Texture) -> Json:
        if storage.format != UNIFORMS:
            self._need("MAX_TEXTURE_SIZE", max(storage.width, storage.height))
        self._extensions.append(_TO_SAMPLE.get(storage.format, _ALWAYS))
        size = {"width": storage.width, "height": storage.height, "layers": storage.layers}
        return {**size, "format": storage.format.name.upper(), "filter": "NEAREST"}

    def _pass(
        self, step: Draw, plan: WebGlPlan, ids: Sequence[int], page: Mapping[str, int]
    ) -> Json:
        format = plan.storage[step.target].format
        self._extensions.append(_TO_DRAW.get(format, _ALWAYS))
        if step.blend:
            self._extensions.append(_TO_BLEND.get(format, _ALWAYS))
        self._need("MAX_TEXTURE_IMAGE_UNITS", len(step.samplers))
        self._need("MAX_FRAGMENT_UNIFORM_VECTORS", len(step.uniforms) // 4)
        if step.layout.layers > 1:
            self._need("MAX_DRAW_BUFFERS", step.layout.layers)
        return {
            "layer": step.layer,
            "program": self._tables.program((self.profile.dialect.vertex_source, step.source)),
            "uniforms": [json_number(value) for value in step.uniforms],
            "samplers": [*((name, ids[texture]) for name, texture in step.samplers), *page.items()],
            **({"block": step.block._replace(buffer=ids[step.block.buffer])} if step.block else {}),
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

    def _input(self, port: Port, textures: list[int], axes: ImageAxes | None) -> Json:
        # A half-float device can sample the input's float32 textures, but not draw to them.
        drawable = in_textures(port.layout).with_format(self.profile.storage)
        drawn = textures
        if drawable != port.layout:
            drawn = [self._number(Texture(*drawable.texture_size, drawable.format)) for _ in drawn]
        stand_ins = [pair for pair in zip(textures, drawn, strict=True) if pair[0] != pair[1]]

        plain, arriving, passes = self._tensor_layout(port), list[int](), list[Json]()
        if textures:
            plan = conversion_plan(plain, drawable, self.profile)
            ids, passes = self._add(plan, target=drawn)
            arriving = [ids[n] for n in plan.inputs[0].storage]
        is_large = math.prod(port.shape) >= _REPACK_ON_DEVICE
        described = {
            **port_entry(port),
            "array": (
                _transfer(plain, arriving, passes)
                if is_large and plain.format == FLOAT32
                else _transfer(port.layout, textures, [])
            ),
            "tensor": {
                **_tensor(plain, port),
                "textures": arriving,
                "passes": passes,
                "standIns": stand_ins,
            },
        }
        if axes:
            source = self._number(Texture(0, 0, 1, BYTES))
            plan = images.from_image(port, axes, self.profile)
            described["image"] = {
                "source": source,
                "passes": self._add(plan, target=drawn, image=source)[1],
                "standIns": stand_ins,
                **self._image_defaults(port, axes),
            }
        return described

    def _output(self, port: Port, textures: list[int], axes: ImageAxes | None) -> Json:
        plain, leaving, passes = self._tensor_layout(port), list[int](), list[Json]()
        if textures:
            plan = conversion_plan(port.layout, plain, self.profile)
            ids, passes = self._add(plan, textures)
            leaving = [ids[n] for n in plan.outputs[0].storage]
        described = {
            **port_entry(port),
            "array": {
                **_transfer(plain, leaving, passes),
                "pixels": _PIXELS.get(plain.format, ["RGBA", "FLOAT"]),
            },
            "tensor": {**_tensor(plain, port), "isHalf": port.layout.is_half},
        }
        if axes:
            described["image"] = self._picture(port, textures, axes)
        return described

    def _picture(self, port: Port, source: list[int], axes: ImageAxes) -> Json:
        plan = images.to_image(port, axes, self.profile)
        assert isinstance(plan, WebGlPlan)
        picture = plan.storage[plan.passes[0].target]
        texture = self._tables.add({**self._entry(picture), "filter": "LINEAR"})
        _, passes = self._add(plan, source, [texture])
        show = {
            "layer": port.name,
            "program": self._tables.program(SHOW),
            "uniforms": [],
            "samplers": [["image", texture]],
            "target": None,
            "layers": 1,
            "region": None,
            "blend": False,
        }
        return {
            "texture": texture,
            "passes": passes,
            "show": [show],
            **self._picture_defaults(port, axes),
        }


def _transfer(layout: Layout, textures: list[int], passes: list[Json]) -> Json:
    packing, own = packing_entry(layout), in_textures(layout)
    if own.is_open and own.strip > 1:
        packing["places"]["sheet"] = [own.columns, own.strip, own.width, own.margin]
    return {**packing, "textures": textures, "passes": passes}


def _tensor(plain: TextureLayout, port: Port) -> Json:
    words = plain.format.name, plain.parts, *plain.texture_size
    return tensor_entry(plain, port.shape, " ".join(map(str, words)))
