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
function errorOf(actual, expected) {
  let gap = 0;
  let scale = 0;
  expected.forEach((value, i) => {
    if (Number.isFinite(value)) scale = Math.max(scale, Math.abs(value));
    if (Object.is(value, actual[i])) return;
    const difference = Math.abs(value - actual[i]);
    gap = Math.max(gap, Number.isNaN(difference) ? Infinity : difference);
  });
  return gap && gap / scale;
}
async function selfCheck(model, { sample, profiles }) {
  const { inputs, outputs } = model.sizes[sample.size];
  const stored = await (await read(sample.name)).arrayBuffer();
  let offset = 0;
  function take({ shape }) {
    const length = shape.reduce((a, b) => a * b, 1);
    offset += 4 * length;
    if (offset > stored.byteLength) throw new Error(`${sample.name} is truncated`);
    return { data: new Float32Array(stored, offset - 4 * length, length), shape };
  }
  const feeds = Object.fromEntries(inputs.map((port) => [port.name, take(port)]));
  const start = performance.now();
  const results = await model.run(feeds);
  addRow("facts", "Run", `${(performance.now() - start).toFixed(1)} ms, array to array`);
  for (const { name, shape } of inputs) addRow("facts", "Input", `${name} [${shape}]`);
  const errors = outputs.map((port) => {
    const own = errorOf(results[port.name].data, take(port).data);
    addRow("facts", "Output", `${port.name} [${port.shape}], error ${own.toPrecision(2)}`);
    return own;
  });
  const error = Math.max(...errors);
  const tolerance = sample.tolerances[profiles.findIndex(({ name }) => name === model.profile)];
  const state = error <= tolerance ? "passed" : "failed";
  say(
    state,
    `The self-check ${state}: the error is ${error.toPrecision(2)} of the largest output, and ${tolerance.toPrecision(2)} is allowed.`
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
