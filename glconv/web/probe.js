// Runs a bundle once, and sends its outputs and the result of each layer back to the server.

import { load } from "./glconv.js";

const PIXELS = {
  RGBA32UI: ["RGBA_INTEGER", "UNSIGNED_INT", Uint32Array],
  RGBA8: ["RGBA", "UNSIGNED_BYTE", Uint8Array],
};

const send = (name, data) => fetch(name, { method: "PUT", body: new Blob([data]) });

// Each of the two probes has the `options` for `load`, and the name of its `renderer`.
// `watch(afterPass)` has it call `afterPass(read)` after each pass, where `read(target)` gives a
// promise of what that pass wrote. `check` throws if the API reported an error.

function webglProbe({ webgl }) {
  const gl = new OffscreenCanvas(1, 1).getContext(webgl === 2 ? "webgl2" : "webgl");
  if (!gl) throw new Error(`this browser has no WebGL${webgl}`);

  // This driver can read what the profile's device cannot.
  async function read({ width, height, layers, format }) {
    const [order, type, View] = PIXELS[format] ?? ["RGBA", "FLOAT", Float32Array];
    const size = width * height * 4;
    const texels = new View(size * layers);
    for (let layer = 0; layer < layers; layer++) {
      gl.readBuffer?.(gl.COLOR_ATTACHMENT0 + layer);
      gl.readPixels(0, 0, width, height, gl[order], gl[type], texels.subarray(layer * size));
    }
    return new Blob([texels]);
  }
  return {
    options: { gl },
    renderer: gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL),
    watch(afterPass) {
      const drawArrays = gl.drawArrays.bind(gl);
      gl.drawArrays = (...call) => {
        drawArrays(...call);
        afterPass(read);
      };
    },
    check() {
      const error = gl.getError();
      if (error) throw new Error(`WebGL reported error 0x${error.toString(16)}`);
    },
  };
}

async function webgpuProbe({ limits, features }) {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error("this browser has no WebGPU adapter");
  const device = await adapter.requestDevice({
    requiredLimits: limits,
    requiredFeatures: features,
  });
  const entriesOf = new Map();
  const createBindGroup = device.createBindGroup.bind(device);
  device.createBindGroup = (descriptor) => {
    const group = createBindGroup(descriptor);
    entriesOf.set(group, descriptor.entries);
    return group;
  };

  async function read(encoder, group, { binding, bytes }) {
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const copy = device.createBuffer({ size: bytes, usage });
    encoder.copyBufferToBuffer(entriesOf.get(group)[binding].resource.buffer, 0, copy, 0, bytes);
    await null; // The run submits its commands before it yields.
    await copy.mapAsync(GPUMapMode.READ);
    const contents = new Blob([copy.getMappedRange()]);
    copy.destroy();
    return contents;
  }

  // Each dispatch gets a compute pass of its own, as nothing can be copied inside one.
  function splitPasses(encoder, afterPass) {
    const begin = encoder.beginComputePass.bind(encoder);
    const bound = {};
    encoder.beginComputePass = () => ({
      setPipeline: (pipeline) => Object.assign(bound, { pipeline }),
      setBindGroup: (_, group) => Object.assign(bound, { group }),
      dispatchWorkgroups(count) {
        const pass = begin();
        pass.setPipeline(bound.pipeline);
        pass.setBindGroup(0, bound.group);
        pass.dispatchWorkgroups(count);
        pass.end();
        afterPass((target) => read(encoder, bound.group, target));
      },
      end() {},
    });
    return encoder;
  }
  return {
    options: { device },
    renderer: `WebGPU: ${adapter.info.vendor} ${adapter.info.architecture}`,
    watch(afterPass) {
      const create = device.createCommandEncoder.bind(device);
      device.createCommandEncoder = () => splitPasses(create(), afterPass);
      device.pushErrorScope("validation");
    },
    async check() {
      const error = await device.popErrorScope();
      if (error) throw new Error(`WebGPU reported: ${error.message}`);
    },
  };
}

/** `targets` says how to read the passes that complete a layer, by their numbers in the plan. */
export async function probe(targets) {
  const [profile] = (await (await fetch("model.json")).json()).profiles;
  const api = await (profile.target === "webgpu" ? webgpuProbe : webglProbe)(profile);
  const model = await load("./", api.options);
  const [{ inputs, outputs, passes }] = profile.variants;
  const shapes = await (await fetch("shapes.json")).json();
  const feeds = await Promise.all(
    inputs.map(async ({ name }, i) => [
      name,
      { data: new Float32Array(await (await fetch(`input-${i}`)).arrayBuffer()), shape: shapes[i] },
    ]),
  );

  // The plan's own passes follow those that repack the inputs, and have scans between them.
  let number = 0;
  const numbers = [
    ...inputs.flatMap(({ array }) => array.passes.map(() => null)),
    ...passes.map((pass) => (pass.isScan ? null : number++)),
  ];
  const layers = [];
  api.watch((read) => {
    const number = numbers.shift();
    if (targets[number]) layers.push([`pass-${number}`, read(targets[number])]);
  });
  const results = await model.run(Object.fromEntries(feeds));
  await api.check();

  for (const [name, contents] of layers) await send(name, await contents);
  for (const [i, { name }] of outputs.entries()) await send(`output-${i}`, results[name].data);
  return api.renderer;
}
