"""A repeated layer takes the passes of an earlier one, but only if nothing else differs."""

import numpy as np
import pytest

import glconv
from glconv.lowering import repeats
from tests.support import normal

X = normal(2, 7, 9, 11)
WEIGHTS = [normal(7, 7, 3, 3, seed=seed) / 8 for seed in range(4)]
BIASES = [normal(7, seed=seed) for seed in range(4)]
DIFFERENCES = {
    "weights": lambda x, n: glconv.conv2d(x, WEIGHTS[n], BIASES[n], padding=1, activation="relu"),
    "nothing": lambda x, n: glconv.conv2d(x, WEIGHTS[0], padding=1) + x,
    "small weights": lambda x, n: glconv.conv2d(x, WEIGHTS[n][..., :1, :1]),
    "a number": lambda x, n: glconv.leaky_relu(glconv.conv2d(x, WEIGHTS[n], padding=1), n / 4),
    "the sign of zero": lambda x, n: glconv.conv2d(x, WEIGHTS[n], padding=1) + [0.0, -0.0][n % 2],
    "padding": lambda x, n: glconv.conv2d(x, WEIGHTS[0], padding=((n % 3, 2 - n % 3), (1, 1))),
    "a slice": lambda x, n: glconv.conv2d(x, WEIGHTS[n], padding=1) * x[:, n : n + 1],
    "the order of operands": lambda x, n: glconv.subtract(*[x, x[:, ::-1] * 2][:: (-1) ** n]),
}


def compiled(step, device):
    def network(x):
        for number in range(4):
            x = step(x, number)
        return x

    return glconv.compile(network, shapes=[X.shape], device=device)


def described(plan):
    passes = [(p.layer, p.source, repr(p.uniforms), p.inputs, p.target) for p in plan.passes]
    return passes, [storage.digest for storage in plan.storage]


@pytest.mark.parametrize("step", DIFFERENCES.values(), ids=DIFFERENCES)
@pytest.mark.long(but="webgl2-[^m]|webgpu")
def test_the_plan_is_the_one_that_writing_every_shader_gives(gl_device, monkeypatch, step):
    model = compiled(step, gl_device)
    assert model.compare(X).ok
    monkeypatch.setattr(repeats, "_is_repeatable", lambda *arguments: False)
    assert described(compiled(step, gl_device).variant().plan) == described(model.plan)


def test_a_deep_network_writes_few_shaders():
    weights = [normal(40, 40, 3, 3, seed=seed) for seed in range(30)]
    copies, repeat = [], repeats._repeat

    def network(x):
        for weight in weights:
            x = glconv.conv2d(x, weight, np.ones(40), padding=1, activation="relu")
        return x

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repeats, "_repeat", lambda *given: copies.append(1) or repeat(*given))
        glconv.compile(network, shapes=[(1, 40, 6, 6)], tuning=glconv.Tuning(gpu=True))
    assert len(copies) == 28  # the first layer reads the input, and the second is the original
