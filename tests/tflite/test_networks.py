"""Small networks of each kind that TFLite has, against LiteRT."""

import struct

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

import glconv
from tests.frontend.engines import assert_same, in_float64, on_device
from tests.support import assert_close, normal
from tests.tflite import engine
from tests.tflite.models import ACTIVATIONS, VALID, Builder, conv_options, options, pool_options

RELU = {"fusedActivationFunction": ACTIVATIONS.RELU}


def assert_agrees(builder, outputs, device, plain=False):
    __tracebackhide__ = True
    model = builder.finish(outputs)
    expected = engine.run(model, builder.feeds, plain)
    assert_same(on_device(model, builder.feeds, device), expected, device.profile.tolerance)
    return model


def block(m, x):
    """An inverted residual block with float16 weights, on 6 channels."""

    def conv(name, x, shape, table):
        weights = m.op("DEQUANTIZE", [(normal(*shape) * 0.3).astype("f2")], shape=shape)
        return m.op(name, [x, weights, normal(shape[0] if shape[0] > 1 else shape[3])], table)

    y = conv("CONV_2D", x, (10, 1, 1, 6), conv_options(**RELU))
    y = conv("DEPTHWISE_CONV_2D", y, (1, 3, 3, 10), conv_options("DepthwiseConv2D"))
    y = conv("CONV_2D", m.op("HARD_SWISH", [y]), (6, 1, 1, 10), conv_options())
    return m.op("ADD", [x, y], options("Add", **RELU))


def test_a_float16_network_with_an_open_batch(gl_device):
    m = Builder()
    x = m.input(normal(1, 9, 7, 6), name="image")
    m[x].shapeSignature, m.feeds["image"] = [-1, 9, 7, 6], normal(2, 9, 7, 6)
    y = block(m, x)
    pooled = m.op("MEAN", [y, [1, 2]], options("Reducer"))
    scores = m.op("FULLY_CONNECTED", [pooled, normal(3, 6), normal(3)], options("FullyConnected"))
    model = assert_agrees(m, [scores, y], gl_device, plain=True)
    assert glconv.compile(model).get_inputs()[0].shape == [None, 9, 7, 6]


def test_channels_last_takes_no_more_passes_than_channels_first(gl_device):
    def twin(x):
        y = glconv.conv2d(x, normal(10, 6, 1, 1), normal(10), activation="relu")
        y = glconv.hard_swish(
            glconv.depthwise_conv2d(y, normal(10, 1, 3, 3), normal(10), padding=1)
        )
        return glconv.relu(x + glconv.conv2d(y, normal(6, 10, 1, 1), normal(6)))

    def network(x):
        y = glconv.max_pool2d(twin(x), 2, stride=2)
        y = glconv.interpolate(twin(y), size=(12, 8), mode="bilinear")
        return twin(y * glconv.sigmoid(glconv.mean(y, (2, 3), keepdim=True)))

    m = Builder()
    y = m.op("MAX_POOL_2D", [block(m, m.input(normal(1, 12, 8, 6)))], pool_options((2, 2), (2, 2)))
    y = m.op(
        "RESIZE_BILINEAR", [block(m, y), [12, 8]], options("ResizeBilinear", halfPixelCenters=1)
    )
    gate = m.op("LOGISTIC", [m.op("MEAN", [y, [1, 2]], options("Reducer", keepDims=True))])
    model = m.finish(block(m, m.op("MUL", [y, gate], options("Mul"))))
    last = glconv.compile(model, device=gl_device.profile)
    first = glconv.compile(network, shapes=[(1, 6, 12, 8)], device=gl_device.profile)
    assert len(last.plan.passes) <= len(first.plan.passes)


def quantised(m, weights, dtype, axis):
    """int8 weights have a scale for each channel, and uint8 weights have one and a zero point."""
    if dtype == "u1":
        scale = np.abs(weights).max() / 120
        return m.constant(np.rint(weights / scale + 130).astype("u1"), (scale, 130)), scale
    scales = np.abs(weights).max(tuple(set(range(weights.ndim)) - {axis}), keepdims=True) / 127
    return m.constant(np.rint(weights / scales).astype("i1"), (scales, 0, axis)), scales.ravel()


