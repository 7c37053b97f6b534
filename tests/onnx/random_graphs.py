"""Seeded random graphs, grown a node at a time.

onnxruntime runs each new node. One is dropped if it refuses, or if the node would magnify the
rounding of half floats so much that a tolerance would say nothing.
"""

import math

import numpy as np
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

from tests.onnx.models import oracle

_REFUSALS = (ort_errors.Fail, ort_errors.InvalidArgument, ort_errors.InvalidGraph)
_REFUSALS += (ort_errors.NotImplemented, ort_errors.RuntimeException)
_SIZES = (1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 17)
_SMOOTH = "Relu Sigmoid Tanh Elu Selu Celu Erf Abs Neg Sin Cos Softplus Softsign Mish Gelu"
_SMOOTH += " HardSwish HardSigmoid LeakyRelu Identity"
_REDUCTIONS = "Mean Sum Max Min L1 L2 SumSquare LogSumExp Prod"
_COORDINATES = "half_pixel asymmetric align_corners pytorch_half_pixel half_pixel_symmetric"


def _model(nodes, inputs, outputs, weights):
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    initializers = [numpy_helper.from_array(x, name) for name, x in weights.items()]
    graph = helper.make_graph(nodes, "random", declared, results, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)


class RandomGraph:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.weights, self.feeds, self.tensors = [], {}, {}, {}
        rank = self.pick([1, 2, 3, 3, 4, 4, 4, 4, 4, 5])
        shape = [self.pick(_SIZES[: 6 if rank == 5 else None]) for _ in range(rank)]
        if rank > 2:
            shape[0] = self.pick([1, 1, 2, 3])
        self.feed(shape)
        count = self.number(1, 10)
        while len(self.nodes) < count:
            names = list(self.tensors)
            name = names[-1] if self.chance(0.7) else self.pick(names)
            step = self.pick(_STEPS)
            shape = self.tensors[name].shape
            if len(shape) in _RANKS.get(step, range(1, 7)):
                self.try_node(*step(self, name, shape))
        read = {name for node in self.nodes for name in node.input}
        made = [node.output[0] for node in self.nodes]
        outputs = [name for name in made if name not in read or self.chance(0.1)]
        weights = {name: x for name, x in self.weights.items() if name in read}
        self.feeds = {name: x for name, x in self.feeds.items() if name in read}
        self.model = _model(self.nodes, self.feeds, outputs, weights)

    def pick(self, items):
        items = items.split() if isinstance(items, str) else items
        return items[self.random.integers(len(items))]

    def number(self, low, high):
        return int(self.random.integers(low, high + 1))

    def numbers(self, low, high, count):
        return [self.number(low, high) for _ in range(count)]

    def chance(self, probability=0.5):
        return self.random.random() < probability

    def axis(self, shape):
        return self.number(-len(shape), len(shape) - 1)

    def some_axes(self, shape):
        return self.random.permutation(len(shape))[: self.number(1, len(shape))].tolist()

    def constant(self, values, dtype=np.int64):
        self.weights[name := f"w{len(self.weights)}"] = np.asarray(values, dtype)
        return name

    def feed(self, shape, scale=1):
        name = f"x{len(self.feeds)}"
        values = np.asarray(self.random.standard_normal(shape) * scale, np.float32)
        self.feeds[name] = self.tensors[name] = values
        return name

    def operand(self, shape, scale=1):
        """A tensor of this shape: an earlier one, a new input or a weight."""
        earlier = [name for name, x in self.tensors.items() if x.shape == tuple(shape)]
        if earlier and self.chance(0.6):
            return self.pick(earlier)
        if self.chance(0.2):
            return self.feed(shape, scale)
        return self.constant(self.random.standard_normal(shape) * scale, np.float32)

    def try_node(self, operator, inputs, attributes):
        node = helper.make_node(operator, inputs, [f"t{len(self.nodes)}"], **attributes)
        known = {**self.feeds, **self.tensors}
        feeds = {name: known[name] for name in inputs if name in known}
        weights = {name: self.weights[name] for name in inputs if name in self.weights}
        try:
            (y,) = oracle(_model([node], feeds, node.output, weights), feeds)
        except _REFUSALS:
            return
        least = max(0.1, *(np.abs(x).max() / 4 for x in feeds.values() if x.dtype.kind == "f"))
        if 0 < y.size <= 30_000 and y.ndim <= 6 and least < np.abs(y).max() < 12:
            self.nodes.append(node)
            self.tensors[node.output[0]] = y


