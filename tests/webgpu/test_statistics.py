"""Norms, softmax, pooling and attention each take one dispatch."""

import numpy as np
import pytest

import glconv
from tests.support import normal
from tests.webgpu.support import assert_right, descriptions


def norm(x, axes):
    centred = x - glconv.mean(x, axes, keepdim=True)
    variance = glconv.mean(centred * centred, axes, keepdim=True)
    return centred / glconv.sqrt(variance + 1e-5) * normal(x.shape[1], 1, 1)


@pytest.mark.parametrize("shape", [(2, 22, 5, 3), (1, 7, 61, 50), (3, 1030, 1, 2)])
@pytest.mark.parametrize(
    "layer",
    [
        lambda x: norm(x, [1]),
        lambda x: norm(x, [2, 3]),
        lambda x: norm(x, [1, 2, 3]),
        lambda x: glconv.softmax(x, 1),
        lambda x: glconv.log_softmax(x, 3),
        lambda x: glconv.adaptive_avg_pool2d(x, 1),
    ],
    ids=["layer norm", "instance norm", "whole norm", "softmax", "log softmax", "pooling"],
)
def test_statistics_and_their_result_take_one_dispatch(device, layer, shape):
    def network(x):
        return layer(glconv.conv2d(x, normal(shape[1], 3, 1, 1), normal(shape[1]) + 30))

    x = normal(shape[0], 3, *shape[2:])
    model = glconv.compile(network, shapes=[x.shape], device=device)
    assert len(descriptions(model)) == 2
    x[1:, 0, 0, 0] = np.nan
    assert_right(model, x)


def test_a_statistic_that_is_read_elsewhere_is_stored(device):
    def network(x):
        mean = glconv.mean(x, [1], keepdim=True)
        return mean, glconv.softmax(x - mean, 1)

    assert_right(glconv.compile(network, shapes=[(5, 19)], device=device), normal(5, 19))


def attention(queries, keys, values, bias):
    scores = glconv.matmul(queries, keys.transpose(0, 1, 3, 2)) * 0.5 + bias
    return glconv.relu(glconv.matmul(glconv.softmax(scores, -1), values))


def attention_inputs(tokens, keys, depth, features):
    queries, bias = normal(2, 3, tokens, depth), normal(tokens, keys)
    return queries, normal(2, 3, keys, depth, seed=1), normal(2, 1, keys, features, seed=2), bias


@pytest.mark.parametrize("sizes", [(37, 150, 16, 64), (70, 5, 7, 10), (1, 64, 32, 33)])
def test_attention_stores_no_scores(device, sizes):
    inputs = attention_inputs(*sizes)
    model = glconv.compile(attention, shapes=[x.shape for x in inputs], device=device)
    assert [text.split()[0] for text in descriptions(model)] == ["attention"]
    assert_right(model, *inputs)


def test_attention_keeps_what_softmax_makes_of_extreme_scores(device):
    queries, keys, values, bias = inputs = attention_inputs(37, 150, 16, 10)
    bias[0, :140], bias[1], bias[2, 100], bias[3, 3] = -np.inf, -np.inf, np.inf, np.nan
    bias[4], bias[5, 149], bias[6, 70:] = np.finfo(np.float32).min, 500, -np.inf
    queries[0, 0, 4], values[1, 0, 149, 9], keys[0, 1, 0, 0] = 0, np.nan, np.nan
    model = glconv.compile(attention, shapes=[x.shape for x in inputs], device=device)
    assert_right(model, *inputs)


@pytest.mark.parametrize(
    ("shape", "hidden", "dispatches"),
    [((3, 22, 9, 7), 6, 1), ((1, 1101, 2, 3), 3, 1), ((2, 10, 90, 70), 30, 2)],
)
def test_a_gate_takes_one_dispatch_with_the_pooling_of_a_small_image(
    device, shape, hidden, dispatches
):
    def network(x):
        weights = normal(hidden, shape[1], 1, 1), normal(shape[1], hidden, 1, 1) / hidden
        y = glconv.adaptive_avg_pool2d(x, 1)
        y = glconv.conv2d(y, weights[0], normal(hidden), activation="relu")
        return glconv.conv2d(y, weights[1], normal(shape[1]), activation="tanh")

    model, x = glconv.compile(network, shapes=[shape], device=device), normal(*shape)
    assert len(descriptions(model)) == dispatches
    x[1:2, -1, -1, -1] = np.nan
    assert_right(model, x)
