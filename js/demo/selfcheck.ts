// Runs the bundle's stored sample on this device, and compares it with the reference's output.
// docs/bundle.md describes the sample and the rules.

import type { Model } from "glconv";
import { sha256 } from "../src/files.ts";
import { addRow, read, say } from "./page.ts";

export interface SelfCheck {
  /** Version 1 has no `tiles` and no `outputs`, as it stores every tensor whole. */
  sample: {
    name: string;
    size: number;
    tolerances: number[];
    tiles?: number[][];
    /** With `max_size`, the shapes of the inputs. */
    shapes?: number[][];
    outputs?: StoredOutput[];
    /** For each profile: whether outputs of zeros would pass, so that passing proves nothing. */
    isBlank?: boolean[];
  };
  files?: Record<string, string>;
  profiles: { name: string }[];
}

/** The file holds every `step`th value, from `first` on. The lists have an entry for each profile. */
interface StoredOutput {
  first: number;
  step: number;
  count: number;
  /** Null if the file holds a scale for each value. */
  scale: number | null;
  negligible: number[];
  slack: number[];
}

type Shape = readonly number[];

const sizeOf = (shape: Shape) => shape.reduce((a, b) => a * b, 1);
const finiteSize = (value: number) => (Number.isFinite(value) ? Math.abs(value) : 0);

/** An array of `shape` that repeats `tile` along each axis. */
function repeated(tile: Float32Array, tileShape: Shape, shape: Shape): Float32Array {
  if (tile.length === sizeOf(shape)) return tile;
  const whole = new Float32Array(sizeOf(shape));
  const [tileStep, step] = [sizeOf(tileShape.slice(1)), sizeOf(shape.slice(1))];
  for (let i = 0; i < tileShape[0]; i++) {
    const part = tile.subarray(i * tileStep, (i + 1) * tileStep);
    whole.set(repeated(part, tileShape.slice(1), shape.slice(1)), i * step);
  }
  for (let done = tileShape[0] * step; done < whole.length; done *= 2) {
    whole.copyWithin(done, 0, done);
  }
  return whole;
}

/** A value that only one side has counts as 1, and a NaN on one side only as infinite. */
function errorOf(
  got: number | undefined,
  wanted: number | undefined,
  scale: number,
  least: number,
) {
  if (got === undefined || wanted === undefined) return 1;
  const gap = Math.abs(got - wanted);
  if (Object.is(got, wanted) || gap <= least) return 0;
  return Number.isNaN(gap) ? Infinity : gap / Math.max(scale, finiteSize(wanted));
}

/** The largest error. Those past `tolerance` are left out if near ties explain them. */
function worstOf(errors: number[], tolerance: number, slack: number): number {
  const excess = errors.reduce((sum, e) => sum + (e > tolerance ? Math.min(e, 1) : 0), 0);
  const isExplained = excess <= slack * errors.length && errors.every(Number.isFinite);
  return errors.reduce(
    (worst, e) => (isExplained && e > tolerance ? worst : Math.max(worst, e)),
    0,
  );
}

/** The sample's file is at fault, and not the device. */
export class DamagedSample extends Error {}

const countOf = (entry: StoredOutput) => entry.count * (entry.scale === null ? 2 : 1);

async function readSample({ sample, files }: SelfCheck, values: number): Promise<ArrayBuffer> {
  const stored = await read(sample.name)
    .then((response) => response.arrayBuffer())
    .catch((error) => {
      throw new DamagedSample(`its sample cannot be read (${error.message})`);
    });
  const digest = files?.[sample.name];
  // Browsers offer digests only to pages from HTTPS or localhost.
  const isChanged = digest && crypto.subtle && digest !== (await sha256(stored));
  if (isChanged || stored.byteLength !== 4 * values) {
    throw new DamagedSample(`its sample, ${sample.name}, is truncated or damaged`);
  }
  return stored;
}

/** Two numbers, with as many digits as it takes to tell them apart. */
function distinct(a: number, b: number): string[] {
  const digits = [2, 3, 4, 6].find((n) => a.toPrecision(n) !== b.toPrecision(n)) ?? 9;
  return [a.toPrecision(digits), b.toPrecision(digits)];
}

/** Returns the inputs that it ran. */
export async function selfCheck(model: Model, manifest: SelfCheck) {
  const { sample, profiles } = manifest;
  const { inputs: ports, outputs } = model.sizes[sample.size];
  const inputs = ports.map(({ name, shape }, i) => ({ name, shape: sample.shapes?.[i] ?? shape }));
  const profile = profiles.findIndex(({ name }) => name === model.profile);
  const tolerance = sample.tolerances[profile];
  const counts = [
    ...(sample.tiles ?? inputs.map(({ shape }) => shape)).map(sizeOf),
    ...(sample.outputs?.map(countOf) ?? outputs.map(({ shape }) => sizeOf(shape))),
  ];
  const stored = await readSample(
    manifest,
    counts.reduce((a, b) => a + b, 0),
  );
  let offset = 0;
  function take(count: number): Float32Array {
    offset += 4 * count;
    return new Float32Array(stored, offset - 4 * count, count);
  }

  const feeds = inputs.map(({ name, shape }, i) => {
    const tileShape = sample.tiles?.[i] ?? shape;
    return [name, { data: repeated(take(sizeOf(tileShape)), tileShape, shape), shape }];
  });
  const start = performance.now();
  const results = await model.run(Object.fromEntries(feeds));
  addRow("facts", "Run", `${(performance.now() - start).toFixed(1)} ms, array to array`);
  for (const { name, shape } of inputs) addRow("facts", "Input", `${name} [${shape}]`);

  const worst = outputs.map(({ name, shape }, i) => {
    const entry = sample.outputs?.[i];
    const { first, step, count } = entry ?? { first: 0, step: 1, count: sizeOf(shape) };
    const scales = entry?.scale === null ? take(count) : undefined;
    const expected = take(count);
    const scale = entry?.scale ?? expected.reduce((most, x) => Math.max(most, finiteSize(x)), 0);
    const { data: whole, shape: found } = results[name];
    const data = whole.subarray(first);
    const errors = Array.from({ length: Math.max(count, Math.ceil(data.length / step)) }, (_, n) =>
      errorOf(data[n * step], expected[n], scales?.[n] ?? scale, entry?.negligible[profile] ?? 0),
    );
    const own = worstOf(errors, tolerance, entry?.slack[profile] ?? 0);
    addRow("facts", "Output", `${name} [${found}], error ${own.toPrecision(2)}`);
    return own;
  });
  const error = Math.max(...worst);
  const state = error <= tolerance ? "passed" : "failed";
  const [found, allowed] = distinct(error, tolerance);
  if (state === "passed" && sample.isBlank?.[profile]) {
    say(
      "undecided",
      "The self-check is inconclusive: the model ran, but it finds nothing in the sample, so a " +
        "device that draws nothing would agree. Export it with a sample that it answers.",
    );
  } else {
    say(
      state,
      `The self-check ${state}: the error is ${found} of the outputs' scale, ` +
        `and ${allowed} is allowed.`,
    );
  }
  return Object.fromEntries(feeds);
}
