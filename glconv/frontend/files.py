"""Reads a model file, and tells its format from its contents."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal

from glconv.errors import Error, LimitError, ModelError
from glconv.limits import MAX_STORAGE_BYTES

FileSource = str | bytes | os.PathLike[str]
Format = Literal["onnx", "tflite", "tfjs"]

_HEAD_BYTES = 4096
_MOST_BYTES: dict[Format, int] = {"onnx": 2**31, "tfjs": 2**29, "tflite": MAX_STORAGE_BYTES}
"""Protocol buffers end at 2 GiB, and JavaScript's strings at 512 MiB."""
_TEXT_MARKS = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"
"""Byte order marks and blank space, in UTF-8 and UTF-16."""

_A_MODEL = "an ONNX, TFLite or TensorFlow.js model"
_CHECKPOINT = "a PyTorch checkpoint: load it into its network, and compile that module"
_SAVED_MODEL = (
    "a TensorFlow SavedModel: convert it with tf.lite.TFLiteConverter.from_saved_model, "
    "or with tensorflowjs_converter --input_format=tf_saved_model"
)
KERAS = (
    "a Keras model: load it in Keras, and convert it with "
    "tf.lite.TFLiteConverter.from_keras_model or tensorflowjs_converter"
)
_WEIGHTS_ALONE = "which holds weights but no network"
WEIGHTS_MANIFEST = (
    f"a TensorFlow.js weights manifest, {_WEIGHTS_ALONE}: give the model.json that has a "
    "modelTopology, or build the network in TensorFlow.js and call model.save"
)
_IDENTIFIERS = {
    b"ORTM": "a model in onnxruntime's own .ort format: give the .onnx file that it was made from",
    b"ET12": "an ExecuTorch program: compile the PyTorch module that it was made from",
}
"""A flatbuffer tells its kind in its second four bytes."""
_SIGNATURES = {
    b"GGUF": f"a GGUF file, {_WEIGHTS_ALONE}: take the model's ONNX release",
    b"\x93NUMPY": "a NumPy array: give the model's file first",
    b"7767517": "an ncnn model: give the ONNX file that it was made from",
    b"version https://git-lfs": "a Git LFS pointer: fetch the real file with `git lfs pull`",
    b"\x89HDF": f"an HDF5 file, such as {KERAS}",
    b"\x80": f"a pickle, such as {_CHECKPOINT}",
    b"\x1f\x8b": "a gzip archive: unpack it first",
    b"<": "HTML or other text, as a failed download leaves",
}


class FileContents:
    """A file is read whole only once its start has shown that it is a model."""

    def __init__(self, data: bytes | None, path: Path | None) -> None:
        self._given = data
        self.path = path
        """It is None for a model that was given as bytes."""
        self.name = "the data" if path is None else os.fspath(path)
        """What messages call the file."""
        with self.open() as stream:
            self.head = stream.read(_HEAD_BYTES)
            self.size = stream.seek(0, os.SEEK_END)

    def open(self) -> BinaryIO:
        return open(self.name, "rb") if self._given is None else io.BytesIO(self._given)

    @functools.cached_property
    def data(self) -> bytes:
        with reading("the model"), self.open() as stream:
            return stream.read()

    def damaged(self, detail: str) -> ModelError:
        return ModelError(f"{self.name} is truncated or damaged ({self.size:,} bytes): {detail}")

    def other_kind(self, kind: str) -> ModelError:
        return ModelError(f"{self.name} is not {_A_MODEL}, but {kind}")

    @contextlib.contextmanager
    def parsing(self, kind: str) -> Iterator[None]:
        """Flatbuffers and JSON come with no checks, so damage shows as any of these errors."""
        try:
            yield
        except Error:
            raise
        except MemoryError:
            raise LimitError(f"the tensors of {self.name} do not fit in memory") from None
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            RecursionError,
            TypeError,
            ValueError,
            struct.error,
        ) as error:
            detail = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            raise self.damaged(f"it cannot be read as {kind} ({detail})") from error


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Names `what` in the error of a file that cannot be read."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot read {what}: {error}") from error
    except MemoryError:
        raise LimitError(f"cannot read {what}: it does not fit in memory") from None


