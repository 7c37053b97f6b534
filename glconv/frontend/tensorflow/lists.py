"""Lists of tensors. A list is held as the stack of its items."""

from __future__ import annotations

import numpy as np

from glconv.errors import ArgumentError
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.movement import with_axis
from glconv.frontend.tensorflow.registry import index_type, number, operator
from glconv.graph import Value, build
from glconv.limits import check_shape
from glconv.ops.lookups import look_up
from glconv.ops.scattering import scatter_nd


def _unwritten(call: Call) -> Value:
    """A list whose items have no shape yet."""
    check_shape((count := number(call, "size"),), "the list")
    return build.constant(np.zeros((count, 0), np.float32))


def _written(call: Call, stack: Value, indices: Value, items: Value) -> Value:
    call.dtype = call.dtypes[2]
    if stack.shape[1:] == (0,):
        check_shape(shape := (stack.shape[0], *items.shape[1:]), "the list")
        stack = build.constant(np.broadcast_to(np.float32(0), shape))
    if stack.shape[1:] != items.shape[1:]:
        raise ArgumentError(f"a list of {stack.shape[1:]} cannot take an item of {items.shape[1:]}")
    if (known := build.array_of(indices)) is None:
        return scatter_nd(stack, build.reshape(indices, (items.shape[0], 1)), items)
    if np.array_equal(known.ravel(), np.arange(stack.shape[0])):
        return items
    return scatter_nd(stack, build.constant(known.reshape(-1, 1)), items)


@operator("TensorListReserve", inputs=["element_shape", "size"], static=["size"])
def reserve(call: Call, element_shape: Value) -> Value:
    call.dtype = np.dtype("float32")
    return _unwritten(call)


@operator("TensorListFromTensor", "TensorListStack")
def stacked(call: Call, stack: Value, element_shape: Value) -> Value:
    return stack


@operator("TensorListGetItem", "TensorListGather")
def get_items(call: Call, stack: Value, indices: Value, element_shape: Value) -> Value:
    return look_up(stack, 0, indices)


@operator("TensorListSetItem")
def set_item(call: Call, stack: Value, index: Value, item: Value) -> Value:
    return _written(call, stack, index, with_axis(item, 0))


# The older TensorArray has a handle, and a flow that orders its writes. Here the flow holds it.
@operator("TensorArrayV3", inputs=["size"], static=["size"])
def new_array(call: Call) -> list[Value]:
    return [_unwritten(call)] * 2


@operator("TensorArrayReadV3", "TensorArrayGatherV3")
def read(call: Call, handle: Value, indices: Value, flow: Value) -> Value:
    call.dtype = call.dtypes[2]
    return look_up(flow, 0, indices)


@operator("TensorArrayWriteV3", "TensorArrayScatterV3")
def write(call: Call, handle: Value, indices: Value, items: Value, flow: Value) -> Value:
    return _written(call, flow, indices, items if indices.ndim else with_axis(items, 0))


@operator("TensorArraySizeV3", "TensorListLength", inputs=["list", "flow"], unread=["list", "flow"])
def length(call: Call, stack: Value, flow: Value | None = None) -> Value:
    call.dtype = index_type(call)
    return build.constant(stack.shape[0])