@pytest.mark.parametrize("dtype", ["i1", "u1"])
def test_a_fully_quantised_network_ends_within_two_steps_of_litert(dtype, gl_device):
    m, shift = Builder(), 128 * (dtype == "u1")

    def layer(name, x, shape, table, steps, axis=0):
        weights, scales = quantised(m, normal(*shape) * 0.3, dtype, axis)
        scales = scales * m[x].quantization.scale[0]
        bias = m.constant(np.rint(normal(shape[axis]) * 0.3 / scales).astype("i4"), (scales, 0))
        return m.op(name, [x, weights, bias], table, dtype, steps=(steps[0], steps[1] + shift))

    pixels = m.input(np.random.default_rng(0).integers(0, 256, (1, 9, 7, 3), "u1"), (1 / 128, 128))
    x = m.op("QUANTIZE", [pixels], dtype=dtype, steps=(1 / 128, shift))
    x = layer("CONV_2D", x, (6, 3, 3, 3), conv_options(**RELU), (0.015, -128))
    y = layer("DEPTHWISE_CONV_2D", x, (1, 3, 3, 6), conv_options("DepthwiseConv2D"), (0.04, 5), 3)
    same = {"dtype": dtype, "steps": (0.05, shift - 20)}
    y = m.op(
        "PAD",
        [m.op("ADD", [x, y], options("Add"), **same), [[0, 0], [1, 0], [0, 1], [0, 0]]],
        **same,
    )
    y = m.op("MAX_POOL_2D", [y], pool_options((2, 2), (2, 2)), **same)
    z = layer("FULLY_CONNECTED", y, (5, 120), options("FullyConnected"), (0.2, 3))
    model = m.finish([y, z, m.op("DEQUANTIZE", [z])])
    actual, expected = on_device(model, m.feeds, gl_device), engine.run(model, m.feeds, plain=True)
    for y, wanted, step in zip(actual.arrays, expected.arrays, (1, 1, 0.2), strict=True):
        assert y.dtype == wanted.dtype and np.ptp(wanted) > 20 * step
        assert np.abs(y.astype(float) - wanted).max() <= 2.01 * step
    assert np.mean(actual.arrays[0] == expected.arrays[0]) > 0.9
    assert glconv.compile(model, device=gl_device).compare(m.feeds).ok


def test_int8_weights_of_a_float_network_are_dequantised(gl_device):
    """LiteRT rounds the activations too, so the float network is the closer oracle."""
    m, weights = Builder(), normal(5, 3, 3, 3)
    steps, scales = quantised(m, weights, "i1", 0)
    x = normal(1, 6, 7, 3)
    model = m.finish(m.op("CONV_2D", [m.input(x), steps, normal(5)], conv_options()))
    rounded = np.rint(weights / scales[:, None, None, None]) * scales[:, None, None, None]
    expected = glconv.reference.conv2d(
        x, rounded.transpose(0, 3, 1, 2), normal(5), padding="same", data_format="NHWC"
    )
    assert_close(glconv.compile(model, device=gl_device)(x), expected, gl_device.profile.tolerance)
    assert_close(engine.run(model, m.feeds).arrays[0], expected, 0.02)


def test_int4_weights_are_unpacked():
    m, steps = Builder(), np.arange(-7, 8, dtype="i1").reshape(3, 5)
    nibbles = np.append(steps, np.int8(0)).view("u1") & 15
    packed = m.constant(nibbles[::2] | nibbles[1::2] << 4, (0.5, 0))
    m[packed].shape, m[packed].type = [3, 5], schema.TensorType.INT4
    model = m.finish(
        m.op("MUL", [m.op("DEQUANTIZE", [packed]), m.input(normal(3, 5))], options("Mul"))
    )
    assert_same(in_float64(model, m.feeds), engine.run(model, m.feeds, plain=True), 1e-6)


