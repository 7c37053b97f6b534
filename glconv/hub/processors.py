"""Reads the configs of transformers' image processors and of timm, as `Preprocessing`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from glconv.frontend.preprocessing import FILTERS, Edges, Numbers, Preprocessing, Size, SizeRule

Config = Mapping[str, Any]

_PILLOW_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")
_CONVNEXT_STRETCHES_FROM = 384
_LEVIT_CROP = 224 / 256
_HANDLED = (
    *("do_resize", "do_center_crop", "do_rescale", "do_normalize", "do_flip_channel_order"),
    *("do_pad", "do_convert_rgb", "do_convert_annotations", "do_reduce_labels"),
)


def is_complete(config: Config) -> bool:
    """Older configs leave settings to the defaults of their class, which only transformers has."""
    has_size = isinstance(config.get("size"), dict) and "resample" in config
    return has_size and "do_normalize" in config


def from_processor(config: Config, source: str) -> Preprocessing:
    """`config` has all the processor's settings, with its sizes as mappings."""
    config = {key: value for key, value in config.items() if value is not None}
    not_applied = [key for key, on in config.items() if key.startswith("do_") and on]
    not_applied = [key for key in not_applied if key not in _HANDLED]
    mean, std = _mean_and_std(config)
    geometry = _geometry(config, mean, not_applied)
    resampling = _filter(_PILLOW_FILTERS[config.get("resample", 2)], not_applied)
    is_bgr = config.get("do_flip_channel_order") or None
    order = slice(None, None, -1 if is_bgr else 1)
    return Preprocessing(
        **geometry,
        filter=resampling,
        mean=mean[order],
        std=std[order],
        bgr=is_bgr,
        in_bytes=True,
        source=source,
        not_applied=tuple(not_applied),
    )


def from_timm(config: Config, source: str) -> Preprocessing:
    """`config` is a model's `pretrained_cfg`."""
    _, height, width = config["input_size"]
    share, mode = config.get("crop_pct") or 0.875, config.get("crop_mode") or "center"
    mean = tuple(map(float, config["mean"]))
    not_applied: list[str] = []
    return Preprocessing(
        size=SizeRule.fixed(height, width),
        fit={"center": "cover", "squash": "stretch", "border": "contain"}[mode],
        center_crop=tuple(side / math.floor(side / share) for side in (height, width)),
        align="center-even",
        fill=mean if mode == "border" else None,
        filter=_filter(config.get("interpolation", "bicubic"), not_applied),
        mean=mean,
        std=tuple(map(float, config["std"])),
        in_bytes=True,
        source=source,
        not_applied=tuple(not_applied),
    )


def labels_in(config: Config) -> tuple[str, ...]:
    """The classes that a config.json names, in transformers' way or in timm's."""
    if names := config.get("label_names"):
        descriptions = config.get("label_descriptions") or {}
        return tuple(str(descriptions.get(name, name)) for name in names)
    named = {int(index): str(name) for index, name in (config.get("id2label") or {}).items()}
    if all(name == f"LABEL_{index}" for index, name in named.items()):  # these are placeholders
        return ()
    return tuple(named.get(index, f"#{index}") for index in range(max(named) + 1))


def _filter(name: str, not_applied: list[str]) -> str:
    if name in FILTERS:
        return name
    not_applied.append(f"the filter {name}")
    return "bicubic" if name == "lanczos" else "bilinear"


def _mean_and_std(config: Config) -> tuple[Numbers, Numbers]:
    """For colours from 0 to 1. A processor starts from bytes, and takes them through steps."""
    steps = []  # each subtracts, and then divides
    if config.get("do_rescale", True):
        steps.append((0, 1 / config.get("rescale_factor", 1 / 255)))
        steps += [(1, 1)] if config.get("rescale_offset") else []
    if config.get("do_normalize"):
        steps.append((config["image_mean"], config["image_std"]))
    if config.get("include_top"):
        steps.append((0, config["image_std"]))
    mean, std = np.zeros(1), np.full(1, 1 / 255)
    for offset, divisor in steps:
        mean, std = mean + std * offset, std * divisor
    return tuple(mean.round(12).tolist()), tuple(std.round(12).tolist())


