// Runs the bundle's stored sample on this device, and compares it with the reference's output.

import type { Model, Port } from "glconv";
import { addRow, read, say } from "./page.ts";

export interface SelfCheck {
  sample: { name: string; size: number; tolerances: number[] };
  profiles: { name: string }[];
}

/** As a fraction of the largest finite expected value. A NaN on one side only is infinite. */
function errorOf(actual: Float32Array, expected: Float32Array): number {
  let gap = 0;
  let scale = 0;
  expected.forEach((value, i) => {
    if (Number.isFinite(value)) scale = Math.max(scale, Math.abs(value));
    if (Object.is(value, actual[i])) return;
    const difference = Math.abs(value - actual[i]);
    gap = Math.max(gap, Number.isNaN(difference) ? Infinity : difference);
  });
  return gap && gap / scale;
}

export async function selfCheck(model: Model, { sample, profiles }: SelfCheck): Promise<void> {
  const { inputs, outputs } = model.sizes[sample.size];
  const stored = await (await read(sample.name)).arrayBuffer();
  let offset = 0;
  function take({ shape }: Port) {
    const length = shape.reduce((a, b) => a * b, 1);
    offset += 4 * length;
    if (offset > stored.byteLength) throw new Error(`${sample.name} is truncated`);
    return { data: new Float32Array(stored, offset - 4 * length, length), shape };
  }
  const feeds = Object.fromEntries(inputs.map((port) => [port.name, take(port)]));
  const start = performance.now();
  const results = await model.run(feeds);
  addRow("facts", "Run", `${(performance.now() - start).toFixed(1)} ms, array to array`);

  for (const { name, shape } of inputs) addRow("facts", "Input", `${name} [${shape}]`);
  const errors = outputs.map((port) => {
    const own = errorOf(results[port.name].data, take(port).data);
    addRow("facts", "Output", `${port.name} [${port.shape}], error ${own.toPrecision(2)}`);
    return own;
  });
  const error = Math.max(...errors);
  const tolerance = sample.tolerances[profiles.findIndex(({ name }) => name === model.profile)];
  const state = error <= tolerance ? "passed" : "failed";
  say(
    state,
    `The self-check ${state}: the error is ${error.toPrecision(2)} of the largest output, ` +
      `and ${tolerance.toPrecision(2)} is allowed.`,
  );
}
