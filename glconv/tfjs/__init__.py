"""The TensorFlow.js front end: `load` gives the network that `glconv.compile` makes a model of.

A graph model's inputs and outputs are named as in `inputNodes` and `outputNodes`, without a final
":0", and a layers model's as in `inputNames` and `outputNames`. Weights may be float32, float16,
uint16 or uint8, in any number of shards in the model's folder or below it.

A convolution between `SpaceToBatchND` and `BatchToSpaceND` becomes one dilated convolution. `Div`
of whole numbers rounds down, and `Mod` has the divisor's sign, as in TensorFlow.js. A few options
that TensorFlow.js ignores, such as a `ReLU` layer's `negative_slope`, count as they do in Keras.
"""

from glconv.tfjs.network import load

__all__ = ["load"]
