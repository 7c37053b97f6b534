"""The ops as users call them: on a device, or inside a function that is being compiled."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from glconv.engine.devices import DeviceLike
from glconv.engine.tensors import run_op, signature_of
from glconv.ops import Signature, custom


def _on_device(signature: Signature) -> Callable[..., Any]:
    @functools.wraps(signature.function)
    def call(*arguments: Any, device: DeviceLike = None, **keywords: Any) -> Any:
        return run_op(signature, arguments, keywords, device)

    parameters = [
        *(p.replace(annotation=p.empty) for p in signature.signature.parameters.values()),
        inspect.Parameter("device", inspect.Parameter.KEYWORD_ONLY, default=None),
    ]
    call.__dict__["__signature__"] = inspect.Signature(parameters)
    call.__module__ = "glconv"
    return call


def public(op: str) -> Callable[..., Any]:
    return _on_device(signature_of(op))


def kernel(
    body: str,
    *,
    inputs: Sequence[str] = ("x",),
    coordinates: Sequence[str] = ("n", "c", "h", "w"),
    shape: Callable[..., Sequence[int]] | Sequence[int] | None = None,
    reference: Callable[..., Any] | None = None,
    name: str = "kernel",
    wgsl: str | None = None,
) -> Callable[..., Any]:
    """Make an op from GLSL that returns the float at one position of the output.

    In `body`, each of `coordinates` is an int. For an input `x`, `read_x(i, j, ...)` gives a value,
    or zero outside it, and `x_shape0`, `x_shape1`, ... are its sizes, as `output_shape0`, ... are
    the output's. `shape` is the output's shape, or a function of the inputs' shapes; by default it
    is that of the first input. `reference` is the same op on NumPy arrays, for comparisons.
    `wgsl` is the same body in WGSL, without which the op cannot run on WebGPU.
    """
    define = custom.define(body, inputs, coordinates, shape, reference, name, wgsl)
    return _on_device(Signature(define))
