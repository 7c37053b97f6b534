"""Sequences and loops. Both exist only while compiling, so their lengths must be known then."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from glconv.errors import ArgumentError, UnsupportedError
from glconv.frontend.builders import rearranging
from glconv.frontend.loops import MAX_ROUNDS
from glconv.frontend.sequences import SEQUENCE, items_of, sequence_of
from glconv.graph import Value, build
from glconv.graph.graph import check_nodes
from glconv.onnx.operators.shapes import branch
from glconv.onnx.registry import Call, operator
from glconv.ops import movement

operator(
    "Loop", inputs=["cond"], static=["cond"], note=f"it is unrolled, up to {MAX_ROUNDS:,} times"
)(branch)


def _made(call: Call, items: Sequence[Value], dtype: np.dtype[np.generic]) -> Value:
    call.dtype = SEQUENCE
    return sequence_of(items, dtype)


def _position(call: Call, count: int, may_be_end: bool = False) -> int:
    """By default it is the last one."""
    last = count - 1 + may_be_end
    (position,) = call.ints("position", [last])
    if not -count <= position <= last or last < 0:
        raise ArgumentError(f"position {position} is outside a sequence of {count} tensors")
    return position + count if position < 0 else position


@operator("SequenceConstruct", "SequenceEmpty")
def construct(call: Call, *items: Value) -> Value:
    return _made(call, items, call.dtype)


@operator("SplitToSequence", static=["split"])
def split(call: Call, x: Value) -> Value:
    axis, given = call.axis(x.shape), call.get("split")
    if given is not None and given.ndim:
        sizes = list(call.ints("split"))
    else:
        (step,) = call.ints("split", [1])
        if step < 1:
            raise ArgumentError(f"split must be at least 1, not {step}")
        whole, rest = divmod(int(x.shape[axis]), step)
        check_nodes(whole)
        sizes = [step] * whole + [rest] * bool(rest)
    parts = rearranging.split(x, axis, sizes)
    if given is None and not call["keepdims"]:
        parts = [build.drop_axes(part, [axis]) for part in parts]
    return _made(call, parts, call.dtype)


@operator("SequenceAt", static=["position"])
def item_at(call: Call, sequence: Value) -> Value:
    items, call.dtype = items_of(sequence)
    return items[_position(call, len(items))]


@operator("SequenceInsert", static=["position"])
def insert(call: Call, sequence: Value, item: Value) -> Value:
    items, _ = items_of(sequence)
    at = _position(call, len(items), may_be_end=True)
    return _made(call, [*items[:at], item, *items[at:]], call.dtypes[1])


@operator("SequenceErase", static=["position"])
def erase(call: Call, sequence: Value) -> Value:
    items, dtype = items_of(sequence)
    at = _position(call, len(items))
    return _made(call, [*items[:at], *items[at + 1 :]], dtype)


@operator("SequenceLength", unread=["input_sequence"])
def length(call: Call, sequence: Value) -> Value:
    call.dtype = np.dtype("int64")
    return build.constant(np.int64(len(items_of(sequence)[0])))


@operator("ConcatFromSequence")
def join(call: Call, sequence: Value) -> Value:
    items, call.dtype = items_of(sequence)
    if not items:
        raise UnsupportedError("the sequence is empty, so its result has no shape")
    return (movement.stack if call["new_axis"] else movement.concat)(items, call["axis"])
