"""What can be wrong with an ONNX model."""

from glconv.errors import Error


class ModelError(Error, ValueError):
    """A file is no ONNX model, or the model is damaged or incomplete."""


class UnsupportedError(Error, ValueError):
    """A valid model needs something that glconv cannot do in shaders."""
