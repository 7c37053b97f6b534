"""ONNX's own node tests, through the standard backend API."""

import functools
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from glconv.onnx import UnsupportedError, backend
from glconv.onnx.operators import OPERATORS
from tests.onnx.models import parse

CORE = frozenset(
    """
    Conv ConvTranspose BatchNormalization InstanceNormalization GroupNormalization
    LayerNormalization LRN MaxPool AveragePool GlobalAveragePool GlobalMaxPool Gemm MatMul Add Sub
    Mul Div Pow Min Max Sum Mean Neg Abs Sqrt Exp Log Reciprocal Floor Ceil Erf Tanh Sigmoid
    HardSigmoid HardSwish Relu LeakyRelu PRelu Elu Selu Gelu Mish Softplus Clip Softmax LogSoftmax
    ReduceMean ReduceSum ReduceMax ReduceMin ReduceL2 ArgMax Concat Split Slice Pad Resize Upsample
    Transpose Reshape Flatten Squeeze Unsqueeze Expand Tile Gather DepthToSpace SpaceToDepth
    Identity Dropout Constant
    """.split()  # noqa: SIM905 - a list would take a line for each
)
INDEX_INPUTS = {"shape", "sizes", "repeats", "split", "axes", "pads", "starts", "ends", "steps"}
INDEX_INPUTS |= {"indices"}
SELECTED = """
    Attention ConvInteger DynamicQuantizeLinear GatherElements GatherND GridSample MatMulInteger
    NonMaxSuppression QLinearConv QLinearMatMul ScatterElements ScatterND TopK
    AffineGrid DeformConv DFT RNN RoiAlign
    """.split()  # noqa: SIM905
LEFT_OUT = "is of bfloat16|the reduction 'mean'"
GROUPS = 4


def is_core(model):
    """Whether a model has only the core operators, float32 data and no training mode."""
    may_be_integer = set()
    for node in model.graph.node:
        if node.domain not in ("", "ai.onnx") or node.op_type not in CORE:
            return False
        if any(a.name == "training_mode" and a.i for a in node.attribute):
            return False
        roles = zip(node.input, onnx.defs.get_schema(node.op_type).inputs, strict=False)
        may_be_integer.update(name for name, role in roles if role.name in INDEX_INPUTS)
        if node.op_type == "ArgMax":
            may_be_integer.update(node.output)
    integers = (TensorProto.INT32, TensorProto.INT64)
    return all(
        value.type.tensor_type.elem_type
        in (TensorProto.FLOAT, *(integers if value.name in may_be_integer else ()))
        for value in (*model.graph.input, *model.graph.output)
    )


@functools.cache
def all_cases():
    from onnx.backend.test.case.node import collect_testcases  # noqa: PLC0415 - it makes them

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some overflow or divide by zero on purpose
        return sorted(collect_testcases(None), key=lambda case: case.name)


def single_node_cases():
    return [
        case
        for case in all_cases()
        if [node.op_type in OPERATORS for node in case.model.graph.node] == [True]
    ]


def arrays(values):
    return [numpy_helper.to_array(x) if isinstance(x, TensorProto) else np.array(x) for x in values]


def check(case, device):
    for inputs, outputs in case.data_sets:
        results = backend.prepare(case.model, device).run(arrays(inputs))
        for actual, expected in zip(results, arrays(outputs), strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            if expected.dtype.kind == "f":
                rtol = max(case.rtol, 1e-3, 2 * np.finfo(expected.dtype).eps)
                np.testing.assert_allclose(actual, expected, rtol, max(case.atol, 1e-5))
            else:
                np.testing.assert_array_equal(actual, expected)


def failures(cases, device):
    found = {}
    for case in cases:
        try:
            check(case, device)
        except Exception as error:
            found[case.name] = error
    return found


@pytest.mark.parametrize("group", range(GROUPS))
def test_every_core_case_passes(target_device, group):
    cases = [case for case in all_cases() if is_core(case.model)]
    assert len(cases) >= 488
    assert failures(cases[group::GROUPS], target_device) == {}


@pytest.mark.parametrize("group", range(GROUPS))
@pytest.mark.long
def test_other_cases_pass_or_are_refused_as_unsupported(target_device, group):
    """These are the cases of single nodes that have other operators or other types."""
    cases = [
        case
        for case in single_node_cases()
        if case.model.graph.node[0].op_type not in SELECTED and not is_core(case.model)
    ][group::GROUPS]
    found = failures(cases, target_device)
    assert {n: e for n, e in found.items() if not isinstance(e, UnsupportedError)} == {}
    assert len(cases) - len(found) >= 70


@pytest.mark.parametrize("name", SELECTED)
@pytest.mark.long(but="webgl2")
def test_every_case_of_an_operator_passes(target_device, name):
    """But for those of types that NumPy lacks, and the reductions that the manual leaves out."""
    cases = [case for case in single_node_cases() if case.model.graph.node[0].op_type == name]
    refused = {n: str(e) for n, e in failures(cases, target_device).items()}
    assert {n: e for n, e in refused.items() if not re.search(LEFT_OUT, e)} == {}
    assert len(refused) <= len(cases) / 2 and cases


def test_backend_takes_lists_mappings_and_single_arrays():
    model = parse("main (float[2] x) => (float[2] y) { y = Neg(x) }")
    x = np.array([1, 2], np.float32)
    for inputs in ([x], {"x": x}, x):
        assert backend.run_model(model, inputs)["y"].tolist() == [-1, -2]


def test_backend_runs_a_node():
    node = helper.make_node("ArgMax", ["x"], ["y"], axis=1, keepdims=0)
    (y,) = backend.run_node(node, [np.array([[1, 5, 2]], np.float32)], "webgl1")
    assert (y.dtype, y.tolist()) == (np.int64, [1])


def test_backend_says_what_it_supports():
    assert backend.supports_device("CPU") and backend.supports_device("webgl1-mobile")
    assert not backend.supports_device("abacus")
    assert backend.is_compatible(parse("main (float[2] x) => (y) { y = Relu(x) }"))
    assert not backend.is_compatible(parse("main (float[2] x) => (y) { y = Unique(x) }"))
