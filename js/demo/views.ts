// Shows each kind of result as elements.

import type { ArrayOutput } from "glconv";
import { create } from "./page.ts";
import { type ClassMap, rangeOf, type Score } from "./results.ts";

const SHOWN_VALUES = 8;
const SHOWN_CLASSES = 8;

export interface Backdrop {
  photo: HTMLImageElement;
  /** The part of the photo that the model's input covers. It may reach past the photo. */
  area: [x: number, y: number, width: number, height: number];
}

const rounded = (value: number) => `${Number(value.toPrecision(4))}`;
const percent = (fraction: number) => `${(100 * fraction).toFixed(1)}%`;

export function scoresView(scores: Score[], labels: readonly string[]): Node[] {
  const rows = scores.map(({ index, probability }) =>
    create("li", {}, [
      create("span", {}, [labels[index] ?? `#${index}`]),
      create("meter", { value: probability || 0 }),
      create("span", {}, [percent(probability)]),
    ]),
  );
  return [create("ol", { className: "scores" }, rows)];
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
    .map(([index, area]) => {
      const swatch = create("span", { className: "swatch" });
      swatch.style.background = `rgb(${colourOf(index)})`;
      const name = labels[index] ?? `#${index}`;
      return create("li", {}, [swatch, `${name}: ${percent(area / classes.length)}`]);
    });
  return [canvas, create("ul", { className: "legend" }, legend)];
}

export function pictureView(
  drawn: HTMLCanvasElement | OffscreenCanvas,
  [black, white]: readonly number[],
  backdrop: Backdrop,
): Node[] {
  const canvas = pictureCanvas(drawn.width, drawn.height, backdrop);
  canvas.getContext("2d")?.drawImage(drawn, 0, 0);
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
  return [create("p", {}, [`${shape.join(" × ")} values from ${low} to ${high}: ${first}, …`])];
}
