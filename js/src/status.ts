// Reads what a run found out about its own data: checks that failed, and outputs' real sizes.

import type { Job, Storage } from "./backend.ts";
import { inCorner } from "./boxes.ts";
import { failCheck } from "./faults.ts";
import type { Status, Variant } from "./manifest.ts";

/** The layout of a tensor that has spare entries, and so fits no input. */
export const TRIMMED = "trimmed";

/** An output has room for more entries along `axis` than the `size` that are real. */
export interface Trim {
  axis: number;
  size: number;
}

export function failOverflow(run: string): never {
  failCheck(
    `${run} gave NaN, most likely as a layer overflowed half floats. ` +
      "Compile with samples= like this input, or export a float32 profile",
  );
}

export async function readOverflow(job: Job, { overflow }: Variant): Promise<void> {
  if (overflow && (await job.toArray(overflow.port))[0]) failOverflow("the run");
}

/** Rejects if a check failed. Otherwise it gives the outputs' trims, by their names. */
export async function readStatus(job: Job, status?: Status): Promise<Map<string, Trim>> {
  if (!status) return new Map();
  const { port, checks, trims } = status;
  const values = await job.toArray(port);
  for (const [i, message] of checks.entries()) if (values[i]) failCheck(message);
  return new Map(trims.map(([name, axis], i) => [name, { axis, size: values[checks.length + i] }]));
}

export function trimmedShape(shape: number[], trim?: Trim): number[] {
  return shape.map((size, axis) => (axis === trim?.axis ? trim.size : size));
}

export function trimmed(data: Float32Array, shape: number[], trim?: Trim): Float32Array {
  return trim ? inCorner(data, shape, trimmedShape(shape, trim)) : data;
}

/** Storage that is trimmed when it is read. */
export function trimmedStorage(storage: Storage, shape: number[], trim?: Trim): Storage {
  if (!trim) return storage;
  return {
    device: storage.device,
    layout: TRIMMED,
    check: () => storage.check(),
    read: async () => trimmed(await storage.read(), shape, trim),
    release: () => storage.release(),
  };
}
