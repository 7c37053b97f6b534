"""How an export's images become a model's values, and its values colours."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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
    input_mean_and_std,
    output_levels,
    value_limits,
)
from glconv.web.images import image_axes

Numbers = Sequence[float]

FITS = ("stretch", "contain", "cover")


@dataclass(frozen=True)
class ImageOptions:
    """What the user chose. Where that is None, the type of each input or output decides."""

    mean: Numbers | None = None
    std: Numbers | None = None
    output_range: Numbers | None = None
    data_format: str | None = None
    bgr: bool = False
    fit: str = "stretch"
    fill: Numbers | None = None
    ports: Mapping[tuple[str, str], TensorInfo] = field(default_factory=dict)
    """Each port, by "inputs" or "outputs" and its name. One that is not here is of float32."""

    def port(self, side: str, name: str) -> TensorInfo:
        return self.ports.get((side, name)) or TensorInfo(name, None)

    def mean_and_std(self, input_name: str) -> tuple[Numbers, Numbers]:
        """Those that give what the input holds, so with any scale of its own folded in."""
        scale, zero = colour_steps(info := self.port("inputs", input_name))
        mean, std = map(np.array, self._stated(info))
        return (mean - zero * scale * std).tolist(), (std * scale).tolist()

    def of_input(self, name: str) -> dict[str, Any]:
        """The defaults and the limits of an input's image, as the manifest has them."""
        mean, std = self._stated(info := self.port("inputs", name))
        entry = {"mean": mean, "std": std, "bgr": self.bgr, "fit": self.fit, "fill": self.fill}
        entry |= {"isWhole": info.limits is not None, "valueLimits": value_limits(info)}
        return {**entry, "steps": colour_steps(info)}

    def of_output(self, name: str) -> dict[str, Any]:
        info = self.port("outputs", name)
        levels = self.output_range or output_levels(colour_type(info))
        return {"range": levels, "bgr": self.bgr, "steps": colour_steps(info)}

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
        if (self.mean or self.std) and all(info.limits for info in images):
            for info in images:
                check_normalisation(info, *self._stated(info))

    def _stated(self, info: TensorInfo) -> tuple[Numbers, Numbers]:
        if self.std:
            return self.mean or (0.0,), self.std
        mean, std = input_mean_and_std(colour_type(info))
        return self.mean or (mean,), (std,)


def ports_of(network: Network) -> dict[tuple[str, str], TensorInfo]:
    """The network must have made a graph, as a file may leave its outputs' types out."""
    sides = {"inputs": network.inputs, "outputs": network.outputs}
    return {(side, info.name): info for side, infos in sides.items() for info in infos}


def image_options(
    mean: Any, std: Any, output_range: Any, data_format: Any, bgr: Any, fit: Any, fill: Any
) -> ImageOptions:
    """The arguments of `export`, checked."""
    options = ImageOptions(
        _numbers(mean, "mean", (1, 3, 4)),
        _numbers(std, "std", (1, 3, 4)),
        _numbers(output_range, "output_range", (2,)),
        data_format,
        bool(bgr),
        fit,
        checked_fill(fill),
    )
    if fit not in FITS:
        raise ArgumentError(f"fit is one of {', '.join(FITS)}, not {fit!r}")
    if 0 in (options.std or ()):
        raise ArgumentError(f"std must hold no zero, but is {std!r}")
    if len(set(options.output_range or ())) == 1:
        raise ArgumentError(f"output_range must be two different values, not {output_range!r}")
    if data_format not in (None, "NCHW", "NHWC"):
        raise ArgumentError(f'data_format is "NCHW" or "NHWC", not {data_format!r}')
    return options


def checked_fill(fill: Any) -> Numbers | None:
    colour = _numbers(fill, "fill", (1, 3, 4))
    if not all(0 <= value <= 1 for value in colour or ()):
        raise ArgumentError(f"fill is a colour from 0 to 1, not {fill!r}: divide it by 255")
    return colour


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
