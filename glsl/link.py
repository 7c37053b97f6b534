"""Turns templates into programs, and lets those that differ only in numbers share one.

A number that is the same for all who share a program is a literal. The others go into one
uniform array, `u`. So a lone layer gets plain code, and a network compiles few programs.
"""

from __future__ import annotations

import math
import re
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# Marks are not ASCII, so they cannot occur in GLSL.
_MARKED = re.compile("⟨([^⟩]*)⟩")
UNIFORMS = "¤"


def number(value: float) -> str:
    """A number in a template that may become a uniform."""
    return f"⟨{float(value)!r}⟩"


def hidden(value: float) -> str:
    """A number that is always a uniform, so that no compiler can reason about it."""
    return f"⟨!{float(value)!r}⟩"


def operand(value: float) -> str:
    """As `number`, for arithmetic on data, but a compiler sees no zero and no extreme value.

    It would drop `x * 0` and with it a NaN, leave `x / 0` undefined, and merge two huge factors.
    """
    return number(value) if 1e-12 < abs(value) < 1e12 else hidden(value)


def late_number(key: str) -> str:
    """A number whose value comes only with `link`."""
    return f"⟨@{key}⟩"


@dataclass(frozen=True)
class Template:
    """A fragment shader whose numbers are still open."""

    version: str
    text: str
    samplers: Mapping[str, int]
    """Sampler names in order of declaration, and the caller's keys for their textures."""
    fetches: int
    iterations: int
    is_guarded: bool


@dataclass(frozen=True)
class Program:
    source: str
    uniforms: tuple[float, ...]
    """The values of `uniform vec4 u[]` for one template."""


def link(
    templates: Sequence[Template],
    headers: Sequence[str],
    late: Mapping[str, float],
    max_uniform_vectors: int,
) -> list[Program]:
    """A program for each template. `headers` become comments, so they must be trusted text."""
    groups: dict[tuple[tuple[str, ...], tuple[bool, ...]], list[int]] = defaultdict(list)
    numbers = []
    for position, template in enumerate(templates):
        pieces = _MARKED.split(template.text)
        marks = pieces[1::2]
        groups[tuple(pieces[::2]), tuple(mark[0] == "!" for mark in marks)].append(position)
        numbers.append([late[m[1:]] if m[0] == "@" else float(m.lstrip("!")) for m in marks])

    programs: dict[int, Program] = {}
    pending = list(groups.items())
    while pending:
        form, members = pending.pop()
        body, columns = _fill(*form, [numbers[member] for member in members])
        vectors = -(-len(columns) // 4)
        if vectors > max_uniform_vectors and len(members) > 1:
            half = len(members) // 2
            pending += [(form, members[:half]), (form, members[half:])]
            continue
        others = len({headers[member] for member in members}) - 1
        header = headers[members[0]] + (f" (and {others} more, by uniforms)" if others else "")
        body = body.replace(UNIFORMS, f"uniform vec4 u[{vectors}];\n" if vectors else "")
        source = f"{templates[members[0]].version}\n// {header}\n" + re.sub("\n\n\n+", "\n\n", body)
        for place, member in enumerate(members):
            values = [column[place] for column in columns] + [0.0] * (-len(columns) % 4)
            programs[member] = Program(source, tuple(values))
    return [programs[position] for position in range(len(templates))]


def _fill(
    fragments: Sequence[str], are_hidden: Sequence[bool], rows: Sequence[Sequence[float]]
) -> tuple[str, list[tuple[float, ...]]]:
    """The shared text, and for each uniform component its value in every row."""
    slots: dict[str, tuple[int, tuple[float, ...]]] = {}
    text = [fragments[0]]
    columns = zip(*rows, strict=True)
    for column, is_hidden, following in zip(columns, are_hidden, fragments[1:], strict=True):
        # GLSL has no literal for an infinity or a NaN.
        if len(set(column)) == 1 and math.isfinite(column[0]) and not is_hidden:
            text[-1] = _append_literal(text[-1], column[0], following)
        else:
            slot, _ = slots.setdefault(repr(column), (len(slots), column))
            text.append(f"u[{slot // 4}].{'xyzw'[slot % 4]}")
        text.append(following)
    return "".join(text), [column for _, column in slots.values()]


def _append_literal(text: str, value: float, following: str) -> str:
    is_last_term = text.endswith(" + ") and following[:1] in ";,)"
    if (is_last_term and value == 0) or (text.endswith(" * ") and value == 1):
        return text[:-3]
    if is_last_term and value < 0:
        return f"{text[:-3]} - {literal(-value)}"
    return text + literal(value)


def literal(value: float) -> str:
    """A finite number that stays in the text: the shortest that reads back as the same float32."""
    if value.is_integer() and abs(value) < 1e9:
        return f"{value:.1f}"
    bits = struct.pack("f", value)
    single = struct.unpack("f", bits)[0]
    candidates = (f"{single:.{digits}g}" for digits in (6, 7, 8))
    exact = (c for c in candidates if abs(float(c)) < 3.4e38 and struct.pack("f", float(c)) == bits)
    text = next(exact, f"{single:.9g}")
    return text if "." in text or "e" in text else f"{text}.0"
