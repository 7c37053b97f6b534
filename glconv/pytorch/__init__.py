"""The front end for PyTorch modules. They go through torch's own exporter, and then in as ONNX.

Each open size is one of torch's dynamic shapes. Torch traces a branch on it at the sample's size,
at the end of its range, or else at 224. Weights are copied at once. An output that has an input's
name gets "_output" after it.
"""

from glconv.extras import requires
from glconv.pytorch.triton import import_apart_from_mesa

import_apart_from_mesa()

with requires("torch"):
    import onnxscript  # noqa: F401 - the exporter asks for it only after a long trace

    from glconv.pytorch.network import load

__all__ = ["load"]
