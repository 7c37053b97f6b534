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

// demo/layers.ts
var MOST_SHOWN = 12;
var totalOf = (times) => times.reduce((sum2, { ms }) => sum2 + ms, 0);
var milliseconds = (ms) => `${ms.toFixed(ms < 1 ? 3 : 1)} ms`;
function offerTiming(model, sample) {
  const button = element("time");
  element("timing").hidden = false;
  button.onclick = async () => {
    button.disabled = true;
    element("layers").replaceChildren(
      create("p", {}, ["Timing each layer, which may take some seconds\u2026"])
    );
    const shown = await model.timeLayers(sample).then(chartOf, (error) => [create("p", { className: "error" }, [error.message])]);
    element("layers").replaceChildren(...shown);
    button.disabled = false;
  };
}
function chartOf(times) {
  const bars = [...times].sort((a, b) => b.ms - a.ms);
  const rest = bars.splice(MOST_SHOWN);
  const rows = bars.map(
    ({ layer, ms }) => create("li", {}, [
      create("span", {}, [layer]),
      create("meter", { max: bars[0].ms, value: ms, ariaHidden: "true" }),
      create("span", {}, [milliseconds(ms)])
    ])
  );
  const summary = `The layers take ${milliseconds(totalOf(times))} in all, each timed by itself.`;
  const others = rest.length ? ` Those not shown take ${milliseconds(totalOf(rest))}.` : "";
  return [create("p", {}, [summary, others]), create("ol", { className: "scores times" }, rows)];
}

// src/errors.ts
function fail(message) {
  throw new Error(`glconv: ${message}`);
}

// src/framing.ts
function nearestInProportions(sizes, [width, height]) {
  const gaps = sizes.map(
    ([across, down]) => Math.abs(Math.log(across * height / (down * width)))
  );
  return gaps.indexOf(Math.min(...gaps));
}

// src/sources.ts
var LONGEST_SIDE = 65535;
function sizeOf(name, feed) {
  const traits = feed.data;
  if (traits.readyState === 0 || traits.complete === false) fail(`${name} is not loaded yet`);
  const own = [
    traits.videoWidth ?? traits.naturalWidth ?? traits.displayWidth ?? traits.width,
    traits.videoHeight ?? traits.naturalHeight ?? traits.displayHeight ?? traits.height
  ];
  const { width = own[0], height = own[1] } = feed;
  if (own[0] !== void 0 && `${own}` !== `${[width, height]}`) {
    fail(`${name} is ${own.join(" by ")}, whatever width and height say: use crop or shape`);
  }
  if (!(width && height && width <= LONGEST_SIDE && height <= LONGEST_SIDE)) {
    fail(`${name} needs a width and height of 1 to ${LONGEST_SIDE}, not ${width} and ${height}`);
  }
  return [width, height];
}
function ownSize(name, feed) {
  const { crop } = feed;
  return crop?.length === 4 && crop[2] > 0 && crop[3] > 0 ? crop.slice(2) : sizeOf(name, feed);
}

// src/redrawing.ts
var MOST_KEPT_PIXELS = 4096 * 2304;

// src/pictures.ts
var BLOCK_PIXELS = 4096 * 4096;

// src/boxes.ts
function sizeOfShape(shape) {
  return shape.reduce((a, b) => a * b, 1);
}

// src/caches.ts
function cached(cache, key, make) {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key);
}

