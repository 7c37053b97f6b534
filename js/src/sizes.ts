// Picks the size, among those that a bundle has, that a run's feeds fit.

import { fail } from "./errors.ts";
import { nearestInProportions } from "./framing.ts";
import type { KnownFeed } from "./inputs.ts";
import type { Input, Variant } from "./manifest.ts";
import { sizeOf } from "./sources.ts";

export function chooseVariant(variants: Variant[], feeds: KnownFeed[]): Variant {
  const fitting = variants.filter(({ inputs }) => inputs.every((port, i) => fits(feeds[i], port)));
  // An image can be resized to any size, but an array must leave no doubt.
  const readings = fitting.map(({ inputs }) =>
    describePorts(inputs.filter((_, i) => feeds[i].kind === "array")),
  );
  if (new Set(readings).size === 1) {
    const image = Math.max(
      feeds.findIndex(({ kind }) => kind === "image"),
      0,
    );
    return fitting[
      bestFor(
        feeds[image],
        fitting.map(({ inputs }) => inputs[image]),
      )
    ];
  }
  const taken = `the model takes ${variants.map(({ inputs }) => describePorts(inputs)).join(" or ")}`;
  if (fitting.length) fail(`${taken}: pass { data, shape }`);
  fail(`${taken}, not ${feeds.map(describeFeed).join(", ")}`);
}

/** Which of one input's sizes a feed takes, if it fits them all: as a rule, the first. */
export function bestFor(feed: KnownFeed, ports: Input[]): number {
  if (!ports[0]?.image?.keepsProportions || feed.kind !== "image") return 0;
  const own = feed.settings.crop?.slice(2) ?? sizeOf(ports[0].name, feed.settings);
  return Math.max(
    nearestInProportions(
      ports.map(({ image }) => image?.size ?? []),
      own,
    ),
    0,
  );
}

export function fits(feed: KnownFeed, port: Input): boolean {
  if (feed.shape && `${feed.shape}` !== `${port.shape}`) return false;
  if (feed.kind === "array") return feed.values.length === port.size;
  return feed.kind === "tensor" || (feed.kind === "image" && !!port.image);
}

function describePorts(ports: Input[]): string {
  return ports.map(({ name, shape }) => `${name} [${shape}]`).join(", ");
}

function describeFeed(feed: KnownFeed): string {
  const shape = feed.shape ? ` [${feed.shape}]` : "";
  if (feed.kind === "array") return `${feed.values.length} values${shape}`;
  if (feed.kind === "tensor") return `a tensor${shape}`;
  return `${feed.kind === "image" ? feed.settings.data : feed.value}${shape}`;
}
