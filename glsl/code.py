"""Statements in nested loops, with shared subexpressions, hoisting and no dead lines."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

IDENTIFIER = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_DRAFT_NAME = re.compile(r"\b(\w+)ǂ\d+")  # a letter to Python, and none to GLSL


def final_names(text: str) -> tuple[str, dict[str, str]]:
    """Number the names of each stem as they appear, so that dead code leaves no trace in them."""
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()

    def rename(found: re.Match[str]) -> str:
        if found[0] not in names:
            counts[stem := found[1]] += 1
            names[found[0]] = stem if counts[stem] == 1 else f"{stem}_{counts[stem]}"
        return names[found[0]]

    return _DRAFT_NAME.sub(rename, text), names


@dataclass
class _Line:
    text: str
    uses: list[str]
    defines: str | None = None
    """The name that justifies the line. A line without one always stays."""
    fetches: int = 0


@dataclass
class _Block:
    opening: str
    trips: int = 1
    is_usual: bool = True
    lines: list[_Line | _Block] = field(default_factory=list)
    known: dict[tuple[str, Hashable], str] = field(default_factory=dict)


class Code:
    """The functions of a shader, under construction."""

    def __init__(self) -> None:
        self._functions: list[_Block] = []
        self._open = [_Block("void main()")]
        self._depths: dict[str, int] = {}
        self._serials = itertools.count()
        self.iterations = 0
        """Of all loops together, as llvmpipe counts them."""

    def fresh_name(self, stem: str) -> str:
        return f"{stem}ǂ{next(self._serials)}"

    def depth(self, name: str) -> int:
        """How many loops lie round the definition of `name`."""
        return self._depths.get(name, 0)

    def let(
        self, kind: str, stem: str, expression: str, fetches: int = 0, purpose: Hashable = None
    ) -> str:
        """Name a value that never changes: once, and outside every loop that it can leave.

        Equal expressions with another `purpose` stay apart, as they may be equal only by chance.
        """
        uses = IDENTIFIER.findall(expression)
        depth = max([self._depths.get(use, 0) for use in uses], default=0)
        block = self._open[depth]
        if (key := (expression, purpose)) not in block.known:
            name = block.known[key] = self.fresh_name(stem)
            self._depths[name] = depth
            block.lines.append(_Line(f"{kind} {name} = {expression};", uses, name, fetches))
        return block.known[key]

    def declare(self, kind: str, stem: str, initial: str) -> str:
        """A variable to assign to. Pass it to `let` only once it has its last value."""
        name = self.fresh_name(stem)
        self._depths[name] = len(self._open) - 1
        self.do(f"{kind} {name} = {initial};")
        return name

    def do(self, statement: str) -> None:
        self._open[-1].lines.append(_Line(statement, IDENTIFIER.findall(statement)))

    @contextmanager
    def block(
        self, opening: str, counter: str, trips: int, is_usual: bool = True
    ) -> Iterator[None]:
        self._depths[counter] = len(self._open)
        self._open.append(_Block(opening, trips, is_usual))
        self.iterations += math.prod(block.trips for block in self._open)
        yield
        # Joining its parent only now puts the lines hoisted meanwhile before it.
        closed = self._open.pop()
        self._open[-1].lines.append(closed)

    @contextmanager
    def function(self, signature: str) -> Iterator[None]:
        caller, self._open = self._open, [_Block(signature)]
        yield
        self._functions.append(self._open[0])
        self._open = caller

    def render(self) -> tuple[str, set[str], int]:
        """The text, the names that it uses, and how many texels `main` fetches."""
        used: set[str] = set()

        def backwards(block: _Block, indent: str) -> tuple[list[str], int]:
            lines, fetches = [f"{indent}}}"], 0
            for line in reversed(block.lines):
                if isinstance(line, _Block):
                    inner, inner_fetches = backwards(line, indent + "    ")
                    lines += inner
                    fetches += inner_fetches
                elif line.defines is None or line.defines in used:
                    used.update(line.uses)
                    lines += [f"{indent}    {text}" for text in line.text.splitlines()[::-1]]
                    fetches += line.fetches
            used.update(IDENTIFIER.findall(block.opening))
            return [*lines, f"{indent}{block.opening} {{"], fetches * block.trips * block.is_usual

        rendered = [backwards(function, "") for function in (*self._functions, self._open[0])]
        text = "\n\n".join("\n".join(reversed(lines)) for lines, _ in rendered)
        return text, used, rendered[-1][1]
