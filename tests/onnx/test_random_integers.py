"""Seeded chains of operators on whole numbers: each gives onnxruntime's values, or raises."""

import numpy as np
import pytest

import glconv
from tests.onnx.models import oracle, parse

BINARY = ["Add", "Sub", "Mul", "Div", "Mod", "Mod<fmod = 1>", "Max", "Min"]
TYPES = {"int32": 6, "int64": 7}
OTHERS = [
    "{y} = Neg({a})",
    "{y} = Abs({a})",
    "{y} = CumSum({a}, axis)",
    "{y} = MatMul({a}, {b})",
    "{y}_sum = ReduceSum({a}, axes) {y} = Sub({y}_sum, {b})",
    "{y}_less = Less({a}, {b}) {y} = Where({y}_less, {b}, x)",
    "{y}_byte = Cast<to = 2>({a}) {y} = Cast<to = {type}>({y}_byte)",
    "{y}_short = Cast<to = 5>({a}) {y} = Cast<to = {type}>({y}_short)",
    "{y}_index = Mod({a}, three) {y} = GatherElements({b}, {y}_index)",
]


def random_model(generator):
    def numbers():
        most = int(2 ** generator.uniform(1, 24))
        return (generator.integers(1, most, (3, 3)) * generator.choice([-1, 1], (3, 3))).astype(
            name
        )

    name, tensors, lines = generator.choice(list(TYPES)), ["x"], []
    for step in range(generator.integers(2, 5)):
        line = generator.choice([*(f"{{y}} = {op}({{a}}, {{b}})" for op in BINARY), *OTHERS])
        other = generator.choice([*tensors, "c", "d"])
        lines.append(line.format(y=f"t{step}", a=tensors[-1], b=other, type=TYPES[name]))
        tensors.append(f"t{step}")
    end = generator.choice(["Identity", "Cast<to = 1>"])
    text = f"main ({name}[3,3] x) => (y) {{ {' '.join(lines)} y = {end}({tensors[-1]}) }}"
    model = parse(text, c=numbers(), d=numbers(), three=np.array(3, name), axis=1, axes=[1])
    return text, model, [{"x": numbers()} for _ in range(5)]


@pytest.mark.parametrize("profile", ["webgl2", "webgl2-mobile"])
def test_whole_numbers_are_right_or_refused(profile, gl_devices, long):
    generator, outcomes = np.random.default_rng(len(profile)), []
    for _ in range(150 if long else 12):
        text, model, feeds = random_model(generator)
        compiled = glconv.compile(model, device=gl_devices(profile))
        for feed in feeds:
            try:
                actual = compiled(feed)
            except glconv.Error:
                outcomes.append(False)
                continue
            outcomes.append(True)
            (expected,) = oracle(model, feed)
            is_stored_in_half = expected.dtype.kind == "f" and profile.endswith("mobile")
            np.testing.assert_allclose(actual, expected, 1e-3 * is_stored_in_half, err_msg=text)
    assert np.mean(outcomes) > 0.5
