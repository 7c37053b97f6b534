"""Makes small models, and compares glconv's results with onnxruntime's."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnx import numpy_helper

import glconv
from tests.support import assert_close


def parse(text, opset=19, **weights):
    """A model from a graph in ONNX's text syntax, with `weights` as initializers."""
    extra = ', "com.microsoft": 1' if "com.microsoft" in text else ""
    header = f'<ir_version: 10, opset_import: ["": {opset}{extra}]>'
    model = onnx.parser.parse_model(f"{header}\n{text}")
    for name, array in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model


def oracle(model, feeds):
    """What onnxruntime gives for the graph as it is written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return session.run(None, feeds)


def assert_agrees(model, feeds, device):
    """Floats must be within the profile's tolerance of onnxruntime's, and all else the same."""
    __tracebackhide__ = True
    compiled = glconv.compile(model, device=device)
    for actual, expected in zip(compiled.run(None, feeds), oracle(model, feeds), strict=True):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind == "f":
            assert_close(
                actual, expected, max(device.profile.tolerance, np.finfo(actual.dtype).eps)
            )
        else:
            np.testing.assert_array_equal(actual, expected)
    return compiled
