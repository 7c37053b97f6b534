"""Slices and pads."""

from __future__ import annotations

from glconv.boxes import ceil_div
from glconv.errors import ArgumentError
from glconv.frontend.builders import rearranging
from glconv.graph import Value, build, remaps
from glconv.graph.build import apply
from glconv.onnx.registry import Call, operator
from glconv.ops.arguments import choice
from glconv.ops.padding import padded
from glconv.sizes import greatest


@operator("Slice", static=["starts", "ends", "axes", "steps"], may_vary=["starts", "ends"])
def slice_(call: Call, x: Value) -> Value:
    starts, ends = call.ints("starts"), call.ints("ends")
    axes, steps = call.axes(x.shape, range(len(starts))), call.ints("steps", [1] * len(starts))
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if step < 0:  # unlike Python, ONNX moves a start that lies before the axis onto it
            start = greatest(start, -x.shape[axis])
        x = remaps.sliced(x, axis, start, end, step)
    return x


@operator("Split", static=["split"])
def split(call: Call, x: Value) -> list[Value]:
    axis = call.axis(x.shape) if call.get("axis") else 0
    size, count = x.shape[axis], call.output_count
    step = ceil_div(size, count)
    sizes = call.ints("split", [step] * (count - 1) + [size - step * (count - 1)])
    if len(sizes) != count:
        raise ArgumentError(f"cannot split an axis of {size} into {count} parts of sizes {sizes}")
    return rearranging.split(x, axis, sizes)


@operator("Tile", static=["repeats"])
def tile(call: Call, x: Value) -> Value:
    return rearranging.tile(x, call.ints("repeats"))


@operator("Pad", static=["pads", "axes"], may_vary=["pads"])
def pad(call: Call, x: Value, value: Value | None = None) -> Value:
    mode = choice("mode", call["mode"], ("constant", "reflect", "edge", "wrap"))
    axes, pads = (
        call.axes(x.shape, range(x.ndim)),
        call.ints("paddings" if call.opset < 2 else "pads"),
    )
    if len(pads) != 2 * len(axes):
        raise ArgumentError(f"pads has {len(pads)} numbers, but must have {2 * len(axes)}")
    fill = call.get("value", 0.0) if value is None or 0 in value.shape else value
    return padded(x, zip(axes, pads, pads[len(axes) :], strict=False), mode, fill)


@operator("Trilu", static=["k"])
def triangle(call: Call, x: Value) -> Value:
    (diagonal,), shape = call.ints("k", [0]), x.shape[-2:]
    offsets = build.wide(build.positions(shape, 1) - build.positions(shape, 0) - diagonal)
    kept = apply("less_equal", 0, offsets) if call["upper"] else apply("less_equal", offsets, 0)
    return apply("where", kept, x, 0)
