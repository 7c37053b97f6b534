"""A model's own preprocessing serves pages and commands alike, and options override it."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import glconv
from tests.browsers import add_folder, in_every_engine
from tests.cli.conftest import Cli
from tests.hub.conftest import MEAN, PROCESSOR, STD
from tests.support import assert_close

BICUBIC, BILINEAR = Image.Resampling.BICUBIC, Image.Resampling.BILINEAR
SEE = """async ([profile, feeds]) => {
    const { load } = await import("./site/glconv.js"), model = await load("./site/", { profile });
    const found = [];
    for (const [src, settings] of feeds) {
        const data = Object.assign(new Image(), { src });
        await data.decode();
        const { seen } = await model.run({ pixel_values: { data, ...settings } });
        found.push([seen, model.mapToSource("pixel_values", { data, ...settings })([0, 0])]);
    }
    return found;
}"""


def noise(width, height):
    pixels = np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)
    return Image.fromarray(pixels)


def padded(image, colour):
    canvas = Image.new("RGB", (14, 12), colour)
    canvas.paste(image)
    return canvas


WIDE, TALL, SMALL = noise(101, 60), noise(40, 73), noise(7, 5)
# A photo, the settings of a page, the same as options, and what the model must see.
CASES = [
    (WIDE, {}, "", WIDE.resize((26, 16), BICUBIC).crop((6, 2, 20, 14))),
    (TALL, {}, "", TALL.resize((16, 29), BICUBIC).crop((1, 8, 15, 20))),
    (SMALL, {}, "", SMALL.resize((22, 16), BICUBIC).crop((4, 2, 18, 14))),
    (WIDE, {"fit": "stretch"}, "--fit stretch", WIDE.resize((14, 12), BICUBIC)),
    (
        TALL,
        {"filter": "bilinear", "centerCrop": 0.8, "align": "center-even"},
        "--filter bilinear --center-crop 0.8 --align center-even",
        TALL.resize((18, 32), BILINEAR).crop((2, 10, 16, 22)),
    ),
    (
        WIDE,
        {"centerCrop": 1, "align": "center-even"},
        "--center-crop 1 --align center-even",
        WIDE.resize((20, 12), BICUBIC).crop((3, 0, 17, 12)),
    ),
    (
        noise(17, 12),
        {"centerCrop": 1, "align": "center-even"},
        "--center-crop 1 --align center-even",
        noise(17, 12).crop((2, 0, 16, 12)),
    ),
    (
        WIDE,
        {"fit": "contain", "align": "top-left", "fill": 0.2},
        "--fit contain --align top-left --fill 0.2",
        padded(WIDE.resize((14, 8), BICUBIC), (51, 51, 51)),
    ),
]


def assert_sees(seen, image):
    """They are Pillow's very bytes, but for a few sums that lie at a half."""
    colours = np.reshape(seen, (3, image.height, image.width)).transpose(1, 2, 0) * STD + MEAN
    errors = np.abs(colours * 255 - np.asarray(image))
    assert errors.max() < 1.01 and np.mean(errors > 0.01) < 0.02


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cli()


@pytest.mark.parametrize("case", CASES)
def test_the_command_line_feeds_a_photo_as_the_config_says(cli, repository, case):
    photo, _, options, wanted = case
    photo.save("photo.png")
    cli("run", repository, "photo.png", *options.split(), "-o", "seen=seen.npy")
    assert_sees(np.load("seen.npy"), wanted)


def seen_in_page(tab, profile_name, folder, feeds):
    add_folder(tab, folder, "site")
    for n, (photo, _) in enumerate(feeds):
        photo.save(folder / "photo.png")
        tab.files[f"{n}.png"] = (folder / "photo.png").read_bytes()
    return tab.evaluate(SEE, [profile_name, [[f"{n}.png", x] for n, (_, x) in enumerate(feeds)]])


@in_every_engine
def test_a_page_feeds_a_photo_as_the_config_says(tab, profile_name, repository, tmp_path):
    glconv.compile(repository).export(tmp_path / "site", profiles=[profile_name])
    found = seen_in_page(tab, profile_name, tmp_path / "site", [case[:2] for case in CASES])
    for (seen, _), case in zip(found, CASES, strict=True):
        assert_sees(seen["data"], case[-1])
    np.testing.assert_allclose(found[0][1], [6 * 101 / 26, 2 * 60 / 16])


