// Works out what kind of result an output is, from its shape, its values and the export's labels.
// Each function gives nothing unless it is sure, and the page then shows the output's numbers.

import type { ArrayOutput } from "glconv";

const MOST_CLASSES_IN_A_MAP = 256;
/** With no labels, larger whole numbers are more likely the greys of a picture. */
const MOST_UNLABELLED_CLASSES = 32;
const SHORTEST_MAP_SIDE = 6;
const SHORTEST_PICTURE_SIDE = 32;
const LONGEST_ASPECT = 8;
const SHOWN_SCORES = 5;
const LEAST_DETECTION_SCORE = 0.5;

/** A width and a height. */
export type Size = readonly number[];

export interface Scores {
  best: { index: number; value: number }[];
  /** "values" are shown as they are, and the other two as percentages. */
  kind: "probabilities" | "softmax" | "values";
}

export interface ClassMap {
  width: number;
  height: number;
  /** The class of each pixel, row by row. */
  classes: Uint16Array;
}

export interface Detection {
  index: number;
  score: number;
  /** Left, top, right and bottom, as fractions of the picture. */
  box: number[];
}

/**
 * Whether an output of this size has a value for each part of the input: it has its proportions, or
 * lacks only a margin. Keypoints, boxes and embeddings can have a picture's shape too, but not this.
 */
export function followsInput([width, height]: Size, [inputWidth, inputHeight]: Size): boolean {
  if (Math.min(width, height) < SHORTEST_MAP_SIDE) return false;
  const [across, down] = [width / inputWidth, height / inputHeight];
  // A stride rounds each side by less than one of the output's pixels.
  const isScaled = Math.abs(across - down) < 1 / Math.min(inputWidth, inputHeight);
  return isScaled || inputWidth - width === inputHeight - height;
}

export function isPicture(size: Size, channels: number, input: Size): boolean {
  const [short, long] = [Math.min(...size), Math.max(...size)];
  const isLarge = short >= SHORTEST_PICTURE_SIDE && long <= LONGEST_ASPECT * short;
  return followsInput(size, input) || (channels > 1 && isLarge);
}

export function rangeOf(values: Float32Array): [low: number, high: number] {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

const sum = (values: Float32Array) => values.reduce((total, value) => total + value, 0);

function softmax(logits: Float32Array): Float32Array {
  const [, high] = rangeOf(logits);
  const powers = logits.map((value) => Math.exp(value - high));
  const total = sum(powers);
  return powers.map((power) => power / total);
}

function indexOfLargest(values: Float32Array): number {
  return values.reduce((best, value, index) => (value > values[best] ? index : best), 0);
}

/** The largest values of a vector. Only labels show that it holds the logits of classes. */
export function bestScores({ data, shape }: ArrayOutput, isLabelled: boolean): Scores | undefined {
  if (shape.filter((size) => size > 1).length !== 1) return undefined;
  const [low, high] = rangeOf(data);
  let kind: Scores["kind"] = "values";
  if (low >= 0 && high <= 1) {
    if (isLabelled || Math.abs(sum(data) - 1) < 0.01) kind = "probabilities";
  } else if (isLabelled && !data.every(Number.isInteger)) {
    // Whole numbers are quantised on a scale that the file does not tell.
    kind = "softmax";
  }
  const values = kind === "softmax" ? softmax(data) : data;
  const best = [...data.keys()].sort((a, b) => data[b] - data[a]).slice(0, SHOWN_SCORES);
  return { kind, best: best.map((index) => ({ index, value: values[index] })) };
}

/** The objects of a detector like DETR, whose outputs are named as transformers names them. */
export function detections(
  { logits, pred_boxes: boxes }: Record<string, ArrayOutput | undefined>,
  labelCount: number,
): Detection[] | undefined {
  if (!logits || !boxes || logits.shape.length !== 3) return undefined;
  const [, count, classes] = logits.shape;
  // A further class stands for "no object". Without it, each class has a score of its own.
  const hasNone = classes === labelCount + 1;
  if (`${boxes.shape}` !== `1,${count},4` || !(hasNone || classes === labelCount)) return undefined;
  return Array.from({ length: count }, (_, n) => {
    const row = logits.data.subarray(n * classes, (n + 1) * classes);
    const scores = hasNone ? softmax(row) : row.map((logit) => 1 / (1 + Math.exp(-logit)));
    const index = indexOfLargest(scores.subarray(0, labelCount));
    const [x, y, width, height] = boxes.data.subarray(4 * n);
    const box = [x - width / 2, y - height / 2, x + width / 2, y + height / 2];
    return { index, score: scores[index], box };
  })
    .filter(({ score }) => score > LEAST_DETECTION_SCORE)
    .sort((a, b) => b.score - a.score);
}

/** The class of each pixel, if the output has a score for each class or names the class itself. */
export function classMap(
  { data, shape }: ArrayOutput,
  isImage: boolean,
  labelCount: number,
  input: Size,
): ClassMap | undefined {
  const sizes = shape.filter((size) => size > 1);
  if (sizes.length === 2 && followsInput([sizes[1], sizes[0]], input)) {
    const [low, high] = rangeOf(data);
    const count = labelCount || MOST_UNLABELLED_CLASSES;
    if (low < 0 || high >= count || !data.every(Number.isInteger)) return undefined;
    return { height: sizes[0], width: sizes[1], classes: Uint16Array.from(data) };
  }
  if (sizes.length !== 3) return undefined;
  const [first, middle, last] = sizes;
  const isLast =
    first !== labelCount && (last === labelCount || !followsInput([last, middle], input));
  const [count, height, width] = isLast ? [last, first, middle] : sizes;
  if (count !== labelCount && (isImage || count > MOST_CLASSES_IN_A_MAP)) return undefined;
  if (!followsInput([width, height], input)) return undefined;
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
