// Learns of overflows in runs that read nothing back, from queries that never make the page wait.

import { failOverflow } from "../status.ts";
import type { GL } from "./context.ts";

/** If the device falls further behind than this many runs, the next ones cannot be watched. */
const MOST_PENDING = 16;
const IDLE_MILLISECONDS = 1000;

export class Alarms {
  readonly #gl: GL;
  readonly #pending: WebGLQuery[] = [];
  #timer?: ReturnType<typeof setTimeout>;

  constructor(gl: GL) {
    this.#gl = gl;
  }

  /** `draw` must draw a pixel if, and only if, the run overflowed. False if there is no room. */
  watch(draw: () => void): boolean {
    if (this.#pending.length >= MOST_PENDING) return false;
    const gl = this.#gl;
    const query = gl.createQuery();
    gl.beginQuery(gl.ANY_SAMPLES_PASSED, query);
    draw();
    gl.endQuery(gl.ANY_SAMPLES_PASSED);
    this.#pending.push(query);
    this.#checkWhenIdle();
    return true;
  }

  /** The last run has no later one to reject, so its overflow becomes an uncaught error. */
  #checkWhenIdle(): void {
    clearTimeout(this.#timer);
    if (!this.#pending.length) return;
    this.#timer = setTimeout(() => {
      this.#checkWhenIdle();
      this.check();
    }, IDLE_MILLISECONDS);
  }

  /** Throws if a run that has finished since the last call overflowed. */
  check(): void {
    const gl = this.#gl;
    let overflowed = 0;
    while (
      this.#pending.length &&
      gl.getQueryParameter(this.#pending[0], gl.QUERY_RESULT_AVAILABLE)
    ) {
      overflowed |= gl.getQueryParameter(this.#pending[0], gl.QUERY_RESULT);
      gl.deleteQuery(this.#pending.shift() as WebGLQuery);
    }
    if (overflowed) failOverflow("an earlier run");
  }

  dispose(): void {
    for (const query of this.#pending.splice(0)) this.#gl.deleteQuery(query);
  }
}
