"""Times Python's calls and the command line on both targets: `python -m benchmarks.from_python`.

Each figure starts from the model's file, in a new process and with shader caches off.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import onnx

import glconv
from benchmarks.peers import graphs
from benchmarks.tables import markdown
from benchmarks.timing import median_ms

_QUEUED_RUNS = 50
_NO_CACHES = {"MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"}


def calls(profile, path):
    def timed(action):
        start = perf_counter()
        return action(), (perf_counter() - start) * 1e3

    x = np.load(Path(path).with_suffix(".npy"))
    device, opening = timed(lambda: glconv.Device(profile))
    model, compiling = timed(lambda: glconv.compile(path, device=device))
    _, first = timed(lambda: model(x))
    resident = glconv.tensor(x, device=device)

    def queued():
        return [model(resident) for _ in range(_QUEUED_RUNS)][-1].numpy()

    return {
        "open_ms": opening,
        "compile_ms": compiling,
        "first_call_ms": first,
        "queued_ms": median_ms(queued, 0.5) / _QUEUED_RUNS,
        "array_ms": median_ms(lambda: model(x), 0.5),
    }


def _python(*arguments):
    """What a new process prints, and the milliseconds that it takes."""
    start, command = perf_counter(), [sys.executable, "-m", *map(str, arguments)]
    printed = subprocess.check_output(command, env=os.environ | _NO_CACHES)
    return printed, (perf_counter() - start) * 1e3


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(graphs.mobilenetv2(), path := Path(folder, "mobilenetv2.onnx"))
        np.save(x := path.with_suffix(".npy"), np.random.default_rng(0).random(graphs.PHOTO, "f"))
        for profile in "webgl2", "webgpu":
            row = {"profile": profile, **json.loads(_python(__spec__.name, profile, path)[0])}
            for command in "run", "compare":
                row[f"{command}_ms"] = _python("glconv", command, path, x, "--profile", profile)[1]
            rows.append(row)
    print(markdown(rows))


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(calls(*sys.argv[1:])))
    else:
        main()
