// Runs a glconv bundle on WebGL. glconv.d.ts describes the API.

const VERSION = 1;
const SWITCHES = `CULL_FACE DEPTH_TEST STENCIL_TEST DITHER SAMPLE_COVERAGE SAMPLE_ALPHA_TO_COVERAGE
  RASTERIZER_DISCARD`.split(/\s+/);
const STORES = `UNPACK_FLIP_Y_WEBGL UNPACK_PREMULTIPLY_ALPHA_WEBGL UNPACK_IMAGE_HEIGHT
  UNPACK_SKIP_IMAGES UNPACK_ROW_LENGTH UNPACK_SKIP_PIXELS UNPACK_SKIP_ROWS
  PACK_ROW_LENGTH PACK_SKIP_PIXELS PACK_SKIP_ROWS`.split(/\s+/);

function fail(message, details) {
  throw Object.assign(new Error(`glconv: ${message}`), details);
}

// A chain of timeouts would wait 4 ms each time.
const pause = () =>
  globalThis.scheduler?.postTask(() => {}, { delay: 1 }) ?? new Promise((done) => setTimeout(done));

const isArray = (data) => Array.isArray(data) || ArrayBuffer.isView(data);

// Where the values of a port lie in its texels.
function positionsOf(port) {
  if (port.positions) return port.positions;
  const positions = new Int32Array(port.size);
  let i = 0;
  for (const [count, distance, shift] of port.runs) {
    for (const end = i + count; i < end; i++) positions[i] = positions[i - distance] + shift;
  }
  return (port.positions = positions);
}

export async function load(source, options = {}) {
  async function read(name) {
    if (typeof source === "function") {
      const body = await source(name);
      return body instanceof ArrayBuffer ? body : new Response(body).arrayBuffer();
    }
    const response = await fetch(`${source}`.replace(/[^/]$/, "$&/") + name, { cache: "no-cache" });
    return response.ok ? response.arrayBuffer() : fail(`${response.url}: HTTP ${response.status}`);
  }

  const manifest = await new Response(await read("model.json")).json()
    .catch(() => fail("model.json is truncated or damaged"));
  if (manifest.glconv !== VERSION) {
    fail(`model.json has format version ${manifest.glconv}, not ${VERSION}`);
  }
  const canvas = options.canvas ??
    globalThis.document?.createElement("canvas") ?? new OffscreenCanvas(1, 1);
  const gl = options.gl ?? canvas.getContext("webgl2", { antialias: false }) ??
    canvas.getContext("webgl", { antialias: false }) ?? fail("the canvas has no WebGL");

  function release() {
    if (!options.gl && !options.canvas) gl.getExtension("WEBGL_lose_context")?.loseContext();
  }

  const problems = [];
  for (const profile of manifest.profiles) {
    if (options.profile && options.profile !== profile.name) continue;
    const device = createDevice(gl, manifest, profile);
    try {
      await device.prepare(read, options.onProgress);
      return {
        gl,
        profile: profile.name,
        sizes: profile.sizes,
        run: (inputs, wanted) => run(gl, device, profile.variants, inputs, wanted, !options.gl),
        dispose: () => (device.dispose(), release()),
      };
    } catch (error) {
      device.dispose();
      problems.push(error.message);
      if (!error.capability) break;
    }
  }
  release();
  throw new Error(problems.join("\n") || `glconv: the bundle has no profile ${options.profile}`);
}

