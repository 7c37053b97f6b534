// The WebGL back end: loads one profile on a context, and outlives that context's losses.

import type { LoadOptions } from "glconv";
import type { Backend, Job, Loading } from "../backend.ts";
import type * as shared from "../manifest.ts";
import { acquireContext, type GL, isWebGL2, releaseContext, unmetNeed } from "./context.ts";
import { keepAlive } from "./eviction.ts";
import { WebGLJob } from "./job.ts";
import type { Manifest, Pass, Profile, Variant } from "./manifest.ts";
import { Resources } from "./resources.ts";

export async function openWebGL(
  manifest: shared.Manifest,
  profile: shared.Profile,
  options: LoadOptions,
): Promise<Backend> {
  return new WebGLBackend(manifest as Manifest, profile as Profile, options);
}

class WebGLBackend implements Backend {
  readonly gl: GL;
  readonly canvas: Backend["canvas"];
  maxImageSide = 0;
  readonly #manifest: Manifest;
  readonly #profile: Profile;
  readonly #sizesCanvas: boolean;
  readonly #letGo: () => void;
  /** They stay in memory, to be uploaded again after a lost context. */
  readonly #weights: ArrayBuffer[] = [];
  #resources!: Resources;
  #isChecked = false;
  #isDisposed = false;

  constructor(manifest: Manifest, profile: Profile, options: LoadOptions) {
    const gl = acquireContext(profile, options);
    this.canvas = gl.canvas;
    this.gl = gl;
    this.#manifest = manifest;
    this.#profile = profile;
    this.#sizesCanvas = !options.gl;
    this.#letGo = keepAlive(gl);
    this.#startAfresh();
    gl.canvas.addEventListener("webglcontextlost", this.#onLoss);
  }

  async prepare(loading: Loading): Promise<void> {
    const resources = this.#begin();
    const passes = this.#profile.variants.flatMap(passesOf);
    this.#checkTargets(passes);
    const onePerProgram = new Map(passes.map((pass) => [pass.program, pass]));
    const uploaded = loading.weights().then((weights) => {
      Object.assign(this.#weights, weights);
      resources.begin();
      for (const [, id] of passes.flatMap(({ samplers }) => samplers)) resources.texture(id);
    });
    const compiling = [...onePerProgram.values()].map(async (pass) => {
      await resources.programs.compile(pass, uploaded);
      resources.check();
      resources.programs.get(pass);
    });
    await Promise.all([uploaded, loading.compiling(compiling)]);
    await this.#warm(resources, passes);
  }

  begin(variant: Variant): Job {
    const resources = this.#begin();
    resources.alarms.check();
    resources.fill(variant);
    return new WebGLJob(resources, variant, this.#sizesCanvas);
  }

  async finished(): Promise<void> {
    if (isWebGL2(this.gl)) return this.#resources.transfers.finished();
    // WebGL1 has no fences, but a readback waits for every draw before it.
    this.#begin().transfers.readNow(this.#profile.variants[0].outputs[0].array);
  }

  dispose(): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    this.gl.canvas.removeEventListener("webglcontextlost", this.#onLoss);
    this.#resources.dispose();
    this.#weights.length = 0;
    this.#letGo();
    releaseContext(this.gl);
  }

  readonly #onLoss = (event: Event): void => {
    event.preventDefault(); // This lets the browser restore the context.
    this.#resources.abandon();
    this.#startAfresh();
  };

  #startAfresh(): void {
    this.#resources = new Resources(this.gl, this.#manifest, this.#profile, this.#weights);
    this.#isChecked = false;
  }

  #begin(): Resources {
    const resources = this.#resources;
    if (!this.#isChecked) {
      resources.check();
      const need = unmetNeed(this.gl, this.#profile);
      if (need) resources.refuse(need);
      this.maxImageSide = this.gl.getParameter(this.gl.MAX_TEXTURE_SIZE);
      this.#isChecked = true;
    }
    resources.begin();
    return resources;
  }

  /** No limit tells which framebuffers a device allows, so they are tried before any download. */
  #checkTargets(passes: Pass[]): void {
    const gl = this.gl;
    const tried = new Set<string>();
    for (const { target, layers } of passes) {
      if (target === null || tried.has(`${target} ${layers}`)) continue;
      tried.add(`${target} ${layers}`);
      const texture = this.#resources.texture(target);
      texture.bindAsTarget(layers);
      if (gl.checkFramebufferStatus(gl.FRAMEBUFFER) !== gl.FRAMEBUFFER_COMPLETE) {
        this.#resources.refuse(`a framebuffer of ${layers} ${texture.spec.format}`);
      }
    }
  }

  /** Drivers finish compiling a program at its first draw, which the first frame should not pay. */
  async #warm(resources: Resources, passes: Pass[]): Promise<void> {
    const gl = this.gl;
    resources.begin();
    const offscreen = passes.filter(({ target }) => target !== null);
    resources.draw(offscreen, undefined, undefined, true);
    if (gl.getError() === gl.OUT_OF_MEMORY) resources.refuse("more memory");
    await this.finished();
  }
}

/** Every pass that a run of `variant` may draw. */
function passesOf({ inputs, outputs, passes, status, overflow }: Variant): Pass[] {
  return [
    ...inputs.flatMap(({ array, tensor, image }) => [array.passes, tensor?.passes, image?.passes]),
    passes,
    ...outputs.flatMap(({ array, image }) => [array.passes, image?.passes, image?.show]),
    status?.port.array.passes,
    overflow?.port.array.passes,
    overflow?.alarm,
  ].flatMap((some) => some ?? []);
}
