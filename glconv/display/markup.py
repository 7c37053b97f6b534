"""Pieces of HTML. Whatever is not `Html` already is escaped, so that users' text stays text."""

from __future__ import annotations

import base64
import html
import io
import re
from collections.abc import Callable, Mapping

from glconv.display.tables import Table, format_cell
from glconv.errors import MissingExtraError

_LEFT = "text-align:left"
# Jupyter would otherwise typeset what lies between two dollar signs.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


class Html(str):
    __slots__ = ()


def join(*pieces: object) -> Html:
    return Html("".join(p if isinstance(p, Html) else html.escape(format_cell(p)) for p in pieces))


def tag(name: str, *children: object, **attributes: str) -> Html:
    """An element. Attributes that are empty are left out."""
    given = "".join(f' {key}="{html.escape(text)}"' for key, text in attributes.items() if text)
    return Html(f"<{name}{given}>{join(*children)}</{name}>")


def section(*children: object) -> Html:
    return Html(f'<div class="glconv {_NO_MATH}">{join(*children)}</div>')


def note(text: str) -> Html:
    return tag("p", tag("small", text))


def table(content: Table) -> Html:
    def row(cell: str, values: tuple[object, ...]) -> Html:
        return join(tag("tr", *(tag(cell, value, style=_LEFT) for value in values)), "\n")

    body = (row("td", values) for values in content.rows)
    whole = tag("table", tag("thead", row("th", content.headers)), tag("tbody", *body))
    return tag("div", whole, style="overflow-x:auto")


def facts(values: Mapping[str, object]) -> Html:
    rows = (
        tag("tr", tag("th", name, style=_LEFT), tag("td", value, style=_LEFT))
        for name, value in values.items()
    )
    return tag("table", *rows)


def image(png: bytes, description: str, height: int | None = None) -> Html:
    """An inline image. With a `height`, its pixels stay distinct however narrow the page is."""
    sharp = "image-rendering:pixelated;max-width:none"
    size = f' height="{height}" style="{sharp}"' if height else ""
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return Html(f'<img alt="{html.escape(description)}" src="{source}"{size}>')


def if_installed(draw: Callable[[], Html]) -> Html:
    """What `draw` makes or, if it lacks a package, how to install that."""
    try:
        return draw()
    except MissingExtraError as error:
        return note(f"No picture, as {error}.")


def shader(source: str, language: str) -> Html:
    from rich.console import Console  # noqa: PLC0415 - slow to import
    from rich.syntax import Syntax  # noqa: PLC0415

    console = Console(file=io.StringIO(), record=True, force_jupyter=False, soft_wrap=True)
    console.print(Syntax(source, language, theme="ansi_light").highlight(source.rstrip()))
    code = console.export_html(inline_styles=True, code_format="{code}")
    # Coloured spaces and underline colours would be most of a notebook's size.
    code = re.sub(r"<span[^>]*>(\s+)</span>|; text-decoration-color: #\w{6}", r"\1", code)
    style = "max-height:32em;overflow:auto;white-space:pre;background:#fafafa;color:#222"
    return tag("pre", Html(code), style=style)


def page(title: str, *body: object) -> str:
    style = (
        "body{font:14px system-ui,sans-serif;margin:1em min(2em,4vw)}p,h1{overflow-wrap:anywhere}"
        # A table scrolls under its heads, and a link leaves room for it above the row.
        "div:has(>table){max-height:75vh}thead th{position:sticky;top:0;background:#eee}"
        "tr:has(:target){background:#fff8c5}td :target{scroll-margin-top:70vh}"
        "table{border-collapse:collapse}"
        "td,th{padding:.25em .8em;border-bottom:1px solid #ddd}img{vertical-align:middle}"
    )
    meta = Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">')
    head = tag("head", meta, tag("title", title), tag("style", Html(style)))
    return f'<!doctype html>\n<html lang="en">{head}{tag("body", tag("h1", title), *body)}</html>\n'
