// Runs the model on the user's photo, and shows the result.

import type { Model } from "glconv";
import { addRow, element } from "./page.ts";

export async function showImage(model: Model, file: File): Promise<void> {
  const [{ inputs, outputs }] = model.sizes;
  const image = new Image();
  const picture = element<HTMLCanvasElement>("picture");
  element("results").replaceChildren();
  picture.hidden = true;
  image.src = URL.createObjectURL(file);
  try {
    await image.decode();
    const feeds = Object.fromEntries(inputs.map(({ name }) => [name, image]));
    if (outputs.some((port) => port.isImage)) {
      await model.run(feeds, { to: "canvas" });
      const { width, height } = model.canvas;
      Object.assign(picture, { width, height, hidden: false });
      picture.getContext("2d")?.drawImage(model.canvas, 0, 0);
    }
    for (const { name } of outputs.filter((port) => !port.isImage)) {
      const { data } = (await model.run(feeds, { output: name }))[name];
      const top = [...data.keys()].sort((a, b) => data[b] - data[a]).slice(0, 5);
      addRow("results", name, top.map((i) => `#${i}: ${data[i].toPrecision(4)}`).join(", "));
    }
  } catch (error) {
    addRow("results", file.name, (error as Error).message);
  } finally {
    URL.revokeObjectURL(image.src);
  }
}
