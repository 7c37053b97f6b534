export type Canvas = HTMLCanvasElement | OffscreenCanvas;

/** An element where there is a document, so that the page can show it. */
export function createCanvas(): Canvas {
  return globalThis.document?.createElement("canvas") ?? new OffscreenCanvas(1, 1);
}

/** Setting a canvas's size clears it and allocates anew, even if the size is the same. */
export function resize(canvas: Canvas, width: number, height: number): void {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}
