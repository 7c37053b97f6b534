// Turns an image feed into a source that a back end can upload, and settings for the resize pass.

import type { ImageFeed, TextureFeed } from "glconv";
import { fail } from "./errors.ts";
import type { Input } from "./manifest.ts";

export interface Picture {
  source: ImageFeed["data"] | TextureFeed["data"];
  width: number;
  height: number;
  /** The resize pass's `settings`, which docs/bundle.md lists. */
  settings: number[];
}

/** What any kind of image may say of itself. */
type Traits = Partial<HTMLVideoElement & HTMLImageElement & VideoFrame>;

export function pictureOf(port: Input, feed: ImageFeed | TextureFeed, maxSide: number): Picture {
  const { name, image } = port as Required<Input>;
  const { data: source, flipY = false, mean = image.mean, std = image.std } = feed;
  const traits = source as Traits;
  if ((traits.readyState ?? 2) < 2 || traits.complete === false) fail(`${name} is not loaded yet`);
  const {
    width = traits.videoWidth ?? traits.naturalWidth ?? traits.displayWidth ?? traits.width,
    height = traits.videoHeight ?? traits.naturalHeight ?? traits.displayHeight ?? traits.height,
  } = feed as Partial<TextureFeed>;
  if (!(width && height && width <= maxSide && height <= maxSide)) {
    fail(`${name} needs a width and height of 1 to ${maxSide}, not ${width} and ${height}`);
  }
  const crop = feed.crop ?? [0, 0, width, height];
  const settings = [width, height, +flipY, 0, ...crop, ...lanes(mean), ...lanes(std)];
  return { source, width, height, settings };
}

/** One number for all the channels, or one for each, as the four of a vector. */
function lanes(value: number | readonly number[]): number[] {
  return [0, 1, 2, 3].map((i) => (typeof value === "number" ? value : (value[i] ?? value[0])));
}
