// Times one engine on one model, for browser.py.
//
// Each engine loads a model and gives two things. `array` runs it from arrays to arrays. `queued`
// lists its ways to run on an input that is on the device: each makes a function that runs once,
// and reads an output back only if it is told that the run is the last.

const QUEUED_RUNS = 100; // Enough to hide the wait for the one readback.
const QUEUED_MILLISECONDS = 500; // A slow model makes fewer runs, as many as take this long on arrays.

const byName = (inputs, make) => Object.fromEntries(inputs.map((x) => [x.name, make(x)]));
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** A frame as a camera's is: in YUV planes, and of the full size. */
function videoFrame([codedHeight, codedWidth]) {
  const planes = Uint8Array.from({ length: codedWidth * codedHeight * 1.5 }, (_, i) => i % 251);
  return new VideoFrame(planes, { format: "I420", codedWidth, codedHeight, timestamp: 0 });
}

/** An application's bundles, and its sample on a canvas, as its page has a frame or a photo. */
async function application({ site, bundles }, profile) {
  const { load } = await import(`${site}/model/glconv.js`);
  const models = await Promise.all(bundles.map((name) => load(`${site}/${name}/`, { profile })));
  const sample = await createImageBitmap(await (await fetch(`${site}/sample.png`)).blob());
  const picture = new OffscreenCanvas(sample.width, sample.height);
  picture.getContext("2d").drawImage(sample, 0, 0);
  return [picture, ...models];
}

/** An application has no peer to agree with, so its result is checked here. */
function expect(isRight, what) {
  if (!isRight) throw new Error(`the application did not find ${what}`);
  return [];
}

const ENGINES = {
  async faces({ site }, profile) {
    const [frame, model] = await application({ site, bundles: ["model"] }, profile);
    const array = async () => expect((await model.run({ frame })).meshes.shape[0] === 3, "3 faces");
    return { array, queued: [] };
  },

  async ocr({ site }, profile) {
    const bundles = ["model", "reader"];
    const [photo, detector, reader] = await application({ site, bundles }, profile);
    const { asText, readText } = await import(`${site}/reading.js`);
    const alphabet = await (await fetch(`${site}/alphabet.json`)).json();
    const read = async () => asText(await readText({ detector, reader, alphabet }, photo));
    return { array: async () => expect(/segmentation/.test(await read()), "its title"), queued: [] };
  },

  async glconv({ bundle, inputs, video }, profile) {
    const { load } = await import(`${bundle}/glconv.js`);
    const model = await load(`${bundle}/`, { profile });
    if (video) {
      const frame = videoFrame(video);
      const feeds = byName(inputs, () => frame);
      const finish = () =>
        model.device?.queue.onSubmittedWorkDone() ??
        model.gl.readPixels(0, 0, 1, 1, model.gl.RGBA, model.gl.UNSIGNED_BYTE, new Uint8Array(4));
      const draw = async (isLast) => {
        await model.run(feeds, { to: "canvas" });
        if (isLast) await finish();
      };
      return { array: () => draw(true).then(() => []), queued: [() => draw] };
    }
    const feeds = byName(inputs, ({ data, shape }) => ({ data, shape }));
    async function resident() {
      const tensors = {};
      for (const { name, data, shape } of inputs) tensors[name] = await model.tensor(data, shape);
      return async (isLast) => {
        const outputs = Object.values(await model.run(tensors, { to: "tensor" }));
        if (isLast) await outputs[0].read();
        for (const output of outputs) output.dispose();
      };
    }
    return {
      array: async () => Object.values(await model.run(feeds)).map(({ data }) => data),
      queued: [resident],
    };
  },

  async litert({ file, inputs }, accelerator) {
    const { loadLiteRt, loadAndCompile, Tensor } = await import("/peers/litert.js");
    const isCpu = accelerator === "wasm";
    await loadLiteRt("/peers/", isCpu ? { threads: true } : { jspi: true });
    const options = isCpu ? {} : { gpuOptions: { precision: "fp32" } };
    const model = await loadAndCompile(file, { accelerator, ...options });
    const upload = () => inputs.map(({ data, shape }) => new Tensor(data, shape));
    async function resident() {
      const feeds = await Promise.all(upload().map((x) => x.moveTo("webgpu")));
      return async (isLast) => {
        const outputs = await model.run(feeds);
        if (isLast) await outputs[0].data();
        for (const output of outputs) output.delete();
      };
    }
    return {
      note: isCpu || model.isFullyAccelerated ? undefined : "partly on the CPU",
      async array() {
        const feeds = upload();
        const outputs = await model.run(feeds);
        const values = await Promise.all(outputs.map((y) => y.data()));
        for (const tensor of [...feeds, ...outputs]) tensor.delete();
        return values;
      },
      queued: isCpu ? [] : [resident],
    };
  },

  async ort({ file, inputs }) {
    const ort = await import("/peers/ort.webgpu.bundle.min.mjs");
    const options = { executionProviders: ["webgpu"], logSeverityLevel: 3 };
    const session = await ort.InferenceSession.create(file, options);
    const feeds = byName(inputs, ({ data, shape }) => new ort.Tensor(data, shape));
    async function resident(enableGraphCapture) {
      const own = { ...options, preferredOutputLocation: "gpu-buffer", enableGraphCapture };
      const queued = await ort.InferenceSession.create(file, own);
      const device = await ort.env.webgpu.device;
      const { STORAGE, COPY_DST, COPY_SRC } = GPUBufferUsage;
      const tensors = byName(inputs, ({ data, shape: dims }) => {
        const size = Math.ceil(data.byteLength / 16) * 16;
        const buffer = device.createBuffer({ size, usage: STORAGE | COPY_DST | COPY_SRC });
        device.queue.writeBuffer(buffer, 0, data);
        return ort.Tensor.fromGpuBuffer(buffer, { dataType: "float32", dims });
      });
      return async (isLast) => {
        const outputs = Object.values(await queued.run(tensors));
        if (isLast) await outputs[0].getData();
        if (!enableGraphCapture) for (const output of outputs) output.dispose();
      };
    }
    return {
      array: async () => Object.values(await session.run(feeds)).map(({ data }) => data),
      queued: [() => resident(false), () => resident(true)], // Capture fails on some models.
    };
  },

  async tfjs({ file, inputs, isLayers }, backend) {
    const tf = await import("/peers/tfjs.js");
    if (!(await tf.setBackend(backend))) throw new Error(`no ${backend} back end`);
    const model = await (isLayers ? tf.loadLayersModel(file) : tf.loadGraphModel(file));
    const upload = () => byName(inputs, ({ data, shape, dtype }) => tf.tensor(data, shape, dtype));
    const run = async (feeds) =>
      [isLayers ? model.predict(Object.values(feeds)) : await model.executeAsync(feeds)].flat();
    function resident() {
      const feeds = upload();
      return async (isLast) => {
        const outputs = await run(feeds);
        if (isLast) await outputs[0].data();
        tf.dispose(outputs);
      };
    }
    return {
      async array() {
        const feeds = upload();
        const outputs = await run(feeds);
        const values = await Promise.all(outputs.map((y) => y.data()));
        tf.dispose([feeds, outputs]);
        return values;
      },
      queued: [resident],
    };
  },
};

