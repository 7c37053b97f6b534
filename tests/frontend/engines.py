"""Compares glconv's results with those of a format's own engine."""

from typing import NamedTuple

import numpy as np

import glconv
from glconv.api.loading import load_network
from glconv.reference import interpreter
from tests.support import assert_close


class Results(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    arrays: list[np.ndarray]


def on_device(source, feeds, device):
    model = glconv.compile(source, device=device)
    arrays = model.run(None, feeds)
    return Results(_names(model.get_inputs()), _names(model.get_outputs()), arrays)


def in_float64(source, feeds):
    """What the front end's graph gives in the reference interpreter, which needs no shader."""
    network = load_network(source)
    static = {x.name: feeds[x.name] for x in network.inputs if x.is_static}
    graph = network.graph({name: x.shape for name, x in feeds.items()}, static)
    arrays = interpreter.outputs(graph, feeds)
    typed = [y.astype(info.dtype) for y, info in zip(arrays, network.outputs, strict=True)]
    return Results(_names(network.inputs), _names(network.outputs), typed)


def _names(infos):
    return [info.name for info in infos]


def assert_same(actual, expected, tolerance):
    """Names, types and shapes must be equal, floats within `tolerance`, and all else equal."""
    __tracebackhide__ = True
    assert (actual.inputs, actual.outputs) == (expected.inputs, expected.outputs)
    for name, y, wanted in zip(actual.outputs, actual.arrays, expected.arrays, strict=True):
        assert (y.dtype, y.shape) == (wanted.dtype, wanted.shape), name
        if y.dtype.kind == "f":
            assert_close(y, wanted, tolerance)
        else:
            np.testing.assert_array_equal(y, wanted, name)