def activation(g, x, shape):
    return g.pick(_SMOOTH), [x], {}


def binary(g, x, shape):
    other = [size if g.chance(0.7) else 1 for size in shape][g.number(0, len(shape)) :]
    if g.chance(0.15):
        return "Div", [x, g.constant(g.random.uniform(0.5, 2, other), np.float32)], {}
    if g.chance(0.1):
        other = [g.number(1, 3), *(g.number(1, 5) if size == 1 else size for size in shape)]
    inputs = [x, g.operand(g.pick([shape, other]))]
    return g.pick("Add Add Sub Mul Mul Max Min"), inputs[:: g.pick([1, -1])], {}


def _window(g, shape):
    """Attributes with which the window fits the padded image."""
    rank = len(shape) - 2
    kernel, dilations = g.numbers(1, 4, rank), [g.pick([1, 1, 2, 3]) for _ in range(rank)]
    pads = [g.number(0, size - 1) for size in kernel * 2]
    for axis, size in enumerate(shape[2:]):
        if (kernel[axis] - 1) * dilations[axis] >= size:
            dilations[axis] = 1
        if kernel[axis] > size + pads[axis] + pads[rank + axis]:
            kernel[axis], pads[axis], pads[rank + axis] = 1, 0, 0
    strides = [g.pick([1, 1, 2, 3]) for _ in range(rank)]
    return {"kernel_shape": kernel, "dilations": dilations, "strides": strides, "pads": pads}


def convolution(g, x, shape):
    window = _window(g, shape) if g.chance(0.8) else {"kernel_shape": [1] * (len(shape) - 2)}
    groups = g.pick([1, shape[1], g.pick([n for n in range(1, shape[1] + 1) if not shape[1] % n])])
    inputs, outputs = shape[1] // groups, g.pick(_SIZES if groups == 1 else _SIZES[:5])
    operator, channels = "Conv", [groups * outputs, inputs]
    if g.chance(0.3):
        operator, channels = "ConvTranspose", [shape[1], outputs]
        if "strides" in window:
            window["output_padding"] = [g.number(0, step - 1) for step in window["strides"]]
    elif g.chance(0.2):
        window = {key: window[key] for key in window.keys() - {"pads", "dilations"}}
        window["auto_pad"] = g.pick("SAME_UPPER SAME_LOWER")
    scale = 1 / math.sqrt(inputs * math.prod(window["kernel_shape"]))
    weight = g.operand(channels + window["kernel_shape"], scale)
    bias = [g.operand([groups * outputs])] if g.chance() else []
    return operator, [x, weight, *bias], {**window, "group": groups}


def pool(g, x, shape):
    if g.chance(0.2):
        return g.pick("GlobalAveragePool GlobalMaxPool"), [x], {}
    window = {**_window(g, shape), "ceil_mode": g.number(0, 1)}
    if g.chance():
        return "MaxPool", [x], window
    # With both dilation and ceil_mode, onnxruntime's count is not that of ONNX's own tests.
    is_agreed = max(window["dilations"]) == 1 or not window["ceil_mode"]
    return "AveragePool", [x], {**window, "count_include_pad": g.number(0, is_agreed)}


def normalization(g, x, shape):
    channels, options = [shape[1]], {"epsilon": 0.25}
    operator = g.pick(["Batch", "Instance", "Group", "Layer"]) + "Normalization"
    if operator == "LayerNormalization":
        options["axis"] = g.axis(shape)
        channels = shape[options["axis"] :]
    elif operator == "GroupNormalization":
        options["num_groups"] = math.gcd(shape[1], g.pick([1, 2, 3, 4]))
    inputs = [x, g.operand(channels), g.operand(channels)]
    if operator == "BatchNormalization":
        inputs += [g.operand(channels), g.constant(g.random.uniform(0.5, 2, channels), np.float32)]
    return operator, inputs, options


def product(g, x, shape):
    batch = [size if g.chance() else 1 for size in shape[:-2]][g.number(0, 3) :]
    if len(shape) > 1 and g.chance(0.3):
        return "MatMul", [g.operand([*batch, g.pick(_SIZES), shape[-2]], shape[-2] ** -0.5), x], {}
    columns = g.pick(_SIZES)
    if len(shape) == 2 and g.chance():
        weight = g.operand([columns, shape[1]], shape[1] ** -0.5)
        return "Gemm", [x, weight, g.operand([columns])], {"transB": 1, "alpha": 0.5}
    return "MatMul", [x, g.operand([*batch, shape[-1], columns], shape[-1] ** -0.5)], {}


