// Turns arriving bytes and compiled programs into the fraction that `onProgress` is given.

/** Compiling a program counts as much as downloading this many bytes. */
export const PROGRAM_BYTES = 50_000;
/** The rest is left for uploading the weights and warming the device. */
const MOST_BEFORE_READY = 0.98;

export class Progress {
  readonly #listener?: (fraction: number) => void;
  #reported = 0;
  #total = 0;
  #done = 0;

  constructor(listener?: (fraction: number) => void) {
    this.#listener = listener;
  }

  /** Forgets the work of a profile that failed. The fraction holds still until it is passed. */
  restart(bytes: number): void {
    this.#total = bytes;
    this.#done = 0;
  }

  expect(bytes: number): void {
    this.#total += bytes;
  }

  advance(bytes: number): void {
    this.#done += bytes;
    this.#report(MOST_BEFORE_READY * Math.min(this.#done / this.#total, 1));
  }

  finish(): void {
    this.#report(1);
  }

  #report(fraction: number): void {
    if (fraction > this.#reported) {
      this.#reported = fraction;
      this.#listener?.(fraction);
    }
  }
}
