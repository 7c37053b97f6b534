"""Weights ship in the type that they came in, and the page makes the constants from them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper

import glconv
from glconv.webgl.formats import FLOAT32
from glconv.webgl.layout import TextureLayout
from tests.onnx.models import parse
from tests.onnx.test_blockwise import ROWS, in_codes, table
from tests.support import assert_close, normal
from tests.web.site import manifest_of
from tests.web.test_web_export import weight_bytes

# This is large enough for Winograd's algorithm, and 4 divides neither count of channels.
X, W = normal(1, 53, 24, 28), normal(50, 53, 3, 3) / 20
Q = np.rint(W * 500).clip(-127, 127).astype(np.int8)
NORM = {name: abs(normal(50, seed=n)) + 0.5 for n, name in enumerate(("s", "b", "m", "v"))}
BFLOAT = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)
SCALES = abs(normal(50)) / 500

# Each has the nodes that give the weights `w`, their initializers, and the bytes of a weight.
SOURCES = {
    "float32": ("", {"w": W}, 4),
    "float16": ("w = Cast <to = 1> (h)", {"h": W.astype(np.float16)}, 2),
    "bfloat16": ("w = Cast <to = 1> (h)", {"h": W.astype(BFLOAT)}, 2),
    "int8": ("w = DequantizeLinear <axis = 0> (q, k)", {"q": Q, "k": SCALES}, 1),
    "int4": ("w = DequantizeLinear <axis = 0> (q, k)", {"q": Q // 16, "k": SCALES * 16}, 0.5),
    "uint4": (
        "w = DequantizeLinear(q, k, z)",
        {"q": (Q // 16 + 8).astype(np.uint8), "k": np.float32(0.03), "z": np.uint8(8)},
        0.5,
    ),
    "uint8, transposed": (
        "t = DequantizeLinear(q, k, z)  w = Transpose <perm = [3, 2, 1, 0]> (t)",
        {"q": Q.T.view(np.uint8) + 128, "k": np.float32(0.002), "z": np.uint8(128)},
        1,
    ),
    "int16, sliced and joined": (
        "f = Cast <to = 1> (q)  t = Mul(f, k)  l, r = Split <axis = 1> (t, at)"
        "  w = Concat <axis = 1> (r, l)",
        {"q": Q.astype(np.int16) * 99, "k": np.float32(2e-5), "at": np.array([20, 33])},
        2,
    ),
    "sparse": ("", {"w": np.where(W > 0.04, W, 0)}, 1),
}


def convolution(nodes, constants):
    text = f"""main (float[1,53,24,28] x) => (y) {{ {nodes}
        c = Conv <pads = [1, 1, 1, 1]> (x, w)  y = BatchNormalization(c, s, b, m, v) }}"""
    return glconv.compile(parse(text, **constants, **NORM))


def in_page(site, x, profile=""):
    script = """const results = await (await load("net", { profile })).run({ x });
        return [...Object.values(results)[0].data];"""
    return np.float32(site.run(script, x=x, profile=profile))


@pytest.mark.parametrize("other", ["webgl1-mobile", "webgpu"])
@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.long(but="float.*webgpu|int8.*webgpu")
def test_the_download_does_not_grow_and_nothing_is_lost(site, tmp_path, name, other):
    profiles = ["webgl2", other]
    nodes, constants, size = SOURCES[name]
    model = convolution(nodes, constants)
    exported = site.export(model, tmp_path, profiles=profiles)
    assert weight_bytes(exported) <= 1.1 * size * W.size and exported.weight_error is None
    assert any("winograd" in step.description for step in model.plan.passes)
    for profile in profiles:
        tolerance = 2e-3 if "mobile" in profile else 1e-5
        assert_close(in_page(site, X, profile), model(X).ravel(), tolerance)


@pytest.mark.parametrize(("kind", "size", "most"), [("float16", 2, 1e-3), ("int8", 1, 2e-2)])
def test_rounded_weights_report_the_error_that_the_page_has(site, tmp_path, kind, size, most):
    scales = 10.0 ** np.linspace(-3, 3, 50, dtype=np.float32)  # each channel needs its own
    model = convolution(
        "u = Mul(t, k)  w = Identity(u)", {"t": W, "k": scales[:, None, None, None]}
    )
    exported = site.export(model, tmp_path, weights=kind, sample=X)
    assert weight_bytes(exported) <= 1.1 * size * W.size
    got, wanted = in_page(site, X).reshape(50, -1), model(X).reshape(50, -1)
    errors = abs(got - wanted)
    assert exported.weight_error == pytest.approx(errors.max() / abs(wanted).max(), rel=0.05)
    assert (errors.max(1) < most * abs(wanted).max(1)).all()
    assert manifest_of(tmp_path)["sample"]["tolerances"][0] < 2e-4


def test_quantised_weights_are_not_rounded_again(tmp_path):
    exported = convolution(*SOURCES["int8"][:2]).export(tmp_path, weights="float16")
    assert exported.weight_error == 0 and weight_bytes(exported) <= 1.1 * W.size


@pytest.mark.parametrize("kind", ["float16", "int8"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_tiny_and_huge_weights_survive_rounding(tmp_path, kind, scale):
    model = glconv.compile(lambda x: x @ (normal(70, 90) * scale), shapes=[(3, 70)])
    exported = model.export(tmp_path, weights=kind)
    assert 0 < exported.weight_error < (1e-3 if kind == "float16" else 2e-2)
    assert weight_bytes(exported) < 2.1 * 70 * 90


def test_anchors_and_indices_are_never_rounded(tmp_path):
    anchors = np.arange(5000) * 0.37
    model = glconv.compile(lambda x: (x + anchors) * np.arange(5000), shapes=[(5000,)])
    assert model.export(tmp_path, weights="int8").weight_error == 0


@pytest.mark.parametrize("kind", ["float16", "int8"])
def test_a_long_bias_and_the_positions_of_a_soft_argmax_are_never_rounded(tmp_path, kind):
    depths = np.geomspace(0.1, 80, 96)[:, None]
    pixels = (np.indices((8, 12)).reshape(2, -1).T + 0.5) * 7.3
    model = glconv.compile(
        lambda x: (x @ depths + normal(5000), x @ pixels), shapes=[(3, 96)], device="webgl2"
    )
    assert model.export(tmp_path, weights=kind).weight_error == 0


def test_an_odd_number_of_four_bit_values_is_decoded(site, tmp_path):
    values = np.arange(4001) % 16 - 8
    model = glconv.compile(lambda x: x * values, shapes=[(1,)])
    assert weight_bytes(site.export(model, tmp_path, sample=np.ones(1))) == 2004
    np.testing.assert_array_equal(in_page(site, np.ones(1)), values)


@pytest.mark.parametrize("other", ["webgl2", "webgpu"])
def test_a_page_packs_a_quantised_table(site, tmp_path, other):
    model = glconv.compile(table("four bits in blocks, by columns"))
    assert weight_bytes(site.export(model, tmp_path)) < 0.7 * 301 * 259
    script = """const model = await load("net", { profile });
        return [...(await model.run({ i: Int32Array.from(rows) })).y.data];"""
    assert_close(site.run(script, rows=ROWS, profile=other), model(ROWS).ravel())


def test_four_bit_codes_ship_as_they_came(site, tmp_path):
    model, x = glconv.compile(in_codes(96, 70, 1)), normal(2, 3, 96)
    assert weight_bytes(site.export(model, tmp_path)) < 0.8 * 96 * 70
    assert_close(in_page(site, x), model(x).ravel())


def test_every_half_float_is_decoded(site, tmp_path):
    values = np.arange(2**16).astype(np.uint16).view(np.float16)
    model = glconv.compile(lambda x: x * values, shapes=[(1,)])
    assert weight_bytes(site.export(model, tmp_path, sample=np.ones(1))) == values.nbytes
    np.testing.assert_array_equal(in_page(site, np.ones(1)), values)


def test_a_constant_in_several_textures(site, tmp_path):
    small = glconv.PROFILES["webgl2"].derive(max_texture_size=64)
    model = glconv.compile(lambda x: x @ normal(300, 70), shapes=[(2, 300)], device=small)
    site.export(model, tmp_path)
    assert sum(texture.data is not None for texture in model.plan.storage) > 1
    assert_close(in_page(site, normal(2, 300)), model(normal(2, 300)).ravel())


@given(st.lists(st.integers(1, 13), max_size=4), st.booleans(), st.sampled_from([1, 2]), st.data())
def test_a_layouts_moves_place_values_as_packing_does(shape, is_stacked, strip, data):
    axes = range(len(shape))
    lane_axis, block_axis = (data.draw(st.integers(0, 3)) for _ in range(2))
    layout = TextureLayout.of(
        shape,
        [4 if axis == lane_axis else 1 for axis in axes],
        FLOAT32,
        64,
        block=[2 if axis == block_axis else 1 for axis in axes],
        order=data.draw(st.permutations(axes)),
        strip=strip,
        is_stacked=is_stacked,
    )
    values = flat = np.ravel(normal(*shape))
    for size, loops, start in layout.packing:
        extents, targets, sources = np.array(loops).T
        turns = np.indices(extents).reshape(len(loops), -1)
        moved = np.zeros(size, np.float32)
        moved[start + targets @ turns] = flat[sources @ turns]
        flat = moved
    assert np.array_equal(flat, layout.pack(values).ravel())
