"""Builds a repository's network with the code of transformers or timm, and never with its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from glconv.errors import ArgumentError, Error, ModelError, UnsupportedError
from glconv.extras import requires
from glconv.frontend.networks import Network
from glconv.frontend.preprocessing import Preprocessing
from glconv.hub.repository import Repository

with requires("hub"):
    import transformers  # it imports torch only when a model is asked for

    from glconv import pytorch

    # isort: split
    import timm.data  # after `pytorch`, which prepares for the imports that timm brings

IMAGE = "pixel_values"


def processor_config(repository: Repository) -> dict[str, Any]:
    """The image processor's settings, with the defaults of its class filled in."""
    with _loading(repository):
        processor = transformers.AutoImageProcessor.from_pretrained(
            repository.folder, trust_remote_code=False
        )
        return dict(processor.to_dict())


def timm_labels(config: Mapping[str, Any]) -> tuple[str, ...]:
    """timm's own models name no classes, but their number tells which of ImageNet's they are."""
    if not (subset := timm.data.infer_imagenet_subset(dict(config))):
        return ()
    return tuple(timm.data.ImageNetInfo(subset).label_descriptions(detailed=False))


def load(
    repository: Repository,
    preprocessing: Preprocessing | None,
    shapes: Any,
    outputs: Sequence[str] | None,
) -> Network:
    config = repository.config("config.json")
    with _loading(repository):
        if "architecture" in config:
            module = timm.create_model(f"local-dir:{repository.folder}", pretrained=True)
            usual = {"x": _image_shape(module.pretrained_cfg["input_size"][0], preprocessing)}
        else:
            module = _from_transformers(repository, config)
            usual = _usual_shapes(module, preprocessing)
    if shapes and not isinstance(shapes, Mapping):
        if len(shapes) != len(usual):
            raise ArgumentError(f"shapes must list one shape for each of {[*usual]}, or name them")
        shapes = dict(zip(usual, shapes, strict=True))
    # The command line's `--shape` may leave the name out.
    named = {name or next(iter(usual), ""): shape for name, shape in (shapes or {}).items()}
    if not (shapes := usual | named):
        raise ArgumentError(
            f"{repository.name} takes {module.main_input_name}: name each input in shapes="
        )
    # An empty array tells the exporter that an input holds whole numbers.
    types = {name: np.zeros(0, np.int64) for name in shapes if name.endswith(("_ids", "_mask"))}
    # A model with a head also returns what the head was given, which a page would have to read.
    has_head = "For" in type(module).__name__

    def is_wanted(name: str) -> bool:
        return not (has_head and "hidden_state" in name)

    return pytorch.load(module, shapes, types, outputs, is_wanted, is_private=True)


def _from_transformers(repository: Repository, config: Mapping[str, Any]) -> Any:
    name = next(iter(config.get("architectures") or []), "AutoModel")
    kind = getattr(transformers, name, None)
    is_model = isinstance(kind, type) and issubclass(kind, transformers.PreTrainedModel)
    if kind is None or not (is_model or name == "AutoModel"):
        raise UnsupportedError(
            f"transformers has no model {name}, and glconv runs no code of {repository.name}'s "
            "own: load the module yourself, and compile that"
        )
    # A config can name an attention kernel to download, which is code too.
    module, report = kind.from_pretrained(
        repository.folder,
        trust_remote_code=False,
        attn_implementation="eager",
        dtype="float32",
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"{repository.name} lacks weights, which would be random: {missing[:5]}")
    module.config.use_cache = False
    return module


def _usual_shapes(module: Any, preprocessing: Preprocessing | None) -> dict[str, Any]:
    if module.main_input_name == IMAGE:
        return {IMAGE: _image_shape(getattr(module.config, "num_channels", 3), preprocessing)}
    if module.main_input_name != "input_ids":
        return {}
    has_segments = getattr(module.config, "type_vocab_size", 0) > 1
    names = ["input_ids", "attention_mask", *["token_type_ids"] * has_segments]
    shapes: dict[str, Any] = dict.fromkeys(names, (1, None))
    return shapes | ({IMAGE: _image_shape(3, preprocessing)} if preprocessing else {})


def _image_shape(channels: int, preprocessing: Preprocessing | None) -> tuple[int | None, ...]:
    sizes = preprocessing.size.usual_sizes if preprocessing and preprocessing.size else []
    return 1, channels, *(sizes[0] if len(sizes) == 1 else (None, None))


@contextmanager
def _loading(repository: Repository) -> Iterator[None]:
    """The libraries raise errors of every kind, and print much that is no fault."""
    level = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    except Error:
        raise
    except Exception as error:
        raise ModelError(f"cannot load {repository.name}: {error}") from error
    finally:
        transformers.logging.set_verbosity(level)
