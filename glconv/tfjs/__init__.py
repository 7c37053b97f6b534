"""The TensorFlow.js front end: `load` gives the network that `glconv.compile` makes a model of."""

from glconv.tfjs.network import load

__all__ = ["load"]
