"""Matrix products."""

from __future__ import annotations

from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.onnx.registry import Call, operator


def swap_last(x: Value) -> Value:
    if x.ndim < 2:
        return x
    return build.transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def _scaled(x: Value, factor: float) -> Value:
    return x if factor == 1 else x * factor


@operator("MatMul")
def matmul(call: Call, a: Value, b: Value) -> Value:
    return build.matmul(a, b)


@operator("Gemm")
def gemm(call: Call, a: Value, b: Value, c: Value | None = None) -> Value:
    a, b = (swap_last(x) if call[flag] else x for x, flag in ((a, "transA"), (b, "transB")))
    y = _scaled(build.matmul(a, b), call["alpha"])
    if c is None or not call["beta"]:
        return y
    if build.broadcast_shape("Gemm", y.shape, c.shape) != y.shape:
        raise ArgumentError(f"C has shape {c.shape}, which does not broadcast to {y.shape}")
    return y + _scaled(c, call["beta"])
