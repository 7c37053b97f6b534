// Everything that a model makes on a context, from one loss of that context to the next.

import { cached } from "../caches.ts";
import { fail, UnmetNeed } from "../errors.ts";
import { contentsOf } from "../formulas.ts";
import { valuesOf } from "../recipes.ts";
import { Alarms } from "./alarms.ts";
import { type GL, isWebGL2, resetState } from "./context.ts";
import type { Manifest, Pass, Profile, Transfer, Variant } from "./manifest.ts";
import { BLOCK_BINDING, Programs } from "./programs.ts";
import { type Sampled, Texture } from "./texture.ts";
import { Transfers } from "./transfers.ts";

/** Textures that take the place of the manifest's, by its numbers, for one run. */
export type Swaps = Map<number, Sampled>;

/** Each object is made on first use. */
export class Resources {
  readonly gl: GL;
  readonly programs: Programs;
  readonly alarms: Alarms;
  readonly transfers = new Transfers(this);
  readonly #profile: Profile;
  readonly specs: Manifest["textures"];
  readonly #recipes: Manifest["recipes"];
  readonly #weights: ArrayBuffer[];
  readonly #textures = new Map<number, Texture>();
  /** Textures that tensors have handed back, by the number of the texture that they are like. */
  readonly #spareTextures = new Map<number, Texture[]>();
  readonly #uniformBuffers = new Map<number, WebGLBuffer>();
  readonly #made = new Set<Texture>();
  readonly #deletions: (() => void)[] = [];
  /** The variant whose tables the textures hold. */
  #filledFor?: Variant;
  #bindTriangle?: () => void;
  /** Why these objects can no longer be used. */
  #end?: string;

  /** `weights` may be filled later, but before a constant is first used. */
  constructor(gl: GL, manifest: Manifest, profile: Profile, weights: ArrayBuffer[]) {
    this.gl = gl;
    this.programs = new Programs(gl, manifest.programs, (need) => this.refuse(need));
    this.alarms = new Alarms(gl);
    this.#profile = profile;
    this.specs = manifest.textures;
    this.#recipes = manifest.recipes;
    this.#weights = weights;
  }

