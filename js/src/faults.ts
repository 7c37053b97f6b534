// Reports the faults of runs that did not wait for the device, so that none is lost.

import { cached } from "./caches.ts";

/** A run waits once this many before it are still unchecked, as each holds a buffer till then. */
const MOST_UNCHECKED = 32;
const IDLE_MILLISECONDS = 1000;

// A tensor carries its fault to other models, which may have other copies of this module.
const IS_UNSEEN: unique symbol = Symbol.for("glconv.unseen");
type Fault = Error & { [IS_UNSEEN]?: boolean };

/** Throws the error of a run whose data was at fault. */
export function failCheck(message: string): never {
  throw Object.defineProperty(new Error(`glconv: ${message}`), IS_UNSEEN, {
    value: true,
    writable: true,
  });
}

/** For `checks` that the page itself waits for, so that their fault is not reported again. */
export async function seen<Result>(checks: Promise<Result> | undefined): Promise<Result> {
  try {
    return (await checks) as Result;
  } catch (error) {
    (error as Fault)[IS_UNSEEN] = false;
    throw error;
  }
}

export class LateFaults {
  static readonly #ofModel = new WeakMap<object, LateFaults>();
  readonly #unchecked = new Set<Promise<unknown>>();
  readonly #found: Fault[] = [];

  static of(model: object): LateFaults {
    return cached(LateFaults.#ofModel, model, () => new LateFaults());
  }

  /** Keeps any fault that `checks` rejects with. The run waits for what this returns. */
  watch(checks: Promise<unknown>): Promise<unknown> | undefined {
    const watched: Promise<unknown> = checks
      .catch((fault: Fault) => {
        this.#found.push(fault);
        // The last run has no later one to reject, so its fault becomes an uncaught error.
        setTimeout(() => this.report(), IDLE_MILLISECONDS);
      })
      .then(() => this.#unchecked.delete(watched));
    this.#unchecked.add(watched);
    const [oldest] = this.#unchecked;
    return this.#unchecked.size > MOST_UNCHECKED ? oldest : undefined;
  }

  /** Throws if there are faults that the page has not seen. */
  report(): void {
    const unseen = this.#found.splice(0).filter((fault) => fault[IS_UNSEEN]);
    for (const fault of unseen) fault[IS_UNSEEN] = false;
    const messages = new Set(unseen.map(({ message }) => `${message} (in an earlier run)`));
    if (messages.size) throw new Error([...messages].join("\n"));
  }
}
