"""Gives the local folder of a model, and downloads no more of it than is needed."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from glconv.errors import ArgumentError, ModelError
from glconv.extras import requires

PREFIX = "hf://"
CONFIGS = ("config.json", "preprocessor_config.json", "processor_config.json")

_NAME = re.compile(r"hf://(?P<name>[^/@]+/[^/@]+)(@(?P<revision>[^/]+))?(/(?P<file>.*))?")
_ANSWER_SECONDS = 30
_USUAL_FILES = ("model.onnx", "onnx/model.onnx")
_WEIGHTS = (("model", ".safetensors"), ("pytorch_model", ".bin"))


@dataclass(frozen=True)
class Repository:
    name: str
    folder: Path
    model_file: Path | None
    """If there is none, the folder has PyTorch's weights."""

    def config(self, name: str) -> dict[str, Any]:
        """One of its JSON files. It is empty if there is no such file."""
        if not (path := self.folder / name).exists():
            return {}
        try:
            found = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise ModelError(f"cannot read {name} of {self.name}: {error}") from error
        if not isinstance(found, dict):
            raise ModelError(f"{name} of {self.name} is no JSON object")
        return found


def is_repository(source: object) -> bool:
    if isinstance(source, str) and source.startswith(PREFIX):
        return True
    is_path = isinstance(source, str | os.PathLike)
    if not is_path or not os.path.isdir(folder := Path(source)):  # type: ignore[arg-type]
        return False
    # Keras saves a config.json too.
    is_keras = (folder / "model.weights.h5").exists()
    return not is_keras and any((folder / name).exists() for name in CONFIGS)


def open_repository(source: str | os.PathLike[str]) -> Repository:
    name = os.fspath(source)
    if not name.startswith(PREFIX):
        folder = Path(source)
        model_file, _ = _choose(name, _files_in(folder), None)
    elif parts := _NAME.fullmatch(name):
        with _explaining_failures(name):
            files, download = _connect(parts["name"], parts["revision"])
            model_file, needed = _choose(name, files, parts["file"])
            folder = download([*CONFIGS, *needed])
    else:
        raise ArgumentError(f"{name} is not like hf://OWNER/NAME, or hf://OWNER/NAME@REVISION/FILE")
    return Repository(name, folder, folder / model_file if model_file else None)


def _files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


def _choose(name: str, files: Sequence[str], named: str | None) -> tuple[str | None, list[str]]:
    """The model's file, if it has one that glconv reads, and all the files that hold the model."""
    onnx_files = [file for file in files if file.endswith(".onnx")]
    others = f": name one of {onnx_files} after a slash" if onnx_files else ""
    if named and named not in files:
        raise ModelError(f"there is no {name}" + (f", only {onnx_files}" if onnx_files else ""))
    usual = [file for file in _USUAL_FILES if file in files]
    if chosen := named or next(iter(usual or (onnx_files if len(onnx_files) == 1 else [])), None):
        # External weights are named after their model, as model.onnx_data or model.onnx.data.
        data = str(PurePosixPath(chosen).with_suffix(".data"))
        return chosen, [file for file in files if file.startswith(chosen) or file == data]
    for start, suffix in _WEIGHTS:
        pattern = rf"{start}(-\d+-of-\d+)?{re.escape(suffix)}(\.index\.json)?"
        if weights := [file for file in files if re.fullmatch(pattern, file)]:
            return None, weights
    raise ModelError(f"{name} has no model.onnx, model.safetensors or pytorch_model.bin{others}")


def _connect(name: str, revision: str | None) -> tuple[list[str], Callable[[list[str]], Path]]:
    """A repository's files, and a function that puts some into the cache and gives their folder."""
    import huggingface_hub as hub  # noqa: PLC0415 - it needs an extra

    def download(files: list[str]) -> Path:
        patterns = list(map(glob.escape, files))
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=patterns))

    try:
        # Unlike `list_repo_files`, this does not try again for half a minute.
        about = hub.HfApi().model_info(name, revision=revision, timeout=_ANSWER_SECONDS)
        return [file.rfilename for file in about.siblings or ()], download
    except Exception:
        # With no network the cache serves. If it cannot, the client says what is wrong.
        return _files_in(download(list(CONFIGS))), download


@contextmanager
def _explaining_failures(name: str) -> Iterator[None]:
    with requires("hub"):
        from huggingface_hub import errors  # noqa: PLC0415

    try:
        yield
    except errors.GatedRepoError as error:
        raise ModelError(
            f"{name} is gated: accept its terms on its page, and run `hf auth login`"
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise ModelError(
            f"the hub has no {name}: check its name, or if it is private, run `hf auth login`"
        ) from error
    except errors.RevisionNotFoundError as error:
        raise ModelError(f"{name} names a revision that the repository does not have") from error
    except errors.HFValidationError as error:
        raise ArgumentError(f"{name} is no name on the hub: {error}") from error
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError, OSError) as error:
        cause = error.__cause__ or error
        is_refused = isinstance(cause, errors.HfHubHTTPError)
        advice = "check its name, and your access to it" if is_refused else "check the network"
        detail = str(cause).strip().partition("\n")[0]
        raise ModelError(
            f"cannot download {name}, and the cache does not have it: {advice} ({detail})"
        ) from error
