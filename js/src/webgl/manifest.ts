// The parts of model.json that only WebGL reads. Textures and programs are known by number.

import type * as shared from "../manifest.ts";
import type { Packing } from "../placement.ts";

export interface Manifest extends shared.Manifest {
  textures: TextureSpec[];
  programs: [vertex: string, fragment: string][];
}

export interface TextureSpec {
  /** A width of 0 stands for the page's image. */
  width: number;
  height: number;
  layers: number;
  /** It may also be "UNIFORMS", for a constant that is no texture but a uniform buffer. */
  format: "RGBA32F" | "RGBA16F" | "RGBA32UI" | "RGBA8";
  filter: "NEAREST" | "LINEAR";
  /** The recipe that makes a constant. */
  recipe?: number;
  /** Version 1 stores a constant whole, in this weight file and at this offset in bytes. */
  file?: number;
  offset?: number;
}

export interface Profile extends shared.Profile {
  webgl: 1 | 2;
  limits: Record<string, number>;
  /** For a WebGL1 context, then for a WebGL2 one. One extension of each list is needed. */
  extensions: [string[][], string[][]];
  variants: Variant[];
}

export interface Variant extends shared.Variant {
  inputs: Input[];
  outputs: Output[];
  /** `alarm` draws a pixel only after an overflow. It is empty for WebGL1, which cannot count. */
  overflow?: { port: Output; alarm: Pass[] };
  status?: shared.Status & { port: Output };
  passes: Pass[];
}

export interface Pass extends shared.Pass {
  program: number;
  uniforms: number[];
  samplers: [name: string, texture: number][];
  /** The range, in bytes, of the constant that is the shader's uniform block. */
  block?: [constant: number, offset: number, size: number];
  /** Null is the canvas. */
  target: number | null;
  layers: number;
  region: [x: number, y: number, width: number, height: number] | null;
  blend: boolean;
}

/** How a port's values travel between JavaScript and textures. */
export interface Transfer extends Packing {
  textures: number[];
  /** The draws between these textures and the plan's own. */
  passes: Pass[];
}

export interface Readback extends Transfer {
  /** The format and type for `readPixels`. The bytes that it gives are those of float32s. */
  pixels: ["RGBA" | "RGBA_INTEGER", "FLOAT" | "UNSIGNED_INT" | "UNSIGNED_BYTE"];
}

/** Draws that fill an input on the device. */
export interface Entry {
  passes: Pass[];
  /** A device that cannot draw to the input's float32 textures draws to these, in half floats. */
  standIns: [own: number, standIn: number][];
}

export interface Input extends shared.Input {
  array: Transfer;
  tensor?: shared.Input["tensor"] & Entry & { textures: number[] };
  image?: shared.Input["image"] & Entry & { source: number };
}

export interface Output extends shared.Output {
  /** A tensor is drawn by the same passes as an array, but to textures of its own. */
  array: Readback;
  tensor?: shared.Output["tensor"] & { isHalf: boolean };
  image?: shared.Output["image"] & { texture: number; passes: Pass[]; show: Pass[] };
}
