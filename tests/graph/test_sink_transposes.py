"""A channels-last network fuses as its channels-first twin does, and results never change."""

import numpy as np
import pytest

import glconv
from glconv.graph import Graph, build, nodes, rewrites
from glconv.graph.rewrites.sink_transposes import sink_transposes
from glconv.ops.padding import padded
from glconv.reference import interpreter
from tests.support import normal


class Layers:
    """The layers of a network whose channels lie first or last."""

    def __init__(self, format):
        self.format = format
        self.c = format.index("C")
        self.image = (format.index("H"), format.index("W"))

    def arrange(self, n, channels, image):
        return (n, *channels, *image) if self.c == 1 else (n, *image, *channels)

    def conv(self, x, outputs=6, size=3, padding="same", seed=0):
        weight = normal(outputs, x.shape[self.c], size, size, seed=seed) / 4
        return glconv.conv2d(x, weight, padding=padding, data_format=self.format)

    def each_channel(self, seed):
        return normal(6, seed=seed).reshape(
            self.arrange(1, [6], [1, 1])[-3 if self.c == 1 else 3 :]
        )

    def sizes(self, x):
        return x.shape[0], x.shape[self.c], [x.shape[axis] for axis in self.image]


def relus(net, x):
    for seed in range(3):
        x = glconv.relu(net.conv(x, seed=seed))
    return x


def normalised_input_and_batch_norm(net, x):
    y = net.conv(x * 2 - net.each_channel(1))
    return glconv.hard_swish(y * net.each_channel(2) + net.each_channel(3))


def residuals(net, x):
    y = glconv.silu(net.conv(x))
    y = glconv.relu(net.conv(glconv.relu(net.conv(y, seed=1)), seed=2) + y)
    return glconv.relu(net.conv(y, size=1) + net.conv(net.conv(y, seed=3), seed=4)) + x


def pads_and_pools(net, x):
    y = net.conv(padded(x, [(axis, 0, 1) for axis in net.image], "constant", 0.0), padding=0)
    pooled = glconv.max_pool2d(y, 2, data_format=net.format)
    wider = padded(pooled, [(net.c, 0, 3)], "constant", 0.0)
    return glconv.relu(net.conv(pooled, 9) + wider)


def joins(net, x):
    y = glconv.concat([glconv.relu(net.conv(x, 5)), x, glconv.tanh(net.conv(x, 2))], net.c)
    return net.conv(glconv.relu(y))


def squeeze_and_excite(net, x):
    y = glconv.relu(net.conv(x))
    mean = glconv.mean(y, net.image).reshape(net.arrange(2, [6], [1, 1]))
    return net.conv(y * glconv.sigmoid(net.conv(mean, size=1)))


def softmax(net, x):
    return glconv.softmax(net.conv(x) + net.each_channel(1), net.c)


def group_norm(net, x):
    y = net.conv(x)
    n, _, image = net.sizes(y)
    groups = y.reshape(net.arrange(n, [2, 3], image))
    centred = groups - glconv.mean(groups, (2, 3, 4) if net.c == 1 else (1, 2, 4), keepdim=True)
    return net.conv(glconv.relu(centred.reshape(y.shape) * net.each_channel(1)), seed=1)


def channel_shuffle(net, x):
    y = glconv.relu(net.conv(x))
    n, _, image = net.sizes(y)
    swap = (0, 2, 1, 3, 4) if net.c == 1 else (0, 1, 2, 4, 3)
    return net.conv(y.reshape(net.arrange(n, [2, 3], image)).transpose(swap).reshape(y.shape))


def depth_to_space(net, x):
    y = net.conv(x, 12)
    n, _, (h, w) = net.sizes(y)
    axes = (0, 3, 4, 1, 5, 2) if net.c == 1 else (0, 1, 3, 2, 4, 5)
    y = y.reshape(net.arrange(n, [2, 2, 3], [h, w])).transpose(axes)
    return net.conv(glconv.relu(y.reshape(net.arrange(n, [3], [2 * h, 2 * w]))))


