// One run on WebGPU: its commands are recorded, and `end` submits the last of them.

import type { Copy, Job, Storage } from "../backend.ts";
import { fail } from "../errors.ts";
import type { Picture } from "../pictures.ts";
import { placementOf } from "../placement.ts";
import { kindOf } from "../sources.ts";
import { rowOf } from "../tensor.ts";
import { Commands } from "./commands.ts";
import { copyImage } from "./copying.ts";
import { MapMode } from "./flags.ts";
import type { Imaging, Input, Output, Pass, Transfer } from "./manifest.ts";
import type { Poller } from "./poller.ts";
import type { Resources } from "./resources.ts";
import type { Screen } from "./screen.ts";

interface BufferCopy extends Copy {
  readonly buffers: GPUBuffer[];
}

export class WebGPUJob implements Job {
  readonly #resources: Resources;
  readonly #screen: Screen;
  readonly #commands: Commands;
  readonly #bufferCount: number;
  readonly #poller: Poller;
  #hasImage = false;

  constructor(resources: Resources, screen: Screen, isAwaited: boolean) {
    this.#poller = isAwaited ? resources.urgently : resources.idly;
    this.#resources = resources;
    this.#screen = screen;
    this.#bufferCount = resources.bufferCount;
    resources.device.pushErrorScope("validation");
    this.#commands = new Commands(resources.device);
  }

  feedArray({ array }: Input, values: ArrayLike<number>): void {
    this.#write(array, values, this.#buffersOf(array));
    this.#resources.dispatch(this.#commands, array.passes);
  }

