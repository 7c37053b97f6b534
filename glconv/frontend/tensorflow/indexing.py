"""Slices, pads and look-ups."""

from __future__ import annotations

import math

from glconv.errors import ArgumentError
from glconv.frontend.registry import Call
from glconv.frontend.tensorflow.movement import with_axis
from glconv.frontend.tensorflow.registry import axis, number, operator, pairs
from glconv.graph import Value, build, remaps
from glconv.graph.build import apply
from glconv.limits import check_shape
from glconv.ops import lookups, scattering
from glconv.ops.arguments import axis_of, choice
from glconv.ops.padding import padded
from glconv.sizes import holds, select


@operator(
    "Slice", inputs=["x", "begin", "size"], static=["begin", "size"], may_vary=["begin", "size"]
)
def slice_(call: Call, x: Value) -> Value:
    spans = zip(x.shape, call.ints("begin"), call.ints("size"), strict=True)
    for along, (extent, start, size) in enumerate(spans):
        size = select(size < 0, extent - start, size)
        if not holds((start >= 0) * (size >= 0) * (start + size <= extent)):
            end = start + size
            raise ArgumentError(f"{start} to {end} is outside axis {along} of shape {x.shape}")
        x = remaps.remap(x, along, start + remaps.counter(x, along, size, start), size)
    return x


@operator(
    "StridedSlice",
    inputs=["x", "begin", "end", "strides"],
    static=["begin", "end", "strides"],
    may_vary=["begin", "end"],
)
def strided_slice(call: Call, x: Value) -> Value:
    """NumPy's basic indexing. Bit `i` of each mask says what kind the index `i` is."""

    def has(mask: str, index: int) -> bool:
        return bool(call.get(f"{mask}_mask", 0) >> index & 1)

    indices = list(zip(call.ints("begin"), call.ints("end"), call.ints("strides"), strict=True))
    along, shape = 0, list[int]()
    for index, (start, end, step) in enumerate(indices):
        if has("ellipsis", index):
            later = sum(not has("new_axis", i) for i in range(index + 1, len(indices)))
            shape += x.shape[along : x.ndim - later]
            along = x.ndim - later
        elif has("new_axis", index):
            shape.append(1)
        else:
            size, first = x.shape[along], None if has("begin", index) else start
            if has("shrink_axis", index):
                first = 0 if first is None else select(first < 0, first + size, first)
                if not holds((first >= 0) * (first < size)):
                    raise ArgumentError(f"index {start} is outside axis {along} of shape {x.shape}")
                x = remaps.sliced(x, along, first, first + 1)
            else:
                last = None if has("end", index) else end
                if call.get("offset") and last is not None:  # TFLite's: it counts from the start
                    last += remaps.slice_ends(size, first, None, step)[0]
                x = remaps.sliced(x, along, first, last, step)
                shape.append(x.shape[along])
            along += 1
    return build.reshape(x, (*shape, *x.shape[along:]))


def _pads(call: Call, x: Value) -> list[tuple[int, int, int]]:
    pads = zip(range(x.ndim), pairs(call, "paddings"), strict=True)
    return [(along, before, after) for along, (before, after) in pads]


@operator("Pad", "PadV2", inputs=["x", "paddings"], static=["paddings"], may_vary=["paddings"])
def pad(call: Call, x: Value, given: Value | None = None) -> Value:
    fill = call.get("constant_value", 0.0) if given is None else given
    return padded(x, _pads(call, x), fill=fill)


@operator("MirrorPad", inputs=["x", "paddings"], static=["paddings"])
def mirror_pad(call: Call, x: Value) -> Value:
    return padded(x, _pads(call, x), choice("mode", call["mode"].lower(), ("reflect", "symmetric")))


@operator("Gather", "GatherV2", inputs=["x", "indices", "axis"], static=["axis"])
def gather(call: Call, x: Value, indices: Value) -> Value:
    along, shared = axis(call, x.shape, 0), call.get("batch_dims", 0)
    shared += indices.ndim if shared < 0 else 0
    if not shared:
        return lookups.look_up(x, along, indices)
    # The axis moves next to the shared ones, and the axes that it passed move back afterwards.
    passed, added = along - shared, indices.ndim - shared
    order = [*range(shared), along, *range(shared, along), *range(along + 1, x.ndim)]
    y = lookups.gather_nd(build.transpose(x, order), with_axis(indices, indices.ndim), shared)
    end = shared + added + passed
    back = [*range(shared), *range(shared + added, end), *range(shared, shared + added)]
    return build.transpose(y, [*back, *range(end, y.ndim)])


@operator("GatherNd")
def gather_nd(call: Call, x: Value, indices: Value) -> Value:
    return lookups.gather_nd(x, indices)


def _filled(call: Call, name: str, fill: Value) -> Value:
    check_shape(shape := call.ints(name), "the output")
    return build.broadcast(build.reshape(fill, ()), shape)


@operator("ScatterNd", inputs=["indices", "updates", "shape"], static=["shape"])
def scatter_nd(call: Call, indices: Value, updates: Value) -> Value:
    call.dtype = call.dtypes[1]
    return scattering.scatter_nd(
        _filled(call, "shape", build.constant(0.0)), indices, updates, "add"
    )


@operator("TensorScatterUpdate")
def scatter_update(call: Call, x: Value, indices: Value, updates: Value) -> Value:
    return scattering.scatter_nd(x, indices, updates)


@operator("SparseToDense", inputs=["indices", "output_shape"], static=["output_shape"])
def sparse_to_dense(call: Call, indices: Value, values: Value, default: Value) -> Value:
    call.dtype = call.dtypes[1]
    rows = indices if indices.ndim == 2 else build.reshape(indices, (math.prod(indices.shape), 1))
    updates = build.broadcast(values, rows.shape[:1])
    return scattering.scatter_nd(_filled(call, "output_shape", default), rows, updates)


@operator("OneHot", inputs=["indices", "depth"], static=["depth"])
def one_hot(call: Call, indices: Value, on: Value, off: Value) -> Value:
    call.dtype = call.dtypes[1]
    along = axis_of("axis", number(call, "axis", -1), (*indices.shape, 1))
    indices = with_axis(indices, along)
    shape = (*indices.shape[:along], number(call, "depth"), *indices.shape[along + 1 :])
    check_shape(shape, "the output")
    return apply("where", apply("equal", indices, build.positions(shape, along)), on, off)
