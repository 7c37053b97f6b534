"""A local network gives the same result in tiles as whole, and any other is never tiled."""

import numpy as np
import onnxruntime
import pytest

import glconv
from glconv.engine import memory_bound
from glconv.engine.tiling import Tiler
from glconv.engine.variants import Sizes
from glconv.graph.locality import Locality, NotLocal
from glconv.reference import interpreter
from tests.onnx.models import parse
from tests.support import assert_close, normal


def conv(x, outputs=2, size=3, padding="same", **options):
    weight = normal(outputs, x.shape[1], size, size) / size
    return glconv.conv2d(x, weight, padding=padding, activation="tanh", **options)


def shuffled(x, scale):
    n, c, h, w = x.shape
    y = x.reshape(n, -1, scale, scale, h, w).transpose(0, 1, 4, 2, 5, 3)
    return y.reshape(n, c // scale**2, h * scale, w * scale)


def unet(x):
    down = conv(glconv.max_pool2d(conv(conv(x, stride=2)), 2, ceil_mode=True), dilation=3)
    up = glconv.conv_transpose2d(down, normal(2, 2, 4, 4), stride=2, padding="same")
    up = glconv.interpolate(up, scale_factor=2, mode="bilinear")
    return conv(glconv.concat([up[..., : x.shape[2], : x.shape[3]], x], 1)), down


def unshuffled(x):
    x = glconv.pad(x, (0, x.shape[3] % 2, 0, x.shape[2] % 2), "reflect")
    n, c, h, w = x.shape
    y = x.reshape(n, c, h // 2, 2, w // 2, 2).transpose(0, 1, 3, 5, 2, 4)
    return conv(y.reshape(n, 4 * c, h // 2, w // 2))


def channel_mixer(x):
    y = conv(x).transpose(0, 2, 3, 1) @ normal(2, 5)
    return glconv.softmax(y - glconv.mean(y, -1, keepdim=True))


LOCAL = {
    "upscaler": lambda x: shuffled(conv(conv(x), 18), 3) + glconv.interpolate(x, scale_factor=3),
    "unpadded": lambda x: conv(conv(x, size=5, padding=0), padding=0, stride=3),
    "reflected": lambda x: conv(glconv.pad(x, (4, 1, 0, 7), "reflect"), size=5, padding=0),
    "averaged": lambda x: glconv.avg_pool2d(x, 5, 1, 2, count_include_pad=False),
    "bicubic": lambda x: glconv.interpolate(x, scale_factor=2, mode="bicubic"),
    "antialiased": lambda x: glconv.interpolate(x, None, 0.25, "bilinear", antialias=True),
    "strided slices": lambda x: x[..., 1::2, ::4] * 2,
    "sideways": lambda x: conv(x.transpose(0, 1, 3, 2)),
    "unet": unet,
    "unshuffled": unshuffled,
    "channel mixer": channel_mixer,
}


def in_reference(network, feeds):
    return outputs_of(network.graph({name: x.shape for name, x in feeds.items()}, {}), feeds)


def outputs_of(graph, feeds):
    return dict(zip(graph.outputs, interpreter.outputs(graph, feeds), strict=True))


@pytest.mark.parametrize("size", [(301, 418), (40, 903)])
@pytest.mark.parametrize("function", LOCAL.values(), ids=LOCAL)
def test_tiles_give_the_whole_images_result(function, size):
    network, feeds = glconv.compile(function).network, {"x": normal(1, 2, *size)}
    tiling = Tiler(network, Sizes({"x": feeds["x"].shape}, {})).tiling(pixels=140**2)
    assert np.prod(tiling.tile.shapes["x"][2:]) <= 140**2
    tiled = tiling.run(feeds, lambda tile: outputs_of(tiling.tile.graph, tile))
    for name, wanted in in_reference(network, feeds).items():
        assert_close(tiled[name], wanted, 1e-12)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x - glconv.mean(x, (2, 3), keepdim=True), "'reduce_1'.*whole image"),
        (lambda x: glconv.softmax(x, 3), "whole image"),
        (lambda x: x @ np.ones((x.shape[3], 3)), "too few sizes"),
        (lambda x: x / x.shape[2], "distant pixels"),
        (lambda x: x + np.linspace(0, 1, x.shape[3]), "too few sizes"),
        (lambda x: x[..., ::-1], "distant pixels"),
        (lambda x: x - x[..., :1, :], "whole image"),
        (lambda x: conv(glconv.pad(x, (1, 1, 1, 1), "circular"), padding=0), "distant pixels"),
        (lambda x: glconv.interpolate(x, None, 2, "bilinear", True), "distant pixels"),
        (lambda x: glconv.interpolate(x, (32, 32)), "whole image"),
        (lambda x: conv(x, dilation=100), "distant pixels"),
        (lambda x: x.reshape(1, 2, 301, 418), "reshape.*whole image"),
        (glconv.kernel("return read_x(n, c, 0, 0);"), "kernel.*whole image"),
    ],
)
def test_what_is_not_local_is_found_out(function, reason):
    network = glconv.compile(function).network
    with pytest.raises(NotLocal, match=reason):
        Tiler(network, Sizes({"x": (1, 2, 301, 418)}, {})).tiling(pixels=140**2)


def test_an_onnx_upscaler_stays_within_the_bound(gl_profile, pytestconfig, monkeypatch):
    monkeypatch.setattr(memory_bound, "MAX_WHOLE_BYTES", 8 * 2**20)
    source = parse(
        """main (uint8[N,H,W,3] x, float[N,H,W,1] mask, float gain) => (y) {
            floats = Cast <to = 1> (x)
            masked = Mul (floats, mask)
            planes = Transpose <perm = [0,3,1,2]> (masked)
            hidden = Conv <pads = [1,1,1,1]> (planes, first)
            active = Tanh (hidden)
            blocks = Conv <pads = [1,1,1,1]> (active, second)
            large = DepthToSpace <blocksize = 2> (blocks)
            y = Mul (large, gain)
        }""",
        first=normal(6, 3, 3, 3) / 1000,
        second=normal(4, 6, 3, 3),
    )
    pixels = np.random.default_rng(0).integers(0, 256, (1, 523, 610, 3), np.uint8)
    feeds = {"x": pixels, "mask": normal(1, 523, 610, 1), "gain": np.array(2, np.float32)}
    (wanted,) = onnxruntime.InferenceSession(source.SerializeToString()).run(None, feeds)
    with glconv.Device(gl_profile, index=pytestconfig.getoption("gl_index")) as device:
        model = glconv.compile(source, device=device)
        assert_close(model(feeds), wanted, device.profile.tolerance)
        assert model.plan.inputs[0].shape[1] < 523
        assert model.plan.texture_bytes < 5 * 2**20


def test_an_image_past_the_limits_compiles_if_it_can_be_tiled():
    shape = (1, 3, 3000, 4000)
    model = glconv.compile(lambda x: shuffled(conv(conv(x, 64), 12), 2), shapes=[shape])
    assert model.get_outputs()[0].shape == [1, 3, 6000, 8000]
    assert model.plan.texture_bytes < 512 * 2**20
    with pytest.raises(glconv.LimitError, match=r"too large.*cannot run in tiles.*'reduce_1'"):
        glconv.compile(lambda x: glconv.mean(conv(x, 64)), shapes=[shape])


def blurred(x, shorter=None):
    radius = (shorter or min(x.shape[2:])) // 100
    return glconv.avg_pool2d(conv(conv(x, 16)), 2 * radius + 1, 1, radius)


def test_tiles_keep_what_the_whole_images_size_decided(monkeypatch):
    x = normal(1, 2, 400, 410)
    wanted = glconv.compile(lambda x: blurred(x, 400))(x)
    monkeypatch.setattr(memory_bound, "MAX_WHOLE_BYTES", 8 * 2**20)
    model = glconv.compile(blurred)
    assert_close(model(x), wanted)
    assert model.plan.inputs[0].shape[2] < 400


def test_compare_sees_a_wrong_tile(monkeypatch):
    monkeypatch.setattr(memory_bound, "MAX_WHOLE_BYTES", 8 * 2**20)
    monkeypatch.setattr(Locality, "_windowed", lambda *_: (0, 0))
    assert not glconv.compile(blurred).compare(normal(1, 2, 400, 410)).ok
