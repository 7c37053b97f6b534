"""A file is recognised by its contents, and a faulty one is named."""

import io
import json
import os
import subprocess
import sys
import tracemalloc
import zipfile

import pytest

import glconv
from glconv.errors import ModelError, UnsupportedError
from glconv.tflite import load
from tests.support import normal
from tests.tfjs import models as tfjs
from tests.tflite import models as tflite


def tflite_model(last="RELU"):
    m = tflite.Builder()
    y = m.op("CONV_2D", [m.input(normal(1, 4, 5, 3)), normal(2, 1, 1, 3)], tflite.conv_options())
    return m.finish(m.op(last, [y]))


def tfjs_model(folder, last="Relu"):
    """It has three shards, of which the last is the shortest."""
    m = tfjs.Builder()
    m.op(last, [m.op("MatMul", [m.input(normal(2, 10), "x"), normal(10, 7)], "product")])
    return m.save(folder, shard_bytes=100)


def archive(*names):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as file:
        for name in names:
            file.writestr(name, tflite_model())
    return data.getvalue()


@pytest.mark.parametrize("name", ["net.onnx", "net.json", "download"])
def test_the_name_of_a_file_does_not_count(name, tmp_path):
    # A model with metadata ends in a zip archive.
    (tmp_path / name).write_bytes(tflite_model() + archive("labels.txt"))
    assert glconv.compile(tmp_path / name).get_outputs()[0].shape == [1, 4, 5, 2]
    tfjs_model(tmp_path).replace(tmp_path / name)
    assert glconv.compile(tmp_path / name).get_outputs()[0].shape == [2, 7]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_json_file_that_an_editor_saved(encoding, tmp_path):
    path = tfjs_model(tmp_path)
    text = "\n" + json.dumps(json.loads(path.read_text()), indent=2)
    path.write_text(text, encoding, newline="\r\n")
    assert glconv.compile(path).get_outputs()[0].shape == [2, 7]


OTHER_FILES = {
    "hands.task": (b"\0\0" + archive("palm.tflite"), r"MediaPipe \.task: unpack.*'palm\.tflite'"),
    "cut.task": (archive("palm.tflite")[:200], "zip archive that is truncated"),
    "net.keras": (archive("config.json", "model.weights.h5"), "a Keras model.*from_keras_model"),
    "net.h5": (b"\x89HDF\r\n\x1a\n", "a Keras model.*tensorflowjs_converter"),
    "keras.json": (b'{"class_name": "Sequential"}', "architecture of a Keras model"),
    "saved_model.pb": (b"\x08\x01\x12\x09\n\x07\x22\x05serve", "SavedModel.*from_saved_model"),
    "frozen.pb": (b"\n\x10\n\x01x\x12\x0bPlaceholder", "frozen TensorFlow graph"),
    "package.json": (b'{"name": "mine"}', "no modelTopology"),
    "shard1.bin": (normal(30).tobytes(), "does not start like an ONNX, TFLite"),
    "net.tflite": (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    "model.json": (b"<!DOCTYPE html>", "HTML"),
    "net.ort": (b"\x14\0\0\0ORTM\0\0", r"\.ort format: give the \.onnx file"),
    "net.safetensors": (b'\x80\1\0\0\0\0\0\0{"w":', "safetensors.*weights but no network"),
    "net.gguf": (b"GGUF\3\0\0\0", "GGUF.*weights but no network"),
    "manifest.json": (b'[{"paths": ["a"], "weights": []}]', "weights manifest.*model.save"),
    "weights.json": (b'{"weightsManifest": []}', "weights manifest.*model.save"),
}


@pytest.mark.parametrize("name", OTHER_FILES)
def test_a_file_of_another_kind_is_named(name, tmp_path):
    data, message = OTHER_FILES[name]
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ModelError, match=f"{name}.*{message}"):
        glconv.compile(tmp_path / name)


def test_a_folder_is_named(tmp_path):
    tfjs_model(tmp_path)
    with pytest.raises(ModelError, match=r"a folder.*'model\.json'"):
        glconv.compile(tmp_path)
    (tmp_path / "saved_model.pb").touch()
    with pytest.raises(ModelError, match=r"SavedModel.*tensorflowjs_converter"):
        glconv.compile(tmp_path)


def test_a_tflite_file_cut_anywhere_is_refused(tmp_path):
    data = tflite_model().rstrip(b"\0")  # without the padding at its end
    for size in range(1, len(data) - 4):
        (path := tmp_path / "net.tflite").write_bytes(data[:size])
        with pytest.raises(ModelError, match=r"net\.tflite is truncated"):
            glconv.compile(path)


def test_a_damaged_tflite_file_raises_only_errors_of_glconv():
    data, refused = tflite_model(), 0
    for position in range(8, len(data)):
        try:
            load(data[:position] + b"\xf1" + data[position + 1 :])
        except glconv.Error:
            refused += 1
    assert refused > 100