def sparse(m, dense, block):
    """A matrix whose rows list their blocks of `block` columns that are not all zero."""
    blocks = dense.reshape(len(dense), -1, block)
    is_kept, levels = blocks.any(axis=2), [schema.DimensionMetadataT() for _ in range(3)]
    levels[0].denseSize, levels[2].denseSize = len(dense), block
    rows = levels[1]
    rows.format = schema.DimensionType.SPARSE_CSR
    rows.arraySegmentsType, rows.arraySegments = 1, schema.Int32VectorT()
    rows.arrayIndicesType, rows.arrayIndices = 3, schema.Uint8VectorT()
    rows.arraySegments.values = [0, *np.cumsum(is_kept.sum(axis=1)).tolist()]
    rows.arrayIndices.values = np.nonzero(is_kept)[1].tolist()
    tensor = m.constant(blocks[is_kept])
    m[tensor].shape, m[tensor].sparsity = list(dense.shape), schema.SparsityParametersT()
    vars(m[tensor].sparsity).update(traversalOrder=[0, 1, 2], blockMap=[1], dimMetadata=levels)
    return tensor


def test_sparse_weights(gl_device):
    m, dense = Builder(), normal(5, 12) * np.repeat(normal(5, 3) > 0, 4, axis=1)
    weights = m.op("DENSIFY", [sparse(m, dense, 4)], shape=dense.shape)
    y = m.op("FULLY_CONNECTED", [m.input(normal(2, 12)), weights, None], options("FullyConnected"))
    assert_agrees(m, y, gl_device, plain=True)


@pytest.mark.parametrize("kernel", [2, 3])
def test_the_custom_operators_of_mediapipe(kernel, gl_device):
    # Whole numbers, so that half floats pick the same pixel of each window.
    m, image = Builder(), np.random.default_rng(0).permutation(120).astype("f4").reshape(1, 4, 6, 5)
    window = struct.pack("<10i", 2, 2, 2, 2, 2, 0, 0, 0, 0, 0)
    pooled, where = m.op("MaxPoolingWithArgmax2D", [m.input(image)], window, "f4 f4", (1, 2, 3, 5))
    unpooled = m.op("MaxUnpooling2D", [pooled, where], window, shape=image.shape)
    operands = [unpooled, normal(3, kernel, kernel, 5), normal(3)]
    y = m.op(
        "Convolution2DTransposeBias", operands, struct.pack("<3i", 1, 2, 2), shape=(1, 8, 12, 3)
    )
    assert_agrees(m, [unpooled, y], gl_device)


def test_a_convolution_between_blocks_becomes_a_dilated_one(gl_device):
    m = Builder()
    x = m.op("SPACE_TO_BATCH_ND", [m.input(normal(1, 7, 8, 3)), [2, 3], [[2, 3], [3, 4]]])
    x = m.op("CONV_2D", [x, normal(5, 3, 3, 3), normal(5)], conv_options(padding=VALID))
    y = m.op("BATCH_TO_SPACE_ND", [x, [2, 3], [[0, 1], [0, 1]]])
    graph = glconv.compile(assert_agrees(m, y, gl_device, plain=True)).variant().graph
    assert [v.op.window.dilation for v in graph.values if v.op.label == "conv"] == [(2, 3)]


def subgraph(parent, operator):
    m = Builder(parent)
    m.finish(m.op(operator, [m.input(normal(2, 3))], shape=(2, 3)))
    return m.number


@pytest.mark.parametrize("condition", [True, False])
def test_a_static_input_settles_a_branch(condition, device):
    m = Builder()
    branches = {"thenSubgraphIndex": subgraph(m, "ABS"), "elseSubgraphIndex": subgraph(m, "NEG")}
    operands = [m.input(np.array([condition])), m.input(normal(2, 3))]
    assert_agrees(m, m.op("IF", operands, options("If", **branches), shape=(2, 3)), device, True)


def test_a_composite_operator_is_its_decomposition(device):
    m = Builder()
    table = options("StableHLOComposite", name="odml.example", compositeAttributes=[0])
    table.decompositionSubgraphIndex = subgraph(m, "TANH")
    y = m.op("STABLEHLO_COMPOSITE", [m.input(normal(2, 3))], table, shape=(2, 3))
    assert_agrees(m, y, device, plain=True)


def test_tensors_of_one_name_stay_apart(device):
    m = Builder()
    x = m.input(normal(2, 3), name="same")
    y = m.op("ADD", [m.op("ABS", [m.op("NEG", [x])]), x], options("Add"))
    for tensor in m.graph.tensors[:-1]:
        tensor.name = "same"
    assert_agrees(m, y, device, plain=True)


