"""The layers of layers models, a family a file. Importing one declares its layers."""

from glconv.tfjs.layers import activations, dense, merging, movement, recurrent, windows
from glconv.tfjs.layers.registry import LAYERS

__all__ = ["LAYERS", "activations", "dense", "merging", "movement", "recurrent", "windows"]
