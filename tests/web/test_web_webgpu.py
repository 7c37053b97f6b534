"""glconv.js on WebGPU: choosing it, falling back from it, and the life of a device."""

import json

import numpy as np
import pytest

import glconv
from examples.zoo import get_model
from glconv.webgpu.profiles import WEBGPU
from tests.support import assert_close, normal
from tests.web.site import SHAPE, X, expected, manifest_of, picture_network
from tests.web.test_web_images import WIDTH, as_bytes, as_input, random_pixels
from tests.web.test_web_pages import verdict

NO_WEBGPU = "delete Navigator.prototype.gpu"


@pytest.fixture
def api():
    return "webgpu"


def test_a_default_bundle_runs_the_shaders_that_ran_headless(site):
    found = site.run(
        """const sources = [], names = [];
        alter(GPUDevice.prototype, "createShaderModule", (module, { code }) =>
            (sources.push(code), module));
        const model = await load(async (name) => {
            names.push(name);
            return (await fetch(`net/${name}`)).arrayBuffer();
        });
        const handles = [model.profile, !!model.gl, model.device instanceof GPUDevice];
        return { sources, names, handles, result: await values(model.run({ x })) };"""
    )
    assert found["handles"] == ["webgpu", False, True]
    plan = glconv.compile(picture_network, shapes=[SHAPE], device="webgpu").variant().plan
    assert set(plan.programs) <= set(found["sources"])
    manifest = json.loads(site.files["net/model.json"])
    own = [manifest["weights"][n]["name"] for n in manifest["profiles"][0]["weights"]]
    assert found["names"] == ["model.json", *own]
    assert_close(found["result"], expected())


@pytest.mark.parametrize(
    ("change", "need"),
    [
        (NO_WEBGPU, "a WebGPU adapter"),
        ("navigator.gpu.requestAdapter = async () => null", "a WebGPU adapter"),
        ("GPUAdapter.prototype.requestDevice = () => Promise.reject(Error('no'))", "device: no"),
        (
            "Object.defineProperty(GPUSupportedLimits.prototype, 'maxBufferSize', { value: 9 })",
            "maxBufferSize of",
        ),
        (
            """const { createShaderModule } = GPUDevice.prototype;
            GPUDevice.prototype.createShaderModule = function ({ code }) {
                return createShaderModule.call(this, { code: `${code} mistake` });
            }""",
            "mistake",
        ),
        (
            "alter(GPUDevice.prototype, 'popErrorScope', async () => new GPUOutOfMemoryError(''))",
            "more memory",
        ),
        (
            """alter(GPUDevice.prototype, "createBuffer", function (buffer) {
                this.destroy();
                return buffer;
            })""",
            "needs a device",
        ),
        ("canvas.getContext('webgl2')", "a canvas that has no other context"),
    ],
)
def test_load_falls_back_to_webgl_on_the_same_canvas(site, change, need):
    found = site.run(
        f"""const canvas = document.createElement("canvas"), steps = [];
        {change};
        const why = await refusal(load("net", {{ canvas, profile: "webgpu" }}));
        const model = await load("net", {{ canvas, onProgress: (step) => steps.push(step) }});
        await model.run({{ x }}, {{ to: "canvas" }});
        const drawn = pixelsOf(canvas);
        return {{ why, steps, drawn, profile: model.profile }};"""
    )
    assert need in found["why"] and found["profile"] == "webgl2"
    assert found["steps"] == sorted(set(found["steps"])) and found["steps"][-1] == 1
    assert np.abs(found["drawn"] - as_bytes(expected())).max() < 1.5


def test_a_software_adapter_is_used_only_by_name_or_as_the_last_resort(site):
    chosen = site.run(
        """Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { value: true });
        const models = [await load("net"), await load("net", { profile: "webgpu" })];
        models.push(await load("net", { device: models[1].device }));
        alter(HTMLCanvasElement.prototype, "getContext", function (found, kind) {
            return kind === "webgpu" ? found : null;
        });
        return [...models, await load("net")].map((model) => model.profile);"""
    )
    assert chosen == ["webgl2", "webgpu", "webgpu", "webgpu"]


def test_a_page_that_passes_gl_gets_webgl(site):
    profile, message = site.run(
        """const gl = context();
        return [(await load("net", { gl })).profile,
            await refusal(load("net", { gl, profile: "webgpu" }))];"""
    )
    assert profile == "webgl2" and "cannot use gl" in message


