// `model.timeLayers`. Few browsers let a page read the device's clock, so each pass is repeated
// until the wait for it is long enough for the page's own clock.

import type { LayerTime } from "glconv";
import type { Backend } from "./backend.ts";
import type { Pass, Variant } from "./manifest.ts";

const SHORTEST_MILLISECONDS = 8;
const MOST_REPEATS = 1024;

/** `tiles` has the variant of each tile of a run. The last one's inputs are on the device. */
export async function timeLayers(
  backend: Backend,
  tiles: Variant[],
  signal?: AbortSignal,
): Promise<LayerTime[]> {
  const [variant] = tiles;

  async function timeOf(passes: Pass[]): Promise<number> {
    signal?.throwIfAborted();
    const start = performance.now();
    const job = backend.begin(variant, true);
    job.compute(passes);
    await Promise.all([job.end?.(), backend.finished()]);
    return performance.now() - start;
  }

  // The first of these waits is also for the inputs.
  const idle = Math.min(await timeOf([]), await timeOf([]), await timeOf([]));
  const enough = Math.max(SHORTEST_MILLISECONDS, 2 * idle);
  const layers = new Map<string, number>();
  for (const pass of variant.passes) {
    // Unless they are flushed, a phone's GPU may shade only the last of the draws to a texture.
    const repeated = { ...pass, flush: !!backend.gl };
    let [repeats, busy] = [0, 0];
    while (busy < enough && repeats < MOST_REPEATS) {
      repeats = 4 * repeats || 1;
      const passes = Array(repeats).fill(repeated);
      busy = Math.max((await timeOf(passes)) - idle, 0);
      // A pause of the page's own would look like a slow pass, so a second try must agree.
      if (busy >= enough) busy = Math.min(busy, Math.max((await timeOf(passes)) - idle, 0));
    }
    layers.set(pass.layer, (layers.get(pass.layer) ?? 0) + (tiles.length * busy) / repeats);
  }
  return Array.from(layers, ([layer, ms]) => ({ layer, ms }));
}