def read_file(source: FileSource | FileContents) -> FileContents:
    if isinstance(source, FileContents):
        return source
    if isinstance(source, bytes):
        return FileContents(source, None)
    path = Path(source)
    if os.path.isdir(path):
        raise FileContents(b"", path).other_kind(_kind_of_folder(path))
    with reading("the model"):  # a pipe can be read only once
        return FileContents(None if path.is_file() else path.read_bytes(), path)


def format_of(file: FileContents) -> Format:
    """Raises an error that says what the file is, if it is none of the three formats."""
    kind = _format_by_head(file)
    if file.size > _MOST_BYTES[kind]:
        raise LimitError(
            f"{file.name} has {file.size:,} bytes, and the limit of its format is "
            f"{_MOST_BYTES[kind]:,}"
        )
    return kind


def _format_by_head(file: FileContents) -> Format:
    if not (head := file.head):
        raise ModelError(f"{file.name} is empty")
    if head[4:8] == b"TFL3":
        return "tflite"
    if kind := _other_kind(file):
        raise file.other_kind(kind)
    if head.lstrip(_TEXT_MARKS).startswith(b"{"):
        return "tfjs"
    # ONNX has no signature, but its writers start with the field that holds its version.
    if not head.startswith(b"\x08") and file.path and file.path.suffix.lower() != ".onnx":
        raise file.damaged(f"it does not start like {_A_MODEL}")
    return "onnx"


def _other_kind(file: FileContents) -> str | None:
    head = file.head
    if head[4:8] in _IDENTIFIERS:
        return _IDENTIFIERS[head[4:8]]
    if head[4:9] == b"\0\0\0\0{":  # the length of a JSON header, and its start
        return (
            f"a safetensors file, {_WEIGHTS_ALONE}: load it into its network in PyTorch, "
            "and compile that module. If a config.json lies beside it, give their folder"
        )
    if head.lstrip(_TEXT_MARKS).startswith(b"[") and b'"weights"' in head:
        return WEIGHTS_MANIFEST
    if file.path and file.path.suffix.lower() == ".mlmodel":
        return "a Core ML model: give the ONNX or TFLite file of the network that it was made from"
    if head.startswith(b"<") and b"<net " in head:
        return "an OpenVINO model: give the ONNX or TFLite file that it was made from"
    if head.lstrip(b"\0").startswith(b"PK\x03\x04"):  # MediaPipe pads its archives at the start
        return _kind_of_archive(file)
    could_be_saved_model = head.startswith(b"\x08\x01\x12") and file.size <= _MOST_BYTES["onnx"]
    if could_be_saved_model and b"\x22\x05serve" in file.data:
        return _SAVED_MODEL
    if head.startswith(b"\n") and (b"\x12\x0bPlaceholder" in head or b"\x12\x05Const" in head):
        return (
            "a frozen TensorFlow graph: convert it with "
            "tf.compat.v1.lite.TFLiteConverter.from_frozen_graph"
        )
    return next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)


def _kind_of_archive(file: FileContents) -> str:
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return "a zip archive that is truncated or damaged"
    unpack = "unpack it with `python -m zipfile -e ARCHIVE FOLDER`"
    if members := [name for name in names if name.endswith((".tflite", ".task"))]:
        return f"a zip archive, such as a MediaPipe .task: {unpack}, and give one of {members}"
    if members := [name for name in names if name.endswith((".onnx", "model.json"))]:
        return f"a zip archive: {unpack}, and give one of {members}"
    if "model.weights.h5" in names:
        return KERAS
    if any(name.endswith("saved_model.pb") for name in names):
        return f"a zip archive of {_SAVED_MODEL}"
    return f"a zip archive, such as {_CHECKPOINT}"


def _kind_of_folder(folder: Path) -> str:
    if any(folder.glob("saved_model.pb*")):
        return _SAVED_MODEL
    if any(folder.glob("model.weights.h5")):
        return KERAS
    patterns = ("*.onnx", "*.tflite", "model.json")
    found = [path.name for pattern in patterns for path in sorted(folder.glob(pattern))]
    return "a folder: give the model's file" + (f", such as {found[0]!r} in it" if found else "")
