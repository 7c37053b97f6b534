// The parts of model.json that every back end shares. docs/bundle.md describes the format.

import type { Model } from "glconv";
import type { Recipe } from "./recipes.ts";

export const VERSION = 2;

export interface Manifest {
  glconv: number;
  weights: WeightFile[];
  recipes: Recipe[];
  /** The best comes first. */
  profiles: Profile[];
  labels?: string[];
  anySize?: AnySize;
  /** The SHA-256 of each other file of the bundle. */
  files?: Record<string, string>;
}

/** The rules of a bundle that was exported with `max_size`. Each pair is a width and a height. */
export interface AnySize {
  /** The hidden input, which takes the value of each of `formulas`. */
  input: string;
  formulas: Formula[];
  least: number;
  /** For each remainder of a side, whether the model takes such sides. */
  takes: number[];
  /** The size that the plan has room for, and the largest that runs in tiles. */
  room: number[];
  most: number[];
  period: number;
  steps: number[];
  /** A sentence that says which sizes run. */
  rule: string;
}

/** With `n` that side of the image, it is `table[n % period] + slope * floor(n / period)`. */
export interface Formula {
  side: number;
  slope: number;
  table: number[];
  /** How many entries a tile leaves out at its start, unless it is the first. */
  skip: number;
}

export interface WeightFile {
  name: string;
  bytes: number;
}

export interface Profile {
  name: string;
  target: "webgl" | "webgpu";
  /** The weight files that this profile reads, as positions in the manifest's list. */
  weights: number[];
  sizes: Model["sizes"];
  variants: Variant[];
}

/** The model at one size of its inputs. */
export interface Variant {
  inputs: Input[];
  /** Inputs whose values shaped the graph, and so were fixed at export. */
  statics: StaticInput[];
  outputs: Output[];
  status?: Status;
  /** On a half-float profile, a hidden output that is 1 if a layer overflowed. */
  overflow?: { port: Output };
}

/** A hidden output that holds a flag for each check, and then a size for each trim. */
export interface Status {
  port: Output;
  /** The message with which each check fails the run. */
  checks: string[];
  /** The outputs with an axis whose size depends on the data. */
  trims: [output: string, axis: number][];
}

export interface StaticInput {
  name: string;
  values: number[];
}

export interface Port {
  name: string;
  shape: number[];
  /** The number of values. */
  size: number;
  /** With `max_size`: the real shape, if it follows the image's, and the axes of its width and height. */
  formulas?: Formula[];
  axes?: number[];
  /** Absent where a tensor cannot pass through this port, as in version 1. */
  tensor?: {
    /** A tensor can go from an output to an input that names the same layout. */
    layout: string;
  };
}

/** A 16-bit quantised port holds the value of a colour as `value / scale + zero`. */
type Steps = [scale: number, zero: number];

export interface Input extends Port {
  /** NumPy's name for the type, and for whole numbers the least and the greatest that it takes. */
  type?: string;
  limits?: [number, number] | null;
  image?: {
    mean: number[];
    std: number[];
    bgr?: boolean;
    fit?: string;
    fill?: number[] | null;
    centerCrop?: number[] | null;
    align?: string | null;
    /** Absent where the resize pass has only the bilinear one. */
    filter?: string;
    /** Whether the resize rounds to bytes, as the model's own processor does. */
    inBytes?: boolean;
    /** Whether an image takes the size that is nearest to its own proportions, and not the first. */
    keepsProportions?: boolean;
    /** Whether the model takes whole numbers, to which colours are then rounded. */
    isWhole?: boolean;
    /** The least and the greatest `(colour - mean) / std` that it can then take. */
    valueLimits?: [number, number] | null;
    steps?: Steps;
    /** The width and the height. Version 1 does not have them. */
    size?: number[];
    /** The resize pass reads every pixel of an image that it reduces no more than this. */
    maxReduction: number;
  };
}

export interface Output extends Port {
  image?: {
    width: number;
    height: number;
    range: [black: number, white: number];
    bgr?: boolean;
    steps?: Steps;
  };
}
