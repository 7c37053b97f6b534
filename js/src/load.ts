// The runtime's entry: opens a bundle, and picks the best of its profiles that the device can run.

import type { Feed, LoadOptions, Model, Reader, RunOptions } from "glconv";
import { anySizeMembers } from "./anysize.ts";
import { checkedFeed, checkedInputs, checkLoadOptions, checkRunOptions } from "./arguments.ts";
import type { Backend, Loading } from "./backend.ts";
import { createCanvas } from "./canvas.ts";
import { fail, SoftwareAdapter, UnmetNeed } from "./errors.ts";
import { Files } from "./files.ts";
import { mapInputToSource } from "./inputs.ts";
import type { Manifest, Profile } from "./manifest.ts";
import { PROGRAM_BYTES, Progress } from "./progress.ts";
import { run } from "./run.ts";
import { nextFrames } from "./sources.ts";
import { openWebGL } from "./webgl/backend.ts";
import { openWebGPU } from "./webgpu/backend.ts";

type Open = (manifest: Manifest, profile: Profile, options: LoadOptions) => Promise<Backend>;

const BACKENDS: Record<Profile["target"], Open> = { webgl: openWebGL, webgpu: openWebGPU };

export async function load(
  source: string | URL | Reader,
  options: LoadOptions = {},
): Promise<Model> {
  checkLoadOptions(options);
  const files = new Files(source);
  const manifest = await files.manifest();
  const progress = new Progress(options.onProgress);
  const needs: string[] = [];
  // With `max_size`, the device draws tiles to a canvas of its own, and the page's gets copies.
  const { anySize } = manifest;
  const { canvas, ...withoutCanvas } = options;
  if (anySize && options.gl) fail("a bundle with max_size cannot use gl");
  const queue = candidates(manifest, options).map((profile) => ({
    profile,
    named: options.profile,
  }));
  for (const { profile, named } of queue) {
    const attempt = new AbortController();
    let backend: Backend | undefined;
    try {
      const own = { ...(anySize ? withoutCanvas : options), profile: named };
      backend = await BACKENDS[profile.target](manifest, profile, own);
      await backend.prepare(loading(files, manifest, profile, progress, attempt.signal));
      progress.finish();
      const model = Object.assign(
        modelOf(backend, profile, manifest.labels ?? []),
        anySize && anySizeMembers(backend, profile.variants[0], anySize, canvas ?? createCanvas()),
      );
      return withChecks(model, profile);
    } catch (error) {
      attempt.abort();
      backend?.dispose();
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

function modelOf(backend: Backend, profile: Profile, labels: string[]): Model {
  return {
    gl: backend.gl,
    get device() {
      return backend.device;
    },
    canvas: backend.canvas,
    profile: profile.name,
    sizes: profile.sizes,
    labels,
    run: run.bind(null, backend, profile.variants) as Model["run"],
    mapToSource: mapInputToSource.bind(null, profile.variants),
    dispose: () => backend.dispose(),
  };
}

/** Has the model's methods check what the page passes them. */
function withChecks(model: Model, profile: Profile): Model {
  const { run, mapToSource } = model;
  async function checkedRun(inputs: Record<string, Feed>, options: RunOptions = {}) {
    checkRunOptions(options);
    const seeking = nextFrames(inputs);
    const checked = checkedInputs(profile, inputs, !!seeking);
    if (seeking) await seeking;
    return run(checked, options as RunOptions<"array">);
  }
  model.run = checkedRun as Model["run"];
  model.mapToSource = (name, feed) => {
    checkedFeed(name, feed);
    return mapToSource(name, feed);
  };
  return model;
}
