// Draws a part of an image to a 2-D canvas, and shrinks it there.

import { createCanvas, resize } from "./canvas.ts";
import { fail } from "./errors.ts";
import { kindOf, type Source } from "./sources.ts";

/** A canvas of up to a 4K frame is kept for the next frame. */
const MOST_KEPT_PIXELS = 4096 * 2304;
let spare: HTMLCanvasElement | undefined;

/** WebKitGTK waits about 200 ms for a video's frame, and then draws nothing, with no error. */
const SLOW_DRAW_MILLISECONDS = 150;
const MOST_DRAWS = 9;

type Place = [left: number, top: number, width: number, height: number];

/**
 * Of a `source` of `whole` pixels, draws those from `origin` on, of `size`, and halves each axis
 * `halvings` times. An exact halving averages pairs of pixels, so that no detail is skipped. It
 * takes one axis at a time, as Chromium would halve both from a mipmap, which is inexact for a side
 * of odd length.
 */
export function redrawn(
  source: Source,
  whole: number[],
  origin: number[],
  size: number[],
  halvings: number[],
) {
  let [[width, height], [across, down]] = [size, halvings];
  let from = source as CanvasImageSource;
  let place: Place = [-origin[0], -origin[1], whole[0], whole[1]];
  if (kindOf(source) === "ImageData") {
    const pen = penOf(width, height);
    pen.putImageData(source as ImageData, place[0], place[1]);
    [from, place] = [pen.canvas, [0, 0, width, height]];
  }
  do {
    const scaleX = across-- > 0 ? 0.5 : 1;
    const scaleY = scaleX === 1 && down-- > 0 ? 0.5 : 1;
    [width, height] = [Math.floor(width * scaleX) || 1, Math.floor(height * scaleY) || 1];
    const pen = penOf(width, height);
    pen.scale(scaleX, scaleY);
    draw(pen, from, place);
    if (from !== source) free(from as HTMLCanvasElement);
    [from, place] = [pen.canvas, [0, 0, width, height]];
  } while (across > 0 || down > 0);
  return from as HTMLCanvasElement;
}

/** A slow draw of a video that left a blank is tried again, as a first one often is that slow. */
function draw(pen: CanvasRenderingContext2D, source: CanvasImageSource, place: Place): void {
  for (let count = 0; count < MOST_DRAWS; count++) {
    const deadline = performance.now() + SLOW_DRAW_MILLISECONDS;
    if (count) pen.clearRect(...place);
    pen.drawImage(source, ...place);
    const isSuspect = performance.now() > deadline && /Video/.test(kindOf(source as Source));
    if (!isSuspect || pen.getImageData(0, 0, 1, 1).data[3]) return;
  }
}

/** Only for a canvas that the device has read: one that another origin has tainted stays so. */
export function recycle(canvas: HTMLCanvasElement): void {
  if (spare) free(spare);
  spare = canvas.width * canvas.height <= MOST_KEPT_PIXELS ? canvas : undefined;
  if (!spare) free(canvas);
}

/** A canvas's memory would otherwise wait for the garbage collector, which video outruns. */
function free(canvas: HTMLCanvasElement): void {
  resize(canvas, 0, 0);
}

function penOf(width: number, height: number): CanvasRenderingContext2D {
  const canvas = spare?.width === width && spare.height === height ? spare : createCanvas();
  if (canvas === spare) spare = undefined;
  resize(canvas, width, height);
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D | null;
  if (!pen) fail(`this browser has no canvas of ${width} by ${height}: use a smaller image`);
  pen.resetTransform();
  pen.clearRect(0, 0, width, height);
  return pen;
}
