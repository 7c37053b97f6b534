"""Results go to stdout, as text or JSON, and progress and errors to stderr."""

from __future__ import annotations

import functools
import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from glconv.display.tables import Table, format_cell
from glconv.errors import Error

if TYPE_CHECKING:
    from rich.console import Console

Say = Callable[[str], object]

_UNWRAPPED = 10_000


def printable(text: str) -> str:
    """Make text safe to print: names may hold escape sequences or letters the terminal lacks."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _console(stderr: bool = False) -> Console:
    from rich.console import Console  # noqa: PLC0415 - slow to import

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _UNWRAPPED  # one line a row, for grep
    return console


def print_text(text: str = "", colour: str | None = None) -> None:
    click.secho(printable(text), fg=colour)


def print_table(content: Table) -> None:
    from rich import box, table  # noqa: PLC0415

    shown = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, header in enumerate(content.headers):
        is_numeric = any(type(row[number]) in (int, float) for row in content.rows)
        shown.add_column(
            printable(header), justify="right" if is_numeric else "left", overflow="fold"
        )
    for row in content.rows:
        shown.add_row(*(printable(format_cell(cell)) for cell in row))
    _console().print(shown)
    print_text()


def print_shader(source: str, language: str) -> None:
    from rich.syntax import Syntax  # noqa: PLC0415

    console = _console()
    if console.is_terminal:
        console.print(Syntax(source, language, theme="ansi_dark").highlight(source), soft_wrap=True)
    else:
        click.echo(source, nl=False)


def _strict(value: Any) -> Any:
    """JSON has no NaN and no infinity, so they become strings that `Number` and `float` read."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def print_json(value: Any) -> None:
    click.echo(json.dumps(_strict(value), indent=2, allow_nan=False))


@contextmanager
def progress() -> Iterator[Say]:
    """Yields a function that reports progress, beside a spinner or as the lines of a log."""
    if not sys.stderr.isatty():
        yield lambda text: click.echo(f"{printable(text)}...", err=True)
        return
    from rich.text import Text  # noqa: PLC0415

    with _console(stderr=True).status("", refresh_per_second=4) as status:
        yield lambda text: status.update(Text(printable(text)))


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--browser` may go without a name, so it must not take a file that follows for one."""
        words = [
            "--browser=chromium" if word == "--browser" and not following.isalpha() else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, words)


def command(function: Callable[..., None]) -> click.Command:
    """A command with `--json`, for which a user's mistake is a message and exit status 1."""

    @functools.wraps(function)
    def guarded(as_json: bool, **options: Any) -> None:
        try:
            function(as_json=as_json, **options)
        except (Error, MemoryError) as error:
            message = f"out of memory: {error}" if isinstance(error, MemoryError) else str(error)
            if as_json:
                print_json({"error": message})
            raise click.ClickException(printable(message)) from error

    made = click.command(cls=_Command)(guarded)
    made.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."))
    return made
