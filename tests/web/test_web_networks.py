"""Real TFLite and TensorFlow.js models in a page."""

import numpy as np
import pytest
from click.testing import CliRunner

import glconv
from examples import web_zoo, zoo
from glconv.cli import main
from glconv.reference import interpreter
from tests.support import assert_close
from tests.web.test_web_pages import verdict

STATES = range(1, 5)


@pytest.mark.parametrize("name", ["selfie", "movenet"])
@pytest.mark.long(but="selfie")
def test_an_exported_page_passes_its_self_check(name, site, tmp_path):
    arguments = ["export", str(web_zoo.get_model(name)), str(tmp_path), "--profile", "webgl2"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    site.add(tmp_path, "net")
    assert "self-check passed" in verdict(site)


@pytest.fixture(scope="module")
def count(long):
    return 100 if long else 6


@pytest.fixture(scope="module")
def matting(tmp_path_factory, count):
    """The bundle, two frames that take turns, and the reference's state after all the frames."""
    model, folder = glconv.compile(web_zoo.get_model("matting")), tmp_path_factory.mktemp("matting")
    photos = [zoo.photo("astronaut", 96, 64, (left, 0, left + 384, 256)) for left in (0, 60)]
    frames = [np.rint(photo[0].transpose(1, 2, 0) * 255) for photo in photos]
    feeds = first = web_zoo.sample_feeds("matting") | {"src": np.float32(frames[0][None] / 255)}
    sizes, graphs = [], []
    for number in range(count):
        if number < 2:  # the state starts as one value, and then has its full size
            sizes.append({name: x.shape for name, x in feeds.items()})
            static = {"downsample_ratio": first["downsample_ratio"]}
            graphs.append(model.network.graph(sizes[-1], static))
        feeds = feeds | {"src": frames[number % 2][None] / 255}
        found = dict(zip(graphs[-1].outputs, interpreter.outputs(graphs[-1], feeds), strict=True))
        feeds |= {f"r{i}i": found[f"r{i}o"] for i in STATES}
    model.export(folder, profiles=["webgpu", "webgl2"], shapes=sizes, sample=first)
    return folder, np.pad(frames, [(0, 0)] * 3 + [(0, 1)], constant_values=255), found["r1o"]


@pytest.mark.parametrize("profile", ["webgl2", "webgpu"])
@pytest.mark.long(but="webgl2")
def test_matting_runs_a_video_with_no_readback_and_flat_memory(site, matting, count, profile):
    folder, frames, state = matting
    site.add(folder, "net")
    found = site.run(
        """const model = await load("net", { profile });
        const counts = watch(model.gl ?? model.device);
        if (model.device) alter(GPUBuffer.prototype, "mapAsync", (done) => (counts.maps++, done));
        const pictures = [imageOf(even, 96), imageOf(odd, 96)];
        const to = { pha: "canvas", r1o: "tensor", r2o: "tensor", r3o: "tensor", r4o: "tensor" };
        let state = { r1i: 0, r2i: 0, r3i: 0, r4i: 0 }, early;
        for (let number = 0; number < count; number++) {
            const src = new VideoFrame(pictures[number % 2], { timestamp: number });
            const { r1o, r2o, r3o, r4o } = await model.run({ src, ...state }, { to });
            src.close();
            for (const old of Object.values(state)) old.dispose?.();
            state = { r1i: r1o, r2i: r2o, r3i: r3o, r4i: r4o };
            if (number === 2) early = { ...counts };
        }
        return { early, late: { ...counts }, state: [...(await state.r1i.read())] };""",
        profile=profile,
        even=frames[0],
        odd=frames[1],
        count=count,
    )
    assert not {"readPixels", "getBufferSubData", "maps"} & found["late"].keys()
    for creation in ("createBuffer", "createTexture", "createFramebuffer"):
        assert found["early"].get(creation) == found["late"].get(creation), creation
    assert_close(found["state"], state.ravel(), 1e-3)
