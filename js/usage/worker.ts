// Never run. It shows that glconv.d.ts compiles, and gives the right types, with or without the DOM.

import { load, type Tensor } from "glconv";

export async function matte(frame: ImageBitmap, canvas: OffscreenCanvas): Promise<Float32Array> {
  const model = await load("./out/", { canvas });
  let state: Tensor | Float32Array = new Float32Array(1);
  const { next, matte } = await model.run(
    { x: frame, state },
    { to: { matte: "canvas", next: "tensor" } },
  );
  state = next;
  const { scores } = await model.run({ x: matte, state });
  // @ts-expect-error A string is no input.
  await model.run({ x: "photo.png" });
  return scores.data.length ? scores.data : next.read();
}
