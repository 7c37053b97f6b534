"""Every kind of input and output gives the same in Chromium, Firefox and WebKit."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import glconv
from tests.apps.media import as_webm, encoded
from tests.browsers import add_folder, in_every_engine
from tests.support import assert_close
from tests.web.site import SHAPE, Site, X, expected
from tests.web.test_web_images import as_bytes

WIDTH, HEIGHT = 32, 48
WHITE_ABOVE_BLACK = np.repeat([[[255] * 4], [[0, 0, 0, 255]]], HEIGHT // 2, axis=0)

_HELPERS = """
const open = (folder, options) => load(folder, { profile, ...options });
const bytes = async (running) => (await values(running)).map((value) => value * 255);
async function picture(src, settings) {
    const image = Object.assign(new Image(), { src }, settings);
    await image.decode();
    return image;
}
const blobAddress = async (src) => URL.createObjectURL(await (await fetch(src)).blob());
const nextFrame = (video) => new Promise((done) => video.requestVideoFrameCallback(done));
async function playing(src) {
    const video = document.body.appendChild(document.createElement("video"));
    Object.assign(video, { muted: true, loop: true, src: await blobAddress(src) });
    await Promise.all([nextFrame(video), video.play()]);
    return video;
}
"""


@pytest.fixture(scope="module")
def bundles(tmp_path_factory, default_bundle):
    """`same` and `tiles` give their image back, as (row, column, RGBA)."""
    root = tmp_path_factory.mktemp("engines")
    profiles = ["webgpu", "webgl2"]
    same = glconv.compile(lambda x: x * 1, shapes=[(1, HEIGHT, WIDTH, 4)])
    same.export(root / "same", profiles=profiles)
    tiles = glconv.compile(lambda x: x * 1, shapes=[(1, None, None, 4)])
    tiles.export(root / "tiles", profiles=profiles, max_size=(16, 16))
    return {"net": default_bundle, "same": root / "same", "tiles": root / "tiles"}


@pytest.fixture
def run(tab, bundles, profile_name):
    """Runs a script as `Site.run` does, in which `open` loads a bundle on the profile."""
    tab.files["helpers.js"] = Path(__file__).with_name("helpers.js").read_bytes()
    for name, folder in bundles.items():
        add_folder(tab, folder, name)
    site = Site(tab, tab.address, tab.files)
    return lambda script, **given: site.run(_HELPERS + script, profile=profile_name, **given)


def noise(width=WIDTH, height=HEIGHT, channels=4):
    return np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)


def assert_all_show(found, pixels, limit):
    wanted = np.broadcast_to(pixels, (HEIGHT, WIDTH, 4)).ravel()
    errors = {name: np.abs(np.subtract(seen, wanted)).max() for name, seen in found.items()}
    assert errors and not {name: error for name, error in errors.items() if not error <= limit}


@in_every_engine
def test_the_module_cancels_uploads_and_times(run):
    reason, result, times = run(
        """const module = await import("./net/index.js"), control = new AbortController();
        const onProgress = () => control.abort(new Error("stopped"));
        const reason = await refusal(module.load({ profile, onProgress, signal: control.signal }));
        const model = await module.load({ profile }), inputs = { x: await model.tensor(x, shape) };
        const times = await model.timeLayers(inputs);
        return [reason, await values(model.run(inputs)), times];""",
        shape=SHAPE,
    )
    assert reason == "stopped" and len(times) == 2 and any(time["ms"] > 0 for time in times)
    assert_close(result, expected())


@in_every_engine
def test_the_self_check_passes(tab, run, profile_name):
    tab.open(f"net/index.html?profile={profile_name}")
    verdict = tab.evaluate(
        """async () => {
            const said = () => document.getElementById("verdict").textContent;
            while (!/passed|failed|glconv:/.test(said())) await new Promise(requestAnimationFrame);
            return said();
        }"""
    )
    assert "self-check passed" in verdict


@in_every_engine
def test_arrays_tensors_and_textures_go_in_and_out(run):
    found = run(
        """const model = await open("net"), same = await open("same");
        const { output: tensor } = await model.run({ x }, { to: "tensor" });
        await model.run({ x: Float32Array.from(x) }, { to: "canvas" });
        const drawn = pixelsOf(model.canvas);
        const { output: texture } = await same.run({ x: colours }, { to: "texture" });
        return { drawn, array: await values(model.run({ x })), tensor: await tensor.read(),
            again: await values(model.run({ x: tensor })),
            texture: await bytes(same.run({ x: texture })) };""",
        colours=noise() / 255,
    )
    assert_close([found["array"], found["tensor"]], [expected()] * 2)
    assert_close(found["again"], expected(expected(X).reshape(SHAPE)))
    assert np.abs(found["drawn"] - as_bytes(expected())).max() < 1.5
    assert_all_show({"texture": found["texture"]}, noise(), 0.1)


@in_every_engine
def test_every_kind_of_still_image_arrives_as_it_is_shown(tab, run):
    turn = Image.Exif()
    turn[0x0112] = 6
    stored = Image.fromarray(noise(HEIGHT, WIDTH, 3))
    tab.files["turned.jpg"] = encoded(stored, "JPEG", exif=turn, quality=100, subsampling=0)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(tab.files["turned.jpg"])))
    found = run(
        """const model = await open("same"), image = await picture("turned.jpg");
        const small = async (src) => document.body.appendChild(await picture(src, { width: 8 }));
        const revoked = await small(await blobAddress("turned.jpg"));
        URL.revokeObjectURL(revoked.src);
        const canvas = imageOf(pixels, 32), offscreen = new OffscreenCanvas(32, 48);
        offscreen.getContext("2d").drawImage(canvas, 0, 0);
        const sources = {
            image, revoked, canvas, offscreen,
            small: await small("turned.jpg"),
            dense: await picture("", { srcset: "turned.jpg 2x" }),
            bitmap: await createImageBitmap(canvas),
            data: new ImageData(new Uint8ClampedArray(pixels), 32),
            frame: new VideoFrame(new Uint8Array(pixels),
                { format: "RGBA", codedWidth: 32, codedHeight: 48, timestamp: 0 }),
        };
        const found = {};
        for (const name in sources) found[name] = await bytes(model.run({ x: sources[name] }));
        sources.frame.close();
        return found;""",
        pixels=np.asarray(upright.convert("RGBA")),
    )
    assert_all_show(found, upright.convert("RGBA"), 3)  # JPEG decoders differ in their rounding


@in_every_engine
def test_an_svg_with_no_size_and_a_canvas_with_no_context_arrive(tab, run):
    tab.files["a.svg"] = b"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 48">
        <rect width="32" height="48" fill="#369"/></svg>"""
    svg, blank = run(
        """const model = await open("same"), see = (x) => bytes(model.run({ x }));
        const small = document.body.appendChild(await picture("a.svg", { width: 20 }));
        return [{ plain: await see(await picture("a.svg")), small: await see(small) },
            { blank: await see(document.createElement("canvas")) }];"""
    )
    assert_all_show(svg, [0x33, 0x66, 0x99, 255], 1)
    assert_all_show(blank, [0, 0, 0, 0], 0)