// src/formulas.ts
var MOST_KEPT = 4;
var FUNCTIONS = {
  add: (a, b) => a + b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  quotient: (a, b) => Math.floor(a / b),
  floor: Math.floor,
  minimum: Math.min,
  maximum: Math.max,
  less: (a, b) => +(a < b),
  equal: (a, b) => +(a === b),
  where: (condition, a, b) => condition ? a : b,
  power: Math.pow,
  float32: Math.fround
};
function evaluator(formulas, given) {
  const known = [];
  function compute([name, ...operands]) {
    if (name === "size") return given[operands[0]];
    const apply = typeof name === "string" ? FUNCTIONS[name] : name;
    return apply(...operands.map((operand) => +at(operand)));
  }
  function at(data) {
    if (!data || typeof data !== "object") return data;
    if ("$" in data) {
      const place = data.$;
      known[place] ??= compute(formulas[place]);
      return known[place];
    }
    let result = data;
    for (const key in data) {
      const value = at(data[key]);
      if (value === data[key]) continue;
      if (result === data) result = Array.isArray(data) ? [...data] : { ...data };
      result[key] = value;
    }
    return result;
  }
  return at;
}
var recentVariants = /* @__PURE__ */ new WeakMap();
function atSizes(variant, given) {
  const { open, fills, ...rest } = variant;
  if (!open) return variant;
  const recent = cached(recentVariants, variant, () => /* @__PURE__ */ new Map());
  const key = `${open.sizes.map(({ name }) => given[name])}`;
  const result = cached(recent, key, () => {
    const own = evaluator(open.formulas, given)(rest);
    const [inputs, outputs] = [own.inputs.map(ofOneImage), own.outputs.map(ofOneImage)];
    return { ...own, inputs, outputs, open, fills, given };
  });
  recent.delete(key);
  recent.set(key, result);
  if (recent.size > MOST_KEPT) recent.delete(recent.keys().next().value);
  return result;
}
function ofOneImage(port) {
  return port.shape.length > 3 && port.shape[0] !== 1 ? { ...port, image: void 0 } : port;
}

// src/ranges.ts
function fitOf(open, inputs, feeds) {
  const { sizes, formulas, conditions } = open;
  const given = Object.fromEntries(sizes.map(({ name, least }) => [name, least]));
  let distance = 0;
  for (const [i, port] of inputs.entries()) {
    const feed = feeds[i];
    const own = sizes.filter(({ of, least, most }) => of[0] === port.name && least < most);
    if (!own.length) continue;
    if (feed.shape) {
      for (const { name, of } of own) given[name] = feed.shape[of[1]];
    } else if (feed.kind === "image" && port.image) {
      distance += fitImage(
        port.image,
        own,
        withinEdges(port.image, ownSize(port.name, feed.settings)),
        given
      );
    } else if (feed.kind === "array" && own.length === 1) {
      const { name, least } = own[0];
      given[name] = least * feed.values.length / evaluator(formulas, given)(port.size);
    } else {
      return void 0;
    }
  }
  const isTaken = sizes.every((size) => takes(size, given[size.name])) && evaluator(formulas, given)(conditions).every(Boolean);
  return isTaken ? { given, distance } : void 0;
}
function takes({ least, most, pattern }, value) {
  return value >= least && value <= most && !!pattern[(value - least) % pattern.length];
}
function nearest(size, wanted) {
  const start = Math.min(Math.max(Math.round(wanted), size.least), size.most);
  for (let gap = 0; ; gap++) {
    for (const value of [start + gap, start - gap]) if (takes(size, value)) return value;
  }
}
function withinEdges({ edges }, own) {
  if (!edges) return own;
  const { shortest, width, height, multiple } = edges;
  const shorter = Math.min(...own);
  const zoom = Math.min(...[shortest / shorter, width / own[0], height / own[1]].filter(Boolean));
  return own.map((side) => {
    const scaled = Math.floor(side * zoom + (side === shorter ? 0.5 : 1e-9));
    return Math.max(Math.ceil(scaled / multiple), 1) * multiple;
  });
}
function fitImage({ size = [], axes = [] }, sizes, own, given) {
  const sides = axes.map((axis) => sizes.find(({ of }) => of[1] === axis));
  const fixed = size.findIndex((side) => typeof side === "number");
  const wanted = own.map((side) => fixed < 0 ? side : side * size[fixed] / own[fixed]);
  const scale = Math.min(1, ...sides.map((side, i) => side ? side.most / wanted[i] : 1));
  let distance = 0;
  for (const [i, side] of sides.entries()) {
    if (!side) continue;
    given[side.name] = nearest(side, wanted[i] * scale);
    distance += Math.abs(Math.log(given[side.name] / wanted[i]));
  }
  return distance;
}