/** The median time of `action`, after half as long again to warm up and to raise the GPU's clock. */
async function medianMilliseconds(action, seconds) {
  const sample = async (duration, fewest) => {
    const times = [];
    const end = performance.now() + 1000 * duration;
    while (times.length < fewest || performance.now() < end) {
      const start = performance.now();
      await action();
      times.push(performance.now() - start);
    }
    return times.sort((a, b) => a - b)[times.length >> 1];
  };
  await sample(seconds / 2, 1);
  return sample(seconds, 3);
}

/** With Vulkan, the GPU process starts again soon after the browser, and has no adapter till then. */
async function adapterName() {
  new OffscreenCanvas(1, 1).getContext("webgl2");
  for (let tries = 0; tries < 30; tries++) {
    const adapter = await navigator.gpu.requestAdapter();
    if (adapter) return `${adapter.info.vendor} ${adapter.info.architecture}`;
    await pause(100);
  }
  throw new Error("WebGPU has no adapter");
}

/** Some of an output's values by rank, so that it can be compared whatever its layout. */
function quantiles(values) {
  const sorted = Float32Array.from(values).sort();
  return Array.from({ length: 17 }, (_, n) => sorted[Math.round((n * (sorted.length - 1)) / 16)]);
}

async function measure(job) {
  for (const input of job.inputs.filter(({ url }) => url)) {
    const values = new Float32Array(await (await fetch(input.url)).arrayBuffer());
    input.data = input.dtype === "int32" ? Int32Array.from(values) : values;
  }
  const adapter = await adapterName();
  const start = performance.now();
  const engine = await ENGINES[job.engine](job, job.api);
  const outputs = await engine.array();
  const result = { first_ms: performance.now() - start, adapter, note: engine.note };
  result.outputs = outputs.map(quantiles);
  result.array_ms = await medianMilliseconds(engine.array, job.seconds);
  const runs = Math.min(QUEUED_RUNS, Math.max(10, Math.ceil(QUEUED_MILLISECONDS / result.array_ms)));
  for (const prepare of engine.queued) {
    try {
      const run = await prepare();
      const all = async () => {
        for (let count = 1; count <= runs; count++) await run(count === runs);
      };
      const each = (await medianMilliseconds(all, job.seconds)) / runs;
      result.queued_ms = Math.min(each, result.queued_ms ?? Infinity);
    } catch (error) {
      result.note = `one way to queue failed: ${error.message ?? error}`.slice(0, 200);
    }
  }
  return result;
}

const job = JSON.parse(decodeURIComponent(location.hash.slice(1)));
const result = await measure(job).catch((error) => ({ error: `${error.message ?? error}` }));
await fetch("/result", { method: "POST", body: JSON.stringify(result) });