  check(): void {
    if (this.#end) fail(this.#end);
    if (this.gl.isContextLost()) fail("the context is lost");
  }

  /** A lost context lacks everything, which is no reason to try another profile. */
  refuse(need: string): never {
    this.check();
    throw new UnmetNeed(this.#profile.name, need);
  }

  /** Sets all the state that draws, uploads and readbacks rely on. */
  begin(): void {
    this.check();
    this.#bindTriangle ??= this.#createTriangle();
    this.#bindTriangle();
    resetState(this.gl);
  }

  texture(id: number): Texture {
    return cached(this.#textures, id, () => {
      const texture = this.#createTexture(id);
      const { recipe, file, offset } = texture.spec;
      if (recipe !== undefined) {
        const values = valuesOf(this.#recipes, recipe, this.#weights);
        texture.write(values.buffer, values.byteOffset);
      } else if (file !== undefined) texture.write(this.#weights[file], offset);
      return texture;
    });
  }

  texturesOf({ textures }: Transfer): Texture[] {
    return textures.map((id) => this.texture(id));
  }

  /** Texture `id`, which holds a picture. It is made anew for another size. */
  picture(id: number, width: number, height: number): Texture {
    const old = this.texture(id);
    if (old.spec.width === width && old.spec.height === height) return old;
    old.dispose();
    this.#made.delete(old);
    this.#textures.set(id, this.#createTexture(id, { width, height }));
    return this.texture(id);
  }

  /** Writes the tables that follow the open sizes, if those have changed. */
  fill(variant: Variant): void {
    if (variant === this.#filledFor) return;
    for (const fill of variant.fills ?? []) {
      const [texture, values] = [this.texture(fill.storage), contentsOf(variant, fill)];
      const row = 4 * texture.spec.width;
      const rows = new Float32Array(Math.ceil(values.length / row) * row);
      rows.set(values);
      texture.write(rows.buffer, 0, rows.length);
    }
    this.#filledFor = variant;
  }

  /** A texture like number `id` that nothing else uses until `giveBack`. */
  borrow(id: number): Texture {
    return this.#spareTextures.get(id)?.pop() ?? this.#createTexture(id);
  }

  giveBack(id: number, texture: Texture): void {
    cached(this.#spareTextures, id, (): Texture[] => []).push(texture);
  }

  createBuffer(): WebGLBuffer {
    const buffer = this.gl.createBuffer();
    this.#deletions.push(() => this.gl.deleteBuffer(buffer));
    return buffer;
  }

  /** With `isTrial`, each pass draws one pixel: enough for the driver to finish compiling. */
  draw(passes: Pass[], swaps?: Swaps, settings?: number[], isTrial = false): void {
    const { gl } = this;
    const find = (id: number) => swaps?.get(id) ?? this.texture(id);
    for (const pass of passes) {
      if (pass.region?.[3] === 0) continue;
      const program = this.programs.get(pass);
      if (pass.target === null) gl.bindFramebuffer(gl.FRAMEBUFFER, null);
      else (find(pass.target) as Texture).bindAsTarget(pass.layers);
      for (const [unit, [, id]] of pass.samplers.entries()) {
        gl.activeTexture(gl.TEXTURE0 + unit);
        gl.bindSampler?.(unit, null);
        const { kind, handle } = find(id);
        gl.bindTexture(kind, handle);
      }
      if (pass.block) {
        const [id, offset, size] = pass.block;
        gl.bindBufferRange(gl.UNIFORM_BUFFER, BLOCK_BINDING, this.#uniformBuffer(id), offset, size);
      }
      gl.useProgram(program.handle);
      if (program.uniforms) gl.uniform4fv(program.uniforms, pass.uniforms);
      if (program.settings && settings) gl.uniform4fv(program.settings, settings);

      // The triangle covers half of the viewport, so a region needs one of twice its size.
      const [x, y, width, height] = pass.region ?? [
        0,
        0,
        gl.drawingBufferWidth,
        gl.drawingBufferHeight,
      ];
      const scale = pass.region ? 2 : 1;
      gl.viewport(x, y, scale * width, scale * height);
      gl.scissor(x, y, isTrial ? 1 : width, isTrial ? 1 : height);
      if (pass.blend) gl.enable(gl.BLEND);
      else gl.disable(gl.BLEND);
      gl.drawArrays(gl.TRIANGLES, 0, 3);
      // After a trial, the driver then compiles while the next pass's weights are unpacked here.
      if (pass.flush || isTrial) gl.flush();
    }
  }

  /** The objects went with the context, so there is nothing to delete. */
  abandon(): void {
    this.#end = "the context is lost, or was since, and the model's tensors with it";
  }

  dispose(): void {
    this.#end = "the model is disposed";
    this.programs.dispose();
    this.alarms.dispose();
    for (const texture of this.#made) texture.dispose();
    for (const deletion of this.#deletions.splice(0)) deletion();
  }

  #createTexture(id: number, size = {}): Texture {
    const texture = new Texture(this.gl, { ...this.specs[id], ...size });
    this.#made.add(texture);
    return texture;
  }

  #uniformBuffer(id: number): WebGLBuffer {
    return cached(this.#uniformBuffers, id, () => {
      const { gl } = this;
      const buffer = this.createBuffer();
      const values = valuesOf(this.#recipes, this.specs[id].recipe as number, this.#weights);
      gl.bindBuffer(gl.UNIFORM_BUFFER, buffer);
      gl.bufferData(gl.UNIFORM_BUFFER, values, gl.STATIC_DRAW);
      return buffer;
    });
  }

  /** Makes the vertex array of the triangle that every pass draws. Returns what binds it. */
  #createTriangle(): () => void {
    const { gl } = this;
    const extension = isWebGL2(gl) ? null : gl.getExtension("OES_vertex_array_object");
    const array = extension ? extension.createVertexArrayOES() : gl.createVertexArray();
    const bind = () =>
      extension ? extension.bindVertexArrayOES(array) : gl.bindVertexArray(array);
    this.#deletions.push(() =>
      extension ? extension.deleteVertexArrayOES(array) : gl.deleteVertexArray(array),
    );
    bind();
    gl.bindBuffer(gl.ARRAY_BUFFER, this.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array([-1, -1, 1, -1, -1, 1]), gl.STATIC_DRAW);
    gl.enableVertexAttribArray(0);
    gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
    return bind;
  }
}
