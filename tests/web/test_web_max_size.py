"""With `max_size`, one bundle gives onnxruntime's result at every size, whole or in tiles."""

import io
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import glconv
from tests.onnx.models import parse
from tests.sizes.networks import STYLE
from tests.support import assert_close, normal
from tests.web.site import manifest_of

UPSCALER = parse(
    """main (float[N,H,W,3] x) => (y) {
        planes = Transpose <perm = [0,3,1,2]> (x)
        down = Conv <strides = [2,2], auto_pad = "SAME_UPPER"> (planes, first)
        active = Tanh (down)
        blocks = Conv <pads = [1,1,1,1]> (active, second)
        large = DepthToSpace <blocksize = 4> (blocks)
        y = Sigmoid (large)
    }""",
    first=normal(6, 3, 3, 3) / 3,
    second=normal(48, 6, 3, 3) / 4,
)
PROFILES = ["webgl2", "webgl1-mobile", "webgpu"]


def in_onnxruntime(source, x):
    return onnxruntime.InferenceSession(source.SerializeToString()).run(None, {"x": x})


def tolerance_of(profile):
    return 2e-2 if profile == "webgl1-mobile" else 1e-4


@pytest.fixture(scope="session")
def upscaler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upscaler")
    return glconv.compile(UPSCALER).export(folder, max_size=(24, 30), profiles=PROFILES)


@pytest.fixture(scope="session")
def style(tmp_path_factory):
    folder = tmp_path_factory.mktemp("style")
    return glconv.compile(STYLE).export(folder, max_size=(40, 50), profiles=["webgl2", "webgpu"])


def run_on_arrays(site, profile, arrays):
    found = site.run(
        """const model = await load("net", { profile }), results = [];
        const calls = model.gl ? watch(model.gl) : {};
        for (const x of feeds) {
            const outputs = Object.values(await model.run({ x }));
            results.push(outputs.map(({ data, shape }) => [[...data], shape]));
        }
        if (calls.compileShader) throw new Error("a new size compiled a shader");
        return results;""",
        profile=profile,
        feeds=[{"data": x.ravel().tolist(), "shape": x.shape} for x in arrays],
    )
    return [[np.reshape(data, shape) for data, shape in outputs] for outputs in found]


@pytest.mark.parametrize("name", ["webgl2", "webgpu"])
def test_whole_image_statistics_at_every_size(site, style, name):
    site.add(style.folder, "net")
    arrays = [normal(1, 3, *size) for size in [(40, 50), (9, 50), (23, 12), (39, 49)]]
    for x, outputs in zip(arrays, run_on_arrays(site, name, arrays), strict=True):
        for actual, wanted in zip(outputs, in_onnxruntime(STYLE, x), strict=True):
            assert_close(actual, wanted)


@pytest.mark.parametrize("name", PROFILES)
def test_arrays_of_any_size_have_no_seams(site, upscaler, name):
    site.add(upscaler.folder, "net")
    arrays = [normal(1, *size, 3) for size in [(1, 1), (17, 30), (25, 31), (61, 8), (50, 77)]]
    for x, (actual,) in zip(arrays, run_on_arrays(site, name, arrays), strict=True):
        assert_close(actual, in_onnxruntime(UPSCALER, x)[0], tolerance_of(name))


@pytest.mark.parametrize("name", PROFILES)
def test_a_photo_runs_at_its_own_size_to_a_canvas_with_progress(site, upscaler, name):
    site.add(upscaler.folder, "net")
    assert_draws_photos(site, name)


