// Picks the size, among those that a bundle has, that a run's feeds fit.

import { sizeOfShape } from "./boxes.ts";
import { fail } from "./errors.ts";
import { atSizes } from "./formulas.ts";
import { nearestInProportions } from "./framing.ts";
import type { KnownFeed } from "./inputs.ts";
import type { Input, Variant } from "./manifest.ts";
import { fitOf } from "./ranges.ts";
import { ownSize } from "./sources.ts";

export interface Choice {
  /** The manifest's variant, and that at the run's sizes. */
  source: Variant;
  variant: Variant;
  feeds: KnownFeed[];
  distance: number;
}

/** `sizesTaken` is the manifest's. */
export function chooseVariant(
  variants: Variant[],
  feeds: KnownFeed[],
  sizesTaken?: string,
): Choice {
  const fitting = variants.flatMap((source) => choiceOf(source, feeds) ?? []);
  // An image can be resized to any size, but an array must leave no doubt.
  const readings = fitting.map(({ variant }) =>
    describePorts(variant.inputs.filter((_, i) => feeds[i].kind === "array")),
  );
  if (new Set(readings).size === 1) return bestOf(fitting);
  const fixed = variants.filter(({ open }) => !open).map(({ inputs }) => describePorts(inputs));
  const open = variants.find(({ open }) => open)?.inputs;
  if (open) fixed.push(describePorts(open));
  const taken = `the model takes ${fixed.join(" or ")}`;
  if (fitting.length) fail(`${taken}: pass { data, shape }`);
  const isShapeless = feeds.some(({ kind, shape }) => kind === "array" && !shape);
  const hint = isShapeless ? ". Pass { data, shape }" : "";
  const rule = open ? `${hint}. Of open sizes, ${sizesTaken}` : "";
  fail(`${taken}, not ${feeds.map(describeFeed).join(", ")}${rule}`);
}

/** Undefined if the feeds do not fit. */
export function choiceOf(source: Variant, given: KnownFeed[], ports = source.inputs) {
  const fit = source.open ? fitOf(source.open, ports, given) : { given: {}, distance: 0 };
  if (!fit) return undefined;
  const variant = atSizes(source, fit.given);
  const sized = ports.map((port) => variant.inputs[source.inputs.indexOf(port)]);
  // A single number fills an input whose shape follows the others', as a state's does.
  const feeds = given.map((feed, i): KnownFeed => {
    const isSingle =
      feed.kind === "array" && feed.values.length === 1 && sizeOfShape(feed.shape ?? []) === 1;
    if (!isSingle || typeof ports[i].size === "number") return feed;
    return { kind: "array", values: new Float32Array(sized[i].size).fill(feed.values[0]) };
  });
  const choice: Choice = { source, variant, feeds, distance: fit.distance };
  return feeds.every((feed, i) => fits(feed, sized[i])) ? choice : undefined;
}

/** Of choices that all fit, the nearest to an image's own size or proportions, or else the first. */
export function bestOf(choices: Choice[]): Choice {
  const least = Math.min(...choices.map(({ distance }) => distance));
  const nearest = choices.filter(({ distance }) => distance === least);
  const feed = nearest[0].feeds.find((feed) => feed.kind === "image");
  const ports = nearest.map(({ variant }) => variant.inputs.find(({ image }) => image));
  if (!feed || !ports[0]?.image?.keepsProportions) return nearest[0];
  const sizes = ports.map((port) => port?.image?.size ?? []);
  return nearest[nearestInProportions(sizes, ownSize(ports[0].name, feed.settings))] ?? nearest[0];
}

function fits(feed: KnownFeed, port: Input): boolean {
  if (feed.shape && `${feed.shape}` !== `${port.shape}`) return false;
  if (feed.kind === "array") return feed.values.length === port.size;
  return feed.kind === "tensor" || (feed.kind === "image" && !!port.image);
}

function describePorts(ports: Input[]): string {
  return ports
    .map(
      ({ name, shape }) =>
        `${name} [${shape.map((size) => (typeof size === "number" ? size : "?"))}]`,
    )
    .join(", ");
}

function describeFeed(feed: KnownFeed): string {
  const shape = feed.shape ? ` [${feed.shape}]` : "";
  if (feed.kind === "array") return `${feed.values.length} values${shape}`;
  if (feed.kind === "tensor") return `a tensor${shape}`;
  return `${feed.kind === "image" ? feed.settings.data : feed.value}${shape}`;
}
