"""Turns convolutions, and networks of them, into WebGL fragment shaders that run headless."""

from glconv import display as display  # importing it tells Jupyter how to show glconv's objects
from glconv import reference, testing
from glconv.api.compiling import compile
from glconv.api.functions import kernel
from glconv.api.functions import public as _public
from glconv.api.model import Model
from glconv.engine.compare import Report
from glconv.engine.devices import Device
from glconv.engine.tensors import Tensor, tensor
from glconv.errors import (
    ArgumentError,
    ArgumentTypeError,
    DeviceError,
    Error,
    LimitError,
    MissingExtraError,
    PrecisionError,
    ShaderError,
)
from glconv.schedule.tuning import Tuning
from glconv.target.layout import Layout
from glconv.target.plan import Plan
from glconv.target.profile import Profile
from glconv.webgl.profiles import PROFILES

__version__ = "0.1.0"

adaptive_avg_pool2d = _public("adaptive_avg_pool2d")
add = _public("add")
avg_pool2d = _public("avg_pool2d")
batch_norm = _public("batch_norm")
col2im = _public("col2im")
concat = _public("concat")
conv1d = _public("conv1d")
conv2d = _public("conv2d")
conv2d_grad_filter = _public("conv2d_grad_filter")
conv2d_grad_input = _public("conv2d_grad_input")
conv3d = _public("conv3d")
conv_transpose2d = _public("conv_transpose2d")
depthwise_conv2d = _public("depthwise_conv2d")
divide = _public("divide")
elu = _public("elu")
flatten = _public("flatten")
gelu = _public("gelu")
hard_swish = _public("hard_swish")
im2col = _public("im2col")
leaky_relu = _public("leaky_relu")
linear = _public("linear")
log_softmax = _public("log_softmax")
matmul = _public("matmul")
max_pool2d = _public("max_pool2d")
mean = _public("mean")
multiply = _public("multiply")
prelu = _public("prelu")
relu = _public("relu")
relu6 = _public("relu6")
reshape = _public("reshape")
sigmoid = _public("sigmoid")
silu = _public("silu")
softmax = _public("softmax")
subtract = _public("subtract")
sum = _public("sum")
tanh = _public("tanh")
transpose = _public("transpose")

__all__ = [
    "PROFILES",
    "ArgumentError",
    "ArgumentTypeError",
    "Device",
    "DeviceError",
    "Error",
    "Layout",
    "LimitError",
    "MissingExtraError",
    "Model",
    "Plan",
    "PrecisionError",
    "Profile",
    "Report",
    "ShaderError",
    "Tensor",
    "Tuning",
    "adaptive_avg_pool2d",
    "add",
    "avg_pool2d",
    "batch_norm",
    "col2im",
    "compile",
    "concat",
    "conv1d",
    "conv2d",
    "conv2d_grad_filter",
    "conv2d_grad_input",
    "conv3d",
    "conv_transpose2d",
    "depthwise_conv2d",
    "divide",
    "elu",
    "flatten",
    "gelu",
    "hard_swish",
    "im2col",
    "kernel",
    "leaky_relu",
    "linear",
    "log_softmax",
    "matmul",
    "max_pool2d",
    "mean",
    "multiply",
    "prelu",
    "reference",
    "relu",
    "relu6",
    "reshape",
    "sigmoid",
    "silu",
    "softmax",
    "subtract",
    "sum",
    "tanh",
    "tensor",
    "testing",
    "transpose",
]
