"""Shows what a change does to the generated shaders and plans. It needs no device.

    python -m scripts.snapshot                  # the working tree against HEAD
    python -m scripts.snapshot OLD [NEW]        # against another commit, or between two
    python -m scripts.snapshot --model 'conv_*' --model mobilenetv2 --model net.tflite --stat

A model is a file with fixed sizes, or a pattern for the names of the cases in tests/onnx/cases and
of the benchmarks' networks. The exit status is 1 if anything differs. The records stay in
out/snapshots, where those of a commit are used again.
"""

from __future__ import annotations

import fnmatch
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import glconv
from benchmarks.pages.families import FAMILIES, seeded
from benchmarks.peers.graphs import MODELS
from tests.onnx.load_case import load_case

ROOT = Path(__file__).parents[1]
RECORDS = ROOT / "out/snapshots"
CASES = {path.stem: path for path in sorted(ROOT.glob("tests/onnx/cases/*.onnxtxt"))}
NETWORKS = {**MODELS, **{name: partial(seeded, name, 0) for name in FAMILIES}}
PROFILES = ("webgl2", "webgl1-mobile", "webgpu")


def describe(plan: glconv.Plan) -> str:
    """All of a plan that a device sees, as text with one fact a line."""
    return "\n".join(_lines(plan)) + "\n"


def _lines(plan: glconv.Plan) -> Iterator[str]:
    yield repr(plan)
    for kind, ports in ("input", plan.inputs), ("output", plan.written):
        for port in ports:
            yield f"{kind} {port.name} {port.shape} in storage {[*port.storage]}: {port.layout}"
    for number, storage in enumerate(plan.storage):
        contents = "" if storage.digest is None else f", constant {storage.digest[:12]}"
        yield f"storage {number}: {storage.nbytes} bytes{contents}"
    for step in plan.passes:
        yield f"\npass of {step.layer}: {step.description}"
        yield f"  program {plan.programs.index(step.source)} with {step.uniforms}"
        yield f"  reads {dict(step.inputs)}"
        yield f"  writes storage {step.target}, part {step.part} of {step.layout}"
        # A draw has the first of these, and a dispatch the others.
        for extent in "region", "workgroups", "threads":
            if hasattr(step, extent):
                yield f"  {extent} {getattr(step, extent)}"
    for number, source in enumerate(plan.programs):
        yield f"\n--- program {number}\n{source.rstrip()}"


def _source(model: str) -> tuple[Any, dict[str, tuple[int, ...]] | None]:
    if model in CASES:
        case = load_case(CASES[model])
        return case.model, {name: feed.shape for name, feed in case.feeds.items()}
    return NETWORKS[model]() if model in NETWORKS else model, None


def _file_name(model: str, profile: str) -> str:
    return f"{Path(model).name}.{profile}.txt"


def _record(folder: Path, models: Sequence[str], profiles: Sequence[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for model in models:
        for profile in profiles:
            if (path := folder / _file_name(model, profile)).exists():
                continue
            source, shapes = _source(model)
            try:
                text = describe(glconv.compile(source, shapes=shapes, device=profile).plan)
            except glconv.Error as error:
                text = f"{type(error).__name__}: {error}\n"
            path.write_text(text)


def _git(*arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout


def _records_of(commit: str | None, models: Sequence[str], profiles: Sequence[str]) -> Path:
    """The folder with the records of a commit, or of the working tree."""
    if commit is None:
        shutil.rmtree(folder := RECORDS / "working-tree", ignore_errors=True)
        _record(folder, models, profiles)
        return folder
    folder = RECORDS / _git("rev-parse", "--short", commit).decode().strip()
    with tempfile.TemporaryDirectory() as tree:
        archive = _git("archive", commit, "glconv", "glsl")
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        # The compiler is the commit's, while this script and the models are today's.
        command = [sys.executable, "-P", "-m", "scripts.snapshot", f"--record={folder}"]
        command += [*(f"--model={m}" for m in models), *(f"--profile={p}" for p in profiles)]
        path = os.pathsep.join([tree, str(ROOT)])
        subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, check=True)
    return folder


def _matching(pattern: str) -> list[str]:
    if Path(pattern).is_file():
        return [pattern]
    if names := fnmatch.filter([*CASES, *NETWORKS], pattern):
        return names
    raise click.BadParameter(f"{pattern!r} is no file, and matches no case or network")


@click.command(help=__doc__.replace("\n\n    ", "\n\n\b\n    "))
@click.argument("old", default="HEAD")
@click.argument("new", required=False)
@click.option("--model", "patterns", multiple=True, help="By default, the cases and mobilenetv2.")
@click.option("--profile", "profiles", multiple=True, default=PROFILES, show_default=True)
@click.option("--stat", is_flag=True, help="Only name the records that differ.")
@click.option("--record", type=Path, help="Only write the records that this folder lacks.")
def main(
    old: str,
    new: str | None,
    patterns: Sequence[str],
    profiles: Sequence[str],
    stat: bool,
    record: Path | None,
) -> None:
    models = [name for each in patterns or [*CASES, "mobilenetv2"] for name in _matching(each)]
    if record:
        return _record(record, models, profiles)
    folders = [_records_of(commit, models, profiles) for commit in (old, new)]
    names, changed = [_file_name(m, p) for m in models for p in profiles], 0
    for name in names:
        before, after = (folder / name for folder in folders)
        if before.read_text() != after.read_text():
            changed += 1
            if stat:
                print(name)
            else:
                subprocess.run(["git", "-P", "diff", "--no-index", before, after], check=False)
    print(f"{changed} of {len(names)} records differ")
    sys.exit(changed > 0)


if __name__ == "__main__":
    main()
