// The runtime's entry: opens a bundle, and picks the best of its profiles that the device can run.

import type { Feed, LoadOptions, Model, RunOptions, Source, Tensor } from "glconv";
import { unlessAborted } from "./aborting.ts";
import { checkedFeed, checkedInputs, checkOptions } from "./arguments.ts";
import type { Backend, Loading } from "./backend.ts";
import { type Canvas, createCanvas } from "./canvas.ts";
import { fail, SoftwareAdapter, UnmetNeed } from "./errors.ts";
import { Files } from "./files.ts";
import { largest } from "./formulas.ts";
import { mapInputToSource, readFeeds } from "./inputs.ts";
import type { Manifest, Profile, Variant } from "./manifest.ts";
import { destinations } from "./outputs.ts";
import { PROGRAM_BYTES, Progress } from "./progress.ts";
import { type Options, runVariant } from "./run.ts";
import { addSignatureNames, byOwnNames, ownName } from "./signatures.ts";
import { chooseVariant } from "./sizes.ts";
import { nextFrames } from "./sources.ts";
import { tiler } from "./tiles.ts";
import { timeLayers } from "./timing.ts";
import { upload } from "./uploads.ts";
import { openWebGL } from "./webgl/backend.ts";
import { openWebGPU } from "./webgpu/backend.ts";

type Open = (manifest: Manifest, profile: Profile, options: LoadOptions) => Promise<Backend>;

const BACKENDS: Record<Profile["target"], Open> = { webgl: openWebGL, webgpu: openWebGPU };

export async function load(source: Source, options: LoadOptions = {}): Promise<Model> {
  checkOptions("load", options);
  const { signal } = options;
  const files = new Files(source);
  const manifest = await unlessAborted(files.manifest(signal), signal);
  const progress = new Progress(options.onProgress);
  const needs: string[] = [];
  // With `max_size`, the device draws tiles to a canvas of its own, and the page's gets copies.
  const copiesCanvas = manifest.hasMaxSize && !options.gl;
  const { canvas, ...withoutCanvas } = options;
  const queue = candidates(manifest, options).map((profile) => ({
    profile,
    named: options.profile,
  }));
  for (const { profile, named } of queue) {
    const attempt = new AbortController();
    let backend: Backend | undefined;
    try {
      const own = { ...(copiesCanvas ? withoutCanvas : options), profile: named };
      const variants = profile.variants.map(largest);
      backend = await BACKENDS[profile.target](manifest, { ...profile, variants }, own);
      signal?.throwIfAborted();
      const steps = loading(files, manifest, profile, progress, attempt.signal);
      await unlessAborted(backend.prepare(steps), signal);
      progress.finish();
      signal?.throwIfAborted();
      const copy = copiesCanvas ? (canvas ?? createCanvas()) : undefined;
      return modelOf(backend, manifest, profile, copy);
    } catch (error) {
      attempt.abort();
      backend?.dispose();
      signal?.throwIfAborted();
      if (!(error instanceof UnmetNeed)) throw error;
      // A software adapter is the last resort, and is then taken as if the page had named it.
      if (error instanceof SoftwareAdapter) queue.push({ profile, named: profile.name });
      else needs.push(error.message);
    }
  }
  throw new Error(
    `${needs.join("\n")}\nNo profile that was tried fits this device. Open the bundle's ` +
      "capabilities.html on it, and add the report that it saves to the export's profiles",
  );
}

function candidates({ profiles }: Manifest, options: LoadOptions): Profile[] {
  const named = profiles.filter(({ name }) => !options.profile || options.profile === name);
  if (!named.length) {
    const names = profiles.map(({ name }) => name).join(", ");
    fail(`the bundle has no profile ${options.profile}, only ${names}`);
  }
  const usable = named.filter(({ target }) => !options.gl || target === "webgl");
  if (!usable.length)
    fail(`profile ${named[0].name} cannot use gl. Leave that out, or export for WebGL too`);
  return usable;
}

function loading(
  files: Files,
  manifest: Manifest,
  profile: Profile,
  progress: Progress,
  signal: AbortSignal,
): Loading {
  progress.restart(profile.weights.reduce((sum, id) => sum + manifest.weights[id].bytes, 0));
  const advance = (bytes: number) => signal.aborted || progress.advance(bytes);

  async function download(id: number): Promise<ArrayBuffer> {
    const file = manifest.weights[id];
    let arrived = 0;
    function onBytes(count: number) {
      advance(count - arrived);
      arrived = count;
    }
    const contents = await files.weights(file, manifest.files?.[file.name], signal, onBytes);
    onBytes(file.bytes);
    return contents;
  }

  return {
    async weights() {
      const contents: ArrayBuffer[] = [];
      await Promise.all(
        profile.weights.map(async (id) => {
          contents[id] = await download(id);
        }),
      );
      return contents;
    },
    compiling(programs) {
      progress.expect(programs.length * PROGRAM_BYTES);
      return Promise.all(programs.map((program) => program.then(() => advance(PROGRAM_BYTES))));
    },
  };
}

function modelOf(backend: Backend, manifest: Manifest, profile: Profile, copy?: Canvas): Model {
  const { variants } = profile;
  const [ports] = variants;
  const runInTiles = manifest.hasMaxSize && tiler(backend, copy);

  async function issue(given: Record<string, Feed>, options: Options) {
    const seeking = nextFrames(given);
    const inputs = checkedInputs(ports, byOwnNames(ports.inputs, given), !!seeking);
    if (seeking) await unlessAborted(seeking, options.signal);
    const choice = chooseVariant(variants, readFeeds(ports, inputs), manifest.sizesTaken);
    if (runInTiles) return runInTiles(choice, options, inputs);
    const { variant, feeds } = choice;
    return runVariant(backend, variant, feeds, destinations(variant, options), options);
  }

  async function run(given: Record<string, Feed>, options: RunOptions = {}) {
    checkOptions("run", options);
    const to = byOwnNames(ports.outputs, options.to);
    const output = options.output && ownName(ports.outputs, options.output);
    const outputs = await issue(given, { ...options, to, output });
    addSignatureNames(ports.outputs, outputs);
    if (!options.signal?.aborted) return outputs;
    for (const output of Object.values(outputs)) (output as Partial<Tensor>).dispose?.();
    throw options.signal.reason;
  }

  return {
    gl: backend.gl,
    get device() {
      return backend.device;
    },
    canvas: copy ?? backend.canvas,
    profile: profile.name,
    sizes: profile.sizes,
    labels: manifest.labels ?? [],
    run: run as Model["run"],
    tensor: (values, shape) => upload(backend, variants, values, shape as number[]),
    async timeLayers(given, options = {}) {
      checkOptions("timeLayers", options);
      const tiles: Variant[] = [];
      await issue(given, { ...options, onFed: (variant) => tiles.push(variant) });
      return timeLayers(backend, tiles, options.signal);
    },
    mapToSource(name, feed) {
      checkedFeed(name, feed);
      return mapInputToSource(variants, ownName(ports.inputs, name), feed);
    },
    dispose: () => backend.dispose(),
  };
}
