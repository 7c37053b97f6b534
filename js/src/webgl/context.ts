// Gets a WebGL context, checks it against a profile, and sets the state that the passes rely on.

import type { LoadOptions } from "glconv";
import { createCanvas } from "../canvas.ts";
import { UnmetNeed } from "../errors.ts";
import { useLivingContexts } from "./eviction.ts";
import type { Profile } from "./manifest.ts";

/** A WebGL1 context goes by this type too: ask `isWebGL2` before using what only WebGL2 has. */
export type GL = WebGL2RenderingContext;

export function isWebGL2(gl: GL): boolean {
  return "texStorage2D" in gl;
}

// The models that use a context which `load` made. They may come from different copies of this
// module, so the count is kept on the context.
const USERS: unique symbol = Symbol.for("glconv.users");
type Counted = GL & { [USERS]?: number };

export function acquireContext(profile: Profile, options: LoadOptions): GL {
  let gl = options.gl as Counted | undefined | null;
  if (!gl) {
    const canvas = options.canvas ?? createCanvas();
    const attributes = { antialias: false };
    useLivingContexts();
    gl = (canvas.getContext("webgl2", attributes) ?? canvas.getContext("webgl", attributes)) as GL;
    if (!gl) throw new UnmetNeed(profile.name, "WebGL, and the canvas has no WebGL");
    if (!options.canvas) gl[USERS] = 0;
  }
  if (gl[USERS] !== undefined) gl[USERS]++;
  return gl;
}

/** Browsers allow a page few contexts, so one that `load` made ends with its last model. */
export function releaseContext(gl: Counted): void {
  if (gl[USERS] && !--gl[USERS]) gl.getExtension("WEBGL_lose_context")?.loseContext();
}

/** The first thing that `profile` needs and the context lacks. It turns the extensions on. */
export function unmetNeed(gl: GL, profile: Profile): string | undefined {
  if (profile.webgl === 2 && !isWebGL2(gl)) return "WebGL2";
  const highp = gl.getShaderPrecisionFormat(gl.FRAGMENT_SHADER, gl.HIGH_FLOAT);
  if (!highp || highp.precision < 23) return "highp";
  for (const [name, least] of Object.entries(profile.limits)) {
    if (!(gl.getParameter(gl[name as "MAX_TEXTURE_SIZE"]) >= least)) return `${name} of ${least}`;
  }
  return profile.extensions[+isWebGL2(gl)]
    .find((names) => !names.filter((name) => gl.getExtension(name)).length)
    ?.join(" or ");
}

const SWITCHES = [
  "CULL_FACE",
  "DEPTH_TEST",
  "STENCIL_TEST",
  "DITHER",
  "SAMPLE_COVERAGE",
  "SAMPLE_ALPHA_TO_COVERAGE",
  "RASTERIZER_DISCARD",
] as const;
const PIXEL_STORES = [
  "UNPACK_FLIP_Y_WEBGL",
  "UNPACK_PREMULTIPLY_ALPHA_WEBGL",
  "UNPACK_IMAGE_HEIGHT",
  "UNPACK_SKIP_IMAGES",
  "UNPACK_ROW_LENGTH",
  "UNPACK_SKIP_PIXELS",
  "UNPACK_SKIP_ROWS",
  "PACK_ROW_LENGTH",
  "PACK_SKIP_PIXELS",
  "PACK_SKIP_ROWS",
] as const;

/** The page may share the context, and may have changed anything since the last call. */
export function resetState(gl: GL): void {
  for (const name of SWITCHES) if (gl[name]) gl.disable(gl[name]);
  for (const name of PIXEL_STORES) if (gl[name]) gl.pixelStorei(gl[name], 0);
  gl.enable(gl.SCISSOR_TEST);
  gl.colorMask(true, true, true, true);
  gl.blendEquation(gl.FUNC_ADD);
  gl.blendFunc(gl.ONE, gl.ONE);
  if (isWebGL2(gl)) {
    gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, null);
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
  }
}
