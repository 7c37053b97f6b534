"""Shape arithmetic, branches and loops."""

from __future__ import annotations

import numpy as np

from glconv.errors import ArgumentError
from glconv.frontend.builders import sizes
from glconv.frontend.loops import MAX_ROUNDS
from glconv.frontend.registry import Call
from glconv.frontend.shape_arithmetic import as_value
from glconv.frontend.tensorflow.registry import index_type, number, operator
from glconv.graph import Value, build
from glconv.limits import check_shape
from glconv.sizes import holds


@operator("Shape", "Size", "Rank", inputs=["x"], unread=["x"])
def measure(call: Call, x: Value) -> Value:
    call.dtype = index_type(call)
    if call.operator == "Rank":
        return build.constant(x.ndim)
    return sizes.size_of(x) if call.operator == "Size" else sizes.shape_of(x, range(x.ndim))


@operator("BroadcastArgs", inputs=["s0", "s1"], static=["s0", "s1"])
def broadcast_args(call: Call) -> Value:
    call.dtype = call.static_dtypes["s0"]
    shape = build.broadcast_shape(call.operator, call.ints("s0"), call.ints("s1"))
    return as_value(np.array(shape, object), call.dtype)


@operator("Fill", inputs=["dims"], static=["dims"], may_vary=["dims"])
def fill(call: Call, value: Value) -> Value:
    shape = call.ints("dims")
    if not all(holds(size >= 0) for size in shape):
        raise ArgumentError(f"cannot fill the shape {shape}")
    if (known := build.array_of(value)) is not None:
        return build.full(shape, known.reshape(()))
    return build.broadcast(build.reshape(value, ()), shape)


@operator("ZerosLike", "OnesLike", inputs=["x"], unread=["x"])
def filled_like(call: Call, x: Value) -> Value:
    return build.full(x.shape, np.array(call.operator == "OnesLike", call.dtype))


@operator(
    "Range",
    inputs=["start", "limit", "delta"],
    static=["start", "limit", "delta"],
    may_vary=["limit"],
)
def range_(call: Call) -> Value:
    call.dtype = call.static_dtypes["start"]
    return sizes.arange(call["start"], call["limit"], call["delta"], call.dtype)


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
