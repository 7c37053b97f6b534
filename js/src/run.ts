// `model.run`, the same on every back end.

import type { Feed, RunOptions } from "glconv";
import type { Backend } from "./backend.ts";
import { feedInput, readFeeds } from "./inputs.ts";
import type { Variant } from "./manifest.ts";
import { destinations, takeOutput } from "./outputs.ts";
import { chooseVariant } from "./sizes.ts";
import { checkOverflow, readStatus } from "./status.ts";

/** Nothing waits before the last pass is issued, so calls may overlap. */
export async function run(
  backend: Backend,
  variants: Variant[],
  inputs: Record<string, Feed>,
  options: RunOptions = {},
): Promise<Record<string, unknown>> {
  const feeds = readFeeds(variants[0], inputs);
  const variant = chooseVariant(variants, feeds);
  const wanted = destinations(variant, options);

  const job = backend.begin(variant);
  for (const [i, port] of variant.inputs.entries()) feedInput(backend, job, port, feeds[i]);
  job.compute();
  const readsBack = !!variant.status || wanted.some(([, to]) => to === "array");
  const checks = [checkOverflow(job, variant, readsBack), readStatus(job, variant.status)] as const;
  const trims = Promise.all(checks).then(([, found]) => found);
  const results = wanted.map(async ([port, to]) => [
    port.name,
    await takeOutput(job, port, to, options, trims),
  ]);
  return Object.fromEntries(await Promise.all(results));
}
