// The bundle's demo page: checks the stored sample on this device, then takes the user's images.

import { load } from "./glconv.js";

const element = (id) => document.getElementById(id);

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

// As a fraction of the largest finite expected value. A NaN on one side only is an infinite error.
function errorOf(actual, expected) {
  let gap = 0, scale = 0;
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
  await model.run(feeds); // drivers finish compiling at the first draw
  const start = performance.now();
  const results = await model.run(feeds);
  addRow("facts", "Run", `${(performance.now() - start).toFixed(1)} ms, array to array`);

  for (const { name, shape } of inputs) addRow("facts", "Input", `${name} [${shape}]`);
  const error = Math.max(...outputs.map((port) => {
    const own = errorOf(results[port.name].data, take(port).data);
    addRow("facts", "Output", `${port.name} [${port.shape}], error ${own.toPrecision(2)}`);
    return own;
  }));
  const tolerance = sample.tolerances[profiles.findIndex(({ name }) => name === model.profile)];
  const state = error <= tolerance ? "passed" : "failed";
  say(state, `The self-check ${state}: the error is ${error.toPrecision(2)} of the largest ` +
    `output, and ${tolerance.toPrecision(2)} is allowed.`);
}

async function showImage(model, file) {
  const [{ inputs, outputs }] = model.sizes, image = new Image();
  element("results").replaceChildren();
  element("picture").hidden = true;
  image.src = URL.createObjectURL(file);
  try {
    await image.decode();
    const feeds = Object.fromEntries(inputs.map(({ name }) => [name, image]));
    if (outputs.some((port) => port.isImage)) {
      await model.run(feeds, { to: "canvas" });
      const { width, height } = model.gl.canvas;
      const picture = Object.assign(element("picture"), { width, height, hidden: false });
      picture.getContext("2d").drawImage(model.gl.canvas, 0, 0);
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

async function main() {
  say("loading", "Loading the model…");
  const profile = new URLSearchParams(location.search).get("profile") ?? "";
  const manifest = await (await read("model.json")).json();
  for (const { name } of manifest.profiles ?? []) {
    element("profile").add(new Option(name, name, false, name === profile));
  }
  element("profile").onchange = ({ target }) => {
    location.search = new URLSearchParams({ profile: target.value });
  };

  const start = performance.now();
  const onProgress = (fraction) => (element("progress").value = fraction);
  const model = await load("./", { profile, onProgress });
  const info = model.gl.getExtension("WEBGL_debug_renderer_info");
  addRow("facts", "Renderer", model.gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? model.gl.RENDERER));
  addRow("facts", "Profile", model.profile);
  addRow("facts", "Load", `${(performance.now() - start).toFixed(0)} ms`);
  await selfCheck(model, manifest);

  element("images").hidden = !model.sizes[0].inputs.every((port) => port.isImage);
  element("file").onchange = ({ target }) => target.files[0] && showImage(model, target.files[0]);
}

main()
  .catch((error) => say("failed", error.message))
  .finally(() => (element("progress").hidden = true));