// src/sizes.ts
function choiceOf(source, given, ports = source.inputs) {
  const fit = source.open ? fitOf(source.open, ports, given) : { given: {}, distance: 0 };
  if (!fit) return void 0;
  const variant = atSizes(source, fit.given);
  const sized = ports.map((port) => variant.inputs[source.inputs.indexOf(port)]);
  const feeds = given.map((feed, i) => {
    const isSingle = feed.kind === "array" && feed.values.length === 1 && sizeOfShape(feed.shape ?? []) === 1;
    if (!isSingle || typeof ports[i].size === "number") return feed;
    return { kind: "array", values: new Float32Array(sized[i].size).fill(feed.values[0]) };
  });
  const choice = { source, variant, feeds, distance: fit.distance };
  return feeds.every((feed, i) => fits(feed, sized[i])) ? choice : void 0;
}
function bestOf(choices) {
  const least = Math.min(...choices.map(({ distance }) => distance));
  const nearest2 = choices.filter(({ distance }) => distance === least);
  const feed = nearest2[0].feeds.find((feed2) => feed2.kind === "image");
  const ports = nearest2.map(({ variant }) => variant.inputs.find(({ image }) => image));
  if (!feed || !ports[0]?.image?.keepsProportions) return nearest2[0];
  const sizes = ports.map((port) => port?.image?.size ?? []);
  return nearest2[nearestInProportions(sizes, ownSize(ports[0].name, feed.settings))] ?? nearest2[0];
}
function fits(feed, port) {
  if (feed.shape && `${feed.shape}` !== `${port.shape}`) return false;
  if (feed.kind === "array") return feed.values.length === port.size;
  return feed.kind === "tensor" || feed.kind === "image" && !!port.image;
}

// src/faults.ts
var IS_UNSEEN = /* @__PURE__ */ Symbol.for("glconv.unseen");
async function seen(checks) {
  try {
    return await checks;
  } catch (error) {
    error[IS_UNSEEN] = false;
    throw error;
  }
}

// src/tensor.ts
var STORAGE = /* @__PURE__ */ Symbol.for("glconv.storage");
var dropped = new FinalizationRegistry((storage) => storage.release());
var DeviceTensor = class {
  shape;
  [STORAGE];
  constructor(shape, storage) {
    this.shape = shape;
    this[STORAGE] = storage;
    dropped.register(this, storage, this);
  }
  async read() {
    const storage = this[STORAGE] ?? fail("the tensor is disposed");
    storage.check();
    const [values] = await Promise.all([storage.read(), seen(storage.checked)]);
    return values;
  }
  dispose() {
    dropped.unregister(this);
    this[STORAGE]?.release();
    this[STORAGE] = null;
  }
};
function storageOf(feed, name) {
  if (!(STORAGE in feed)) return void 0;
  return feed[STORAGE] ?? fail(`the tensor for ${name} is disposed`);
}

// src/inputs.ts
function classify(name, feed) {
  const settings = feed?.constructor === Object ? feed : { data: feed };
  const { shape } = settings;
  const data = settings.data;
  if (typeof data === "number") return { kind: "array", values: [data], shape };
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) {
    return { kind: "array", values: Float64Array.from(data, Number), shape };
  }
  if (Array.isArray(data) || ArrayBuffer.isView(data)) {
    return { kind: "array", values: data, shape };
  }
  if (!data || typeof data !== "object") return { kind: "other", value: data };
  if (data instanceof Promise) fail(`${name} is a promise: await it first`);
  const storage = storageOf(data, name);
  if (!storage) return { kind: "image", settings, shape };
  return { kind: "tensor", storage, shape: data.shape };
}

