"""Times glconv's WebGPU target beside the WebGPU engines: `python -m benchmarks.webgpu --help`.

Each measurement has a process of its own, and is checked against onnxruntime on the CPU first.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import onnx
import onnxruntime

import glconv
import glconv.onnx
from benchmarks import families
from benchmarks.__main__ import markdown
from benchmarks.against_peers import needed_bytes
from benchmarks.peers import webgpu_peers
from benchmarks.peers.tflite_writer import to_tflite
from benchmarks.peers.webgpu_peers import QUEUED_RUNS
from benchmarks.timing import median_ms

FIGURES = {"queued": "queued_ms", "arrays": "round_trip_ms", "first": "first_ms"}


def ours(path, x, want):
    model = glconv.compile(path, device="webgpu")
    resident = []

    def queued():
        resident[:] = resident or [glconv.tensor(x, device="webgpu")]
        for _ in range(QUEUED_RUNS):
            y = model(*resident)
        return y.numpy()

    return lambda: model(x), queued


ENGINES = {"glconv": ours, **webgpu_peers.CONFIGURATIONS}


def measure(engine, path, seconds):
    x, want = (np.load(path.with_suffix(suffix)) for suffix in (".x.npy", ".y.npy"))
    start = perf_counter()
    round_trip, queued = ENGINES[engine](path, x, want)
    round_trip()
    first = (perf_counter() - start) * 1e3
    error = np.abs(round_trip() - want).max() / np.abs(want).max()
    assert error <= 1e-3, f"wrong by {error:.1e} of the largest output"
    median_ms(queued, seconds)  # a GPU's clock takes most of a second to rise
    queued_ms = median_ms(queued, seconds) / QUEUED_RUNS
    return {
        "first_ms": first,
        "queued_ms": queued_ms,
        "round_trip_ms": median_ms(round_trip, seconds),
    }


def write_files(proto, path):
    """The network for each engine, an input, and what onnxruntime makes of it on the CPU."""
    onnx.save(proto, path)
    path.with_suffix(".tflite").write_bytes(to_tflite(proto))
    oracle = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    x = np.random.default_rng(0).random(oracle.get_inputs()[0].shape, np.float32)
    np.save(path.with_suffix(".x.npy"), x)
    np.save(path.with_suffix(".y.npy"), oracle.run(None, {"x": x})[0])


def in_own_process(engine, path, seconds):
    command = [
        sys.executable,
        "-m",
        __spec__.name,
        "--measure",
        engine,
        path,
        f"--seconds={seconds}",
    ]
    cold = {"MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"}
    child = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | cold, check=False
    )
    _, found, line = child.stdout.partition("RESULT ")
    figures = json.loads(line.splitlines()[0]) if found else {"failed": child.stderr.strip()[-400:]}
    print(path.stem, engine, figures, file=sys.stderr, flush=True)
    return figures


def row(name, path, engines, seconds):
    """glconv's figures, each beside that of the peer that is best in it."""
    results = {engine: in_own_process(engine, path, seconds) for engine in engines}
    own = results.pop("glconv")
    if "failed" in own:
        raise SystemExit(own["failed"])
    peers = {engine: figures for engine, figures in results.items() if "failed" not in figures}
    model = glconv.compile(path, device="webgpu")
    found = {"name": name, "dispatches": len(model.plan.passes)}
    for label, figure in FIGURES.items():
        found[f"{label}_ms"] = own[figure]
        if peers:
            best = min(peers, key=lambda engine: peers[engine][figure])
            found[f"{label}_peer"] = f"{peers[best][figure]:.3g} {best}"
            found[f"{label}_speed_up"] = peers[best][figure] / own[figure]
    return found | {"memory": model.plan.texture_bytes / needed_bytes(model)}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.webgpu")
    parser.add_argument("--only", action="append", default=[], help="part of a network's name")
    parser.add_argument("--seed", type=int, default=0, help="for the networks of other shapes")
    parser.add_argument("--peers", default=",".join(webgpu_peers.CONFIGURATIONS))
    parser.add_argument("--seconds", type=float, default=1.0, help="sampling time for each figure")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    settings = parser.parse_args()
    if settings.measure:
        engine, path = settings.measure
        return print(
            "RESULT", json.dumps(measure(engine, Path(path), settings.seconds)), flush=True
        )
    engines, rows = ["glconv", *filter(None, settings.peers.split(","))], []
    with tempfile.TemporaryDirectory() as folder:
        for name, make in families.networks(settings.seed).items():
            if not settings.only or any(part in name for part in settings.only):
                write_files(make(), path := Path(folder, f"{name}.onnx"))
                rows.append(row(name, path, engines, settings.seconds))
    print(f"{glconv.Device('webgpu').renderer}\n\n{markdown(rows)}")


if __name__ == "__main__":
    main()
