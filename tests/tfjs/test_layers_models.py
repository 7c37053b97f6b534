"""Layers models that TensorFlow.js builds and saves, against its own results."""

import json
import re

import numpy as np
import pytest

import glconv
from glconv.errors import ModelError, UnsupportedError
from glconv.tfjs.layers import LAYERS
from tests.frontend.engines import assert_same, in_float64, on_device
from tests.support import assert_close, normal
from tests.tfjs import engine

IMAGE, SEQUENCE, VOLUME = (7, 9, 3), (7, 3), (4, 5, 6, 3)
FIRST = "dataFormat: 'channelsFirst'"
ACTIVATIONS = (
    "elu gelu hardSigmoid linear logSoftmax mish relu relu6 selu sigmoid softmax softplus "
    "softsign swish tanh"
)
SINGLE = {
    IMAGE: [
        "conv2d({filters: 5, kernelSize: [3, 2], strides: [2, 3], padding: 'same'})",
        "conv2d({filters: 5, kernelSize: 2, dilationRate: [2, 3], activation: 'softmax'})",
        f"conv2d({{filters: 5, kernelSize: 2, useBias: false, {FIRST}}})",
        "depthwiseConv2d({kernelSize: 3, depthMultiplier: 2, padding: 'same', activation: 'elu'})",
        "separableConv2d({filters: 5, kernelSize: 3, strides: 2})",
        "conv2dTranspose({filters: 5, kernelSize: [3, 4], strides: 2, padding: 'same'})",
        "conv2dTranspose({filters: 5, kernelSize: [3, 1], strides: 2})",
        "maxPooling2d({poolSize: [3, 2], padding: 'same'})",
        f"averagePooling2d({{poolSize: 2, strides: [1, 2], padding: 'same', {FIRST}}})",
        "globalAveragePooling2d({})",
        f"globalMaxPooling2d({{{FIRST}}})",
        "batchNormalization({})",
        "batchNormalization({scale: false, center: false, epsilon: 0.1})",
        "layerNormalization({axis: [2, 3]})",
        "dense({units: 5, activation: 'tanh'})",
        "rescaling({scale: 0.5, offset: -1})",
        "upSampling2d({size: [2, 3]})",
        "upSampling2d({size: [3, 2], interpolation: 'bilinear'})",
        "zeroPadding2d({padding: [[1, 0], [2, 3]]})",
        "cropping2D({cropping: [1, 2]})",
        "flatten({})",
        f"flatten({{{FIRST}}})",
        "reshape({targetShape: [-1, 7]})",
        "permute({dims: [3, 1, 2]})",
        "prelu({sharedAxes: [1, 2]})",
        "reLU({maxValue: 1})",
        "leakyReLU({})",
        "elu({})",
        "thresholdedReLU({theta: 0.5})",
        "softmax({axis: -1})",
        "dropout({rate: 0.5})",
        "alphaDropout({rate: 0.5})",
        "gaussianDropout({rate: 0.5})",
        "gaussianNoise({stddev: 1})",
        *(f"activation({{activation: '{name}'}})" for name in ACTIVATIONS.split()),
    ],
    SEQUENCE: [
        "conv1d({filters: 5, kernelSize: 3, strides: 2, padding: 'same'})",
        "maxPooling1d({poolSize: 3})",
        "averagePooling1d({poolSize: 3, strides: 1})",
        "globalMaxPooling1d({})",
        "globalAveragePooling1d({})",
        "spatialDropout1d({rate: 0.5})",
        "gru({units: 5, returnSequences: true, goBackwards: true, recurrentActivation: 'sigmoid'})",
        "lstm({units: 5})",
        "simpleRNN({units: 5, activation: 'relu', useBias: false})",
        "bidirectional({layer: L.lstm({units: 3, returnSequences: true}), mergeMode: 'concat'})",
        "bidirectional({layer: L.gru({units: 3}), mergeMode: 'ave'})",
        "timeDistributed({layer: L.dense({units: 5})})",
    ],
    VOLUME: [
        "conv3d({filters: 5, kernelSize: 2, strides: [2, 1, 2], padding: 'same'})",
        "conv3dTranspose({filters: 2, kernelSize: 3, strides: 2})",
        "maxPooling3d({poolSize: 2})",
        "averagePooling3d({poolSize: 3, padding: 'same'})",
    ],
    (5,): ["repeatVector({n: 3})"],
}
MERGING = [
    *(f"{name}()" for name in ("add", "average", "maximum", "minimum", "multiply")),
    "concatenate({axis: 1})",
    "dot({axes: [1, 1], normalize: true})",
]


def functional(shapes, body):
    """`body` is an expression of the inputs `x`, which gives the outputs."""
    inputs = ", ".join(f"tf.input({{shape: {list(shape)}}})" for shape in shapes)
    return f"((x) => tf.model({{inputs: x, outputs: {body}}}))([{inputs}])"


def assert_agrees(path, device, feed=normal):
    __tracebackhide__ = True
    inputs = enumerate(glconv.compile(path).get_inputs())
    feeds = {x.name: feed(2, *x.shape[1:], seed=seed) for seed, x in inputs}
    expected = engine.run(path, feeds)
    assert_same(in_float64(path, feeds), expected, 1e-5)
    assert_same(on_device(path, feeds, device), expected, device.profile.tolerance)


@pytest.mark.parametrize(
    ("shape", "layer"), [(shape, layer) for shape, layers in SINGLE.items() for layer in layers]
)
def test_a_layer(shape, layer, tmp_path, device):
    source = functional([shape], f"L.{layer}.apply(x[0])")
    assert_agrees(engine.build_layers_model(tmp_path, source), device)