// Each GL object is made on first use, and so again after a lost context.
function createDevice(gl, { textures, programs, weights }, profile) {
  const isWebGL2 = "texStorage2D" in gl, HALF_FLOAT = gl.HALF_FLOAT ?? 0x8d61;
  let cache = new Map(), owned = [], files = [];

  const once = (key, make) => cache.get(key) ?? cache.set(key, make()).get(key);

  function create(kind, type, from = gl) {
    const object = from[`create${kind}`](type);
    owned.push(() => from[`delete${kind}`](object));
    return object;
  }

  function forget(event) {
    event?.preventDefault(); // allows a restore
    cache = new Map();
    owned = [];
  }
  gl.canvas.addEventListener("webglcontextlost", forget);

  function check(since = cache) {
    if (!files) fail("the model is disposed");
    if (gl.isContextLost() || since !== cache) fail("the context is lost");
  }

  function need(isMet, capability) {
    check();
    if (!isMet) fail(`profile ${profile.name} needs ${capability}`, { capability });
  }

  function begin() {
    for (const names of profile.extensions[+isWebGL2]) {
      need(names.filter((name) => gl.getExtension(name)).length, names.join(" or "));
    }
    check();
    const arrays = gl.getExtension("OES_vertex_array_object") ?? gl;
    const kind = isWebGL2 ? "VertexArray" : "VertexArrayOES";
    arrays[`bind${kind}`](once(kind, () => create(kind, 0, arrays)));
    once("corners", () => {
      gl.bindBuffer(gl.ARRAY_BUFFER, create("Buffer"));
      gl.bufferData(gl.ARRAY_BUFFER, new Float32Array([-1, -1, 1, -1, -1, 1]), gl.STATIC_DRAW);
      gl.enableVertexAttribArray(0);
      gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
      return true;
    });
    for (const name of SWITCHES) if (gl[name]) gl.disable(gl[name]);
    for (const name of STORES) if (gl[name]) gl.pixelStorei(gl[name], 0);
    gl.enable(gl.SCISSOR_TEST);
    gl.colorMask(true, true, true, true);
    gl.blendEquation(gl.FUNC_ADD);
    gl.blendFunc(gl.ONE, gl.ONE);
    if (isWebGL2) gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, null);
  }

  const kindOf = (id) => (textures[id].layers > 1 ? gl.TEXTURE_2D_ARRAY : gl.TEXTURE_2D);

  const textureOf = (id) => once(id, () => {
    const { width, height, layers, format, filter, file, offset } = textures[id];
    const kind = kindOf(id), texture = create("Texture");
    const type = { RGBA32F: gl.FLOAT, RGBA16F: HALF_FLOAT }[format] ?? gl.UNSIGNED_BYTE;
    gl.bindTexture(kind, texture);
    gl.texParameteri(kind, gl.TEXTURE_MIN_FILTER, gl[filter]);
    gl.texParameteri(kind, gl.TEXTURE_MAG_FILTER, gl[filter]);
    gl.texParameteri(kind, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
    gl.texParameteri(kind, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
    if (layers > 1) gl.texStorage3D(kind, 1, gl[format], width, height, layers);
    else if (isWebGL2 && width) gl.texStorage2D(kind, 1, gl[format], width, height);
    else gl.texImage2D(kind, 0, gl.RGBA, width, height, 0, gl.RGBA, type, null);
    const View = type === gl.FLOAT ? Float32Array : Uint16Array;
    if (files[file]) write(id, new View(files[file], offset), type, texture);
    return texture;
  });

  function write(id, data, type = gl.FLOAT, texture = textureOf(id)) {
    const { width, height, layers } = textures[id], kind = kindOf(id);
    gl.bindTexture(kind, texture);
    if (layers > 1) gl.texSubImage3D(kind, 0, 0, 0, 0, width, height, layers, gl.RGBA, type, data);
    else gl.texSubImage2D(kind, 0, 0, 0, width, height, gl.RGBA, type, data);
  }

  function bindTarget(id, layers) {
    gl.bindFramebuffer(gl.FRAMEBUFFER, id === null ? null : once(`${id} ${layers}`, () => {
      const framebuffer = create("Framebuffer"), texture = textureOf(id), points = [];
      gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
      for (let layer = 0; layer < layers; layer++) {
        const point = (points[layer] = gl.COLOR_ATTACHMENT0 + layer);
        if (textures[id].layers > 1) {
          gl.framebufferTextureLayer(gl.FRAMEBUFFER, point, texture, 0, layer);
        } else gl.framebufferTexture2D(gl.FRAMEBUFFER, point, gl.TEXTURE_2D, texture, 0);
      }
      gl.drawBuffers?.(points);
      need(gl.checkFramebufferStatus(gl.FRAMEBUFFER) === gl.FRAMEBUFFER_COMPLETE,
        `a framebuffer of ${layers} ${textures[id].format}`);
      return framebuffer;
    }));
  }

  const compile = (pass) => once(programs[pass.program], () => {
    const program = create("Program");
    programs[pass.program].forEach((source, stage) => gl.attachShader(program, once(source, () => {
      const shader = create("Shader", stage ? gl.FRAGMENT_SHADER : gl.VERTEX_SHADER);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      return shader;
    })));
    gl.bindAttribLocation(program, 0, "corner");
    gl.linkProgram(program);
    return program;
  });

  const link = (pass, program = compile(pass)) => once(program, () => {
    const find = (name) => gl.getUniformLocation(program, name);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      const log = gl.getShaderInfoLog(cache.get(programs[pass.program][1]));
      need(false, `layer ${pass.layer} to compile: ${log || gl.getProgramInfoLog(program)}`);
    }
    gl.useProgram(program);
    pass.samplers.forEach(([name], unit) => gl.uniform1i(find(name), unit));
    return [program, find("u"), find("settings")];
  });

  async function prepare(read, onProgress) {
    need(isWebGL2 || profile.webgl === 1, "WebGL2");
    need(gl.getShaderPrecisionFormat(gl.FRAGMENT_SHADER, gl.HIGH_FLOAT).precision > 22, "highp");
    for (const [name, least] of Object.entries(profile.limits)) {
      need(gl.getParameter(gl[name]) >= least, `${name} of ${least}`);
    }
    begin();
    const passes = profile.variants.flatMap((variant) => variant.passes);
    for (const pass of passes) bindTarget(pass.target, pass.layers);
    const parallel = gl.getExtension("KHR_parallel_shader_compile");
    const compiling = new Map(passes.map((pass) => [compile(pass), pass]));
    const isBusy = (program) =>
      parallel && gl.getProgramParameter(program, parallel.COMPLETION_STATUS_KHR) === false;
    let done = 0;
    const advance = () => onProgress?.(++done / (compiling.size + profile.weights.length + 1));
    await Promise.all([
      ...profile.weights.map(async (id) => {
        const { name, bytes } = weights[id], data = await read(name);
        if (data.byteLength !== bytes) {
          fail(`${name} is truncated or damaged: ${data.byteLength} of ${bytes} bytes`);
        }
        files[id] = data;
        advance();
      }),
      ...[...compiling].map(async ([program, pass]) => {
        do await pause();
        while (isBusy(program));
        check();
        link(pass);
        advance();
      }),
    ]);
    begin();
    for (const pass of passes) for (const [, id] of pass.samplers) textureOf(id);
    need(gl.getError() !== gl.OUT_OF_MEMORY, "more memory");
    advance();
  }

  // `swaps` holds textures that stand in for others. A pass with no target draws to the canvas.
  function draw(passes, swaps, settings) {
    for (const pass of passes) {
      const [program, u, settingsAt] = link(pass), scale = pass.region ? 2 : 1;
      const [x, y, width, height] =
        pass.region ?? [0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight];
      bindTarget(pass.target, pass.layers);
      pass.samplers.forEach(([, id], unit) => {
        gl.activeTexture(gl.TEXTURE0 + unit);
        gl.bindSampler?.(unit, null);
        gl.bindTexture(kindOf(id), swaps[id] ?? textureOf(id));
      });
      gl.useProgram(program);
      if (u) gl.uniform4fv(u, (pass.values ??= new Float32Array(pass.uniforms)));
      if (settingsAt) gl.uniform4fv(settingsAt, settings);
      gl.viewport(x, y, scale * width, scale * height);
      gl.scissor(x, y, width, height);
      gl[pass.blend ? "enable" : "disable"](gl.BLEND);
      gl.drawArrays(gl.TRIANGLES, 0, 3);
    }
  }

  async function read(port) {
    const since = cache, texels = new Float32Array(port.length), spares = once(port, () => []);
    const buffer = isWebGL2 && (spares.pop() ?? create("Buffer"));
    if (buffer) {
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
      gl.bufferData(gl.PIXEL_PACK_BUFFER, texels.byteLength, gl.STREAM_READ);
    }
    const [order, type] = port.pixels, View = type === "FLOAT" ? Float32Array : Uint8Array;
    port.textures.forEach((id, part) => {
      const { width, height, layers } = textures[id];
      bindTarget(id, layers);
      for (let layer = 0; layer < layers; layer++) {
        const offset = (part * layers + layer) * texels.byteLength / port.textures.length / layers;
        gl.readBuffer?.(gl.COLOR_ATTACHMENT0 + layer);
        gl.readPixels(0, 0, width, height, gl[order], gl[type],
          buffer ? offset : new View(texels.buffer, offset));
      }
    });
    if (buffer) {
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
      const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
      gl.flush();
      do await pause();
      while (since === cache && gl.getSyncParameter(fence, gl.SYNC_STATUS) === gl.UNSIGNALED);
      gl.deleteSync(fence);
      check(since);
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
      gl.getBufferSubData(gl.PIXEL_PACK_BUFFER, 0, texels);
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
      spares.push(buffer);
    }
    check(since);
    return texels;
  }

  function dispose() {
    gl.canvas.removeEventListener("webglcontextlost", forget);
    gl.useProgram(null);
    for (const free of owned) free();
    files = null;
    forget();
  }

  return { prepare, begin, textureOf, write, draw, read, dispose };
}

