"""The functions in `functions/*.glsl`. A shader gets those that it calls."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

_IDENTIFIER = re.compile(r"(?<![\w.])[A-Za-z_]\w*")


@cache
def _functions() -> dict[str, tuple[str, list[str]]]:
    """Name -> (definition, names that it uses). Blank lines part the definitions in a file."""
    found = {}
    for file in files("glsl").joinpath("functions").iterdir():
        for definition in file.read_text(encoding="ascii").strip().split("\n\n"):
            name = re.findall(r"^\w+ (\w+)\(", definition, re.MULTILINE)[0]
            found[name] = definition, _IDENTIFIER.findall(re.sub("//.*", "", definition))
    return found


def definitions(names: Iterable[str]) -> list[str]:
    """The library functions among `names`, each after those that it calls."""
    ordered: dict[str, str] = {}

    def include(name: str) -> None:
        if name in _functions() and name not in ordered:
            definition, uses = _functions()[name]
            for use in uses:
                if use != name:
                    include(use)
            ordered[name] = definition

    for name in sorted(names):
        include(name)
    return list(ordered.values())
