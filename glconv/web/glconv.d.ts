/** The instances of a global class, or nothing where the project's `lib` lacks that class. */
type Instance<Name extends string> =
  typeof globalThis extends Record<Name, { prototype: infer Type }> ? Type : never;

export type Canvas = Instance<"HTMLCanvasElement"> | OffscreenCanvas;

export type Context = WebGL2RenderingContext | WebGLRenderingContext;
export type Device = Instance<"GPUDevice">;
/** A texture of the model's own API. */
export type Texture = WebGLTexture | Instance<"GPUTexture">;

/**
 * An image, canvas, video, VideoFrame, ImageBitmap or ImageData, of up to 65,535 pixels a side.
 *
 * It arrives upright and at all the pixels of its file, whatever its element's size. Unless the
 * device is known to copy it rightly, it goes through a 2-D canvas, which rounds the colours of
 * translucent pixels and loses those of transparent ones. So does an ImageBitmap, always, and any
 * image that is reduced by more than 100 to 1. To keep those colours, feed ImageData.
 */
export type Image = TexImageSource;

/** Values in row-major order. For a float16 input, a Uint16Array holds the bits of half floats. */
export type Values = Float32Array | ArrayLike<number> | BigInt64Array | BigUint64Array;

export interface ArrayFeed {
  data: Values;
  /** Needed where the number of values leaves a doubt, as it does with several open sizes. */
  shape?: readonly number[];
}

export interface ImageSettings {
  /** The size to resize to. By default it is the first, or of open sizes the nearest to its own. */
  shape?: readonly number[];
  /** The model gets `(colour - mean) / std`, with colours from 0 to 1. The export sets defaults. */
  mean?: number | readonly number[];
  std?: number | readonly number[];
  /** Whether the model's channels are blue, green, red, as `mean` and `std` then are too. */
  bgr?: boolean;
  /** The part to use, in the image's own pixels from the top left. It may reach past the image. */
  crop?: readonly [x: number, y: number, width: number, height: number];
  /** Turns that part about its middle, clockwise in radians. The model sees it upright. */
  angle?: number;
  /**
   * How that part meets an input of other proportions, as in CSS. The export sets the default, and
   * any other value also resets `centerCrop` and `align`.
   */
  fit?: "stretch" | "contain" | "cover";
  /** The image is fitted to a larger size, of which the input is this share: one, or across and down. */
  centerCrop?: number | readonly [across: number, down: number];
  /** Where the fitted image lies. "center-even" rounds half a pixel as torchvision does. */
  align?: "center" | "center-even" | "top-left";
  /**
   * The filter of the resize, as in Pillow. The export sets the default. "bilinear" weighs colours
   * by their alpha. "bicubic" ignores alpha, and skips pixels past a reduction of 50 to 1.
   */
  filter?: "bilinear" | "bicubic";
  /** The colour of the input where no image is: a grey, RGB or RGBA from 0 to 1. */
  fill?: number | readonly number[];
  /** Whether the first row is the lowest, as in a texture that WebGL rendered. */
  flipY?: boolean;
}

export interface ImageFeed extends ImageSettings {
  data: Image;
}

/**
 * A complete 2-D texture of the model's context or device. Its parameters are left as they are.
 * Past a reduction of 100 to 1, some of its pixels are skipped.
 */
export interface TextureFeed extends ImageSettings {
  data: Texture;
  width: number;
  height: number;
}

/**
 * Values that stay on the device, until they or their model are disposed, or the device is lost.
 * They can feed any model on the same device.
 *
 * A tensor is read back on its way in if an input of whole numbers must check it, or on WebGL if
 * the two models store it differently, as they may with half floats or over two million values. On
 * WebGPU, it passes between a fixed and an open size only if both hold at most 128 MiB.
 */
export interface Tensor {
  readonly shape: readonly number[];
  /** Copies its values from the device, in row-major order. */
  read(): Promise<Float32Array>;
  /** Hands its memory back to the model. This may follow at once on the `run` that it feeds. */
  dispose(): void;
}

