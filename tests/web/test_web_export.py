"""What `export` writes and refuses. No browser."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glconv
from glconv.target.packings import default_lanes
from glconv.web.positions import position_runs
from glconv.webgl.formats import FLOAT32
from glconv.webgl.layout import TextureLayout
from tests.support import normal
from tests.tflite import models as tflite
from tests.web.site import SHAPE, X, expected, manifest_of, picture_network


@pytest.fixture
def model():
    return glconv.compile(picture_network, shapes=[SHAPE])


def linear(seed=0):
    return glconv.compile(
        lambda x: glconv.linear(x, normal(200, 300, seed=seed)), shapes=[(1, 300)]
    )


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def weight_bytes(exported):
    return sum(size for name, size in exported.files.items() if name.startswith("weights-"))


def stored_sample(folder):
    return np.fromfile(folder / manifest_of(folder)["sample"]["name"], "<f4")


def test_it_reports_what_it_wrote(model, tmp_path):
    exported = model.export(str(tmp_path / "a b" / "out"), sample=X)
    assert exported.files == {name: len(data) for name, data in contents(exported.folder).items()}
    assert {"glconv.js", "glconv.d.ts", "index.html", "capabilities.html"} < exported.files.keys()
    assert "webgl2, x 1x3x10x14" in str(exported) and exported.weight_error is None
    manifest = manifest_of(exported.folder)
    passes = manifest["profiles"][1]["variants"][0]["passes"]
    sources = [manifest["programs"][step["program"]][1] for step in passes]
    assert sources == [step.source for step in model.plan.passes]
    np.testing.assert_allclose(stored_sample(exported.folder), [*X.ravel(), *expected()], atol=1e-5)


def test_it_needs_no_extra_and_no_gl_context(tmp_path):
    script = """import sys
for name in ("PIL", "onnx", "jinja2", "playwright", "matplotlib", "glcontext"):
    sys.modules[name] = None
import glconv, glconv.webgl.runtime.contexts
glconv.webgl.runtime.contexts.create = None
glconv.compile(lambda x: x * 2, shapes=[(1, 3, 4, 4)]).export(sys.argv[1], profiles=["webgl1"])"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert manifest_of(tmp_path)["glconv"] == 4


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (glconv.kernel("return read_x(i);", inputs=["x"], coordinates=["i"]), "no WGSL body"),
        (
            lambda x: glconv.depthwise_conv2d(
                x.reshape(1, 1, 4, 4), normal(1, 1, 3, 3), algorithm="packed2x2"
            ),
            "a way to pack textures",
        ),
    ],
)
def test_what_webgpu_cannot_run_exports_for_webgl_alone(tmp_path, network, cause):
    model = glconv.compile(network, shapes=[(16,)])
    exported = model.export(tmp_path)
    assert [variant.profile for variant in exported.variants] == ["webgl2", "webgl2-mobile-f32"]
    assert "webgpu is left out" in str(exported) and cause in str(exported)
    with pytest.raises(glconv.ArgumentError, match=cause):
        model.export(tmp_path, profiles=["webgpu", "webgl2"])


def test_a_default_export_needs_no_webgpu_driver(tmp_path, monkeypatch):
    monkeypatch.setattr("glconv.webgpu.runtime.driver.WgpuRuntime.__init__", None)
    exported = linear().export(tmp_path, weights="float16")
    assert exported.variants[0].profile == "webgpu" and exported.weight_error > 0


def test_an_open_model_exports_the_size_of_its_latest_run(tmp_path):
    model = glconv.compile(picture_network)
    with pytest.raises(glconv.ArgumentError, match="open sizes"):
        model.export(tmp_path)
    model(X)
    assert model.export(tmp_path).variants[0].shapes == {"x": SHAPE}


