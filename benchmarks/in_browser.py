"""Exported networks beside the peers themselves, in Chromium on its software drivers."""

import json
import tempfile
from pathlib import Path

import glconv
from benchmarks.against_peers import run_peers
from benchmarks.bundle_timing import time_bundle
from benchmarks.peers.tfjs_files import time_tfjs
from benchmarks.workloads import PAGE_NETWORKS, is_chosen, page_feeds, workloads
from examples.web_zoo import get_model
from glconv.engine.compare import difference


def _row(name, ours, peers):
    """Each figure is set beside that of the configuration that is best at it."""
    row = {"name": name}
    for field, label in ("round_trip_ms", "run"), ("first_ms", "first"):
        peer = min(config[field] for config in peers)
        row |= {f"peer_{label}_ms": peer, f"{label}_ms": ours[field]}
        row[f"{label}_speed_up"] = peer / ours[field]
    return row


def _time_export(model, feeds, profile):
    with tempfile.TemporaryDirectory() as bundle:
        model.export(bundle, profiles=[profile], sample=feeds)
        return time_bundle(bundle, feeds, is_webgpu=profile == "webgpu")


def classifiers(settings):
    for network in workloads("networks", settings):
        model = network.compile(glconv.Device(index=settings.index))
        ours = _time_export(model, {"x": network.x}, "webgl2")
        with tempfile.TemporaryDirectory() as scratch:
            run_peers(network, "--json", report := Path(scratch, "peers.json"))
            results = json.loads(report.read_text())["results"]
        (output,) = ours["outputs"].values()
        if not (found := difference(output, model(network.x), 1e-4)).ok:
            raise SystemExit(str(found))
        right = [c for r in results for c in r["configs"].values() if c["status"] == "ok"]
        yield _row(network.name, ours, right)


def _agree(ours, theirs):
    """Whether all outputs do. The two engines may know them by different names."""
    return all(
        any(a.shape == b.shape and difference(a, b, 1e-3).ok for a in ours["outputs"].values())
        for b in theirs["outputs"].values()
    )


def pages(settings, profile, backend):
    """Networks that pages run, from the same TensorFlow.js files."""
    for name in PAGE_NETWORKS:
        if is_chosen(name, settings):
            path, feeds = get_model(name), page_feeds(name)
            shapes = {input: x.shape for input, x in feeds.items()}
            ours = _time_export(glconv.compile(path, shapes=shapes), feeds, profile)
            right = [peer for peer in time_tfjs(path, feeds, backend, 1.5) if _agree(ours, peer)]
            if not right:
                raise SystemExit(f"the two engines' results for {name} differ")
            yield _row(name, ours, right)
