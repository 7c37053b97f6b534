"""Loads a repository as a network whose input and outputs carry its preprocessing and labels."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from glconv.errors import Error, ModelError
from glconv.frontend.networks import Network, TensorInfo
from glconv.frontend.preprocessing import Labels, Preprocessing
from glconv.hub import processors
from glconv.hub.repository import Repository, open_repository


def load(
    source: str | os.PathLike[str],
    outputs: Sequence[str] | None,
    shapes: Any,
    load_file: Callable[[Path, Sequence[str] | None], Network],
) -> Network:
    """`shapes` matter only to a model that torch has to trace. `load_file` reads any other."""
    repository = open_repository(source)
    try:
        preprocessing, labels = _preprocessing(repository), _labels(repository)
    except Error:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"the configs of {repository.name} are damaged: {error!r}") from error
    if repository.model_file:
        network = load_file(repository.model_file, outputs)
    else:
        network = _libraries().load(repository, preprocessing, shapes, outputs)
    if preprocessing:
        network.inputs = [
            dataclasses.replace(x, preprocessing=preprocessing) if _is_image(x) else x
            for x in network.inputs
        ]
    if labels.names:
        network.outputs = [
            dataclasses.replace(y, labels=labels) if _has_classes(y, network) else y
            for y in network.outputs
        ]
    return network


def _libraries() -> ModuleType:
    from glconv.hub import libraries  # noqa: PLC0415 - it needs an extra, and is slow to import

    return libraries


def _is_image(info: TensorInfo) -> bool:
    shape = info.shape or []
    return len(shape) == 4 and (info.name == "pixel_values" or shape[1] in (1, 3))


def _has_classes(output: TensorInfo, network: Network) -> bool:
    """transformers names the scores of classes so. timm's models have one output, with no name."""
    return "logits" in output.name or [y.name for y in network.outputs] == ["output"]


def _preprocessing(repository: Repository) -> Preprocessing | None:
    name = "preprocessor_config.json"
    if not (config := repository.config(name)):
        name = "processor_config.json"
        config = repository.config(name).get("image_processor", {})
    if not any("size" in key.split("_") and key != "feature_size" for key in config):
        config = {}  # it is for sound
    if config and not processors.is_complete(config):
        config = _libraries().processor_config(repository)
    if config:
        return processors.from_processor(config, name)
    model = repository.config("config.json")
    timm_config = model.get("pretrained_cfg", model)
    return processors.from_timm(timm_config, "config.json") if "mean" in timm_config else None


def _labels(repository: Repository) -> Labels:
    config = repository.config("config.json")
    names = processors.labels_in(config)
    if not names and "architecture" in config and not repository.model_file:
        return Labels(_libraries().timm_labels(config), "timm's list of ImageNet's classes")
    return Labels(names, "config.json")
