// Compiles and links a bundle's programs, each once.

import { cached } from "../caches.ts";
import { pause } from "../pause.ts";
import type { GL } from "./context.ts";
import type { Manifest, Pass } from "./manifest.ts";

/** The last binding point that all devices have. A page that shares the context takes the first. */
export const BLOCK_BINDING = 23;

export interface Program {
  handle: WebGLProgram;
  uniforms: WebGLUniformLocation | null;
  settings: WebGLUniformLocation | null;
}

export class Programs {
  readonly #gl: GL;
  readonly #sources: Manifest["programs"];
  readonly #refuse: (need: string) => never;
  readonly #shaderBySource = new Map<string, WebGLShader>();
  readonly #started = new Map<number, WebGLProgram>();
  readonly #linked = new Map<number, Program>();

  constructor(gl: GL, sources: Manifest["programs"], refuse: (need: string) => never) {
    this.#gl = gl;
    this.#sources = sources;
    this.#refuse = refuse;
  }

  /**
   * Starts to compile a pass's program, and resolves when `get` will not block on it. A browser
   * that cannot tell when that is gets the time until the page's `otherWork` is done.
   */
  async compile(pass: Pass, otherWork: Promise<void>): Promise<void> {
    const gl = this.#gl;
    const parallel = gl.getExtension("KHR_parallel_shader_compile");
    const handle = this.#start(pass.program);
    if (!parallel) {
      gl.flush();
      await otherWork;
    }
    do await pause();
    while (parallel && gl.getProgramParameter(handle, parallel.COMPLETION_STATUS_KHR) === false);
  }

  get(pass: Pass): Program {
    return cached(this.#linked, pass.program, () => this.#finish(pass));
  }

  dispose(): void {
    this.#gl.useProgram(null);
    for (const handle of this.#started.values()) this.#gl.deleteProgram(handle);
    for (const shader of this.#shaderBySource.values()) this.#gl.deleteShader(shader);
  }

  #shader(source: string, stage: number): WebGLShader {
    return cached(this.#shaderBySource, source, () => {
      const shader = this.#gl.createShader(stage) as WebGLShader;
      this.#gl.shaderSource(shader, source);
      this.#gl.compileShader(shader);
      return shader;
    });
  }

  #start(id: number): WebGLProgram {
    return cached(this.#started, id, () => {
      const gl = this.#gl;
      const [vertex, fragment] = this.#sources[id];
      const handle = gl.createProgram();
      gl.attachShader(handle, this.#shader(vertex, gl.VERTEX_SHADER));
      gl.attachShader(handle, this.#shader(fragment, gl.FRAGMENT_SHADER));
      gl.bindAttribLocation(handle, 0, "corner");
      gl.linkProgram(handle);
      return handle;
    });
  }

  #finish({ program, layer, samplers, block }: Pass): Program {
    const gl = this.#gl;
    const handle = this.#start(program);
    if (!gl.getProgramParameter(handle, gl.LINK_STATUS)) {
      const fragment = this.#shader(this.#sources[program][1], gl.FRAGMENT_SHADER);
      const log = gl.getShaderInfoLog(fragment) || gl.getProgramInfoLog(handle);
      this.#refuse(`layer ${layer} to compile: ${log}`);
    }
    const find = (name: string) => gl.getUniformLocation(handle, name);
    gl.useProgram(handle);
    for (const [unit, [name]] of samplers.entries()) gl.uniform1i(find(name), unit);
    if (block) gl.uniformBlockBinding(handle, 0, BLOCK_BINDING);
    return { handle, uniforms: find("u"), settings: find("settings") };
  }
}
