"""Times an exported bundle in headless Chromium, on llvmpipe and with shader caches off."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from glconv.web.browser import chromium, serve

COLD_FLAGS = ("--disable-gpu-shader-disk-cache", "--disable-gpu-program-cache")
COLD_ENVIRONMENT = {"MESA_SHADER_CACHE_DISABLE": "true"}

_MEASURE = """async ({ files, inputs, seconds }) => {
  const bytes = async (name) => (await fetch(name)).arrayBuffer();
  const { load } = await import("./glconv.js");
  const memory = new Map(), feeds = {};
  for (const name of files) memory.set(name, await bytes(name));
  for (const [i, [name, shape]] of inputs.entries()) {
    feeds[name] = { data: new Float32Array(await bytes(`input-${i}`)), shape };
  }
  // The peers' clocks also start in a browser that has made a context before.
  const gl = document.createElement("canvas").getContext("webgl2");
  const info = gl.getExtension("WEBGL_debug_renderer_info");
  const renderer = gl.getParameter(info.UNMASKED_RENDERER_WEBGL);

  let start = performance.now();
  const model = await load((name) => memory.get(name));
  const loaded = performance.now() - start;
  let outputs = await model.run(feeds);
  const first = performance.now() - start;

  const times = [], end = performance.now() + seconds * 1000;
  while (times.length < 5 || performance.now() < end) {
    start = performance.now();
    outputs = await model.run(feeds);
    times.push(performance.now() - start);
  }
  const shapes = [];
  for (const [name, { data, shape }] of Object.entries(outputs)) {
    await fetch(`output-${shapes.push([name, shape]) - 1}`, { method: "PUT", body: data });
  }
  return { loaded, first, times, shapes, renderer };
}"""


def time_bundle(
    folder: str | os.PathLike[str], feeds: Mapping[str, Any], seconds: float = 1.5
) -> dict[str, Any]:
    """Time a bundle in a browser of its own.

    `first_ms` is from its bytes in memory to the first output, of which `load` takes `load_ms`.
    `round_trip_ms` is the median from array to array, over at least five runs and `seconds`.
    `outputs` are those of the last run, by name.
    """
    files = {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
    job = {
        "files": list(files),
        "inputs": [[name, list(np.shape(x))] for name, x in feeds.items()],
        "seconds": seconds,
    }
    files |= {f"input-{i}": np.asarray(x, "<f4").tobytes() for i, x in enumerate(feeds.values())}
    with chromium(COLD_FLAGS, COLD_ENVIRONMENT) as browser, serve(files) as address:
        page = browser.new_page()
        page.goto(address)
        result = page.evaluate(_MEASURE, job)
    return {
        "first_ms": result["first"],
        "load_ms": result["loaded"],
        "round_trip_ms": median(result["times"]),
        "renderer": result["renderer"],
        "outputs": {
            name: np.frombuffer(files[f"output-{i}"], "<f4").reshape(shape)
            for i, (name, shape) in enumerate(result["shapes"])
        },
    }
