"""Look-ups and selections."""

from __future__ import annotations

import numpy as np

from glconv.errors import ArgumentError, UnsupportedError
from glconv.frontend.builders.nonzero import coordinates_of_true
from glconv.graph import Value, build
from glconv.onnx.registry import Call, operator
from glconv.ops import lookups, ranking, sampling, scattering, suppression
from glconv.ops.arguments import axis_of, choice

_OUTSIDE = "an index outside its axis is an error"
_SAMPLING_MODES = {"bilinear": "linear", "bicubic": "cubic"}


@operator("Gather", note=_OUTSIDE)
def gather(call: Call, x: Value, indices: Value) -> Value:
    return lookups.look_up(x, call.axis(x.shape), indices)


@operator("GatherElements", note=_OUTSIDE)
def gather_elements(call: Call, x: Value, indices: Value) -> Value:
    return lookups.gather_elements(x, indices, call.axis(x.shape))


@operator("GatherND", note=_OUTSIDE)
def gather_nd(call: Call, x: Value, indices: Value) -> Value:
    return lookups.gather_nd(x, indices, call.get("batch_dims", 0))


@operator("ScatterND", "ScatterElements", note="no `mean`; `add` and `mul` only of floats")
def scatter(call: Call, x: Value, indices: Value, updates: Value) -> Value:
    reduction = call.get("reduction", "none")
    may_overflow = call.dtype.kind in "iub" and reduction in ("add", "mul")
    if may_overflow or reduction not in scattering.REDUCTIONS:
        raise UnsupportedError(f"the reduction {reduction!r} is not supported for {call.dtype}")
    if call.operator == "ScatterND":
        return scattering.scatter_nd(x, indices, updates, reduction)
    return scattering.scatter_elements(x, indices, updates, call.axis(x.shape), reduction)


@operator("TopK", static=["K"], may_vary=["K"], note="the result is always sorted")
def top_k(call: Call, x: Value) -> tuple[Value, Value]:
    if len(sizes := call.ints("k" if call.opset < 10 else "K")) != 1:
        raise ArgumentError(f"K must be one number, not {sizes}")
    call.other_dtypes[1] = np.dtype("int64")
    axis = axis_of("axis", call["axis"], x.shape)
    return ranking.top_k(x, sizes[0], axis, largest=bool(call.get("largest", True)))


@operator("NonZero", note="its result has room for every position")
def non_zero(call: Call, x: Value) -> Value:
    call.dtype = np.dtype("int64")
    return build.transpose(coordinates_of_true(x if x.ndim else build.reshape(x, [1])), (1, 0))


@operator("GridSample", note="of floats")
def grid_sample(call: Call, x: Value, grid: Value) -> Value:
    if call.dtype.kind in "iub":
        raise UnsupportedError(f"sampling {call.dtype} is not supported")
    mode = choice("mode", _SAMPLING_MODES.get(call["mode"], call["mode"]), sampling.TAPS)
    padding = choice("padding_mode", call["padding_mode"], sampling.PADDINGS)
    return sampling.sample_grid(x, grid, mode, padding, bool(call["align_corners"]))


@operator(
    "NonMaxSuppression",
    static=["max_output_boxes_per_class"],
    note=f"with no bound up to {suppression.LARGEST_BOUND:,}, "
    f"keeping over {suppression.DEFAULT_BOUND} boxes of a class is an error",
)
def non_max_suppression(
    call: Call,
    boxes: Value,
    scores: Value,
    overlap: Value | None = None,
    least_score: Value | None = None,
) -> Value:
    call.dtype = np.dtype("int64")
    is_centred = call["center_point_box"]
    kept = suppression.suppress(
        (suppression.corners_round_centres if is_centred else suppression.ordered_corners)(boxes),
        scores,
        int(call.ints("max_output_boxes_per_class", [0])[0]),
        0.0 if overlap is None else overlap,
        least_score,
    )
    return build.concat([build.reshape(column, (*column.shape, 1)) for column in kept], 1)
