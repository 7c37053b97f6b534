// One run of a variant at its sizes, the same on every back end.

import type { Destination, RunOptions } from "glconv";
import { checkHeld } from "./arguments.ts";
import type { Backend, Job } from "./backend.ts";
import { fail } from "./errors.ts";
import { LateFaults, seen } from "./faults.ts";
import { feedInput, type KnownFeed } from "./inputs.ts";
import type { Output, Variant } from "./manifest.ts";
import { takeOutput } from "./outputs.ts";
import { readOverflow, readStatus, type Trim } from "./status.ts";

export interface Options extends RunOptions {
  /** Whether even a run that reads nothing back waits to learn if its checks passed. */
  waits?: boolean;
  /** If it is given, the run only feeds its inputs, and then calls this. */
  onFed?: (variant: Variant) => void;
}

/** Nothing waits before the last pass is issued, so calls may overlap. */
export async function runVariant(
  backend: Backend,
  variant: Variant,
  feeds: KnownFeed[],
  wanted: [Output, Destination][],
  options: Options,
): Promise<Record<string, unknown>> {
  const recovery = backend.recover?.();
  if (recovery) {
    // The feeds may have changed by then, so this run fails. But the page's next one works.
    await recovery;
    fail("the device was lost, so this run did not happen");
  }
  LateFaults.of(backend).report();
  // The shape of a trimmed tensor is known only from the run's status.
  const isTrimmed = ({ name }: Output) => variant.status?.trims.some(([output]) => output === name);
  const waits = options.waits || wanted.some(([port, to]) => to === "array" || isTrimmed(port));
  const job = backend.begin(variant, waits);
  const results = issue(backend, job, variant, feeds, wanted, { ...options, waits });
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
  if (options.onFed) {
    options.onFed(variant);
    return [];
  }
  job.compute(variant.passes);
  const isWatched = !options.waits && !!job.watchOverflow;
  if (isWatched) job.watchOverflow?.();
  const checked = Promise.all([
    readStatus(job, variant.status),
    isWatched || readOverflow(job, variant),
    ...feeds.flatMap((feed, i) =>
      feed.kind === "tensor"
        ? [feed.storage.checked, checkHeld(variant.inputs[i], feed.storage)]
        : [],
    ),
  ]).then(([trims]) => trims);
  const trims = options.waits
    ? seen(checked)
    : Promise.resolve(LateFaults.of(backend).watch(checked)).then(() => new Map<string, Trim>());
  return Promise.all(
    wanted.map(async ([port, to]) => [
      port.name,
      await takeOutput(job, port, to, options, { trims, checked }),
    ]),
  );
}