/**
 * What any input takes. A static input keeps its value from the export, and refuses any other.
 * A bundle has no inputs for ONNX initializers.
 */
export type NumberFeed = number | Values | Tensor | ArrayFeed;
/** What an input that is an image takes. */
export type Feed = NumberFeed | Image | Instance<"GPUTexture"> | ImageFeed | TextureFeed;

export interface ArrayOutput {
  data: Float32Array;
  shape: number[];
}

/** An RGBA8 texture, top row first. The model owns it, and its next run draws to it again. */
export interface TextureOutput {
  data: Texture;
  width: number;
  height: number;
}

/**
 * What an output becomes at each destination. "canvas" is "texture", and draws it too. With
 * `max_size` and no `gl`, its `data` is the canvas. Reading an array back blocks only on WebGL1.
 */
export interface OutputAt {
  array: ArrayOutput;
  tensor: Tensor;
  texture: TextureOutput;
  canvas: TextureOutput;
}

export type Destination = keyof OutputAt;

export interface RunOptions<To = Destination | Record<string, Destination>, Only = string> {
  /**
   * One destination for all the outputs that can go there, or one for each output that is wanted.
   * By default it is "array". Only one output is drawn to the canvas: the first image.
   */
  to?: To;
  /** The only output to give. */
  output?: Only;
  /** The values that are black and white in a texture or canvas. The export sets the default. */
  range?: readonly [black: number, white: number];
  /** With `max_size`, it is called after each tile. If it throws, the run stops and rejects. */
  onProgress?: (fraction: number) => void;
  /** Stops the run before its next tile. The run rejects with the reason, and gives no tensors. */
  signal?: AbortSignal | undefined;
}

/** The names of the outputs that a run gives. */
type Given<To, Only, Output, Picture> = string extends Output
  ? string
  : To extends "texture" | "canvas"
    ? Extract<Only, Picture>
    : Only;

type NameIn<Inputs> = Inputs extends unknown ? keyof Inputs & string : never;

export type ArrayOptions = RunOptions<"array">;
export type PictureOptions = RunOptions<"texture" | "canvas"> & { to: "texture" | "canvas" };

export interface Port {
  readonly name: string;
  readonly shape: readonly number[];
  /** Whether an image can feed it, or it can go to a texture or a canvas. */
  readonly isImage: boolean;
  /** Of a quantised port: its whole number `q` stands for `(q - zeroPoint) * scale`. */
  readonly scale?: number;
  readonly zeroPoint?: number;
  /** Of a TFLite file: the name that its signature gives the port, which serves as well. */
  readonly signatureName?: string;
}

export interface LayerTime {
  layer: string;
  ms: number;
}

/** The parameters are the model's names, which a bundle's index.d.ts fills in. */
export interface Model<
  Inputs = Record<string, Feed>,
  Output extends string = string,
  Picture extends Output = Output,
