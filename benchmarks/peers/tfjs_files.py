"""Times TensorFlow.js on a model in its own format, as `bundle_timing.py` times a bundle."""

import json

import numpy as np

from benchmarks.bundle_timing import time_in_page
from benchmarks.peers.scripts import joined_scripts

PACKAGES = {
    "@tensorflow/tfjs": ("4.22.0", "tf.es2017.min.js"),
    "@tensorflow/tfjs-backend-webgpu": ("4.22.0", "tf-backend-webgpu.es2017.min.js"),
}
CONFIGS = {
    "webgl": [{}, {"WEBGL_EXP_CONV": True}, {"WEBGL_USE_SHAPES_UNIFORMS": True}],
    "webgpu": [{}],
}
"""The flags to try on each back end. The last for WebGL is its option for a faster start."""

_OPEN = """async (memory, feeds, { backend, flags, model, types }) => {
  (0, eval)(new TextDecoder().decode(memory.get("tf.js")));
  return async () => {
    tf.enableProdMode();
    for (const [flag, value] of Object.entries(flags)) tf.env().set(flag, value);
    if (!(await tf.setBackend(backend))) throw new Error(`no ${backend} back end`);
    const json = JSON.parse(new TextDecoder().decode(memory.get(model)));
    const groups = json.weightsManifest;
    const source = tf.io.fromMemory({
      ...json,
      weightSpecs: groups.flatMap((group) => group.weights),
      weightData: groups.flatMap((group) => group.paths).map((name) => memory.get(name)),
    });
    const isGraph = "node" in json.modelTopology;
    const net = await (isGraph ? tf.loadGraphModel(source) : tf.loadLayersModel(source));
    const bare = (names) => names.map((name) => name.replace(/:0$/, ""));
    const inputs = bare(isGraph ? net.inputNodes : net.inputNames);
    const outputs = bare(isGraph ? net.outputNodes : net.outputNames);
    return async () => {
      const xs = inputs.map((name) => {
        const { data, shape } = feeds[name];
        return tf.tensor(types[name] === "int32" ? new Int32Array(data) : data, shape);
      });
      const ys = [isGraph ? await net.executeAsync(xs) : net.predict(xs)].flat();
      const values = await Promise.all(ys.map((y) => y.data()));
      tf.dispose([xs, ys]);
      return Object.fromEntries(
        ys.map(({ shape }, i) => [outputs[i], { data: new Float32Array(values[i]), shape }]),
      );
    };
  };
}"""


def time_tfjs(path, feeds, backend, seconds):
    """What `time_in_page` gives, for each of the back end's configurations."""
    groups = json.loads(path.read_text())["weightsManifest"]
    names = [path.name, *(name for group in groups for name in group["paths"])]
    files = {name: path.with_name(name).read_bytes() for name in names}
    files["tf.js"] = joined_scripts(PACKAGES)
    types = {name: np.asarray(x).dtype.name for name, x in feeds.items()}
    for flags in CONFIGS[backend]:
        options = {"backend": backend, "flags": flags, "model": path.name, "types": types}
        yield time_in_page(_OPEN, options, files, feeds, seconds, backend == "webgpu")
