"""Matrix products."""

from __future__ import annotations

import functools

from glconv.errors import ArgumentError, UnsupportedError
from glconv.frontend.builders import products
from glconv.frontend.builders.integers import summed, wrap
from glconv.frontend.builders.products import swap_last
from glconv.graph import Value, build
from glconv.onnx.registry import Call, operator


def _scaled(x: Value, factor: float) -> Value:
    return x if factor == 1 else x * factor


@operator("MatMul")
def matmul(call: Call, a: Value, b: Value) -> Value:
    return wrap(summed(build.matmul, a, b), call.dtype) if call.is_integer else a @ b


@operator("Gemm", note="of floats")
def gemm(call: Call, a: Value, b: Value, c: Value | None = None) -> Value:
    if call.is_integer:
        raise UnsupportedError("whole numbers are not supported")
    return affine_product(call, a, b, c)


def affine_product(call: Call, a: Value, b: Value, c: Value | None) -> Value:
    """What Gemm computes from its inputs and attributes."""
    a, b = (swap_last(x) if call[flag] else x for x, flag in ((a, "transA"), (b, "transB")))
    y = _scaled(build.matmul(a, b), call["alpha"])
    if c is None or not call["beta"]:
        return y
    if build.broadcast_shape("Gemm", y.shape, c.shape) != y.shape:
        raise ArgumentError(f"C has shape {c.shape}, which does not broadcast to {y.shape}")
    return y + _scaled(c, call["beta"])


@operator("Einsum", note="without diagonals")
def einsum(call: Call, *operands: Value) -> Value:
    evaluate = functools.partial(products.einsum, call["equation"])
    return wrap(summed(evaluate, *operands), call.dtype) if call.is_integer else evaluate(*operands)
