import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import glconv
from glconv.engine import memory_bound
from glconv.engine.tiling import Tiling
from tests.cli.conftest import save_model
from tests.support import assert_close, normal


def expected_output(path="x.npy"):
    return onnxruntime.InferenceSession("net.onnx").run(None, {"input": np.load(path)})[0]


@pytest.mark.parametrize(("profile", "tolerance"), [("webgl2", 1e-4), ("webgl1-mobile", 2e-2)])
def test_arrays_in_and_out(cli, profile, tolerance):
    found = cli.json("run", "net.onnx", "x.npy", "-o", "y.npy", "--profile", profile)
    assert_close(np.load("y.npy"), expected_output(), tolerance)
    assert (found["profile"], found["files"]) == (profile, ["y.npy"])
    assert found["outputs"][0]["max"] == np.load("y.npy").max()


@pytest.mark.parametrize(
    "inputs",
    [
        ["a.npy", "b.npy"],
        ["b=b.npy", "a=a.npy"],
        ["b.npy", "a=a.npy"],
        ["named.npz"],
        ["unnamed.npz"],
        ["a=named.npz", "b.npy"],
        ["a.npy", "only b=2.NPZ"],
    ],
    ids=" ".join,
)
def test_ways_to_give_several_inputs(cli, inputs):
    a, b = np.load("a.npy"), np.load("b.npy")
    np.savez("named.npz", b=b, a=a)
    np.savez_compressed("unnamed.npz", a, b)
    with open("only b=2.NPZ", "wb") as file:
        np.savez(file, b=np.asfortranarray(b, ">f8"))
    cli("run", "pair.onnx", *inputs, "-o", "all.npz", "-o", "gap=gap.npy")
    with np.load("all.npz") as saved:
        assert_close(saved["file"], a + b)
        assert_close(saved["gap"], a - b)
    assert_close(np.load("gap.npy"), a - b)


def test_a_vector_lists_its_largest_values_and_json_stays_strict(cli):
    np.save("a.npy", np.float32([[1, np.inf, 5, np.nan, 3, 2]]))
    np.save("b.npy", np.zeros((1, 6)))
    (total, _) = cli.json("run", "pair.onnx", "a.npy", "b.npy")["outputs"]
    assert [item["index"] for item in total["top"]] == [1, 2, 4, 5, 0]
    assert (total["top"][0]["value"], total["max"], total["not_finite"]) == ("Infinity", 5, 2)
    assert "1: inf, 2: 5, 4: 3" in cli("run", "pair.onnx", "a.npy", "b.npy").stdout


def test_an_overflow_names_the_option_that_cures_it(cli):
    command = ["run", "net.onnx", "huge.npy", "--profile", "webgl2-mobile", "-o", "y.npy"]
    message = cli.error(*command)
    assert "'hidden' overflows" in message and "--samples" in message
    assert not Path("y.npy").exists()
    cli(*command, "--samples", "huge.npy", "--samples", "input=x.npy")
    assert_close(np.load("y.npy"), expected_output("huge.npy"), 2e-2)


