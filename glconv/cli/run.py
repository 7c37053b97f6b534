"""`glconv run`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import numpy as np

from glconv.arrays import Array
from glconv.boxes import format_shape
from glconv.cli import files, options, terminal
from glconv.cli.job import Job
from glconv.display.tables import Table, statistics
from glconv.errors import ArgumentError
from glconv.frontend.networks import TensorInfo

_TOP = 5


def _destinations(job: Job, texts: Sequence[str]) -> dict[Path, list[str]]:
    """The outputs that go to each file."""
    # The model loads first, as its extra includes the one for images, and so is the one to name.
    names = [info.name for info in job.network.outputs]
    from glconv.cli.images import SUFFIXES  # noqa: PLC0415 - slow to import

    found: dict[Path, list[str]] = {}
    for text in texts:
        name, path = files.split_name(text, names)
        files.check_output(path, (*files.ARRAY_SUFFIXES, *SUFFIXES), job.sources)
        if os.path.realpath(path) in map(os.path.realpath, found):
            raise ArgumentError(f"--output names {path} twice")
        found[path] = names if name is None else [name]
        if len(found[path]) > 1 and path.suffix.lower() != ".npz":
            raise ArgumentError(
                f"{path} holds one output, and the model has {names}: "
                "use an .npz, or --output NAME=FILE"
            )
    return found


def _save(
    destinations: dict[Path, list[str]],
    infos: dict[str, TensorInfo],
    outputs: dict[str, Array],
    levels: tuple[float, float] | None,
    bgr: bool,
) -> None:
    from glconv.cli.images import write_image  # noqa: PLC0415

    with ExitStack() as stack:  # no file is replaced until all are written
        for path, names in destinations.items():
            file = stack.enter_context(files.writing(path))
            if path.suffix.lower() == ".npz":
                files.write_npz(file, {name: outputs[name] for name in names})
            elif path.suffix.lower() == ".npy":
                np.save(file, outputs[names[0]])
            else:
                write_image(file, path, infos[names[0]], outputs[names[0]], levels, bgr)
            file.flush()


def _summary(info: TensorInfo, values: Array) -> dict[str, Any]:
    summary = {"name": info.name, "shape": values.shape, "dtype": values.dtype.name}
    scores = values.astype(np.float64).ravel() if values.size == max(values.shape or [0]) else None
    top = [] if scores is None else np.argsort(-scores, kind="stable")[:_TOP].tolist()
    largest: list[dict[str, Any]] = [{"index": n, "value": float(values.flat[n])} for n in top]
    if info.labels and len(info.labels.names) == values.size:
        largest = [{**item, "label": info.labels.names[item["index"]]} for item in largest]
    return {**summary, **statistics(values), "top": largest}


def _print(summaries: list[dict[str, Any]]) -> None:
    rows: list[tuple[object, ...]] = [
        (
            s["name"],
            format_shape(s["shape"]),
            *(s[key] for key in ("dtype", "min", "max", "mean", "not_finite")),
            ", ".join(f"{x.get('label', x['index'])}: {x['value']:.4g}" for x in s["top"]),
        )
        for s in summaries
    ]
    headers = ("output", "shape", "type", "min", "max", "mean", "NaN or Inf", "largest")
    terminal.print_table(Table(headers, rows))


@terminal.command
@options.model()
@options.inputs
@click.option(
    "-o",
    "--output",
    multiple=True,
    metavar="[NAME=]FILE",
    help="Save all outputs as .npz, or one as .npy or as an image.",
)
@options.output_range
@options.profile()
@options.device
@options.compiling
def run(
    output: Sequence[str], output_range: tuple[float, float] | None, as_json: bool, **shared: Any
) -> None:
    """Run a model on images, .npy or .npz files."""
    job = Job(**shared)
    with terminal.progress() as say, job.device(job.profile) as device:
        say(f"Loading {job.path}")
        destinations = _destinations(job, output)
        feeds, model = job.complete(job.given), job.model(device)
        say(f"Running on {device.profile.name}")
        results = model.run(None, feeds)
        infos = {info.name: info for info in model.get_outputs()}
        outputs = dict(zip(infos, results, strict=True))
        _save(destinations, infos, outputs, output_range, bool(job.bgr))
    summaries = [_summary(infos[name], values) for name, values in outputs.items()]
    if as_json:
        where = {"profile": device.profile.name, "renderer": device.renderer}
        terminal.print_json({**where, "outputs": summaries, "files": [*map(str, destinations)]})
    else:
        _print(summaries)
        for path in destinations:
            terminal.print_text(f"Wrote {path}")