def test_textures_of_the_pages_own_device_go_in_and_come_out(site):
    pixels = random_pixels()
    found = site.run(
        """const device = await (await navigator.gpu.requestAdapter()).requestDevice();
        const model = await load("net", { device }), height = pixels.length / 4 / width;
        const size = [width, height], format = "rgba8unorm";
        const { TEXTURE_BINDING, COPY_DST } = GPUTextureUsage;
        const texture = device.createTexture({ size, format, usage: TEXTURE_BINDING | COPY_DST });
        const bytes = new Uint8Array(pixels);
        device.queue.writeTexture({ texture }, bytes, { bytesPerRow: 4 * width }, size);
        const { output } = await model.run({ x: texture }, { to: "texture" });

        const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
        const buffer = device.createBuffer({ size: 256 * height, usage });
        const encoder = device.createCommandEncoder();
        encoder.copyTextureToBuffer({ texture: output.data }, { buffer, bytesPerRow: 256 }, size);
        device.queue.submit([encoder.finish()]);
        const refusals = await Promise.all([
            device.createTexture({ size, format, usage: COPY_DST }),
            { data: context().createTexture(), width, height },
        ].map((x) => refusal(model.run({ x }, { to: "texture" }))));
        const isShared = model.device === device;
        model.dispose();
        await buffer.mapAsync(GPUMapMode.READ);
        return { isShared, refusals, held: [...new Uint8Array(buffer.getMappedRange())] };""",
        pixels=pixels,
        width=WIDTH,
    )
    held = np.reshape(found["held"], (-1, 256))[:, : 4 * WIDTH].ravel()
    assert found["isShared"] and np.abs(held - as_bytes(expected(as_input(pixels)))).max() < 1.5
    assert "refused the run" in found["refusals"][0] and "as gl" in found["refusals"][1]


@pytest.mark.parametrize("copies_video", [True, False])
def test_every_kind_of_image_goes_to_the_canvas(site, copies_video):
    pixels = random_pixels()
    found = site.run(
        """const model = await load("net"), canvas = imageOf(pixels, width), image = new Image();
        image.src = canvas.toDataURL();
        await image.decode();
        alter(GPUQueue.prototype, "copyExternalImageToTexture", (_, { source }) => {
            if (source instanceof VideoFrame && !copies_video) throw new TypeError();
        });
        const drawn = [];
        for (const x of [canvas, image, new VideoFrame(canvas, { timestamp: 0 }),
            await createImageBitmap(canvas), new ImageData(new Uint8ClampedArray(pixels), width)]) {
            const running = model.run({ x }, { to: "canvas", range: [-2, 2] });
            x.close?.();
            await running;
            drawn.push(pixelsOf(model.canvas));
        }
        return drawn;""",
        pixels=pixels,
        width=WIDTH,
        copies_video=copies_video,
    )
    assert len(found) == 5
    assert np.abs(found - as_bytes(expected(as_input(pixels)), -2, 2)).max() < 1.5


def test_a_playing_video_is_an_input(site):
    result = site.run(
        """const model = await load("net"), pen = imageOf([0, 0, 0, 0], 1).getContext("2d");
        Object.assign(pen.canvas, { width: 64, height: 48 });
        pen.fillStyle = "red";
        const painting = setInterval(() => pen.fillRect(0, 0, 64, 48), 20);
        const video = Object.assign(document.createElement("video"), { muted: true });
        video.srcObject = pen.canvas.captureStream();
        await video.play();
        for (const _ of [1, 2]) await new Promise((done) => video.requestVideoFrameCallback(done));
        clearInterval(painting);
        return values(model.run({ x: video }));"""
    )
    assert_close(result, expected(np.broadcast_to(np.eye(3)[0, :, None, None], SHAPE)), 0.02)


def test_1000_runs_allocate_nothing_and_dispose_frees_all(site, tmp_path):
    site.export(glconv.compile(lambda x: x * 2, shapes=[(1, 3, 2, 2)]), tmp_path)
    warm, later, left, reason, message = site.run(
        """const alive = new Set();
        let made = 0;
        for (const kind of ["Buffer", "Texture"]) {
            alter(GPUDevice.prototype, `create${kind}`, (one) => (made++, alive.add(one), one));
            alter(self[`GPU${kind}`].prototype, "destroy", function () { alive.delete(this); });
        }
        const model = await load("net"), image = imageOf(Array(16).fill(255), 2);
        const burst = () => Promise.all([
            model.run({ x: image }, { to: "canvas" }),
            model.run({ x }, { to: "tensor" }).then(async ({ output }) => {
                await output.read();
                output.dispose();
            }),
            ...Array.from({ length: 8 }, () => model.run({ x })),
        ]);
        await burst();
        const warm = made;
        for (let i = 0; i < 100; i++) await burst();
        const running = refusal(model.run({ x }));
        model.dispose();
        return [warm, made, alive.size, (await model.device.lost).reason, await running];""",
        x=normal(12),
    )
    # A tensor's readback may or may not overlap the other eight.
    assert 0 < warm <= later <= warm + 1
    assert (left, reason) == (0, "destroyed") and "disposed" in message


def test_a_long_wait_is_polled_sparingly_and_polls_end_with_it(site):
    during, after = site.run(
        """const model = await load("net"), sleep = (ms) => new Promise((f) => setTimeout(f, ms));
        const polls = [], note = (result) => (polls.push(performance.now()), result);
        alter(GPUBuffer.prototype, "mapAsync", (mapped) => mapped.then(() => sleep(400)));
        alter(model.device, "popErrorScope", note);
        alter(model.device.queue, "submit", note);
        const running = model.run({ x }), start = performance.now();
        await running;
        const during = polls.splice(0).filter((time) => time > start + 20).length;
        await sleep(100);
        return [during, polls.length];"""
    )
    assert 0 < during < 60 and after == 0


