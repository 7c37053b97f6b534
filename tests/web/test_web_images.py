"""Images in and out of glconv.js."""

import numpy as np
import pytest
from PIL import Image

import glconv
from tests.support import assert_close
from tests.web.site import SHAPE, expected, on_every_profile

HEIGHT, WIDTH = SHAPE[2:]


def random_pixels(height=HEIGHT, width=WIDTH):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 4), np.uint8)
    pixels[..., 3] = 255
    return pixels


def as_input(pixels, box=None):
    """NCHW from 0 to 1, resized by Pillow."""
    planes = [Image.fromarray(plane / np.float32(255)) for plane in pixels.transpose(2, 0, 1)[:3]]
    resized = [plane.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR, box) for plane in planes]
    return np.stack(resized)[None]


def as_bytes(values, low=0, high=1):
    colours = ((values.reshape(3, HEIGHT, WIDTH) - low) / (high - low)).clip(0, 1) * 255
    return np.stack([*colours, np.full((HEIGHT, WIDTH), 255)], -1).ravel()


@on_every_profile
def test_images_are_resized_as_pillow_does_and_normalised(site, tmp_path, profile):
    mean, std = np.array([0.4, 0.5, 0.6]), np.array([0.2, 0.3, 0.4])
    model = glconv.compile(lambda x: x * 1.5, shapes=[SHAPE], device=profile)
    site.export(model, tmp_path, mean=mean, std=std)
    large, small = random_pixels(47, 101), random_pixels(3, 5)
    found = site.run(
        """const model = await load("net", { gl: context(profile) });
        return Promise.all([
            imageOf(large, 101),
            { data: imageOf(small, 5), mean: 0, std: 1 },
            { data: imageOf(large, 101), mean: [0, 0, 0], std: 0.5, crop: [20, 5, 40.5, 30] },
        ].map((x) => values(model.run({ x }))));""",
        profile=profile.name,
        large=large,
        small=small,
    )
    wanted = [
        (as_input(large) - mean[:, None, None]) / std[:, None, None],
        as_input(small),
        as_input(large, (20, 5, 60.5, 35)) * 2,
    ]
    for result, values in zip(found, wanted, strict=True):
        assert_close(result, 1.5 * values.ravel(), profile.tolerance)


@pytest.mark.parametrize("name", ["webgl2", "webgl1-mobile"])
def test_every_kind_of_image_gives_the_same_result(site, name):
    pixels = random_pixels()
    found = site.run(
        """const gl = context(name), model = await load("net", { gl, profile: name });
        const canvas = imageOf(pixels, width), { height } = canvas, image = new Image();
        image.src = canvas.toDataURL();
        await image.decode();
        function texture(flipY) {
            const data = gl.createTexture();
            gl.bindTexture(gl.TEXTURE_2D, data);
            gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, flipY);
            gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, canvas);
            gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
            gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
            gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
            return { data, width, height, flipY };
        }
        const frame = new VideoFrame(canvas, { timestamp: 0 });
        const results = [
            canvas, image, frame, await createImageBitmap(canvas), texture(false), texture(true),
            new ImageData(new Uint8ClampedArray(pixels), width),
        ].map((x) => values(model.run({ x })));
        frame.close();
        return Promise.all(results);""",
        name=name,
        pixels=pixels,
        width=WIDTH,
    )
    assert len(found) == 7
    for result in found:
        assert_close(result, expected(as_input(pixels)), glconv.PROFILES[name].tolerance)


