"""info, show, compare, bench and export."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import glconv
from glconv import limits
from glconv.web import CAPABILITY_PAGE
from glconv.webgl.runtime import contexts
from tests.cli.conftest import save_identity

SHAPE = ["--shape", "1x3x12x10"]


def compiled(profile="webgl2", **options):
    return glconv.compile("net.onnx", shapes=[(1, 3, 12, 10)], device=profile, **options)


@pytest.fixture
def no_driver(monkeypatch):
    def refuse(*arguments):
        raise glconv.DeviceError("no GL context can be made")

    monkeypatch.setattr(contexts, "create", refuse)


def test_info_shows_the_driver_and_the_profiles(cli, device):
    found = cli.json("info")
    assert found["driver"]["renderer"] == device.renderer
    assert [glconv.Profile(**fields) for fields in found["profiles"]] == [*glconv.PROFILES.values()]
    assert all(text in cli("info").stdout for text in [device.renderer, *glconv.PROFILES])


def test_info_counts_what_a_model_needs_on_each_profile(cli):
    fits = cli.json("info", "net.onnx", *SHAPE)["model"]["profiles"]
    assert [fit["profile"] for fit in fits] == [*glconv.PROFILES]
    for fit in fits:
        plan = compiled(fit["profile"]).plan
        needs = (len(plan.passes), len(plan.programs), plan.texture_bytes)
        assert (fit["draws"], fit["programs"], fit["texture_bytes"]) == needs
    assert "batchx3xheightxwidth" in cli("info", "net.onnx", "x.npy").stdout


def test_info_says_why_a_model_does_not_fit(cli, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STORAGE_BYTES", 100)
    assert "no: " in cli("info", "net.onnx", *SHAPE, status=1).stdout
    fit = cli.json("info", "net.onnx", *SHAPE, status=1)["model"]["profiles"][0]
    assert not fit["fits"] and "too large" in fit["reason"]


def test_an_open_batch_is_one_and_other_open_sizes_are_asked_for(cli):
    assert cli.json("info", "pair.onnx")["model"]["inputs"][0]["compiled"] == [1, 6]
    assert "--shape input=?x3x?x?" in cli.error("info", "net.onnx")


def test_a_capability_report_is_a_profile(cli):
    cli("info", "--capability-page", "page.html")
    assert Path("page.html").read_bytes() == CAPABILITY_PAGE.read_bytes()
    phone = glconv.PROFILES["webgl1"].derive(name="my phone", max_texture_size=64)
    Path("a, b.json").write_text(json.dumps(dataclasses.asdict(phone)))
    found = cli.json("compare", "net.onnx", "x.npy", "--profile", "a, b.json")
    assert [(r["profile"], r["ok"]) for r in found["reports"]] == [("my phone", True)]


def test_without_a_driver_only_what_runs_fails(cli, no_driver):
    assert "no GL context" in cli("info", status=1).stdout
    assert "no GL context" in cli.error("run", "net.onnx", "x.npy")
    assert "hidden" in cli("show", "net.onnx", *SHAPE).stdout


def test_show_lists_the_passes_and_prints_the_shaders_unchanged(cli):
    passes = compiled("webgl1").plan.passes
    command = ["show", "net.onnx", *SHAPE, "--profile", "webgl1"]
    assert all(step.description in cli(*command).stdout for step in passes[:2])
    assert cli(*command, "--pass", 0).stdout == passes[0].source
    assert passes[-1].source in cli(*command, "--layer", "output").stdout
    shown = cli.json(*command, "--glsl")["passes"]
    assert [item["source"] for item in shown] == [step.source for step in passes]
    assert "there is no pass 99" in cli.error(*command, "--pass", 99)
    assert "no pass draws a layer 'raw'" in cli.error(*command, "--layer", "raw")


def test_show_highlights_on_a_terminal(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "mvec4\x1b[0m" in cli("show", "net.onnx", *SHAPE, "--pass", 0).stdout


def test_compare_passes_on_every_profile(cli):
    found = cli.json("compare", "net.onnx", *SHAPE, "--profile", "all")
    assert (found["ok"], found["noise"]) == (True, ["input"])
    assert [report["profile"] for report in found["reports"]] == [*glconv.PROFILES]
    assert [layer["name"] for layer in found["reports"][0]["layers"]] == ["hidden", "output"]
    assert "DIVERGES" in cli("compare", "net.onnx", "x.npy", "--tolerance", 0, status=1).stdout


def test_compare_names_the_first_layer_that_diverges(cli):
    command = ["compare", "net.onnx", "huge.npy", "--profile", "webgl2,webgl2-mobile"]
    text = cli(*command, "--html", "report.html", status=1).stdout
    assert "the first layer that diverges is 'hidden'" in text
    page = Path("report.html").read_text()
    assert page.count("data:image/png") == 6 and "DIVERGES" in page
    reports = cli.json(*command, status=1)["reports"]
    assert [report["first_divergence"] for report in reports] == [None, "hidden"]
    assert cli.json(*command, "--samples", "huge.npy")["ok"]


def test_compare_in_a_browser(cli):
    command = ["compare", "net.onnx", "--browser", "huge.npy", "--profile", "webgl2,webgl1-mobile"]
    reports = cli.json(*command, status=1)["reports"]
    assert [report["first_divergence"] for report in reports] == [None, "hidden"]
    assert "ANGLE" in reports[0]["renderer"]
    (report,) = cli.json("compare", "net.onnx", "huge.npy", "--browser", "webkit")["reports"]
    assert report["ok"] and report["renderer"] == "WebKit" and len(report["layers"]) > 1


@pytest.mark.parametrize("command", ["show", "compare --html report.html", "bench --runs 1"])
def test_a_name_stays_text(cli, command):
    name = "[bold]:cat:</td><script>\x1b[2J"
    model = onnx.load("net.onnx")
    model.graph.node[1].output[0] = model.graph.node[2].input[0] = name
    onnx.save(model, "net.onnx")
    text = cli(*command.split(), "net.onnx", "x.npy").stdout
    assert r"[bold]:cat:</td><script>\x1b[2J" in text
    assert all("<script>" not in page.read_text() for page in Path().glob("*.html"))


def test_bench_times_every_layer(cli):
    found = cli.json("bench", "net.onnx", *SHAPE, "--runs", 2)
    assert (found["runs"], found["tuned"]) == (2, None)
    assert [layer["name"] for layer in found["layers"]] == ["hidden", "output"]
    assert min(found[key] for key in ["compile", "first_run", "steady", "draws"]) > 0


def test_bench_saves_a_tuning_file_that_other_commands_use(cli, device):
    cli("bench", "net.onnx", *SHAPE, "--runs", 1, "--candidates", 1, "--tune")
    tuning, ranked = glconv.Tuning.load("tuning.json"), compiled().plan.schedules
    assert (tuning.renderer, tuning.schedules.keys()) == (device.renderer, {*map(str, ranked)})

    job, (*_, last) = next(iter(ranked.items()))
    glconv.Tuning({job: last}).save("tuning.json")
    tuned = [*SHAPE, "--tuning", "tuning.json"]
    assert f"{job}, {last}" in cli("show", "net.onnx", *tuned).stdout
    cli("export", "net.onnx", "site", *tuned)
    assert f"{job}, {last}" in Path("site/model.json").read_text()
    assert "is an input" in cli.error("bench", "net.onnx", *tuned, "--tune", "tuning.json")


def test_export_writes_what_the_library_writes(cli):
    sizes = [(1, 3, 12, 10), (1, 3, 6, 8)]
    options = "--weights float16 --mean 0.5 --std 0.25 --scale 2 --output-range -1,1"
    options += " --profile webgl2 --profile webgl1 --shape 1x3x12x10 --shape input=1,3,6,8"
    found = cli.json("export", "net.onnx", "my site", "x.npy", *options.split())
    glconv.compile("net.onnx").export(
        "expected",
        profiles=["webgl2", "webgl1"],
        shapes=sizes,
        weights="float16",
        sample=np.load("x.npy"),
        mean=0.5,
        std=0.125,
        output_range=(-1, 1),
    )
    assert len(found["variants"]) == 4 and found["weight_error"] > 0
    for path in Path("expected").iterdir():
        assert Path("my site", path.name).read_bytes() == path.read_bytes()


def test_export_hands_image_rules_and_labels_to_the_page(cli):
    Path("labels.txt").write_bytes("\r\ncat\r\nüber dog\r\nfox\r\nhen\r\n".encode("utf-8-sig"))
    options = ["--bgr", "--fit", "contain", "--fill", "0.5", "--labels", "labels.txt"]
    cli("export", "net.onnx", "site", "x.npy", *options)
    manifest = json.loads(Path("site/model.json").read_text())
    image = manifest["profiles"][0]["variants"][0]["inputs"][0]["image"]
    assert (image["bgr"], image["fit"], image["fill"]) == (True, "contain", [0.5])
    assert manifest["labels"] == ["cat", "über dog", "fox", "hen"]


def test_export_for_any_size_says_which_sizes_run(cli):
    save_identity("n, 3, h, w")
    found = cli.json("export", "same.onnx", "site", "--max-size", "20", "30")
    assert found["sizes_taken"] == "the model takes x[2] = 1..16384; x[3] = 1..16384"
    assert found["variants"][0]["shapes"] == {"x": [1, 3, 20, 30]}


def test_a_shape_may_have_ranges(cli):
    save_identity("n, 3, h, w")
    found = cli.json("export", "same.onnx", "site", "--shape", "1..2x3x8x8..64:8")
    assert found["sizes_taken"] == "the model takes x[0] = 1 or 2; x[3] = 8..64:8"
    lines = "--shape", "1x3x8x8..64:8"
    assert cli.json("info", "same.onnx", *lines)["model"]["inputs"][0]["compiled"][3] == "8..64:8"
    Image.new("RGB", (45, 16)).save("line.png")
    cli("run", "same.onnx", "line.png", *lines, "-o", "line.npy")
    assert np.load("line.npy").shape == (1, 3, 8, 24)


def test_the_tolerance_decides_which_weights_are_rounded(cli):
    command = ["export", "net.onnx", "site", "x.npy", "--profile", "webgl2", "--weights", "int8"]
    assert cli.json(*command, "--weight-tolerance", "1")["wider_weights"] == 0
    assert cli.json(*command, "--weight-tolerance", "1e-6")["weight_error"] == 0
    assert "must be positive" in cli.error(*command, "--weight-tolerance", "0")


def test_a_failed_export_writes_nothing(cli):
    command = ["export", "net.onnx", "site", "huge.npy", "--profile", "webgl1-mobile"]
    assert "divide it by 255" in cli.error(*command, "--fill", "114")
    assert "open sizes" in cli.error("export", "net.onnx", "site")
    assert not Path("site").exists()
    assert "webgl1-mobile" in cli(*command).stdout
