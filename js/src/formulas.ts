// Works out the numbers of a variant that follow its open sizes. docs/bundle.md has the rules.

import { cached } from "./caches.ts";
import type { Fill, Formula, Given, Open, Port, Variant } from "./manifest.ts";

/** A page that switches among this many sizes finds them ready. */
const MOST_KEPT = 4;
/** The name of the position along an axis, in the formula of a table. */
const POSITION = "";

const FUNCTIONS: Record<string, (...numbers: number[]) => number> = {
  add: (a, b) => a + b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  quotient: (a, b) => Math.floor(a / b),
  floor: Math.floor,
  minimum: Math.min,
  maximum: Math.max,
  less: (a, b) => +(a < b),
  equal: (a, b) => +(a === b),
  where: (condition, a, b) => (condition ? a : b),
  power: Math.pow,
  float32: Math.fround,
};

/** A function that gives data with numbers for its references. What has none stays the same object. */
export function evaluator(formulas: Formula[], given: Given): <Data>(data: Data) => Data {
  const known: number[] = [];

  function compute([name, ...operands]: Formula): number {
    if (name === "size") return given[operands[0] as string];
    const apply = typeof name === "string" ? FUNCTIONS[name] : name;
    return apply(...operands.map((operand) => +at(operand)));
  }

  function at<Data>(data: Data): Data {
    if (!data || typeof data !== "object") return data;
    if ("$" in data) {
      const place = data.$ as number;
      known[place] ??= compute(formulas[place]);
      return known[place] as Data;
    }
    let result: Data = data;
    for (const key in data) {
      const value = at(data[key]);
      if (value === data[key]) continue;
      if (result === data) result = (Array.isArray(data) ? [...data] : { ...data }) as Data;
      result[key] = value;
    }
    return result;
  }

  return at;
}

const recentVariants = new WeakMap<Variant, Map<string, Variant>>();

/** The variant at these values of its open sizes. */
export function atSizes(variant: Variant, given: Given): Variant {
  const { open, fills, ...rest } = variant;
  if (!open) return variant;
  const recent = cached(recentVariants, variant, () => new Map<string, Variant>());
  const key = `${open.sizes.map(({ name }) => given[name])}`;
  const result = cached(recent, key, () => {
    const own = evaluator(open.formulas, given)(rest);
    const [inputs, outputs] = [own.inputs.map(ofOneImage), own.outputs.map(ofOneImage)];
    return { ...own, inputs, outputs, open, fills, given };
  });
  recent.delete(key);
  recent.set(key, result);
  if (recent.size > MOST_KEPT) recent.delete(recent.keys().next().value as string);
  return result;
}

/** A batch of several is no image. */
function ofOneImage<Own extends Port>(port: Own): Own {
  return port.shape.length > 3 && port.shape[0] !== 1 ? { ...port, image: undefined } : port;
}

/** The variant at the sizes that its memory has room for. */
export function largest(variant: Variant): Variant {
  const rooms = variant.open?.sizes.map(({ name, room }) => [name, room]) ?? [];
  return variant.upgraded?.variant ?? atSizes(variant, Object.fromEntries(rooms));
}

/** What a texture or a buffer starts with in a run of `variant`, which is at its sizes. */
export function contentsOf({ open, given }: Variant, fill: Fill): Float32Array<ArrayBuffer> {
  const { formulas } = open as Open;
  const at = evaluator(formulas, given as Given);
  if ("numbers" in fill) {
    const floats = new Float32Array(at(fill.numbers));
    const words = new Int32Array(floats.buffer);
    for (const [i, isWhole] of fill.areWhole.entries()) if (isWhole) words[i] = at(fill.numbers[i]);
    return floats;
  }
  const vectors = new Float32Array(4 * at(fill.count));
  for (let i = 0; 4 * i < vectors.length; i++) {
    vectors[4 * i] = evaluator(formulas, { ...given, [POSITION]: fill.first + i })(fill.table);
  }
  return vectors;
}
