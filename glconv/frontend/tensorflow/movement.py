"""Data movement."""

from __future__ import annotations

from glconv.errors import ArgumentError
from glconv.frontend.builders import rearranging
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.arithmetic import promote
from glconv.frontend.tensorflow.registry import axis, number, operator
from glconv.graph import Value, build, remaps
from glconv.graph.graph import check_nodes
from glconv.ops import movement
from glconv.ops.arguments import axis_of
from glconv.sizes import agree, holds


@operator(
    "Identity",
    "IdentityN",
    "EnsureShape",
    "PlaceholderWithDefault",
    "Snapshot",
    "StopGradient",
)
def identity(call: Call, *tensors: Value) -> tuple[Value, ...]:
    call.other_dtypes = dict(enumerate(call.dtypes))
    return tensors


@operator("Reshape", inputs=["x", "shape"], static=["shape"])
def reshape(call: Call, x: Value) -> Value:
    return movement.reshape(x, call.ints("shape"))


@operator("Squeeze")
def squeeze(call: Call, x: Value) -> Value:
    axes = [axis_of("squeeze_dims", a, x.shape) for a in call.ints("squeeze_dims", ())]
    return build.drop_axes(x, axes) if axes else movement.squeeze(x)


def with_axis(x: Value, at: int) -> Value:
    """`x` with a new axis of size 1."""
    return build.reshape(x, (*x.shape[:at], 1, *x.shape[at:]))


@operator("ExpandDims", inputs=["x", "axis"], static=["axis"])
def expand_dims(call: Call, x: Value) -> Value:
    return with_axis(x, axis(call, (*x.shape, 1)))


@operator("Transpose", inputs=["x", "perm"], static=["perm"])
def transpose(call: Call, x: Value) -> Value:
    return movement.transpose(x, call.ints("perm"))


@operator("BroadcastTo", inputs=["x", "shape"], static=["shape"])
def broadcast_to(call: Call, x: Value) -> Value:
    shape = call.ints("shape")
    is_valid = all(holds(size >= 0) for size in shape)
    if not is_valid or not agree(build.broadcast_shape(call.operator, x.shape, shape), shape):
        raise ArgumentError(f"cannot broadcast {x.shape} to {shape}")
    return build.broadcast(x, shape)


# The parser of graph models moves the axis of ConcatV2 from the last input to the first.
@operator("Concat", "ConcatV2", inputs=["axis"], static=["axis"])
def concat(call: Call, *parts: Value) -> Value:
    promote(call)
    along = axis(call, parts[0].shape)
    return build.concat(parts, along)


@operator("Pack")
def pack(call: Call, *parts: Value) -> Value:
    promote(call)
    along = axis(call, (*parts[0].shape, 1), 0)
    return build.concat([with_axis(part, along) for part in parts], along)


@operator("Unpack")
def unpack(call: Call, x: Value) -> list[Value]:
    along = axis(call, x.shape, 0)
    positions = range(x.shape[along])
    check_nodes(len(positions))
    return [build.gather(x, along, position) for position in positions]


@operator("Split", inputs=["axis"], static=["axis"])
def split(call: Call, x: Value) -> list[Value]:
    along, count = axis(call, x.shape), number(call, "num_split", 1)
    check_nodes(count)
    return rearranging.split(x, along, [x.shape[along] // count] * count)


@operator("SplitV", inputs=["x", "size_splits", "axis"], static=["size_splits", "axis"])
def split_unevenly(call: Call, x: Value) -> list[Value]:
    along, sizes = axis(call, x.shape), call.ints("size_splits")
    rest = x.shape[along] - sum(size for size in sizes if size >= 0)
    return rearranging.split(x, along, [rest if size < 0 else size for size in sizes])


@operator("Tile", inputs=["x", "multiples"], static=["multiples"])
def tile(call: Call, x: Value) -> Value:
    return rearranging.tile(x, call.ints("multiples"))


@operator("ReverseV2", inputs=["x", "axes"], static=["axes"])
def reverse(call: Call, x: Value) -> Value:
    for along in call.axes(x.shape):
        x = remaps.sliced(x, along, None, None, -1)
    return x