  feedTensor(port: Required<Input>, { buffers, layout, row }: BufferCopy): boolean {
    const { array, size, tensor } = port;
    const { encoder } = this.#commands;
    const [own, ownRow] = [this.#buffersOf(array), rowOf(port)];
    if (layout === tensor.layout || !own.length) {
      for (const [part, buffer] of own.entries()) {
        const bytes = Math.min(partBytes(array), buffers[part].size);
        encoder.copyBufferToBuffer(buffers[part], 0, buffer, 0, bytes);
      }
    } else if (row && ownRow && own.length === 1 && buffers.length === 1) {
      // Both rows are a product of the last sizes, so the shorter one divides the longer.
      const piece = Math.min(row, ownRow);
      encoder.clearBuffer(own[0], 0, partBytes(array));
      for (let first = 0; first < size; first += piece) {
        const [from, to] = [offsetOf(first, row), offsetOf(first, ownRow)];
        encoder.copyBufferToBuffer(buffers[0], from, own[0], to, 4 * piece);
      }
    } else {
      return false;
    }
    this.#resources.dispatch(this.#commands, array.passes);
    return true;
  }

  upload(port: Required<Input>, values: Float32Array): BufferCopy | undefined {
    const { array } = port;
    const buffers = array.buffers.map(() => this.#resources.borrow(partBytes(array), false));
    this.#write(array, values, buffers);
    return buffers.length ? this.#copyOf(port, buffers) : undefined;
  }

  feedImage({ name, image }: Required<Input>, picture: Picture, settings: number[]): boolean {
    const { source, size, isUploaded } = picture;
    this.#hasImage = true;
    const kind = kindOf(source);
    if (kind === "WebGLTexture") fail(`${name} is a WebGL texture: pass its context to load as gl`);
    const isTexture = kind === "GPUTexture";
    const texture = isTexture ? (source as GPUTexture) : this.#resources.texture(image, size);
    const isThere = isTexture || isUploaded || copyImage(this.#resources.device, picture, texture);
    if (isThere) this.#image(image, texture, settings);
    return isThere;
  }

  compute(passes: Pass[]): void {
    this.#resources.dispatch(this.#commands, passes);
  }

  toArray({ array }: Output): Promise<Float32Array> {
    this.#resources.dispatch(this.#commands, array.passes);
    const readable = copies(this.#resources, this.#commands, array, this.#buffersOf(array), true);
    // A buffer cannot be mapped before it is submitted, which happens before this run yields.
    return Promise.resolve().then(() => read(this.#resources, this.#poller, array, readable));
  }

  toTensor(port: Required<Output>): Storage {
    const { array } = port;
    const resources = this.#resources;
    const { device } = resources;
    resources.dispatch(this.#commands, array.passes);
    const buffers = copies(resources, this.#commands, array, this.#buffersOf(array), false);
    return {
      ...this.#copyOf(port, buffers),
      read() {
        const commands = new Commands(device);
        const readable = copies(resources, commands, array, buffers, true);
        commands.submit();
        return read(resources, resources.urgently, array, readable);
      },
    };
  }

  toTexture({ image }: Required<Output>, settings: number[]): GPUTexture {
    const texture = this.#resources.texture(image, [image.width, image.height]);
    this.#image(image, texture, settings);
    return texture;
  }

  toCanvas({ image }: Required<Output>): void {
    this.#screen.show(
      this.#commands.encoder,
      this.#resources.texture(image, [image.width, image.height]),
    );
  }

  async end(): Promise<void> {
    const { device, bufferCount } = this.#resources;
    this.#commands.submit();
    const verdict = device.popErrorScope().catch(() => null);
    // WebGPU skips a faulty run without a word. Only the page's image, or a lack of memory, can
    // make one faulty, so other runs do not wait for the answer.
    const error = (this.#hasImage || bufferCount > this.#bufferCount) && (await verdict);
    this.#resources.check();
    if (error) fail(`the device refused the run: ${error.message}`);
  }

  #image(image: Imaging, texture: GPUTexture, settings: number[]): void {
    const resources = this.#resources;
    resources.device.queue.writeBuffer(
      resources.buffer(image.settings),
      0,
      new Float32Array(settings),
    );
    resources.dispatch(this.#commands, image.passes, texture);
  }

  #write(array: Transfer, values: ArrayLike<number>, buffers: GPUBuffer[]): void {
    const floats = placementOf(array).pack(values, true);
    const count = partBytes(array) / 4;
    for (const [part, buffer] of buffers.entries()) {
      const own = floats.subarray(part * count, (part + 1) * count);
      this.#resources.device.queue.writeBuffer(buffer, 0, own);
    }
  }

  #copyOf(port: Required<Input> | Required<Output>, buffers: GPUBuffer[]): BufferCopy {
    const resources = this.#resources;
    return {
      ...port.tensor,
      row: rowOf(port),
      device: resources.device,
      buffers,
      check: () => resources.check(),
      release() {
        for (const buffer of buffers) resources.giveBack(buffer);
      },
    };
  }

  #buffersOf({ buffers }: Transfer): GPUBuffer[] {
    return buffers.map((id) => this.#resources.buffer(id));
  }
}

/** In bytes, where value number `index` of a tensor lies. */
function offsetOf(index: number, row: number): number {
  return 16 * Math.ceil(row / 4) * Math.floor(index / row) + 4 * (index % row);
}

function partBytes({ length, buffers }: Transfer): number {
  return (4 * length) / buffers.length;
}

function copies(
  resources: Resources,
  { encoder }: Commands,
  transfer: Transfer,
  buffers: GPUBuffer[],
  isReadable: boolean,
) {
  return buffers.map((buffer) => {
    const copy = resources.borrow(partBytes(transfer), isReadable);
    encoder.copyBufferToBuffer(buffer, 0, copy, 0, copy.size);
    return copy;
  });
}

async function read(
  resources: Resources,
  poller: Poller,
  transfer: Transfer,
  buffers: GPUBuffer[],
): Promise<Float32Array> {
  const mapping = Promise.all(buffers.map((buffer) => buffer.mapAsync(MapMode.READ)));
  await poller.wait(mapping).catch((error) => {
    resources.check();
    fail(`the device is lost, or out of memory: ${error.message}`);
  });
  resources.check();
  const values = placementOf(transfer).unpack(
    buffers.map((buffer) => new Float32Array(buffer.getMappedRange())),
  );
  for (const buffer of buffers) {
    buffer.unmap();
    resources.giveBack(buffer);
  }
  return values;
}
