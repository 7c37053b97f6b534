// Runs a bundle that was exported with `max_size`: an image lies in the corner of tensors that have
// room for the largest one, and a still larger image is cut into tiles. docs/bundle.md has the rules.

import type { ArrayOutput, Feed, Model, RunOptions } from "glconv";
import type { Backend } from "./backend.ts";
import { type Canvas, resize } from "./canvas.ts";
import { fail } from "./errors.ts";
import { classify, type KnownFeed, mapInputToSource } from "./inputs.ts";
import type { AnySize, Formula, Input, Port, Variant } from "./manifest.ts";
import { destinations } from "./outputs.ts";
import { run } from "./run.ts";
import { nextFrames, sizeOf } from "./sources.ts";

/** Each list has the image's width, then its height. */
export interface Tile {
  whole: number[];
  start: number[];
  size: number[];
}

/** A tensor, and the corner of a part of it. */
type Part = [data: ArrayLike<number>, shape: number[], corner: number[]];

const product = (shape: number[]) => shape.reduce((a, b) => a * b, 1);

const fixed = (size: number): Formula => ({ side: 0, slope: 0, table: [size], skip: 0 });

function at({ side, slope, table }: Formula, size: number[]): number {
  return table[size[side] % table.length] + slope * Math.floor(size[side] / table.length);
}

/** A port's whole shape, and the part that a tile gives: its corner in each of them, and its shape. */
function place(formulas: Formula[], { whole, start, size }: Tile): number[][] {
  const rest = whole.map((side, i) => side - start[i]);
  const inTile = formulas.map(({ side, skip }) => start[side] && skip);
  return [
    formulas.map((formula) => at(formula, whole)),
    inTile,
    formulas.map((formula, i) => at(formula, whole) - at(formula, rest) + inTile[i]),
    formulas.map((formula, i) => at(formula, size) - inTile[i]),
  ];
}

function copy(source: Part, target: Part, shape: number[], axis = 0, from = 0, to = 0): void {
  from = from * source[1][axis] + source[2][axis];
  to = to * target[1][axis] + target[2][axis];
  for (let i = 0; i < shape[axis]; i++) {
    if (axis + 1 < shape.length) copy(source, target, shape, axis + 1, from + i, to + i);
    else (target[0] as number[])[to + i] = source[0][from + i];
  }
}

/** The width and height at which a feed runs. */
function sizeFor({ name, shape: room, axes = [] }: Port, feed: KnownFeed): number[] {
  const { shape } = feed;
  if (shape) {
    const open = (sizes: readonly number[]) =>
      `${sizes.map((size, axis) => (axes.includes(axis) ? "?" : size))}`;
    if (open(shape) !== open(room)) fail(`the shape of ${name} is [${open(room)}], not [${shape}]`);
    return axes.map((axis) => shape[axis]);
  }
  if (feed.kind !== "image") fail(`${name} has no fixed size: pass { data, shape } or an image`);
  return feed.settings.crop?.slice(2).map(Math.round) ?? sizeOf(name, feed.settings);
}

function tilesOf(whole: number[], { least, takes, room, most, period, steps, rule }: AnySize) {
  const [across, down] = whole.map((side, i) => {
    if (!(side >= least && side <= most[i] && takes[side % takes.length])) {
      fail(`the image is ${whole.join(" by ")}, but ${rule}`);
    }
    const last = Math.max(Math.ceil((side - room[i]) / period), 0) * period;
    const starts = [];
    for (let start = 0; start < last; start += steps[i]) starts.push(start);
    return [...starts, last].map((start) => [start, side - last]);
  });
  return down.flatMap(([y, height]) =>
    across.map(([x, width]): Tile => ({ whole, start: [x, y], size: [width, height] })),
  );
}

/** The feed of one tile, at the size that the plan has room for. */
function tileOf({ name, shape, size, formulas }: Input, given: Feed, tile: Tile): unknown {
  if (!formulas) return given;
  const feed = classify(name, given);
  if (feed.kind === "image") return { ...feed.settings, shape, tile };
  const [whole, inTile, inWhole, part] = place(formulas, tile);
  if (
    feed.kind !== "array" ||
    `${feed.shape}` !== `${whole}` ||
    feed.values.length !== product(whole)
  ) {
    fail(`${name} must be an image, or { data, shape } with an array of shape [${whole}]`);
  }
  const data = new Float32Array(size);
  copy([feed.values, whole, inWhole], [data, shape, inTile], part);
  return data;
}