@pytest.mark.parametrize("layer", MERGING)
def test_a_layer_that_merges(layer, tmp_path, device):
    source = functional([SEQUENCE] * 2, f"L.{layer}.apply(x)")
    assert_agrees(engine.build_layers_model(tmp_path, source), device)


def test_an_embedding(tmp_path, device):
    source = functional([(4,)], "L.embedding({inputDim: 6, outputDim: 3}).apply(x[0])")
    path = engine.build_layers_model(tmp_path, source)
    assert_agrees(path, device, lambda *shape, seed: np.arange(8, dtype="f4").reshape(shape) % 6)


def test_a_recurrent_layer_takes_and_gives_its_states(tmp_path, target_device):
    layer = "L.bidirectional({layer: L.gru({units: 5, returnState: true}), mergeMode: 'mul'})"
    body = f"L.concatenate().apply({layer}.apply(x[0], {{initialState: x.slice(1)}}))"
    path = engine.build_layers_model(tmp_path, functional([SEQUENCE, (5,), (5,)], body))
    assert_agrees(path, target_device)


def test_a_gru_as_keras_saves_it(tmp_path, device):
    """It resets after the product, which TensorFlow.js cannot, and its cell names the weights."""
    body = "L.gru({name: 'reader', units: 2, recurrentActivation: 'sigmoid'}).apply(x[0])"
    path = engine.build_layers_model(tmp_path, functional([SEQUENCE], body))
    model, weights = json.loads(path.read_text()), normal(7, 6)
    model["modelTopology"]["config"]["layers"][1]["config"]["reset_after"] = True
    model["weightsManifest"][0]["weights"] = [
        {"name": f"reader/gru_cell_1/{role}", "shape": [rows, 6], "dtype": "float32"}
        for role, rows in (("kernel", 3), ("recurrent_kernel", 2), ("bias", 2))
    ]
    path.write_text(json.dumps(model))
    weights.tofile(tmp_path / "weights.bin")
    x, state = normal(*SEQUENCE), np.zeros(2)
    for given in x @ weights[:3] + weights[5]:
        recalled = state @ weights[3:5] + weights[6]
        keep, reset = np.split(1 / (1 + np.exp(-given[:4] - recalled[:4])), 2)
        state = keep * state + (1 - keep) * np.tanh(given[4:] + reset * recalled[4:])
    assert_close(glconv.compile(path, device=device)(x[None])[0], state)


def test_a_masked_sequence_is_refused(tmp_path):
    embedded = "L.embedding({inputDim: 6, outputDim: 3, maskZero: true}).apply(x[0])"
    source = functional([(4,)], f"L.gru({{units: 2}}).apply({embedded})")
    with pytest.raises(UnsupportedError, match="GRU that is masked"):
        glconv.compile(engine.build_layers_model(tmp_path, source))


def test_every_layer_is_tested():
    sources = [*MERGING, *(layer for layers in SINGLE.values() for layer in layers)]
    tested = {re.match(r"\w+", source)[0].lower() for source in sources}
    untested = {name for name in LAYERS if name.lower() not in tested}
    assert untested == {"Embedding", "Functional", "Model", "Sequential"}


SEQUENTIAL = """tf.sequential({layers: [
    L.conv2d({name: 'first', inputShape: [7, 9, 3], filters: 5, kernelSize: 3, padding: 'same'}),
    L.batchNormalization({}), L.reLU({name: 'last'}),
]})"""


def test_a_sequential_model(tmp_path, gl_device):
    assert_agrees(engine.build_layers_model(tmp_path, SEQUENTIAL), gl_device)


def test_nested_models_and_a_shared_layer(tmp_path, gl_device):
    inner = functional([(7, 9, 5)], "[L.reLU().apply(x[0]), L.dense({units: 5}).apply(x[0])]")
    body = f"""((shared, pair) => [
        shared.apply(pair[1]), L.add().apply([shared.apply(pair[0]), x[1]])
    ])(L.dense({{units: 3}}), {inner}.apply({SEQUENTIAL}.apply(x[0])))"""
    path = engine.build_layers_model(tmp_path, functional([IMAGE] * 2, body))
    assert_agrees(path, gl_device)


def edited(folder, change):
    """The sequential model, after `change` has been at its layers."""
    path = engine.build_layers_model(folder, SEQUENTIAL)
    model = json.loads(path.read_text())
    change(model["modelTopology"]["config"]["layers"])
    path.write_text(json.dumps(model))
    return path


def test_the_slope_of_a_relu_counts_as_in_keras(tmp_path):
    feeds = {"first_input": normal(1, *IMAGE)}
    (before,) = in_float64(edited(tmp_path, lambda layers: layers.pop()), feeds).arrays
    path = edited(tmp_path, lambda layers: layers[2]["config"].update(negative_slope=0.25))
    assert_close(in_float64(path, feeds).arrays[0], np.maximum(before, before / 4))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (
            lambda layers: layers[2].update(class_name="Lambda"),
            UnsupportedError,
            r"Lambda \(1\): 'last'\n.*outputs=\['batch_normalization",
        ),
        (
            lambda layers: layers[0]["config"].update(activation="mine"),
            UnsupportedError,
            "Conv2D with the activation 'mine'",
        ),
        (
            lambda layers: layers[0]["config"].update(name="other"),
            ModelError,
            "layer 'other' needs the weights 'other/kernel'",
        ),
        (
            lambda layers: layers[0]["config"].update(batch_shape=[None, 7, 9, 3]),
            UnsupportedError,
            "Keras 3.*graph model",
        ),
    ],
)
def test_a_faulty_layer_is_named(change, error, message, tmp_path):
    with pytest.raises(error, match=message):
        glconv.compile(edited(tmp_path, change))
