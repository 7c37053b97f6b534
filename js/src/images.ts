// Turns an image feed into a source that a back end can upload, and settings for the resize pass.

import type { ImageFeed, TextureFeed } from "glconv";
import type { Tile } from "./anysize.ts";
import { fail } from "./errors.ts";
import { frame, type Span } from "./framing.ts";
import type { Input } from "./manifest.ts";
import {
  free,
  isTexture,
  needsRedrawing,
  redrawn,
  type Source,
  sizeOf,
  withOwnPixels,
} from "./sources.ts";

type Feed = (ImageFeed | TextureFeed) & { tile?: Tile };
type ImageInput = Required<Input>;

export interface Picture {
  source: Source;
  size: number[];
  /** The resize pass's `settings`, which docs/bundle.md lists. */
  settings: number[];
}

/** Calls `upload` with the picture, which is not valid afterwards. */
export function withPicture(
  { name, image }: ImageInput,
  feed: Feed,
  maxSide: number,
  upload: (picture: Picture) => void,
): void {
  const {
    flipY = false,
    mean = image.mean,
    std = image.std,
    bgr = image.bgr,
    fill = image.fill,
    tile,
  } = feed;
  if (!image.size && (feed.fit || fill || bgr)) {
    fail(`${name} takes no fit, fill or bgr in a bundle of format version 1. Export it again`);
  }
  const hasFill = fill !== undefined && fill !== null;
  if (lanes(std).includes(0)) fail(`the std of ${name} must hold no zero`);
  if (hasFill && lanes(fill).some((value) => value < 0 || value > 1)) {
    fail(`the fill of ${name} is a colour from 0 to 1, not ${fill}`);
  }
  const known = sizeOf(name, feed);
  const input = image.size ?? known;
  let [source, size] = withOwnPixels(feed.data, known);
  let spans = frame(name, known, tile?.whole ?? input, feed.crop, feed.fit ?? image.fit).map(
    (span, axis) => {
      if (tile) {
        const scale = span.length / tile.whole[axis];
        span.start += tile.start[axis] * scale;
        span.length = input[axis] * scale;
      }
      return moved(span, 0, size[axis] / known[axis]);
    },
  );

  const reductions = spans.map(({ length }, axis) => length / input[axis]);
  // For a tile, uploading all of a large image would take longer than computing.
  const isTooLarge = (side: number, axis: number) =>
    side > maxSide ||
    reductions[axis] > image.maxReduction ||
    (tile && side > 2 * spans[axis].length);
  const isRedrawn = !isTexture(source) && (needsRedrawing(source) || size.some(isTooLarge));
  if (isRedrawn) {
    // Only what the filter reads is kept, so a small crop of a large photo loses no detail.
    const windows = spans.map((span, axis) => windowOf(span, reductions[axis], size[axis]));
    const [origin, sides] = [0, 1].map((i) => windows.map((window) => window[i]));
    const halvings = sides.map((side, axis) =>
      Math.ceil(Math.log2(Math.max(side / maxSide, reductions[axis] / image.maxReduction, 1))),
    );
    // The rows of an upside-down image are counted from its other end.
    const corner = [origin[0], flipY ? size[1] - origin[1] - sides[1] : origin[1]];
    const canvas = redrawn(source, corner, sides, halvings);
    [source, size] = [canvas, [canvas.width, canvas.height]];
    spans = spans.map((span, axis) => moved(span, origin[axis], 0.5 ** halvings[axis]));
  }

  const [x, y] = spans;
  const settings = [
    [...size, +flipY, +!!bgr],
    [x.start, y.start, x.length, y.length],
    lanes(mean),
    lanes(std),
    hasFill ? [...lanes(fill).slice(0, 3), (fill as number[])[3] ?? 1] : [0, 0, 0, 0],
    [x.shownStart, y.shownStart, x.shownEnd, y.shownEnd],
    [+!!image.isWhole, 0, 0, 0],
  ].flat();
  if (!settings.every(Number.isFinite)) fail(`the mean, std and fill of ${name} must be numbers`);
  upload({ source, size, settings });
  if (isRedrawn) free(source as HTMLCanvasElement);
}

/** A function from points (x, y, x, y, …) in the input's pixels to points in the image's. */
export function mapToSource({ name, image }: ImageInput, feed: Feed) {
  const input = image.size ?? fail("a bundle of format version 1 maps no points. Export it again");
  const spans = frame(name, sizeOf(name, feed), input, feed.crop, feed.fit ?? image.fit);
  return (points: ArrayLike<number>) =>
    Array.from(
      points,
      (value, i) => spans[i % 2].start + (value * spans[i % 2].length) / input[i % 2],
    );
}

/** The same span, in an image that starts at `origin` and has `scale` times the pixels. */
function moved({ start, length, shownStart, shownEnd }: Span, origin: number, scale: number): Span {
  const at = (place: number) => (place - origin) * scale;
  return {
    start: at(start),
    length: length * scale,
    shownStart: at(shownStart),
    shownEnd: at(shownEnd),
  };
}

/** The first of the pixels that the filter reads along one axis, and their number. */
function windowOf({ start, length }: Span, reduction: number, side: number): number[] {
  const reach = Math.max(reduction, 1);
  const first = Math.min(Math.max(Math.floor(start - reach), 0), side - 1);
  return [first, Math.max(Math.min(Math.ceil(start + length + reach), side) - first, 1)];
}

/** One number for all the channels, or one for each, as the four of a vector. */
function lanes(value: number | readonly number[]): number[] {
  const values = typeof value === "number" ? [value] : value;
  if (![1, 3, 4].includes(values.length)) {
    fail(`mean, std and fill are 1, 3 or 4 numbers, not [${values}]`);
  }
  return [0, 1, 2, 3].map((i) => values[i] ?? values[0]);
}
