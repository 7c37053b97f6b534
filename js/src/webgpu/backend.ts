// The WebGPU back end: loads one profile on a device, and again on a new one if that is lost.

import type { LoadOptions } from "glconv";
import type { Backend, Job, Loading } from "../backend.ts";
import { type Canvas, createCanvas } from "../canvas.ts";
import { messageOf, UnmetNeed } from "../errors.ts";
import type * as shared from "../manifest.ts";
import { Commands } from "./commands.ts";
import { type Connection, connect } from "./connection.ts";
import { WebGPUJob } from "./job.ts";
import type { Input, Manifest, Output, Pass, Profile, Variant } from "./manifest.ts";
import { Resources } from "./resources.ts";
import { Screen } from "./screen.ts";

const LOST = "the device is lost";

export async function openWebGPU(
  manifest: shared.Manifest,
  profile: shared.Profile,
  options: LoadOptions,
): Promise<Backend> {
  const [device, connection] = await connect(profile as Profile, options.device, !!options.profile);
  const canvas = options.canvas ?? createCanvas();
  return new WebGPUBackend(manifest as Manifest, profile as Profile, canvas, device, connection);
}

class WebGPUBackend implements Backend {
  device: GPUDevice;
  readonly canvas: Canvas;
  readonly maxImageSide: number;
  readonly #manifest: Manifest;
  readonly #profile: Profile;
  #connection?: Connection;
  /** They stay in memory, to be uploaded again to a new device. */
  readonly #weights: ArrayBuffer[] = [];
  #resources!: Resources;
  #screen!: Screen;
  /** A lost device for which there is no other yet. */
  #lostDevice?: GPUDevice;
  #recovery?: Promise<void>;
  #isDisposed = false;

  constructor(
    manifest: Manifest,
    profile: Profile,
    canvas: Canvas,
    device: GPUDevice,
    connection?: Connection,
  ) {
    this.device = device;
    this.canvas = canvas;
    this.maxImageSide = device.limits.maxTextureDimension2D;
    this.#manifest = manifest;
    this.#profile = profile;
    this.#connection = connection;
  }

  async prepare(loading?: Loading): Promise<void> {
    const { device } = this;
    const { name, variants, show } = this.#profile;
    const resources = new Resources(device, this.#manifest, this.#weights);
    const screen = new Screen(this.canvas, device);
    const refuse = (need: string) => {
      throw new UnmetNeed(name, need);
    };
    const compiled = async (what: string, compiling: () => Promise<void>) => {
      try {
        await compiling();
      } catch (error) {
        refuse(`${what} to compile: ${messageOf(error)}`);
      }
    };
    const attempt = async (work: () => void) => {
      resources.check();
      const need = await Promise.race([
        this.#needOf(work),
        device.lost.then(() => "a device that is not lost"),
      ]);
      if (need) refuse(need);
    };
    this.#resources = resources;
    this.#screen = screen;

    const passes = variants.flatMap(passesOf);
    const onePerPipeline = new Map(passes.map((pass) => [pass.pipeline, pass]));
    const compiling = [...onePerPipeline.values()].map((pass) =>
      compiled(`layer ${pass.layer}`, () => resources.compile(pass)),
    );
    if (show) compiling.push(compiled("the canvas", () => screen.compile(show)));
    // Laying the weights out takes about as long as compiling, which the browser does elsewhere.
    const upload = async () => {
      Object.assign(this.#weights, await loading?.weights());
      await attempt(() => {
        for (const id of passes.flatMap(({ bindings }) => bindings)) {
          if (id !== "texture") resources.buffer(id);
        }
      });
    };
    await Promise.all([upload(), loading?.compiling(compiling), ...compiling]);
    await attempt(() => this.#warm());
    resources.check();
    if (show && !screen.claim()) refuse("a canvas that has no other context");
    device.lost.then(() => this.#onLoss(device));
  }

  recover(): Promise<void> | undefined {
    if (this.#lostDevice && !this.#recovery) this.#onLoss(this.#lostDevice);
    return this.#recovery;
  }

  begin(variant: Variant, isAwaited: boolean): Job {
    this.#resources.check();
    this.#resources.fill(variant);
    return new WebGPUJob(this.#resources, this.#screen, isAwaited);
  }

  finished(): Promise<void> {
    return this.#resources.urgently.wait(this.device.queue.onSubmittedWorkDone());
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#resources?.end("the model is disposed");
    this.#weights.length = 0;
    this.#connection?.leave();
    this.#connection = undefined;
  }

  /** Runs a little of every pass. */
  #warm(): void {
    const resources = this.#resources;
    const commands = new Commands(this.device);
    for (const variant of this.#profile.variants) {
      resources.fill(variant);
      resources.dispatch(commands, variant.passes, undefined, true);
      for (const { array, image } of portsOf(variant)) {
        for (const id of array.buffers) resources.buffer(id);
        resources.dispatch(commands, array.passes, undefined, true);
        if (!image) continue;
        const size = "width" in image ? [image.width, image.height] : [1, 1];
        resources.dispatch(commands, image.passes, resources.texture(image, size), true);
      }
    }
    commands.submit();
  }

  /** Gives the device `work`, and returns what it lacks for that, if anything. */
  async #needOf(work: () => void): Promise<string | undefined> {
    const { device } = this;
    device.pushErrorScope("validation");
    device.pushErrorScope("out-of-memory");
    work();
    const [memory, validation] = await Promise.all([
      device.popErrorScope(),
      device.popErrorScope(),
      this.#resources.idly.wait(device.queue.onSubmittedWorkDone()),
    ]).catch((error) => [null, error]);
    if (memory) return "more memory";
    return validation ? `a device that accepts its passes: ${validation.message}` : undefined;
  }

  #onLoss(device: GPUDevice): void {
    const connection = this.#connection;
    if (!connection) {
      this.#resources.end(`${LOST}. The page made it, so load the model again with a new one`);
      return;
    }
    this.#resources.end(`${LOST}, or was since, and the model's tensors with it`);
    const recover = async () => {
      this.device = await connection.replace(device);
      this.#lostDevice = undefined;
      if (!this.#isDisposed) await this.prepare();
    };
    this.#lostDevice = device;
    this.#recovery = recover()
      .catch((error) =>
        this.#resources.end(`${LOST}, and load must be called again: ${messageOf(error)}`),
      )
      .finally(() => {
        this.#recovery = undefined;
      });
  }
}

function portsOf({ inputs, outputs, status, overflow }: Variant): (Input | Output)[] {
  return [...inputs, ...outputs, ...[status, overflow].flatMap((hidden) => hidden?.port ?? [])];
}

/** Every pass that a run of `variant` may dispatch. */
function passesOf(variant: Variant): Pass[] {
  const ofPorts = portsOf(variant).flatMap(({ array, image }) => [
    ...array.passes,
    ...(image?.passes ?? []),
  ]);
  return [...variant.passes, ...ofPorts];
}
