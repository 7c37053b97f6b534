// The parts of model.json that only WebGPU reads. Buffers and pipelines are known by number.

import type * as shared from "../manifest.ts";
import type { Packing } from "../placement.ts";

export interface Manifest extends shared.Manifest {
  buffers: BufferSpec[];
  pipelines: [source: string, bindings: BindingType[]][];
}

export type BindingType = GPUBufferBindingType | "texture" | "storage-texture";

export interface BufferSpec {
  bytes: number;
  /** How a constant is made from the weights. */
  recipe?: number;
  /** Whether that constant is rounded to half floats. */
  isHalf?: boolean;
  /** The parameters of a pass, as 32-bit words. */
  words?: number[];
}

export interface Profile extends shared.Profile {
  limits: Record<string, number>;
  features?: GPUFeatureName[];
  /** The shader that draws a picture to the canvas, if an output is an image. */
  show?: string;
  variants: Variant[];
}

export interface Variant extends shared.Variant {
  inputs: Input[];
  outputs: Output[];
  status?: shared.Status & { port: Output };
  overflow?: { port: Output };
  passes: Pass[];
}

export interface Pass extends shared.Pass {
  pipeline: number;
  /** What group 0 holds at each binding: a buffer, or the texture of its port. */
  bindings: (number | "texture")[];
  workgroups: number;
}

/** How a port's values travel. A tensor is a copy of these buffers. */
export interface Transfer extends Packing {
  buffers: number[];
  /** The dispatches between these buffers and the plan's own. */
  passes: Pass[];
}

/** The dispatches between a texture and the plan's buffers. */
export interface Imaging {
  passes: Pass[];
  /** The buffer from which they read their settings. */
  settings: number;
}

export interface Input extends shared.Input {
  array: Transfer;
  image?: shared.Input["image"] & Imaging;
}

export interface Output extends shared.Output {
  array: Transfer;
  image?: shared.Output["image"] & Imaging;
}
