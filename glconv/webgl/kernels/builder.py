"""Collects the textures and draws that kernels ask for, within a profile's limits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div, format_shape
from glconv.errors import LimitError
from glconv.limits import check_draws, check_texture_bytes
from glconv.schedule.scheduler import Scheduler
from glconv.webgl.kernels.operands import Operand, Stored, Textures
from glconv.webgl.layout import Layout, addressing, default_lanes
from glconv.webgl.layout.addressing import Coordinates, Region
from glconv.webgl.profiles import Profile
from glsl import Shader, Template

Body = Callable[[Shader, Sequence[Coordinates]], Sequence[str]]
"""Writes the code for one fragment: given its texels' coordinates, it returns their values."""


class TooManyTextures(LimitError):
    """One fragment would read more textures than the profile has units."""


@dataclass(frozen=True)
class Sheet:
    """One part of a tensor, before it has a texture."""

    layout: Layout
    part: int
    values: Array | None
    """Of the whole tensor, if it is a constant."""


@dataclass(frozen=True)
class Draw:
    layer: str
    description: str
    template: Template
    target: int
    region: Region
    blend: bool


@dataclass
class Allowance:
    """The texture memory that a plan may still spend on speed."""

    spare_bytes: float
    scratch_bytes: int
    """What its largest layer needs anyway, and the others can use for nothing."""

    def take(self, weight_bytes: int, scratch_bytes: int) -> bool:
        price = weight_bytes + max(0, scratch_bytes - self.scratch_bytes)
        if price > self.spare_bytes:
            return False
        self.spare_bytes -= price
        self.scratch_bytes = max(self.scratch_bytes, scratch_bytes)
        return True


class Builder:
    def __init__(
        self,
        profile: Profile,
        scheduler: Scheduler | None = None,
        allowance: Allowance | None = None,
    ) -> None:
        self.profile = profile
        self.scheduler = scheduler or Scheduler({})
        self.allowance = allowance or Allowance(0, 0)
        self.sheets: list[Sheet] = []
        self.draws: list[Draw] = []
        self.is_for_gpu = False
        self.layer = ""
        self.format = profile.storage
        """Of the current layer's result."""

    def layout(
        self,
        shape: Sequence[int],
        lanes: Sequence[int],
        *,
        block: Sequence[int] | None = None,
        order: Sequence[int] | None = None,
        is_stacked: bool = False,
    ) -> Layout:
        size = self.profile.max_texture_size
        return Layout.of(
            shape, lanes, self.format, size, block=block, order=order, is_stacked=is_stacked
        )

    def layout_like(self, guide: Layout | None, shape: Shape) -> Layout:
        """A layout for `shape` with the lanes and order of `guide`, if that has the same rank."""
        if guide is None or len(guide.shape) != len(shape):
            return self.layout(shape, default_lanes(shape))
        return self.layout(shape, guide.lanes, order=guide.order)

    def allocate(self, layout: Layout, role: str = "x", values: Array | None = None) -> Stored:
        check_texture_bytes(layout.nbytes, f"a tensor of shape {layout.shape}")
        check_draws(layout.parts)
        first = len(self.sheets)
        self.sheets += [Sheet(layout, part, values) for part in range(layout.parts)]
        return Stored(layout, Textures(tuple(range(first, len(self.sheets)))), role)

    def store(self, operand: Operand, layout: Layout, role: str, exactly: bool = False) -> Stored:
        """`operand` in textures with the lanes of `layout`, by the cheapest way.

        With `exactly`, the host is asked for that very layout even if the lanes fit already.
        """

        def fits(stored: Stored | None) -> bool:
            have = stored.layout if stored else None
            return have is not None and (have.shape, have.lanes) == (layout.shape, layout.lanes)

        found = next(filter(fits, (operand.resolve(), *operand.copies)), None)
        if found is None or (exactly and found.layout != layout.with_format(found.layout.format)):
            found = operand.place(layout) or found
        if found is None:
            wanted = layout.with_format(self.profile.format(wide=operand.is_wide))
            found = self.copy(operand, wanted, "repack")
            operand.copies.append(found)
        found.textures.is_used = True
        return Stored(found.layout, found.textures, role)

    def copy(self, operand: Operand, layout: Layout, label: str) -> Stored:
        """Draw the values of `operand` in `layout`, whose shape may be a reshape of theirs."""
        source, target = operand.reshape(layout.shape), self.allocate(layout)

        def body(shader: Shader, texels: Sequence[Coordinates]) -> list[str]:
            return [source.read(shader, addressing.points_of(layout, texel)) for texel in texels]

        self.draw(target, f"{label} {format_shape(operand.shape)}", body)
        return target

    def draw(self, target: Stored, description: str, body: Body, blend: bool = False) -> None:
        """Fill `target`. `description` becomes a comment, so it must hold no user's text."""
        layout, tallest = target.layout, self.profile.max_texture_size // 2
        tallest -= tallest % layout.strip
        for part, sheet in enumerate(target.textures.ids):
            rows = ceil_div(layout.positions_in(part), layout.columns * layout.strip) * layout.strip
            tops = reversed(range(0, rows, tallest))
            pending = [Region(0, top, layout.columns, min(tallest, rows - top)) for top in tops]
            while pending:
                region = pending.pop()
                if not region.positions(layout, part):
                    continue
                template = self._generate(layout, part, region, body)
                if self._should_split(template, region, rows, layout.strip):
                    pending += region.halves(layout.strip)[::-1]
                else:
                    self.draws.append(Draw(self.layer, description, template, sheet, region, blend))
                check_draws(len(self.draws))

    def _generate(self, layout: Layout, part: int, region: Region, body: Body) -> Template:
        # On array textures, texelFetch has twice the rate of textureLod on NVIDIA's GPUs, and
        # two thirds of it on llvmpipe.
        shader = Shader(self.profile.dialect, texel_fetch=self.is_for_gpu)
        texels = addressing.fragment_texels(shader, layout, part, region)
        for texel, value in zip(texels, body(shader, texels), strict=True):
            addressing.write(shader, layout, region, texel, value)
        return shader.finish()

    def _should_split(self, template: Template, region: Region, rows: int, strip: int) -> bool:
        """A smaller region reads fewer parts of a split tensor, and each part costs a fetch."""
        sheets = template.samplers.values()
        if len(sheets) <= self.profile.texture_units:
            tensors = {sheet - self.sheets[sheet].part for sheet in sheets}
            return len(tensors) < len(sheets) and region.height > max(rows // 16, 32)
        if region.width * region.height == strip:
            raise TooManyTextures(
                f"layer {self.layer!r} reads {len(sheets)} textures at once, and profile "
                f"{self.profile.name} has {self.profile.texture_units} texture units"
            )
        return True


class Rehearsal(Builder):
    """Writes no shaders, so that the scheduler learns of all the jobs at little cost."""

    _least_draws = 0

    def draw(self, target: Stored, description: str, body: Body, blend: bool = False) -> None:
        self._least_draws += target.layout.parts
        check_draws(self._least_draws)
