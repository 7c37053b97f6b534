"""Outputs that stay on the device, and a destination for each output."""

import numpy as np
import onnx.parser
import pytest

import glconv
from glconv.engine.targets import NAMED_PROFILES
from tests.support import assert_close, normal
from tests.web.site import SHAPE, X, expected, on_every_profile

STATE = (2, 5, 3, 7)


def recurrent(x, state):
    return {"picture": x * 0.5, "next": state * 0.5 + 1, "unwanted": x + 1}


@on_every_profile
def test_a_state_goes_round_with_no_readback_and_flat_memory(site, tmp_path, profile):
    site.export(glconv.compile(recurrent, shapes=[SHAPE, STATE], device=profile), tmp_path)
    start = normal(*STATE)
    found = site.run(
        """const model = await load("net", { gl: context(profile) });
        const counts = watch(model.gl ?? model.device);
        if (model.device) alter(GPUBuffer.prototype, "mapAsync", (done) => (counts.maps++, done));
        let state = start, names, early;
        for (let frame = 0; frame < 6; frame++) {
            const to = { picture: "canvas", next: "tensor" };
            const outputs = await model.run({ x, state }, { to });
            state.dispose?.();
            [state, names] = [outputs.next, Object.keys(outputs)];
            if (frame === 1) early = { ...counts };
        }
        const late = { ...counts };
        return { early, late, names, shape: state.shape, values: [...(await state.read())] };""",
        profile=profile.name,
        start=start,
    )
    assert found["names"] == ["picture", "next"] and tuple(found["shape"]) == STATE
    flags = 6 if profile.name == "webgl1-mobile" else 0  # each run reads whether it overflowed
    assert found["late"].get("readPixels", 0) == flags and "maps" not in found["late"]
    creation = "createBuffer" if profile.name == "webgpu" else "createTexture"
    assert found["early"][creation] == found["late"][creation]
    assert_close(found["values"], (start.ravel() - 2) / 64 + 2, profile.tolerance)


@on_every_profile
def test_a_tensor_feeds_another_model_with_nothing_lost(site, tmp_path, profile):
    """The sums are float32 on every profile, and have more digits than a half float."""
    first = glconv.compile(lambda x: glconv.sum(x, (2,)), shapes=[SHAPE], device=profile)
    second = glconv.compile(lambda y: y.transpose(0, 2, 1), shapes=[(1, 3, 14)], device=profile)
    site.export(first, tmp_path / "first")
    site.add(second.export(tmp_path / "second").folder, "second")
    array, read, turned = site.run(
        """const first = await load("net"), other = await import("./second/glconv.js");
        const second = await other.load("second", { gl: first.gl, device: first.device });
        const { output: y } = await first.run({ x }, { to: "tensor" });
        await first.run({ x: x.map(() => 0) }, { to: "tensor" });
        const results = [await values(first.run({ x })), [...(await y.read())]];
        const running = values(second.run({ y }));
        y.dispose();
        first.dispose();
        return [...results, await running];"""
    )
    assert array == read
    assert_close(array, X.sum(2).ravel())
    assert turned == np.reshape(array, (3, 14)).T.ravel().tolist()


@pytest.mark.parametrize("shape", [(1, 3, 150, 151), (3, 701, 1001)])
def test_large_arrays_are_repacked_on_the_device(site, tmp_path, shape):
    model = glconv.compile(
        lambda x: glconv.max_pool2d(x.reshape(1, *shape[-3:]), 1), shapes=[shape]
    )
    site.export(model, tmp_path, profiles=["webgl2"])
    draws, wrong = site.run(
        """const model = await load("net"), counts = watch(model.gl);
        const given = Float32Array.from({ length }, (_, i) => i + 0.5);
        const { output } = await model.run({ x: given });
        return [counts.drawArrays, given.filter((value, i) => value !== output.data[i]).length];""",
        length=int(np.prod(shape)),
    )
    assert draws >= len(model.plan.passes) + 2 and wrong == 0


@pytest.mark.parametrize("name", ["webgl2", "webgl1", "webgl2-mobile", "webgpu"])
def test_an_array_is_uploaded_once(site, tmp_path, name):
    """The size of `y` follows that of `x`. They are large, and travel otherwise than `z`."""
    model = glconv.compile(lambda x, y, z: (x - y).transpose(1, 0) + z[0])
    shapes = [(range(2, 200), 67), (range(2, 200), 67), (3,)]
    site.export(model, tmp_path, profiles=[name], shapes=[shapes])
    x, y, z = normal(131, 67), normal(131, 67, seed=1), normal(3)
    first, again, read, writes, refusals = site.run(
        """const model = await load("net"), given = Float32Array.from(x);
        const inputs = {
            x: await model.tensor(given, [131, 67]),
            y: await model.tensor(y, [131, 67]),
            z: await model.tensor(z, [3]),
        };
        given.fill(0);
        const first = await values(model.run(inputs));
        const counts = watch(model.gl ?? model.device.queue);
        const again = await values(model.run(inputs));
        const bad = [model.tensor(x, [5]), model.tensor(x), model.tensor("1", [1])];
        const writes = counts.texSubImage2D ?? counts.writeBuffer ?? 0;
        return [first, again, [...(await inputs.x.read())], writes,
            await Promise.all(bad.map(refusal))];""",
        x=x,
        y=y,
        z=z,
    )
    assert_close(first, ((x - y).T + z[0]).ravel(), NAMED_PROFILES[name].tolerance)
    assert again == first and read == x.ravel().tolist()
    assert writes == (3 if name == "webgl2-mobile" else 0)  # it cannot draw to float32 textures
    causes = ["[5] cannot hold 8777 values", "a list of sizes", "takes an array"]
    assert all(cause in message for cause, message in zip(causes, refusals, strict=True))