> {
  /** The context, if the model is on WebGL. */
  readonly gl?: Context;
  /** The device, if the model is on WebGPU. After a loss it is a new one. */
  readonly device?: Device;
  /** The canvas that outputs are drawn to. */
  readonly canvas: Canvas;
  /** The name of the profile that `load` chose. */
  readonly profile: string;
  /** One entry for each input size in the bundle. Open sizes are given at their largest. */
  readonly sizes: readonly { inputs: readonly Port[]; outputs: readonly Port[] }[];
  /** The names of the classes, if the export was given them. */
  readonly labels: readonly string[];

  /**
   * Reads its inputs and issues all its draws before it returns, so calls may overlap.
   * Only a video that is seeking, as when it loops, makes it wait for a frame first.
   * It rejects while the device is lost, and works again once that is restored or replaced. For
   * that, the model keeps its weights in memory.
   *
   * A fault in the data, or on a half-float profile an overflow or a NaN, rejects a run that gives
   * arrays or trimmed tensors. Other runs do not wait, and up to 32 stay unchecked. Their fault
   * rejects a read of their results or a later run, or after a second becomes an `error` event. On
   * webgl1-mobile, and in tiles, a run always waits to learn of an overflow.
   */
  run<To extends Destination = "array", Only extends Output = Output>(
    inputs: Inputs,
    options?: RunOptions<To, Only>,
  ): Promise<Record<Given<To, Only, Output, Picture>, OutputAt[To]>>;
  run<To extends Record<string, Destination>>(
    inputs: Inputs,
    options: RunOptions<To & Record<Exclude<keyof To, Output>, never>, Output>,
  ): Promise<{ [Name in keyof To]: OutputAt[To[Name]] }>;

  /**
   * Uploads an array once, for the runs that it will feed. It keeps a copy of the values, so it
   * outlives a lost device. The half-float WebGL profiles upload that copy in each run.
   */
  tensor(values: Values, shape: readonly number[]): Promise<Tensor>;

  /**
   * How long each layer of a run with these inputs takes on this device, without uploads, resizing
   * and readback. It may take seconds, so start no runs meanwhile.
   */
  timeLayers(inputs: Inputs, options?: { signal?: AbortSignal | undefined }): Promise<LayerTime[]>;

  /**
   * Undoes the crop, angle, fit and resize of an image feed. The function that it returns takes points
   * (x, y, x, y, …) in the pixels of the input `name`, and gives them in those of the image.
   */
  mapToSource(
    name: NameIn<Inputs>,
    feed: Image | ImageFeed | TextureFeed,
  ): (points: ArrayLike<number>) => number[];

  /** Frees all that the model has on the device, its tensors too. Runs that are under way reject. */
  dispose(): void;
}

export interface LoadOptions {
  /**
   * The page's own WebGL context, which rules WebGPU out.
   *
   * `load` and `run` set all the state that they need, and restore none.
   *
   * They change the framebuffer, program, vertex array, array buffer and pixel buffers; the active
   * texture unit and the units' textures and samplers; the viewport, scissor box, colour mask and
   * blending; and `pixelStorei`'s flip, premultiply, colour space, row length, image height and
   * skips. They turn the scissor test on, and culling, dithering, sample coverage, rasterizer
   * discard and the depth and stencil tests off.
   *
   * `load`, and a run on an `<img>`, take one error from `getError`. The model calls
   * `preventDefault` on `webglcontextlost`, so that the browser can restore the context.
   */
  gl?: Context | undefined;
  /** The page's own WebGPU device, or another model's. If it lacks something, WebGL is used. */
  device?: Device | undefined;
  /** The canvas to draw to, which models may share. Without `gl`, it takes the output's size. */
  canvas?: Canvas;
  /** The name of the only profile to try. By default it is the best that the device can run. */
  profile?: string;
  /** Called as bytes arrive and programs compile, with a fraction that ends at 1. */
  onProgress?: (fraction: number) => void;
  /** Stops the load, which frees all that it made, and rejects with the reason. */
  signal?: AbortSignal | undefined;
}

/** Gives the contents of one of the bundle's files. */
export type Reader = (name: string) => BodyInit | Response | Promise<BodyInit | Response>;

/** A bundle's folder, the address of each of its files by name, or a function that reads them. */
export type Source = string | URL | Record<string, URL> | Reader;

/**
 * Opens a bundle, and runs each program once, so that the first frame is as quick as the next. It
 * rejects with the file or need that is missing. A WebGPU adapter that runs in software is tried
 * last, unless `profile` or `device` is given.
 *
 * Weights come from the browser's cache without a request, unless the server said `no-store`. That
 * needs a check of their digests, so a page that is not from HTTPS or localhost asks the server.
 */
export function load(source: Source, options?: LoadOptions): Promise<Model>;
