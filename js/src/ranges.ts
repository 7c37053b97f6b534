// Finds the values of a variant's open sizes from a run's feeds.

import { evaluator } from "./formulas.ts";
import type { KnownFeed } from "./inputs.ts";
import type { Given, Input, Open, OpenSize } from "./manifest.ts";
import { ownSize } from "./sources.ts";

export interface Fit {
  given: Given;
  /** How far images are from their own sizes. It is 0 if they keep them. */
  distance: number;
}

/** Undefined if the feeds do not tell all the sizes, or have some that the variant does not take. */
export function fitOf(open: Open, inputs: Input[], feeds: KnownFeed[]): Fit | undefined {
  const { sizes, formulas, conditions } = open;
  const given = Object.fromEntries(sizes.map(({ name, least }) => [name, least]));
  let distance = 0;
  for (const [i, port] of inputs.entries()) {
    const feed = feeds[i];
    const own = sizes.filter(({ of, least, most }) => of[0] === port.name && least < most);
    if (!own.length) continue;
    if (feed.shape) {
      for (const { name, of } of own) given[name] = feed.shape[of[1]];
    } else if (feed.kind === "image" && port.image) {
      distance += fitImage(
        port.image,
        own,
        withinEdges(port.image, ownSize(port.name, feed.settings)),
        given,
      );
    } else if (feed.kind === "array" && own.length === 1) {
      const { name, least } = own[0];
      given[name] = (least * feed.values.length) / evaluator(formulas, given)(port.size);
    } else {
      return undefined;
    }
  }
  const isTaken =
    sizes.every((size) => takes(size, given[size.name])) &&
    evaluator(formulas, given)(conditions).every(Boolean);
  return isTaken ? { given, distance } : undefined;
}

function takes({ least, most, pattern }: OpenSize, value: number): boolean {
  return value >= least && value <= most && !!pattern[(value - least) % pattern.length];
}

/** Of two that are as near, it gives the larger. */
function nearest(size: OpenSize, wanted: number): number {
  const start = Math.min(Math.max(Math.round(wanted), size.least), size.most);
  for (let gap = 0; ; gap++) {
    for (const value of [start + gap, start - gap]) if (takes(size, value)) return value;
  }
}

/** The size that the model's own rule gives to an image, as `Edges.size_for` does in Python. */
function withinEdges({ edges }: NonNullable<Input["image"]>, own: readonly number[]) {
  if (!edges) return own;
  const { shortest, width, height, multiple } = edges;
  const shorter = Math.min(...own);
  const zoom = Math.min(...[shortest / shorter, width / own[0], height / own[1]].filter(Boolean));
  return own.map((side) => {
    const scaled = Math.floor(side * zoom + (side === shorter ? 0.5 : 1e-9));
    return Math.max(Math.ceil(scaled / multiple), 1) * multiple;
  });
}

/** Puts the size that is nearest to an image's own in `given`, and returns how far off that is. */
function fitImage(
  { size = [], axes = [] }: NonNullable<Input["image"]>,
  sizes: OpenSize[],
  own: readonly number[],
  given: Given,
): number {
  const sides = axes.map((axis) => sizes.find(({ of }) => of[1] === axis));
  // Where one side is fixed, as the height of a line of text is, the image keeps its proportions.
  const fixed = size.findIndex((side) => typeof side === "number");
  const wanted = own.map((side) => (fixed < 0 ? side : (side * size[fixed]) / own[fixed]));
  const scale = Math.min(1, ...sides.map((side, i) => (side ? side.most / wanted[i] : 1)));
  let distance = 0;
  for (const [i, side] of sides.entries()) {
    if (!side) continue;
    given[side.name] = nearest(side, wanted[i] * scale);
    distance += Math.abs(Math.log(given[side.name] / wanted[i]));
  }
  return distance;
}
