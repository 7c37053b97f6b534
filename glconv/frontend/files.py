"""Reads a model file, and tells its format from its contents."""

from __future__ import annotations

import io
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from glconv.errors import ModelError

FileSource = str | bytes | os.PathLike[str]
Format = Literal["onnx", "tflite", "tfjs"]

_HEAD_BYTES = 4096
_TEXT_MARKS = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"
"""Byte order marks and blank space, in UTF-8 and UTF-16."""

_A_MODEL = "an ONNX, TFLite or TensorFlow.js model"
_CHECKPOINT = "a PyTorch checkpoint: export the network with torch.onnx.export"
_SAVED_MODEL = (
    "a TensorFlow SavedModel: convert it with tf.lite.TFLiteConverter.from_saved_model, "
    "or with tensorflowjs_converter --input_format=tf_saved_model"
)
KERAS = (
    "a Keras model: load it in Keras, and convert it with "
    "tf.lite.TFLiteConverter.from_keras_model or tensorflowjs_converter"
)
_SIGNATURES = {
    b"version https://git-lfs": "a Git LFS pointer: fetch the real file with `git lfs pull`",
    b"\x89HDF": f"an HDF5 file, such as {KERAS}",
    b"\x80": f"a pickle, such as {_CHECKPOINT}",
    b"\x1f\x8b": "a gzip archive: unpack it first",
    b"<": "HTML or other text, as a failed download leaves",
}


@dataclass(frozen=True)
class FileContents:
    data: bytes
    path: Path | None
    """It is None for a model that was given as bytes."""

    @property
    def name(self) -> str:
        """What messages call the file."""
        return "the data" if self.path is None else os.fspath(self.path)

    def damaged(self, detail: str) -> ModelError:
        return ModelError(
            f"{self.name} is truncated or damaged ({len(self.data):,} bytes): {detail}"
        )

    def other_kind(self, kind: str) -> ModelError:
        return ModelError(f"{self.name} is not {_A_MODEL}, but {kind}")


def read_file(source: FileSource | FileContents) -> FileContents:
    if isinstance(source, FileContents):
        return source
    if isinstance(source, bytes):
        return FileContents(source, None)
    path = Path(source)
    if os.path.isdir(path):
        raise FileContents(b"", path).other_kind(_kind_of_folder(path))
    try:
        return FileContents(path.read_bytes(), path)
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot read the model: {error}") from error


def format_of(file: FileContents) -> Format:
    """Raises an error that says what the file is, if it is none of the three formats."""
    head = file.data[:_HEAD_BYTES]
    if not head:
        raise ModelError(f"{file.name} is empty")
    if head[4:8] == b"TFL3":
        return "tflite"
    if kind := _other_kind(file.data, head):
        raise file.other_kind(kind)
    if head.lstrip(_TEXT_MARKS).startswith(b"{"):
        return "tfjs"
    # ONNX has no signature, but its writers start with the field that holds its version.
    if not head.startswith(b"\x08") and file.path and file.path.suffix.lower() != ".onnx":
        raise file.damaged(f"it does not start like {_A_MODEL}")
    return "onnx"


def _other_kind(data: bytes, head: bytes) -> str | None:
    if head.lstrip(b"\0").startswith(b"PK\x03\x04"):  # MediaPipe pads its archives at the start
        return _kind_of_archive(data)
    if head.startswith(b"\x08\x01\x12") and b"\x22\x05serve" in data:
        return _SAVED_MODEL
    if head.startswith(b"\n") and (b"\x12\x0bPlaceholder" in head or b"\x12\x05Const" in head):
        return (
            "a frozen TensorFlow graph: convert it with "
            "tf.compat.v1.lite.TFLiteConverter.from_frozen_graph"
        )
    return next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)


def _kind_of_archive(data: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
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
