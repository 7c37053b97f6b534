"""The TFLite front end: `load` gives the network that `glconv.compile` makes a model of.

Inputs and outputs come in the order of the interpreter's `get_input_details` and
`get_output_details`. A size is open if the file's `shape_signature` says so. Weights may be
float32, float16, bfloat16, int8, uint8, int4 or sparse.

Where LiteRT ignores a scale or a zero point, so does glconv: pooling, resizing and rearranging
never rescale, and uint8 weights beside float activations are read as int8. Where only the weights
are quantised, LiteRT rounds the activations too, and so ends further from the float network than
glconv does.

An operator that TensorFlow has under another name lies in `glconv.frontend.tensorflow`, and
`operators.shared` lists it.
"""

from glconv.extras import requires

with requires("tflite"):
    from glconv.tflite.network import load

__all__ = ["load"]
