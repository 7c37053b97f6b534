// `model.tensor`: an array that is uploaded once for each layout in which an input wants it.

import type { Feed, Values } from "glconv";
import { heldBy } from "./arguments.ts";
import type { Backend, Copy, Job, Storage } from "./backend.ts";
import { sizeOfShape } from "./boxes.ts";
import { fail } from "./errors.ts";
import { classify } from "./inputs.ts";
import type { Input, Variant } from "./manifest.ts";
import { choiceOf } from "./sizes.ts";
import { DeviceTensor } from "./tensor.ts";

export async function upload(backend: Backend, variants: Variant[], data: Values, shape: number[]) {
  const feed = classify("the array", { data, shape } as Feed);
  const isShape = Array.isArray(shape) && shape.every((n) => Number.isInteger(n) && n >= 0);
  if (feed.kind !== "array" || !isShape) fail("tensor takes an array, and then a list of sizes");
  if (feed.values.length !== sizeOfShape(shape)) {
    fail(`a tensor [${shape}] cannot hold ${feed.values.length} values`);
  }
  // No input fits where another input decides the sizes. Then the first run uploads the array.
  const [[variant, port] = []] = variants.flatMap((source) =>
    source.inputs.flatMap((own, i) => {
      const sized = own.tensor && choiceOf(source, [feed], [own])?.variant;
      return sized ? [[sized, sized.inputs[i]] as const] : [];
    }),
  );
  const values = Float32Array.from(heldBy({ name: "", type: port?.type }, feed.values));
  const storage = storageFor(values);
  if (variant && port?.size === values.length) {
    const job = backend.begin(variant, false);
    storage.copyFor(backend, job, port);
    await job.end?.();
  }
  return new DeviceTensor([...shape], storage);
}

function storageFor(values: Float32Array) {
  let copies: Copy[] = [];
  return {
    layout: "",
    limits: limitsOf(values),
    check() {},
    read: async () => values.slice(),
    readNow: () => values,
    copyFor({ gl, device }: Backend, job: Job, port: Input) {
      copies = copies.filter(isAlive);
      const known = copies.find(
        (copy) => copy.device === (gl ?? device) && copy.layout === port.tensor?.layout,
      );
      const copy = known ?? job.upload(port, values);
      if (copy && !known) copies.push(copy);
      return copy;
    },
    release() {
      for (const copy of copies) copy.release();
    },
  } satisfies Storage;
}

function isAlive(copy: Copy): boolean {
  try {
    copy.check();
    return true;
  } catch {
    return false;
  }
}

/** The least and the greatest value, if all are whole numbers. */
function limitsOf(values: Float32Array): [number, number] | null {
  let [least, greatest] = [Infinity, -Infinity];
  for (const value of values) {
    if (!Number.isInteger(value)) return null;
    least = Math.min(least, value);
    greatest = Math.max(greatest, value);
  }
  return [least, greatest];
}
