// Runs the model on the user's photo, and shows the photo with its results.

import type { ArrayFeed, ArrayOutput, Feed, ImageFeed, Model } from "glconv";
import { nearestInProportions } from "../src/framing.ts";
import type { AnySize, Input, Output, Variant } from "../src/manifest.ts";
import { create, element } from "./page.ts";
import { bestScores, classMap, detections, isPicture, type Size, visibleRange } from "./results.ts";
import {
  type Backdrop,
  classMapView,
  detectionsView,
  type PictureLayout,
  pictureView,
  scoresView,
  valuesView,
} from "./views.ts";

type Feeds = Record<string, Feed>;

/** `sample` feeds those inputs of `size` that are not images. */
export function offerPhotos(model: Model, variant: Variant, sample: Feeds, rules?: AnySize): void {
  const size = { ...variant, inputs: variant.inputs.filter(({ name }) => name !== rules?.input) };
  const others = size.inputs.filter((port) => !port.image).map(({ name }) => name);
  if (others.length === size.inputs.length) return;
  element("images").hidden = false;
  if (others.length) {
    element("others").textContent = `The self-check's sample feeds ${others.join(", ")}.`;
  }

  const chooser = element<HTMLInputElement>("file");
  let latest: File | undefined;
  chooser.onchange = async () => {
    const file = chooser.files?.[0];
    if (!file) return;
    latest = file;
    chooser.value = ""; // Choosing the same file again then counts as a change.
    element("results").replaceChildren(create("p", {}, [`Running on ${file.name}…`]));
    const figures = await resultsFor(file, model, size, sample, rules).catch((error) => [
      create("p", { className: "error", role: "alert" }, [`${file.name}: ${error.message}`]),
    ]);
    // A slow photo may finish after the one that was chosen next.
    if (file !== latest) return;
    element("results").replaceChildren(...figures);
    element("results").scrollIntoView({ block: "nearest" });
  };
}

async function resultsFor(
  file: File,
  model: Model,
  { inputs, outputs }: Variant,
  sample: Feeds,
  rules?: AnySize,
): Promise<Node[]> {
  const photo = create("img", { src: URL.createObjectURL(file), alt: "" });
  await photo
    .decode()
    .catch(() => Promise.reject(new Error("this browser cannot read it as an image")))
    .finally(() => URL.revokeObjectURL(photo.src));
  // Where the sample feeds an input that follows the image's size, the photo gets that size.
  const followsSample = inputs.some(({ image, formulas }) => formulas && !image);
  const feeds = Object.fromEntries(
    inputs.map((port) => {
      const stored = sample[port.name] as ArrayFeed;
      let { shape } = stored;
      if (rules && port.formulas && !followsSample) shape = fitted(port, photo, rules);
      else if (port.image?.keepsProportions && !rules) shape = nearestShape(model, port, photo);
      return [port.name, port.image ? { data: photo, shape } : stored];
    }),
  );
  const arrays = await model.run(feeds);
  const { name, image, axes } = inputs.find((port) => port.image) as Required<Input>;
  const feed = feeds[name] as Required<ImageFeed>;
  let size = axes?.map((axis) => feed.shape[axis]) ?? image.size ?? [];
  if (image.keepsProportions) size = widthAndHeight(feed.shape);
  // The export's `fit` may have added bars to the photo, or cut its edges off.
  const [left, top, right, bottom] = model.mapToSource(name, feed)([0, 0, ...size]);
  const backdrop: Backdrop = { photo, area: [left, top, right - left, bottom - top] };
  const own = `${photo.naturalWidth} × ${photo.naturalHeight}`;
  const seen = create("p", {}, [`${own}, which the model saw at ${size.join(" × ")}.`]);
  return [
    figure(file.name, [photo, seen]),
    ...outputFigures(outputs, arrays, model.labels, size, backdrop),
  ];
}

function outputFigures(
  ports: Output[],
  arrays: Record<string, ArrayOutput>,
  labels: readonly string[],
  input: Size,
  backdrop: Backdrop,
): Node[] {
  // Labels name the scores of a vector if there is one of their length, and otherwise a map's classes.
  const hasScores = Object.values(arrays).some(({ data }) => data.length === labels.length);
  const mapLabels = hasScores ? [] : labels;

  function view(port: Output): Node[] {
    const output = arrays[port.name];
    const map = classMap(output, !!port.image, mapLabels.length, input);
    if (map) return classMapView(map, mapLabels, backdrop);
    const layout = layoutOf(port, output);
    if (port.image && layout && isPicture([layout.width, layout.height], layout.channels, input)) {
      const visible = visibleRange(output.data, port.image.range);
      return pictureView(output.data, layout, visible, backdrop);
    }
    const real = dequantised(output, port);
    const isLabelled = labels.length === real.data.length;
    const scores = bestScores(real, isLabelled);
    if (scores && isLabelled) return scoresView(scores, labels);
    // Unlabelled, a vector may as well be a box or an embedding, so its own values are shown too.
    return [...valuesView(real), ...(scores ? scoresView(scores, []) : [])];
  }

  const figures = ports.map((port) => figure(port.name, view(port)));
  const objects = detections(arrays, labels.length);
  if (objects) figures.unshift(figure("objects", detectionsView(objects, labels, backdrop)));
  return figures;
}

/** With `max_size`, the port has the largest shape, and the output its real one. */
function layoutOf({ image, shape }: Output, output: ArrayOutput): PictureLayout | undefined {
  if (!image) return undefined;
  const [channelsIfFirst, ...rest] = shape.slice(-3);
  const isChannelsLast = channelsIfFirst > 4 || `${rest}` !== `${[image.height, image.width]}`;
  const [a, b, c] = output.shape.slice(-3);
  const [channels, height, width] = isChannelsLast ? [c, a, b] : [a, b, c];
  return { width, height, channels, isChannelsLast, bgr: image.bgr };
}

function dequantised(
  { data, shape }: ArrayOutput,
  { scale = 1, zeroPoint = 0 }: Output & { scale?: number; zeroPoint?: number },
): ArrayOutput {
  return { data: data.map((value) => (value - zeroPoint) * scale), shape };
}

/** An input that keeps a photo's proportions has its channels first. */
const widthAndHeight = (shape: readonly number[]) => shape.slice(-2).reverse();

/** The size that a run would choose by itself. The page has to know it, to state it. */
function nearestShape({ sizes }: Model, { name }: Input, photo: HTMLImageElement) {
  const ports = sizes.flatMap(({ inputs }) => inputs).filter((port) => port.name === name);
  const own = [photo.naturalWidth, photo.naturalHeight];
  return ports[
    nearestInProportions(
      ports.map(({ shape }) => widthAndHeight(shape)),
      own,
    )
  ].shape;
}

/** The shape of the photo at its own size, or reduced until it needs no tiles. */
function fitted({ shape, axes = [] }: Input, photo: HTMLImageElement, rules: AnySize): number[] {
  const { room, least, takes } = rules;
  const own = [photo.naturalWidth, photo.naturalHeight];
  const scale = Math.min(1, room[0] / own[0], room[1] / own[1]);
  const result = [...shape];
  for (const [i, axis] of axes.entries()) {
    result[axis] = Math.max(Math.round(own[i] * scale), least);
    while (!takes[result[axis] % takes.length]) result[axis]++;
  }
  return result;
}

function figure(caption: string, contents: Node[]): Node {
  return create("figure", {}, [create("figcaption", {}, [caption]), ...contents]);
}
