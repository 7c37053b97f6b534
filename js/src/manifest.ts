// The parts of model.json that every back end shares. docs/bundle.md describes the format.

import type { Model } from "glconv";
import type { Recipe } from "./recipes.ts";
import type { runVariant } from "./run.ts";

export const VERSION = 4;

export interface Manifest {
  glconv: number;
  weights: WeightFile[];
  recipes: Recipe[];
  /** The best comes first. */
  profiles: Profile[];
  labels?: string[];
  /** A sentence that says which sizes run, if any are open. */
  sizesTaken?: string;
  hasMaxSize?: boolean;
  /** The SHA-256 of each other file of the bundle. */
  files?: Record<string, string>;
}

export interface Open {
  formulas: Formula[];
  /** The free sizes. Any others are formulas of these. */
  sizes: OpenSize[];
  /** None of them may be zero. */
  conditions: number[];
  tiles: TileRule[];
}

/** A function, and its operands. `{ $: n }` stands for the result of formula `n`. */
export type Formula = [
  name: string | ((size: number) => number),
  ...operands: (number | string | { $: number })[],
];

/** The value of each free size, by its name. */
export type Given = Record<string, number>;

export interface OpenSize {
  name: string;
  of: [input: string, axis: number];
  least: number;
  most: number;
  /** The largest that needs no tiles. */
  room: number;
  /** From `least` on, and over and over: whether the model takes each size. */
  pattern: number[];
}

export interface TileRule {
  size: string;
  room: number;
  period: number;
  step: number;
  /** The axes that are cut. Each tile but the first leaves out `skip` entries at its start. */
  inputs: TileRule["outputs"];
  outputs: [name: string, axis: number, skip?: number][];
}

/** What a texture or a buffer gets whenever the sizes change: a table, or a pass's parameters. */
export type Fill = { storage: number } & (
  | { table: number; first: number; count: number }
  | { numbers: number[]; areWhole: number[] }
);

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

/** The model at one size of its inputs, or with `open`, at many. */
export interface Variant {
  /** Any number of such a variant may be a reference to a formula, until `atSizes` replaces it. */
  open?: Open;
  fills?: Fill[];
  /** The values that `atSizes` has put in. */
  given?: Given;
  /** Of an earlier format version: the variant that it really runs, and how. */
  upgraded?: { variant: Variant; run: typeof runVariant };
  inputs: Input[];
  /** Inputs whose values shaped the graph, and so were fixed at export. */
  statics: StaticInput[];
  outputs: Output[];
  passes: Pass[];
  status?: Status;
  /** On a half-float profile, a hidden output that is 1 if a layer overflowed. */
  overflow?: { port: Output };
}

export interface Pass {
  layer: string;
  /** Whether the passes so far are enough for one batch, which a phone's watchdog times. */
  flush?: boolean;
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
  signatureName?: string;
  shape: number[];
  /** The number of values. */
  size: number;
  /** Absent where a tensor cannot pass through this port, as in version 1. */
  tensor?: {
    /** A tensor can go from an output to an input that names the same layout. */
    layout: string;
    /** The values lie in order, in rows of this length that each start a vector. */
    row?: number;
    /** Of an output of whole numbers: the least and the greatest that its type holds. */
    limits?: [number, number] | null;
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
    /** With open sizes, the model's own limits on an image's sides. 0 is no limit. */
    edges?: { shortest: number; height: number; width: number; multiple: number } | null;
    /** Whether the model takes whole numbers, to which colours are then rounded. */
    isWhole?: boolean;
    /** The least and the greatest `(colour - mean) / std` that it can then take. */
    valueLimits?: [number, number] | null;
    steps?: Steps;
    /** The width and the height. Version 1 does not have them. */
    size?: number[];
    /** The axes that have them. */
    axes?: number[];
    /** The resize pass reads every pixel of an image that it reduces no more than this. */
    maxReduction: number;
    /** Whether the resize pass takes an angle. */
    turns?: boolean;
  };
}

export interface Output extends Port {
  image?: {
    width: number;
    height: number;
    axes?: number[];
    range: [black: number, white: number];
    bgr?: boolean;
    steps?: Steps;
  };
}
