// Moves values between row-major order and their places in a port's textures or buffers.

import { sizeOfShape } from "./boxes.ts";
import { cached } from "./caches.ts";

export interface Packing {
  /** The number of floats in all the textures or buffers. */
  length: number;
  /** Where the values lie among those floats. */
  runs?: Run[];
  /** The same for a port whose sizes are open. */
  places?: Places;
}

type Run = [count: number, distance: number, shift: number];

interface Places {
  shape: number[];
  /** A coordinate along each axis has these digits, from the largest. Each moves by its stride. */
  digits: [extent: number, stride: number][][];
  /** A texture's vectors then fill strips of a few rows, column by column. */
  sheet?: [columns: number, strip: number, width: number, margin: number];
  isInOrder: number;
}

/** Copying a stretch of values at once is worth a call from this length on. */
const SHORTEST_SPAN = 32;

/** `count` consecutive values from `start` on lie at consecutive floats from `position` on. */
type Span = [start: number, position: number, count: number];

const placements = new WeakMap<Packing, Placement>();

export function placementOf(packing: Packing): Placement {
  return cached(placements, packing, () => new Placement(packing));
}

class Placement {
  readonly #length: number;
  #staging?: Float32Array;
  readonly #size: number;
  /** Most arrays travel as they are, and a pass on the device repacks them. */
  readonly #isInOrder: boolean;
  /** The largest have padded rows, and travel in long spans. */
  readonly #spans?: Span[];
  /** Otherwise each value has its own position. */
  readonly #positions: Int32Array = new Int32Array();

  constructor({ length, runs = [], places }: Packing) {
    this.#length = length;
    this.#size = places ? sizeOfShape(places.shape) : runs.reduce((sum, [count]) => sum + count, 0);
    this.#isInOrder = places
      ? !!places.isInOrder
      : runs.every(([, distance, shift], i) => (i ? distance === 1 && shift === 1 : !shift));
    if (this.#isInOrder) return;
    const positions = places ? positionsAt(places, this.#size) : positionsOf(runs, this.#size);
    this.#spans = spansOf(positions);
    if (!this.#spans) this.#positions = positions;
  }

  /** Room for the packed floats. It is used again by the next call of any method. */
  get staging(): Float32Array {
    this.#staging ??= new Float32Array(this.#length);
    return this.#staging;
  }

  /** With `mayEndEarly`, the result need not have the padding that follows the last vector. */
  pack(values: ArrayLike<number>, mayEndEarly = false): Float32Array {
    const isFloats = values instanceof Float32Array;
    if (this.#isInOrder) {
      const isWhole = mayEndEarly ? this.#size % 4 === 0 : this.#size === this.#length;
      if (isFloats && isWhole) return values;
      this.staging.set(values);
    } else if (this.#spans) {
      const floats = isFloats ? values : new Float32Array(values);
      for (const [start, position, count] of this.#spans) {
        this.staging.set(floats.subarray(start, start + count), position);
      }
    }
    const [staging, positions] = [this.staging, this.#positions];
    for (let i = 0; i < positions.length; i++) staging[positions[i]] = values[i];
    return staging;
  }

  unpack(parts: Float32Array[]): Float32Array {
    const packed = parts.length === 1 ? parts[0] : this.staging;
    if (parts.length > 1)
      for (const [i, part] of parts.entries()) packed.set(part, i * part.length);
    if (this.#isInOrder) return packed.slice(0, this.#size);
    const values = new Float32Array(this.#size);
    for (const [start, position, count] of this.#spans ?? []) {
      values.set(packed.subarray(position, position + count), start);
    }
    const positions = this.#positions;
    for (let i = 0; i < positions.length; i++) values[i] = packed[positions[i]];
    return values;
  }
}

function positionsOf(runs: Run[], size: number): Int32Array {
  const positions = new Int32Array(size);
  let i = 0;
  for (const [count, distance, shift] of runs) {
    for (const end = i + count; i < end; i++) positions[i] = positions[i - distance] + shift;
  }
  return positions;
}

function positionsAt({ shape, digits, sheet }: Places, size: number): Int32Array {
  const positions = new Int32Array(size);
  // From the last axis on, each further coordinate repeats the positions so far, moved along.
  for (let axis = shape.length - 1, known = 1; axis >= 0; known *= shape[axis--]) {
    for (let coordinate = 1; coordinate < shape[axis]; coordinate++) {
      let [rest, shift] = [coordinate, 0];
      for (let digit = digits[axis].length - 1; digit >= 0; digit--) {
        const [extent, stride] = digits[axis][digit];
        shift += (rest % extent) * stride;
        rest = Math.floor(rest / extent);
      }
      for (let i = 0; i < known; i++) positions[coordinate * known + i] = positions[i] + shift;
    }
  }
  if (!sheet) return positions;
  const [columns, strip, width, margin] = sheet;
  return positions.map((position) => {
    const column = Math.floor(position / (4 * strip));
    const row = Math.floor(column / columns) * strip + ((position >> 2) % strip);
    return 4 * (row * width + margin + (column % columns)) + (position & 3);
  });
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
