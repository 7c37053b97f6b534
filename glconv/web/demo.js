// The script of a bundle's demo page. Built from js/demo.

// demo/main.ts
import { load } from "./glconv.js";

// demo/page.ts
function element(id) {
  return document.getElementById(id);
}
function say(state, text) {
  element("verdict").dataset.state = state;
  element("verdict").textContent = text;
}
function addRow(table, heading, text) {
  const row = element(table).insertRow();
  row.appendChild(document.createElement("th")).textContent = heading;
  row.insertCell().textContent = text;
}
async function read(name) {
  const response = await fetch(name, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${name}: HTTP ${response.status}`);
  return response;
}

// demo/photo.ts
async function showImage(model, file) {
  const [{ inputs, outputs }] = model.sizes;
  const image = new Image();
  const picture = element("picture");
  element("results").replaceChildren();
  picture.hidden = true;
  image.src = URL.createObjectURL(file);
  try {
    await image.decode();
    const feeds = Object.fromEntries(inputs.map(({ name }) => [name, image]));
    if (outputs.some((port) => port.isImage)) {
      await model.run(feeds, { to: "canvas" });
      const { width, height } = model.canvas;
      Object.assign(picture, { width, height, hidden: false });
      picture.getContext("2d")?.drawImage(model.canvas, 0, 0);
    }
    for (const { name } of outputs.filter((port) => !port.isImage)) {
      const { data } = (await model.run(feeds, { output: name }))[name];
      const top = [...data.keys()].sort((a, b) => data[b] - data[a]).slice(0, 5);
      addRow("results", name, top.map((i) => `#${i}: ${data[i].toPrecision(4)}`).join(", "));
    }
  } catch (error) {
    addRow("results", file.name, error.message);
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

// demo/selfcheck.ts
var sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);
var finiteSize = (value) => Number.isFinite(value) ? Math.abs(value) : 0;
function repeated(tile, tileShape, shape) {
  if (tile.length === sizeOf(shape)) return tile;
  const whole = new Float32Array(sizeOf(shape));
  const [tileStep, step] = [sizeOf(tileShape.slice(1)), sizeOf(shape.slice(1))];
  for (let i = 0; i < tileShape[0]; i++) {
    const part = tile.subarray(i * tileStep, (i + 1) * tileStep);
    whole.set(repeated(part, tileShape.slice(1), shape.slice(1)), i * step);
  }
  for (let done = tileShape[0] * step; done < whole.length; done *= 2) {
    whole.copyWithin(done, 0, done);
  }
  return whole;
}
function errorOf(got, wanted, scale, least) {
  if (got === void 0 || wanted === void 0) return 1;
  const gap = Math.abs(got - wanted);
  if (Object.is(got, wanted) || gap <= least) return 0;
  return Number.isNaN(gap) ? Infinity : gap / Math.max(scale, finiteSize(wanted));
}
function worstOf(errors, tolerance, slack) {
  const excess = errors.reduce((sum, e) => sum + (e > tolerance ? Math.min(e, 1) : 0), 0);
  const isExplained = excess <= slack * errors.length && errors.every(Number.isFinite);
  return errors.reduce(
    (worst, e) => isExplained && e > tolerance ? worst : Math.max(worst, e),
    0
  );
}
async function selfCheck(model, { sample, profiles }) {
  const { inputs, outputs } = model.sizes[sample.size];
  const profile = profiles.findIndex(({ name }) => name === model.profile);
  const tolerance = sample.tolerances[profile];
  const stored = await (await read(sample.name)).arrayBuffer();
  let offset = 0;
  function take(count) {
    offset += 4 * count;
    if (offset > stored.byteLength) throw new Error(`${sample.name} is truncated`);
    return new Float32Array(stored, offset - 4 * count, count);
  }
  const feeds = inputs.map(({ name, shape }, i) => {
    const tileShape = sample.tiles?.[i] ?? shape;
    return [name, { data: repeated(take(sizeOf(tileShape)), tileShape, shape), shape }];
  });
  const start = performance.now();
  const results = await model.run(Object.fromEntries(feeds));
  addRow("facts", "Run", `${(performance.now() - start).toFixed(1)} ms, array to array`);
  for (const { name, shape } of inputs) addRow("facts", "Input", `${name} [${shape}]`);
  const worst = outputs.map(({ name, shape }, i) => {
    const entry = sample.outputs?.[i];
    const { step, count } = entry ?? { step: 1, count: sizeOf(shape) };
    const scales = entry?.scale === null ? take(count) : void 0;
    const expected = take(count);
    const scale = entry?.scale ?? expected.reduce((most, x) => Math.max(most, finiteSize(x)), 0);
    const { data } = results[name];
    const errors = Array.from(
      { length: Math.max(count, Math.ceil(data.length / step)) },
      (_, n) => errorOf(data[n * step], expected[n], scales?.[n] ?? scale, entry?.negligible[profile] ?? 0)
    );
    const own = worstOf(errors, tolerance, entry?.slack[profile] ?? 0);
    addRow("facts", "Output", `${name} [${shape}], error ${own.toPrecision(2)}`);
    return own;
  });
  const error = Math.max(...worst);
  const state = error <= tolerance ? "passed" : "failed";
  say(
    state,
    `The self-check ${state}: the error is ${error.toPrecision(2)} of the outputs' scale, and ${tolerance.toPrecision(2)} is allowed.`
  );
}

// demo/main.ts
async function main() {
  say("loading", "Loading the model\u2026");
  const profile = new URLSearchParams(location.search).get("profile") ?? "";
  const manifest = await (await read("model.json")).json();
  const profiles = element("profile");
  for (const { name } of manifest.profiles ?? []) {
    profiles.add(new Option(name, name, false, name === profile));
  }
  profiles.onchange = () => {
    location.search = `${new URLSearchParams({ profile: profiles.value })}`;
  };
  const start = performance.now();
  function onProgress(fraction) {
    element("progress").value = fraction;
  }
  const model = await load("./", { profile, onProgress });
  const { gl } = model;
  const info = gl.getExtension("WEBGL_debug_renderer_info");
  addRow("facts", "Renderer", gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER));
  addRow("facts", "Profile", model.profile);
  addRow("facts", "Load", `${(performance.now() - start).toFixed(0)} ms`);
  await selfCheck(model, manifest);
  const chooser = element("file");
  element("images").hidden = !model.sizes[0].inputs.every((port) => port.isImage);
  chooser.onchange = () => chooser.files?.[0] && showImage(model, chooser.files[0]);
}
main().catch(
  (error) => say("failed", `The self-check failed, as the model did not run.
${error.message}`)
).finally(() => {
  element("progress").hidden = true;
});
