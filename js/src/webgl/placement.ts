// Moves values between row-major order and their places among a port's texels.

import type { Transfer } from "./manifest.ts";

/** Copying a stretch of values at once is worth a call from this length on. */
const SHORTEST_SPAN = 32;

/** `count` consecutive values from `start` on lie at consecutive floats from `position` on. */
type Span = [start: number, position: number, count: number];

export class Placement {
  readonly #size: number;
  /** Large arrays travel in long spans, and a pass on the device repacks them. */
  readonly #spans?: Span[];
  /** Otherwise each value has its own position. */
  readonly #positions: Int32Array = new Int32Array();

  constructor({ runs }: Transfer) {
    this.#size = runs.reduce((sum, [count]) => sum + count, 0);
    if (runs.every(([, distance, shift], i) => (i ? distance === 1 && shift === 1 : !shift))) {
      this.#spans = [[0, 0, this.#size]];
      return;
    }
    const positions = positionsOf(runs, this.#size);
    this.#spans = spansOf(positions);
    if (!this.#spans) this.#positions = positions;
  }

  scatter(values: ArrayLike<number>, texels: Float32Array): void {
    if (this.#spans) {
      const floats = values instanceof Float32Array ? values : new Float32Array(values);
      for (const [start, position, count] of this.#spans) {
        texels.set(floats.subarray(start, start + count), position);
      }
    }
    const positions = this.#positions;
    for (let i = 0; i < positions.length; i++) texels[positions[i]] = values[i];
  }

  gather(texels: Float32Array): Float32Array {
    const values = new Float32Array(this.#size);
    for (const [start, position, count] of this.#spans ?? []) {
      values.set(texels.subarray(position, position + count), start);
    }
    const positions = this.#positions;
    for (let i = 0; i < positions.length; i++) values[i] = texels[positions[i]];
    return values;
  }
}

function positionsOf(runs: Transfer["runs"], size: number): Int32Array {
  const positions = new Int32Array(size);
  let i = 0;
  for (const [count, distance, shift] of runs) {
    for (const end = i + count; i < end; i++) positions[i] = positions[i - distance] + shift;
  }
  return positions;
}

/** Undefined if the spans are too short to be worth it. */
function spansOf(positions: Int32Array): Span[] | undefined {
  const spans: Span[] = [];
  for (let start = 0, end = 1; start < positions.length; start = end++) {
    while (end < positions.length && positions[end] === positions[end - 1] + 1) end++;
    spans.push([start, positions[start], end - start]);
    if (spans.length * SHORTEST_SPAN > positions.length) return undefined;
  }
  return spans;
}
