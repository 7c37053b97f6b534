"""A fragment shader under construction: loops, textures and outputs, in one dialect."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from glsl import library
from glsl.arithmetic import Arithmetic, Condition
from glsl.code import final_names
from glsl.dialects import Dialect
from glsl.index import Index
from glsl.link import UNIFORMS, Template, hidden, late_number, number, operand

__all__ = ["Condition", "Shader"]


class Shader(Arithmetic):
    """Collects code; `finish` gives a template, and `link` turns templates into programs."""

    number = staticmethod(number)
    operand = staticmethod(operand)
    hidden = staticmethod(hidden)

    def __init__(self, dialect: Dialect, texel_fetch: bool = False) -> None:
        """With `texel_fetch`, array textures are read by `texelFetch`."""
        super().__init__()
        self.dialect = dialect
        self._texel_fetch = texel_fetch
        self.memo: dict[Hashable, str] = {}
        """For callers: expressions that they would otherwise build again."""
        self._samplers: dict[int, tuple[str, str]] = {}
        self._outputs: list[str] = []
        self._is_guarded = False

    def splat(self, value: float) -> str:
        return f"vec4({number(value) if value else '0.0'})"

    def pixel(self, region: tuple[int, int, int, int]) -> str:
        """The fragment's position in its target, in a draw over (x, y, width, height)."""
        x, y, width, height = map(number, region)
        position = self.dialect.pixel.format(x=x, y=y, width=width, height=height)
        return self.let("vec2", "pixel", position)

    @contextmanager
    def loops(self, stems: Sequence[str], spans: Sequence[range]) -> Iterator[list[Index]]:
        """Nested loops, outermost first. A span of one value needs none."""
        with ExitStack() as stack:
            counters = []
            for stem, span in zip(stems, spans, strict=True):
                if len(span) == 1:
                    counters.append(Index(span.start))
                    continue
                name = self.fresh_name(stem)
                bound = f"{len(span)}.0" if self.dialect.constant_loops else number(len(span))
                opening = f"for (float {name} = 0.0; {name} < {bound}; {name} += 1.0)"
                stack.enter_context(self.block(opening, name, len(span)))
                counters.append(self.named_index(name, 0, len(span) - 1) + span.start)
            yield counters

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        """Code that few fragments run. Its fetches are not counted."""
        with self.block(f"if ({condition})", self.fresh_name("branch"), 1, is_usual=False):
            yield

    @contextmanager
    def function(self, signature: str) -> Iterator[None]:
        callers, self.memo = self.memo, {}
        with super().function(signature):
            yield
        self.memo = callers

    def sample(
        self,
        texture: int,
        kind: str,
        stem: str,
        column: Index,
        row: Index,
        layer: Index | None,
        margin: int = 0,
    ) -> str:
        """An expression for one texel. `kind` is the sampler's type and `stem` names it."""
        if texture not in self._samplers:
            self._samplers[texture] = self.fresh_name(f"{stem}_texture"), kind
        name = self._samplers[texture][0]
        if layer is not None and self._texel_fetch:
            corner = f"ivec2({self.sum(column + margin)}, {self.sum(row)})"
            at = self.let("ivec2", f"{stem}_at", corner)
            return f"texelFetch({name}, ivec3({at}, {self.name(layer, 'layer')}), 0)"
        across, down = late_number(f"{texture}.x"), late_number(f"{texture}.y")
        texel = self.let("vec2", f"{stem}_texel", f"vec2({across}, {down})")
        origin = self.let("vec2", f"{stem}_origin", f"vec2({number(margin + 0.5)}, 0.5) * {texel}")
        # Neighbours then differ by a single addition.
        steps = [0 if index.is_constant else index.offset for index in (column, row)]
        corner = f"vec2({self.name(column - steps[0])}, {self.name(row - steps[1])})"
        at = self.let("vec2", f"{stem}_at", f"{corner} * {texel} + {origin}")
        if any(steps):
            at = f"{at} + vec2({number(steps[0])}, {number(steps[1])}) * {texel}"
        if layer is None:
            return self.dialect.sample.format(sampler=name, at=at)
        return self.dialect.sample_array.format(
            sampler=name, at=at, layer=self.name(layer, "layer")
        )

    def guard_loops(self) -> None:
        """Discard the fragment if the driver has stopped running its loops, as llvmpipe does."""
        turns, turn = self.declare("float", "turns", "0.0"), self.fresh_name("turn")
        self.do(
            f"for (float {turn} = 0.0; {turn} < 999.0; {turn} += 1.0) {{\n"
            f"    if ({turn} > {hidden(1.5)}) break;\n    {turns} += 1.0;\n}}\n"
            f"if ({turns} < 1.5) discard;"
        )
        self._is_guarded = True

    def write(self, kind: str, value: str) -> None:
        """Send `value`, of type `kind`, to the next draw buffer."""
        index = len(self._outputs)
        self._outputs.append(self.dialect.output_declaration.format(index=index, type=kind))
        self.do(f"{self.dialect.output.format(index=index)} = {value};")

    def finish(self) -> Template:
        code, used, fetches = self.render()
        samplers = {key: pair for key, pair in self._samplers.items() if pair[0] in used}
        types = ["float", "int", *sorted({kind for _, kind in samplers.values()})]
        declarations = [
            *(f"precision highp {kind};" for kind in types),
            *(f"uniform {kind} {name};" for name, kind in samplers.values()),
            UNIFORMS + self.dialect.inputs,
            *self._outputs,
        ]
        sections = ["\n".join(filter(None, declarations)), *library.definitions(used), code]
        text, names = final_names("\n\n".join(sections) + "\n")
        return Template(
            version=self.dialect.version,
            text=text,
            samplers={names[name]: texture for texture, (name, _) in samplers.items()},
            fetches=fetches,
            iterations=self.iterations,
            is_guarded=self._is_guarded,
        )
