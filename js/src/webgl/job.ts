// One run on WebGL.

import type { Copy, Job, Storage } from "../backend.ts";
import { resize } from "../canvas.ts";
import { fail } from "../errors.ts";
import type { Picture } from "../pictures.ts";
import { kindOf } from "../sources.ts";
import { failOverflow } from "../status.ts";
import { rowOf } from "../tensor.ts";
import type { Entry, Input, Output, Pass, Variant } from "./manifest.ts";
import type { Resources, Swaps } from "./resources.ts";
import type { Texture } from "./texture.ts";

interface TextureCopy extends Copy {
  readonly textures: Texture[];
  /** Whether its values were half floats before, so that rounding them again loses nothing. */
  readonly isHalf?: boolean;
}

export class WebGLJob implements Job {
  readonly #resources: Resources;
  readonly #variant: Variant;
  readonly #sizesCanvas: boolean;
  readonly #swaps: Swaps = new Map();

  /** `sizesCanvas` is whether the canvas takes the size of the image that is drawn to it. */
  constructor(resources: Resources, variant: Variant, sizesCanvas: boolean) {
    this.#resources = resources;
    this.#variant = variant;
    this.#sizesCanvas = sizesCanvas;
  }

  feedArray({ array }: Input, values: ArrayLike<number>): void {
    this.#resources.transfers.upload(array, values, this.#resources.texturesOf(array));
    this.#resources.draw(array.passes);
  }

  feedTensor(port: Required<Input>, copy: TextureCopy): boolean {
    const { textures, standIns } = port.tensor;
    if (!textures.length) return true;
    // This device can fill a float32 texture only from JavaScript.
    if (standIns.length && !copy.isHalf) return false;
    if (copy.layout !== port.tensor.layout && !this.#hasSameRows(port, copy)) return false;
    const given: Swaps = new Map();
    for (const [part, id] of textures.entries()) {
      const texture = copy.textures[part];
      // Where sizes are open, the output that made it may have had another room.
      if (texture.spec.height === this.#resources.specs[id].height) given.set(id, texture);
      else this.#resources.texture(id).copyRows(texture);
    }
    this.#enter(port.tensor, given);
    return true;
  }

  upload(port: Required<Input>, values: Float32Array): TextureCopy | undefined {
    const { textures: ids, standIns } = port.tensor;
    const spec = this.#resources.specs[ids[0]];
    if (standIns.length || spec?.format !== "RGBA32F") return undefined;
    const copy = this.#borrow(port, ids);
    // A small array travels in the plan's own layout. As a tensor, its values follow each other.
    const isSmall = port.array.textures[0] !== ids[0];
    const packing = isSmall ? { length: 4 * spec.width * spec.height } : port.array;
    this.#resources.transfers.upload(packing, values, copy.textures);
    return copy;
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

  compute(passes: Pass[]): void {
    this.#resources.draw(passes, this.#swaps);
  }

  watchOverflow(): void {
    const resources = this.#resources;
    if (!this.#variant.overflow) return;
    const { alarm, port } = this.#variant.overflow;
    if (alarm.length && resources.alarms.watch(() => resources.draw(alarm))) return;
    // This blocks, as the browser may clear the canvas while a promise waits.
    resources.draw(port.array.passes);
    if (resources.transfers.readNow(port.array)[0]) failOverflow("the run");
  }

  toArray({ array }: Output): Promise<Float32Array> {
    this.#resources.draw(array.passes, this.#swaps);
    // In version 1, an output that is an input has no pass, and so is read from any stand-in.
    const find = (id: number) => (this.#swaps.get(id) as Texture) ?? this.#resources.texture(id);
    return this.#resources.transfers.read(array, array.textures.map(find));
  }

  toTensor(port: Required<Output>): Storage {
    const { array } = port;
    const resources = this.#resources;
    const copy = this.#borrow(port, array.textures);
    const { textures } = copy;
    const own = array.textures.map((id, part) => [id, textures[part]] as const);
    resources.draw(array.passes, new Map([...this.#swaps, ...own]));
    return {
      ...copy,
      read: async () => {
        resources.begin();
        const values = await resources.transfers.read(array, textures);
        if (this.#variant.overflow && values.some(Number.isNaN)) failOverflow("the tensor's run");
        return values;
      },
      readNow: () => resources.transfers.readNow(array, textures),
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

  /** Textures like those numbered `ids`, for a tensor at `port`. */
  #borrow(port: Required<Input> | Required<Output>, ids: number[]): TextureCopy {
    const resources = this.#resources;
    const textures = ids.map((id) => resources.borrow(id));
    return {
      ...port.tensor,
      row: rowOf(port),
      device: resources.gl,
      textures,
      check: () => resources.check(),
      release() {
        for (const [part, id] of ids.entries()) resources.giveBack(id, textures[part]);
      },
    };
  }

  /** Whether a tensor of another layout has each value at the texel where `port` reads it. */
  #hasSameRows(port: Required<Input>, { row, textures }: TextureCopy): boolean {
    const ids = port.tensor.textures;
    if (!row || row !== rowOf(port) || ids.length !== 1 || textures.length !== 1) return false;
    const [own, given] = [this.#resources.specs[ids[0]], textures[0].spec];
    return own.format === given.format && own.width === given.width;
  }

  #enter({ passes, standIns }: Entry, given: Swaps, settings?: number[]): void {
    this.#resources.draw(passes, given, settings);
    for (const [own, standIn] of standIns) this.#swaps.set(own, this.#resources.texture(standIn));
  }
}
