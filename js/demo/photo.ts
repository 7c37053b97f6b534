// Runs the model on the user's photo, and shows the photo with its results.

import type { ArrayFeed, ArrayOutput, Feed, ImageFeed, Model } from "glconv";
import { classify } from "../src/inputs.ts";
import type { Input, Output, Variant } from "../src/manifest.ts";
import { bestOf, choiceOf } from "../src/sizes.ts";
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

/** `sample` feeds the inputs that are not images. Where several `variants` fit, the first serves. */
export function offerPhotos(model: Model, variants: Variant[], sample: Feeds): void {
  const [{ inputs }] = variants;
  const others = inputs.filter((port) => !port.image).map(({ name }) => name);
  if (others.length === inputs.length) return;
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
    const figures = await resultsFor(file, model, variants, sample).catch((error) => [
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
  variants: Variant[],
  sample: Feeds,
): Promise<Node[]> {
  const photo = create("img", { src: URL.createObjectURL(file), alt: "" });
  await photo
    .decode()
    .catch(() => Promise.reject(new Error("this browser cannot read it as an image")))
    .finally(() => URL.revokeObjectURL(photo.src));
  const { inputs, outputs } = sizedFor(photo, variants, sample);
  const feeds = Object.fromEntries(
    inputs.map(({ name, shape, image }) => [name, image ? { data: photo, shape } : sample[name]]),
  );
  const arrays = await model.run(feeds);
  const { name, image } = inputs.find((port) => port.image) as Required<Input>;
  const feed = feeds[name] as Required<ImageFeed>;
  const size = image.size ?? [];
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
    const layout = layoutOf(port);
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

function layoutOf({ image, shape }: Output): PictureLayout | undefined {
  if (!image) return undefined;
  const { width, height, axes, bgr } = image;
  const isChannelsLast = axes?.[0] === shape.length - 2;
  return {
    width,
    height,
    channels: shape[shape.length - (isChannelsLast ? 1 : 3)],
    isChannelsLast,
    bgr,
  };
}

function dequantised(
  { data, shape }: ArrayOutput,
  { scale = 1, zeroPoint = 0 }: Output & { scale?: number; zeroPoint?: number },
): ArrayOutput {
  return { data: data.map((value) => (value - zeroPoint) * scale), shape };
}

/** A large photo is reduced until it needs no tiles. */
function withoutTiles(variant: Variant): Variant[] {
  const { open } = variant;
  if (!open) return [variant];
  const sizes = open.sizes.map((size) => ({ ...size, most: Math.min(size.most, size.room) }));
  return sizes.every(({ least, most }) => least <= most)
    ? [{ ...variant, open: { ...open, sizes } }]
    : [];
}

/** The sizes that suit the photo. If another input follows those, they are the sample's. */
function sizedFor(photo: HTMLImageElement, variants: Variant[], sample: Feeds): Variant {
  const choices = (isLikeSample: boolean) =>
    variants.flatMap(withoutTiles).flatMap((variant) => {
      const feeds = variant.inputs.map(({ name, image }) => {
        const { shape } = sample[name] as ArrayFeed;
        const own = { data: photo, shape: isLikeSample ? shape : undefined };
        return classify(name, image ? own : sample[name]);
      });
      return choiceOf(variant, feeds) ?? [];
    });
  const own = choices(false);
  return bestOf(own.length ? own : choices(true)).variant;
}

function figure(caption: string, contents: Node[]): Node {
  return create("figure", {}, [create("figcaption", {}, [caption]), ...contents]);
}
