// Where an image lies in a model's input: its crop, and how that is fitted.

import { fail } from "./errors.ts";

/** Along one axis, in the image's pixels. */
export interface Span {
  /** The stretch that the whole input covers. It reaches past the image where there are bars. */
  start: number;
  length: number;
  /** The stretch that shows the image. The rest of the input is filled. */
  shownStart: number;
  shownEnd: number;
}

export interface Framing {
  crop?: readonly number[];
  angle?: number;
  fit?: string;
  /** One share, or one for the width and one for the height. */
  centerCrop?: number | readonly number[] | null;
  align?: string | null;
}

export function checkWord(name: string, setting: string, word: string, known: string[]): void {
  if (!known.includes(word)) fail(`the ${setting} of ${name} is one of ${known}, not ${word}`);
}

/** `image` and `input` are a width and a height, and the result has a span for each. */
export function frame(
  name: string,
  image: number[],
  input: number[],
  { crop = [0, 0, ...image], fit = "stretch", centerCrop, align }: Framing,
): Span[] {
  checkWord(name, "fit", fit, ["stretch", "contain", "cover"]);
  checkWord(name, "align", align ?? "center", ["center", "center-even", "top-left"]);
  if (!(crop.length === 4 && crop.every(Number.isFinite) && crop[2] > 0 && crop[3] > 0)) {
    fail(`the crop of ${name} is [x, y, width, height] with sides above 0, not [${crop}]`);
  }
  const shares = [centerCrop ?? 1].flat();
  if (!(shares.length && shares.every((share) => share > 0 && share <= 1))) {
    fail(`the centerCrop of ${name} is the share that is kept, such as 0.875, not ${shares}`);
  }
  // The image is fitted to a box, and the input is cut from that.
  const box = input.map((side, axis) => Math.round(side / (shares[axis] ?? shares[0])));
  const zooms = box.map((side, axis) => side / crop[2 + axis]);
  return input.map((side, axis) => {
    const [from, extent] = [crop[axis], crop[2 + axis]];
    // Whole pixels give bars a clean edge, and a centre crop the very pixels that libraries give.
    const isWhole = fit !== "cover" || !!centerCrop;
    let scaled = box[axis];
    if (fit === "contain") scaled = Math.max(Math.round(extent * Math.min(...zooms)), 1);
    if (fit === "cover") scaled = extent * Math.max(...zooms);
    if (isWhole) scaled = Math.floor(scaled + 1e-9);
    let offset = align === "top-left" ? 0 : (scaled - side) / 2;
    if (isWhole && offset % 1) {
      const isEven = align === "center-even" && offset > 0;
      offset = isEven ? 2 * Math.round(offset / 2) : Math.trunc(offset);
    }
    return {
      start: from + (offset * extent) / scaled,
      length: (side * extent) / scaled,
      shownStart: Math.max(from, 0),
      shownEnd: Math.min(from + extent, image[axis]),
    };
  });
}

/** How a turned crop lies in the image. The resize pass takes all three. */
interface Turn {
  /** The upright box around what the input covers. */
  spans: Span[];
  /** The rows of the matrix that turns the input's pixels about its middle, within that box. */
  matrix: number[];
  /** The crop's left, top, right and bottom, in the input's pixels. */
  cropped: number[];
}

/** Turns the `spans` that `frame` gave about the middle of their crop. */
export function turned(
  name: string,
  image: number[],
  input: number[],
  spans: Span[],
  { crop = [0, 0, ...image], angle = 0 }: Framing,
): Turn {
  if (!Number.isFinite(angle)) fail(`the angle of ${name} is in radians, not ${angle}`);
  if (!angle) return { spans, matrix: [1, 0, 0, 1], cropped: [0, 0, ...input] };
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const pivot = [0, 1].map((axis) => crop[axis] + crop[2 + axis] / 2);
  const [x, y] = spans.map(({ start, length }, axis) => start + length / 2 - pivot[axis]);
  const matrix: number[] = [];
  const box = [0, 1].map((axis) => {
    const row = axis ? [sin, cos] : [cos, -sin];
    const sides = row.map((share, i) => share * spans[i].length);
    const length = Math.abs(sides[0]) + Math.abs(sides[1]);
    matrix.push(...sides.map((side, i) => ((side / input[i]) * input[axis]) / length));
    const start = pivot[axis] + row[0] * x + row[1] * y - length / 2;
    return { start, length, shownStart: 0, shownEnd: image[axis] };
  });
  const cropped = [0, 1].flatMap((end) =>
    spans.map(
      ({ start, length }, i) => ((crop[i] + end * crop[2 + i] - start) * input[i]) / length,
    ),
  );
  return { spans: box, matrix, cropped };
}

/** Of several sizes, the position of the one whose proportions are nearest to an image's. */
export function nearestInProportions(
  sizes: number[][],
  [width, height]: readonly number[],
): number {
  const gaps = sizes.map(([across, down]) =>
    Math.abs(Math.log((across * height) / (down * width))),
  );
  return gaps.indexOf(Math.min(...gaps));
}

/** The same span, in an image that starts at `origin` and has `scale` times the pixels. */
export function moved(
  { start, length, shownStart, shownEnd }: Span,
  origin: number,
  scale: number,
): Span {
  const at = (place: number) => (place - origin) * scale;
  return {
    start: at(start),
    length: length * scale,
    shownStart: at(shownStart),
    shownEnd: at(shownEnd),
  };
}
