// Turns an image feed into a picture on the device, and settings for the resize pass.

import type { ImageFeed, TextureFeed } from "glconv";
import type { Job } from "./backend.ts";
import { fail } from "./errors.ts";
import { checkWord, type Framing, frame, moved } from "./framing.ts";
import type { Input } from "./manifest.ts";
import { uploadPicture } from "./pictures.ts";
import { checkHasFrame, sizeOf, withOwnPixels } from "./sources.ts";
import type { Tile } from "./tiles.ts";

type Feed = (ImageFeed | TextureFeed) & { tile?: Tile };
type ImageInput = Required<Input>;

export function feedImage(job: Job, port: ImageInput, feed: Feed, maxSide: number): void {
  const { name, image } = port;
  const {
    flipY = false,
    mean = image.mean,
    std = image.std,
    bgr = image.bgr,
    fill = image.fill,
    filter = image.filter,
    tile,
  } = feed;
  if (!image.size && (feed.fit || fill || bgr)) {
    fail(`${name} takes no fit, fill or bgr in a bundle of format version 1. Export it again`);
  }
  if (filter) {
    checkWord(name, "filter", filter, ["bilinear", "bicubic"]);
    if (!image.filter) fail(`${name} takes no filter in a bundle of this age. Export it again`);
  }
  const isBicubic = filter === "bicubic";
  const hasFill = fill !== undefined && fill !== null;
  if (lanes(std).includes(0)) fail(`the std of ${name} must hold no zero`);
  if (hasFill && lanes(fill).some((value) => value < 0 || value > 1)) {
    fail(`the fill of ${name} is a colour from 0 to 1, not ${fill}`);
  }
  const known = sizeOf(name, feed);
  checkHasFrame(name, feed.data);
  const input = image.size ?? known;
  const [source, size] = withOwnPixels(feed.data, known);
  const spans = frame(name, known, tile?.whole ?? input, framingOf(port, feed)).map(
    (span, axis) => {
      if (tile) {
        const scale = span.length / tile.whole[axis];
        span.start += tile.start[axis] * scale;
        span.length = input[axis] * scale;
      }
      return moved(span, 0, size[axis] / known[axis]);
    },
  );

  const normalisation = normalisationOf(port, lanes(mean), lanes(std));
  const colour = hasFill ? [...lanes(fill).slice(0, 3), (fill as number[])[3] ?? 1] : [0, 0, 0, 0];
  if (![...normalisation, ...colour].every(Number.isFinite)) {
    fail(`the mean, std and fill of ${name} must be numbers`);
  }

  // The bicubic filter reads twice as far, as the other would at twice the reduction.
  const reductions = spans.map(({ length }, axis) =>
    isBicubic ? 2 * Math.max(length / input[axis], 1) : length / input[axis],
  );
  // All the tiles of a run share their `whole`.
  const reading = { source, size, spans, reductions, flipY, tiling: tile?.whole };
  uploadPicture(port, reading, maxSide, (picture, [x, y]) => {
    const settings = [
      [...picture.size, +flipY, +!!bgr],
      [x.start, y.start, x.length, y.length],
      normalisation,
      colour,
      [x.shownStart, y.shownStart, x.shownEnd, y.shownEnd],
      [+!!image.isWhole, +isBicubic + 2 * +!!image.inBytes, ...(port.limits ?? [0, 0])],
    ];
    return job.feedImage(port, picture, settings.flat());
  });
}

/** The export's centre crop and alignment belong to its own fit. */
function framingOf({ image }: ImageInput, feed: Feed): Framing {
  const { crop, fit = image.fit } = feed;
  const own: Framing = fit === image.fit ? image : {};
  return {
    crop,
    fit,
    centerCrop: feed.centerCrop ?? own.centerCrop,
    align: feed.align ?? own.align,
  };
}

/** The mean and then the std that give what the input holds, through any scale of its own. */
function normalisationOf({ name, type, image }: ImageInput, mean: number[], std: number[]) {
  const [least, greatest] = image.valueLimits ?? [-Infinity, Infinity];
  const ends = std.flatMap((divisor, i) => [0, 1].map((colour) => (colour - mean[i]) / divisor));
  const outside = ends.find((value) => value < least || value > greatest);
  if (outside !== undefined) {
    fail(
      `${name} is of ${type}, which cannot hold the ${outside} that mean and std make of a colour`,
    );
  }
  const [scale, zero] = image.steps ?? [1, 0];
  return [...mean.map((value, i) => value - zero * scale * std[i]), ...std.map((x) => x * scale)];
}

/** A function from points (x, y, x, y, …) in the input's pixels to points in the image's. */
export function mapToSource(port: ImageInput, feed: Feed) {
  const { name, image } = port;
  const input = image.size ?? fail("a bundle of format version 1 maps no points. Export it again");
  const spans = frame(name, sizeOf(name, feed), input, framingOf(port, feed));
  return (points: ArrayLike<number>) =>
    Array.from(
      points,
      (value, i) => spans[i % 2].start + (value * spans[i % 2].length) / input[i % 2],
    );
}

/** One number for all the channels, or one for each, as the four of a vector. */
function lanes(value: number | readonly number[]): number[] {
  const values = typeof value === "number" ? [value] : value;
  if (![1, 3, 4].includes(values.length)) {
    fail(`mean, std and fill are 1, 3 or 4 numbers, not [${values}]`);
  }
  return [0, 1, 2, 3].map((i) => values[i] ?? values[0]);
}