/** Adds a tile's output to what the earlier tiles gave. */
function joined(
  { shape, formulas = [] }: Port,
  tile: Tile,
  output: ArrayOutput,
  before?: ArrayOutput,
) {
  const [whole, inTile, inWhole, part] = place(formulas, tile);
  const data = before?.data ?? new Float32Array(product(whole));
  copy([output.data, shape, inTile], [data, whole, inWhole], part);
  return { data, shape: whole };
}

/** The members of a model that differ with `max_size`. Its `canvas` gets a 2-D context. */
export function anySizeMembers(backend: Backend, variant: Variant, rules: AnySize, canvas: Canvas) {
  let painter: unknown;

  async function runTiles(inputs: Record<string, Feed>, options: RunOptions = {}) {
    const first = variant.inputs.find((port) => port.formulas) as Input;
    const tiles = tilesOf(sizeFor(first, classify(first.name, inputs?.[first.name])), rules);
    const results: Record<string, unknown> = {};
    const wanted = destinations(variant, options).filter(
      ([, to]) => options.to !== "canvas" || to === "canvas",
    );
    for (const [{ name, formulas }, to] of wanted) {
      if (formulas && to !== "array" && to !== "canvas")
        fail(`${name} can go only to array or canvas`);
    }
    const shown = wanted.find(([, to]) => to === "canvas")?.[0];
    if (shown) painter = results;

    for (const [i, tile] of tiles.entries()) {
      const seeking = nextFrames(inputs);
      if (seeking) await seeking;
      if (shown && painter !== results) fail("a later run took the canvas");
      const feeds: Record<string, unknown> = { ...inputs };
      for (const port of variant.inputs) feeds[port.name] = tileOf(port, inputs[port.name], tile);
      feeds[rules.input] = rules.formulas.map((formula) => at(formula, tile.size));
      const to = Object.fromEntries(wanted.map(([{ name }, to]) => [name, to]));
      // A photo may be the last run, so no later one could report its overflow.
      const settings = { ...options, to, waits: true };
      const running = run(backend, [variant], feeds as typeof inputs, settings);
      // The device's canvas holds the tile only until the page is next drawn.
      const picture = shown && paint(shown, tile);
      const outputs = (await running) as Record<string, ArrayOutput>;
      for (const [port] of wanted) {
        const { name, formulas } = port;
        if (port === shown) results[name] = picture;
        else
          results[name] = formulas
            ? joined(port, tile, outputs[name], results[name] as ArrayOutput)
            : outputs[name];
      }
      // Tiles that were only queued would outrun the progress, and could not be stopped.
      if (options.onProgress || tiles[i + 1]) await backend.finished();
      options.onProgress?.((i + 1) / tiles.length);
      if (tiles[i + 1]) await new Promise((done) => setTimeout(done));
    }
    return results;
  }

  function paint({ formulas, shape, axes = [] }: Port, tile: Tile) {
    const [[width, height], inTile, inWhole, part] = place(formulas ?? shape.map(fixed), tile).map(
      (list) => axes.map((axis) => list[axis]),
    ) as [number, number][];
    resize(canvas, width, height);
    const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
    pen.clearRect(...inWhole, ...part);
    pen.drawImage(backend.canvas, ...inTile, ...part, ...inWhole, ...part);
    return { data: canvas, width, height };
  }

  function mapInput(name: string, given: Feed) {
    const feed = classify(name, given);
    const port = variant.inputs.find((port) => port.name === name && port.formulas);
    const sized = port && {
      ...port,
      shape: feed.shape,
      image: { ...port.image, size: sizeFor(port, feed) },
    };
    return mapInputToSource([sized ? ({ inputs: [sized] } as Variant) : variant], name, given);
  }

  return { canvas, run: runTiles as Model["run"], mapToSource: mapInput };
}