def test_models_that_share_a_lost_device_get_a_new_one(site):
    found = site.run(
        """const first = await load("net"), { device } = first;
        const second = await load("net", { device });
        const { output: old } = await first.run({ x }, { to: "tensor" });
        const running = refusal(first.run({ x }));
        device.destroy();
        await device.lost;
        const refusals = await Promise.all([first, second].map((m) => refusal(m.run({ x }))));
        refusals.push(await running, await refusal(first.run({ x: old })));
        const { output } = await first.run({ x }, { to: "tensor" });
        await first.run({ x }, { to: "canvas" });
        const drawn = pixelsOf(first.canvas);
        const result = await values(second.run({ x: output }));
        return { refusals, drawn, result, isNew: first.device !== device };"""
    )
    assert found["isNew"] and all("lost" in message for message in found["refusals"])
    assert np.abs(found["drawn"] - as_bytes(expected())).max() < 1.5
    assert_close(found["result"], expected(expected().reshape(SHAPE)))


def test_a_model_recovers_once_there_is_an_adapter_again(site):
    message, result = site.run(
        """const model = await load("net");
        navigator.gpu.requestAdapter = async () => null;
        model.device.destroy();
        await model.device.lost;
        await refusal(model.run({ x }));
        const message = await refusal(model.run({ x }));
        delete navigator.gpu.requestAdapter;
        await refusal(model.run({ x }));
        return [message, await values(model.run({ x }))];"""
    )
    assert "lost" in message
    assert_close(result, expected())


def test_the_loss_of_the_pages_own_device_says_what_to_do(site):
    message = site.run(
        """const device = await (await navigator.gpu.requestAdapter()).requestDevice();
        const model = await load("net", { device });
        device.destroy();
        await device.lost;
        return refusal(model.run({ x }));"""
    )
    assert "load the model again" in message


def test_a_worker_draws_to_a_canvas_of_the_page(site):
    site.files["worker.js"] = b"""import { load } from "./net/glconv.js";
        import { pixelsOf } from "./helpers.js";
        onmessage = async ({ data: { canvas, x } }) => {
            const model = await load("net", { canvas, profile: "webgpu" });
            await model.run({ x }, { to: "canvas" });
            postMessage([model.profile, pixelsOf(canvas)]);
        };"""
    profile, drawn = site.run(
        """const worker = new Worker("worker.js", { type: "module" });
        const canvas = document.createElement("canvas").transferControlToOffscreen();
        worker.postMessage({ canvas, x }, [canvas]);
        return new Promise((done) => (worker.onmessage = ({ data }) => done(data)));"""
    )
    assert profile == "webgpu" and np.abs(drawn - as_bytes(expected())).max() < 1.5


def test_tensors_and_images_that_are_split_among_buffers(site, tmp_path):
    shape, small = (1, 3, 30, 50), WEBGPU.derive(binding_bytes=8192)
    site.export(glconv.compile(glconv.relu, shapes=[shape], device=small), tmp_path)
    x, pixels = normal(*shape), random_pixels(30, 50)
    result, drawn = site.run(
        """const model = await load("net");
        const { output } = await model.run({ x }, { to: "tensor" });
        await model.run({ x: imageOf(pixels, 50) }, { to: "canvas" });
        const drawn = pixelsOf(model.canvas);
        return [await values(model.run({ x: output })), drawn];""",
        x=x,
        pixels=pixels,
    )
    (variant,) = manifest_of(tmp_path)["profiles"][0]["variants"]
    assert len(variant["inputs"][0]["array"]["buffers"]) > 1
    assert result == np.maximum(x, 0).ravel().tolist() and drawn == pixels.ravel().tolist()


def test_a_capability_report_is_a_profile_that_runs(site, tmp_path):
    site.open("net/capabilities.html")
    with site.page.expect_download() as download:
        site.page.locator("#webgpu a").click()
    download.value.save_as(report := tmp_path / download.value.suggested_filename)
    profile = glconv.Profile.load(report)
    assert profile.name.startswith("webgpu-google-swiftshader-")
    assert profile.binding_bytes >= WEBGPU.binding_bytes
    site.export(glconv.compile(picture_network), tmp_path / "out", profiles=[report], sample=X)
    assert "self-check passed" in verdict(site)


@pytest.mark.long
def test_a_default_resnet_passes_its_self_check_and_falls_back(site, tmp_path):
    site.export(glconv.compile(get_model("resnet18"), shapes=[(1, 3, 224, 224)]), tmp_path)
    assert "self-check passed" in verdict(site)
    assert "Profile\twebgpu\n" in site.page.locator("#facts").inner_text()
    site.files["net/index.html"] = (
        f"<script>{NO_WEBGPU}</script>".encode() + site.files["net/index.html"]
    )
    assert "self-check passed" in verdict(site)
    assert "Profile\twebgl2\n" in site.page.locator("#facts").inner_text()