// demo/results.ts
var MOST_CLASSES_IN_A_MAP = 256;
var MOST_UNLABELLED_CLASSES = 32;
var SHORTEST_MAP_SIDE = 6;
var SHORTEST_PICTURE_SIDE = 32;
var LONGEST_ASPECT = 8;
var SHOWN_SCORES = 5;
var LEAST_DETECTION_SCORE = 0.5;
function followsInput([width, height], [inputWidth, inputHeight]) {
  if (Math.min(width, height) < SHORTEST_MAP_SIDE) return false;
  const [across, down] = [width / inputWidth, height / inputHeight];
  const isScaled = Math.abs(across - down) < 1 / Math.min(inputWidth, inputHeight);
  return isScaled || inputWidth - width === inputHeight - height;
}
function isPicture(size, channels, input) {
  const [short, long] = [Math.min(...size), Math.max(...size)];
  const isLarge = short >= SHORTEST_PICTURE_SIDE && long <= LONGEST_ASPECT * short;
  return followsInput(size, input) || channels > 1 && isLarge;
}
function rangeOf(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}
var sum = (values) => values.reduce((total, value) => total + value, 0);
function softmax(logits) {
  const [, high] = rangeOf(logits);
  const powers = logits.map((value) => Math.exp(value - high));
  const total = sum(powers);
  return powers.map((power) => power / total);
}
function indexOfLargest(values) {
  return values.reduce((best, value, index) => value > values[best] ? index : best, 0);
}
function bestScores({ data, shape }, isLabelled) {
  if (shape.filter((size) => size > 1).length !== 1) return void 0;
  const [low, high] = rangeOf(data);
  let kind = "values";
  if (low >= 0 && high <= 1) {
    if (isLabelled || Math.abs(sum(data) - 1) < 0.01) kind = "probabilities";
  } else if (isLabelled && !data.every(Number.isInteger)) {
    kind = "softmax";
  }
  const values = kind === "softmax" ? softmax(data) : data;
  const best = [...data.keys()].sort((a, b) => data[b] - data[a]).slice(0, SHOWN_SCORES);
  return { kind, best: best.map((index) => ({ index, value: values[index] })) };
}
function detections({ logits, pred_boxes: boxes }, labelCount) {
  if (!logits || !boxes || logits.shape.length !== 3) return void 0;
  const [, count, classes] = logits.shape;
  const hasNone = classes === labelCount + 1;
  if (`${boxes.shape}` !== `1,${count},4` || !(hasNone || classes === labelCount)) return void 0;
  return Array.from({ length: count }, (_, n) => {
    const row = logits.data.subarray(n * classes, (n + 1) * classes);
    const scores = hasNone ? softmax(row) : row.map((logit) => 1 / (1 + Math.exp(-logit)));
    const index = indexOfLargest(scores.subarray(0, labelCount));
    const [x, y, width, height] = boxes.data.subarray(4 * n);
    const box = [x - width / 2, y - height / 2, x + width / 2, y + height / 2];
    return { index, score: scores[index], box };
  }).filter(({ score }) => score > LEAST_DETECTION_SCORE).sort((a, b) => b.score - a.score);
}
function classMap({ data, shape }, isImage, labelCount, input) {
  const sizes = shape.filter((size) => size > 1);
  if (sizes.length === 2 && followsInput([sizes[1], sizes[0]], input)) {
    const [low, high] = rangeOf(data);
    const count2 = labelCount || MOST_UNLABELLED_CLASSES;
    if (low < 0 || high >= count2 || !data.every(Number.isInteger)) return void 0;
    return { height: sizes[0], width: sizes[1], classes: Uint16Array.from(data) };
  }
  if (sizes.length !== 3) return void 0;
  const [first, middle, last] = sizes;
  const isLast = first !== labelCount && (last === labelCount || !followsInput([last, middle], input));
  const [count, height, width] = isLast ? [last, first, middle] : sizes;
  if (count !== labelCount && (isImage || count > MOST_CLASSES_IN_A_MAP)) return void 0;
  if (!followsInput([width, height], input)) return void 0;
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
  const fits2 = ([from, to]) => {
    const span = to - from;
    return low > from - 0.2 * span && high < to + 0.2 * span && high - low > 0.25 * span;
  };
  return usual.find(fits2) ?? [low, high];
}