def test_an_image_goes_to_the_canvas_or_a_texture_with_no_readback(site, profile):
    pixels = random_pixels()
    found = site.run(
        """const canvas = context(profile).canvas, model = await load("net", { canvas, profile });
        const { gl } = model, counts = watch(gl), feeds = { x: imageOf(pixels, width) };
        await model.run(feeds, { to: "canvas", range: [-2, 2] });
        const drawn = pixelsOf(canvas), { output } = await model.run(feeds, { to: "texture" });
        const calls = { ...counts }, held = new Uint8Array(4 * output.width * output.height);
        gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
        gl.framebufferTexture2D(
            gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, output.data, 0);
        gl.readPixels(0, 0, output.width, output.height, gl.RGBA, gl.UNSIGNED_BYTE, held);
        return { drawn, calls, held: [...held] };""",
        profile=profile.name,
        pixels=pixels,
        width=WIDTH,
    )
    values = expected(as_input(pixels))
    flags = 2 if profile.name == "webgl1-mobile" else 0  # each run reads whether it overflowed
    assert "drawArrays" in found["calls"] and found["calls"].get("readPixels", 0) == flags
    assert np.abs(found["drawn"] - as_bytes(values, -2, 2)).max() < 1.5
    assert np.abs(found["held"] - as_bytes(values)).max() < 1.5


@pytest.mark.parametrize("shape", [(1, 6, 5, 3), (1, 1, 6, 5), (6, 5, 1), (4, 6, 5)])
def test_grey_rgba_and_channels_last_pass_through(site, tmp_path, shape):
    site.export(glconv.compile(lambda x: x, shapes=[shape], device="webgl2-mobile"), tmp_path)
    pixels = random_pixels(6, 5)
    values, drawn = site.run(
        """const model = await load("net"), feeds = { x: imageOf(pixels, 5) };
        const result = await values(model.run(feeds));
        await model.run(feeds, { to: "canvas" });
        return [result, pixelsOf(model.gl.canvas)];""",
        pixels=pixels,
    )
    image = Image.fromarray(pixels).convert({30: "L", 90: "RGB", 120: "RGBA"}[np.prod(shape)])
    wanted = np.moveaxis(np.asarray(image), -1, 0) if shape[0] == 4 else np.asarray(image)
    assert_close(values, wanted.ravel() / 255, 1 / 255)
    assert np.abs(np.array(drawn) - np.asarray(image.convert("RGBA")).ravel()).max() <= 1


def test_the_canvas_of_a_shared_context_keeps_its_size(site):
    size, corners = site.run(
        """const gl = context(), model = await load("net", { gl });
        await model.run({ x }, { to: "canvas", range: [-100, -99] });
        const pixels = pixelsOf(gl.canvas);
        return [[gl.canvas.width, gl.canvas.height], [pixels[0], pixels.at(-2)]];"""
    )
    assert (size, corners) == ([300, 150], [255, 255])


def test_what_is_no_image_is_refused(site, tmp_path):
    network = lambda x, v: {"picture": x * 2, "vector": v * 2}  # noqa: E731
    site.export(glconv.compile(network, shapes=[SHAPE, (3,)]), tmp_path)
    found = site.run(
        """const model = await load("net"), v = [1, 2, 3], canvas = imageOf([0, 0, 0, 0], 1);
        return Promise.all([
            model.run({ x: new Image(), v }),
            model.run({ x: document.createElement("video"), v }),
            model.run({ x: model.gl.createTexture(), v }),
            model.run({ x: new ImageData(70000, 1), v }),
            model.run({ x, v: canvas }),
            model.run({ x, v }, { to: "canvas", output: "vector" }),
            model.run({ x, v }, { to: "paper" }),
        ].map(refusal));"""
    )
    causes = ["not 0 and 0", "not loaded", "not undefined", "not 70000 and 1", "HTMLCanvasElement"]
    for message, cause in zip(found, [*causes, "no vector that can go to", "paper"], strict=True):
        assert cause in message


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"std": [1, 0, 1]}, {}, "the std of x must hold no zero"),
        ({"mean": [1, 2]}, {}, "1, 3 or 4 numbers, not [1,2]"),
        ({"fill": 114}, {}, "a colour from 0 to 1, not 114"),
        ({}, {"to": "canvas", "range": [255]}, "range is two different numbers"),
        ({}, {"to": "canvas", "range": [1, 1]}, "range is two different numbers"),
    ],
)
def test_settings_that_would_give_wrong_numbers_are_refused(site, settings, options, message):
    script = """const model = await load("net"), data = new ImageData(3, 2);
        return refusal(model.run({ x: { data, ...settings } }, options));"""
    assert message in site.run(script, settings=settings, options=options)
