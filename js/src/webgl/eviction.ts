// Keeps WebKit from taking the context of an idle model.
//
// A page gets 16 contexts there, and those of disposed models count until they are collected. For
// one more, WebKit takes the context that has been idle for longest. So before a context is made,
// those of the living models are used once.

import type { GL } from "./context.ts";

// Models may come from different copies of this module.
const LIVING: unique symbol = Symbol.for("glconv.living");

/** The set is made on first use, as importing the runtime must change nothing. */
function living(): Set<WeakRef<GL>> {
  const shared = globalThis as { [LIVING]?: Set<WeakRef<GL>> };
  shared[LIVING] ??= new Set();
  return shared[LIVING];
}

/** Counts `gl` as a living model's, until the function that it returns is called. */
export function keepAlive(gl: GL): () => void {
  const reference = new WeakRef(gl);
  living().add(reference);
  return () => living().delete(reference);
}

export function useLivingContexts(): void {
  for (const reference of living()) {
    const gl = reference.deref();
    if (!gl) living().delete(reference);
    else if (!gl.isContextLost()) clearOnePixel(gl);
  }
}

/** It has a framebuffer of its own, as any clear could take the picture off the canvas. */
function clearOnePixel(gl: GL): void {
  const { FRAMEBUFFER, RENDERBUFFER } = gl;
  // The page may share the context, and expects no change from another model's load.
  const [bound, reading, boundPixels] = [
    gl.FRAMEBUFFER_BINDING,
    gl.READ_FRAMEBUFFER_BINDING,
    gl.RENDERBUFFER_BINDING,
  ].map((name) => name && gl.getParameter(name));
  const [framebuffer, pixel] = [gl.createFramebuffer(), gl.createRenderbuffer()];
  gl.bindRenderbuffer(RENDERBUFFER, pixel);
  gl.renderbufferStorage(RENDERBUFFER, gl.RGBA4, 1, 1);
  gl.bindFramebuffer(FRAMEBUFFER, framebuffer);
  gl.framebufferRenderbuffer(FRAMEBUFFER, gl.COLOR_ATTACHMENT0, RENDERBUFFER, pixel);
  gl.clear(gl.COLOR_BUFFER_BIT);
  gl.bindFramebuffer(FRAMEBUFFER, bound);
  if (gl.READ_FRAMEBUFFER) gl.bindFramebuffer(gl.READ_FRAMEBUFFER, reading);
  gl.bindRenderbuffer(RENDERBUFFER, boundPixels);
  gl.deleteFramebuffer(framebuffer);
  gl.deleteRenderbuffer(pixel);
}
