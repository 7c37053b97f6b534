"""`glconv export`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import click

from glconv.cli import options, terminal
from glconv.cli.job import Job
from glconv.halves import HALF_TOLERANCE
from glconv.web.bundle import DEFAULT_PROFILES
from glconv.web.compression import WEIGHT_TYPES
from glconv.web.labels import read_labels


@terminal.command
@options.model()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@options.inputs
@options.profile(several=True, default=",".join(DEFAULT_PROFILES))
@click.option(
    "--weights",
    type=click.Choice(WEIGHT_TYPES),
    default="float32",
    show_default=True,
    help="The type that the weights ship in, as far as the samples' results allow.",
)
@click.option(
    "--weight-tolerance",
    type=float,
    default=HALF_TOLERANCE,
    show_default=True,
    help="The error that rounded weights may cause, as a fraction of the outputs' size.",
)
@click.option(
    "--labels", type=options.EXISTING_FILE, help="A file with a class on each line, or a JSON list."
)
@click.option(
    "--max-size",
    type=click.IntRange(1),
    nargs=2,
    metavar="HEIGHT WIDTH",
    help="Run every size of image up to this, and larger ones in tiles if the network is local.",
)
@options.output_range
@options.compiling
def export(
    folder: Path,
    weights: str,
    weight_tolerance: float,
    labels: Path | None,
    max_size: tuple[int, int] | None,
    output_range: tuple[float, float] | None,
    as_json: bool,
    **shared: Any,
) -> None:
    """Write the bundle that a web page loads, with a demo page.

    Repeat --shape for several sizes, or give it ranges. Input files ship in the bundle as the
    sample of its self-check, which is otherwise noise. Files given as --samples do not ship.
    """
    job = Job(**shared)
    is_default = tuple(job.profile_names) == DEFAULT_PROFILES
    with terminal.progress() as say:
        say(f"Loading {job.path}")
        page = job.preprocessing.settings
        model = job.model(None if is_default else job.profiles[0], for_export=True)
        has_static = any(info.is_static for info in job.network.inputs)
        has_rule = any(info.usual_shapes for info in job.network.inputs)
        has_shapes = job.shapes or (max_size is None and not has_rule and not has_static)
        say(f"Exporting for {', '.join(profile.name for profile in job.profiles)}")
        exported = model.export(
            folder,
            profiles=None if is_default else job.profiles,
            shapes=[job.sizes(fixed) for fixed in job.shape_sets] if has_shapes else None,
            max_size=max_size,
            weights=weights,
            weight_tolerance=weight_tolerance,
            sample=job.feeds if job.given or has_static else None,
            output_range=output_range,
            labels=read_labels(labels) if labels else None,
            **page,
        )
    if as_json:
        terminal.print_json({**dataclasses.asdict(exported), "folder": str(exported.folder)})
    else:
        terminal.print_text(str(exported))
        terminal.print_text("To see the demo page, run `python -m http.server` in that folder.")
