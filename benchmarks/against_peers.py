"""glconv beside the replayed draws of TensorFlow.js and ONNX Runtime Web, on one driver."""

import gzip
import json
import math
import subprocess
import sys
from time import perf_counter

import glconv
from benchmarks.peers import replay
from benchmarks.timing import time_ms, wake
from benchmarks.workloads import LAYER_FILES, Layer, checked, workloads


def run_peers(group, name, *options):
    """Run the peers on one workload, in a browser."""
    what = ["model", name] if group == "networks" else ["layers", "--only", name]
    files = ["--layers", LAYER_FILES[group]] if group in LAYER_FILES else []
    command = [sys.executable, "-m", "benchmarks.peers.peers", *what, *files, *options]
    subprocess.run(command, check=True, stdout=sys.stderr)


def _traces(settings, group, name):
    """Those of every configuration in which a peer is right. They are recorded once."""
    done = settings.traces / f"{name}.recorded"
    if not done.exists():
        run_peers(group, name, "--record", settings.traces, "--seconds", "0")
        done.touch()
    paths = sorted(settings.traces.glob(f"{name}.*.json.gz"))
    return [json.loads(gzip.decompress(path.read_bytes())) for path in paths]


def _replay(settings, trace):
    with glconv.Device(index=settings.index) as device, device.current:
        result = replay.measure(device.gl, trace, settings.seconds / 2, lambda: wake(device))
    return {"peer": f"{trace['peer']} {trace['config']}", **result}


def _live_bytes(plan):
    """The weights, and the most that the layers' results and the ports need at one time."""
    weights = sum(
        t.data.astype(bool).any(axis=-1).sum() * 16 for t in plan.textures if t.data is not None
    )
    spans, latest = [], {}
    for port in plan.inputs:
        latest.update(dict.fromkeys(port.textures, span := [0, 0, math.prod(port.shape) * 4]))
        spans.append(span)
    for time, step in enumerate(plan.passes):
        for _, texture in step.samplers:
            if texture in latest:
                latest[texture][1] = time
        latest[step.target] = [time, time, math.prod(step.layout.shape) * 4]
        spans.append(latest[step.target])
    times = range(len(plan.passes))
    return weights + max(sum(size for a, b, size in spans if a <= t <= b) for t in times)


def _ours(settings, work, profile):
    with glconv.Device(profile, index=settings.index) as device:
        model = work.compile(device)
        x = glconv.tensor(work.x, device=device)
        start = perf_counter()
        y = model(x)
        device.finish()
        first_ms = (perf_counter() - start) * 1e3
        ms = time_ms(lambda: model(x), device, settings.seconds)
        return checked(model, work.x).plan, y.shape, ms, first_ms


def compare(settings, group):
    for work in workloads(group, settings.only):
        peers = [_replay(settings, trace) for trace in _traces(settings, group, work.name)]
        plan, shape, ms, first_ms = _ours(settings, work, "webgl2")
        peer = min(peers, key=lambda result: result["ms"])
        row = {"name": work.name, "peer": peer["peer"], "peer_ms": peer["ms"], "ms": ms}
        row["speed_up"] = peer["ms"] / ms
        if isinstance(work, Layer):
            row["percent_of_peak"] = work.operations(shape) / ms / 1e4 / settings.peak
        else:
            row["programs"] = len(plan.programs)
            row["memory_ratio"] = plan.texture_bytes / _live_bytes(plan)
        row["first_ms"] = first_ms
        row["cold_speed_up"] = min(result["first_ms"] for result in peers) / first_ms
        row["webgl1_speed_up"] = peer["ms"] / _ours(settings, work, "webgl1")[2]
        yield row
