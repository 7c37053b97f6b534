// Shows each kind of result as elements.

import type { ArrayOutput } from "glconv";
import { create } from "./page.ts";
import { type ClassMap, type Detection, rangeOf, type Scores } from "./results.ts";

const SHOWN_VALUES = 8;
const SHOWN_CLASSES = 8;
const MOST_ROWS = 24;
const LONGEST_SHOWN_SIDE = 1024;

export interface Backdrop {
  photo: HTMLImageElement;
  /** The part of the photo that the model's input covers. It may reach past the photo. */
  area: [x: number, y: number, width: number, height: number];
}

const rounded = (value: number) => `${Number(value.toPrecision(4))}`;
const percent = (fraction: number) => `${(100 * fraction).toFixed(1)}%`;

export function scoresView({ best, kind }: Scores, labels: readonly string[]): Node[] {
  const rows = best.map(({ index, value }) =>
    create("li", {}, [
      create("span", {}, [labels[index] ?? `#${index}`]),
      kind === "values" ? create("span", {}) : create("meter", { value: value || 0 }),
      create("span", {}, [kind === "values" ? rounded(value) : percent(value)]),
    ]),
  );
  const note = { probabilities: "", softmax: "After a softmax.", values: "Its largest values." };
  return [create("ol", { className: "scores" }, rows), create("p", {}, [note[kind]])];
}

/** Steps of the golden angle keep the hues of neighbouring classes apart. */
function colourOf(index: number): number[] {
  const hue = (index * 137.5 + 220) * (Math.PI / 180);
  return [0, 1, 2].map((channel) => 140 + 110 * Math.cos(hue - (channel * 2 * Math.PI) / 3));
}

export function classMapView(
  { width, height, classes }: ClassMap,
  labels: readonly string[],
  backdrop: Backdrop,
): Node[] {
  const areas = new Map<number, number>();
  for (const index of classes) areas.set(index, (areas.get(index) ?? 0) + 1);
  const colours = new Map([...areas.keys()].map((index) => [index, [...colourOf(index), 255]]));
  const pixels = new ImageData(width, height);
  for (const [pixel, index] of classes.entries())
    pixels.data.set(colours.get(index) ?? [], 4 * pixel);

  const canvas = pictureCanvas(width, height, backdrop);
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  pen.putImageData(pixels, 0, 0);
  pen.globalAlpha = 0.35;
  pen.drawImage(backdrop.photo, ...backdrop.area, 0, 0, width, height);

  const legend = [...areas]
    .sort(([, a], [, b]) => b - a)
    .slice(0, SHOWN_CLASSES)
    .map(([index, area]) => legendEntry(index, labels, area / classes.length));
  return [canvas, create("ul", { className: "legend" }, legend)];
}

function legendEntry(index: number, labels: readonly string[], fraction: number): Node {
  const swatch = create("span", { className: "swatch" });
  swatch.style.background = `rgb(${colourOf(index)})`;
  return create("li", {}, [swatch, `${labels[index] ?? `#${index}`}: ${percent(fraction)}`]);
}

export function detectionsView(
  found: Detection[],
  labels: readonly string[],
  backdrop: Backdrop,
): Node[] {
  const sides = backdrop.area.slice(2);
  const [width, height] = sides.map((side) => (side * LONGEST_SHOWN_SIDE) / Math.max(...sides));
  const canvas = pictureCanvas(width, height, backdrop);
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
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

/** How an output's values lie as a picture. */
export interface PictureLayout {
  width: number;
  height: number;
  channels: number;
  isChannelsLast: boolean;
  bgr?: boolean;
}

/** It draws the values that were read back, as the model's canvas may hold a later run by now. */
export function pictureView(
  values: Float32Array,
  { width, height, channels, isChannelsLast, bgr }: PictureLayout,
  [black, white]: readonly number[],
  backdrop: Backdrop,
): Node[] {
  const [pixelStep, channelStep] = isChannelsLast ? [channels, 1] : [1, width * height];
  const order = channels === 1 ? [0, 0, 0] : (bgr ? [2, 1, 0, 3] : [0, 1, 2, 3]).slice(0, channels);
  const pixels = new ImageData(width, height);
  pixels.data.fill(255);
  for (const [lane, channel] of order.entries()) {
    for (let pixel = 0; pixel < width * height; pixel++) {
      const value = values[pixel * pixelStep + channel * channelStep];
      pixels.data[4 * pixel + lane] = (255 * (value - black)) / (white - black);
    }
  }
  const canvas = pictureCanvas(width, height, backdrop);
  canvas.getContext("2d")?.putImageData(pixels, 0, 0);
  return [canvas, create("p", {}, [`Black is ${rounded(black)}, and white is ${rounded(white)}.`])];
}

/** The photo may have been stretched to the model's input, so its result is stretched back. */
function pictureCanvas(width: number, height: number, { area }: Backdrop): HTMLCanvasElement {
  const canvas = create("canvas", { width, height });
  canvas.style.aspectRatio = `${area[2]} / ${area[3]}`;
  return canvas;
}

export function valuesView({ data, shape }: ArrayOutput): Node[] {
  const first = Array.from(data.subarray(0, SHOWN_VALUES), rounded).join(", ");
  if (data.length <= SHOWN_VALUES) return [create("p", {}, [first || "It is empty."])];
  const [low, high] = rangeOf(data).map(rounded);
  const summary = `${shape.join(" × ")} values from ${low} to ${high}:`;
  const columns = shape.filter((size) => size > 1).at(-1) ?? 1;
  if (columns > SHOWN_VALUES || data.length > MOST_ROWS * columns) {
    return [create("p", {}, [`${summary} ${first}, …`])];
  }
  const rows = Array.from({ length: data.length / columns }, (_, row) => {
    const values = data.subarray(row * columns, (row + 1) * columns);
    return create(
      "tr",
      {},
      Array.from(values, (value) => create("td", {}, [rounded(value)])),
    );
  });
  return [create("p", {}, [summary]), create("table", { className: "values" }, rows)];
}
