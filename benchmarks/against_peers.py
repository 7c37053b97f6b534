"""glconv beside the replayed draws of TensorFlow.js and ONNX Runtime Web, on one driver."""

import gzip
import json
import math
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from time import perf_counter

import glconv
from benchmarks.peers import replay
from benchmarks.timing import race, wake
from benchmarks.workloads import Layer, checked, workloads
from glconv.graph import nodes


def run_peers(work, *options):
    """Run the peers on one workload, in a browser."""
    with tempfile.TemporaryDirectory() as scratch:
        what = ["model", work.name]
        if isinstance(work, Layer):
            what = ["layers", "--layers", specs := Path(scratch, "layers.json")]
            specs.write_text(json.dumps([work.spec]))
        command = [sys.executable, "-m", "benchmarks.peers.peers", *what, *options]
        subprocess.run(command, check=True, stdout=sys.stderr)


def _traces(settings, work):
    """Those of every configuration in which a peer is right. They are recorded once."""
    done = settings.traces / f"{work.name}.recorded"
    if not done.exists():
        run_peers(work, "--record", settings.traces, "--seconds", "0")
        done.touch()
    paths = sorted(settings.traces.glob(f"{work.name}.*.json.gz"))
    return [json.loads(gzip.decompress(path.read_bytes())) for path in paths]


def _replay(settings, trace):
    with glconv.Device(index=settings.index) as device, device.current:
        return replay.measure(device.runtime.gl, trace, settings.seconds / 4, lambda: wake(device))


def needed_bytes(model):
    """The graph's weights, and the most that its input and its layers' results take at one time."""
    variant = model.variant()
    graph, stored = variant.graph, {layer.name for layer in variant.plan.layers}
    weights = {value for value in graph.values if isinstance(value.op, nodes.Constant)}
    born, last_read, sources = {}, {}, {}
    for time, value in enumerate(graph.values):
        sources[value] = set().union(*(sources[x] for x in value.inputs))
        if value.name in stored or value in graph.inputs:
            last_read.update(dict.fromkeys([*sources[value], value], time))
            born[value], sources[value] = time, {value}
    live = ([v for v in born if born[v] <= time <= last_read[v]] for time in born.values())
    return 4 * max(sum(math.prod(v.shape) for v in (*values, *weights)) for values in live)


def _ours(work, device):
    """A checked model, a call of it on a resident tensor, and the time of the first such call."""
    model = work.compile(device)
    run = partial(model, glconv.tensor(work.x, device=device))
    with device.current:  # a replay's textures are not timed either
        weights = [
            device.runtime.pool.constant(t) for t in model.plan.textures if t.data is not None
        ]
    device.finish()
    start = perf_counter()
    run()
    del weights
    device.finish()
    first_ms = (perf_counter() - start) * 1e3
    return checked(model, work.x), run, first_ms


def _row(settings, work, traces):
    screened = [_replay(settings, trace) for trace in traces]
    trace = traces[min(range(len(traces)), key=lambda i: screened[i]["ms"])]
    with ExitStack() as stack:
        theirs, webgl2, webgl1 = (
            stack.enter_context(glconv.Device(profile, index=settings.index))
            for profile in ("webgl2", "webgl2", "webgl1")
        )
        gl = theirs.runtime.gl
        with theirs.current:
            issue = replay.build(gl, trace, replay.make_textures(gl, trace))
        model, run, first_ms = _ours(work, webgl2)
        runs = {
            "peer": (issue, theirs),
            "ours": (run, webgl2),
            "webgl1": (_ours(work, webgl1)[1], webgl1),
        }
        ms = race(runs, settings.seconds)
    row = {"name": work.name, "peer": trace["peer"], "peer_ms": ms["peer"], "ms": ms["ours"]}
    row["speed_up"] = ms["peer"] / ms["ours"]
    if isinstance(work, Layer):
        operations = work.operations(model.plan.outputs[0].shape)
        row["percent_of_peak"] = operations / ms["ours"] / 1e4 / settings.peak
    return row | {
        "webgl1_speed_up": ms["peer"] / ms["webgl1"],
        "first_ms": first_ms,
        "cold_speed_up": min(result["first_ms"] for result in screened) / first_ms,
        "memory_ratio": model.plan.texture_bytes / needed_bytes(model),
    }


def compare(settings, group):
    for work in workloads(group, settings):
        yield _row(settings, work, _traces(settings, work))
