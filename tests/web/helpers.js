// What the tests' scripts share.

// A context of the version that a profile is for. WebGPU has none.
export const context = (profile = "webgl2") =>
  profile === "webgpu"
    ? undefined
    : document.createElement("canvas").getContext(profile.startsWith("webgl2") ? "webgl2" : "webgl");

// Counts the calls of each method of a context or a device.
export function watch(gl) {
  const counts = {};
  for (const name in gl) {
    const method = gl[name];
    if (typeof method !== "function") continue;
    gl[name] = (...call) => {
      counts[name] = (counts[name] ?? 0) + 1;
      return method.apply(gl, call);
    };
  }
  return counts;
}

// Lets `change(result, ...call)` decide what a method returns.
export function alter(owner, name, change) {
  const method = owner[name];
  owner[name] = function (...call) {
    return change.call(this, method.apply(this, call), ...call);
  };
}

export const refusal = (promise) => promise.then(() => "no refusal", (error) => error.message);

// Resolves in the task after the event, when all its listeners have run.
export const event = (target, name) =>
  new Promise((done) => target.addEventListener(name, () => setTimeout(done), { once: true }));

export function imageOf(bytes, width) {
  const image = new ImageData(new Uint8ClampedArray(bytes), width);
  const canvas = Object.assign(document.createElement("canvas"), { width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

export function pixelsOf(canvas) {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  return [...copy.getImageData(0, 0, canvas.width, canvas.height).data];
}
