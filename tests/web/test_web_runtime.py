"""glconv.js in Chromium: loading, arrays, and the life of a context."""

import gzip
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

import glconv
from glconv.web.bundle import HERE
from glconv.web.webgl_manifest import WebGlWriter
from glconv.web.webgpu_manifest import WebGpuWriter
from tests.support import assert_close, normal, with_uniform_weights
from tests.web.site import SHAPE, X, expected, on_every_profile, picture_network


def test_the_runtime_is_at_most_24_kb_gzipped(bundle):
    shipped = (bundle / "glconv.js").read_bytes()
    assert shipped == (HERE / "glconv.js").read_bytes()
    assert len(gzip.compress(shipped)) <= 24_000
    assert not re.search(rb"\bimport\b", shipped)


def test_the_shipped_scripts_are_built_from_their_sources(tmp_path):
    subprocess.run(["node", "build.js", tmp_path], cwd=HERE.parents[1] / "js", check=True)
    for name in ("glconv.js", "demo.js"):
        assert (tmp_path / name).read_bytes() == (HERE / name).read_bytes(), "run `make runtime`"


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_bundle_of_each_format_version_still_runs(site, version):
    site.add(Path(__file__).with_name(f"version{version}"), "old")
    x = np.arange(48, dtype=np.float32).reshape(1, 3, 4, 4) / 8 - 2
    weight = np.arange(12, dtype=np.float32).reshape(4, 3, 1, 1) / 4 - 1
    found = site.run(
        """const results = [];
        for (const profile of ["webgl2", "webgl1-mobile"]) {
            const model = await load("old", { gl: context(profile), profile });
            results.push(await values(model.run({ x })));
        }
        return results;""",
        x=x,
    )
    for result in found:
        assert_close(result, np.maximum(glconv.reference.conv2d(x, weight), 0).ravel(), 1e-3)


def test_version_1_takes_images_and_draws_them_but_has_no_tensors(site):
    site.add(Path(__file__).with_name("version1"), "old")
    weight = np.arange(12, dtype=np.float32).reshape(4, 3, 1, 1) / 4 - 1
    colour = np.maximum(weight.reshape(4, 3) @ [0.2, 0.4, 1], 0)
    found = site.run(
        """const results = [], feeds = { x: imageOf([51, 102, 255, 255], 1) };
        for (const profile of ["webgl2", "webgl1-mobile"]) {
            const model = await load("old", { canvas: context(profile).canvas, profile });
            await model.run(feeds, { to: "canvas" });
            results.push([
                pixelsOf(model.canvas),
                await values(model.run(feeds)),
                await refusal(model.run(feeds, { to: "tensor" })),
                await refusal(model.run({ x: { data: feeds.x, fit: "contain" } })),
            ]);
        }
        return results;"""
    )
    for drawn, result, tensor, fit in found:
        assert np.abs(np.reshape(drawn, (16, 4)) - colour.clip(0, 1) * 255).max() < 1.5
        assert_close(result, colour.repeat(16), 1e-3)
        assert "can go to tensor" in tensor and "Export it again" in fit


def test_each_profile_compiles_the_shaders_that_ran_headless(site, profile):
    found = site.run(
        """const gl = context(profile), sources = [];
        alter(gl, "shaderSource", (_, shader, source) => sources.push(source));
        const model = await load("./net/", { gl, profile });
        const { output } = await model.run({ x: new Float32Array(x) });
        return { sources, data: [...output.data], shape: output.shape, error: gl.getError() };""",
        profile=profile.name,
    )
    plan = glconv.compile(picture_network, shapes=[SHAPE], device=profile).plan
    assert {*plan.programs, profile.dialect.vertex_source} <= set(found["sources"])
    assert (tuple(found["shape"]), found["error"]) == (SHAPE, 0)
    assert_close(found["data"], expected(), profile.tolerance)


