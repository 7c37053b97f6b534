"""Times WebGL's kernels from Python, and prints the tables: `python -m benchmarks --help`."""

import argparse
import json
import os
from functools import partial
from pathlib import Path

import glconv
from benchmarks import against_peers, features
from benchmarks.peers.scripts import cache_folder
from benchmarks.tables import markdown
from benchmarks.timing import peak_gflops

SECTIONS = {
    **{
        group: partial(against_peers.compare, group=group)
        for group in ("layers", "drawn_layers", "networks")
    },
    **{
        name: getattr(features, name)
        for name in ("algorithms", "calls", "reuse", "gradients", "profiles", "ops", "overhead")
    },
}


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
