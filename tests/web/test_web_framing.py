"""Images reach the model as the page shows them: fitted, upright, and with every pixel counted."""

import io

import numpy as np
import onnx.parser
import pytest
from PIL import Image, ImageOps

import glconv
from tests.support import assert_close

BILINEAR = Image.Resampling.BILINEAR
HEIGHT, WIDTH = 12, 16
# Pillow rounds to bytes after each of its two axes.
BYTE_ERRORS = 0.01

_PICTURE = """async function picture(settings) {
    const image = Object.assign(new Image(), settings);
    await image.decode();
    return image;
}"""


@pytest.fixture(params=["webgpu", "webgl2", "webgl1-mobile"])
def see(request, site, tmp_path):
    """Runs a script that returns feeds, and gives what the model saw of each, channels last."""

    def see(script, channels=3, export=(), **files):
        shape = (1, channels, HEIGHT, WIDTH)
        model = glconv.compile(lambda x: x * 1, shapes=[shape])
        site.export(model, tmp_path, profiles=[request.param], **dict(export))
        for name, image in files.items():
            image.save(file := io.BytesIO(), "PNG")
            site.files[name] = file.getvalue()
        found = site.run(
            f"""{_PICTURE}
            const model = await load("net"), feeds = await (async () => {{ {script} }})();
            return Promise.all(feeds.map((x) => values(model.run({{ x }}))));"""
        )
        return [np.reshape(seen, shape[1:]).transpose(1, 2, 0) for seen in found]

    return see


def noise(width, height, channels=3):
    return Image.fromarray(
        np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)
    )


def assert_shows(seen, image, limit=BYTE_ERRORS):
    assert np.abs(seen - np.asarray(image) / 255).max() < limit


def test_contain_letterboxes_and_cover_crops(see):
    wide, tall = noise(64, 24), noise(20, 60)
    grey, coloured, covered, past = see(
        """const [wide, tall] = [await picture({ src: "wide" }), await picture({ src: "tall" })];
        return [
            { data: wide, fit: "contain", fill: 0.4 },
            { data: tall, fit: "contain", fill: [1, 0.2, 0] },
            { data: wide, fit: "cover" },
            { data: wide, crop: [0, -12, 64, 48] },
        ];""",
        wide=wide,
        tall=tall,
    )
    size = (WIDTH, HEIGHT)
    assert_shows(grey, ImageOps.pad(wide, size, BILINEAR, (102, 102, 102)))
    assert_shows(coloured, ImageOps.pad(tall, size, BILINEAR, (255, 51, 0)))
    assert_shows(covered, ImageOps.fit(wide, size, BILINEAR))
    assert_shows(past, ImageOps.pad(wide, size, BILINEAR))


def test_bgr_swaps_the_colours_before_they_are_normalised(see):
    photo, mean = noise(WIDTH, HEIGHT), np.array([0.1, 0.2, 0.3])
    swapped, bars = see(
        """const data = await picture({ src: "photo" });
        return [data, { data, crop: [99, 0, 5, 5], fill: [1, 0.5, 0] }];""",
        export={"bgr": True, "mean": mean},
        photo=photo,
    )
    assert_shows((swapped + mean)[..., ::-1], photo)
    assert_close(bars, np.broadcast_to([0, 0.5, 1] - mean, bars.shape), 1e-3)


