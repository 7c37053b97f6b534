"""Cancelling loads and runs, and timing layers."""

import pytest

import glconv
from tests.support import assert_close
from tests.web.site import expected

on_both_targets = pytest.mark.parametrize("name", ["webgl2", "webgpu"])


@on_both_targets
def test_a_load_stops_at_any_stage_and_frees_its_device(site, name):
    reasons, alive, result = site.run(
        """const ends = [];
        alter(HTMLCanvasElement.prototype, "getContext", (gl) => {
            if (gl?.isContextLost) ends.push(() => gl.isContextLost());
            return gl;
        });
        if (profile === "webgpu") alter(GPUAdapter.prototype, "requestDevice", async (request) => {
            const device = await request, counts = watch(device);
            ends.push(() => counts.destroy);
            return device;
        });
        const reasons = [];
        for (const stage of ["before", "model.json", "weights", "progress", "end"]) {
            const control = new AbortController();
            const stop = (now) => now && control.abort(new Error(stage));
            stop(stage === "before");
            const read = (file) => {
                if (!file.startsWith(stage)) return fetch(`net/${file}`);
                setTimeout(stop, 0, true);
                return new Promise(() => {});
            };
            const onProgress = (done) =>
                stop(stage === "progress" || (stage === "end" && done === 1));
            const options = { profile, onProgress, signal: control.signal };
            reasons.push(await refusal(load(read, options)));
        }
        const alive = ends.map((hasEnded) => !hasEnded());
        const control = new AbortController();
        const model = await load("net", { profile, signal: control.signal });
        control.abort();
        reasons.push(await refusal(load("net", { signal: control })));
        return [reasons, alive, await values(model.run({ x }))];""",
        profile=name,
    )
    assert reasons[:-1] == ["before", "model.json", "weights", "progress", "end"]
    assert "is an AbortSignal, not [object AbortController]" in reasons[-1]
    assert alive == [False] * 3
    assert_close(result, expected())


@on_both_targets
def test_a_run_stops_between_tiles_and_keeps_no_tensor(site, tmp_path, name):
    model = glconv.compile(lambda x: glconv.avg_pool2d(x, 3, 1, 1), shapes=[(1, 3, None, None)])
    site.export(model, tmp_path, profiles=[name], max_size=(16, 16))
    tiles, reasons, made, times = site.run(
        """const model = await load("net"), photo = new ImageData(60, 60), tiles = [];
        let control = new AbortController();
        const onProgress = (done) => tiles.push(done) === 2 && control.abort(new Error("tiles"));
        const { signal } = control;
        const reasons = [await refusal(model.run({ x: photo }, { signal, onProgress }))];
        reasons.push(await refusal(model.timeLayers({ x: photo }, { signal })));

        const small = { x: new ImageData(9, 9) };
        (await model.run(small, { to: "tensor" })).output.dispose();
        const counts = watch(model.gl ?? model.device);
        for (let i = 0; i < 2; i++) {
            control = new AbortController();
            const running = model.run(small, { to: "tensor", signal: control.signal });
            control.abort(new Error("tensor"));
            reasons.push(await refusal(running));
        }
        const made = counts.createTexture ?? counts.createBuffer ?? 0;
        return [tiles, reasons, made, await model.timeLayers({ x: photo })];"""
    )
    assert len(tiles) == 2 and tiles[-1] < 0.2
    assert reasons == ["tiles", "tiles", "tensor", "tensor"] and made == 0
    assert len(times) == 1 and times[0]["ms"] >= 0


@pytest.mark.parametrize("name", ["webgl2", "webgl1-mobile", "webgpu"])
def test_each_layer_gets_the_time_of_its_own_passes(site, name):
    """The clock is the test's: a wait takes 3 ms, and a pass 1 ms more than the one before it."""
    times, passes, result = site.run(
        """const model = await load("net", { gl: context(profile), profile }), costs = new Map();
        await model.run({ x });
        let now = 0, cost = 0, isTiming = false;
        const choose = (_, program) => {
            if (isTiming && !costs.has(program)) costs.set(program, costs.size + 1);
            cost = costs.get(program) ?? 0;
        };
        const spend = () => void (now += cost);
        const wait = (done) => ((now += 3), (isTiming = true), done);
        if (model.gl) {
            alter(model.gl, "useProgram", choose);
            alter(model.gl, "drawArrays", spend);
            alter(model.gl, profile === "webgl2" ? "fenceSync" : "readPixels", wait);
        } else {
            alter(GPUComputePassEncoder.prototype, "setPipeline", choose);
            alter(GPUComputePassEncoder.prototype, "dispatchWorkgroups", spend);
            alter(model.device.queue, "onSubmittedWorkDone", wait);
        }
        performance.now = () => now;
        const times = await model.timeLayers({ x });
        delete performance.now;
        const { profiles } = await (await fetch("net/model.json")).json();
        const { passes } = profiles.find(({ name }) => name === profile).variants[0];
        return [times, passes, await values(model.run({ x }))];""",
        profile=name,
    )
    costs, wanted = {}, {}
    for step in passes:
        cost = costs.setdefault(step.get("program", step.get("pipeline")), len(costs) + 1)
        wanted[step["layer"]] = wanted.get(step["layer"], 0) + cost
    assert len(wanted) >= 2
    assert times == [{"layer": layer, "ms": ms} for layer, ms in wanted.items()]
    assert_close(result, expected(), 0.02 if "mobile" in name else 1e-4)


def test_the_demo_page_draws_the_times(site):
    site.open("net/index.html")
    site.page.get_by_role("button", name="Time the layers").click()
    site.page.get_by_text("ms in all").wait_for()
    bars = site.page.locator("#layers meter").evaluate_all("bars => bars.map((bar) => bar.value)")
    assert len(bars) == 2 and bars[0] > 0 and bars[0] >= bars[1]
