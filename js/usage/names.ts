// Never run. It shows that a model with names, as a bundle's index.d.ts has, takes only those.

import type { Feed, Model, NumberFeed, Tensor } from "glconv";

type Inputs = { photo: Feed; "state:0": NumberFeed; ratio?: NumberFeed };
type Named = Model<Inputs, "matte" | "next", "matte">;

export async function step(model: Named, photo: ImageBitmap): Promise<[Model, Tensor]> {
  const inputs = { photo, "state:0": await model.tensor([1, 2], [1, 2]) };
  const { next } = await model.run(inputs, { to: { matte: "canvas", next: "tensor" } });
  (await model.run(inputs)).next.data.at(0);
  (await model.run(inputs, { to: "canvas" })).matte.width;

  // @ts-expect-error An input is misspelt.
  await model.run({ foto: photo, "state:0": 0 });
  // @ts-expect-error An input is missing.
  await model.timeLayers({ photo });
  // @ts-expect-error The state is no image.
  await model.run({ photo, "state:0": photo });
  // @ts-expect-error An output is misspelt.
  (await model.run(inputs)).mate;
  // @ts-expect-error One of two outputs is misspelt.
  await model.run(inputs, { to: { matte: "canvas", nxt: "tensor" } });
  // @ts-expect-error The run gives only the other output.
  (await model.run(inputs, { output: "matte" })).next;
  // @ts-expect-error Only a picture goes to the canvas.
  (await model.run(inputs, { to: "canvas" })).next;
  // @ts-expect-error An input is misspelt.
  model.mapToSource("foto", photo);
  return [model, next];
}