def test_a_loop_is_unrolled(device):
    m = Builder()
    test, body = Builder(m), Builder(m)
    (i, _), (j, x) = ([g.input(np.int32([0])), g.input(normal(2, 3))] for g in (test, body))
    test.finish(test.op("LESS", [i, [3]], dtype="?", shape=[1]))
    following = body.op("ADD", [j, [1]], options("Add"), "i4", [1])
    body.finish([following, body.op("SIN", [x], shape=(2, 3))])
    table = options("While", condSubgraphIndex=test.number, bodySubgraphIndex=body.number)
    assert_agrees(m, m.op("WHILE", [[0], m.input(normal(2, 3))], table, "i4 f4"), device, True)


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("least", [0.125, 0.875])
def test_the_post_processing_of_a_detector(by_class, least, gl_device):
    m, generator = Builder(), np.random.default_rng(0)
    encodings = m.input(np.float32(generator.integers(-8, 9, (1, 15, 4)) / 8))
    scores = m.input(np.float32(generator.permutation(60).reshape(1, 15, 4) / 64))
    anchors = np.float32(
        np.hstack([generator.integers(3, 6, (15, 2)) / 8, np.full((15, 2), 0.375)])
    )
    settings = {
        **dict(
            zip(["y_scale", "x_scale", "h_scale", "w_scale"], [9.0, 8.0, 5.0, 4.0], strict=True)
        ),
        **{"max_detections": 6, "max_classes_per_detection": 1, "detections_per_class": 3},
        **{"nms_score_threshold": least, "nms_iou_threshold": 0.4, "use_regular_nms": by_class},
    }
    table = bytes(flexbuffers.Dumps(settings | {"num_classes": 3}))
    operands = [encodings, scores, anchors]
    model = m.finish(m.op("TFLite_Detection_PostProcess", operands, table, "f4 f4 f4 f4"))
    expected = engine.run(model, m.feeds, plain=True)
    count = int(expected.arrays[3][0])
    assert count > 1
    for y in expected.arrays[:3]:
        y[:, count:] = 0  # LiteRT leaves these rows as it finds them
    assert_same(on_device(model, m.feeds, gl_device), expected, gl_device.profile.tolerance)


def test_mediapipes_pooling_applies_its_activation(device):
    m, image = Builder(), normal(1, 4, 6, 5) * 9
    window = struct.pack("<10i", 2, 2, 2, 2, 2, ACTIVATIONS.RELU6, 0, 0, 0, 0)
    pooled, _ = m.op("MaxPoolingWithArgmax2D", [m.input(image)], window, "f4 f4", (1, 2, 3, 5))
    largest = image.reshape(1, 2, 2, 3, 2, 5).max((2, 4))
    y = glconv.compile(m.finish(pooled), device=device)(image)
    np.testing.assert_array_equal(y, largest.clip(0, 6))


def test_the_names_of_the_signature_serve_too(device):
    m, x = Builder(), normal(2, 5)
    fed = m.input(x, name="serving_default_photo:0")
    ports = {"photo": fed, "mask": m.op("LOGISTIC", [fed]), "depth": m.op("RELU", [fed])}
    maps = [schema.TensorMapT(name, tensor.number) for name, tensor in ports.items()]
    m.model.signatureDefs = [schema.SignatureDefT(maps[:1], maps[:0:-1], "serving_default")]
    file = m.finish([ports["mask"], ports["depth"]])
    model = glconv.compile(file, shapes={"photo": (2, 5)}, device=device)
    assert [(y.name, y.signature_name) for y in model.get_outputs()] == [
        ("t1", "mask"),
        ("t2", "depth"),
    ]
    np.testing.assert_array_equal(model.run(["depth", "t2"], {"photo": x}), [x.clip(0)] * 2)
    np.testing.assert_array_equal(model(photo=x)[1], x.clip(0))
    with pytest.raises(glconv.ArgumentError, match="both names of one input"):
        model({"photo": x, "serving_default_photo:0": x})
    cut = glconv.compile(file, outputs=["depth"], device=device)
    assert [y.name for y in cut.get_outputs()] == ["depth"]
    np.testing.assert_array_equal(cut(x), x.clip(0))
