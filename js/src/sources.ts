// Gets the pixels of any kind of image, as the page shows them, into a form that a device can take.

import type { ImageFeed, TextureFeed } from "glconv";
import { createCanvas, resize } from "./canvas.ts";
import { fail } from "./errors.ts";

export type Source = ImageFeed["data"] | TextureFeed["data"];

/** Browsers make no larger canvas. */
const LONGEST_SIDE = 65_535;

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
  if ((traits.readyState ?? 2) < 2 || traits.complete === false) fail(`${name} is not loaded yet`);
  const {
    width = traits.videoWidth ?? traits.naturalWidth ?? traits.displayWidth ?? traits.width,
    height = traits.videoHeight ?? traits.naturalHeight ?? traits.displayHeight ?? traits.height,
  } = feed as Partial<TextureFeed>;
  if (!(width && height && width <= LONGEST_SIDE && height <= LONGEST_SIDE)) {
    fail(`${name} needs a width and height of 1 to ${LONGEST_SIDE}, not ${width} and ${height}`);
  }
  return [width, height];
}

/** Such an element's natural size is not the number of pixels that its file has. */
function hasDensity({ srcset, parentNode }: Traits): boolean {
  return !!srcset || parentNode?.nodeName === "PICTURE";
}

/** An element with a density gives way to a plain twin, which the browser has ready at once. */
export function withOwnPixels(source: Source, size: number[]): [Source, number[]] {
  if (!hasDensity(source as Traits)) return [source, size];
  const { crossOrigin, currentSrc } = source as Traits;
  const twin = Object.assign(new Image(), { crossOrigin, src: currentSrc });
  return twin.naturalWidth ? [twin, [twin.naturalWidth, twin.naturalHeight]] : [source, size];
}

/** Whether an upload would go wrong: no bitmap tells if it is premultiplied, and turns are lost. */
export function needsRedrawing(source: Source): boolean {
  const { rotation, flip } = source as Traits;
  return kindOf(source) === "ImageBitmap" || !!rotation || !!flip || hasDensity(source as Traits);
}

/**
 * Draws the part of `source` from `origin` on, of `size`, and halves each axis `halvings` times.
 * An exact halving averages pairs of pixels, so that no detail is skipped. It takes one axis at a
 * time, as Chromium would halve both from a mipmap, which is inexact for a side of odd length.
 */
export function redrawn(source: Source, origin: number[], size: number[], halvings: number[]) {
  let from = source as CanvasImageSource;
  let [[x, y], [width, height], [across, down]] = [origin, size, halvings];
  if (kindOf(source) === "ImageData") {
    const pen = penOf(width, height);
    pen.putImageData(source as ImageData, -x, -y);
    [from, x, y] = [pen.canvas, 0, 0];
  }
  do {
    const scaleX = across-- > 0 ? 0.5 : 1;
    const scaleY = scaleX === 1 && down-- > 0 ? 0.5 : 1;
    [width, height] = [Math.floor(width * scaleX) || 1, Math.floor(height * scaleY) || 1];
    const pen = penOf(width, height);
    pen.scale(scaleX, scaleY);
    pen.drawImage(from, -x, -y);
    if (from !== source) free(from as HTMLCanvasElement);
    [from, x, y] = [pen.canvas, 0, 0];
  } while (across > 0 || down > 0);
  return from as HTMLCanvasElement;
}

/** A canvas's memory would otherwise wait for the garbage collector, which video outruns. */
export function free(canvas: HTMLCanvasElement): void {
  resize(canvas, 0, 0);
}

function penOf(width: number, height: number): CanvasRenderingContext2D {
  const canvas = createCanvas();
  resize(canvas, width, height);
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D | null;
  return pen ?? fail(`this browser has no canvas of ${width} by ${height}: use a smaller image`);
}
