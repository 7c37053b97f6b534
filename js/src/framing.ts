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

/** `image` and `input` are a width and a height, and the result has a span for each. */
export function frame(
  name: string,
  image: number[],
  input: number[],
  crop: readonly number[] = [0, 0, ...image],
  fit = "stretch",
): Span[] {
  if (!["stretch", "contain", "cover"].includes(fit)) {
    fail(`the fit of ${name} is "stretch", "contain" or "cover", not ${fit}`);
  }
  if (!(crop.length === 4 && crop.every(Number.isFinite) && crop[2] > 0 && crop[3] > 0)) {
    fail(`the crop of ${name} is [x, y, width, height] with sides above 0, not [${crop}]`);
  }
  const zooms = input.map((side, axis) => side / crop[2 + axis]);
  return input.map((side, axis) => {
    const [from, extent] = [crop[axis], crop[2 + axis]];
    let [start, length] = [from, extent];
    if (fit === "cover") {
      length = side / Math.max(...zooms);
      start += (extent - length) / 2;
    } else if (fit === "contain") {
      // The image takes whole pixels of the input, so that the bars have a clean edge.
      const pixels = Math.max(Math.round(extent * Math.min(...zooms)), 1);
      length = (extent * side) / pixels;
      start -= (Math.floor((side - pixels) / 2) * extent) / pixels;
    }
    const shownStart = Math.max(from, 0);
    return { start, length, shownStart, shownEnd: Math.min(from + extent, image[axis]) };
  });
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
