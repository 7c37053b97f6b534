// Runs a bundle that was exported with `max_size`. A larger image is cut into tiles, by the rules
// that docs/bundle.md describes.

import type { ArrayOutput, Destination, Feed } from "glconv";
import { unlessAborted } from "./aborting.ts";
import type { Backend } from "./backend.ts";
import { copyBox, sizeOfShape } from "./boxes.ts";
import { type Canvas, resize } from "./canvas.ts";
import { fail } from "./errors.ts";
import { atSizes } from "./formulas.ts";
import type { KnownFeed } from "./inputs.ts";
import type { Given, Input, Output, Port, TileRule } from "./manifest.ts";
import { destinations } from "./outputs.ts";
import { type Options, runVariant } from "./run.ts";
import type { Choice } from "./sizes.ts";
import { nextFrames } from "./sources.ts";

/** Of an image that runs in tiles. Each list has the horizontal, and then the vertical. */
export interface Tile {
  whole: number[];
  start: number[];
}

/** Where a tile lies along one side: from 0 for the first, to 1 for the last. */
type Place = [rule: TileRule, share: number];

/** The part of a tensor that a tile reads or gives: its corner in both, and its shape. */
interface Part {
  inWhole: number[];
  inTile: number[];
  shape: number[];
}

/** The sizes of all tiles, and the places of each. */
function tilesOf(rules: TileRule[], whole: Given): [Given, Place[][]] {
  const given = { ...whole };
  let tiles: Place[][] = [[]];
  for (const rule of rules) {
    const { size, room, period, step } = rule;
    const excess = Math.max(Math.ceil((whole[size] - room) / period), 0) * period;
    const steps = Math.ceil(excess / step);
    const spare = Math.floor((steps * step - excess) / (steps + 1) / period) * period;
    const last = excess + spare;
    given[size] -= last;
    const shares = Array.from({ length: steps }, (_, i) => (i * (step - spare)) / last);
    if (steps)
      tiles = tiles.flatMap((tile) => [...shares, 1].map((x): Place[] => [...tile, [rule, x]]));
  }
  return [given, tiles];
}

function partOf(side: "inputs" | "outputs", whole: Port, own: Port, places: Place[]): Part {
  const zeros = () => own.shape.map(() => 0);
  const part = { inWhole: zeros(), inTile: zeros(), shape: [...own.shape] };
  for (const [rule, share] of places) {
    const [, axis, skip = 0] = rule[side].find(([name]) => name === own.name) ?? [];
    if (axis === undefined || !share) continue;
    part.inWhole[axis] = Math.round(share * (whole.shape[axis] - own.shape[axis])) + skip;
    part.inTile[axis] = skip;
    part.shape[axis] -= skip;
  }
  return part;
}

/** `size` is the whole image's, and one object for all the tiles of a run. */
function feedOfTile(feed: KnownFeed, whole: Input, own: Input, part: Part, size: number[]) {
  if (whole.size === own.size) return feed;
  if (feed.kind === "image") {
    const tile = { whole: size, start: own.image?.axes?.map((axis) => part.inWhole[axis]) };
    return { ...feed, settings: { ...feed.settings, tile } };
  }
  if (feed.kind !== "array") fail(`${own.name} runs in tiles, so it must be an image or an array`);
  const values = new Float32Array(own.size);
  copyBox([feed.values, whole.shape, part.inWhole], [values, own.shape, part.inTile], part.shape);
  return { ...feed, values };
}

/** Adds a tile's output to what the earlier tiles gave. */
function joined({ shape }: Output, part: Part, tile: ArrayOutput, before?: ArrayOutput) {
  const data = before?.data ?? new Float32Array(sizeOfShape(shape));
  copyBox([tile.data, tile.shape, part.inTile], [data, shape, part.inWhole], part.shape);
  return { data, shape };
}

/** Gives the function that runs a choice. With a `canvas`, that gets copies of the device's own. */
export function tiler(backend: Backend, canvas?: Canvas) {
  let painter: unknown;

  function paint(target: Canvas, { image }: Required<Output>, part: Part) {
    const { width, height, axes = [] } = image;
    const [inTile, inWhole, size] = [part.inTile, part.inWhole, part.shape].map(
      (list) => axes.map((axis) => list[axis]) as [number, number],
    );
    resize(target, width, height);
    const pen = target.getContext("2d") as CanvasRenderingContext2D;
    pen.clearRect(...inWhole, ...size);
    pen.drawImage(backend.canvas, ...inTile, ...size, ...inWhole, ...size);
    return { data: target, width, height };
  }

  return async (choice: Choice, options: Options, inputs: Record<string, Feed>) => {
    const { source, variant: whole, feeds } = choice;
    const [given, tiles] = tilesOf(whole.open?.tiles ?? [], whole.given ?? {});
    const [variant, isCut] = [atSizes(source, given), tiles.length > 1];
    const wanted = destinations(variant, options).filter(
      ([, to]) => options.to !== "canvas" || to === "canvas",
    );
    const allowed: Destination[] = canvas ? ["array", "canvas"] : ["array"];
    for (const [{ name }, to] of wanted) {
      if (isCut && !allowed.includes(to)) {
        fail(`in tiles, ${name} can go only to ${allowed.join(" or ")}`);
      }
    }
    const results: Record<string, unknown> = {};
    const shown = canvas && wanted.find(([, to]) => to === "canvas")?.[0];
    if (shown) painter = results;
    const sizes = whole.inputs.map(({ image }) => [...(image?.size ?? [])]);
    const wholeOf = (port: Output) => whole.outputs[variant.outputs.indexOf(port)];

    for (const [count, places] of tiles.entries()) {
      const seeking = nextFrames(inputs);
      if (seeking) await unlessAborted(seeking, options.signal);
      options.signal?.throwIfAborted();
      if (shown && painter !== results) fail("a later run took the canvas");
      const own = variant.inputs.map((port, i) => {
        const part = partOf("inputs", whole.inputs[i], port, places);
        return feedOfTile(feeds[i], whole.inputs[i], port, part, sizes[i]);
      });
      const partOfOutput = (port: Output) => partOf("outputs", wholeOf(port), port, places);
      // A photo may be the last run, so no later one could report its overflow.
      const settings = { ...options, waits: isCut || !!shown };
      const running = (source.upgraded?.run ?? runVariant)(backend, variant, own, wanted, settings);
      // The device's canvas holds the tile only until the page is next drawn.
      const picture =
        shown && paint(canvas, wholeOf(shown) as Required<Output>, partOfOutput(shown));
      const outputs = (await running) as Record<string, ArrayOutput>;
      for (const [port] of wanted) {
        const [output, before] = [outputs[port.name], results[port.name] as ArrayOutput];
        if (port === shown) results[port.name] = picture;
        else if (!isCut) results[port.name] = output;
        else results[port.name] = joined(wholeOf(port), partOfOutput(port), output, before);
      }
      // Tiles that were only queued would outrun the progress, and could not be stopped.
      if (options.onProgress || tiles[count + 1]) await backend.finished();
      options.onProgress?.((count + 1) / tiles.length);
      if (tiles[count + 1]) await new Promise((done) => setTimeout(done));
    }
    return results;
  };
}
