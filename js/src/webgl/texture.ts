// A texture, and the framebuffers through which it is drawn to and read.

import type { Picture } from "../pictures.ts";
import { kindOf } from "../sources.ts";
import { type GL, isWebGL2 } from "./context.ts";
import type { TextureSpec } from "./manifest.ts";

const HALF_FLOAT_OES = 0x8d61;

/** What a pass needs of a texture that it only samples, which may be the page's own. */
export interface Sampled {
  readonly handle: WebGLTexture;
  readonly kind: number;
}

export class Texture implements Sampled {
  readonly handle: WebGLTexture;
  readonly kind: number;
  readonly spec: TextureSpec;
  readonly #gl: GL;
  readonly #type: number;
  /** By the number of layers that are attached. */
  readonly #framebuffers = new Map<number, WebGLFramebuffer>();

  constructor(gl: GL, spec: TextureSpec) {
    const { width, height, layers, format, filter } = spec;
    const kind = layers > 1 ? gl.TEXTURE_2D_ARRAY : gl.TEXTURE_2D;
    const floatType = format === "RGBA32F" ? gl.FLOAT : (gl.HALF_FLOAT ?? HALF_FLOAT_OES);
    this.handle = gl.createTexture();
    this.kind = kind;
    this.spec = spec;
    this.#gl = gl;
    this.#type = format === "RGBA8" ? gl.UNSIGNED_BYTE : floatType;

    gl.bindTexture(kind, this.handle);
    gl.texParameteri(kind, gl.TEXTURE_MIN_FILTER, gl[filter]);
    gl.texParameteri(kind, gl.TEXTURE_MAG_FILTER, gl[filter]);
    gl.texParameteri(kind, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
    gl.texParameteri(kind, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
    if (layers > 1) gl.texStorage3D(kind, 1, gl[format], width, height, layers);
    else if (isWebGL2(gl) && width) gl.texStorage2D(kind, 1, gl[format], width, height);
    // Until an image comes, its texture has a size like an image's, which is no power of two.
    else gl.texImage2D(kind, 0, gl.RGBA, width || 3, height || 3, 0, gl.RGBA, this.#type, null);
  }

  /** Fills the texture with the floats, or half floats, that start at `offset` bytes.
   * If there are only `count` of them, they fill its first rows. */
  write(contents: ArrayBufferLike, offset = 0, count = Infinity): void {
    const gl = this.#gl;
    const { width, layers, format } = this.spec;
    const height = Math.min(this.spec.height, count / (4 * width * layers));
    const data = new (format === "RGBA16F" ? Uint16Array : Float32Array)(
      contents as ArrayBuffer,
      offset,
    );
    gl.bindTexture(this.kind, this.handle);
    if (layers > 1) {
      gl.texSubImage3D(this.kind, 0, 0, 0, 0, width, height, layers, gl.RGBA, this.#type, data);
    } else {
      gl.texSubImage2D(this.kind, 0, 0, 0, width, height, gl.RGBA, this.#type, data);
    }
  }

  /** Copies the rows that another texture of this width has in common with this one. */
  copyRows(source: Texture): void {
    const [gl, rows] = [this.#gl, Math.min(this.spec.height, source.spec.height)];
    source.bindAsTarget(1);
    gl.bindTexture(this.kind, this.handle);
    gl.copyTexSubImage2D(this.kind, 0, 0, 0, 0, 0, this.spec.width, rows);
  }

  /** Makes the texture a copy of a picture. False if the context cannot. */
  copyImage({ source, size: [width, height], origin }: Picture): boolean {
    const gl = this.#gl;
    const { RGBA, TEXTURE_2D, UNSIGNED_BYTE } = gl;
    const image = source as TexImageSource;
    if (origin && !isWebGL2(gl)) return false;
    // An SVG with no size of its own may fail. Asking is too slow for the frames of a video.
    const mayFail = kindOf(source) === "HTMLImageElement";
    if (mayFail) gl.getError(); // which may be the page's
    gl.bindTexture(TEXTURE_2D, this.handle);
    gl.pixelStorei(gl.UNPACK_COLORSPACE_CONVERSION_WEBGL, gl.BROWSER_DEFAULT_WEBGL);
    if (origin) {
      const skip = ([x, y]: number[]) => {
        gl.pixelStorei(gl.UNPACK_SKIP_PIXELS, x);
        gl.pixelStorei(gl.UNPACK_SKIP_ROWS, y);
      };
      skip(origin);
      gl.texImage2D(TEXTURE_2D, 0, RGBA, width, height, 0, RGBA, UNSIGNED_BYTE, image);
      skip([0, 0]);
    } else {
      gl.texImage2D(TEXTURE_2D, 0, RGBA, RGBA, UNSIGNED_BYTE, image);
    }
    return !(mayFail && gl.getError());
  }

  /** Binds a framebuffer whose colour attachments are the first `layers` layers. */
  bindAsTarget(layers: number): void {
    const gl = this.#gl;
    const known = this.#framebuffers.get(layers);
    const framebuffer = known ?? gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    if (known) return;
    this.#framebuffers.set(layers, framebuffer);
    const points = Array.from({ length: layers }, (_, layer) => gl.COLOR_ATTACHMENT0 + layer);
    for (const [layer, point] of points.entries()) {
      if (this.spec.layers > 1)
        gl.framebufferTextureLayer(gl.FRAMEBUFFER, point, this.handle, 0, layer);
      else gl.framebufferTexture2D(gl.FRAMEBUFFER, point, gl.TEXTURE_2D, this.handle, 0);
    }
    if (isWebGL2(gl)) gl.drawBuffers(points);
  }

  dispose(): void {
    for (const framebuffer of this.#framebuffers.values()) this.#gl.deleteFramebuffer(framebuffer);
    this.#gl.deleteTexture(this.handle);
  }
}