def _sides(size: Config | None) -> Size | None:
    return (int(size["height"]), int(size["width"])) if size and size.get("height") else None


def _geometry(config: Config, mean: Numbers, not_applied: list[str]) -> dict[str, Any]:
    """The settings that say which part of a photo goes where."""
    kind = config.get("image_processor_type", "")
    size = config.get("size", {}) if config.get("do_resize", True) else {}
    exact, shortest = _sides(size), size.get("shortest_edge") or 0
    crop = _sides(config.get("crop_size")) if config.get("do_center_crop") else None
    share = _LEVIT_CROP if kind.startswith("Levit") else config.get("crop_pct")
    if kind.startswith("ConvNext") and shortest:
        if shortest >= _CONVNEXT_STRETCHES_FROM:
            return {"size": SizeRule.fixed(shortest, shortest), "fit": "stretch"}
        crop = (shortest, shortest)
    if crop and (exact or shortest):
        fitted = [int(side / (share or 1)) for side in exact or (shortest, shortest)]
        return {
            "size": SizeRule.fixed(*crop),
            "fit": "stretch" if exact else "cover",
            "center_crop": (crop[0] / fitted[0], crop[1] / fitted[1]),
        }
    if crop:
        not_applied.append("do_center_crop")
    is_padded, padded = config.get("do_pad"), config.get("pad_size")
    if is_padded and isinstance(padded, Mapping) and (room := _sides(padded)) and room != exact:
        limits = size.get("max_height"), size.get("max_width")
        if room not in (limits, (size.get("longest_edge"),) * 2) or shortest:
            not_applied.append("a size within pad_size")
        if "format" in config:
            not_applied.append("the pixel_mask of the padding")
        # These pad with zeros after they normalise.
        return {"size": SizeRule.fixed(*room), "fit": "contain", "align": "top-left", "fill": mean}
    if is_padded and exact and kind.startswith("Owlv2"):
        return {"size": SizeRule.fixed(*exact), "fit": "contain", "align": "top-left"}
    if is_padded and exact and config.get("do_thumbnail"):
        not_applied.remove("do_thumbnail")
        return {"size": SizeRule.fixed(*exact), "fit": "contain"}
    # Detectors' processors, which have a format, otherwise pad only to even out a batch.
    if is_padded and "format" not in config:
        not_applied.append("do_pad")
    return {"size": _size_rule(config, size), "fit": "stretch"}


def _size_rule(config: Config, size: Config) -> SizeRule | None:
    exact, shortest, longest = (
        _sides(size),
        size.get("shortest_edge"),
        size.get("longest_edge") or 0,
    )
    step = config.get("ensure_multiple_of", 1)
    if exact and config.get("keep_aspect_ratio"):

        def scaled_least(height: int, width: int) -> Size:
            zoom = min(exact[0] / height, exact[1] / width, key=lambda zoom: abs(1 - zoom))
            return round(height * zoom / step) * step, round(width * zoom / step) * step

        return SizeRule(f"about {exact[0]}x{exact[1]}, in multiples of {step}", scaled_least)
    divisor = config.get("size_divisor") or 1
    if exact:
        height, width = (math.ceil(round(x / step) * step / divisor) * divisor for x in exact)
        return SizeRule.fixed(height, width)
    most = (size.get("max_height") or longest, size.get("max_width") or longest)
    if not (shortest or most[0]):
        return None
    edges = Edges(shortest or 0, *most, divisor)
    texts = [f"{key.replace('_', ' ')} {value}" for key, value in size.items() if value]
    return SizeRule(" and ".join(sorted(texts, reverse=True)), edges.size_for, edges)