def assert_draws_photos(site, name):
    pixels = np.random.default_rng(0).integers(0, 256, (53, 75, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    site.files["photo.png"] = file.getvalue()
    found = site.run(
        """const canvas = document.createElement("canvas"), progress = [], drawn = [];
        const model = await load("net", { profile, canvas });
        const photo = Object.assign(new Image(), { src: "photo.png" });
        await photo.decode();
        for (const x of [photo, { data: photo, crop: [3, 5, 21, 10] }]) {
            const onProgress = (fraction) => progress.push(fraction);
            await model.run({ x }, { to: "canvas", onProgress });
            drawn.push([pixelsOf(canvas), [canvas.height, canvas.width, 4]]);
        }
        const feed = { data: photo, shape: [1, 40, 44, 3], fit: "contain", fill: 0.5 };
        const { y } = await model.run({ x: feed });
        const points = [photo, feed].map((x) => model.mapToSource("x", x)([22, 4]));
        return { drawn, progress, points, fitted: [[...y.data], y.shape] };""",
        profile=name,
    )
    for (data, shape), part in zip(found["drawn"], [pixels, pixels[5:15, 3:24]], strict=True):
        (wanted,) = in_onnxruntime(UPSCALER, part[None] / np.float32(255))
        drawn = np.reshape(data, shape)[..., :3] / 255
        assert_close(drawn, wanted[0].transpose(1, 2, 0), 0.003 + tolerance_of(name))
    *tiled, whole = found["progress"]
    assert len(tiled) > 4 and tiled == sorted(set(tiled)) and tiled[-1] == whole == 1

    boxed = np.full((1, 40, 44, 3), 0.5, np.float32)
    boxed[0, 4:35] = np.array(Image.fromarray(pixels).resize((44, 31), Image.BILINEAR)) / 255
    assert_close(np.reshape(*found["fitted"]), in_onnxruntime(UPSCALER, boxed)[0], 0.03)
    assert_close(found["points"], [[22, 4], [37.5, 0]])


@pytest.mark.parametrize("name", ["webgl2", "webgpu"])
def test_a_bundle_of_format_version_2_runs_whole_and_in_tiles(site, upscaler, name):
    site.add(upscaler.folder, "net")
    site.add(Path(__file__).with_name("version2_max_size"), "net")
    arrays = [normal(1, *size, 3) for size in [(17, 30), (50, 77)]]
    for x, (actual,) in zip(arrays, run_on_arrays(site, name, arrays), strict=True):
        assert_close(actual, in_onnxruntime(UPSCALER, x)[0])
    assert_draws_photos(site, name)


def test_what_a_page_cannot_do_is_refused(site, upscaler, style):
    site.add(upscaler.folder, "net")
    site.add(style.folder, "style")
    messages = site.run(
        """const [model, style] = [await load("net"), await load("style")];
        const image = new ImageData(90, 70), data = new Float32Array(12);
        const stop = () => { throw new Error("stopped"); };
        const overtaken = refusal(model.run({ x: image }, { to: "canvas" }));
        await model.run({ x: new ImageData(5, 5) }, { to: "canvas" });
        return Promise.all([
            overtaken,
            ...[
                model.run({ x: data }),
                model.run({ x: { data, shape: [1, 2, 3, 3] } }),
                model.run({ x: image }, { to: "tensor" }),
                model.run({ x: image }, { onProgress: stop }),
                model.run({}),
                style.run({ x: { data: image, shape: [1, 3, 70, 90] } }),
                style.run({ x: { data: image, shape: [1, 3, 41, 9] } }),
                (await load("net", { gl: context() })).run({ x: image }, { to: "canvas" }),
            ].map(refusal),
        ]);"""
    )
    causes = [
        "a later run took the canvas",
        "Pass { data, shape }",
        "not 12 values [1,2,3,3]",
        "only to array or canvas",
        "stopped",
        "input x is missing",
        "It cannot run in tiles, as layer",
        "the model takes x[2] = 1..40",
        "in tiles, y can go only to array",
    ]
    assert [m for m, cause in zip(messages, causes, strict=True) if cause not in m] == []


@pytest.mark.parametrize("name", PROFILES)
def test_the_demo_page_checks_itself_and_shows_a_photo(site, upscaler, name, tmp_path):
    site.add(upscaler.folder, "net")
    site.open(f"net/index.html?profile={name}")
    site.page.get_by_text("The self-check passed").wait_for()
    Image.new("RGB", (90, 36), "teal").save(tmp_path / "photo.png")
    site.page.set_input_files("#file", tmp_path / "photo.png")
    drawn = site.page.wait_for_selector("#results canvas")
    assert (drawn.get_attribute("width"), drawn.get_attribute("height")) == ("60", "24")


def test_rounded_weights_leave_positions_whole(site, tmp_path):
    def network(x):
        return glconv.conv2d(glconv.pad(x, (1, 1, 1, 1), "reflect"), normal(3, 3, 3, 3) / 5)

    model, x = glconv.compile(network), normal(1, 3, 3, 2103)
    site.export(
        model, tmp_path, max_size=(4, 2200), weights="float16", sample=x, profiles=["webgl2"]
    )
    ((actual,),) = run_on_arrays(site, "webgl2", [x])
    assert_close(actual, model(x), 2e-3)
    assert [
        port["name"] for port in manifest_of(tmp_path)["profiles"][0]["sizes"][0]["inputs"]
    ] == ["x"]


@pytest.mark.parametrize(
    ("shapes", "options", "cause"),
    [
        ([(1, 3, 8, 8)], {}, "height or width is open"),
        (None, {}, r"shapes= such as"),
        ([(1, None, None, None)], {}, "opens only a height and a width"),
        ([(1, 3, None, None)], {"shapes": [(1, 3, 8, 8)]}, "not both"),
        ([(1, 3, None, None)], {"max_size": (8, 8, 8)}, "one number or 2"),
        ([(1, 3, None, None)], {"max_size": 10**5}, "16,384"),
    ],
)
def test_mistakes_at_export_are_named(tmp_path, shapes, options, cause):
    with pytest.raises(glconv.Error, match=cause):
        glconv.compile(lambda x: -x, shapes=shapes).export(tmp_path, **{"max_size": 16, **options})
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("shape", [[9, 9], [1, 3, 9, 9], [2, 9, 9, 3]])
def test_an_image_is_not_resized_to_a_shape_that_the_model_cannot_take(site, upscaler, shape):
    site.add(upscaler.folder, "net")
    script = """const model = await load("net");
        return refusal(model.run({ x: { data: new ImageData(3, 2), shape } }));"""
    assert "the model takes x [1,?,?,3]" in site.run(script, shape=shape)


@pytest.mark.parametrize("name", ["webgl2", "webgpu"])
def test_progress_counts_the_tiles_that_the_device_has_finished(site, upscaler, name):
    site.add(upscaler.folder, "net")
    unfinished = site.run(
        """const model = await load("net", { profile }), seen = [];
        const { gl, device } = model;
        let queued = 0;
        const after = (object, method, then) => {
            const real = object[method].bind(object);
            object[method] = (...given) => then(real(...given));
        };
        if (gl) {
            after(gl, "drawArrays", () => queued++);
            after(gl, "getSyncParameter", (state) => {
                if (state === gl.SIGNALED) queued = 0;
                return state;
            });
        } else {
            after(device, "createCommandEncoder", (encoder) => (queued++, encoder));
            after(device.queue, "onSubmittedWorkDone", (done) => done.then(() => (queued = 0)));
        }
        const onProgress = () => seen.push(queued);
        await model.run({ x: new ImageData(75, 53) }, { to: "canvas", onProgress });
        return seen;""",
        profile=name,
    )
    assert len(unfinished) > 4 and not any(unfinished)
