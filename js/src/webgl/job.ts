// One run on WebGL.

import type { Job, Storage } from "../backend.ts";
import { resize } from "../canvas.ts";
import { fail } from "../errors.ts";
import type { Picture } from "../pictures.ts";
import { kindOf } from "../sources.ts";
import { failOverflow } from "../status.ts";
import type { Entry, Input, Output, Variant } from "./manifest.ts";
import type { Resources, Swaps } from "./resources.ts";
import type { Texture } from "./texture.ts";
import type { Transfers } from "./transfers.ts";

interface TextureStorage extends Storage {
  readonly textures: Texture[];
  /** Whether its values were half floats before, so that rounding them again loses nothing. */
  readonly isHalf: boolean;
  readNow(): Float32Array;
}

export class WebGLJob implements Job {
  readonly #resources: Resources;
  readonly #transfers: Transfers;
  readonly #variant: Variant;
  readonly #sizesCanvas: boolean;
  readonly #swaps: Swaps = new Map();

  /** `sizesCanvas` is whether the canvas takes the size of the image that is drawn to it. */
  constructor(resources: Resources, transfers: Transfers, variant: Variant, sizesCanvas: boolean) {
    this.#resources = resources;
    this.#transfers = transfers;
    this.#variant = variant;
    this.#sizesCanvas = sizesCanvas;
  }

  feedArray({ array }: Input, values: ArrayLike<number>): void {
    this.#transfers.upload(array, values);
    this.#resources.draw(array.passes);
  }

  feedTensor(port: Required<Input>, storage: TextureStorage): void {
    const { textures, standIns } = port.tensor;
    if (standIns.length && !storage.isHalf) {
      // This device can fill a float32 texture only from JavaScript.
      this.feedArray(port, storage.readNow());
    } else {
      const given: Swaps = new Map();
      for (const [part, id] of textures.entries()) {
        const texture = storage.textures[part];
        // Where sizes are open, the output that made it may have had another room.
        if (texture.spec.height === this.#resources.specs[id].height) given.set(id, texture);
        else this.#resources.texture(id).copyRows(texture);
      }
      this.#enter(port.tensor, given);
    }
  }

  feedImage({ name, image }: Required<Input>, picture: Picture, settings: number[]): boolean {
    const { source } = picture;
    const given: Swaps = new Map();
    if (kindOf(source) === "GPUTexture")
      fail(`${name} is a WebGPU texture, but the model is on WebGL`);
    if (kindOf(source) === "WebGLTexture") {
      given.set(image.source, { handle: source, kind: this.#resources.gl.TEXTURE_2D });
    } else if (!picture.isUploaded && !this.#resources.texture(image.source).copyImage(picture)) {
      return false;
    }
    this.#enter(image, given, settings);
    return true;
  }

  compute(): void {
    this.#resources.draw(this.#variant.passes, this.#swaps);
  }

  watchOverflow(): void {
    const resources = this.#resources;
    if (!this.#variant.overflow) return;
    const { alarm, port } = this.#variant.overflow;
    if (alarm.length && resources.alarms.watch(() => resources.draw(alarm))) return;
    // This blocks, as the browser may clear the canvas while a promise waits.
    resources.draw(port.array.passes);
    const flag = port.array.textures.map((id) => resources.texture(id));
    if (this.#transfers.readNow(port.array, flag)[0]) failOverflow("the run");
  }

  toArray({ array }: Output): Promise<Float32Array> {
    this.#resources.draw(array.passes, this.#swaps);
    // In version 1, an output that is an input has no pass, and so is read from any stand-in.
    const find = (id: number) => (this.#swaps.get(id) as Texture) ?? this.#resources.texture(id);
    return this.#transfers.read(array, array.textures.map(find));
  }

  toTensor({ array, tensor }: Required<Output>): TextureStorage {
    const resources = this.#resources;
    const transfers = this.#transfers;
    const own = new Map(array.textures.map((id) => [id, resources.borrow(id)]));
    const textures = [...own.values()];
    resources.draw(array.passes, new Map([...this.#swaps, ...own]));
    return {
      ...tensor,
      device: resources.gl,
      textures,
      check: () => resources.check(),
      read: async () => {
        resources.begin();
        const values = await transfers.read(array, textures);
        if (this.#variant.overflow && values.some(Number.isNaN)) failOverflow("the tensor's run");
        return values;
      },
      readNow: () => transfers.readNow(array, textures),
      release() {
        for (const [id, texture] of own) resources.giveBack(id, texture);
      },
    };
  }

  toTexture({ image }: Required<Output>, settings: number[]): WebGLTexture {
    const { handle } = this.#resources.picture(image.texture, image.width, image.height);
    this.#resources.draw(image.passes, this.#swaps, settings);
    return handle;
  }

  toCanvas({ image }: Required<Output>): void {
    if (this.#sizesCanvas) resize(this.#resources.gl.canvas, image.width, image.height);
    this.#resources.draw(image.show);
  }

  #enter({ passes, standIns }: Entry, given: Swaps, settings?: number[]): void {
    this.#resources.draw(passes, given, settings);
    for (const [own, standIn] of standIns) this.#swaps.set(own, this.#resources.texture(standIn));
  }
}
