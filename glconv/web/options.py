"""How an export's images become a model's values, and its values colours."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glconv.arrays import Shape, as_array
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.frontend.networks import Network, TensorInfo
from glconv.frontend.pixels import (
    check_normalisation,
    colour_steps,
    colour_type,
    mean_and_std_of,
    output_levels,
    preprocessing_of,
    value_limits,
)
from glconv.frontend.preprocessing import ALIGNMENTS, FILTERS, FITS, Numbers, Preprocessing
from glconv.web.images import image_axes

_LEAST_CENTER_CROP = 0.01


@dataclass(frozen=True)
class ImageOptions:
    """What the user chose. Where that is None, the model decides, or else a port's type."""

    chosen: Preprocessing = field(default_factory=Preprocessing)
    output_range: Numbers | None = None
    data_format: str | None = None
    ports: Mapping[tuple[str, str], TensorInfo] = field(default_factory=dict)
    """Each port, by "inputs" or "outputs" and its name. One that is not here is of float32."""

    def port(self, side: str, name: str) -> TensorInfo:
        return self.ports.get((side, name)) or TensorInfo(name, None)

    def mean_and_std(self, input_name: str) -> tuple[Numbers, Numbers]:
        """Those that give what the input holds, so with any scale of its own folded in."""
        scale, zero = colour_steps(info := self.port("inputs", input_name))
        mean, std = map(np.array, self._stated(info))
        return (mean - zero * scale * std).tolist(), (std * scale).tolist()

    def is_bgr(self, input_name: str) -> bool:
        return bool(preprocessing_of(self.port("inputs", input_name), self.chosen).bgr)

    def of_input(self, name: str) -> dict[str, Any]:
        """The defaults and the limits of an input's image, as the manifest has them."""
        info = self.port("inputs", name)
        (mean, std), settings = self._stated(info), preprocessing_of(info, self.chosen)
        return {
            "mean": mean,
            "std": std,
            "bgr": self.is_bgr(name),
            "fit": settings.fit or FITS[0],
            "fill": settings.fill,
            "filter": settings.filter or FILTERS[0],
            "inBytes": settings.in_bytes,
            "align": settings.align,
            "centerCrop": settings.center_crop and settings.center_crop[::-1],
            "keepsProportions": bool(settings.size and len(settings.size.usual_sizes) > 1),
            "edges": settings.edges and settings.edges._asdict(),
            "isWhole": info.limits is not None,
            "valueLimits": value_limits(info),
            "steps": colour_steps(info),
        }

    def of_output(self, name: str) -> dict[str, Any]:
        info = self.port("outputs", name)
        levels = self.output_range or output_levels(colour_type(info))
        return {"range": levels, "bgr": bool(self.chosen.bgr), "steps": colour_steps(info)}

    def check_inputs(self, shapes: Mapping[str, Shape]) -> None:
        """Refuse a mean and a std that do not suit the inputs which are images."""
        images = []
        for name, shape in shapes.items():
            if axes := image_axes(shape, self.data_format):
                images.append(info := self.port("inputs", name))
                if {*map(len, self._stated(info))} - {1, shape[axes.channel]}:
                    raise ArgumentError(
                        f"input {name!r} has {shape[axes.channel]} channels, "
                        "so mean and std need that many numbers, or one"
                    )
        # Beside an image of floats, whole numbers are more likely a mask that arrays will feed.
        if (self.chosen.mean or self.chosen.std) and all(info.limits for info in images):
            for info in images:
                check_normalisation(info, *self._stated(info))

    def _stated(self, info: TensorInfo) -> tuple[Numbers, Numbers]:
        return mean_and_std_of(info, self.chosen)


def ports_of(network: Network) -> dict[tuple[str, str], TensorInfo]:
    """The network must have made a graph, as a file may leave its outputs' types out."""
    sides = {"inputs": network.inputs, "outputs": network.outputs}
    return {(side, info.name): info for side, infos in sides.items() for info in infos}


def image_options(chosen: Preprocessing, output_range: Any, data_format: Any) -> ImageOptions:
    """The arguments of `export`, checked."""
    options = ImageOptions(chosen, _numbers(output_range, "output_range", (2,)), data_format)
    if len(set(options.output_range or ())) == 1:
        raise ArgumentError(f"output_range must be two different values, not {output_range!r}")
    if data_format not in (None, "NCHW", "NHWC"):
        raise ArgumentError(f'data_format is "NCHW" or "NHWC", not {data_format!r}')
    return options


def checked_preprocessing(
    *, mean: Any, std: Any, bgr: Any, fit: Any, fill: Any, filter: Any, center_crop: Any, align: Any
) -> Preprocessing:
    """The settings that a user chose. Each may be None."""
    words = {"fit": (fit, FITS), "filter": (filter, FILTERS), "align": (align, ALIGNMENTS)}
    for name, (word, known) in words.items():
        if word not in (None, *known):
            raise ArgumentError(f"{name} is one of {', '.join(known)}, not {word!r}")
    chosen = Preprocessing(
        fit=fit,
        center_crop=_numbers(center_crop, "center_crop", (1, 2)),
        align=align,
        fill=_numbers(fill, "fill", (1, 3, 4)),
        filter=filter,
        mean=_numbers(mean, "mean", (1, 3, 4)),
        std=_numbers(std, "std", (1, 3, 4)),
        bgr=None if bgr is None else bool(bgr),
    )
    if 0 in (chosen.std or ()):
        raise ArgumentError(f"std must hold no zero, but is {std!r}")
    if not all(0 <= value <= 1 for value in chosen.fill or ()):
        raise ArgumentError(f"fill is a colour from 0 to 1, not {fill!r}: divide it by 255")
    if not all(_LEAST_CENTER_CROP <= share <= 1 for share in chosen.center_crop or ()):
        raise ArgumentError(
            f"center_crop is the share that is kept, such as 0.875, not {center_crop!r}"
        )
    return chosen


def checked_labels(labels: Any) -> list[str]:
    if labels is None:
        return []
    if not isinstance(labels, list | tuple | np.ndarray) or not all(
        isinstance(label, str) for label in labels
    ):
        raise ArgumentTypeError("labels must be a list of strings, one for each class in order")
    return list(map(str, labels))


def _numbers(value: Any, name: str, counts: tuple[int, ...]) -> Numbers | None:
    if value is None:
        return None
    numbers = as_array(value, name).ravel()
    if numbers.size not in counts or not np.isfinite(numbers).all():
        wanted = " or ".join(map(str, counts))
        raise ArgumentError(f"{name} must be {wanted} finite numbers, not {value!r}")
    return tuple(map(float, numbers))
