"""A page obeys all that it is given, or refuses it by name."""

from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from PIL import Image

import glconv
from tests.cli.conftest import Cli
from tests.onnx.models import parse
from tests.support import assert_close
from tests.tflite.models import Builder
from tests.web.site import expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("model.run({ x, y: x })", "the model has no input y, only x"),
        ("model.run({})", "input x is missing"),
        ("model.run({ x: { data, fitt: 'cover' } })", "the image for x has no setting fitt"),
        ("model.run({ x: { data: x, mean: 0.5 } })", "the array for x has no setting mean"),
        ("model.run({ x: { data, width: 2, height: 2 } })", "x is 4 by 3, whatever width"),
        ("model.run({ x }, { too: 'canvas' })", "run has no option too"),
        ("model.run({ x }, 'canvas')", "run has no option canvas: pass { to,"),
        ("load('net', { profiles: ['webgl2'] })", "load has no option profiles"),
        ("model.mapToSource('x', { data, corp: [0, 0, 1, 1] })", "has no setting corp"),
        ("model.run({ x: { data, crop: undefined }, y: undefined })", "no refusal"),
    ],
)
def test_what_the_runtime_cannot_use_is_named(site, call, message):
    script = f"""const model = await load("net"), data = new ImageData(4, 3);
        return refusal((async () => {call})());"""
    assert message in site.run(script)


def test_a_tflite_file_answers_to_its_signature(site, tmp_path):
    m = Builder()
    fed = m.input(np.zeros((1, 2), np.float32), name="serving_default_photo:0")
    ports = {"photo": fed, "depth": m.op("RELU", [fed])}
    maps = [schema.TensorMapT(name, tensor.number) for name, tensor in ports.items()]
    m.model.signatureDefs = [schema.SignatureDefT(maps[:1], maps[1:], "serving_default")]
    site.export(glconv.compile(m.finish([ports["depth"]])), tmp_path, profiles=["webgl2"])
    found = site.run(
        """const model = await load("net"), photo = [-1, 2];
        const all = await model.run({ photo });
        const { depth } = await model.run({ photo }, { to: { depth: "tensor" }, output: "depth" });
        const both = await refusal(model.run({ photo, "serving_default_photo:0": photo }));
        return [Object.keys(all), [...all.depth.data], [...await depth.read()], both];"""
    )
    assert found[:3] == [["t1"], [0, 2], [0, 2]]
    assert "both names" in found[3]
    (declarations,) = tmp_path.rglob("index.d.ts")
    assert '"photo": glconv.NumberFeed' in declarations.read_text()
    assert 'OutputName = "t1" | "depth"' in declarations.read_text()


def test_a_fed_initializer_is_refused(site, tmp_path):
    model = parse(
        "main (float[2] x, float[1] t) => (output) { output = Sub(x, t) }", t=np.float32([1])
    )
    site.export(glconv.compile(model, device="webgl2"), tmp_path)
    message = site.run("return refusal((await load('net')).run({ x: [1, 2], t: [0.5] }))")
    assert "no input t, only x. An initializer keeps the value that it had at export" in message


def export_cast(site, folder, dtype, shape="2", **options):
    """A model that gives its input back as floats."""
    text = f"main ({dtype}[{shape}] x) => (float[{shape}] output) {{ output = Cast <to = 1> (x) }}"
    site.export(glconv.compile(parse(text), device="webgl2"), folder, **options)


@pytest.mark.parametrize(
    ("dtype", "good", "bad"),
    [
        (
            "uint8",
            [0, 255],
            ["[0.4, 1]", "Int16Array.of(300, 0)", "Int8Array.of(-1, 0)", "[NaN, 0]"],
        ),
        ("int8", [-128, 127], ["Uint8Array.of(128, 0)"]),
        ("bool", [0, 1], ["Uint8Array.of(2, 0)"]),
        ("int64", [-16_777_215, 7], ["BigInt64Array.of(2n ** 24n + 1n, 0n)", "[Infinity, 0]"]),
    ],
)
def test_an_input_of_whole_numbers_takes_only_its_own(site, tmp_path, dtype, good, bad):
    export_cast(site, tmp_path, dtype)
    result, *messages = site.run(
        f"""const model = await load("net"), bad = [{", ".join(bad)}];
        const refusals = bad.map((x) => refusal(model.run({{ x }})));
        return Promise.all([values(model.run({{ x }})), ...refusals]);""",
        x=good,
    )
    assert result == good
    assert all(f"x is of {dtype}, and takes whole numbers from" in text for text in messages)


