"""Shape arithmetic, branches and loops."""

from __future__ import annotations

import numpy as np

from glconv.frontend.builders import sizes
from glconv.frontend.builders.varying import Length, require
from glconv.frontend.loops import MAX_ROUNDS
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.registry import index_type, number, operator
from glconv.graph import Value, build
from glconv.limits import check_shape


@operator("Shape", "Size", "Rank", inputs=["x"], unread=["x"])
def measure(call: Call, x: Value) -> Value:
    call.dtype = index_type(call)
    if call.operator == "Rank":
        return build.constant(x.ndim)
    return sizes.size_of(x) if call.operator == "Size" else sizes.shape_of(x, range(x.ndim))


@operator("BroadcastArgs", inputs=["s0", "s1"], static=["s0", "s1"])
def broadcast_args(call: Call) -> Value:
    call.dtype = call["s0"].dtype
    shape = build.broadcast_shape(call.operator, call.ints("s0"), call.ints("s1"))
    return build.constant(np.array(shape, call.dtype))


@operator("Fill", inputs=["dims"], static=["dims"], may_vary=["dims"])
def fill(call: Call, value: Value) -> Value:
    if (dims := call.varying.get("dims")) is not None:
        lengths = [Length.of(build.gather(dims, 0, axis)) for axis in range(dims.shape[0])]
        require(sum(length.number is not None for length in lengths) <= 1)
        y = build.broadcast(build.reshape(value, ()), tuple(x.capacity for x in lengths))
        for axis, length in enumerate(lengths):
            y = length.mark(y, axis)
        return y
    check_shape(shape := call.ints("dims"), "the output")
    if (known := build.array_of(value)) is not None:
        return build.constant(np.broadcast_to(known.reshape(()), shape))
    return build.broadcast(build.reshape(value, ()), shape)


@operator("ZerosLike", "OnesLike", inputs=["x"], unread=["x"])
def filled_like(call: Call, x: Value) -> Value:
    value = np.array(call.operator == "OnesLike", call.dtype)
    return build.constant(np.broadcast_to(value, x.shape))


@operator(
    "Range",
    inputs=["start", "limit", "delta"],
    static=["start", "limit", "delta"],
    may_vary=["limit"],
)
def range_(call: Call) -> Value:
    call.dtype = call["start"].dtype
    if (limit := call.varying.get("limit")) is not None:
        require(call.is_integer and (number(call, "start"), number(call, "delta")) == (0, 1))
        length = Length.of(limit)
        return length.mark(build.constant(np.arange(length.capacity)), 0)
    return sizes.arange(call["start"], call["limit"], call["delta"])


@operator("LinSpace", inputs=["start", "stop", "num"], static=["start", "stop", "num"])
def linear_space(call: Call) -> Value:
    check_shape((count := number(call, "num"),), "the output")
    return build.constant(np.linspace(number(call, "start"), number(call, "stop"), count))


@operator(
    "While", inputs=["cond"], static=["cond"], note=f"it is unrolled, up to {MAX_ROUNDS:,} times"
)
@operator("If", inputs=["cond"], static=["cond"], note="only the branch that is taken is compiled")
def branch(call: Call, *taken: Value) -> tuple[Value, ...]:
    """Gets the outputs of the branch that the condition chose. `frontend.loops` handles a loop."""
    call.other_dtypes = dict(enumerate(call.dtypes))
    return taken
