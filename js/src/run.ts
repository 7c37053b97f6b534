// `model.run`, the same on every back end.

import type { Destination, Feed, RunOptions } from "glconv";
import type { Backend, Job } from "./backend.ts";
import { fail } from "./errors.ts";
import { feedInput, type KnownFeed, readFeeds } from "./inputs.ts";
import type { Output, Variant } from "./manifest.ts";
import { destinations, takeOutput } from "./outputs.ts";
import { chooseVariant } from "./sizes.ts";
import { checkOverflow, readStatus } from "./status.ts";

/** With `waits`, even a run that reads nothing back waits to learn whether it overflowed. */
type Options = RunOptions & { waits?: boolean };

/** Nothing waits before the last pass is issued, so calls may overlap. */
export async function run(
  backend: Backend,
  variants: Variant[],
  inputs: Record<string, Feed>,
  options: Options = {},
): Promise<Record<string, unknown>> {
  const feeds = readFeeds(variants[0], inputs);
  const variant = chooseVariant(variants, feeds);
  const wanted = destinations(variant, options);

  const recovery = backend.recover?.();
  if (recovery) {
    // The feeds may have changed by then, so this run fails. But the page's next one works.
    await recovery;
    fail("the device was lost, so this run did not happen");
  }
  const job = backend.begin(variant);
  const results = issue(backend, job, variant, feeds, wanted, options);
  const [outputs] = await Promise.all([results, job.end?.()]);
  return Object.fromEntries(outputs);
}

/** It is async so that a failure becomes a rejection, and the job still ends. */
async function issue(
  backend: Backend,
  job: Job,
  variant: Variant,
  feeds: KnownFeed[],
  wanted: [Output, Destination][],
  options: Options,
) {
  for (const [i, port] of variant.inputs.entries()) feedInput(backend, job, port, feeds[i]);
  job.compute();
  const readsBack = options.waits || !!variant.status || wanted.some(([, to]) => to === "array");
  const checks = [checkOverflow(job, variant, readsBack), readStatus(job, variant.status)] as const;
  const trims = Promise.all(checks).then(([, found]) => found);
  return Promise.all(
    wanted.map(async ([port, to]) => [port.name, await takeOutput(job, port, to, options, trims)]),
  );
}
