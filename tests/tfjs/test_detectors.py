"""The loops and the lists of boxes that detectors hold, against TensorFlow.js."""

import numpy as np
import pytest

import glconv
from glconv.errors import LimitError, UnsupportedError
from tests.frontend.engines import assert_same, on_device
from tests.support import normal
from tests.tfjs import engine
from tests.tfjs.models import Builder, node
from tests.tfjs.test_graph_models import assert_agrees

FLOATS = {"element_dtype": "DT_FLOAT"}


def length(m, x):
    return m.op("StridedSlice", [m.op("Shape", [x]), [0], [1], [1]], shrink_axis_mask=1)


def cycle(m, frame, initial, condition, body):
    """A loop as TensorFlow writes it with cycles. Returns the last values of its variables."""
    entered = [m.op("Enter", [x], frame_name=frame) for x in initial]
    heads = [m.op("Merge", [x, f"{frame}/next{i}"]) for i, x in enumerate(entered)]
    goes_on = m.op("LoopCond", [condition(*heads)])
    switches = [m.op("Switch", [head, goes_on]) for head in heads]
    for i, x in enumerate(body(*(m.op("Identity", [f"{s}:1"]) for s in switches))):
        m.op("NextIteration", [x], f"{frame}/next{i}")
    return [m.op("Exit", [switch]) for switch in switches]


def outputs(*names):
    return {"outputs": {name: {"name": name} for name in names}}


@pytest.mark.parametrize("batch", [1, 3])
def test_a_loop_over_the_batch_with_tensor_lists(batch, tmp_path, gl_device):
    m = Builder()
    x = m.input(normal(batch, 2, 5), shape=[-1, 2, 5])
    rows = m.op("TensorListFromTensor", [x, [2, 5]], **FLOATS)
    results = m.op("TensorListReserve", [[5], length(m, x)], **FLOATS)

    def body(i, size, rows, results):
        row = m.op("Sum", [m.op("TensorListGetItem", [rows, i, [2, 5]], **FLOATS), [0]])
        written = m.op("TensorListSetItem", [results, i, row], **FLOATS)
        return m.op("Add", [i, 1]), size, rows, written

    def condition(i, size, *lists):
        return m.op("Less", [i, size])

    *_, results = cycle(m, "map", [0, length(m, x), rows, results], condition, body)
    stack = m.op("TensorListStack", [results, [5]], num_elements=-1, **FLOATS)
    picked = m.op("TensorListGather", [results, [0], [5]], **FLOATS)
    size = m.op("TensorListLength", [results])
    assert_agrees(m.save(tmp_path, outputs(stack, picked, size)), m.feeds, gl_device)


def test_a_loop_with_tensor_arrays(tmp_path, device):
    m = Builder()
    x, kind = m.input(normal(3, 5)), {"dtype": "DT_FLOAT"}
    rows, results = (m.op("TensorArrayV3", [3], **kind) for _ in range(2))
    flow = m.op("TensorArrayScatterV3", [rows, [2, 0, 1], x, f"{rows}:1"])
    inner = [m.op("Enter", [y], frame_name="map", is_constant=True) for y in (rows, flow, results)]

    def body(i, written):
        row = m.op("Neg", [m.op("TensorArrayReadV3", [inner[0], i, inner[1]], **kind)])
        return m.op("Add", [i, 1]), m.op("TensorArrayWriteV3", [inner[2], i, row, written])

    _, flow = cycle(m, "map", [0, f"{results}:1"], lambda i, _: m.op("Less", [i, 3]), body)
    every = m.op("Range", [0, m.op("TensorArraySizeV3", [results, flow]), 1], Tidx="DT_INT32")
    y = m.op("TensorArrayGatherV3", [results, every, flow], **kind)
    assert_agrees(m.save(tmp_path, outputs(y)), m.feeds, device)


def test_nested_loops(tmp_path, device):
    m = Builder()

    def counting(frame, limit, x, step):
        def body(i, x):
            return m.op("Add", [i, 1]), step(x)

        return cycle(m, frame, [0, x], lambda i, _: m.op("Less", [i, limit]), body)[1]

    def inner(x):
        return m.op("Add", [counting("inner", 2, x, lambda y: m.op("Mul", [y, 2.0])), 1.0])

    x = normal(2, 3)
    y = counting("outer", 3, m.input(x), inner)
    (actual,) = on_device(m.save(tmp_path, outputs(y)), m.feeds, device).arrays
    np.testing.assert_allclose(actual, ((x * 4 + 1) * 4 + 1) * 4 + 1, rtol=1e-5, atol=1e-4)


def repeating(folder, rounds, compared="i"):
    """Doubles `x` while `compared` is less than `rounds`, in a loop that calls functions."""
    m = Builder()
    limit, one = m.constant(rounds), m.constant(1)
    arguments = [{"name": "i", "type": "DT_INT32"}, {"name": "x", "type": "DT_FLOAT"}]
    body = [m.nodes.pop(), node("Add", "j", ["i", f"{one}:output:0"]), node("Add", "y", ["x", "x"])]
    test = [m.nodes.pop(), node("Less", "go", [compared, f"{limit}:output:0"])]
    for name, nodes, results in (("test", test, ["go"]), ("body", body, ["j", "y"])):
        listed = [{"name": f"out_{y}", "type": "DT_FLOAT"} for y in results]
        signature = {"name": name, "inputArg": arguments, "outputArg": listed}
        returned = {f"out_{y}": f"{y}:z:0" for y in results}
        m.functions.append({"signature": signature, "nodeDef": nodes, "ret": returned})
    functions = {"cond": {"func": {"name": "test"}}, "body": {"func": {"name": "body"}}}
    m.op("Identity", [m.op("StatelessWhile", [0, m.input(normal(2, 3))], **functions) + ":1"])
    return m.save(folder), m.feeds


