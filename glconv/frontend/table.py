"""Writes the manual's table of a format's operators."""

from __future__ import annotations

import inspect
from collections import defaultdict

from glconv.frontend.registry import OperatorTable


def operator_sections(operators: OperatorTable, prefix: str = "") -> str:
    """Markdown with a section for each file of converters, titled by the file's docstring."""
    sections: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, operator in sorted(operators.items()):
        title = (inspect.getmodule(operator.convert).__doc__ or "").partition(".")[0]
        static = ", ".join(f"`{role}`" for role in operator.static)
        sections[title][static, operator.note].append(name)
    lines = []
    for title, rows in sorted(sections.items()):
        lines += [
            "",
            f"## {prefix}{title}",
            "",
            "| operators | static inputs | notes |",
            "|---|---|---|",
        ]
        lines += [f"| {', '.join(names)} | {key[0]} | {key[1]} |" for key, names in rows.items()]
    return "\n".join(lines) + "\n"