@pytest.mark.parametrize("name", ["webgl2", "webgpu"])
@pytest.mark.parametrize("most", [40, 1100], ids=["no gaps", "padded rows"])
def test_tensors_pass_between_fixed_and_open_sizes(site, tmp_path, name, most):
    shape = (2, 5, 7)
    fixed = glconv.compile(lambda x: x * 2, shapes=[shape])
    site.add(fixed.export(tmp_path / "fixed", profiles=[name]).folder, "fixed")
    ranges = [(2, range(1, most), range(1, most))]
    site.export(glconv.compile(lambda x: x + 1), tmp_path, profiles=[name], shapes=ranges)
    x = normal(*shape)
    found, reads = site.run(
        """const open = await load("net"), { gl, device } = open, to = "tensor";
        const fixed = await load("fixed", { gl, device }), counts = watch(gl ?? device);
        await open.run({ x: { data: Array(2 * 9 * 9).fill(NaN), shape: [2, 9, 9] } }, { to });
        for (const model of [fixed, open, fixed]) x = (await model.run({ x }, { to })).output;
        const reads = counts.readPixels ?? 0;
        return [[...(await x.read())], reads];""",
        x=x,
    )
    assert_close(found, (x.ravel() * 2 + 1) * 2)
    assert reads == (2 if (name, most) == ("webgl2", 1100) else 0)


@pytest.mark.parametrize("name", ["webgl2", "webgpu"])
def test_a_tensor_for_whole_numbers_is_checked(site, tmp_path, name):
    model = glconv.compile(
        onnx.parser.parse_model(
            """<ir_version: 8, opset_import: ["": 17]>
            halve (uint8[3] x) => (float[3] half, uint8[3] same) {
                wide = Cast<to = 1>(x)
                two = Constant<value_float = 2.0>()
                half = Div(wide, two)
                same = Cast<to = 2>(wide)
            }"""
        )
    )
    site.export(model, tmp_path, profiles=[name])
    whole, reads, *refusals = site.run(
        """const model = await load("net"), to = "tensor";
        const { half, same } = await model.run({ x: [2, 4, 6] }, { to });
        const { half: fractions } = await model.run({ x: half }, { to });
        const whole = [...(await model.run({ x: half })).same.data];
        const counts = watch(model.gl ?? model.device);
        await model.run({ x: same }, { to });
        return [
            whole,
            counts.readPixels ?? 0,
            await refusal(model.run({ x: fractions })),
            await refusal((await model.run({ x: fractions }, { to })).same.read()),
            await refusal(model.run({ x: await model.tensor([1, 256, 3], [3]) })),
        ];"""
    )
    assert whole == [1, 2, 3] and reads == 0
    for message, value in zip(refusals, (0.5, 0.5, 256), strict=True):
        assert message.endswith(f"takes whole numbers from 0 to 255, not {value}")


def test_a_tensor_that_cannot_be_used_says_why(site):
    found = site.run(
        """const model = await load("net"), elsewhere = await load("net");
        const half = await load("net", { gl: model.gl, profile: "webgl2-mobile" });
        const phone = await load("net", { gl: model.gl, profile: "webgl2-mobile-f32" });
        const make = async () => (await model.run({ x }, { to: "tensor" })).output;
        const [tensor, disposed] = [await make(), await make()];
        disposed.dispose();
        disposed.dispose();
        const result = await values(phone.run({ x: tensor }));
        const rounded = await values(half.run({ x: tensor }));
        const refusals = await Promise.all([
            model.run({ x: disposed }),
            disposed.read(),
            elsewhere.run({ x: tensor }),
            model.run({ x: make() }),
            model.run({ x }, { to: { typo: "tensor" } }),
            model.run({ x }, { to: {} }),
        ].map(refusal));
        model.dispose();
        return [result, rounded, ...refusals, await refusal(phone.run({ x: tensor }))];"""
    )
    assert_close(found[0], expected(expected().reshape(SHAPE)))
    assert_close(found[1], found[0], glconv.PROFILES["webgl2-mobile"].tolerance)
    causes = ["x is disposed", "tensor is disposed", "another device", "await it"]
    causes += ["no typo that can go to tensor", "names no output", "model is disposed"]
    for message, cause in zip(found[2:], causes, strict=True):
        assert cause in message


def test_a_tensor_does_not_outlive_a_lost_context(site):
    message = site.run(
        """const model = await load("net"), { canvas } = model;
        const { output } = await model.run({ x }, { to: "tensor" });
        const control = model.gl.getExtension("WEBGL_lose_context");
        control.loseContext();
        await event(canvas, "webglcontextlost");
        control.restoreContext();
        await event(canvas, "webglcontextrestored");
        return refusal(model.run({ x: output }));"""
    )
    assert "context is lost" in message


def test_a_loaded_model_is_warm(site, profile):
    drawn, later = site.run(
        """const gl = context(profile), used = new Set(), drawn = new Set();
        alter(gl, "linkProgram", (_, program) => used.add(program));
        alter(gl, "drawArrays", () => drawn.add(gl.getParameter(gl.CURRENT_PROGRAM)));
        const model = await load("net", { gl, profile }), counts = watch(gl);
        const missed = used.size - drawn.size;
        await model.run({ x: imageOf([1, 2, 3, 4], 1) }, { to: "canvas" });
        await model.run({ x });
        return [missed, Object.keys(counts)];""",
        profile=profile.name,
    )
    assert drawn == 1  # the program that draws to the canvas, which load leaves alone
    assert not {"compileShader", "linkProgram", "createTexture"} & set(later)
