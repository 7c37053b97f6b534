// The seam between what the runtime does on any device, and what one graphics API does for it.

import type { Model, TextureOutput } from "glconv";
import type { Input, Output, Pass, Variant } from "./manifest.ts";
import type { Picture } from "./pictures.ts";

/** One profile of a bundle, on one device. Its constructor and `prepare` may throw `UnmetNeed`. */
export interface Backend {
  /** It has either a context or a device. */
  readonly gl?: Model["gl"];
  readonly device?: GPUDevice;
  readonly canvas: Model["canvas"];
  /** The longest side of an image that the device can take. */
  readonly maxImageSide: number;
  /** Compiles the programs while the weights download, uploads those, and warms the device. */
  prepare(loading: Loading): Promise<void>;
  /** If the device is lost and can be replaced, this tries that, and resolves when it is over. */
  recover?(): Promise<void> | undefined;
  /** Starts a run, and is told whether the page waits for its readbacks. A lost device throws. */
  begin(variant: Variant, isAwaited: boolean): Job;
  /** Resolves when the device has done all that it was given. */
  finished(): Promise<void>;
  /** Frees all that the model made on the device. */
  dispose(): void;
}

export interface Loading {
  /** Starts the download. The files are by their positions in the manifest's list. */
  weights(): Promise<ArrayBuffer[]>;
  /** Has the progress count `programs`, each of which resolves when it is compiled. */
  compiling(programs: Promise<unknown>[]): Promise<unknown>;
}

/** One run: its inputs are fed, then it computes, then its outputs are taken, with no wait between. */
export interface Job {
  feedArray(port: Input, values: ArrayLike<number>): void;
  /** False if the device cannot take it as it is stored. */
  feedTensor(port: Input, copy: Copy): boolean;
  /** Stores values as a tensor for `port` is stored, if the device can take such a tensor. */
  upload(port: Input, values: Float32Array): Copy | undefined;
  /** `settings` are the resize pass's. False if the device cannot copy this source, or this part. */
  feedImage(port: Input, picture: Picture, settings: number[]): boolean;
  /** Issues some or all of the variant's passes. */
  compute(passes: Pass[]): void;
  /** If this run overflows, has a later one throw, or throws itself where that takes a readback. */
  watchOverflow?(): void;
  toArray(port: Output): Promise<Float32Array>;
  toTensor(port: Output): Storage;
  /** `settings` are those of the pass that draws it, which docs/bundle.md lists. */
  toTexture(port: Output, settings: number[]): TextureOutput["data"];
  /** Shows the texture that `toTexture` has just drawn. */
  toCanvas(port: Output): void;
  /** Is called last, even after a failure. It rejects if the device refuses the run. */
  end?(): Promise<void>;
}

/** The memory of a tensor on the device. */
export interface Copy {
  /** The context or device that holds it. */
  readonly device?: object;
  readonly layout: string;
  /** Each time after so many values, zeros fill the rest of a vector. */
  readonly row?: number;
  /** Throws if its model is disposed, or if its device was lost since it was made. */
  check(): void;
  /** Hands the memory back to its model, for a later run. */
  release(): void;
}

/** What a tensor holds: a run's output, or an array that has a copy for each layout. */
export interface Storage extends Copy {
  /** The least and the greatest value that it can hold, if it holds only whole numbers. */
  readonly limits?: [number, number] | null;
  /** Rejects if the run that made it, or one that fed that run, failed a check. */
  checked?: Promise<unknown>;
  read(): Promise<Float32Array>;
  /** As `read`, but it blocks. */
  readNow?(): Float32Array;
  copyFor?(backend: Backend, job: Job, port: Input): Copy | undefined;
}
