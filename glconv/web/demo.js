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
function create(tag, properties, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// demo/results.ts
var MOST_CLASSES_IN_A_MAP = 256;
var LONGEST_ASPECT = 8;
var SHOWN_SCORES = 5;
function isTable(width, height) {
  return Math.max(width, height) > LONGEST_ASPECT * Math.min(width, height);
}
function rangeOf(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}
function bestScores({ data, shape }) {
  if (shape.filter((size) => size > 1).length !== 1) return void 0;
  const [low, high] = rangeOf(data);
  let probabilities = data;
  if (low < 0 || high > 1) {
    const powers = data.map((value) => Math.exp(value - high));
    const total = powers.reduce((sum, power) => sum + power);
    probabilities = powers.map((power) => power / total);
  }
  return [...data.keys()].sort((a, b) => data[b] - data[a]).slice(0, SHOWN_SCORES).map((index) => ({ index, probability: probabilities[index] }));
}
function classMap({ data, shape }, isImage, labelCount) {
  const sizes = shape.filter((size) => size > 1);
  if (sizes.length === 2 && !isTable(sizes[0], sizes[1])) {
    const [low, high] = rangeOf(data);
    const count2 = labelCount || 32;
    if (low < 0 || high >= count2 || !data.every(Number.isInteger)) return void 0;
    return { height: sizes[0], width: sizes[1], classes: Uint16Array.from(data) };
  }
  if (sizes.length !== 3) return void 0;
  const [first, middle, last] = sizes;
  const isLast = first !== labelCount && (last === labelCount || last < first);
  const [count, height, width] = isLast ? [last, first, middle] : sizes;
  if (count !== labelCount && (isImage || count > MOST_CLASSES_IN_A_MAP)) return void 0;
  if (isTable(width, height)) return void 0;
  const [pixelStep, classStep] = isLast ? [count, 1] : [1, height * width];
  const classes = new Uint16Array(height * width).map((_, pixel) => {
    const score = (index) => data[pixel * pixelStep + index * classStep];
    let best = 0;
    for (let index = 1; index < count; index++) if (score(index) > score(best)) best = index;
    return best;
  });
  return { height, width, classes };
}
function visibleRange(values, [black, white]) {
  const isFarOutside = (value) => Math.abs((value - black) / (white - black) - 0.5) > 0.6;
  const [low, high] = rangeOf(values);
  if (values.filter(isFarOutside).length < 0.05 * values.length || low >= high) {
    return [black, white];
  }
  const usual = [
    [-1, 1],
    [0, 255]
  ];
  const fits = ([from, to]) => {
    const span = to - from;
    return low > from - 0.2 * span && high < to + 0.2 * span && high - low > 0.25 * span;
  };
  return usual.find(fits) ?? [low, high];
}

// demo/views.ts
var SHOWN_VALUES = 8;
var SHOWN_CLASSES = 8;
var rounded = (value) => `${Number(value.toPrecision(4))}`;
var percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
function scoresView(scores, labels) {
  const rows = scores.map(
    ({ index, probability }) => create("li", {}, [
      create("span", {}, [labels[index] ?? `#${index}`]),
      create("meter", { value: probability || 0 }),
      create("span", {}, [percent(probability)])
    ])
  );
  return [create("ol", { className: "scores" }, rows)];
}
function colourOf(index) {
  const hue = (index * 137.5 + 220) * (Math.PI / 180);
  return [0, 1, 2].map((channel) => 140 + 110 * Math.cos(hue - channel * 2 * Math.PI / 3));
}
function classMapView({ width, height, classes }, labels, backdrop) {
  const areas = /* @__PURE__ */ new Map();
  for (const index of classes) areas.set(index, (areas.get(index) ?? 0) + 1);
  const colours = new Map([...areas.keys()].map((index) => [index, [...colourOf(index), 255]]));
  const pixels = new ImageData(width, height);
  for (const [pixel, index] of classes.entries())
    pixels.data.set(colours.get(index) ?? [], 4 * pixel);
  const canvas = pictureCanvas(width, height, backdrop);
  const pen = canvas.getContext("2d");
  pen.putImageData(pixels, 0, 0);
  pen.globalAlpha = 0.35;
  pen.drawImage(backdrop.photo, ...backdrop.area, 0, 0, width, height);
  const legend = [...areas].sort(([, a], [, b]) => b - a).slice(0, SHOWN_CLASSES).map(([index, area]) => {
    const swatch = create("span", { className: "swatch" });
    swatch.style.background = `rgb(${colourOf(index)})`;
    const name = labels[index] ?? `#${index}`;
    return create("li", {}, [swatch, `${name}: ${percent(area / classes.length)}`]);
  });
  return [canvas, create("ul", { className: "legend" }, legend)];
}
function pictureView(drawn, [black, white], backdrop) {
  const canvas = pictureCanvas(drawn.width, drawn.height, backdrop);
  canvas.getContext("2d")?.drawImage(drawn, 0, 0);
  return [canvas, create("p", {}, [`Black is ${rounded(black)}, and white is ${rounded(white)}.`])];
}
function pictureCanvas(width, height, { area }) {
  const canvas = create("canvas", { width, height });
  canvas.style.aspectRatio = `${area[2]} / ${area[3]}`;
  return canvas;
}
function valuesView({ data, shape }) {
  const first = Array.from(data.subarray(0, SHOWN_VALUES), rounded).join(", ");
  if (data.length <= SHOWN_VALUES) return [create("p", {}, [first || "It is empty."])];
  const [low, high] = rangeOf(data).map(rounded);
  return [create("p", {}, [`${shape.join(" \xD7 ")} values from ${low} to ${high}: ${first}, \u2026`])];
}

// demo/photo.ts
function offerPhotos(model, variant, sample, rules) {
  const size = { ...variant, inputs: variant.inputs.filter(({ name }) => name !== rules?.input) };
  const others = size.inputs.filter((port) => !port.image).map(({ name }) => name);
  if (others.length === size.inputs.length) return;
  element("images").hidden = false;
  if (others.length) {
    element("others").textContent = `The self-check's sample feeds ${others.join(", ")}.`;
  }
  const chooser = element("file");
  let latest;
  chooser.onchange = async () => {
    const file = chooser.files?.[0];
    if (!file) return;
    latest = file;
    chooser.value = "";
    element("results").replaceChildren(create("p", {}, [`Running on ${file.name}\u2026`]));
    const figures = await resultsFor(file, model, size, sample, rules).catch((error) => [
      create("p", { className: "error", role: "alert" }, [`${file.name}: ${error.message}`])
    ]);
    if (file === latest) element("results").replaceChildren(...figures);
  };
}
async function resultsFor(file, model, { inputs, outputs }, sample, rules) {
  const photo = create("img", { src: URL.createObjectURL(file), alt: "" });
  await photo.decode().catch(() => Promise.reject(new Error("this browser cannot read it as an image"))).finally(() => URL.revokeObjectURL(photo.src));
  const followsSample = inputs.some(({ image, formulas }) => formulas && !image);
  const feeds = Object.fromEntries(
    inputs.map((port) => {
      const stored = sample[port.name];
      const shape = rules && port.formulas && !followsSample ? fitted(port, photo, rules) : stored.shape;
      return [port.name, port.image ? { data: photo, shape } : stored];
    })
  );
  const arrays = await model.run(feeds);
  const backdrop = backdropOf(model, inputs, feeds, photo);
  const { labels } = model;
  const hasScores = Object.values(arrays).some(({ data }) => data.length === labels.length);
  const figures = [figure(file.name, [photo])];
  for (const port of outputs) {
    const output = arrays[port.name];
    const mapLabels = hasScores ? [] : labels;
    const map = classMap(output, !!port.image, mapLabels.length);
    const contents = map ? classMapView(map, mapLabels, backdrop) : await view(model, port, output, feeds, backdrop);
    figures.push(figure(port.name, contents));
  }
  return figures;
}
function backdropOf(model, inputs, feeds, photo) {
  const { name, image, axes } = inputs.find((port) => port.image);
  const feed = feeds[name];
  const size = axes?.map((axis) => feed.shape[axis]) ?? image.size ?? [];
  const [left, top, right, bottom] = model.mapToSource(name, feed)([0, 0, ...size]);
  return { photo, area: [left, top, right - left, bottom - top] };
}
function fitted({ shape, axes = [] }, photo, rules) {
  const { room, least, takes } = rules;
  const own = [photo.naturalWidth, photo.naturalHeight];
  const scale = Math.min(1, room[0] / own[0], room[1] / own[1]);
  const result = [...shape];
  for (const [i, axis] of axes.entries()) {
    result[axis] = Math.max(Math.round(own[i] * scale), least);
    while (!takes[result[axis] % takes.length]) result[axis]++;
  }
  return result;
}
async function view(model, { name, image }, output, feeds, backdrop) {
  const { labels } = model;
  if (image && !isTable(image.width, image.height)) {
    const visible = visibleRange(output.data, image.range);
    await model.run(feeds, { to: "canvas", output: name, range: visible });
    return pictureView(model.canvas, visible, backdrop);
  }
  const isLabelled = labels.length === output.data.length;
  const scores = bestScores(output);
  if (scores && isLabelled) return scoresView(scores, labels);
  return [...scores && !labels.length ? scoresView(scores, []) : [], ...valuesView(output)];
}
function figure(caption, contents) {
  return create("figure", {}, [create("figcaption", {}, [caption]), ...contents]);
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
  const { inputs: ports, outputs } = model.sizes[sample.size];
  const inputs = ports.map(({ name, shape }, i) => ({ name, shape: sample.shapes?.[i] ?? shape }));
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
    const { first, step, count } = entry ?? { first: 0, step: 1, count: sizeOf(shape) };
    const scales = entry?.scale === null ? take(count) : void 0;
    const expected = take(count);
    const scale = entry?.scale ?? expected.reduce((most, x) => Math.max(most, finiteSize(x)), 0);
    const { data: whole, shape: found } = results[name];
    const data = whole.subarray(first);
    const errors = Array.from(
      { length: Math.max(count, Math.ceil(data.length / step)) },
      (_, n) => errorOf(data[n * step], expected[n], scales?.[n] ?? scale, entry?.negligible[profile] ?? 0)
    );
    const own = worstOf(errors, tolerance, entry?.slack[profile] ?? 0);
    addRow("facts", "Output", `${name} [${found}], error ${own.toPrecision(2)}`);
    return own;
  });
  const error = Math.max(...worst);
  const state = error <= tolerance ? "passed" : "failed";
  say(
    state,
    `The self-check ${state}: the error is ${error.toPrecision(2)} of the outputs' scale, and ${tolerance.toPrecision(2)} is allowed.`
  );
  return Object.fromEntries(feeds);
}

// demo/main.ts
function rendererOf({ gl, device }) {
  const info = gl?.getExtension("WEBGL_debug_renderer_info");
  if (gl) return gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  const { vendor, architecture, description } = device?.adapterInfo ?? {};
  return description || [vendor, architecture].join(" ").trim() || "not told";
}
async function main() {
  say("loading", "Loading the model\u2026");
  const profile = new URLSearchParams(location.search).get("profile") ?? "";
  const manifest = await read("model.json").then((response) => response.json()).catch(() => ({}));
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
  addRow("facts", "Renderer", rendererOf(model));
  addRow("facts", "Profile", model.profile);
  addRow("facts", "Load", `${(performance.now() - start).toFixed(0)} ms`);
  const sample = await selfCheck(model, manifest);
  const { variants } = manifest.profiles.find(({ name }) => name === model.profile);
  offerPhotos(model, variants[manifest.sample.size], sample, manifest.anySize);
}
main().catch(
  (error) => say("failed", `The self-check failed, as the model did not run.
${error.message}`)
).finally(() => {
  element("progress").hidden = true;
});
