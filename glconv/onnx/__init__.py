"""The ONNX front end: `load` gives the network that `glconv.compile` makes a model of."""

from glconv.errors import ModelError, UnsupportedError
from glconv.extras import requires

with requires("onnx"):
    from glconv.onnx.network import load

__all__ = ["ModelError", "UnsupportedError", "load"]
