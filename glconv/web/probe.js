// Runs a bundle once, and sends its outputs and the result of each layer back to the server.

import { load } from "./glconv.js";

const PIXELS = {
  RGBA32UI: ["RGBA_INTEGER", "UNSIGNED_INT", Uint32Array],
  RGBA8: ["RGBA", "UNSIGNED_BYTE", Uint8Array],
};

const send = (name, data) => fetch(name, { method: "PUT", body: new Blob([data]) });

// Of the target that was just drawn to. This driver can read what the profile's device cannot.
function readTarget(gl, { width, height, layers, format }) {
  const [order, type, View] = PIXELS[format] ?? ["RGBA", "FLOAT", Float32Array];
  const size = width * height * 4,
    texels = new View(size * layers);
  for (let layer = 0; layer < layers; layer++) {
    gl.readBuffer?.(gl.COLOR_ATTACHMENT0 + layer);
    gl.readPixels(0, 0, width, height, gl[order], gl[type], texels.subarray(layer * size));
  }
  return texels;
}

export async function probe({ webgl, targets }) {
  const gl = new OffscreenCanvas(1, 1).getContext(webgl === 2 ? "webgl2" : "webgl");
  if (!gl) throw new Error(`this browser has no WebGL${webgl}`);
  const model = await load("./", { gl });
  const [{ inputs, outputs }] = model.sizes;
  const feeds = await Promise.all(
    inputs.map(async ({ name }, i) => [
      name,
      new Float32Array(await (await fetch(`input-${i}`)).arrayBuffer()),
    ]),
  );

  // Large arrays are repacked by passes of their own, which come before the plan's.
  const { profiles } = await (await fetch("model.json")).json();
  const { drawArrays } = gl,
    layers = [];
  let pass = -profiles[0].variants[0].inputs.flatMap(({ array }) => array.passes).length;
  gl.drawArrays = (...call) => {
    drawArrays.apply(gl, call);
    if (targets[pass]) layers.push([`pass-${pass}`, new Blob([readTarget(gl, targets[pass])])]);
    pass++;
  };
  const results = await model.run(Object.fromEntries(feeds));
  const error = gl.getError();
  if (error) throw new Error(`WebGL reported error 0x${error.toString(16)}`);

  for (const [name, texels] of layers) await send(name, texels);
  for (const [i, { name }] of outputs.entries()) await send(`output-${i}`, results[name].data);
  return gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL);
}