@pytest.mark.parametrize(("engine", "profile_name"), [("chromium", "webgl2")])
@pytest.mark.parametrize(
    ("longest", "sizes"),
    [
        (20, [(16, 12), (12, 18), (20, 11), (14, 12), (4, 20)]),
        (None, [(16, 12), (12, 18), (21, 12), (16, 12), (12, 21)]),  # the nearest usual ones
    ],
)
def test_a_size_that_follows_the_photo(
    tab, profile_name, cli, repository, tmp_path, longest, sizes
):
    config = {**PROCESSOR, "do_center_crop": False}
    config["size"] = {"shortest_edge": 12, "longest_edge": longest}
    (repository / "preprocessor_config.json").write_text(json.dumps(config))
    shapes = [(80, 60), (40, 60), (160, 90), (70, 60), (9, 50)]
    photos = [(noise(*own), size) for own, size in zip(shapes, sizes, strict=True)]
    said = cli("export", repository, "site", "--profile", profile_name).stdout
    assert "size shortest edge 12" in said
    found = seen_in_page(tab, profile_name, tmp_path / "site", [(x, {}) for x, _ in photos])
    for (seen, _), (photo, size) in zip(found, photos, strict=True):
        assert seen["shape"] == [1, 3, *size[::-1]]
        narrow = photo.resize((size[0], photo.height), BICUBIC)  # or Pillow may start with columns
        assert_sees(seen["data"], narrow.resize(size, BICUBIC))
    noise(70, 60).save("photo.png")
    cli("run", repository, "photo.png", "-o", "seen=seen.npy")
    assert_sees(np.load("seen.npy"), noise(70, 60).resize((14, 12), BICUBIC))


@pytest.mark.parametrize(("engine", "profile_name"), [("chromium", "webgl2")])
def test_any_model_can_ask_for_bicubic_and_a_centre_crop(tab, profile_name, cli, repository):
    """It is then resized in floats, so the reference is Pillow's resize of floats."""
    planes = (Image.fromarray(x) for x in np.asarray(WIDE, np.float32).transpose(2, 0, 1) / 255)
    wanted = np.clip([x.resize((26, 16), BICUBIC).crop((7, 2, 19, 14)) for x in planes], 0, 1)
    file, options = repository / "onnx/model.onnx", ["--shape", "1x3x12x12", "--fit", "cover"]
    options += ["--filter", "bicubic", "--center-crop", "0.75"]
    WIDE.save("photo.png")
    cli("run", file, "photo.png", *options, "-o", "seen=seen.npy")
    assert_close(np.load("seen.npy")[0], wanted)
    cli("export", file, "site", *options, "--profile", profile_name)
    ((seen, _),) = seen_in_page(tab, profile_name, Path("site"), [(WIDE, {})])
    assert_close(np.reshape(seen["data"], wanted.shape), wanted)


def test_info_and_export_say_what_is_used_and_where_it_comes_from(cli, repository):
    own = "size 12x14, fit cover, center_crop 0.75,0.875, filter bicubic, mean 0.485,0.456,0.406"
    said = cli("info", repository, "--profile", "webgl2", "--std", "0.5").stdout
    assert f"pixel_values: {own} (from preprocessor_config.json); std 0.5 (as given)" in said
    assert "logits: 3 labels (from config.json)" in said
    said = cli("export", repository, "site", "--profile", "webgl2").stdout
    assert f"{own}, std 0.229,0.224,0.225 (from preprocessor_config.json)" in said
    assert "3 labels (from config.json)" in said
    Image.new("RGB", (5, 5), "lime").save("photo.png")
    assert cli.json("run", repository, "photo.png")["outputs"][0]["top"][0]["label"] == "green"


def test_ranges_override_a_fixed_size(cli, repository):
    options = ["--shape", "1x3x4..64x4..64", "--profile", "webgl2"]
    assert "pixel_values: fit cover" in cli("info", repository, *options).stdout
    TALL.crop((0, 0, 40, 50)).save("photo.png")
    assert cli.json("run", repository, "photo.png", *options)["outputs"][1]["shape"][2:] == [50, 40]


def test_an_option_overrides_only_its_own_setting(repository, tmp_path):
    model = glconv.compile(repository, shapes=[(1, 3, 6, 7)])
    exported = model.export(tmp_path / "site", profiles=["webgl2"], mean=0, labels=list("xyz"))
    manifest = json.loads((tmp_path / "site/model.json").read_text())
    image = manifest["profiles"][0]["variants"][0]["inputs"][0]["image"]
    assert (image["mean"], image["std"], image["fit"]) == ([0], STD, "cover")
    assert manifest["labels"] == list("xyz")
    assert "12x14" not in str(exported) and "from config.json" not in str(exported)


@pytest.mark.parametrize(
    "options", [{"filter": "cubic"}, {"align": "left"}, {"center_crop": 0}, {"center_crop": 224}]
)
def test_a_wrong_setting_is_named(repository, tmp_path, options):
    with pytest.raises(glconv.ArgumentError, match=next(iter(options))):
        glconv.compile(repository).export(tmp_path / "site", **options)
