import json

import numpy as np
import onnx
import pytest
from click.testing import CliRunner

from glconv.cli import main
from tests.support import normal


def save_model(path, text, **weights):
    """An ONNX file from a graph in ONNX's text syntax."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> graph {text}')
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    onnx.save(model, path)


def save_identity(shape, path="same.onnx", dtype="float"):
    """A model that gives its input back, as floats."""
    save_model(path, f"({dtype}[{shape}] x) => (float[{shape}] y) {{ y = Cast <to = 1> (x) }}")


class Cli:
    def __call__(self, *arguments, status=0):
        result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, status=0):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self(*arguments, "--json", status=status).stdout, parse_constant=refuse)

    def error(self, *arguments, status=1):
        result = self(*arguments, status=status)
        assert not result.stdout
        return result.stderr.partition("Error: ")[2]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in a folder with some small models and their inputs."""
    monkeypatch.chdir(tmp_path)
    save_model(
        "net.onnx",
        """(float[batch, 3, height, width] input) => (float[batch, 4, height, width] output) {
            raw = Conv <pads = [1, 1, 1, 1]> (input, w1)
            hidden = Relu(raw)
            output = Conv(hidden, w2)
        }""",
        w1=normal(8, 3, 3, 3),
        w2=normal(4, 8, 1, 1) / 1000,
    )
    save_model(
        "pair.onnx",
        """(float[batch, 6] a, float[batch, 6] b) => (float[batch, 6] file, float[batch, 6] gap) {
            file = Add(a, b)
            gap = Sub(a, b)
        }""",
    )
    np.save("x.npy", normal(1, 3, 12, 10))
    np.save("huge.npy", normal(1, 3, 12, 10) * 1e4)  # `hidden` overflows half floats
    np.save("a.npy", normal(2, 6, seed=1))
    np.save("b.npy", normal(2, 6, seed=2))
    return Cli()
