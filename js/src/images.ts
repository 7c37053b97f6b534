// Turns an image feed into a picture on the device, and settings for the resize pass.

import type { ImageFeed, TextureFeed } from "glconv";
import type { Job } from "./backend.ts";
import { fail } from "./errors.ts";
import { checkWord, type Framing, frame, moved, turned } from "./framing.ts";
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
  if (filter) checkWord(name, "filter", filter, ["bilinear", "bicubic"]);
  const tooNew = (filter && !image.filter && "filter") || (feed.angle && !image.turns && "angle");
  if (tooNew) fail(`${name} takes no ${tooNew} in a bundle of this age. Export it again`);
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
  const turn = turnOf(port, feed, input);
  const spans = turn.spans.map((span, axis) => moved(span, 0, size[axis] / known[axis]));

  const normalisation = normalisationOf(port, lanes(mean), lanes(std));
  const colour = hasFill ? [...lanes(fill).slice(0, 3), (fill as number[])[3] ?? 1] : [0, 0, 0, 0];
  if (![...normalisation, ...colour].every(Number.isFinite)) {
    fail(`the mean, std and fill of ${name} must be numbers`);
  }

  // The bicubic filter reads twice as far, as the other would at twice the reduction.
  const reductions = spans.map(({ length }, axis) => {
    const step = (length / input[axis]) * Math.hypot(...turn.matrix.slice(2 * axis, 2 * axis + 2));
    return isBicubic ? 2 * Math.max(step, 1) : step;
  });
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
      image.turns ? [...turn.matrix, ...turn.cropped] : [],
    ];
    return job.feedImage(port, picture, settings.flat());
  });
}

/** Where an input of this size, or its tile, lies in the image. */
function turnOf(port: ImageInput, feed: Feed, input: number[]) {
  const { name } = port;
  const { tile } = feed;
  const [image, framing] = [sizeOf(name, feed), framingOf(port, feed)];
  const spans = frame(name, image, tile?.whole ?? input, framing).map((span, axis) => {
    if (!tile) return span;
    const scale = span.length / tile.whole[axis];
    return { ...span, start: span.start + tile.start[axis] * scale, length: input[axis] * scale };
  });
  return turned(name, image, input, spans, framing);
}

/** The export's centre crop and alignment belong to its own fit. */
function framingOf({ image }: ImageInput, feed: Feed): Framing {
  const { crop, angle, fit = image.fit } = feed;
  const own: Framing = fit === image.fit ? image : {};
  return {
    crop,
    angle,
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
  const input =
    port.image.size ?? fail("a bundle of format version 1 maps no points. Export it again");
  const { spans, matrix } = turnOf(port, feed, input);
  return (points: ArrayLike<number>) =>
    Array.from(points, (_, i) => {
      const axis = i % 2;
      const [x, y] = input.map((side, j) => (points[i - axis + j] ?? 0) - side / 2);
      const place = matrix[2 * axis] * x + matrix[2 * axis + 1] * y + input[axis] / 2;
      return spans[axis].start + (place * spans[axis].length) / input[axis];
    });
}

/** One number for all the channels, or one for each, as the four of a vector. */
function lanes(value: number | readonly number[]): number[] {
  const values = typeof value === "number" ? [value] : value;
  if (![1, 3, 4].includes(values.length)) {
    fail(`mean, std and fill are 1, 3 or 4 numbers, not [${values}]`);
  }
  return [0, 1, 2, 3].map((i) => values[i] ?? values[0]);
}
