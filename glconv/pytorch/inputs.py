"""Makes the example inputs on which torch traces a module."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.limits import check_shape
from glconv.ops.arguments import integer, is_sequence

_EXAMPLE_BATCH = 2
_EXAMPLE_SIZE = 224
"""Where nothing else tells an open size. Most strides and patch sizes divide it."""


@dataclass(frozen=True)
class Input:
    name: str
    example: torch.Tensor
    open_axes: list[int]
    is_keyword: bool


def inputs_of(module: torch.nn.Module, shapes: Any, sample: Any) -> list[Input]:
    """`shapes` gives their sizes, and `sample` their types. Either can do without the other."""
    if shapes is None and sample is None:
        raise ArgumentError(
            "torch traces a module at given sizes: add shapes=[(1, 3, 224, 224)], or samples="
        )
    if shapes is not None and not (isinstance(shapes, Mapping) or is_sequence(shapes)):
        raise ArgumentTypeError(f"shapes must list one shape for each input, not {shapes!r}")
    signature = inspect.signature(module.forward)
    parameters = signature.parameters.values()
    positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    sample = sample if sample is None or isinstance(sample, tuple | Mapping) else (sample,)
    arrays, sizes = (_by_name(given, positional) for given in (sample, shapes))
    names = [*arrays, *(name for name in sizes if name not in arrays)]
    is_keyword = isinstance(shapes, Mapping) or isinstance(sample, Mapping)
    try:
        signature.bind(**dict.fromkeys(names)) if is_keyword else signature.bind(*names)
    except TypeError as error:
        raise ArgumentError(f"the module's forward cannot take {names}: {error}") from None

    weights = [x for x in module.state_dict().values() if torch.is_tensor(x)]
    like = next((x for x in weights if x.is_floating_point()), torch.empty(0))
    inputs = []
    for name in names:
        array = torch.as_tensor(arrays[name]) if name in arrays else None
        shape, open_axes = _example_shape(name, sizes.get(name), array)
        dtype = like.dtype if array is None or array.is_floating_point() else array.dtype
        example = torch.empty(shape, dtype=dtype, device=like.device)  # tracing reads no values
        inputs.append(Input(name, example, open_axes, is_keyword))
    return inputs


def _by_name(given: Any, positional: Sequence[str]) -> dict[str, Any]:
    if given is None or isinstance(given, Mapping):
        return dict(given or {})
    return {positional[n] if n < len(positional) else f"input_{n}": x for n, x in enumerate(given)}


def _example_shape(
    name: str, shape: Any, sample: torch.Tensor | None
) -> tuple[list[int], list[int]]:
    """The sizes to trace at, and the axes whose sizes are open."""
    what = f"the shape of input {name!r}"
    if shape is None and sample is not None:
        shape = tuple(sample.shape)
    if not is_sequence(shape):
        raise ArgumentTypeError(f"{what} must be a tuple of sizes, not {shape!r}")
    sizes, open_axes = [], []
    for axis, size in enumerate(shape):
        if isinstance(size, range):
            if not size:
                raise ArgumentError(f"{what} has an empty range, {size}")
            is_open, example = len(size) > 1, max(size[0], size[-1])
        elif is_open := size is None or isinstance(size, str) or size == -1:
            # Torch takes a size of 1 for a fixed one.
            known = sample.shape[axis] if sample is not None and axis < sample.ndim else 0
            example = known if known > 1 else _EXAMPLE_SIZE if axis else _EXAMPLE_BATCH
        else:
            example = integer(what, size, least=0)
        sizes.append(example)
        open_axes += [axis] * is_open
    check_shape(tuple(sizes), f"input {name!r}")
    return sizes, open_axes
