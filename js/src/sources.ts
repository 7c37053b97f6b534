// What there is to know of each kind of image: its size, and whether its pixels can be copied.

import type { Feed, ImageFeed, TextureFeed } from "glconv";
import { fail } from "./errors.ts";
import { pause } from "./pause.ts";

export type Source = ImageFeed["data"] | TextureFeed["data"];

/** Browsers make no larger canvas. */
const LONGEST_SIDE = 65_535;
/** A video's `readyState` while it knows its size, but has no frame. */
const HAVE_METADATA = 1;
const SEEK_POLL_MILLISECONDS = 4;

/** What one kind of image or another says of itself. */
type Traits = Partial<HTMLVideoElement & HTMLImageElement & VideoFrame> & {
  rotation?: number;
  flip?: boolean;
};

/** The name of an object's class, which also holds for one from another frame of the page. */
export function kindOf(source: Source): string {
  return (source as { [Symbol.toStringTag]: string })[Symbol.toStringTag];
}

export function isTexture(source: Source): boolean {
  return /Texture$/.test(kindOf(source));
}

/** The width and height that the page knows the image by, and that a crop is measured in. */
export function sizeOf(name: string, feed: ImageFeed | TextureFeed): number[] {
  const traits = feed.data as Traits;
  if (traits.readyState === 0 || traits.complete === false) fail(`${name} is not loaded yet`);
  const own = [
    traits.videoWidth ?? traits.naturalWidth ?? traits.displayWidth ?? traits.width,
    traits.videoHeight ?? traits.naturalHeight ?? traits.displayHeight ?? traits.height,
  ];
  const { width = own[0], height = own[1] } = feed as Partial<TextureFeed>;
  if (own[0] !== undefined && `${own}` !== `${[width, height]}`) {
    fail(`${name} is ${own.join(" by ")}, whatever width and height say: use crop or shape`);
  }
  if (!(width && height && width <= LONGEST_SIDE && height <= LONGEST_SIDE)) {
    fail(`${name} needs a width and height of 1 to ${LONGEST_SIDE}, not ${width} and ${height}`);
  }
  return [width, height];
}

export function checkHasFrame(name: string, source: Source): void {
  const { readyState, seeking, loop } = source as Traits;
  if (readyState === HAVE_METADATA && !(seeking && loop)) fail(`${name} is not loaded yet`);
}

/** If a video among `inputs` is between frames, as when it loops, this resolves at its next one. */
export function nextFrames(inputs: Record<string, Feed>): Promise<unknown> | undefined {
  const videos = Object.values(inputs ?? {})
    .map((feed) => ((feed as ImageFeed)?.data ?? feed) as HTMLVideoElement)
    .filter((video) => video && hasNoFrame(video) && (video.seeking || !video.paused));
  return videos.length ? Promise.all(videos.map(nextFrame)) : undefined;
}

/** While it seeks, a browser may give the old frame or none, whatever its `readyState` says. */
function hasNoFrame({ seeking, readyState, error }: HTMLVideoElement): boolean {
  return (seeking || readyState === HAVE_METADATA) && !error;
}

async function nextFrame(video: HTMLVideoElement): Promise<void> {
  // In Chromium, a looping clip of one frame starts each seek before the last has ended.
  let seeksForEver = false;
  const onSeeked = () => {
    seeksForEver = video.loop && video.seeking;
  };
  video.addEventListener("seeked", onSeeked);
  while (hasNoFrame(video) && !seeksForEver) await pause(SEEK_POLL_MILLISECONDS);
  video.removeEventListener("seeked", onSeeked);
}

/**
 * Whether an `<img>` has no size but that of its file. Browsers copy any other at its displayed size
 * if the file has an EXIF turn, and Safari's WebGPU refuses it.
 */
function isPlain({ srcset, parentNode, width, height, naturalWidth, naturalHeight }: Traits) {
  const hasDensity = !!srcset || parentNode?.nodeName === "PICTURE";
  return !hasDensity && width === naturalWidth && height === naturalHeight;
}

/** An `<img>` gives way to a plain twin, if the browser has that ready at once. */
export function withOwnPixels(source: Source, size: number[]): [Source, number[]] {
  if (kindOf(source) !== "HTMLImageElement" || isPlain(source as Traits)) return [source, size];
  const { crossOrigin, currentSrc } = source as Traits;
  const twin = Object.assign(new Image(), { crossOrigin, src: currentSrc });
  const isReady = twin.complete && twin.naturalWidth;
  return isReady ? [twin, [twin.naturalWidth, twin.naturalHeight]] : [source, size];
}

/** Whether a device's copy of the source is known to be what the page shows, unless it fails. */
export function isCopiedRightly(source: Source): boolean {
  const kind = kindOf(source);
  if (kind === "HTMLImageElement") return isPlain(source as Traits);
  if (kind === "VideoFrame") return isUpright(source as Traits);
  // No bitmap tells whether it is premultiplied.
  if (kind !== "HTMLVideoElement") return /Canvas|ImageData/.test(kind);
  // Firefox and Safari lose a video's turn in a copy, and do not tell whether it has one.
  if (!("rotation" in (globalThis.VideoFrame?.prototype ?? {}))) return false;
  const frame = new VideoFrame(source as HTMLVideoElement);
  const isRight = isUpright(frame as Traits);
  frame.close();
  return isRight;
}

/** Whether a frame is shown as it is stored: not turned, mirrored or stretched. */
function isUpright({ rotation, flip, visibleRect, displayWidth, displayHeight }: Traits): boolean {
  const hasOwnSize = visibleRect?.width === displayWidth && visibleRect?.height === displayHeight;
  return rotation === 0 && !flip && hasOwnSize;
}

/** The width and height of what a feed shows: its crop, or else all of it. */
export function ownSize(name: string, feed: ImageFeed | TextureFeed): readonly number[] {
  const { crop } = feed;
  return crop?.length === 4 && crop[2] > 0 && crop[3] > 0 ? crop.slice(2) : sizeOf(name, feed);
}
