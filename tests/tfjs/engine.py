"""TensorFlow.js itself, in Node, as the oracle."""

import atexit
import base64
import functools
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from examples.web_zoo import npm_folder, publish
from tests.frontend.engines import Results

PACKAGE = "@tensorflow/tfjs@4.22.0"


@functools.cache
def _node():
    folder = npm_folder(PACKAGE)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            prefix = Path(scratch, "engine")
            install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", prefix]
            subprocess.run([*install, PACKAGE], check=True)
            publish(prefix, folder)
    script, library = Path(__file__).with_suffix(".cjs"), folder / "node_modules/@tensorflow/tfjs"
    process = subprocess.Popen(
        ["node", script, library], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    atexit.register(process.communicate)
    return process


def _ask(job, **options):
    print(json.dumps({"job": job, **options}), file=_node().stdin, flush=True)
    answer = json.loads(_node().stdout.readline())
    assert "error" not in answer, answer["error"]
    return answer


def run(path, feeds):
    encoded = {
        name: {
            "data": base64.b64encode(np.asarray(x, np.float32).tobytes()).decode(),
            "shape": x.shape,
            "dtype": {"f": "float32", "b": "bool"}.get(x.dtype.kind, "int32"),
        }
        for name, x in feeds.items()
    }
    answer = _ask("run", file=str(path), feeds=encoded)
    arrays = [
        np.frombuffer(base64.b64decode(y["data"]), "f4").reshape(y["shape"]).astype(y["dtype"])
        for y in answer["results"]
    ]
    return Results(answer["inputs"], answer["outputs"], arrays)


def build_layers_model(folder, source):
    """`source` is a JavaScript expression, in which `L` stands for `tf.layers`."""
    _ask("build", file=str(folder / "model.json"), source=source)
    return folder / "model.json"
