// Checks what a page passes, so that all of it is obeyed, or refused by name.

import type { Feed, LoadOptions, RunOptions, TextureFeed } from "glconv";
import type { Storage } from "./backend.ts";
import { fail } from "./errors.ts";
import { failCheck } from "./faults.ts";
import { classify, type KnownFeed } from "./inputs.ts";
import type { Input, Variant } from "./manifest.ts";
import { widened } from "./recipes.ts";

/** This type has the compiler see to it that a list is complete. */
type Keys<Options> = Record<keyof Options, 1>;

const LOAD_OPTIONS: Keys<LoadOptions> = {
  canvas: 1,
  device: 1,
  gl: 1,
  onProgress: 1,
  profile: 1,
  signal: 1,
};
const RUN_OPTIONS: Keys<RunOptions> = { to: 1, output: 1, range: 1, onProgress: 1, signal: 1 };
const OPTIONS = { load: LOAD_OPTIONS, run: RUN_OPTIONS, timeLayers: { signal: 1 } };
const ARRAY_SETTINGS = { data: 1, shape: 1 } as const;
const IMAGE_SETTINGS: Keys<TextureFeed> = {
  ...ARRAY_SETTINGS,
  crop: 1,
  angle: 1,
  fit: 1,
  fill: 1,
  centerCrop: 1,
  align: 1,
  filter: 1,
  mean: 1,
  std: 1,
  bgr: 1,
  flipY: 1,
  width: 1,
  height: 1,
};

/** `what` is a phrase such as "load has no option". */
function checkNames(given: object, known: string[], what: string, hint = ""): void {
  if (!given || typeof given !== "object") fail(`${what} ${given}: pass { ${known.join(", ")} }`);
  for (const [name, value] of Object.entries(given)) {
    if (value !== undefined && !known.includes(name)) {
      fail(`${what} ${name}, only ${known.join(", ")}${hint}`);
    }
  }
}

/** It also throws the reason of a signal that has aborted already. */
export function checkOptions(call: keyof typeof OPTIONS, options: { signal?: AbortSignal }): void {
  checkNames(options, Object.keys(OPTIONS[call]), `${call} has no option`);
  const { signal } = options;
  if (signal && !signal.throwIfAborted) fail(`signal is an AbortSignal, not ${signal}`);
  signal?.throwIfAborted();
}

export function checkedFeed(name: string, given: Feed): KnownFeed {
  const feed = classify(name, given);
  if (given?.constructor === Object) {
    const known = Object.keys(
      feed.kind === "array" || feed.kind === "tensor" ? ARRAY_SETTINGS : IMAGE_SETTINGS,
    );
    checkNames(
      given as object,
      known,
      `the ${feed.kind === "other" ? "feed" : feed.kind} for ${name} has no setting`,
    );
  }
  return feed;
}

/** With `copies`, the page may change its arrays before the result is used. */
export function checkedInputs(
  { inputs: ports, statics }: Variant,
  inputs: Record<string, Feed>,
  copies: boolean,
): Record<string, Feed> {
  if (!inputs || typeof inputs !== "object") fail("run takes an object of inputs by name");
  const names = [...ports, ...statics].map(({ name }) => name);
  const hint = ". An initializer keeps the value that it had at export";
  checkNames(inputs, names, "the model has no input", hint);
  const checked = { ...inputs };
  for (const port of ports) {
    const feed = checkedFeed(port.name, inputs[port.name] ?? fail(`input ${port.name} is missing`));
    if (feed.kind !== "array") continue;
    const values = heldBy(port, feed.values);
    checked[port.name] = { data: copies ? Float32Array.from(values) : values, shape: feed.shape };
  }
  return checked;
}

/** Rejects if the input's type does not hold a tensor's values. It reads them only if in doubt. */
export async function checkHeld(port: Input, storage: Storage): Promise<void> {
  const [wanted, held] = [port.limits, storage.limits];
  if (!wanted || (held && held[0] >= wanted[0] && held[1] <= wanted[1])) return;
  heldBy(port, await storage.read(), failCheck);
}

/** The numbers that an array stands for, if the input's type holds them. */
export function heldBy(
  { name, type = "", limits }: Pick<Input, "name" | "type" | "limits">,
  values: ArrayLike<number>,
  refuse = fail,
): ArrayLike<number> {
  const kind = (values as Uint8Array)[Symbol.toStringTag] as string | undefined;
  // Pages hold half floats as their bits, as onnxruntime-web does.
  if (kind === "Uint16Array" && type.endsWith("float16")) return widened(values, type);
  // An array of the input's own narrow type holds nothing else.
  const isSure =
    /int(8|16)/.test(type) && kind?.replace("Clamped", "").toLowerCase() === `${type}array`;
  if (!limits || isSure) return values;
  const [least, greatest] = limits;
  for (let i = 0; i < values.length; i++) {
    const value = +values[i];
    if (!(Number.isInteger(value) && value >= least && value <= greatest)) {
      refuse(
        `${name} is of ${type}, and takes whole numbers from ${least} to ${greatest}, not ${values[i]}`,
      );
    }
  }
  return values;
}
