// Values that stay on the device.

import type { Tensor } from "glconv";
import type { Storage } from "./backend.ts";
import { fail } from "./errors.ts";
import { seen } from "./faults.ts";
import type { Port } from "./manifest.ts";

// Each bundle has its own copy of this module, so `instanceof` would not know another's tensors.
const STORAGE: unique symbol = Symbol.for("glconv.storage");

/** Takes back the memory of tensors that the page dropped without disposing of them. */
const dropped = new FinalizationRegistry((storage: Storage) => storage.release());

export class DeviceTensor implements Tensor {
  readonly shape: number[];
  [STORAGE]: Storage | null;

  constructor(shape: number[], storage: Storage) {
    this.shape = shape;
    this[STORAGE] = storage;
    dropped.register(this, storage, this);
  }

  async read(): Promise<Float32Array> {
    const storage = this[STORAGE] ?? fail("the tensor is disposed");
    storage.check();
    const [values] = await Promise.all([storage.read(), seen(storage.checked)]);
    return values;
  }

  dispose(): void {
    dropped.unregister(this);
    this[STORAGE]?.release();
    this[STORAGE] = null;
  }
}

/** The `row` of a tensor at this port. Rows that leave no gaps count as one. */
export function rowOf({ size, tensor }: Port): number | undefined {
  return tensor?.row && (tensor.row % 4 ? tensor.row : size);
}

/** The storage of `feed` if it is a tensor. `name` is the input that it feeds. */
export function storageOf(feed: object, name: string): Storage | undefined {
  if (!(STORAGE in feed)) return undefined;
  return (feed as DeviceTensor)[STORAGE] ?? fail(`the tensor for ${name} is disposed`);
}