@pytest.mark.parametrize(
    "network",
    [
        relus,
        normalised_input_and_batch_norm,
        residuals,
        pads_and_pools,
        joins,
        squeeze_and_excite,
        softmax,
        group_norm,
        channel_shuffle,
        depth_to_space,
    ],
)
def test_channels_last_fuses_as_channels_first_does(network, device):
    x = normal(2, 6, 7, 9)
    first = glconv.compile(lambda x: network(Layers("NCHW"), x), device=device)
    last = glconv.compile(lambda x: network(Layers("NHWC"), x), device=device)
    wanted, report = first(x), last.compare(x.transpose(0, 2, 3, 1))
    assert report.ok, str(report)
    assert [layer.name for layer in report.layers] == [layer.name for layer in last.plan.layers]
    np.testing.assert_allclose(
        last(x.transpose(0, 2, 3, 1)), wanted.transpose(0, 2, 3, 1), atol=1e-4
    )
    first_layers, last_layers = ([x.operations for x in m.plan.layers] for m in (first, last))
    assert last_layers == first_layers
    assert len(last.plan.passes) == len(first.plan.passes)


def random_graph(seed):
    """Transposes among all that they can move through, on axes that are easily mistaken."""
    random = np.random.default_rng(seed)
    values = [build.placeholder("x", random.choice([1, 2, 2, 4], 4))]
    for _ in range(10):
        x = values[-1 if random.random() < 0.8 else random.integers(len(values))]
        axis = int(random.integers(x.ndim))
        alike = [y for y in values if y.shape == x.shape]
        other = alike[random.integers(len(alike))]
        match random.integers(10):
            case 0:
                y = x * normal(*x.shape[axis:], seed=seed)
            case 1:
                y = glconv.tanh(x) - other
            case 2:
                y = x + build.drop_axes(build.reduce(x, [0, axis], "max"), [0])
            case 3:
                y = build.gather(x, axis, [-1, *range(x.shape[axis])[::-1], 0], 0.5)
            case 4:
                y = build.concat([x, other], axis)
            case 5 if x.ndim > 3:
                y = x.reshape(*x.shape[: max(axis - 1, 0)], -1, *x.shape[max(axis, 1) + 1 :])
            case 6 if x.ndim < 5:
                y = x.reshape(*x.shape[:axis], 2 - x.shape[axis] % 2, -1, *x.shape[axis + 1 :])
            case 7 | 8 if x.ndim == 4:
                y = Layers(["NCHW", "NHWC"][axis % 2]).conv(x, 4, size=1, seed=len(values))
            case _:
                y = build.transpose(x, random.permutation(x.ndim).tolist())
        values.append(y)
    outputs = {"y": values[-1], "z": values[random.integers(len(values))]}
    return Graph(values[:1], outputs).name_values()


def test_every_named_value_is_the_old_one_transposed(long):
    moved = 0
    for seed in range(3000 if long else 300):
        graph = random_graph(seed)
        feeds = {"x": normal(*graph.inputs[0].shape)}
        old = {value.name: array for value, array in interpreter.evaluate(graph, feeds)}
        sunk, axes = sink_transposes(graph)
        assert len({value.name for value in sunk.values}) == len(sunk.values)
        for value, array in interpreter.evaluate(sunk, feeds):
            if value.name in old:
                wanted = old[value.name].transpose(axes.get(value.name, range(array.ndim)))
                np.testing.assert_allclose(array, wanted, atol=1e-9, strict=True)
            else:
                assert isinstance(value.op, nodes.VIEWS)
        for results in zip(*(interpreter.outputs(g, feeds) for g in (sunk, graph)), strict=True):
            np.testing.assert_allclose(*results, atol=1e-9, strict=True)
        moved += bool(axes)
    assert moved > 100


def test_a_wrong_transposition_fails_the_comparison(device, monkeypatch):
    def with_height_and_width_swapped(graph):
        sunk, axes = sink_transposes(graph)
        return sunk, dict.fromkeys(axes, (0, 3, 2, 1))

    monkeypatch.setattr(rewrites, "sink_transposes", with_height_and_width_swapped)
    model = glconv.compile(lambda x: relus(Layers("NHWC"), x), device=device)
    assert model.compare(normal(1, 6, 6, 6)).first_divergence.name == "relu_1"
