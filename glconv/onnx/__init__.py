"""The ONNX front end: `load` gives the network that `glconv.compile` makes a model of.

Local functions are inlined, and nodes that no output needs are ignored. An open size is a name, -1
or "?", and inputs that use one name must agree on it. No input or output may be a sequence.
External weights must lie in the model's folder, or be linked into the same folder as the model.

Quantised files may be in onnxruntime's QDQ, QOperator or dynamic form. Weights are dequantised
once, and each layer rounds to the file's steps in its own pass. A dynamically quantised layer must
first find its input's range, which adds two or three passes. An input, and any value under a
dynamic scale, rounds as on a CPU. `MatMulNBits` keeps its activations as floats, whatever its
`accuracy_level` says.

A new operator of onnxruntime's needs its attributes listed in `schemas`.
"""

from glconv.errors import ModelError, UnsupportedError
from glconv.extras import requires

with requires("onnx"):
    from glconv.onnx.network import load

__all__ = ["ModelError", "UnsupportedError", "load"]
