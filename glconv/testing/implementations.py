"""Runs two implementations of an op on the same seeded inputs."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glconv.api.functions import public
from glconv.arrays import Array, as_array
from glconv.engine.compare import Difference, difference
from glconv.engine.devices import Device, DeviceLike, profile_of
from glconv.engine.targets import NAMED_PROFILES
from glconv.engine.tensors import Tensor, tensor
from glconv.errors import ArgumentError
from glconv.ops import OPS
from glconv.ops.arguments import choice
from glconv.ops.convolution import ALGORITHMS
from glconv.reference.twins import twin
from glconv.target.layout import Layout
from glconv.target.packings import PACKINGS
from glconv.target.profile import Profile
from glconv.webgl.profiles import PROFILES


@dataclass(frozen=True)
class Implementation:
    """One way to run an op on a device."""

    algorithm: str | None = None
    layout: str | None = None
    """Of the op's first tensor."""
    device: DeviceLike = None


Side = Implementation | Device | Profile | str | Callable[..., Any]


def _resolve(side: Side) -> Implementation | Callable[..., Any] | None:
    """None stands for the reference."""
    if isinstance(side, Implementation) or callable(side):
        return side
    if isinstance(side, Device | Profile) or side in NAMED_PROFILES:
        return Implementation(device=side)
    if choice("an implementation", side, ["reference", *ALGORITHMS, *PACKINGS]) == "reference":
        return None
    return Implementation(algorithm=side) if side in ALGORITHMS else Implementation(layout=side)


def _run(
    op: str, side: Side, arguments: list[Any], options: dict[str, Any]
) -> tuple[Array, Layout | None, float]:
    """The result, its layout, and the error that it may have."""
    how = _resolve(side)
    if not isinstance(how, Implementation):
        own = [x.copy() if isinstance(x, np.ndarray) else x for x in arguments]
        result = (how or twin(op))(*own, **options)
        return as_array(result, "the function's result"), None, PROFILES["webgl2"].tolerance
    first = next(place for place, x in enumerate(arguments) if isinstance(x, np.ndarray))
    resident = [*arguments]
    resident[first] = tensor(arguments[first], layout=how.layout, device=how.device)
    chosen = {"algorithm": how.algorithm} if how.algorithm else {}
    y: Tensor = public(op)(*resident, **{**options, **chosen})
    return y.numpy(), y.layout, profile_of(how.device).tolerance


def compare(
    op: str | Callable[..., Any],
    first: Side,
    second: Side = "reference",
    *,
    shapes: Sequence[Sequence[int]] | Mapping[str, Sequence[int]] = (),
    inputs: Sequence[Any] = (),
    seed: int = 0,
    tolerance: float | None = None,
    **options: Any,
) -> Difference:
    """The largest difference of `first` from `second`, with its place, texel and lane.

    Each side is "reference", an algorithm, a layout, a profile, a `Device`, an `Implementation`
    that combines those, or a function that takes the op's arguments as arrays. The op gets `inputs`
    as they are, then seeded normal values for `shapes` (by position or by name), then `options`.
    """
    name = choice("op", getattr(op, "__name__", op), OPS)
    generator = np.random.default_rng(seed)
    arguments = list(inputs)
    if isinstance(shapes, Mapping):
        names = list(OPS[name].__annotations__)
        options |= {key: generator.standard_normal(s, np.float32) for key, s in shapes.items()}
        while len(arguments) < len(names) and not _has_array(arguments):
            arguments.append(options.pop(names[len(arguments)], None))
    else:
        arguments += [generator.standard_normal(shape, np.float32) for shape in shapes]
    if not _has_array(arguments):
        raise ArgumentError(f"compare needs shapes= or inputs= for the tensors of {name}")
    actual, layout, allowed = _run(name, first, arguments, options)
    expected, other_layout, other_allowed = _run(name, second, arguments, options)
    tolerance = max(allowed, other_allowed) if tolerance is None else tolerance
    return difference(actual, expected, tolerance, name=name, layout=layout or other_layout)


def _has_array(arguments: Sequence[Any]) -> bool:
    return any(isinstance(argument, np.ndarray) for argument in arguments)


def conv_grid(sample: int | None = None, seed: int = 0) -> list[dict[str, Any]]:
    """Arguments for `compare("conv2d", ...)` over a grid of common layers, or a sample of it.

    Each square case has a twin whose image and filter are not square.
    """
    axes = ((7, 14, 54), (1, 3, 5), (3, 64), (3, 64, 128), (1, 2), (1, 2), (0, 1), (0, 1))
    cases = [
        {
            "shapes": [(batch, inputs, size, size + 3 * odd), (outputs, inputs, taps, taps + odd)],
            "stride": stride,
            "padding": math.ceil(taps / 2) * is_padded,
        }
        for size, taps, inputs, outputs, batch, stride, is_padded, odd in itertools.product(*axes)
    ]
    return cases if sample is None else random.Random(seed).sample(cases, sample)
