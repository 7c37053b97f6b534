"""The TFLite front end: `load` gives the network that `glconv.compile` makes a model of."""

from glconv.extras import requires

with requires("tflite"):
    from glconv.tflite.network import load

__all__ = ["load"]