def reduction(g, x, shape):
    if g.chance(0.3):
        return g.pick("Softmax LogSoftmax"), [x], {"axis": g.axis(shape)}
    if g.chance(0.1):
        options = {"exclusive": g.number(0, 1), "reverse": g.number(0, 1)}
        return "CumSum", [x, g.constant(g.axis(shape))], options
    operator, axes = "Reduce" + g.pick(_REDUCTIONS), g.some_axes(shape)
    if operator == "ReduceProd":  # each factor adds its rounding
        axes = [int(np.argmin(shape))]
    return operator, [x, g.constant(axes)], {"keepdims": g.number(0, 1)}


def reshape(g, x, shape):
    kept = g.number(0, len(shape) - 1)
    sizes, left = list(shape[:kept]), math.prod(shape[kept:])
    for _ in range(g.number(0, 3)):
        sizes.append(g.pick([n for n in range(1, 20) if left % n == 0]))
        left //= sizes[-1]
    return "Reshape", [x, g.constant([*sizes, -1])], {}


def transpose(g, x, shape):
    return "Transpose", [x], {"perm": g.random.permutation(len(shape)).tolist()}


def blocks(g, x, shape):
    if g.chance():
        return "SpaceToDepth", [x], {"blocksize": g.number(2, 3)}
    return "DepthToSpace", [x], {"blocksize": g.number(2, 3), "mode": g.pick("DCR CRD")}


def cut(g, x, shape):
    axes = g.some_axes(shape)
    steps = [g.pick([1, 1, 2, 3, -1, -2]) for _ in axes]
    bounds = [
        sorted(g.numbers(0, shape[a], 2))[:: np.sign(s)] for a, s in zip(axes, steps, strict=True)
    ]
    return "Slice", [x, *map(g.constant, (*zip(*bounds, strict=True), axes, steps))], {}


def look_up(g, x, shape):
    axis = g.axis(shape)
    indices = g.random.integers(-shape[axis], shape[axis], g.numbers(1, 5, g.number(0, 2)))
    if g.chance():
        return "Gather", [x, g.constant(indices)], {"axis": axis}
    g.feeds[name := f"x{len(g.feeds)}"] = np.asarray(indices, np.int64)
    return "Gather", [x, name], {"axis": axis}


def pad(g, x, shape):
    axes, mode = g.some_axes(shape), g.pick("constant constant reflect edge wrap")
    pads = [g.number(-(mode == "constant"), min(3, shape[axis] - 1)) for axis in axes * 2]
    value = g.operand([]) if g.chance(0.3) else ""
    return "Pad", [x, g.constant(pads), value, g.constant(axes)], {"mode": mode}


def repeat(g, x, shape):
    if g.chance():
        return "Tile", [x, g.constant([g.pick([1, 1, 2, 3]) for _ in shape])], {}
    return "Expand", [x, g.constant([g.number(1, 5) if n == 1 else 1 for n in (1, *shape)])], {}


def concat(g, x, shape):
    axis, parts = g.axis(shape), [x]
    for _ in range(g.pick([1, 1, 2, 3, 9])):
        other = list(shape)
        other[axis] = g.pick([shape[axis], g.number(1, 6)])
        parts.insert(g.number(0, len(parts)), g.operand(other))
    return "Concat", parts, {"axis": axis}


def resize(g, x, shape):
    mode = g.pick("nearest linear cubic") if len(shape) == 4 else "nearest"
    options = {"mode": mode, "coordinate_transformation_mode": g.pick(_COORDINATES)}
    if mode == "nearest":
        options["nearest_mode"] = g.pick("floor ceil round_prefer_floor round_prefer_ceil")
    if g.chance():
        sizes = [*shape[:2], *(g.pick(_SIZES) for _ in shape[2:])]
        return "Resize", [x, "", "", g.constant(sizes)], options
    scales = [1, 1, *(g.pick([0.5, 0.7, 1.5, 2, 2, 3]) for _ in shape[2:])]
    return "Resize", [x, "", g.constant(scales, np.float32)], options


_STEPS = [activation, binary, convolution] * 3 + [reshape, transpose, reduction, concat] * 2
_STEPS += [pool, normalization, product, blocks, cut, look_up, pad, pad, repeat, resize]
_RANKS = dict.fromkeys([convolution, pool, normalization, resize], (3, 4, 5))
_RANKS |= {blocks: [4], binary: range(7)}
