// Turns the detector's map of chances into lines of text, and the recogniser's classes into letters.
// A line is { x, y, length, height, angle }: a rectangle about its centre, turned clockwise.

// These four are PaddleOCR's own settings.
const LEAST_CHANCE = 0.3;
const LEAST_MEAN_CHANCE = 0.6;
const THINNEST_CORE = 3;
const GROWTH = 1.5;
/** A patch that is not this many times as long as it is high shows no direction of its own. */
const LEAST_ASPECT = 1.5;

/** `toPhoto` takes points from the map's pixels to the photo's. */
export function findLines({ data, shape: [, width] }, toPhoto) {
  const [left, top, right, bottom] = toPhoto([0, 0, 1, 1]);
  const pixel = Math.min(right - left, bottom - top);
  const lines = [];
  for (const patch of patches(data, width)) {
    if (patch.reduce((sum, at) => sum + data[at], 0) < LEAST_MEAN_CHANCE * patch.length) continue;
    const points = toPhoto(patch.flatMap((at) => [(at % width) + 0.5, Math.floor(at / width) + 0.5]));
    let core = boxAround(points, directionOf(points));
    if (core.length < LEAST_ASPECT * core.height) core = boxAround(points, 0);
    if (Math.min(core.length, core.height) < (THINNEST_CORE - 1) * pixel) continue;
    // The detector learnt to mark each line shrunk by a margin that follows its area and outline.
    const [length, height] = [core.length + pixel, core.height + pixel];
    const margins = (GROWTH * length * height) / (length + height);
    lines.push({ ...core, length: length + margins, height: height + margins });
  }
  return lines;
}

/** Yields the positions in each connected patch of likely pixels. */
function* patches(chances, width) {
  const isOpen = Uint8Array.from(chances, (chance) => chance > LEAST_CHANCE);
  for (let start = isOpen.indexOf(1); start >= 0; start = isOpen.indexOf(1, start)) {
    const patch = [start];
    isOpen[start] = 0;
    for (const at of patch) {
      const column = at % width;
      for (const next of [at - width, at + width, column ? at - 1 : at, column + 1 < width ? at + 1 : at]) {
        if (isOpen[next]) patch.push(next);
        isOpen[next] = 0;
      }
    }
    yield patch;
  }
}

/** The angle along which points (x, y, x, y, …) spread the most. It never points to the left. */
function directionOf(points) {
  const count = points.length / 2;
  let [x, y, xx, xy, yy] = [0, 0, 0, 0, 0];
  for (let i = 0; i < points.length; i += 2) {
    x += points[i];
    y += points[i + 1];
    xx += points[i] ** 2;
    xy += points[i] * points[i + 1];
    yy += points[i + 1] ** 2;
  }
  return Math.atan2(2 * (xy - (x * y) / count), xx - yy - (x * x - y * y) / count) / 2;
}

/** A point as it lies along a direction, and across it. The opposite angle undoes that. */
function along(x, y, angle) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return [x * cos + y * sin, y * cos - x * sin];
}

function boxAround(points, angle) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (let i = 0; i < points.length; i += 2) {
    const [x, y] = along(points[i], points[i + 1], angle);
    [left, right] = [Math.min(left, x), Math.max(right, x)];
    [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
  }
  const [x, y] = along((left + right) / 2, (top + bottom) / 2, -angle);
  return { x, y, length: right - left, height: bottom - top, angle };
}

/** Row by row, as the longest line lies. Each line gets the number of its `row`. */
export function inReadingOrder(lines) {
  const longest = lines.reduce((a, b) => (b.length > a.length ? b : a), lines[0]);
  const place = ({ x, y }) => along(x, y, longest.angle);
  let first;
  let row = 0;
  for (const line of lines.sort((a, b) => place(a)[1] - place(b)[1])) {
    const gap = first ? place(line)[1] - place(first)[1] : Infinity;
    if (gap > Math.min(line.height, (first ?? line).height) / 2) [first, row] = [line, row + 1];
    line.row = row;
  }
  return lines.sort((a, b) => a.row - b.row || place(a)[0] - place(b)[0]);
}

/** The text of one line, and its letters' mean chance. A class that repeats is one letter. */
export function spell(classes, chances, alphabet) {
  const steps = [...classes.keys()].filter((i) => classes[i] && classes[i] !== classes[i - 1]);
  const text = steps.map((i) => alphabet[classes[i]]).join("").trim();
  return { text, chance: steps.reduce((sum, i) => sum + chances[i] / steps.length, 0) };
}
