// Has the browser notice at once that the device is done.
//
// Left alone, Chromium looks every 2 ms and Firefox every 100 ms. Chromium also looks when it
// answers an error scope, and Firefox when it is given a submit.

import { pause } from "../pause.ts";

/** Away from the expected end, polls are this share of the wait so far apart. */
const BACKOFF = 1 / 8;
/** Empty submits only cost Chromium time, so they are at least this far apart. */
const SUBMIT_MILLISECONDS = 0.5;

export class Poller {
  readonly #device: GPUDevice;
  readonly #closeMilliseconds: number;
  #waiting = 0;
  /** The number of the latest wait. Its polls serve the earlier ones too. */
  #latest = 0;
  /** How long the last wait took, and so the next one may. */
  #expected = 0;

  /** Within `closeMilliseconds` of a wait's expected end, polls follow each other with no pause. */
  constructor(device: GPUDevice, closeMilliseconds: number) {
    this.#device = device;
    this.#closeMilliseconds = closeMilliseconds;
  }

  async wait<Result>(pending: Promise<Result>): Promise<Result> {
    const start = performance.now();
    this.#waiting++;
    // A lost device fails the polls, and `pending` tells of that.
    this.#poll(++this.#latest, start).catch(() => {});
    try {
      return await pending;
    } finally {
      this.#waiting--;
      this.#expected = performance.now() - start;
    }
  }

  async #poll(number: number, start: number): Promise<void> {
    const device = this.#device;
    await null; // A run's other outputs start to wait first.
    for (let submitted = 0; this.#waiting && number === this.#latest; ) {
      const waited = performance.now() - start;
      if (waited >= submitted + SUBMIT_MILLISECONDS) {
        device.queue.submit([]);
        submitted = waited;
      }
      if (Math.abs(waited - this.#expected) < this.#closeMilliseconds) {
        device.pushErrorScope("validation");
        await device.popErrorScope();
      } else {
        await pause(Math.max(waited * BACKOFF, 1));
      }
    }
  }
}
