"""Times glconv beside its peers in Chromium: `python -m benchmarks.pages --help`."""

import argparse
import json
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.pages.browser import in_fresh_browser, install_peers
from benchmarks.pages.tables import tables, without_wrong_results
from benchmarks.pages.workloads import prepare, workloads
from benchmarks.workloads import is_chosen


def measure(site, workload, settings):
    results = {}
    for label, job in prepare(site, workload).items():
        found = in_fresh_browser(
            site,
            job | {"seconds": settings.seconds},
            is_software=settings.software,
            timeout=settings.timeout,
        )
        if "swiftshader" in found.get("adapter", "") and not settings.software:
            raise SystemExit("Chromium finds no GPU. Pass --software to time SwiftShader.")
        results[label] = found | {"export_s": job.get("export_s")}
        shown = {key: value for key, value in found.items() if key not in ("outputs", "adapter")}
        print(workload.name, label, shown, file=sys.stderr, flush=True)
    return {"name": workload.name, "group": workload.group, "results": results}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pages")
    parser.add_argument("--only", action="append", default=[], help="part of a workload's name")
    parser.add_argument("--seed", type=int, default=0, help="for the network of drawn sizes")
    parser.add_argument("--seconds", type=float, default=0.5, help="sampling time for each figure")
    parser.add_argument("--timeout", type=float, default=120, help="seconds that one job may take")
    parser.add_argument("--software", action="store_true", help="use SwiftShader, not the GPU")
    parser.add_argument("--site", type=Path, help="keep the files here, and use them again")
    parser.add_argument("--json", type=Path, help="write the results here too")
    settings = parser.parse_args()
    chosen = [w for w in workloads(settings.seed) if is_chosen(w.name, settings)]
    with tempfile.TemporaryDirectory() as scratch:
        site, rows = (settings.site or Path(scratch)).absolute(), []
        if not (site / "peers").exists():
            install_peers(site / "peers")
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as processes:
            list(processes.map(partial(prepare, site), chosen))
        for workload in chosen:
            rows.append(measure(site, workload, settings))
            if settings.json:
                settings.json.write_text(json.dumps(rows, indent=1) + "\n")
    print(tables([without_wrong_results(row) for row in rows]))


if __name__ == "__main__":
    main()
