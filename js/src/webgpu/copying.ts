// Copies a page's image to a texture.

import type { Picture } from "../pictures.ts";
import { kindOf } from "../sources.ts";

/** False if the browser cannot copy this source, as with an SVG or a canvas that has no context. */
export function copyImage({ queue }: GPUDevice, picture: Picture, texture: GPUTexture): boolean {
  const { source, size, origin = [0, 0] } = picture;
  const { data, width, colorSpace = "srgb" } = source as ImageData;
  if (kindOf(source) === "ImageData" && colorSpace === "srgb" && data.BYTES_PER_ELEMENT === 1) {
    // Firefox copies no ImageData, but these are just its bytes.
    queue.writeTexture({ texture }, data, { bytesPerRow: 4 * width }, size);
    return true;
  }
  try {
    queue.copyExternalImageToTexture(
      { source: source as GPUCopyExternalImageSource, origin },
      { texture },
      size,
    );
    return true;
  } catch (error) {
    if ((error as Error).name === "SecurityError") throw error;
    return false;
  }
}
