// Gets onto the device the part of an image that a run reads.
//
// Any source can be drawn to a 2-D canvas, which shows it as the page does. That is the way in,
// unless the device is known to copy the source rightly. A copy is faster, and keeps the colours
// of translucent pixels, which a canvas rounds away.

import { fail } from "./errors.ts";
import { moved, type Span } from "./framing.ts";
import type { Input } from "./manifest.ts";
import { recycle, redrawn } from "./redrawing.ts";
import { isCopiedRightly, isTexture, kindOf, type Source } from "./sources.ts";

/** A run in tiles uploads blocks of about this many pixels, each of which serves many tiles. */
const BLOCK_PIXELS = 4096 * 4096;

export interface Picture {
  source: Source;
  size: number[];
  /** Where that many pixels start in the source, if they are not all of it. */
  origin?: number[];
  /** Whether the input's texture has them already. */
  isUploaded?: boolean;
}

/** What a run reads of an image. Each list has the horizontal, and then the vertical. */
export interface Reading {
  source: Source;
  size: number[];
  spans: Span[];
  /** How many of the image's pixels make one of the input's. */
  reductions: number[];
  flipY: boolean;
  /** In a run in tiles, an object that is the same for all of them. */
  tiling?: object;
}

/** Is given the spans as they lie in the picture. It returns false if the device refused that. */
type Upload = (picture: Picture, spans: Span[]) => boolean;

/** A stretch of pixels along one axis. */
type Range = [first: number, count: number];

/** The block that each input's texture holds, and the run in tiles that put it there, by its name. */
const blocks = new Map<string, [tiling: object | undefined, block: Range[]]>();

export function uploadPicture(
  port: Required<Input>,
  reading: Reading,
  maxSide: number,
  upload: Upload,
): void {
  const { source, size, spans, reductions, flipY, tiling } = reading;
  const [lastTiling, lastBlock] = blocks.get(port.name) ?? [];
  blocks.delete(port.name);
  if (isTexture(source)) {
    upload({ source, size }, spans);
    return;
  }
  // Only what the filter reads has to fit, so a small crop of a large photo loses no detail.
  const window = spans.map((span, axis) => windowOf(span, reductions[axis], size[axis]));
  const halvings = window.map(([, count], axis) =>
    Math.ceil(Math.log2(Math.max(count / maxSide, reductions[axis] / port.image.maxReduction, 1))),
  );
  // The rows of an upside-down image are counted from its other end.
  const cornerOf = ([[x], [y, height]]: Range[]) => [x, flipY ? size[1] - y - height : y];
  const sidesOf = (ranges: Range[]) => ranges.map(([, count]) => count);

  const isUploaded = !!(tiling && tiling === lastTiling && lastBlock && covers(lastBlock, window));
  const block = isUploaded ? lastBlock : blockToCopy(reading, window, maxSide);
  if (block && !halvings.some(Boolean) && isCopiedRightly(source)) {
    const sides = sidesOf(block);
    const origin = `${sides}` === `${size}` ? undefined : cornerOf(block);
    const picture =
      origin && !isUploaded && kindOf(source) === "ImageData"
        ? { source: partOf(source as ImageData, origin, sides), size: sides }
        : { source, size: sides, origin, isUploaded };
    const within = spans.map((span, axis) => moved(span, block[axis][0], 1));
    if (upload(picture, within)) {
      blocks.set(port.name, [tiling, block]);
      return;
    }
  }
  const canvas = redrawn(source, size, cornerOf(window), sidesOf(window), halvings);
  const within = spans.map((span, axis) => moved(span, window[axis][0], 0.5 ** halvings[axis]));
  if (!upload({ source: canvas, size: [canvas.width, canvas.height] }, within)) {
    fail(`the device cannot read the image for ${port.name}`);
  }
  recycle(canvas);
}

/** The pixels that the filter reads along one axis. */
function windowOf({ start, length }: Span, reduction: number, side: number): Range {
  const reach = Math.max(reduction, 1);
  const first = Math.min(Math.max(Math.floor(start - reach), 0), side - 1);
  return [first, Math.max(Math.min(Math.ceil(start + length + reach), side) - first, 1)];
}

/** The pixels to copy for `window`, unless a canvas serves better. */
function blockToCopy({ source, size, tiling }: Reading, window: Range[], maxSide: number) {
  const whole = size.map((side): Range => [0, side]);
  const fits = size.every((side) => side <= maxSide);
  if (!/^(HTMLImageElement|ImageData)$/.test(kindOf(source))) {
    // These lose nothing in a canvas, and copying all of one for each tile would be slow.
    const isMostlyRead = size.every((side, axis) => side <= 2 * window[axis][1]);
    return fits && (!tiling || isMostlyRead) ? whole : undefined;
  }
  if (!tiling) return fits ? whole : window;
  // Tiles follow each other along the rows, so a block is as wide as it can be.
  const width = Math.min(size[0], maxSide);
  const rows = Math.max(Math.floor(BLOCK_PIXELS / width), window[1][1]);
  return [width, Math.min(rows, size[1], maxSide)].map(
    (count, axis): Range => [Math.min(window[axis][0], size[axis] - count), count],
  );
}

/** Chromium's WebGL would copy no part of pixels that are too many for one texture. */
function partOf(image: ImageData & ImageDataSettings, [x, y]: number[], size: number[]) {
  const { data, width, colorSpace, pixelFormat } = image;
  const settings = { colorSpace, pixelFormat };
  const values = new (data.constructor as Uint8ClampedArrayConstructor)(4 * size[0] * size[1]);
  const part = new ImageData(values, size[0], size[1], settings);
  for (let row = 0; row < part.height; row++) {
    const start = 4 * ((y + row) * width + x);
    part.data.set(data.subarray(start, start + 4 * part.width), 4 * row * part.width);
  }
  return part;
}

function covers(outer: Range[], inner: Range[]): boolean {
  return outer.every(
    ([first, count], axis) =>
      first <= inner[axis][0] && first + count >= inner[axis][0] + inner[axis][1],
  );
}
