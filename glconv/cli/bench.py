"""`glconv bench`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from time import perf_counter
from typing import Any

import click

from glconv import search
from glconv.api.loading import front_end_of
from glconv.cli import files, options, terminal
from glconv.cli.job import Job
from glconv.display.tables import Table
from glconv.hub import is_repository


def _print_timing(timing: search.Timing, compiling: float) -> None:
    total = sum(layer.seconds for layer in timing.layers)
    layers: list[tuple[object, ...]] = [
        (
            x.name,
            ", ".join(x.operations),
            x.draws,
            x.seconds * 1e3,
            round(100 * x.seconds / total, 1),
        )
        for x in timing.layers
    ]
    terminal.print_table(Table(("layer", "operations", "passes", "ms", "%"), layers))
    rows: list[tuple[object, ...]] = [
        ("file to plan", compiling * 1e3),
        ("first run", timing.first_run * 1e3),
        (f"steady state, array to array (median of {timing.runs})", timing.steady * 1e3),
        ("steady state, passes alone", timing.draws * 1e3),
    ]
    terminal.print_table(Table(("", "ms"), rows))


def _print_tuned(tuned: search.Tuned, path: Path) -> None:
    if not tuned.changes:
        terminal.print_text(f"No other schedules were clearly faster. Wrote those in use to {path}")
        return
    rows: list[tuple[object, ...]] = [
        (str(change.job), change.before, change.after, round(1 / change.ratio, 2))
        for change in tuned.changes
    ]
    terminal.print_table(Table(("job", "schedule", "tuned", "speed-up"), rows))
    terminal.print_text(
        f"Tuning takes the passes from {tuned.before * 1e3:.4g} ms to {tuned.after * 1e3:.4g} ms. "
        f"Wrote {path}: use it with --tuning."
    )


def _tuned_as_json(tuned: search.Tuned, path: Path) -> dict[str, Any]:
    changes = [
        {
            **vars(change),
            "job": str(change.job),
            "before": change.before._asdict(),
            "after": change.after._asdict(),
        }
        for change in tuned.changes
    ]
    return {"file": str(path), "before": tuned.before, "after": tuned.after, "changes": changes}


@terminal.command
@options.model()
@options.inputs
@click.option(
    "--runs",
    type=click.IntRange(1),
    metavar="N",
    help="How many runs to time. By default, as many as fill a second.",
)
@click.option(
    "--tune",
    type=options.FILE,
    is_flag=False,
    flag_value="tuning.json",
    metavar="[FILE.json]",
    help="Search for faster schedules, and save them (in tuning.json, if no file is named).",
)
@click.option(
    "--candidates",
    type=click.IntRange(1),
    default=8,
    show_default=True,
    metavar="N",
    help="How many other schedules --tune tries for each layer.",
)
@options.profile()
@options.device
@options.compiling
def bench(
    runs: int | None, tune: Path | None, candidates: int, as_json: bool, **shared: Any
) -> None:
    """Time the first run, the steady state and each layer.

    An input without a file gets seeded noise.
    """
    job, tuned = Job(**shared), None
    with terminal.progress() as say, job.device(job.profile) as device:
        say(f"Loading {job.path}")
        # Imports and downloads are not to be counted as compiling.
        _ = job.network if is_repository(job.path) else front_end_of(job.path)
        start = perf_counter()
        if tune:
            files.check_output(tune, [".json"], job.sources)
        model = job.model(device)
        model.plain_variant_for(model.feeds([job.feeds]))
        compiling = perf_counter() - start
        say(f"Timing on {device.profile.name}")
        timing = search.time_model(model, job.feeds, runs=runs)
        if tune:
            tuned = search.tune(
                model,
                job.feeds,
                candidates=candidates,
                on_progress=lambda done, total: say(f"Tuning, round {done + 1} of {total}"),
            )
            tuned.tuning.save(tune)
    if as_json:
        terminal.print_json(
            {
                "profile": device.profile.name,
                "renderer": device.renderer,
                "compile": compiling,
                **dataclasses.asdict(timing),
                "tuned": tuned and tune and _tuned_as_json(tuned, tune),
            }
        )
        return
    terminal.print_text(f"{device.profile.name} on {device.renderer}\n")
    _print_timing(timing, compiling)
    if tuned and tune:
        _print_tuned(tuned, tune)