@pytest.mark.parametrize("rounds", [0, 3])
def test_a_loop_of_functions(rounds, tmp_path, device):
    assert_agrees(*repeating(tmp_path, rounds), device)


def test_a_loop_that_cannot_be_unrolled_is_refused(tmp_path):
    with pytest.raises(UnsupportedError, match="While with a condition that depends on the data"):
        glconv.compile(repeating(tmp_path, 3, compared="x")[0])
    with pytest.raises(LimitError, match="more than 1,024 times"):
        glconv.compile(repeating(tmp_path, 10**9)[0])


def candidates(m, least):
    """Boxes on a grid, which half floats hold, with scores that rise from `least` in any order."""
    generator = np.random.default_rng(0)
    corners = generator.integers(0, 8, (27, 2))
    boxes = np.hstack([corners, corners + generator.integers(3, 6, (27, 2))]).astype("f4")
    return m.input(boxes), m.input(np.float32(least + generator.permutation(27) / 64))


@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_suppression(version, tmp_path, gl_device):
    m = Builder()
    operands = [*candidates(m, 0), 20, 0.31, 0.1, 0.0][: {2: 4, 5: 6}.get(version, 5)]
    y = m.op(f"NonMaxSuppressionV{version}", operands, pad_to_max_output_size=version == 4)
    for position in range(1 + (version > 3)):
        m.op("Identity", [f"{y}:{position}"])
    assert_agrees(m.save(tmp_path), m.feeds, gl_device)


def test_suppression_of_constants_keeps_its_count(tmp_path, device):
    m = Builder()
    boxes = np.float32([[0, 0, 4, 4], [0, 0, 4, 5], [6, 6, 8, 9]])
    kept = m.op("NonMaxSuppressionV3", [boxes, [0.25, 0.5, 0.75], 3, 0.3, 0.0])
    m.op("GatherV2", [m.input(normal(3, 2)), kept, 0])
    assert_agrees(m.save(tmp_path), m.feeds, device)


def test_the_coordinates_of_a_mask(tmp_path, gl_device):
    m = Builder()
    m.op("Where", [m.input(normal(3, 5, 7) > 0.5)])
    m.op("Where", [normal(3, 5) > 0.5])
    assert_agrees(m.save(tmp_path), m.feeds, gl_device)


@pytest.mark.parametrize("least", [0.5, 0.203125])
def test_lists_of_boxes_are_filtered_sorted_cut_and_padded(least, tmp_path, gl_device):
    """The steps of the Object Detection API's post-processing."""
    m = Builder()

    def gathered(indices, *tensors):
        return [m.op("GatherV2", [x, indices, 0]) for x in tensors]

    boxes, scores = candidates(m, least)
    likely = m.op("Reshape", [m.op("Where", [m.op("Greater", [scores, 0.55])]), [-1]])
    boxes, scores = gathered(likely, boxes, scores)
    kept = m.op("NonMaxSuppressionV3", [boxes, scores, 12, 0.31, 0.0])
    boxes, scores = gathered(kept, boxes, scores)
    missing = m.op("Reshape", [m.op("Sub", [12, length(m, kept)]), [1]])
    filled = m.op("ConcatV2", [scores, m.op("Fill", [missing, -1.0], T="DT_FLOAT"), 0], N=2)
    order = m.op("TopKV2", [m.op("Neg", [scores]), length(m, scores)], sorted=True)
    (boxes,) = gathered(f"{order}:1", boxes)
    good = m.op("Sum", [m.op("Cast", [m.op("Greater", [scores, 0.56])], DstT="DT_INT32"), [0]])
    (boxes,) = gathered(m.op("Range", [0, good, 1], Tidx="DT_INT32"), boxes)
    most = m.op("Select", [m.op("Greater", [length(m, boxes), 5]), 5, -1])
    boxes = m.op("Slice", [boxes, [0, 0], m.op("Pack", [most, -1])])
    after = m.op("Pack", [0, m.op("Sub", [5, length(m, boxes)])])
    padded = m.op("Pad", [boxes, m.op("Pack", [after, [0, 0]])])
    path = m.save(tmp_path, outputs(filled, boxes, padded, good))
    expected = engine.run(path, m.feeds)
    assert len(expected.arrays[1]) == (5 if least == 0.5 else 4)
    assert_same(on_device(path, m.feeds, gl_device), expected, gl_device.profile.tolerance)


def test_a_list_can_be_padded_by_its_own_length(tmp_path, device):
    m = Builder()
    kept = m.op("NonMaxSuppressionV3", [*candidates(m, 0), 12, 0.3, 0.0], "kept")
    m.op("Pad", [kept, m.op("Reshape", [m.op("Pack", [length(m, kept), 0]), [1, 2]])])
    assert_agrees(m.save(tmp_path), m.feeds, device)
