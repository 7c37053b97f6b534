// Uploads arrays to textures, and reads them back.

import { pause } from "../pause.ts";
import { type Packing, placementOf } from "../placement.ts";
import { isWebGL2 } from "./context.ts";
import type { Readback } from "./manifest.ts";
import type { Resources } from "./resources.ts";
import type { Texture } from "./texture.ts";

const VIEWS = { FLOAT: Float32Array, UNSIGNED_INT: Uint32Array, UNSIGNED_BYTE: Uint8Array };

export class Transfers {
  readonly #resources: Resources;
  /** Pixel buffers that no readback is using. */
  readonly #spareBuffers: WebGLBuffer[] = [];

  constructor(resources: Resources) {
    this.#resources = resources;
  }

  upload(packing: Packing, values: ArrayLike<number>, textures: Texture[]): void {
    if (!textures.length) return;
    const { buffer, byteOffset, byteLength } = placementOf(packing).pack(values);
    for (const [part, texture] of textures.entries()) {
      const bytes = byteLength / textures.length;
      texture.write(buffer, byteOffset + part * bytes, bytes / 4);
    }
  }

  /** Does not block on WebGL2. The textures may be drawn to again as soon as it has returned. */
  async read(readback: Readback, textures: Texture[]): Promise<Float32Array> {
    const { gl } = this.#resources;
    if (!isWebGL2(gl) || !textures.length) return this.readNow(readback, textures);
    const texels = placementOf(readback).staging;
    const buffer = this.#spareBuffers.pop() ?? this.#resources.createBuffer();
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
    gl.bufferData(gl.PIXEL_PACK_BUFFER, texels.byteLength, gl.STREAM_READ);
    this.#readPixels(readback, textures, (offset) => offset);
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);

    await this.finished();
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
    gl.getBufferSubData(gl.PIXEL_PACK_BUFFER, 0, texels);
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
    this.#spareBuffers.push(buffer);
    this.#resources.check();
    return placementOf(readback).unpack([texels]);
  }

  /** Blocks until the device has drawn the textures. */
  readNow(readback: Readback, textures = this.#resources.texturesOf(readback)): Float32Array {
    const texels = placementOf(readback).staging;
    const View = VIEWS[readback.pixels[1]];
    this.#readPixels(
      readback,
      textures,
      (offset) => new View(texels.buffer as ArrayBuffer, offset),
    );
    this.#resources.check();
    return placementOf(readback).unpack([texels]);
  }

  /** Resolves when the device has done all that it was given. It needs WebGL2. */
  async finished(): Promise<void> {
    const { gl } = this.#resources;
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0) as WebGLSync;
    gl.flush();
    try {
      do {
        await pause();
        this.#resources.check();
      } while (gl.getSyncParameter(fence, gl.SYNC_STATUS) === gl.UNSIGNALED);
    } finally {
      gl.deleteSync(fence);
    }
  }

  /** `into` gives what `readPixels` writes to, for an offset in bytes. */
  #readPixels(
    { pixels: [format, type], length }: Readback,
    textures: Texture[],
    into: (offset: number) => number | ArrayBufferView,
  ): void {
    const { gl } = this.#resources;
    for (const [part, texture] of textures.entries()) {
      const { width, layers } = texture.spec;
      const layerBytes = (4 * length) / textures.length / layers;
      const height = layerBytes / (4 * width * VIEWS[type].BYTES_PER_ELEMENT);
      texture.bindAsTarget(layers);
      for (let layer = 0; layer < layers; layer++) {
        gl.readBuffer?.(gl.COLOR_ATTACHMENT0 + layer);
        const place = into((part * layers + layer) * layerBytes);
        gl.readPixels(0, 0, width, height, gl[format], gl[type], place as number);
      }
    }
  }
}