@pytest.mark.parametrize(
    ("version", "hidden", "chosen"),
    [
        ("webgl2", [], "webgl2"),
        ("webgl2", ["EXT_color_buffer_float"], "webgl2-mobile"),
        ("webgl1", [], "webgl1"),
        ("webgl1", ["WEBGL_color_buffer_float"], "webgl1-mobile"),
    ],
)
def test_load_picks_the_best_profile_that_the_device_has(site, version, hidden, chosen):
    name, result = site.run(
        """const gl = context(version), getExtension = gl.getExtension.bind(gl);
        gl.getExtension = (name) => (hidden.includes(name) ? null : getExtension(name));
        const model = await load("net", { gl });
        return [model.profile, await values(model.run({ x }))];""",
        version=version,
        hidden=hidden,
    )
    assert name == chosen
    assert_close(result, expected(), glconv.PROFILES[chosen].tolerance)


def test_a_webgl1_plan_runs_on_a_webgl2_context(site):
    script = """const model = await load("net", { gl: context(), profile: "webgl1-mobile" });
        return values(model.run({ x }));"""
    assert_close(site.run(script), expected(), 2e-2)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("gl = context('webgl1')", "needs WebGL2"),
        ("alter(gl, 'getExtension', () => null)", "needs EXT_color_buffer_float"),
        ("alter(gl, 'getParameter', () => 2)", "needs MAX_TEXTURE_SIZE of"),
        ("alter(gl, 'checkFramebufferStatus', () => 0)", "needs a framebuffer of"),
        ("alter(gl, 'getShaderPrecisionFormat', () => ({ precision: 10 }))", "needs highp"),
        ("alter(gl, 'getError', () => gl.OUT_OF_MEMORY)", "needs more memory"),
    ],
)
def test_load_names_the_missing_capability(site, change, named):
    script = f"""let gl = context(); {change};
        return refusal(load("net", {{ gl, profile: "webgl2" }}));"""
    assert named in site.run(script)


def test_damaged_bundles_are_refused_by_name(site):
    def refusal(name, contents):
        kept, site.files[f"net/{name}"] = site.files[f"net/{name}"], contents
        message = site.run("return refusal(load('net', { profile: 'webgl2' }))")
        site.files[f"net/{name}"] = kept
        return message

    manifest = json.loads(site.files["net/model.json"])
    weights = manifest["weights"][manifest["profiles"][0]["weights"][0]]["name"]
    assert f"{weights} is truncated" in refusal(weights, site.files[f"net/{weights}"][:-16])
    assert "not those that were exported" in refusal(weights, site.files[f"net/{weights}"][::-1])
    for name in (weights, "model.json"):
        assert f"net/{name} is missing" in refusal(name, b"<!DOCTYPE html><title>app</title>")
    assert "model.json is not glconv's" in refusal("model.json", b'{"format": "graph-model"}')
    assert f"{weights}: HTTP 404" in refusal(weights, None)
    assert "model.json is truncated" in refusal("model.json", site.files["net/model.json"][:99])
    future = json.dumps({**manifest, "glconv": 5}).encode()
    assert "format version 5, and this glconv.js reads up to 4" in refusal("model.json", future)
    manifest["programs"][0][1] += "mistake"
    assert "to compile: ERROR" in refusal("model.json", json.dumps(manifest).encode())
    assert "no profile metal" in site.run("return refusal(load('net', { profile: 'metal' }))")


def test_load_takes_bytes_reports_progress_and_downloads_only_its_own_weights(site):
    found = site.run(
        """const names = [], steps = [];
        async function read(name) {
            names.push(name);
            return new Uint8Array(await (await fetch(`net/${name}`)).arrayBuffer());
        }
        const model = await load(read, { onProgress: (fraction) => steps.push(fraction) });
        return { names, steps, sizes: model.sizes, result: await values(model.run({ x })) };"""
    )
    manifest = json.loads(site.files["net/model.json"])
    own = [manifest["weights"][n]["name"] for n in manifest["profiles"][0]["weights"]]
    assert found["names"] == ["model.json", *own]
    assert found["steps"] == sorted(set(found["steps"])) and found["steps"][-1] == 1
    assert found["sizes"][0]["inputs"] == [{"name": "x", "shape": list(SHAPE), "isImage": True}]
    assert_close(found["result"], expected())


_IN_PIECES = """const inPieces = (failing) => async (name) => {
    const bytes = new Uint8Array(await (await fetch(`net/${name}`)).arrayBuffer());
    let piece = 0;
    return new ReadableStream({
        async pull(stream) {
            await new Promise((done) => setTimeout(done, 5));
            if (name.startsWith("weights") && piece === failing) throw new Error("reset");
            const size = Math.ceil(bytes.length / 20);
            stream.enqueue(bytes.slice(piece * size, ++piece * size));
            if (piece === 20) stream.close();
        },
    });
};"""


