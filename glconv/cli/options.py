"""The arguments and options that several commands share."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from glconv.engine.targets import NAMED_PROFILES, as_profile
from glconv.frontend.preprocessing import ALIGNMENTS, FILTERS, FITS
from glconv.hub.repository import PREFIX
from glconv.target.profile import Profile
from glconv.webgl.profiles import PROFILES

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _together(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _named_shape(text: str) -> tuple[str | None, tuple[int | range, ...]]:
    name, _, sizes = text.rpartition("=")
    parts = re.split(r"[xX×,]", sizes.strip(" ()[]").rstrip(","))  # noqa: RUF001
    shape: list[int | range] = []
    for part in parts:
        if not (found := re.fullmatch(r"(\d+)(?:\.\.(\d+)(?::0*([1-9]\d*))?)?", part.strip())):
            raise ValueError(f"{text!r} is not like 1x3x224x224, input=1x3x224x224 or 1x1..512")
        first, last, step = found.groups()
        shape.append(range(int(first), int(last) + 1, int(step or 1)) if last else int(first))
    return name or None, tuple(shape)


def numbers(text: str) -> tuple[float, ...]:
    """A click type: finite numbers, with commas between."""
    try:
        values = tuple(map(float, text.strip(" ()[]").split(",")))
    except ValueError:
        raise ValueError(f"{text!r} is not like 0.5 or 0.485,0.456,0.406") from None
    if not all(map(math.isfinite, values)):
        raise ValueError(f"{text!r} is not finite")
    return values


def number(text: str) -> float:
    """A click type: one finite number, from zero up."""
    value = float(text)
    if not 0 <= value < math.inf:
        raise ValueError(f"{text!r} is not a finite number from 0 up")
    return value


def _range(text: str) -> tuple[float, float]:
    values = numbers(text)
    if len(values) != 2 or values[0] == values[1]:
        raise ValueError(f"{text!r} is not two different numbers, such as 0,255")
    return values[0], values[1]


def profiles_named(names: Sequence[str]) -> list[Profile]:
    """The profiles of repeated `--profile` options, each perhaps a list with commas, or `all`."""
    singles = [
        single.strip()
        for name in names
        for single in ([name] if Path(name).is_file() else name.split(","))
    ]
    found = (PROFILES.values() if name == "all" else [as_profile(name)] for name in singles)
    return list(dict.fromkeys(profile for profiles in found for profile in profiles))


def profile(several: bool = False, default: str = "webgl2") -> Decorator:
    text = f"{', '.join(NAMED_PROFILES)}, or a capability report (.json)."
    return click.option(
        "--profile",
        "profile_names",
        metavar="NAME",
        multiple=True,
        default=default.split(","),
        show_default=True,
        help=text + (" Repeat it for several, or say all for those of WebGL." if several else ""),
    )


def _model_source(text: str) -> Any:
    """A click type: a name on the hub, or a file or a folder that exists."""
    return text if text.startswith(PREFIX) else click.Path(exists=True, path_type=Path)(text)


def model(required: bool = True) -> Decorator:
    metavar = "MODEL" if required else "[MODEL]"
    return click.argument("path", metavar=metavar, type=_model_source, required=required)


inputs = click.argument("inputs", metavar="[[NAME=]FILE]...", nargs=-1)

output_range = click.option(
    "--output-range",
    type=_range,
    metavar="BLACK,WHITE",
    help="The output values that are black and white in an image.  [default: 0,1, or a byte]",
)

device = _together(
    click.option(
        "--backend",
        type=click.Choice(["egl", "osmesa", "native"]),
        help="The GL back end. By default, the first that works.",
    ),
    click.option("--index", type=click.IntRange(0), default=0, metavar="N", help="The EGL device."),
)

compiling = _together(
    click.option(
        "--shape",
        "shapes",
        type=_named_shape,
        multiple=True,
        metavar="[NAME=]1x3xHxW",
        help="The sizes of an input, to which images are resized. One may be a range, such as "
        "1..8, or 32..960:32 with a step.",
    ),
    click.option(
        "--outputs",
        "cut",
        multiple=True,
        metavar="A,B",
        help="Cut the model at these tensors, which become its outputs.",
    ),
    click.option(
        "--samples",
        multiple=True,
        metavar="[NAME=]FILE",
        help="A typical input, which shows what half floats cannot hold. Repeat it for several.",
    ),
    click.option("--tuning", type=EXISTING_FILE, help="A file from `glconv bench --tune`."),
    click.option(
        "--mean",
        type=numbers,
        metavar="R,G,B",
        help="An image becomes (pixel - mean) / std * scale, with pixels from 0 to 1. "
        "This and the options below override a model's own preprocessing.",
    ),
    click.option("--std", type=numbers, metavar="R,G,B", help="See --mean."),
    click.option(
        "--scale",
        type=number,
        metavar="NUMBER",
        help="See --mean. It is 1, or 255 for an input of integers.",
    ),
    click.option("--bgr/--rgb", default=None, help="The order of the model's channels."),
    click.option(
        "--fit",
        type=click.Choice(FITS),
        help="How an image meets an input of other proportions: contain adds bars, cover crops.",
    ),
    click.option(
        "--center-crop",
        type=numbers,
        metavar="SHARE",
        help="Fit an image to a larger size, of which the input is this share, such as 0.875.",
    ),
    click.option("--align", type=click.Choice(ALIGNMENTS), help="Where the fitted image lies."),
    click.option("--filter", type=click.Choice(FILTERS), help="How an image is resized."),
    click.option(
        "--fill", type=numbers, metavar="R,G,B", help="The colour of the bars, from 0 to 1."
    ),
)
