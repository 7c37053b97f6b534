"""Exported networks beside the peers themselves, in Chromium on llvmpipe."""

import json
import tempfile
from pathlib import Path

import glconv
from benchmarks.against_peers import run_peers
from benchmarks.bundle_timing import time_bundle
from benchmarks.workloads import workloads
from glconv.engine.compare import difference


def compare(settings):
    for network in workloads("networks", settings.only):
        model = network.compile(glconv.Device(index=settings.index))
        with tempfile.TemporaryDirectory() as scratch:
            bundle, report = Path(scratch, "bundle"), Path(scratch, "peers.json")
            model.export(bundle, profiles=["webgl2"])
            ours = time_bundle(bundle, {"x": network.x})
            run_peers("networks", network.name, "--json", report)
            results = json.loads(report.read_text())["results"]
        (output,) = ours["outputs"].values()
        if not (found := difference(output, model(network.x), 1e-4)).ok:
            raise SystemExit(str(found))
        right = [c for r in results for c in r["configs"].values() if c["status"] == "ok"]
        row = {"name": network.name}
        for field, label in ("round_trip_ms", "run"), ("first_ms", "first"):
            peer = min(config[field] for config in right)
            row |= {f"peer_{label}_ms": peer, f"{label}_ms": ours[field]}
            row[f"{label}_speed_up"] = peer / ours[field]
        yield row