@in_every_engine
def test_translucent_pixels_keep_their_colours_whole_and_in_tiles(tab, run):
    pixels = noise()
    pixels[..., 3] %= 9
    tab.files["cutout.png"] = encoded(Image.fromarray(pixels))
    found, flipped, uploads = run(
        """const same = await open("same"), tiles = await open("tiles"), found = {};
        const image = await picture("cutout.png");
        const data = new ImageData(new Uint8ClampedArray(pixels), 32);
        const counts = watch(tiles.gl ?? tiles.device.queue);
        for (const [name, x] of Object.entries({ image, data })) {
            found[name] = await bytes(same.run({ x }));
            found[`${name} in tiles`] = await bytes(tiles.run({ x }));
        }
        const { texImage2D = 0, writeTexture = 0, copyExternalImageToTexture = 0 } = counts;
        return [found, await bytes(tiles.run({ x: { data, flipY: true } })),
            texImage2D + writeTexture + copyExternalImageToTexture];""",
        pixels=pixels,
    )
    assert_all_show(found, pixels, 0.5)
    assert_all_show({"flipped": flipped}, pixels[::-1], 0.5)
    assert uploads == 2


@in_every_engine
def test_a_part_of_a_cutout_that_no_texture_holds_keeps_its_colours(tab, run):
    pixels = noise(20_000, HEIGHT + 9)
    pixels[..., 3] %= 9
    tab.files["wide"] = pixels.tobytes()
    found = run(
        """const found = {}, crop = [19_000, 5, 32, 48];
        const wide = new Uint8ClampedArray(await (await fetch("wide")).arrayBuffer());
        const feeds = { x: { data: new ImageData(wide, 20_000), crop } };
        for (const name of ["same", "tiles"]) {
            found[name] = await bytes((await open(name)).run(feeds));
        }
        return found;"""
    )
    assert_all_show(found, pixels[5 : 5 + HEIGHT, 19_000 : 19_000 + WIDTH], 0.5)


