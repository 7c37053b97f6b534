"""Outputs that stay on the device, and a destination for each output."""

import numpy as np
import pytest

import glconv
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
        const refusals = await Promise.all([
            model.run({ x: disposed }),
            disposed.read(),
            elsewhere.run({ x: tensor }),
            half.run({ x: tensor }),
            model.run({ x: make() }),
            model.run({ x }, { to: { typo: "tensor" } }),
            model.run({ x }, { to: {} }),
        ].map(refusal));
        model.dispose();
        return [result, ...refusals, await refusal(phone.run({ x: tensor }))];"""
    )
    assert_close(found[0], expected(expected().reshape(SHAPE)))
    causes = ["x is disposed", "tensor is disposed", "another device", "same profile", "await it"]
    causes += ["no typo that can go to tensor", "names no output", "model is disposed"]
    for message, cause in zip(found[1:], causes, strict=True):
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