def test_inputs_that_shape_the_graph_come_from_the_sample(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
        g (float[6] x, int64[2] sizes) => (float[?, ?] y) { y = Reshape(x, sizes) }"""
    model = glconv.compile(onnx.parser.parse_model(text))
    with pytest.raises(glconv.ArgumentError, match=r"sizes.*sample="):
        model.export(tmp_path)
    model.export(tmp_path, sample={"x": normal(6), "sizes": np.array([3, 2])})
    (size,) = manifest_of(tmp_path)["profiles"][0]["sizes"]
    assert [port["shape"] for port in (*size["inputs"], *size["outputs"])] == [[6], [3, 2]]


def test_sizes_share_their_weights(tmp_path):
    weight = normal(64, 64, 3, 3)
    model = glconv.compile(lambda x: glconv.conv2d(x, weight, padding=1))
    shapes = [(1, 64, 16, 16), [(1, 64, 16, 20)], {"x": (1, 64, 20, 16)}]
    exported = model.export(tmp_path, shapes=shapes)
    assert len(exported.variants) == 9
    assert weight.nbytes <= weight_bytes(exported) < 1.1 * weight.nbytes


def test_float16_halves_the_weights(tmp_path):
    whole, half = (linear().export(tmp_path / w, weights=w) for w in ("float32", "float16"))
    assert weight_bytes(half) * 2 == weight_bytes(whole)
    assert 1e-5 < half.weight_error < 1e-3 and f"{half.weight_error:.2g}" in str(half)


def test_the_self_check_does_not_excuse_a_ruined_result(tmp_path):
    model = glconv.compile(lambda x: glconv.max_pool2d(x + 4e7, 2) @ np.float32([[1], [-1]]))
    exported = model.export(tmp_path, profiles=["webgl2-mobile"], shapes=[(1, 2, 4, 4)])
    assert "TOO MUCH" in str(exported)
    assert (
        manifest_of(tmp_path)["sample"]["tolerances"][0] < exported.sample_errors["webgl2-mobile"]
    )


def test_calibration_samples_set_the_scale_but_do_not_ship(tmp_path):
    private = X * 100
    glconv.compile(picture_network, samples=[private]).export(tmp_path)
    shipped = stored_sample(tmp_path)[: X.size]
    assert 50 < shipped.std() < 200 and np.isin(shipped, private).mean() < 0.05


def test_a_kernel_with_no_reference_is_checked_against_the_emulator(tmp_path):
    double = glconv.kernel("return 2.0 * read_x(i);", inputs=["x"], coordinates=["i"])
    glconv.compile(double).export(tmp_path, sample=np.arange(3.0))
    assert stored_sample(tmp_path).tolist() == [0, 1, 2, 0, 2, 4]


def test_a_new_export_replaces_the_old_and_keeps_the_users_files(tmp_path):
    own = {"notes.txt": b"mine", "weights-000000000000.bin": b"mine too"}
    for name, data in own.items():
        (tmp_path / name).write_bytes(data)
    linear().export(tmp_path)
    second = linear(seed=1).export(tmp_path)
    assert contents(tmp_path).keys() == {*own, *second.files}
    assert own.items() <= contents(tmp_path).items()


@pytest.mark.parametrize("name", ["index.html", "model.json"])
@pytest.mark.parametrize("was_exported", [False, True])
def test_a_users_file_is_never_overwritten(model, tmp_path, name, was_exported):
    if was_exported:
        model.export(tmp_path)
    (tmp_path / name).write_text('{"files": {"mine": 1}}')
    before = contents(tmp_path)
    with pytest.raises(glconv.ArgumentError, match=f"{name} is in the way"):
        model.export(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("method", ["write_bytes", "replace"])
@pytest.mark.parametrize("failing", [0, 3, 7, 11, 15])
def test_a_failed_export_leaves_the_folder_as_it_was(tmp_path, monkeypatch, method, failing):
    linear().export(tmp_path / "old")
    before, real, calls = contents(tmp_path), getattr(Path, method), []

    def fail_once(*arguments):
        calls.append(arguments)
        if len(calls) == 1 + failing % (16 if method == "replace" and folder == "old" else 8):
            raise OSError(28, os.strerror(28))
        return real(*arguments)

    monkeypatch.setattr(Path, method, fail_once)
    for folder in ("old", "new/nested"):
        calls.clear()
        with pytest.raises(glconv.ArgumentError, match="No space left"):
            linear(seed=1).export(tmp_path / folder)
        assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": "int4"}, "int4"),
        ({"profiles": "webgl1"}, "must be a list"),
        ({"profiles": []}, "empty"),
        ({"profiles": ["metal"]}, "unknown profile"),
        ({"profiles": ["webgl2", glconv.PROFILES["webgl1"].derive(name="webgl2")]}, "names"),
        ({"shapes": SHAPE}, "shape"),
        ({"shapes": [(3, 5, 5)]}, "must have shape"),
        ({"sample": normal(2, 2)}, "must have shape"),
        ({"mean": (1, 2)}, "mean"),
        ({"mean": (1, 2, 3, 4)}, "3 channels"),
        ({"std": 0}, "zero"),
        ({"output_range": (1, 1)}, "different"),
        ({"data_format": "CHW"}, "data_format"),
    ],
)
def test_bad_options_are_refused(model, tmp_path, options, cause):
    with pytest.raises(glconv.Error, match=cause):
        model.export(tmp_path / "out", **options)
    assert not contents(tmp_path)


def test_a_file_is_no_folder(model, tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(glconv.ArgumentError, match="cannot export to"):
        model.export(tmp_path / "out")
    assert contents(tmp_path) == {"out": b"mine"}


@given(st.lists(st.integers(1, 13), min_size=1, max_size=4), st.data())
def test_position_runs_place_values_as_packing_does(shape, data):
    axes = range(len(shape))
    lane_axis, block_axis = data.draw(st.sampled_from(axes)), data.draw(st.sampled_from(axes))
    lanes = [4 if axis == lane_axis else 1 for axis in axes]
    block = [3 if axis == block_axis else 1 for axis in axes]
    order = data.draw(st.permutations(axes))
    layout = TextureLayout.of(shape, lanes, FLOAT32, 64, block=block, order=order)
    values, positions = normal(*shape), []
    for count, distance, shift in position_runs(layout):
        for _ in range(count):
            positions.append(shift + (positions[-distance] if distance else 0))
    assert np.array_equal(layout.pack(values).ravel()[positions], values.ravel())


@pytest.mark.parametrize("shape", [(1, 3, 539, 959), (1, 539, 959, 3), (1_000_003,)])
def test_the_manifest_stays_small_for_large_odd_shapes(shape):
    block = [2 if extent > 3 else 1 for extent in shape]
    layout = TextureLayout.of(shape, default_lanes(shape), FLOAT32, 8192, block=block)
    assert len(position_runs(layout)) < np.prod(shape) / 100


def test_quantised_ports_tell_their_steps(tmp_path):
    m = tflite.Builder()
    x = m.input(np.zeros((1, 8), "u1"), (0.5, 3))
    file = m.finish(
        [m.op("QUANTIZE", [x], dtype="i1", steps=(0.25, -113)), m.op("DEQUANTIZE", [x])]
    )
    glconv.compile(file).export(tmp_path)
    for profile in manifest_of(tmp_path)["profiles"]:
        for entry in profile["sizes"][0], profile["variants"][0]:
            steps = [
                (p.get("scale"), p.get("zeroPoint")) for p in entry["inputs"] + entry["outputs"]
            ]
            assert steps == [(0.5, 3), (0.25, -113), (None, None)]