// demo/views.ts
var SHOWN_VALUES = 8;
var SHOWN_CLASSES = 8;
var MOST_ROWS = 24;
var LONGEST_SHOWN_SIDE = 1024;
var rounded = (value) => `${Number(value.toPrecision(4))}`;
var percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
function scoresView({ best, kind }, labels) {
  const rows = best.map(
    ({ index, value }) => create("li", {}, [
      create("span", {}, [labels[index] ?? `#${index}`]),
      kind === "values" ? create("span", {}) : create("meter", { value: value || 0 }),
      create("span", {}, [kind === "values" ? rounded(value) : percent(value)])
    ])
  );
  const note = { probabilities: "", softmax: "After a softmax.", values: "Its largest values." };
  return [create("ol", { className: "scores" }, rows), create("p", {}, [note[kind]])];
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
  const legend = [...areas].sort(([, a], [, b]) => b - a).slice(0, SHOWN_CLASSES).map(([index, area]) => legendEntry(index, labels, area / classes.length));
  return [canvas, create("ul", { className: "legend" }, legend)];
}
function legendEntry(index, labels, fraction) {
  const swatch = create("span", { className: "swatch" });
  swatch.style.background = `rgb(${colourOf(index)})`;
  return create("li", {}, [swatch, `${labels[index] ?? `#${index}`}: ${percent(fraction)}`]);
}
function detectionsView(found, labels, backdrop) {
  const sides = backdrop.area.slice(2);
  const [width, height] = sides.map((side) => side * LONGEST_SHOWN_SIDE / Math.max(...sides));
  const canvas = pictureCanvas(width, height, backdrop);
  const pen = canvas.getContext("2d");
  pen.drawImage(backdrop.photo, ...backdrop.area, 0, 0, width, height);
  pen.lineWidth = LONGEST_SHOWN_SIDE / 150;
  for (const { index, box } of found) {
    const [left, top, right, bottom] = box.map((place, i) => place * (i % 2 ? height : width));
    pen.strokeStyle = `rgb(${colourOf(index)})`;
    pen.strokeRect(left, top, right - left, bottom - top);
  }
  const legend = found.map(({ index, score }) => legendEntry(index, labels, score));
  const list = create("ul", { className: "legend" }, legend);
  return [canvas, found.length ? list : create("p", {}, ["It found nothing."])];
}
function pictureView(values, { width, height, channels, isChannelsLast, bgr }, [black, white], backdrop) {
  const [pixelStep, channelStep] = isChannelsLast ? [channels, 1] : [1, width * height];
  const order = channels === 1 ? [0, 0, 0] : (bgr ? [2, 1, 0, 3] : [0, 1, 2, 3]).slice(0, channels);
  const pixels = new ImageData(width, height);
  pixels.data.fill(255);
  for (const [lane, channel] of order.entries()) {
    for (let pixel = 0; pixel < width * height; pixel++) {
      const value = values[pixel * pixelStep + channel * channelStep];
      pixels.data[4 * pixel + lane] = 255 * (value - black) / (white - black);
    }
  }
  const canvas = pictureCanvas(width, height, backdrop);
  canvas.getContext("2d")?.putImageData(pixels, 0, 0);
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
  const summary = `${shape.join(" \xD7 ")} values from ${low} to ${high}:`;
  const columns = shape.filter((size) => size > 1).at(-1) ?? 1;
  if (columns > SHOWN_VALUES || data.length > MOST_ROWS * columns) {
    return [create("p", {}, [`${summary} ${first}, \u2026`])];
  }
  const rows = Array.from({ length: data.length / columns }, (_, row) => {
    const values = data.subarray(row * columns, (row + 1) * columns);
    return create(
      "tr",
      {},
      Array.from(values, (value) => create("td", {}, [rounded(value)]))
    );
  });
  return [create("p", {}, [summary]), create("table", { className: "values" }, rows)];
}

// demo/photo.ts
function offerPhotos(model, variants, sample) {
  const [{ inputs }] = variants;
  const others = inputs.filter((port) => !port.image).map(({ name }) => name);
  if (others.length === inputs.length) return;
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
    const figures = await resultsFor(file, model, variants, sample).catch((error) => [
      create("p", { className: "error", role: "alert" }, [`${file.name}: ${error.message}`])
    ]);
    if (file !== latest) return;
    element("results").replaceChildren(...figures);
    element("results").scrollIntoView({ block: "nearest" });
  };
}
async function resultsFor(file, model, variants, sample) {
  const photo = create("img", { src: URL.createObjectURL(file), alt: "" });
  await photo.decode().catch(() => Promise.reject(new Error("this browser cannot read it as an image"))).finally(() => URL.revokeObjectURL(photo.src));
  const { inputs, outputs } = sizedFor(photo, variants, sample);
  const feeds = Object.fromEntries(
    inputs.map(({ name: name2, shape, image: image2 }) => [name2, image2 ? { data: photo, shape } : sample[name2]])
  );
  const arrays = await model.run(feeds);
  const { name, image } = inputs.find((port) => port.image);
  const feed = feeds[name];
  const size = image.size ?? [];
  const [left, top, right, bottom] = model.mapToSource(name, feed)([0, 0, ...size]);
  const backdrop = { photo, area: [left, top, right - left, bottom - top] };
  const own = `${photo.naturalWidth} \xD7 ${photo.naturalHeight}`;
  const seen2 = create("p", {}, [`${own}, which the model saw at ${size.join(" \xD7 ")}.`]);
  return [
    figure(file.name, [photo, seen2]),
    ...outputFigures(outputs, arrays, model.labels, size, backdrop)
  ];
}
function outputFigures(ports, arrays, labels, input, backdrop) {
  const hasScores = Object.values(arrays).some(({ data }) => data.length === labels.length);
  const mapLabels = hasScores ? [] : labels;
  function view(port) {
    const output = arrays[port.name];
    const map = classMap(output, !!port.image, mapLabels.length, input);
    if (map) return classMapView(map, mapLabels, backdrop);
    const layout = layoutOf(port);
    if (port.image && layout && isPicture([layout.width, layout.height], layout.channels, input)) {
      const visible = visibleRange(output.data, port.image.range);
      return pictureView(output.data, layout, visible, backdrop);
    }
    const real = dequantised(output, port);
    const isLabelled = labels.length === real.data.length;
    const scores = bestScores(real, isLabelled);
    if (scores && isLabelled) return scoresView(scores, labels);
    return [...valuesView(real), ...scores ? scoresView(scores, []) : []];
  }
  const figures = ports.map((port) => figure(port.name, view(port)));
  const objects = detections(arrays, labels.length);
  if (objects) figures.unshift(figure("objects", detectionsView(objects, labels, backdrop)));
  return figures;
}
function layoutOf({ image, shape }) {
  if (!image) return void 0;
  const { width, height, axes, bgr } = image;
  const isChannelsLast = axes?.[0] === shape.length - 2;
  return {
    width,
    height,
    channels: shape[shape.length - (isChannelsLast ? 1 : 3)],
    isChannelsLast,
    bgr
  };
}
function dequantised({ data, shape }, { scale = 1, zeroPoint = 0 }) {
  return { data: data.map((value) => (value - zeroPoint) * scale), shape };
}
function withoutTiles(variant) {
  const { open } = variant;
  if (!open) return [variant];
  const sizes = open.sizes.map((size) => ({ ...size, most: Math.min(size.most, size.room) }));
  return sizes.every(({ least, most }) => least <= most) ? [{ ...variant, open: { ...open, sizes } }] : [];
}
function sizedFor(photo, variants, sample) {
  const choices = (isLikeSample) => variants.flatMap(withoutTiles).flatMap((variant) => {
    const feeds = variant.inputs.map(({ name, image }) => {
      const { shape } = sample[name];
      const own2 = { data: photo, shape: isLikeSample ? shape : void 0 };
      return classify(name, image ? own2 : sample[name]);
    });
    return choiceOf(variant, feeds) ?? [];
  });
  const own = choices(false);
  return bestOf(own.length ? own : choices(true)).variant;
}
function figure(caption, contents) {
  return create("figure", {}, [create("figcaption", {}, [caption]), ...contents]);
}

// src/recipes.ts
var ONE = Float32Array.of(1);

// src/arguments.ts
var ARRAY_SETTINGS = { data: 1, shape: 1 };
var IMAGE_SETTINGS = {
  ...ARRAY_SETTINGS,
  crop: 1,
  angle: 1,
  fit: 1,
  fill: 1,
  centerCrop: 1,
  align: 1,
  filter: 1,
  mean: 1,
  std: 1,
  bgr: 1,
  flipY: 1,
  width: 1,
  height: 1
};

// src/files.ts
async function sha256(contents) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", contents));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// demo/selfcheck.ts
var sizeOf2 = (shape) => shape.reduce((a, b) => a * b, 1);
var finiteSize = (value) => Number.isFinite(value) ? Math.abs(value) : 0;
function repeated(tile, tileShape, shape) {
  if (tile.length === sizeOf2(shape)) return tile;
  const whole = new Float32Array(sizeOf2(shape));
  const [tileStep, step] = [sizeOf2(tileShape.slice(1)), sizeOf2(shape.slice(1))];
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
  const excess = errors.reduce((sum2, e) => sum2 + (e > tolerance ? Math.min(e, 1) : 0), 0);
  const isExplained = excess <= slack * errors.length && errors.every(Number.isFinite);
  return errors.reduce(
    (worst, e) => isExplained && e > tolerance ? worst : Math.max(worst, e),
    0
  );
}
var DamagedSample = class extends Error {
};
var countOf = (entry) => entry.count * (entry.scale === null ? 2 : 1);
async function readSample({ sample, files }, values) {
  const stored = await read(sample.name).then((response) => response.arrayBuffer()).catch((error) => {
    throw new DamagedSample(`its sample cannot be read (${error.message})`);
  });
  const digest = files?.[sample.name];
  const isChanged = digest && crypto.subtle && digest !== await sha256(stored);
  if (isChanged || stored.byteLength !== 4 * values) {
    throw new DamagedSample(`its sample, ${sample.name}, is truncated or damaged`);
  }
  return stored;
}
function distinct(a, b) {
  const digits = [2, 3, 4, 6].find((n) => a.toPrecision(n) !== b.toPrecision(n)) ?? 9;
  return [a.toPrecision(digits), b.toPrecision(digits)];
}
async function selfCheck(model, manifest) {
  const { sample, profiles } = manifest;
  const { inputs: ports, outputs } = model.sizes[sample.size];
  const inputs = ports.map(({ name, shape }, i) => ({ name, shape: sample.shapes?.[i] ?? shape }));
  const profile = profiles.findIndex(({ name }) => name === model.profile);
  const tolerance = sample.tolerances[profile];
  const counts = [
    ...(sample.tiles ?? inputs.map(({ shape }) => shape)).map(sizeOf2),
    ...sample.outputs?.map(countOf) ?? outputs.map(({ shape }) => sizeOf2(shape))
  ];
  const stored = await readSample(
    manifest,
    counts.reduce((a, b) => a + b, 0)
  );
  let offset = 0;
  function take(count) {
    offset += 4 * count;
    return new Float32Array(stored, offset - 4 * count, count);
  }
  const feeds = inputs.map(({ name, shape }, i) => {
    const tileShape = sample.tiles?.[i] ?? shape;
    return [name, { data: repeated(take(sizeOf2(tileShape)), tileShape, shape), shape }];
  });
  const start = performance.now();
  const results = await model.run(Object.fromEntries(feeds));
  addRow("facts", "Run", `${(performance.now() - start).toFixed(1)} ms, array to array`);
  for (const { name, shape } of inputs) addRow("facts", "Input", `${name} [${shape}]`);
  const worst = outputs.map(({ name, shape }, i) => {
    const entry = sample.outputs?.[i];
    const { first, step, count } = entry ?? { first: 0, step: 1, count: sizeOf2(shape) };
    const scales = entry?.scale === null ? take(count) : void 0;
    const expected = take(count);
    const scale = entry?.scale ?? expected.reduce((most, x) => Math.max(most, finiteSize(x)), 0);
    const { data: whole, shape: found2 } = results[name];
    const data = whole.subarray(first);
    const errors = Array.from(
      { length: Math.max(count, Math.ceil(data.length / step)) },
      (_, n) => errorOf(data[n * step], expected[n], scales?.[n] ?? scale, entry?.negligible[profile] ?? 0)
    );
    const own = worstOf(errors, tolerance, entry?.slack[profile] ?? 0);
    addRow("facts", "Output", `${name} [${found2}], error ${own.toPrecision(2)}`);
    return own;
  });
  const error = Math.max(...worst);
  const state = error <= tolerance ? "passed" : "failed";
  const [found, allowed] = distinct(error, tolerance);
  if (state === "passed" && sample.isBlank?.[profile]) {
    say(
      "undecided",
      "The self-check is inconclusive: the model ran, but it finds nothing in the sample, so a device that draws nothing would agree. Export it with a sample that it answers."
    );
  } else {
    say(
      state,
      `The self-check ${state}: the error is ${found} of the outputs' scale, and ${allowed} is allowed.`
    );
  }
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
  offerPhotos(model, [variants[manifest.sample.size], ...variants], sample);
  offerTiming(model, sample);
}
main().catch(
  (error) => error instanceof DamagedSample ? say(
    "undecided",
    `The self-check could not start, as ${error.message}. This says nothing about the device: copy the bundle's folder again.`
  ) : say("failed", `The self-check failed, as the model did not run.
${error.message}`)
).finally(() => {
  element("progress").hidden = true;
});
