// Reads a photo with the two bundles of the OCR application.
import { findLines, inReadingOrder, spell } from "./lines.js";

const DETECTOR_STEP = 32;
const MOST_ZOOM = 2;
const LINE_HEIGHT = 48;
const NARROWEST = 32;
const COLUMNS_A_STEP = 8;
/** A reading that is less sure than this is dropped, as in PaddleOCR. */
const LEAST_CHANCE = 0.5;
/** A reading that is less sure than this may be of a line that is upside down. */
const SURE = 0.8;

/** The lines of `photo` in reading order, each with its `text`. `onProgress` may throw to stop. */
export async function readText({ detector, reader, alphabet }, photo, onProgress = () => {}) {
  const feed = { data: photo, shape: shapeToDetectAt(photo, detector) };
  const { chances } = await detector.run({ photo: feed });
  const found = findLines(chances, detector.mapToSource("photo", feed));
  const [, [mostLines], [widest]] = reader.sizes[0].inputs.map(({ shape }) => shape);

  async function readBatch(batch) {
    const wanted = LINE_HEIGHT * Math.max(...batch.map(aspectOf));
    const steps = Math.ceil(Math.min(Math.max(wanted, NARROWEST), widest) / COLUMNS_A_STEP);
    const { classes, chances } = await reader.run({
      photo,
      lines: batch.flatMap(({ x, y, length, height, angle }) => [x, y, length, height, angle]),
      columns: Float32Array.from({ length: steps * COLUMNS_A_STEP }, (_, column) => column),
    });
    const row = ({ data, shape }, i) => data.subarray(i * shape[1], (i + 1) * shape[1]);
    return batch.map((line, i) => ({ ...line, ...spell(row(classes, i), row(chances, i), alphabet) }));
  }

  /** Keeps the order of `lines`, whose neighbours should be alike in length. */
  async function read(lines, report) {
    const readings = [];
    for (let start = 0; start < lines.length; start += mostLines) {
      report(start / lines.length);
      readings.push(...(await readBatch(lines.slice(start, start + mostLines))));
    }
    return readings;
  }

  found.sort((a, b) => aspectOf(a) - aspectOf(b));
  const readings = await read(found, (share) => onProgress(0.1 + 0.8 * share));
  const doubtful = readings.filter(({ chance }) => chance < SURE);
  const turned = doubtful.map((line) => ({ ...line, angle: line.angle + Math.PI }));
  for (const [i, other] of (await read(turned, (share) => onProgress(0.9 + 0.1 * share))).entries()) {
    if (other.chance >= SURE) Object.assign(doubtful[i], other);
  }
  return inReadingOrder(readings.filter(({ text, chance }) => text && chance >= LEAST_CHANCE));
}

/** A small photo is enlarged, as the detector outlines small letters loosely. */
function shapeToDetectAt({ width, height }, detector) {
  const scale = Math.min(MOST_ZOOM, detector.sizes[0].inputs[0].shape[2] / Math.max(width, height));
  const nearest = (side) => Math.max(Math.round((side * scale) / DETECTOR_STEP), 1) * DETECTOR_STEP;
  return [1, 3, nearest(height), nearest(width)];
}

const aspectOf = ({ length, height }) => length / height;

/** Lines that share a row are parted by a space. */
export function asText(lines) {
  const gap = (i) => (lines[i].row === lines[i - 1].row ? " " : "\n");
  return lines.map(({ text }, i) => (i ? gap(i) : "") + text).join("");
}
