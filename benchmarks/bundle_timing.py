"""Times an exported bundle in headless Chromium, on a software driver with shader caches off."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from glconv.web.browser import WEBGPU_FLAGS, chromium, serve

COLD_FLAGS = ("--disable-gpu-shader-disk-cache", "--disable-gpu-program-cache")
COLD_ENVIRONMENT = {"MESA_SHADER_CACHE_DISABLE": "true"}

_OPEN_BUNDLE = """async (memory, feeds, options) => {
  const { load } = await import("./glconv.js");
  return async () => {
    const model = await load((name) => memory.get(name), options);
    return () => model.run(feeds);
  };
}"""

_MEASURE = """async ({ open, options, files, inputs, seconds }) => {
  const bytes = async (name) => (await fetch(name)).arrayBuffer();
  const memory = new Map(), feeds = {};
  for (const name of files) memory.set(name, await bytes(name));
  for (const [i, [name, shape]] of inputs.entries()) {
    feeds[name] = { data: new Float32Array(await bytes(`input-${i}`)), shape };
  }
  const load = await (0, eval)(open)(memory, feeds, options);
  // Every engine's clock starts in a browser that has made a context before.
  const gl = document.createElement("canvas").getContext("webgl2");
  const info = gl.getExtension("WEBGL_debug_renderer_info");
  const renderer = gl.getParameter(info.UNMASKED_RENDERER_WEBGL);

  let start = performance.now();
  const run = await load();
  const loaded = performance.now() - start;
  let outputs = await run();
  const first = performance.now() - start;

  const times = [], end = performance.now() + seconds * 1000;
  while (times.length < 5 || performance.now() < end) {
    start = performance.now();
    outputs = await run();
    times.push(performance.now() - start);
  }
  const shapes = [];
  for (const [name, { data, shape }] of Object.entries(outputs)) {
    await fetch(`output-${shapes.push([name, shape]) - 1}`, { method: "PUT", body: data });
  }
  return { loaded, first, times, shapes, renderer };
}"""


def time_in_page(
    opener: str,
    options: Mapping[str, Any],
    files: Mapping[str, bytes],
    feeds: Mapping[str, Any],
    seconds: float,
    is_webgpu: bool,
) -> dict[str, Any]:
    """Time an engine in a browser of its own: WebGL on llvmpipe, or WebGPU on SwiftShader.

    `opener` is a JavaScript function of the files, the feeds and `options`. It gives a function
    that loads the model, which in turn gives one that runs it.

    `first_ms` is from bytes in memory to the first output, of which loading takes `load_ms`.
    `round_trip_ms` is the median from array to array, over at least five runs and `seconds`.
    `outputs` are those of the last run, by name.
    """
    job = {
        "open": opener,
        "options": options,
        "files": list(files),
        "inputs": [[name, list(np.shape(x))] for name, x in feeds.items()],
        "seconds": seconds,
    }
    inputs = {f"input-{i}": np.asarray(x, "<f4").tobytes() for i, x in enumerate(feeds.values())}
    served, flags = {**files, **inputs}, (*COLD_FLAGS, *(WEBGPU_FLAGS if is_webgpu else ()))
    with chromium(flags, COLD_ENVIRONMENT) as browser, serve(served) as address:
        page = browser.new_page()
        page.goto(address)
        result = page.evaluate(_MEASURE, job)
    return {
        "first_ms": result["first"],
        "load_ms": result["loaded"],
        "round_trip_ms": median(result["times"]),
        "renderer": result["renderer"],
        "outputs": {
            name: np.frombuffer(served[f"output-{i}"], "<f4").reshape(shape)
            for i, (name, shape) in enumerate(result["shapes"])
        },
    }


def time_bundle(
    folder: str | os.PathLike[str],
    feeds: Mapping[str, Any],
    seconds: float = 1.5,
    is_webgpu: bool = False,
) -> dict[str, Any]:
    files = {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
    options = {"profile": "webgpu"} if is_webgpu else {}  # or a software adapter is passed over
    return time_in_page(_OPEN_BUNDLE, options, files, feeds, seconds, is_webgpu)
