// Works out what kind of result an output is, from its shape, its values and the export's labels.

import type { ArrayOutput } from "glconv";

const MOST_CLASSES_IN_A_MAP = 256;
const LONGEST_ASPECT = 8;
const SHOWN_SCORES = 5;

export interface Score {
  index: number;
  probability: number;
}

export interface ClassMap {
  width: number;
  height: number;
  /** The class of each pixel, row by row. */
  classes: Uint16Array;
}

/** A detector's rows of boxes have a grey picture's shape too, but are far longer than wide. */
export function isTable(width: number, height: number): boolean {
  return Math.max(width, height) > LONGEST_ASPECT * Math.min(width, height);
}

export function rangeOf(values: Float32Array): [low: number, high: number] {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

/** The best of a vector of scores. Those that are not probabilities yet go through a softmax. */
export function bestScores({ data, shape }: ArrayOutput): Score[] | undefined {
  if (shape.filter((size) => size > 1).length !== 1) return undefined;
  const [low, high] = rangeOf(data);
  let probabilities = data;
  if (low < 0 || high > 1) {
    const powers = data.map((value) => Math.exp(value - high));
    const total = powers.reduce((sum, power) => sum + power);
    probabilities = powers.map((power) => power / total);
  }
  return [...data.keys()]
    .sort((a, b) => data[b] - data[a])
    .slice(0, SHOWN_SCORES)
    .map((index) => ({ index, probability: probabilities[index] }));
}

/** The class of each pixel, if the output has a score for each class or names the class itself. */
export function classMap(
  { data, shape }: ArrayOutput,
  isImage: boolean,
  labelCount: number,
): ClassMap | undefined {
  const sizes = shape.filter((size) => size > 1);
  if (sizes.length === 2 && !isTable(sizes[0], sizes[1])) {
    const [low, high] = rangeOf(data);
    // With no labels, whole numbers up to 255 are more likely the greys of a picture.
    const count = labelCount || 32;
    if (low < 0 || high >= count || !data.every(Number.isInteger)) return undefined;
    return { height: sizes[0], width: sizes[1], classes: Uint16Array.from(data) };
  }
  if (sizes.length !== 3) return undefined;
  const [first, middle, last] = sizes;
  const isLast = first !== labelCount && (last === labelCount || last < first);
  const [count, height, width] = isLast ? [last, first, middle] : sizes;
  if (count !== labelCount && (isImage || count > MOST_CLASSES_IN_A_MAP)) return undefined;
  if (isTable(width, height)) return undefined;
  const [pixelStep, classStep] = isLast ? [count, 1] : [1, height * width];
  const classes = new Uint16Array(height * width).map((_, pixel) => {
    const score = (index: number) => data[pixel * pixelStep + index * classStep];
    let best = 0;
    for (let index = 1; index < count; index++) if (score(index) > score(best)) best = index;
    return best;
  });
  return { height, width, classes };
}

/** The values to draw black and white: the export's, unless the picture would hardly show. */
export function visibleRange(
  values: Float32Array,
  [black, white]: readonly [number, number],
): [black: number, white: number] {
  const isFarOutside = (value: number) => Math.abs((value - black) / (white - black) - 0.5) > 0.6;
  const [low, high] = rangeOf(values);
  if (values.filter(isFarOutside).length < 0.05 * values.length || low >= high) {
    return [black, white];
  }
  const usual: [number, number][] = [
    [-1, 1],
    [0, 255],
  ];
  const fits = ([from, to]: [number, number]) => {
    const span = to - from;
    return low > from - 0.2 * span && high < to + 0.2 * span && high - low > 0.25 * span;
  };
  return usual.find(fits) ?? [low, high];
}
