// Tells the kinds of feed apart, and hands each to the back end.

import type { Feed, ImageFeed, TextureFeed } from "glconv";
import type { Backend, Job, Storage } from "./backend.ts";
import { fail } from "./errors.ts";
import { feedImage, mapToSource } from "./images.ts";
import type { Input, StaticInput, Variant } from "./manifest.ts";
import { bestOf, choiceOf } from "./sizes.ts";
import { TRIMMED } from "./status.ts";
import { storageOf } from "./tensor.ts";

/** A feed whose kind is known. `shape` is there if the page stated it. */
export type KnownFeed = { shape?: readonly number[] } & (
  | { kind: "array"; values: ArrayLike<number> }
  | { kind: "tensor"; storage: Storage }
  | { kind: "image"; settings: ImageFeed | TextureFeed }
  | { kind: "other"; value: unknown }
);

/** The feed of each of the variant's inputs, in order. */
export function readFeeds(variant: Variant, inputs: Record<string, Feed>): KnownFeed[] {
  for (const input of variant.statics) checkStatic(input, inputs[input.name]);
  return variant.inputs.map(({ name }) => classify(name, inputs[name]));
}

export function classify(name: string, feed: Feed): KnownFeed {
  const settings = (feed?.constructor === Object ? feed : { data: feed }) as ImageFeed;
  const { shape } = settings;
  const data: unknown = settings.data;
  if (typeof data === "number") return { kind: "array", values: [data], shape };
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) {
    return { kind: "array", values: Float64Array.from(data, Number), shape };
  }
  if (Array.isArray(data) || ArrayBuffer.isView(data)) {
    return { kind: "array", values: data as ArrayLike<number>, shape };
  }
  if (!data || typeof data !== "object") return { kind: "other", value: data };
  if (data instanceof Promise) fail(`${name} is a promise: await it first`);
  const storage = storageOf(data, name);
  if (!storage) return { kind: "image", settings, shape };
  return { kind: "tensor", storage, shape: (data as { shape: number[] }).shape };
}

/** A static input may be left out, but no other value than the export's can be obeyed. */
function checkStatic({ name, values }: StaticInput, feed: Feed | undefined): void {
  if (feed === undefined) return;
  const known = classify(name, feed);
  const given = known.kind === "array" ? Array.from(known.values) : undefined;
  if (`${given?.map(Math.fround)}` !== `${values.map(Math.fround)}`) {
    fail(
      `${name} shapes the graph, so the export fixed it at [${values}], and it cannot be ` +
        `${given ? `[${given}]` : "anything else"}. Export again with that value in sample=`,
    );
  }
}

export function feedInput(backend: Backend, job: Job, port: Input, feed: KnownFeed): void {
  if (feed.kind === "array") {
    job.feedArray(port, feed.values);
  } else if (feed.kind === "tensor") {
    feedTensor(backend, job, port, feed.storage);
  } else if (feed.kind === "image") {
    feedImage(job, port as Required<Input>, feed.settings, backend.maxImageSide);
  }
}

function feedTensor(backend: Backend, job: Job, port: Input, storage: Storage): void {
  const { name, tensor } = port;
  if (!tensor) fail(`${name} takes no tensor in a bundle of this age. Export it again`);
  storage.check();
  if (storage.device && storage.device !== (backend.gl ?? backend.device)) {
    fail(
      `the tensor for ${name} is on another device. ` +
        "Load the second model with { gl: first.gl, device: first.device }, or feed `await tensor.read()`",
    );
  }
  if (storage.layout === TRIMMED) {
    fail(`the size of the tensor for ${name} depends on the data. Feed \`await tensor.read()\``);
  }
  const copy = storage.copyFor ? storage.copyFor(backend, job, port) : storage;
  if (copy && job.feedTensor(port, copy)) return;
  job.feedArray(
    port,
    storage.readNow?.() ??
      fail(`the tensor for ${name} is stored in another way. Feed \`await tensor.read()\``),
  );
}

/** `model.mapToSource`. Of several sizes, the feed's `shape` picks one, as it does in a run. */
export function mapInputToSource(variants: Variant[], name: string, given: Feed) {
  const feed = classify(name, given);
  const choices = variants.flatMap((source) => {
    const ports = source.inputs.filter((port) => port.name === name);
    return (ports.length && choiceOf(source, [feed], ports)) || [];
  });
  if (!choices.length || feed.kind !== "image") {
    fail(`the model has no input ${name} that takes this image`);
  }
  const port = bestOf(choices).variant.inputs.find((port) => port.name === name);
  return mapToSource(port as Required<Input>, feed.settings);
}
