"""Every command takes TFLite and TensorFlow.js models."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import assert_close, normal
from tests.tfjs import models as tfjs
from tests.tflite import models as tflite

WEIGHTS = normal(5, 3)


@pytest.fixture(params=["tflite", "tfjs"])
def model(request, cli):
    """A 1x1 convolution named `hidden` and a ReLU, on an image with its channels last."""
    image = normal(1, 6, 7, 3)
    if request.param == "tfjs":
        m = tfjs.Builder()
        operands = [m.input(image, "image"), WEIGHTS.T.reshape(1, 1, 3, 5)]
        m.op("Relu", [m.op("Conv2D", operands, "hidden", padding="SAME", strides=[1] * 4)])
        return m.save(Path())
    m = tflite.Builder()
    operands = [m.input(image, name="image"), WEIGHTS.reshape(5, 1, 1, 3)]
    hidden = m.op("CONV_2D", operands, tflite.conv_options())
    m[hidden].name = "hidden"
    Path("net.tflite").write_bytes(m.finish(m.op("RELU", [hidden])))
    return "net.tflite"


def test_run_feeds_an_image_and_cuts_the_model(cli, model):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 7, 3), np.uint8)
    Image.fromarray(pixels).save("photo.png")
    hidden = pixels[None] / 255 @ WEIGHTS.T
    cli("run", model, "photo.png", "-o", "y.npy")
    assert_close(np.load("y.npy"), np.maximum(hidden, 0))
    cli("run", model, "photo.png", "--outputs", "hidden", "-o", "y.npy")
    assert_close(np.load("y.npy"), hidden)
    assert "no tensor of the model" in cli.error("run", model, "photo.png", "--outputs", "other")


def test_the_other_commands(cli, model):
    (image,) = cli.json("info", model)["model"]["inputs"]
    assert (image["name"], image["shape"]) == ("image", [1, 6, 7, 3])
    assert cli.json("compare", model, "--profile", "webgl2,webgl1-mobile")["ok"]
    assert cli.json("bench", model, "--runs", "1")
    assert "1 passes" in cli("show", model).stdout
    cli("export", model, "site")
    assert Path("site/index.html").exists()


def test_a_saved_model_is_named(cli):
    Path("saved").mkdir()
    Path("saved/saved_model.pb").touch()
    assert "SavedModel: convert it" in cli.error("run", "saved")
