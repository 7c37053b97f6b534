// Restates the manifests of earlier format versions as the current one.

import type { ArrayOutput } from "glconv";
import { inCorner } from "./boxes.ts";
import { fail } from "./errors.ts";
import { evaluator } from "./formulas.ts";
import type { KnownFeed } from "./inputs.ts";
import type * as shared from "./manifest.ts";
import { runVariant } from "./run.ts";
import type { Input, Output, Profile, Readback, Transfer, Variant } from "./webgl/manifest.ts";

export function upgraded(manifest: shared.Manifest): shared.Manifest {
  if (manifest.glconv === 1) return fromVersion1(manifest);
  const { anySize } = manifest as { anySize?: AnySize };
  return anySize ? fromAnySize(manifest, anySize) : manifest;
}

// Version 1 knew only WebGL, and no tensors.
// A port held what is now its `array`, and an image listed the textures that stand in.
type OldInput = Input & Transfer & { image?: { textures: number[] } };
type OldOutput = Output & Readback;

function fromVersion1(manifest: shared.Manifest): shared.Manifest {
  const profiles = (manifest.profiles as Profile[]).map(
    (profile): Profile => ({
      ...profile,
      target: "webgl",
      variants: profile.variants.map(variant),
    }),
  );
  return { ...manifest, profiles };
}

function variant({ inputs, outputs, passes }: Variant): Variant {
  return {
    inputs: (inputs as OldInput[]).map(input),
    statics: [],
    outputs: (outputs as OldOutput[]).map((port) => ({ ...port, array: port })),
    passes,
  };
}

function input(port: OldInput): Input {
  const { image, textures } = port;
  return {
    ...port,
    array: { ...port, passes: [] },
    image: image && {
      ...image,
      maxReduction: 16,
      standIns: textures.map((id, part) => [id, image.textures[part]]),
    },
  };
}

// With `max_size`, version 2 kept an image in the corner of tensors of the largest size. A hidden
// input told the shaders its real size. Each pair here is a width and a height.
interface AnySize {
  input: string;
  formulas: Line[];
  least: number;
  /** For each remainder of a side, whether the model takes such sides. */
  takes: number[];
  room: number[];
  most: number[];
  period: number;
  steps: number[];
  rule: string;
}

/** With `n` that side of the image, it is `table[n % period] + slope * floor(n / period)`. */
interface Line {
  side: number;
  slope: number;
  table: number[];
  skip: number;
}

type RoomyPort = shared.Port & { formulas?: Line[]; axes?: number[]; image?: object };

function fromAnySize(manifest: shared.Manifest, rules: AnySize): shared.Manifest {
  const profiles = manifest.profiles.map((profile) => ({
    ...profile,
    variants: [opened(profile.variants[0], rules)],
  }));
  return { ...manifest, profiles, sizesTaken: rules.rule, hasMaxSize: true };
}

function opened(old: shared.Variant, rules: AnySize): shared.Variant {
  const { least, takes, room, most, period, steps } = rules;
  const formulas: shared.Formula[] = [];
  const add = (...formula: shared.Formula) => ({ $: formulas.push(formula) - 1 }) as never;
  const sides = [0, 1].map((side) => add("size", `${side}`));

  function sizeOf({ side, slope, table }: Line): number {
    const at = (n: number) => table[n % table.length] + slope * Math.floor(n / table.length);
    return !slope && table.length === 1 ? table[0] : add(at, sides[side]);
  }

  function port<Own extends RoomyPort>(own: Own): Own {
    const { formulas: lines, axes = [] } = own;
    const shape = lines?.map(sizeOf) ?? own.shape;
    const [width, height] = axes.map((axis) => shape[axis]);
    const image = own.image && { ...own.image, axes, width, height, size: [width, height] };
    if (!lines) return { ...own, image };
    const size = shape.reduce((a, b) => add("multiply", a, b));
    return { ...own, shape, size, image, tensor: undefined };
  }

  const cutAxes = (ports: RoomyPort[], side: number) =>
    ports.flatMap(({ name, formulas: lines = [] }) =>
      lines.flatMap((line, axis): shared.TileRule["outputs"] =>
        line.side === side && line.slope ? [[name, axis, line.skip]] : [],
      ),
    );

  const inputs = old.inputs.slice(0, -1);
  const { name, axes = [] } = inputs.find((own: RoomyPort) => own.formulas) as RoomyPort;
  const pattern = takes.map((_, i) => takes[(least + i) % takes.length]);
  const open: shared.Open = {
    formulas,
    sizes: [0, 1].map((side) => ({
      name: `${side}`,
      of: [name, axes[side]],
      least,
      most: most[side],
      room: room[side],
      pattern,
    })),
    conditions: [],
    tiles: (steps.length ? [1, 0] : []).map((side) => ({
      size: `${side}`,
      room: room[side],
      period,
      step: steps[side],
      inputs: cutAxes(inputs, side),
      outputs: cutAxes(old.outputs, side),
    })),
  };
  const hidden = rules.formulas.map(sizeOf);

  const run: typeof runVariant = async (backend, real, feeds, wanted, options) => {
    const padded = feeds.map((feed, i) => inRoom(feed, real.inputs[i], old.inputs[i]));
    padded.push({ kind: "array", values: evaluator(formulas, real.given ?? {})(hidden) });
    const roomy = wanted.map(([own, to]): (typeof wanted)[0] => {
      if (to === "texture" && (own as RoomyPort).formulas) {
        fail(`${own.name} can go only to array or canvas in a bundle of this age. Export it again`);
      }
      return [old.outputs[real.outputs.indexOf(own)], to];
    });
    const results = await runVariant(backend, old, padded, roomy, options);
    for (const [own, to] of wanted) {
      if (to !== "array" || !(own as RoomyPort).formulas) continue;
      const { data, shape } = results[own.name] as ArrayOutput;
      results[own.name] = { data: inCorner(data, shape, own.shape), shape: own.shape };
    }
    return results;
  };

  const ports = { inputs: inputs.map(port), outputs: old.outputs.map(port) };
  return { ...ports, statics: old.statics, passes: [], open, upgraded: { variant: old, run } };
}

function inRoom(feed: KnownFeed, real: shared.Input, roomy: RoomyPort): KnownFeed {
  if (!roomy.formulas) return feed;
  if (feed.kind === "array") {
    return { kind: "array", values: inCorner(feed.values, real.shape, roomy.shape, real.shape) };
  }
  if (feed.kind !== "image") fail(`${real.name} must be an image or an array`);
  const whole = { tile: { whole: [...(real.image?.size ?? [])], start: [0, 0] } };
  return { ...feed, settings: { ...whole, ...feed.settings } };
}