def test_a_uint16array_holds_the_bits_of_a_float16_input(site, tmp_path):
    export_cast(site, tmp_path, "float16")
    script = "return values((await load('net')).run({ x: new Uint16Array(x) }))"
    assert site.run(script, x=np.float16([-1.25, 0.5]).view(np.uint16)) == [-1.25, 0.5]


@pytest.mark.parametrize(
    ("dtype", "mean", "std"), [("uint8", 0.5, 0.5 / 255), ("int8", 0, 1 / 255), ("int8", 0.5, 0.5)]
)
def test_export_refuses_a_normalisation_that_the_type_cannot_hold(site, tmp_path, dtype, mean, std):
    with pytest.raises(glconv.ArgumentError, match=f"'x' takes {dtype}, which cannot hold"):
        export_cast(site, tmp_path, dtype, "1,3,2,2", mean=mean, std=std)


def test_a_page_refuses_such_a_normalisation_too(site, tmp_path):
    export_cast(site, tmp_path, "int8", "1,1,2,2", mean=0.5, std=0.5 / 127)
    result, message = site.run(
        """const model = await load("net"), data = imageOf([255, 255, 255, 255], 1);
        return [await values(model.run({ x: data })),
            await refusal(model.run({ x: { data, mean: 0 } }))];"""
    )
    assert result == [127] * 4 and "int8, which cannot hold the 254" in message


PIXELS = np.random.default_rng(0).integers(0, 256, (5, 6, 3), np.uint8) | np.uint8([255, 0, 0])


def requantising(format):
    """A 16-bit model that gives the real numbers of its input, in other steps. White saturates."""
    shape, scale = (1, *PIXELS.shape), np.float32(1 / 32768)
    if format == "onnx":
        text = """main (int16[1,5,6,3] x) => (uint16[1,5,6,3] output) {
            real = DequantizeLinear(x, a) output = QuantizeLinear(real, b, zero) }"""
        return parse(text, 21, a=scale, b=np.float32(1e-4), zero=np.uint16(20_000)), 20_000
    builder = Builder()
    x = builder.input(np.zeros(shape, np.int16), (scale, 0), "x")
    y = builder.op("QUANTIZE", [x], dtype="i2", shape=shape, steps=(1e-4, 0))
    builder[y].name = "output"
    return builder.finish(y), 0


@pytest.mark.parametrize(("format", "api"), [("onnx", "webgpu"), ("tflite", "webgl")])
def test_an_image_passes_through_the_scales_of_a_16_bit_model(site, tmp_path, format, api):
    file, zero = requantising(format)
    model = glconv.compile(file)
    assert (model.get_outputs()[0].scale, model.get_outputs()[0].zero_point) == (
        np.float32(1e-4),
        zero,
    )
    site.export(model, tmp_path)
    opaque = np.dstack([PIXELS, np.full(PIXELS.shape[:2], 255)])
    plain, centred, drawn = site.run(
        """const model = await load("net"), data = imageOf(opaque, 6);
        const half = { mean: 0.5, std: 0.5 };
        const arrays = [data, { data, ...half }].map((x) => values(model.run({ x })));
        await model.run({ x: { data, ...half } }, { to: "canvas", range: [-1, 1] });
        const drawn = pixelsOf(model.canvas);
        return [...(await Promise.all(arrays)), drawn];""",
        opaque=opaque,
    )
    colours = PIXELS.ravel() / 255
    assert np.abs(np.subtract(plain, zero) - colours * 1e4).max() <= 1
    assert np.abs(np.subtract(centred, zero) - (2 * colours - 1) * 1e4).max() <= 1
    assert drawn == opaque.ravel().tolist()
    with pytest.raises(glconv.ArgumentError, match=r"int16 in steps of 3\.05e-05"):
        model.export(tmp_path, std=1 / 255)


def test_the_command_line_passes_an_image_through_those_scales_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.onnx").write_bytes(requantising("onnx")[0].SerializeToString())
    Image.fromarray(PIXELS).save("in.png")
    Cli()("run", "net.onnx", "in.png", "-o", "out.png", "-o", "out.npy")
    assert np.array_equal(Image.open("out.png"), PIXELS)
    assert np.abs(np.load("out.npy")[0] - (PIXELS / 255 * 1e4 + 20_000)).max() <= 1


def test_a_reader_may_return_a_response(site):
    result, message = site.run(
        """const model = await load((name) => fetch(`net/${name}`));
        return [await values(model.run({ x })), await refusal(load((name) => fetch(name)))];"""
    )
    assert_close(result, expected())
    assert "model.json: HTTP 404" in message
