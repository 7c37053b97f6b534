import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glconv
from glconv.webgl.formats import FLOAT32
from glconv.webgl.layout import TextureLayout


@st.composite
def layouts(draw, sizes=(64, 8192)):
    shape = draw(st.lists(st.sampled_from([1, 2, 3, 4, 7, 8, 12]), max_size=4))
    lanes, block = [1] * len(shape), [1] * len(shape)
    for extents, choices in (
        (lanes, [1, 2, 2]),
        (block, [1, 2]),
        (block, [1, 3, 4]),
        (lanes, [1, 2]),
    ):
        if shape:
            extents[draw(st.integers(0, len(shape) - 1))] *= draw(st.sampled_from(choices))
    return TextureLayout.of(
        shape,
        lanes,
        FLOAT32,
        draw(st.sampled_from(sizes)),
        block=block,
        order=draw(st.permutations(range(len(shape)))),
        strip=draw(st.integers(1, 2)),
        is_stacked=draw(st.booleans()),
    )


def numbered(shape):
    return np.arange(1, math.prod(shape) + 1, dtype=np.float32).reshape(shape)


@given(layouts())
def test_packing_puts_each_value_in_its_place_and_zeros_elsewhere(layout):
    values = numbered(layout.shape)
    packed = layout.pack(values)
    assert np.count_nonzero(packed) == values.size
    assert max(layout.width, layout.height) <= layout.max_size
    np.testing.assert_array_equal(layout.unpack(packed), values)
    for index in list(np.ndindex(layout.shape))[:: values.size // 20 + 1]:
        assert packed[layout.locate(index)] == values[index]


@given(layouts(), st.data())
def test_views_leave_the_texels_as_they_are(layout, data):
    values = numbered(layout.shape)
    axes = data.draw(st.permutations(range(values.ndim)))
    np.testing.assert_array_equal(
        layout.transposed(axes).pack(values.transpose(axes)), layout.pack(values)
    )
    cut = data.draw(st.integers(0, values.ndim))
    halved = (*layout.shape[:cut], 2, -1) if math.prod(layout.shape[cut:]) % 2 == 0 else (1, -1)
    for shape in (*layout.shape[:cut], -1), (-1, *layout.shape[cut:]), halved:
        if view := layout.reshaped(values.reshape(shape).shape):
            np.testing.assert_array_equal(view.pack(values), layout.pack(values))


@settings(max_examples=40)
@given(layouts(sizes=[64]))
def test_shaders_write_and_read_what_numpy_packs(gl_devices, layout):
    device = gl_devices(glconv.PROFILES["webgl2"].derive(max_texture_size=64))
    values = numbered(layout.shape)
    drawn = glconv.tensor(glconv.tensor(values, device=device), layout=layout)
    np.testing.assert_array_equal(layout.unpack(drawn.texels()), values)
    uploaded = glconv.tensor(values, layout=layout, device=device)
    np.testing.assert_array_equal(glconv.tensor(uploaded, layout="unpacked").numpy(), values)


def test_the_default_packing_is_four_channels_a_texel(device):
    x = glconv.tensor(numbered((2, 6, 3, 5)), device=device)
    assert x.layout.lanes == (1, 4, 1, 1)
    assert x.texels()[x.layout.locate((1, 4, 2, 3))[:4]].tolist() == [164, 179, 0, 0]


def test_a_place_outside_the_tensor_is_refused():
    with pytest.raises(glconv.ArgumentError, match="outside"):
        TextureLayout.of((2, 3), (1, 4), FLOAT32, 64).locate((2, 0))
