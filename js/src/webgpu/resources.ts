// Everything that a model makes on one device.

import { cached } from "../caches.ts";
import { fail } from "../errors.ts";
import { contentsOf } from "../formulas.ts";
import { valuesOf } from "../recipes.ts";
import type { Commands } from "./commands.ts";
import { BufferUsage, TextureUsage } from "./flags.ts";
import { asHalves } from "./halves.ts";
import type { Imaging, Manifest, Pass, Variant } from "./manifest.ts";
import { layoutEntry, withModule } from "./pipelines.ts";
import { Poller } from "./poller.ts";

const ON_DEVICE =
  BufferUsage.STORAGE | BufferUsage.UNIFORM | BufferUsage.COPY_SRC | BufferUsage.COPY_DST;
const READABLE = BufferUsage.MAP_READ | BufferUsage.COPY_DST;
/** It covers Chromium's own poll and a run's jitter, and bounds what a long run spends on polls. */
const CLOSE_MILLISECONDS = 3;

/** Each buffer, texture and bind group is made on first use. */
export class Resources {
  readonly device: GPUDevice;
  /** For what the page waits for, and for what it does not. */
  readonly urgently: Poller;
  readonly idly: Poller;
  readonly #manifest: Manifest;
  readonly #weights: ArrayBuffer[];
  readonly #pipelines = new Map<number, GPUComputePipeline>();
  readonly #buffers = new Map<number, GPUBuffer>();
  readonly #textures = new Map<object, GPUTexture>();
  /** A pass's bind group, and the texture that is in it. */
  readonly #groups = new Map<Pass["bindings"], [GPUBindGroup, GPUTexture | undefined]>();
  /** Buffers that tensors and readbacks have handed back, by their usage and size. */
  readonly #spares = new Map<string, GPUBuffer[]>();
  readonly #made: GPUBuffer[] = [];
  /** The variant whose tables and parameters the buffers hold. */
  #filledFor?: Variant;
  /** Why these objects can no longer be used. */
  #end?: string;

  /** `weights` may be filled later, but before a constant is first used. */
  constructor(device: GPUDevice, manifest: Manifest, weights: ArrayBuffer[]) {
    this.device = device;
    this.urgently = new Poller(device, CLOSE_MILLISECONDS);
    this.idly = new Poller(device, 0);
    this.#manifest = manifest;
    this.#weights = weights;
  }

  /** How many buffers there are. A run that adds one may have run out of memory. */
  get bufferCount(): number {
    return this.#made.length;
  }

  check(): void {
    if (this.#end) fail(this.#end);
  }

  async compile({ pipeline }: Pass): Promise<void> {
    const { device } = this;
    const [code, types] = this.#manifest.pipelines[pipeline];
    // The layout is stated, as an automatic one would lack a binding that the shader never reads.
    const group = device.createBindGroupLayout({ entries: types.map(layoutEntry) });
    const layout = device.createPipelineLayout({ bindGroupLayouts: [group] });
    const compiled = await withModule(device, code, (module) =>
      device.createComputePipelineAsync({ layout, compute: { module } }),
    );
    this.#pipelines.set(pipeline, compiled);
  }

  buffer(id: number): GPUBuffer {
    return cached(this.#buffers, id, () => {
      const { bytes, words, recipe, isHalf } = this.#manifest.buffers[id];
      const buffer = this.#createBuffer(bytes, ON_DEVICE);
      const { queue } = this.device;
      if (words) queue.writeBuffer(buffer, 0, new Int32Array(words));
      if (recipe !== undefined) {
        const values = valuesOf(this.#manifest.recipes, recipe, this.#weights);
        queue.writeBuffer(buffer, 0, isHalf ? asHalves(values) : values);
      }
      return buffer;
    });
  }

  /** Writes the tables and parameters that follow the open sizes, if those have changed. */
  fill(variant: Variant): void {
    if (variant === this.#filledFor) return;
    for (const fill of variant.fills ?? []) {
      this.device.queue.writeBuffer(this.buffer(fill.storage), 0, contentsOf(variant, fill));
    }
    this.#filledFor = variant;
  }

  /** A buffer that nothing else uses until `giveBack`. */
  borrow(size: number, isReadable: boolean): GPUBuffer {
    const usage = isReadable ? READABLE : ON_DEVICE;
    return this.#sparesOf(usage, size).pop() ?? this.#createBuffer(size, usage);
  }

  giveBack(buffer: GPUBuffer): void {
    this.#sparesOf(buffer.usage, buffer.size).push(buffer);
  }

  /** The RGBA8 texture of an input's or an output's image. It is made anew for another size. */
  texture(image: Imaging & { axes?: number[] }, [width, height]: number[]): GPUTexture {
    const key = image.axes ?? image; // All the sizes of an open variant share that list.
    const old = this.#textures.get(key);
    if (old?.width === width && old.height === height) return old;
    old?.destroy();
    const texture = this.device.createTexture({
      size: [width, height],
      format: "rgba8unorm",
      usage:
        TextureUsage.COPY_SRC |
        TextureUsage.COPY_DST |
        TextureUsage.TEXTURE_BINDING |
        TextureUsage.STORAGE_BINDING |
        TextureUsage.RENDER_ATTACHMENT,
    });
    this.#textures.set(key, texture);
    return texture;
  }

  /** With `isTrial`, each pass runs one workgroup: enough for the driver to finish compiling. */
  dispatch(commands: Commands, passes: Pass[], texture?: GPUTexture, isTrial = false): void {
    for (const pass of passes) {
      if (!pass.workgroups) continue;
      const pipeline = this.#pipelines.get(pass.pipeline) as GPUComputePipeline;
      const { compute } = commands;
      compute.setPipeline(pipeline);
      compute.setBindGroup(0, this.#group(pass, pipeline, texture));
      compute.dispatchWorkgroups(isTrial ? 1 : pass.workgroups);
      if (pass.flush && !isTrial) commands.submit();
    }
  }

  /** The first reason that is given stays. */
  end(reason: string): void {
    this.#end ??= reason;
    for (const made of [...this.#made, ...this.#textures.values()]) made.destroy();
  }

  #group(pass: Pass, pipeline: GPUComputePipeline, texture?: GPUTexture): GPUBindGroup {
    const [known, itsTexture] = this.#groups.get(pass.bindings) ?? [];
    if (known && itsTexture === texture) return known;
    const group = this.device.createBindGroup({
      layout: pipeline.getBindGroupLayout(0),
      entries: pass.bindings.map((id, binding) => ({
        binding,
        resource:
          id === "texture" ? (texture as GPUTexture).createView() : { buffer: this.buffer(id) },
      })),
    });
    this.#groups.set(pass.bindings, [group, texture]);
    return group;
  }

  #sparesOf(usage: number, size: number): GPUBuffer[] {
    return cached(this.#spares, `${usage} ${size}`, (): GPUBuffer[] => []);
  }

  #createBuffer(size: number, usage: number): GPUBuffer {
    const buffer = this.device.createBuffer({ size, usage });
    this.#made.push(buffer);
    return buffer;
  }
}
