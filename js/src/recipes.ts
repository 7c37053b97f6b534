// Makes a constant from the weights as they were downloaded. docs/bundle.md describes recipes.

/** Each gives `size` values. A number in one is the position of another in the manifest's list. */
export type Recipe = { size: number } & (
  | { type: keyof typeof VIEWS | "int4" | "uint4"; file: number; offset: number }
  | { mask: number; values: number }
  | { table: number; codes: number }
  | { terms: Term[] }
);

/** At each turn of some nested loops, it adds a value, or a product of two, to the result. */
interface Term {
  of: [number] | [number, number];
  /** The first position in the result, and then in each factor. */
  starts: number[];
  /** Each has its extent, and then its strides in the result and in each factor. */
  loops: number[][];
}

const VIEWS = {
  float32: Float32Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int8: Int8Array,
  uint8: Uint8Array,
};
const LONG_LOOP = 64;
const ONE = Float32Array.of(1);

let halfFloats: Float32Array | undefined;

export function valuesOf(recipes: Recipe[], id: number, files: ArrayBuffer[]): Float32Array {
  const recipe = recipes[id];
  const source = (other: number) => valuesOf(recipes, other, files);
  if ("type" in recipe) {
    const { type, file, offset, size } = recipe;
    if (type !== "int4" && type !== "uint4") {
      return widened(new VIEWS[type](files[file], offset, size), type);
    }
    const [pairs, least] = [new Uint8Array(files[file], offset), type === "int4" ? -8 : 0];
    return new Float32Array(size).map((_, i) => least + ((pairs[i >> 1] >> (4 * (i & 1))) & 15));
  }
  if ("table" in recipe) {
    const table = source(recipe.table);
    return source(recipe.codes).map((code) => table[code]);
  }
  const result = new Float32Array(recipe.size);
  if ("mask" in recipe) {
    const [mask, values] = [recipe.mask, recipe.values].map(source);
    for (let i = 0, n = 0; i < result.length; i++) {
      if ((mask[i >> 3] >> (i & 7)) & 1) result[i] = values[n++];
    }
  } else {
    for (const term of recipe.terms) addTerm(result, term, term.of.map(source));
  }
  return result;
}

export function widened(stored: ArrayLike<number>, type: string): Float32Array {
  if (stored instanceof Float32Array) return stored;
  if (type === "bfloat16") {
    return new Float32Array(new Uint32Array(stored).map((bits) => bits << 16).buffer);
  }
  const values = new Float32Array(stored);
  if (type === "float16") {
    halfFloats ??= new Float32Array(65536).map((_, bits) => halfFloat(bits));
    for (let i = 0; i < values.length; i++) values[i] = halfFloats[stored[i]];
  }
  return values;
}

function halfFloat(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const finite = (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
  return (bits >> 15 ? -1 : 1) * (exponent < 31 ? finite : fraction ? NaN : Infinity);
}

function addTerm(result: Float32Array, { starts, loops }: Term, [a, b = ONE]: Float32Array[]) {
  // The last long loop goes innermost, and the positions of all the others are listed.
  const length = ([extent]: number[]) => Math.min(extent, LONG_LOOP);
  const inner = loops.reduce((best, loop) => (length(loop) < length(best) ? best : loop), [1]);
  const outer = loops.filter((loop) => loop !== inner);
  const [to, fromA, fromB] = [0, 1, 2].map((n) => positions(outer, n, starts[n]));
  const [extent, step = 0, stepA = 0, stepB = 0] = inner;
  for (let turn = 0; turn < to.length; turn++) {
    let at = to[turn];
    let atA = fromA[turn];
    let atB = fromB[turn];
    for (let left = extent; left > 0; left--, at += step, atA += stepA, atB += stepB) {
      result[at] += a[atA] * b[atB];
    }
  }
}

/** Where each turn of `loops` lies in the result (array 0) or in a factor (1 or 2). */
function positions(loops: number[][], array: number, start = 0): Int32Array {
  let found = Int32Array.of(start);
  for (const [extent, ...strides] of loops) {
    const [outer, stride] = [found, strides[array] ?? 0];
    found = new Int32Array(outer.length * extent);
    for (let i = 0, n = 0; i < outer.length; i++) {
      for (let turn = 0; turn < extent; turn++) found[n++] = outer[i] + turn * stride;
    }
  }
  return found;
}
