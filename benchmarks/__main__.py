"""Runs the benchmarks and prints their tables: `python -m benchmarks --help`."""

import argparse
import json
import os
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

import glconv
from benchmarks import against_peers, features
from benchmarks.peers.scripts import cache_folder
from benchmarks.timing import peak_gflops


def _in_browser():
    """Only these sections need Playwright."""
    return import_module("benchmarks.in_browser")


SECTIONS = {
    **{
        group: partial(against_peers.compare, group=group)
        for group in ("layers", "drawn_layers", "networks")
    },
    **{
        name: getattr(features, name)
        for name in ("algorithms", "calls", "reuse", "gradients", "profiles", "ops", "overhead")
    },
    "browser": lambda settings: _in_browser().classifiers(settings),
    "pages": lambda settings: _in_browser().pages(settings, "webgl2", "webgl"),
    "pages_webgpu": lambda settings: _in_browser().pages(settings, "webgpu", "webgpu"),
}


def _cell(value):
    if isinstance(value, float):
        return f"{value:.3g}" if value < 100 else f"{value:.0f}"
    return "" if value is None else str(value)


def markdown(rows):
    """A table, with the geometric mean of each column of speed-ups."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    means = {c: geometric_mean(row[c] for row in rows) for c in columns if c.endswith("speed_up")}
    rows = [*rows, {"name": "geometric mean", **means}] if means else rows
    lines = [[column.replace("_", " ") for column in columns], ["---"] * len(columns)]
    lines += [[_cell(row.get(column)) for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--only", action="append", default=[], help="part of a workload's name")
    parser.add_argument("--seed", type=int, default=0, help="for the shapes of drawn layers")
    parser.add_argument("--index", type=int, default=0, help="the EGL device")
    parser.add_argument("--seconds", type=float, default=0.6, help="sampling time for each figure")
    parser.add_argument("--traces", type=Path, default=cache_folder() / "traces")
    parser.add_argument("--json", type=Path, help="write the results here too")
    settings = parser.parse_args()
    if unknown := set(settings.sections) - set(SECTIONS):
        parser.error(f"unknown sections {sorted(unknown)}")

    os.environ.update(MESA_SHADER_CACHE_DISABLE="true", __GL_SHADER_DISK_CACHE="0")
    with glconv.Device(index=settings.index) as device:
        settings.peak = peak_gflops(device)
        results = {"renderer": device.renderer, "peak_gflops": settings.peak}
    print(f"{results['renderer']}: multiply-add peak {settings.peak:.0f} GFLOP/s")
    for name in settings.sections or SECTIONS:
        results[name] = list(SECTIONS[name](settings))
        print(f"\n## {name}\n\n{markdown(results[name])}", flush=True)
        if settings.json:
            settings.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