def test_a_cut_or_damaged_json_file_is_named(tmp_path):
    text = (path := tfjs_model(tmp_path)).read_text()
    for damaged in (text[:300], text.replace('"op"', '"po"'), text.replace("[10, 7]", '"wide"')):
        path.write_text(damaged)
        with pytest.raises(ModelError, match=r"model\.json is truncated or damaged"):
            glconv.compile(path)


@pytest.mark.parametrize("name", ["shard1.bin", "shard2.bin", "shard3.bin"])
def test_a_cut_or_missing_shard_is_named(name, tmp_path):
    path, shard = tfjs_model(tmp_path), tmp_path / name
    shard.write_bytes(shard.read_bytes()[:-4])
    with pytest.raises(ModelError, match=f"file '{name}' is truncated.*280 bytes.*276"):
        glconv.compile(path)
    shard.unlink()
    with pytest.raises(ModelError, match=f"file '{name}' is missing"):
        glconv.compile(path)


def peak_bytes_of_refusal(source, message):
    tracemalloc.start()
    try:
        with pytest.raises(glconv.Error, match=message):
            glconv.compile(source)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "head", "message"),
    [("net.pt", b"\x80\2", "pickle"), ("net.onnx", b"\x08", "limit"), ("shard3.bin", b"", "long")],
)
def test_a_huge_file_is_refused_unread(name, head, message, tmp_path):
    model = tfjs_model(tmp_path)
    (tmp_path / name).write_bytes(head)
    os.truncate(tmp_path / name, 3 * 2**30)
    assert peak_bytes_of_refusal(tmp_path / name if head else model, message) < 2**26


def test_a_small_file_cannot_ask_for_gigabytes(tmp_path):
    m, level = tflite.Builder(), tflite.schema.DimensionMetadataT()
    level.denseSize, weights = 2**29, m.constant(normal(4))
    m[weights].sparsity = sparsity = tflite.schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.dimMetadata = [0], [level]
    assert peak_bytes_of_refusal(m.finish(m.op("NEG", [weights])), "damaged") < 2**26
    sound = (path := tfjs_model(tmp_path)).read_text()
    for old, new in [
        ('"Relu"', "[]"),
        ('"attr": {}', '"attr": {"a": {"s": 3000000000}}'),
        ('"attr": {}', '"attr": {"a": {"i": 1e999}}'),
        ('"shard3.bin"', '"shard3.bin", "./shard1.bin"'),
    ]:
        path.write_text(sound.replace(old, new))
        assert peak_bytes_of_refusal(path, "damaged") < 2**26


@pytest.mark.parametrize(
    ("name", "shape", "message"),
    [
        ("NEG", [1, 5, 10**9], "limit"),
        ("UNPACK", [10**8], "nodes"),
        ("WHERE", [10**8], "limit"),
        ("ADD", [3], "not valid"),
    ],
)
def test_a_damaged_node_or_size_is_refused_quickly(name, shape, message):
    m = tflite.Builder()
    x = m.input(normal(3))
    m[x].shape = shape
    assert peak_bytes_of_refusal(m.finish(m.op(name, [x])), message) < 2**26


def test_shards_are_read_only_beside_the_model(tmp_path):
    (folder := tmp_path / "model").mkdir()
    path = tfjs_model(folder)
    with pytest.raises(ModelError, match=r"'shard1\.bin'.*by its path"):
        glconv.compile(path.read_bytes())
    (folder / "shard1.bin").rename(tmp_path / "shard1.bin")
    path.write_text(path.read_text().replace("shard1", "../shard1"))
    with pytest.raises(ModelError, match="outside the model's folder"):
        glconv.compile(path)


def test_an_unknown_operator_is_named_with_the_cut_before_it(tmp_path):
    with pytest.raises(UnsupportedError, match=r"UNIQUE \(1\): 't3'\n.*outputs=\['t2'\]"):
        glconv.compile(tflite_model("UNIQUE"))
    with pytest.raises(UnsupportedError, match=r"MyOwnOperator \(1\)"):
        glconv.compile(tflite_model("MyOwnOperator"))
    with pytest.raises(UnsupportedError, match=r"Unique \(1\).*\n.*outputs=\['product'\]"):
        glconv.compile(tfjs_model(tmp_path, "Unique"))
    assert glconv.compile(tflite_model("UNIQUE"), outputs=["t2"]).plan.passes


def test_a_format_needs_only_its_own_extra(tmp_path):
    (tmp_path / "net.tflite").write_bytes(tflite_model())
    program = """if True:
        import sys
        sys.modules.update(onnx=None, tflite=None, ai_edge_litert=None)
        import glconv
        print(glconv.compile("model.json").get_inputs()[0].name)
        try:
            glconv.compile("net.tflite")
        except glconv.MissingExtraError as error:
            print(error)
    """
    tfjs_model(tmp_path)
    command = [sys.executable, "-c", program]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed.startswith("x\n") and "'tflite'" in printed
