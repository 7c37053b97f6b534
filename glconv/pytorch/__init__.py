"""The front end for PyTorch modules. They go through torch's own exporter, and then in as ONNX."""

from glconv.extras import requires
from glconv.pytorch.triton import import_apart_from_mesa

import_apart_from_mesa()

with requires("torch"):
    import onnxscript  # noqa: F401 - the exporter asks for it only after a long trace

    from glconv.pytorch.network import load

__all__ = ["load"]