@in_every_engine
def test_a_turned_clip_and_a_stream_arrive_upright(tab, run):
    """turned.mp4 is stored on its side with a quarter turn, as a phone stores an upright clip."""
    tab.files["turned.mp4"] = Path(__file__).with_name("turned.mp4").read_bytes()
    found = run(
        """const model = await open("same"), canvas = imageOf(pixels, 32);
        const clip = await bytes(model.run({ x: await playing("turned.mp4") }));
        const video = document.body.appendChild(document.createElement("video"));
        const painting = setInterval(() => canvas.getContext("2d").drawImage(canvas, 0, 0), 20);
        await Object.assign(video, { muted: true, srcObject: canvas.captureStream() }).play();
        for (const _ of [1, 2]) await nextFrame(video);
        clearInterval(painting);
        return { clip, stream: await bytes(model.run({ x: video })) };""",
        pixels=np.broadcast_to(WHITE_ABOVE_BLACK, (HEIGHT, WIDTH, 4)),
    )
    assert_all_show(found, WHITE_ABOVE_BLACK, 30)


@in_every_engine
@pytest.mark.parametrize("frames", [1, 3])
def test_a_clip_that_loops_never_stops_the_frames(tab, run, frames):
    tab.files["clip.webm"] = as_webm([Image.new("RGB", (WIDTH, HEIGHT), (200,) * 3)] * frames, 100)
    greys = run(
        """const model = await open("same"), video = await playing("clip.webm"), greys = [];
        for (const end = performance.now() + 500; performance.now() < end; ) {
            greys.push((await bytes(model.run({ x: video })))[0]);
            model.mapToSource("x", video);
            await new Promise((done) => setTimeout(done));
        }
        return greys;"""
    )
    assert np.abs(np.subtract(greys, 200)).max() < 10


@pytest.mark.parametrize(("engine", "profile_name"), [("webkit", "webgl2")])
def test_a_frame_that_the_browser_gave_up_on_is_drawn_again(tab, run):
    """WebKitGTK does so by itself on a busy machine, while its own shaders are not yet cached."""
    tab.files["clip.webm"] = as_webm([Image.new("RGB", (WIDTH, HEIGHT), (200,) * 3)] * 3)
    grey, failures_left = run(
        """const model = await open("same"), video = await playing("clip.webm");
        let failuresLeft = 2;
        for (const { prototype } of [CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D]) {
            const { drawImage } = prototype;
            prototype.drawImage = function (...given) {
                if (!failuresLeft) return drawImage.apply(this, given);
                failuresLeft--;
                for (const end = performance.now() + 200; performance.now() < end; );
            };
        }
        return [(await bytes(model.run({ x: video })))[0], failuresLeft];"""
    )
    assert abs(grey - 200) < 10 and failures_left == 0


@pytest.mark.parametrize("engine", ["chromium", "firefox"])
@pytest.mark.parametrize(("folder", "profile_name"), [("same", "webgl2"), ("tiles", "webgpu")])
def test_a_run_during_a_seek_gets_the_frame_that_was_sought(tab, run, folder):
    frames = [Image.new("RGB", (WIDTH, HEIGHT), (grey,) * 3) for grey in (60, 60, 200, 200)]
    tab.files["clip.webm"] = as_webm(frames)
    grey = run(
        """const model = await open(folder), video = await playing("clip.webm");
        video.pause();
        video.currentTime = 0.8;
        const running = bytes(model.run({ x: video }));
        model.mapToSource("x", video);
        return (await running)[0];""",
        folder=folder,
    )
    assert abs(grey - 200) < 10


@in_every_engine
def test_two_models_draw_to_one_canvas(run):
    reds = run(
        """const canvas = document.body.appendChild(document.createElement("canvas")), reds = [];
        const [first, second] = await Promise.all([1, 2].map(() => open("same", { canvas })));
        async function draw(model, red) {
            const x = new Float32Array(32 * 48 * 4).map((_, i) => (i % 4 ? 1 : red / 255));
            const running = model.run({ x }, { to: "canvas" });
            reds.push(pixelsOf(canvas)[0]);
            await running;
        }
        for (const [i, model] of [first, second, first, second].entries()) await draw(model, i + 1);
        second.dispose();
        await draw(first, 5);
        return reds;"""
    )
    assert reds == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("engine", "profile_name"), [("webkit", "webgl2")])
def test_an_idle_model_outlives_many_that_are_disposed(run):
    result = run(
        """const model = await open("net"), kept = [];
        for (let i = 0; i < 20; i++) {
            kept.push(await open("same"));
            kept[i].dispose();
        }
        return values(model.run({ x }));"""
    )
    assert_close(result, expected())