def test_an_input_of_bytes_gets_whole_numbers(site, tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
        g (uint8[1,1,2,2] x) => (float[1,1,2,2] output) { output = Cast <to = 1> (x) }"""
    site.export(glconv.compile(onnx.parser.parse_model(text)), tmp_path)
    script = "return values((await load('net')).run({ x: imageOf([255, 0, 0, 255], 1) }))"
    assert site.run(script) == [76] * 4


def test_a_layout_of_several_pixels_a_texel_takes_a_large_reduction(site, tmp_path):
    def network(x):
        return glconv.depthwise_conv2d(x, np.ones((3, 1, 1, 1)), algorithm="packed2x2")

    site.export(glconv.compile(network, shapes=[(1, 3, 4, 4)]), tmp_path, profiles=["webgl2"])
    script = """const model = await load("net"), image = new ImageData(396, 396);
        const { data } = image;
        data.forEach((_, i) => (data[i] = i % 4 === 3 ? 255 : (i / data.length) * 255));
        return values(model.run({ x: image }));"""
    ramp = Image.fromarray(np.linspace(0, 1, 396, dtype=np.float32)[:, None])
    wanted = np.broadcast_to(ramp.resize((4, 4), BILINEAR), (3, 4, 4))
    assert_close(site.run(script), wanted.ravel(), BYTE_ERRORS)


def test_a_bgr_output_is_drawn_as_rgb(site, tmp_path):
    site.export(glconv.compile(lambda x: x * 1, shapes=[(1, 3, 2, 2)]), tmp_path, bgr=True)
    script = """const model = await load("net");
        await model.run({ x: [1, 0.2, 0].flatMap((v) => Array(4).fill(v)) }, { to: "canvas" });
        return pixelsOf(model.canvas).slice(0, 4);"""
    assert site.run(script) == [0, 51, 255, 255]


def test_hidden_colours_stay_out_and_a_bitmap_is_as_its_image(see):
    pixels = np.array(noise(5 * WIDTH, 5 * HEIGHT, 4))
    pixels[..., 3] = np.where(pixels[..., 3] > 128, 128, 0)
    cutout = Image.fromarray(pixels)
    found = see(
        """const image = await picture({ src: "cutout" });
        const bitmap = (premultiplyAlpha) => createImageBitmap(image, { premultiplyAlpha });
        return [image, await bitmap("premultiply"), await bitmap("none")];""",
        channels=4,
        cutout=cutout,
    )
    for seen in found:
        assert_shows(seen, cutout.resize((WIDTH, HEIGHT), BILINEAR), 0.04)


def test_an_element_is_read_at_its_own_pixels(see):
    photo = noise(90, 60)
    shrunk, dense, cropped = see(
        """const dense = await picture({ srcset: "photo 3x" });
        const shrunk = await picture({ src: "photo", width: 7, height: 5 });
        return [shrunk, dense, { data: dense, crop: [10, 0, 20, 10] }];""",
        photo=photo,
    )
    assert_shows(shrunk, photo.resize((WIDTH, HEIGHT), BILINEAR))
    assert_shows(dense, photo.resize((WIDTH, HEIGHT), BILINEAR))
    assert_shows(cropped, photo.resize((WIDTH, HEIGHT), BILINEAR, (30, 0, 90, 30)))


def test_a_turned_frame_arrives_upright(see):
    photo = noise(24, 32)
    turned, flipped = see(
        """const image = await picture({ src: "photo" });
        return [{ rotation: 90 }, { flip: true }].map((turn) =>
            new VideoFrame(image, { timestamp: 0, ...turn }));""",
        photo=photo,
    )
    assert_shows(turned, photo.rotate(-90, expand=True).resize((WIDTH, HEIGHT), BILINEAR))
    assert_shows(flipped, ImageOps.mirror(photo).resize((WIDTH, HEIGHT), BILINEAR))


@pytest.mark.parametrize("size", [(512, 385), (3301, 1301), (20_001, 40)])
def test_every_pixel_counts_at_any_reduction_and_size(see, size):
    """Stripes of one pixel, over a ramp. The last size is wider than a texture."""
    columns, rows = np.meshgrid(*map(np.arange, size))
    planes = [columns % 2 * 255, rows % 2 * 255, columns * 255 // size[0]]
    photo = Image.fromarray(np.stack(planes, -1).astype(np.uint8))
    box = (size[0] - 2 * WIDTH, 3, size[0], 3 + HEIGHT)
    whole, detail, upside_down = see(
        f"""const data = await picture({{ src: "photo" }});
        const crop = [{box[0]}, 3, {2 * WIDTH}, {HEIGHT}];
        return [data, {{ data, crop }}, {{ data, crop, flipY: true }}];""",
        photo=photo,
    )
    assert_shows(whole, photo.resize((WIDTH, HEIGHT), BILINEAR))
    assert_shows(detail, photo.resize((WIDTH, HEIGHT), BILINEAR, box))
    assert_shows(upside_down, ImageOps.flip(photo).resize((WIDTH, HEIGHT), BILINEAR, box))


def test_a_crop_is_turned_upright(see):
    photo = noise(90, 70)
    quarter, squeezed, barred, flipped, slanted = see(
        """const data = await picture({ src: "photo" }), angle = Math.PI / 2;
        return [
            { data, crop: [20, 20, 32, 24], angle },
            { data, crop: [10, 30, 48, 12], angle },
            { data, crop: [20, 20, 24, 24], angle: -angle, fit: "contain", fill: 1 },
            { data, crop: [20, 20, 32, 24], angle, flipY: true },
            { data, crop: [-3, 5, 16, 12], angle: 0.5, fill: [1, 0, 0] },
        ];""",
        photo=photo,
    )

    def upright(image, centre, degrees, box, size=(WIDTH, HEIGHT)):
        return image.rotate(degrees, center=centre).resize(size, BILINEAR, box)

    assert_shows(quarter, upright(photo, (36, 32), 90, (20, 20, 52, 44)))
    assert_shows(squeezed, upright(photo, (34, 36), 90, (10, 30, 58, 42)))
    assert_shows(barred[:, 2:14], upright(photo, (32, 32), -90, (20, 20, 44, 44), (12, 12)))
    assert (barred[:, [0, 1, 14, 15]] == 1).all()
    assert_shows(flipped, upright(ImageOps.flip(photo), (36, 32), 90, (20, 20, 52, 44)))
    cos, sin = np.cos(0.5), np.sin(0.5)
    matrix = (cos, -sin, 5 - 8 * cos + 6 * sin, sin, cos, 11 - 8 * sin - 6 * cos)
    expected = photo.transform((WIDTH, HEIGHT), Image.AFFINE, matrix, BILINEAR, fillcolor="red")
    assert_shows(slanted, expected)


def test_points_map_back_through_an_angle(site):
    found = site.run(
        """const model = await load("net"), data = new ImageData(280, 100);
        const feed = { data, crop: [10, 20, 28, 40], angle: Math.PI / 2 };
        return model.mapToSource("x", feed)([7, 5, 0, 0, 14, 0]);"""
    )
    np.testing.assert_allclose(found, [24, 40, 44, 26, 44, 54])


def test_points_map_back_to_the_source(site):
    """The input is 14 by 10, and the image 280 by 100."""
    found = site.run(
        """const model = await load("net"), data = new ImageData(280, 100);
        return [{}, { fit: "contain" }, { fit: "cover" }, { crop: [10, 20, 28, 40] }].map(
            (settings) => model.mapToSource("x", { data, ...settings })([0, 2, 14, 7]));"""
    )
    assert found == [[0, 20, 280, 70], [0, 0, 280, 100], [70, 20, 210, 70], [10, 28, 38, 48]]


def test_bad_settings_are_refused(site):
    found = site.run(
        """const model = await load("net"), data = new ImageData(4, 4);
        const bad = [{ fit: "fill" }, { crop: [0, 0, 0, 4] }, { fill: "grey" }, { angle: "9deg" }];
        return Promise.all(bad.map(
            (settings) => refusal(model.run({ x: { data, ...settings } }))));"""
    )
    causes = ["not fill", "crop of x", "fill of x", "angle of x"]
    for message, cause in zip(found, causes, strict=True):
        assert cause in message
