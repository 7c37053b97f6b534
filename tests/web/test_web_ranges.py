"""In a page, one bundle runs every size in its ranges, with feeds and outputs of every kind."""

import numpy as np
import pytest

import glconv
from tests.engine.test_tiling import conv
from tests.support import assert_close, normal
from tests.web.test_web_max_size import PROFILES, run_on_arrays, tolerance_of

BOTH = ["webgl2", "webgpu"]
TABLE, MIXER = normal(30, 6), normal(6, 6)


def encoder(ids, mask):
    tokens = glconv.index_select(TABLE, 0, ids.reshape(-1)).reshape(*ids.shape, 6)
    scores = tokens @ MIXER @ tokens.transpose(0, 2, 1) + (mask[:, None] - 1) * 50
    return glconv.softmax(scores, -1) @ tokens


def with_state(x, state):
    state = conv(x, 3, stride=2) + 0.5 * state
    return {"picture": glconv.sigmoid(state), "state": state}


def growing(x, past):
    return glconv.concat([past, x], 1)


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    made = {}

    def exported(function, shapes, profiles=BOTH):
        if function not in made:
            model = glconv.compile(function, shapes=shapes)
            folder = tmp_path_factory.mktemp("ranges")
            made[function] = model, model.export(folder, profiles=profiles).folder
        return made[function]

    return exported


@pytest.mark.parametrize("name", PROFILES)
def test_batches_of_any_length(site, export, name):
    shape = (range(1, 4), range(1, 41))
    model, folder = export(encoder, [shape, shape], PROFILES)
    site.add(folder, "net")
    generator = np.random.default_rng(0)
    feeds = [
        {"ids": generator.integers(0, 30, size), "mask": generator.integers(0, 2, size)}
        for size in [(3, 40), (1, 1), (2, 7), (3, 40), (1, 18)]
    ]
    found = site.run(
        """const model = await load("net", { profile });
        return Promise.all(feeds.map((feed) => values(model.run(feed))));""",
        profile=name,
        feeds=[
            {name: {"data": x.ravel().tolist(), "shape": x.shape} for name, x in feed.items()}
            for feed in feeds
        ],
    )
    for actual, feed in zip(found, feeds, strict=True):
        assert_close(actual, model(feed).ravel(), tolerance_of(name))


@pytest.mark.parametrize("name", BOTH)
def test_a_state_starts_from_one_number_and_stays_on_the_device(site, export, name):
    sides = (range(1, 41), range(1, 51))
    model, folder = export(with_state, [(1, 3, *sides), (1, 3, *sides)])
    site.add(folder, "net")
    found = site.run(
        """const canvas = document.createElement("canvas"), results = [];
        const model = await load("net", { profile, canvas });
        for (const [width, height] of [[50, 40], [13, 22]]) {
            const x = new ImageData(new Uint8ClampedArray(4 * width * height).fill(255), width);
            const { state } = await model.run({ x, state: 0 }, { to: "tensor" });
            const to = { picture: "canvas", state: "array" };
            const next = await model.run({ x, state }, { to });
            results.push([[...next.state.data], pixelsOf(canvas), canvas.height, canvas.width]);
        }
        return results;""",
        profile=name,
    )
    for (state, pixels, *drawn), size in zip(found, [(40, 50), (22, 13)], strict=True):
        x = np.ones((1, 3, *size), np.float32)
        picture, wanted = model(x, model(x, 0)[1])
        assert_close(state, wanted.ravel())
        colours = np.reshape(pixels, (*drawn, 4))[..., :3] / 255
        assert_close(colours, picture[0].transpose(1, 2, 0), 0.003)


@pytest.mark.parametrize("name", BOTH)
def test_a_tensor_that_grows_feeds_the_next_run(site, export, name):
    _, folder = export(growing, [(1, 2, 256), (1, range(2, 33, 2), 256)])
    site.add(folder, "net")
    rows = normal(1, 2, 256)
    found = site.run(
        """const model = await load("net", { profile });
        let past = x;
        for (let i = 0; i < 3; i++) past = (await model.run({ x, past }, { to: "tensor" })).output;
        return [...(await past.read())];""",
        profile=name,
        x=rows,
    )
    assert_close(found, np.tile(rows, (1, 4, 1)).ravel(), 0)


def line_reader(x):
    return glconv.mean(conv(x, stride=4, size=4, padding=0).reshape(1, 2, 2, x.shape[3] // 4), 2)


def halved_if_large(x):
    return glconv.avg_pool2d(x, 2) if min(x.shape[2:]) > 16 else x + 1


def test_an_image_is_fitted_to_the_nearest_size(site, export):
    site.add(export(line_reader, [(1, 3, 8, range(16, 65, 8))], ["webgl2"])[1], "net")
    shapes = site.run(
        """const model = await load("net");
        const runs = [[43, 8], [88, 16], [2, 8], [900, 8]].map(
            (size) => model.run({ x: new ImageData(...size) }),
        );
        return (await Promise.all(runs)).map(({ output }) => output.shape[2] * 4);"""
    )
    assert shapes == [40, 48, 16, 64]


@pytest.mark.parametrize("name", BOTH)
def test_a_branch_on_the_size_is_followed(site, export, name):
    model, folder = export(halved_if_large, [(1, 3, range(2, 31), range(2, 31))])
    site.add(folder, "net")
    arrays = [normal(1, 3, *size) for size in [(16, 30), (17, 17), (30, 16), (30, 29)]]
    for x, (actual,) in zip(arrays, run_on_arrays(site, name, arrays), strict=True):
        assert_close(actual, glconv.compile(halved_if_large)(x))
    assert model(arrays[1]).shape == (1, 3, 8, 8)
