// Works out where each output goes, and takes it there.

import type { ArrayOutput, Destination, RunOptions, Tensor, TextureOutput } from "glconv";
import type { Job } from "./backend.ts";
import { fail } from "./errors.ts";
import type { Output, Variant } from "./manifest.ts";
import type { Options } from "./run.ts";
import { type Trim, trimmed, trimmedShape, trimmedStorage } from "./status.ts";
import { DeviceTensor } from "./tensor.ts";

/** The outputs that a run gives, each with its destination. */
export function destinations(
  { outputs }: Variant,
  { to = "array", output, range, onFed }: Options,
): [Output, Destination][] {
  if (onFed) return [];
  if (range && !(range.length === 2 && range.every(Number.isFinite) && range[0] !== range[1])) {
    fail(`range is two different numbers, for black and white, not [${range}]`);
  }
  const isWanted = (name: string) => (output ?? name) === name;
  if (typeof to === "string") {
    const ports = outputs.filter((port) => isWanted(port.name) && canGo(port, to));
    if (!ports.length) refuse(outputs, output, to);
    // There is one canvas, so only the first image is shown.
    return ports.map((port, i) => [port, to === "canvas" && i ? "texture" : to]);
  }
  const named = Object.entries(to).filter(([name]) => isWanted(name));
  if (!named.length) fail(`\`to\` names no ${output ?? "output"}`);
  if (named.filter(([, place]) => place === "canvas").length > 1) {
    fail('only one output can go to "canvas". The others can go to "texture"');
  }
  return named.map(([name, place]) => [
    outputs.find((port) => port.name === name && canGo(port, place)) ??
      refuse(outputs, name, place),
    place,
  ]);
}

function canGo(port: Output, to: string): boolean {
  if (to === "texture" || to === "canvas") return !!port.image;
  return to === "array" || (to === "tensor" && !!port.tensor);
}

function refuse(outputs: Output[], name: string | undefined, to: string): never {
  const places = (port: Output) =>
    ["array", "tensor", "texture", "canvas"].filter((place) => canGo(port, place)).join(", ");
  const known = outputs.map((port) => `${port.name} (${places(port)})`).join(", ");
  fail(`the model has no ${name ?? "output"} that can go to ${to}. Its outputs are ${known}`);
}

interface Verdict {
  /** Resolves when the run may end. Unless the run waits, that is before it is checked. */
  trims: Promise<Map<string, Trim>>;
  checked: Promise<unknown>;
}

/** Issues the output's passes at once. */
export async function takeOutput(
  job: Job,
  port: Output,
  to: Destination,
  { range }: RunOptions,
  { trims, checked }: Verdict,
): Promise<ArrayOutput | Tensor | TextureOutput> {
  const { name, shape, image } = port;
  if (to === "tensor") {
    const storage = Object.assign(job.toTensor(port), { checked });
    try {
      const trim = (await trims).get(name);
      return new DeviceTensor(trimmedShape(shape, trim), trimmedStorage(storage, shape, trim));
    } catch (error) {
      storage.release();
      throw error;
    }
  }
  if (to === "array" || !image) {
    const [data, found] = await Promise.all([job.toArray(port), trims]);
    const trim = found.get(name);
    return { data: trimmed(data, shape, trim), shape: trimmedShape(shape, trim) };
  }
  const [scale, zero] = image.steps ?? [1, 0];
  const levels = (range ?? image.range).map((value) => value / scale + zero);
  const data = job.toTexture(port, [...levels, +!!image.bgr, 0]);
  if (to === "canvas") job.toCanvas(port);
  await trims;
  return { data, width: image.width, height: image.height };
}
