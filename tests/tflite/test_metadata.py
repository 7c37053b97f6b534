"""A file's metadata gives its normalisation and its labels."""

import io
import json
import zipfile

import flatbuffers
import numpy as np
import pytest
from PIL import Image

import glconv
from examples import zoo
from tests.cli.conftest import Cli
from tests.tflite.models import Builder, schema


def metadata(mean, std):
    """The slots are those of metadata_schema.fbs."""
    builder = flatbuffers.Builder()

    def table(offsets, kinds=()):
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, kind in dict(kinds).items():
            builder.PrependInt8Slot(slot, kind, 0)
        return builder.EndObject()

    def listed(*items):
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    numbers = {n: builder.CreateNumpyVector(np.float32(x)) for n, x in enumerate((mean, std))}
    image = table({4: listed(table({1: table(numbers)}, {0: 1}))})
    kinds = {"readme.txt": 1, "labels.txt": 2}
    files = [table({0: builder.CreateString(name)}, {2: kind}) for name, kind in kinds.items()]
    graph = table({2: listed(image), 3: listed(table({6: listed(*files)}))})
    builder.Finish(table({3: listed(graph)}), file_identifier=b"M001")
    return bytes(builder.Output())


def mean_colour(contents, dtype="f4"):
    """A file whose model gives the mean of each channel."""
    builder, entry, buffer = Builder(), schema.MetadataT(), schema.BufferT()
    x = builder.input(np.zeros((1, 5, 6, 3), dtype), name="x")
    y = builder.op("MEAN", [x, [1, 2]], dtype=dtype, shape=(1, 3))
    entry.name, entry.buffer = "TFLITE_METADATA", len(builder.model.buffers)
    buffer.data = np.frombuffer(contents, np.uint8)
    builder.model.buffers.append(buffer)
    builder.model.metadata = [entry]
    with zipfile.ZipFile(file := io.BytesIO(builder.finish(y)), "a") as archive:
        archive.writestr("labels.txt", "red\r\ngreen\r\nblue\r\n")
    return file.getvalue()


def test_a_photo_is_normalised_and_labelled_as_the_file_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.tflite").write_bytes(mean_colour(metadata([100, 110, 120], [50])))
    Image.new("RGB", (9, 9), (0, 210, 120)).save("photo.png")
    top = Cli().json("run", "net.tflite", "photo.png")["outputs"][0]["top"]
    assert {x["label"]: round(x["value"], 4) for x in top} == {"red": -2, "green": 2, "blue": 0}
    top = Cli().json("run", "net.tflite", "photo.png", "--scale", "255")["outputs"][0]["top"]
    assert [round(x["value"], 3) for x in top] == [210, 120, 0]
    exported = glconv.compile("net.tflite").export("site", profiles=["webgl2"])
    manifest = json.loads((tmp_path / "site/model.json").read_text())
    image = manifest["profiles"][0]["variants"][0]["inputs"][0]["image"]
    np.testing.assert_allclose(np.multiply(image["mean"] + image["std"], 255), [100, 110, 120, 50])
    assert manifest["labels"] == ["red", "green", "blue"] and "file's metadata" in str(exported)


def test_an_input_of_bytes_takes_pixels_as_they_are():
    (x,) = glconv.compile(mean_colour(metadata([127.5], [127.5]), "u1")).get_inputs()
    assert x.preprocessing is None


@pytest.mark.parametrize("contents", [metadata([0], [0]), metadata([0], [1])[:40]])
def test_damaged_metadata_is_refused(contents):
    with pytest.raises(glconv.ModelError, match="damaged"):
        glconv.compile(mean_colour(contents))


def test_mediapipes_face_detector_takes_minus_one_to_one():
    path = "mediapipe/modules/face_detection/face_detection_short_range.tflite"
    (x,) = glconv.compile(zoo.from_wheel("mediapipe==0.10.14", path)).get_inputs()
    assert (x.preprocessing.mean, x.preprocessing.std) == ((0.5,), (0.5,))