def test_values_that_shape_the_graph_come_from_a_file(cli):
    graph = "(float[2, 6] x, int64[2] to) => (float[r, c] y) { y = Reshape(x, to) }"
    save_model("reshape.onnx", graph)
    np.save("to.npy", [4, 3])
    assert cli.json("run", "reshape.onnx", "a.npy", "to.npy")["outputs"][0]["shape"] == [4, 3]
    assert "['to'] shape the graph" in cli.error("show", "reshape.onnx")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("net.onnx", "no file is given for the inputs ['input']"),
        ("net.onnx lost.npy", "there is no file lost.npy"),
        ("hf://some/model lost.jpg", "there is no file lost.jpg"),
        ("net.onnx image=x.npy", "the model's inputs are ['input']"),
        ("net.onnx a.npy", "must have shape (batch, 3, height, width), not (2, 6)"),
        ("net.onnx x.npy x.npy", "no input is left for x.npy"),
        ("net.onnx input=x.npy input=x.npy", "'input' is given twice"),
        ("net.onnx x.npy --shape 1x3x8x8", "must have shape (1, 3, 8, 8)"),
        ("net.onnx x.npy --shape image=1x3x8x8", "--shape must name one of the inputs"),
        ("net.onnx x.npy --profile webgl3", "unknown profile 'webgl3'"),
        ("net.onnx x.npy --mean 0.5", "are for images"),
        ("net.onnx x.npy --profile all", "takes one --profile"),
        ("net.onnx x.npy --tuning x.npy", "cannot read the tuning file"),
        ("net.onnx cut.npy", "cannot read arrays from cut.npy"),
        ("net.onnx cut.npz", "cannot read arrays from cut.npz"),
        ("net.onnx empty.npy", "cannot read arrays from empty.npy"),
        ("net.onnx pickled.npy", "holds Python objects, or is no NumPy file"),
        ("net.onnx words.npy", "must hold real numbers"),
        ("net.onnx net.onnx", "is no image"),
        ("x.npy x.npy", "but a NumPy array: give the model's file first"),
        ("pair.onnx others.npz", "holds ['a', 'c'], but the model's inputs are ['a', 'b']"),
        ("pair.onnx a.npy b.npy -o y.npy", "y.npy holds one output"),
        ("net.onnx x.npy -o y.txt", "must end in .npy or .npz or .png"),
        ("net.onnx x.npy -o lost/y.npy", "there is no folder lost"),
        ("net.onnx x.npy -o y.npy -o ./y.npy", "names y.npy twice"),
    ],
)
def test_a_mistake_gets_a_message(cli, arguments, cause):
    np.savez("others.npz", a=[1], c=[2])
    np.save("words.npy", ["one"])
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:200])
    Path("cut.npz").write_bytes(Path("others.npz").read_bytes()[:200])
    Path("pickled.npy").write_bytes(pickle.dumps([1]))
    Path("empty.npy").touch()
    before = set(os.listdir())
    assert cause in cli.error("run", *arguments.split())
    assert cause in cli.json("run", *arguments.split(), status=1)["error"]
    assert set(os.listdir()) == before


@pytest.mark.parametrize("option", ["--shape=big", "--mean=red", "--scale=nan", "--output-range=1"])
def test_a_malformed_option_is_a_usage_error(cli, option):
    assert option.partition("=")[0] in cli.error("run", "net.onnx", "x.npy", option, status=2)


@pytest.mark.parametrize("output", ["x.npy", "./x.npy", "link.npy", "huge.npy"])
def test_an_input_is_never_overwritten(cli, output):
    Path("link.npy").symlink_to("x.npy")
    before = Path(output).read_bytes()
    message = cli.error("run", "net.onnx", "input=x.npy", "--samples", "huge.npy", "-o", output)
    assert "is an input of this command" in message
    assert Path(output).read_bytes() == before


def test_if_one_output_fails_no_file_changes(cli):
    Path("all.npz").write_text("earlier")
    before = set(os.listdir())
    message = cli.error("run", "pair.onnx", "a.npy", "b.npy", "-o", "all.npz", "-o", "gap=gap.png")
    assert "is not one image" in message
    assert (Path("all.npz").read_text(), set(os.listdir())) == ("earlier", before)


def test_as_a_process_results_go_to_stdout_and_progress_to_stderr(cli):
    command = [sys.executable, "-m", "glconv", "run", "net.onnx", "x.npy"]
    ascii_only = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*command, "-o", "é.npy"], capture_output=True, text=True, env=ascii_only)
    assert (done.returncode, "1x4x12x10" in done.stdout) == (0, True), done.stderr
    assert "Running on webgl2" in done.stderr and "Running" not in done.stdout
    assert_close(np.load("é.npy"), expected_output())


def test_starting_up_imports_nothing_heavy():
    script = "import sys, glconv.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "glconv.cli" in loaded
    assert not {"onnx", "PIL", "matplotlib", "playwright", "rich", "pytest"} & set(loaded)


def test_a_large_image_runs_in_tiles(cli, monkeypatch):
    x, tiles, run = normal(1, 3, 400, 530), [], Tiling.run
    np.save("large.npy", x)
    wanted = glconv.compile("net.onnx")(x)
    monkeypatch.setattr(memory_bound, "MAX_WHOLE_BYTES", 4 * 2**20)
    monkeypatch.setattr(Tiling, "run", lambda self, *call: tiles.append(self) or run(self, *call))
    cli("run", "net.onnx", "large.npy", "--shape", "1x3x400x530", "-o", "y.npy")
    assert len(tiles) == 1
    assert_close(np.load("y.npy"), wanted)
