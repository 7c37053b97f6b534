"""Matrix products."""

from __future__ import annotations

from glconv.frontend.builders.products import einsum, swap_last
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.activations import fused, unknown_fusion
from glconv.frontend.tensorflow.registry import operator
from glconv.graph import Value, build


@operator("MatMul", "_FusedMatMul", "BatchMatMul", "BatchMatMulV2", refuses=unknown_fusion)
def matmul(call: Call, a: Value, b: Value, *others: Value) -> Value:
    a = swap_last(a) if call.get("transpose_a") or call.get("adj_x") else a
    b = swap_last(b) if call.get("transpose_b") or call.get("adj_y") else b
    return fused(call, build.matmul(a, b), others)


@operator("Einsum", note="without diagonals")
def einsum_(call: Call, *operands: Value) -> Value:
    return einsum(call["equation"], *operands)