def test_progress_follows_the_bytes_and_a_dropped_connection_names_its_file(site, tmp_path):
    weight = normal(900, 1000)
    site.export(glconv.compile(lambda x: x @ weight, shapes=[(1, 900)]), tmp_path)
    steps, message = site.run(
        _IN_PIECES
        + """const steps = [];
        await load(inPieces(), { onProgress: (fraction) => steps.push(fraction) });
        return [steps, await refusal(load(inPieces(7)))];"""
    )
    assert steps[-1] == 1 and np.diff([0, *steps]).max() < 0.06
    assert re.search(r"weights-\w+\.bin did not arrive .* try again", message)


def test_a_static_input_is_obeyed_or_refused(site, tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
        g (float[6] x, int64[2] sizes) => (float[?, ?] y) { y = Reshape(x, sizes) }"""
    model = glconv.compile(onnx.parser.parse_model(text))
    site.export(model, tmp_path, sample={"x": normal(6), "sizes": np.array([3, 2])})
    shapes, message = site.run(
        """const model = await load("net"), shapes = [];
        for (const sizes of [undefined, [3, 2], BigInt64Array.of(3n, 2n), { data: [3, 2] }]) {
            shapes.push((await model.run({ x, sizes })).y.shape);
        }
        return [shapes, await refusal(model.run({ x, sizes: [2, 3] }))];""",
        x=normal(6),
    )
    assert shapes == [[3, 2]] * 4 and "fixed it at [3,2], and it cannot be [2,3]" in message


@pytest.mark.parametrize(("name", "writer"), [("webgl2", WebGlWriter), ("webgpu", WebGpuWriter)])
def test_a_long_run_reaches_the_driver_in_batches(site, tmp_path, monkeypatch, name, writer):
    monkeypatch.setattr(writer, "batch_work", 1)
    model = glconv.compile(picture_network, shapes=[SHAPE], device=name)
    exported = site.export(model, tmp_path)
    batches, result = site.run(
        """const model = await load("net"), counts = watch(model.gl ?? model.device.queue);
        const result = await values(model.run({ x }));
        return [counts.flush ?? counts.submit, result];"""
    )
    assert batches > exported.variants[0].passes
    assert_close(result, expected())


def test_load_waits_for_parallel_compiling_without_blocking(site):
    calls = site.run(
        """const gl = context(), calls = [], COMPLETION_STATUS_KHR = 0x91b1;
        const ask = gl.getProgramParameter.bind(gl);
        let isReady = false;
        alter(gl, "getExtension", (found, name) =>
            name === "KHR_parallel_shader_compile" ? { COMPLETION_STATUS_KHR } : found);
        alter(gl, "linkProgram", () => {
            calls.push("link");
            setTimeout(() => (isReady = true), 30);
        });
        gl.getProgramParameter = (program, name) => {
            if (name === COMPLETION_STATUS_KHR) return isReady;
            calls.push(isReady ? "status" : "stall");
            return ask(program, name);
        };
        await load("net", { gl });
        return calls;"""
    )
    assert len(calls) >= 4 and calls == sorted(calls) and set(calls) == {"link", "status"}


@on_every_profile
def test_overlapping_runs_each_get_their_own_result(site, profile):
    found = site.run(
        """const model = await load("net", { gl: context(profile), profile });
        const reused = new Float32Array(x.length);
        return Promise.all([1, 2, 3].map((factor) => {
            reused.set(x.map((value) => value * factor));
            return values(model.run({ x: reused }));
        }));""",
        profile=profile.name,
    )
    for factor, result in enumerate(found, start=1):
        assert_close(result, expected(X * factor), profile.tolerance)


def test_readback_on_webgl2_waits_for_a_fence(site):
    counts, before = site.run(
        """const gl = context(), model = await load("net", { gl }), counts = watch(gl);
        const running = model.run({ x }), before = { ...counts };
        await running;
        return [counts, before];"""
    )
    assert before["fenceSync"] == counts["deleteSync"] == counts["getBufferSubData"] == 1
    assert not {"getBufferSubData", "getError", "finish"} & before.keys()


@pytest.mark.parametrize("name", ["webgl2", "webgl1-mobile"])
def test_1000_runs_allocate_nothing_and_dispose_frees_all(site, tmp_path, name):
    model = glconv.compile(lambda x: x * 2, shapes=[(1, 3, 2, 2)], device=name)
    site.export(model, tmp_path)
    warm, later, last, message = site.run(
        """const gl = context(name), counts = watch(gl), model = await load("net", { gl });
        const image = imageOf(Array(16).fill(255), 2);
        const burst = () => Promise.all([
            model.run({ x: image }, { to: "canvas" }),
            ...Array.from({ length: 9 }, () => model.run({ x })),
        ]);
        await burst();
        const warm = { ...counts };
        for (let i = 0; i < 100; i++) await burst();
        const later = { ...counts };
        model.dispose();
        return [warm, later, counts, await refusal(model.run({ x }))];""",
        name=name,
        x=normal(12),
    )
    creating = [call for call in last if call.startswith("create")]
    assert len(creating) >= 5 and "disposed" in message
    for call in creating:
        assert warm[call] == later[call] == last[call.replace("create", "delete")]
    assert last.get("fenceSync") == last.get("deleteSync")


def test_dispose_rejects_a_run_that_is_under_way(site):
    script = """const model = await load("net"), running = refusal(model.run({ x }));
        model.dispose();
        return running;"""
    assert "disposed" in site.run(script)


def test_a_lost_context_rejects_runs_until_it_is_restored(site, profile):
    during, lost, result = site.run(
        """const gl = context(profile), model = await load("net", { gl, profile });
        const control = gl.getExtension("WEBGL_lose_context");
        const running = refusal(model.run({ x })), noticed = event(gl.canvas, "webglcontextlost");
        control.loseContext();
        const lost = await refusal(model.run({ x }));
        await noticed;
        control.restoreContext();
        await event(gl.canvas, "webglcontextrestored");
        return [await running, lost, await values(model.run({ x }))];""",
        profile=profile.name,
    )
    assert "context is lost" in lost
    assert ("context is lost" if profile.webgl == 2 else "no refusal") in during
    assert_close(result, expected(), profile.tolerance)


def test_the_state_of_a_shared_context_does_not_matter(site, profile):
    result, error = site.run(
        """const gl = context(profile);
        function disturb() {
            for (const name of ["BLEND", "CULL_FACE", "DEPTH_TEST", "STENCIL_TEST",
                "SAMPLE_COVERAGE", "RASTERIZER_DISCARD"]) if (gl[name]) gl.enable(gl[name]);
            gl.cullFace(gl.FRONT_AND_BACK);
            gl.colorMask(false, true, false, true);
            gl.blendEquation(gl.FUNC_SUBTRACT);
            gl.activeTexture(gl.TEXTURE5);
            for (const name in gl) {
                if (/PACK_(FLIP|PREMUL|SKIP|ROW|IMAGE)/.test(name)) gl.pixelStorei(gl[name], 3);
            }
            gl.pixelStorei(gl.UNPACK_ALIGNMENT, 8);
            gl.pixelStorei(gl.PACK_ALIGNMENT, 8);
            gl.getExtension("OES_vertex_array_object")?.bindVertexArrayOES(null);
            gl.bindVertexArray?.(null);
            gl.enableVertexAttribArray(3);
            if (!gl.createSampler) return;
            for (const unit of [0, 1, 2]) gl.bindSampler(unit, gl.createSampler());
            gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, gl.createBuffer());
            gl.bindBuffer(gl.PIXEL_PACK_BUFFER, gl.createBuffer());
        }
        disturb();
        const model = await load("net", { gl, profile, onProgress: disturb });
        disturb();
        const running = model.run({ x });
        disturb();
        return [await values(running), gl.getError()];""",
        profile=profile.name,
    )
    assert error == 0
    assert_close(result, expected(), profile.tolerance)


def test_uniform_blocks_spare_the_pages_bindings_and_outlive_a_lost_context(site, tmp_path):
    x, weight = normal(2, 7, 13, 30), normal(10, 7, 3, 3)
    model = with_uniform_weights(
        lambda x: glconv.conv2d(x, weight), x.shape, (1, 1, 1, 2, 4), (1, 3, 1)
    )
    site.export(model, tmp_path, profiles=["webgl2"])
    assert b'"block"' in site.files["net/model.json"]
    first, is_kept, error, second = site.run(
        """const gl = context("webgl2"), own = gl.createBuffer();
        gl.bindBufferBase(gl.UNIFORM_BUFFER, 0, own);
        const model = await load("net", { gl });
        const first = await values(model.run({ x })), error = gl.getError();
        const isKept = gl.getIndexedParameter(gl.UNIFORM_BUFFER_BINDING, 0) === own;
        const control = gl.getExtension("WEBGL_lose_context");
        control.loseContext();
        await event(gl.canvas, "webglcontextlost");
        await new Promise((done) => setTimeout(done));
        control.restoreContext();
        await event(gl.canvas, "webglcontextrestored");
        return [first, isKept, error, await values(model.run({ x }))];""",
        x=x,
    )
    assert is_kept and error == 0
    for result in first, second:
        assert_close(result, glconv.reference.conv2d(x, weight).ravel())


def test_it_runs_in_a_worker(site):
    site.files["worker.js"] = b"""import { load } from "./net/glconv.js";
        onmessage = async ({ data }) =>
            postMessage([...(await (await load("net")).run({ x: data })).output.data]);"""
    script = """const worker = new Worker("worker.js", { type: "module" });
        worker.postMessage(x);
        return new Promise((done) => (worker.onmessage = ({ data }) => done(data)));"""
    assert_close(site.run(script), expected())


def test_a_run_picks_its_size_and_refuses_what_does_not_fit(site, tmp_path):
    turned, small = (1, 3, 14, 10), (1, 3, 4, 4)
    site.export(glconv.compile(picture_network), tmp_path, shapes=[SHAPE, turned, small])
    found = site.run(
        """const model = await load("net");
        return [
            await values(model.run({ x: { data: x, shape: turned } })),
            await values(model.run({ x: x.slice(0, 48) })),
            await refusal(model.run({ x })),
            await refusal(model.run({ x: new Float32Array(5) })),
            await refusal(model.run({ y: x })),
            await refusal(model.run({ x: x.slice(0, 48) }, { output: "y" })),
        ];""",
        turned=list(turned),
    )
    assert_close(found[0], expected(X.reshape(turned)))
    assert_close(found[1], expected(X.ravel()[:48].reshape(small)))
    assert "pass { data, shape }" in found[2]
    assert "x [1,3,10,14] or x [1,3,14,10] or x [1,3,4,4], not 5 values" in found[3]
    assert "has no input y, only x" in found[4]
    assert "has no y" in found[5]


def test_float16_weights_give_the_error_that_export_reports(site, tmp_path, profile):
    weight = normal(96, 420) * 0.05
    model = glconv.compile(lambda x: glconv.linear(x, weight), shapes=[(1, 420)], device=profile)
    x = X.reshape(1, -1)
    exported = site.export(model, tmp_path, weights="float16", sample=x)
    script = "return values((await load('net', { gl: context(profile) })).run({ x }))"
    result, exact = np.array(site.run(script, profile=profile.name)), model(x).ravel()
    assert 1e-5 < exported.weight_error < 5e-3
    error = np.abs(result - exact).max() / np.abs(exact).max()
    assert error == pytest.approx(exported.weight_error, rel=0.05)


def test_a_stored_bundle_and_a_new_one_lay_their_tensors_out_alike(tmp_path):
    def tensor_layouts(folder):
        profiles = json.loads((folder / "model.json").read_text())["profiles"]
        variants = {profile["name"]: profile["variants"][0] for profile in profiles}
        return {
            name: [port["tensor"]["layout"] for port in (*variant["inputs"], *variant["outputs"])]
            for name, variant in variants.items()
        }

    stored = tensor_layouts(Path(__file__).with_name("version2"))
    model = glconv.compile(lambda x: glconv.conv2d(x, np.ones((4, 3, 1, 1))), shapes=[(1, 3, 4, 4)])
    model.export(tmp_path, profiles=list(stored))
    assert tensor_layouts(tmp_path) == stored
