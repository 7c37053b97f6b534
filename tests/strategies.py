"""Hypothesis strategies for convolutions."""

from hypothesis import strategies as st

from tests.support import normal


@st.composite
def geometries(draw, rank=2, max_kernel=4):
    """An image, a kernel, and options under which they fit."""
    image, kernel, options = [], [], {"stride": [], "dilation": [], "padding": []}
    for _ in range(rank):
        size, dilation = draw(st.integers(1, max_kernel)), draw(st.integers(1, 3))
        pads = draw(st.integers(0, 3)), draw(st.integers(0, 3))
        least = max(1, (size - 1) * dilation + 1 - sum(pads))
        image.append(least + draw(st.integers(0, 30 // rank)))
        kernel.append(size)
        options["stride"].append(draw(st.integers(1, 3)))
        options["dilation"].append(dilation)
        options["padding"].append(pads)
    return image, kernel, options


@st.composite
def convolutions(draw, rank=2, depthwise=False, max_kernel=4):
    """(x, weight, options), in NCHW and OIHW."""
    image, kernel, options = draw(geometries(rank, max_kernel))
    groups = draw(st.integers(1, 7 if depthwise else 3))
    inputs = 1 if depthwise else draw(st.integers(1, 9))
    outputs = draw(st.integers(1, 4 if depthwise else 9))
    x = normal(draw(st.integers(1, 3)), groups * inputs, *image)
    return x, normal(groups * outputs, inputs, *kernel, seed=1), {**options, "groups": groups}
