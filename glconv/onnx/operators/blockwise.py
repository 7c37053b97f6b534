"""Matrix products whose weights are quantised in blocks, to a few bits each."""

from __future__ import annotations

import math

import numpy as np

from glconv.arrays import Array
from glconv.boxes import ceil_div
from glconv.errors import ArgumentError, UnsupportedError
from glconv.frontend.builders.products import swap_last
from glconv.frontend.model_file import Node
from glconv.graph import Value, build
from glconv.onnx.registry import Call, operator

_FLOAT4 = np.array([0, 0.0625, 8, 12, 4, 6, 2, 3]) / 12
_NORMAL_FLOAT4 = [
    *(-1.0, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0.0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
]
_CODES = {0: [*_FLOAT4, *-_FLOAT4], 1: _NORMAL_FLOAT4}
"""What the sixteen codes of bitsandbytes stand for, by `quant_type`."""


def _unpacked(packed: Array, bits: int, rows: int) -> Array:
    """The numbers in each row of bytes, from each byte's low bits to its high ones."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)
    return np.asarray(packed.reshape(rows, -1, 1) >> shifts & (2**bits - 1)).reshape(rows, -1)


def _is_reordered(node: Node) -> str | None:
    return "with g_idx" if any(node.inputs[4:5]) else None


@operator(
    "com.microsoft.MatMulNBits",
    inputs=["A", "B", "scales", "zero_points", "g_idx"],
    static=["B", "zero_points", "g_idx"],
    refuses=_is_reordered,
    note="of 2, 4 or 8 bits, without `g_idx`",
)
def matmul_in_bits(call: Call, x: Value, scales: Value, bias: Value | None = None) -> Value:
    depth, outputs, bits, block = call["K"], call["N"], call["bits"], call["block_size"]
    if bits not in (2, 4, 8):
        raise UnsupportedError(f"weights of {bits} bits are not supported")
    blocks = ceil_div(depth, block)
    steps = _unpacked(call["B"], bits, outputs).reshape(outputs, blocks, block)
    if (zeros := call.get("zero_points")) is None:
        zeros = np.array(2 ** (bits - 1))
    else:
        zeros = _unpacked(zeros, bits, outputs)[:, :blocks] if zeros.dtype == np.uint8 else zeros
        zeros = zeros.reshape(outputs, blocks, 1)
    weight = (build.constant(steps) - build.constant(zeros)) * build.reshape(
        scales, (outputs, blocks, 1)
    )
    weight = build.gather(build.reshape(weight, (outputs, blocks * block)), 1, range(depth))
    y = x @ swap_last(weight)
    return y if bias is None else y + bias


@operator("com.microsoft.MatMulBnb4", inputs=["A", "B"], static=["B"])
def matmul_in_codes(call: Call, x: Value, largest: Value) -> Value:
    """The blocks run on from one row of the weights to the next."""
    shape = (call["N"], call["K"]) if call["transB"] else (call["K"], call["N"])
    size, block = math.prod(shape), call["block_size"]
    blocks, codes = ceil_div(size, block), _unpacked(call["B"], 4, call["B"].size)[:, ::-1].ravel()
    if codes.size != size + size % 2 or largest.shape != (blocks,):
        raise ArgumentError(f"B and absmax do not hold weights of shape {shape}")
    codes = np.resize(codes, (blocks, block))
    table = build.constant(np.array(_CODES[call["quant_type"]], np.float32))
    levels = build.take(table, 0, build.constant(codes))
    weight = build.reshape(levels * build.reshape(largest, (blocks, 1)), [blocks * block])
    weight = build.reshape(build.gather(weight, 0, np.arange(size)), shape)
    return x @ (swap_last(weight) if call["transB"] else weight)