function choose(variants, feeds) {
  const fitting = variants.filter((variant) => variant.inputs.every((port, i) => {
    const { data, shape = port.shape } = feeds[i];
    return `${shape}` === `${port.shape}` &&
      (isArray(data) ? data.length === port.size : data && port.image);
  }));
  const list = (ports) => ports.map((port) => `${port.name} [${port.shape}]`).join(", ");
  const arrays = fitting.map((variant) =>
    list(variant.inputs.filter((_, i) => isArray(feeds[i].data))));
  if (new Set(arrays).size === 1) return fitting[0];
  const given = feeds.map(({ data, shape }) =>
    isArray(data) ? `${data.length} values${shape ? ` [${shape}]` : ""}` : data);
  fail(`the model takes ${variants.map((variant) => list(variant.inputs)).join(" or ")}` +
    (fitting.length ? ": pass { data, shape }" : `, not ${given.map(String).join(", ")}`));
}

// Nothing waits before the last draw, so calls may overlap.
async function run(gl, device, variants, inputs, { to = "array", output, range } = {}, ownsCanvas) {
  function feedArray(port, { data }) {
    const positions = positionsOf(port), texels = (port.texels ??= new Float32Array(port.length));
    for (let i = 0; i < positions.length; i++) texels[positions[i]] = data[i];
    port.textures.forEach((id, part) =>
      device.write(id, texels.subarray(part * port.length / port.textures.length)));
  }

  function feedImage({ name, image, textures }, feed) {
    const { data, flipY = false, mean = image.mean, std = image.std } = feed;
    const width =
      feed.width ?? data.videoWidth ?? data.naturalWidth ?? data.displayWidth ?? data.width;
    const height =
      feed.height ?? data.videoHeight ?? data.naturalHeight ?? data.displayHeight ?? data.height;
    if (data.readyState < 2 || data.complete === false) fail(`${name} is not loaded yet`);
    const most = gl.getParameter(gl.MAX_TEXTURE_SIZE);
    if (!(width && height && width <= most && height <= most)) {
      fail(`${name} needs a width and height of 1 to ${most}, not ${width} and ${height}`);
    }
    if (data instanceof WebGLTexture) swaps[image.source] = data;
    else {
      gl.bindTexture(gl.TEXTURE_2D, (swaps[image.source] = device.textureOf(image.source)));
      gl.pixelStorei(gl.UNPACK_COLORSPACE_CONVERSION_WEBGL, gl.BROWSER_DEFAULT_WEBGL);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, data);
    }
    const lanes = (value) => [0, 1, 2, 3].map((i) => value[i] ?? value[0] ?? value);
    const crop = feed.crop ?? [0, 0, width, height];
    device.draw(image.passes, swaps,
      [width, height, +flipY, 0, ...crop, ...lanes(mean), ...lanes(std)]);
    textures.forEach((id, part) => (swaps[id] = device.textureOf(image.textures[part])));
  }

  async function toArray(port) {
    device.draw(port.passes, swaps);
    const texels = await device.read(port), positions = positionsOf(port);
    const data = new Float32Array(positions.length);
    for (let i = 0; i < positions.length; i++) data[i] = texels[positions[i]];
    return [port.name, { data, shape: [...port.shape] }];
  }

  function toImage({ name, image }, i) {
    const { width, height } = image;
    device.draw(image.passes, swaps, [...(range ?? image.range), 0, 0]);
    if (to === "canvas" && !i) {
      if (ownsCanvas && (gl.canvas.width !== width || gl.canvas.height !== height)) {
        Object.assign(gl.canvas, { width, height });
      }
      device.draw(image.show, swaps);
    }
    return [name, { data: device.textureOf(image.texture), width, height }];
  }

  device.begin();
  const feeds = variants[0].inputs.map(({ name }) =>
    inputs[name]?.constructor === Object ? inputs[name] : { data: inputs[name] });
  const variant = choose(variants, feeds), swaps = {};
  const ports = variant.outputs.filter((port) => (output ?? port.name) === port.name &&
    (to === "array" || (port.image && ["texture", "canvas"].includes(to))));
  if (!ports.length) fail(`the model has no ${output ?? "output"} that can go to ${to}`);
  variant.inputs.forEach((port, i) =>
    (isArray(feeds[i].data) ? feedArray : feedImage)(port, feeds[i]));
  device.draw(variant.passes, swaps);
  return Object.fromEntries(await Promise.all(ports.map(to === "array" ? toArray : toImage)));
}
