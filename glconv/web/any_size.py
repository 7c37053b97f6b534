"""The part of an export that `max_size` adds: which sizes are open, and what the page must know."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from glconv.anysize.formulas import HEIGHT, WIDTH, Formula, Number
from glconv.anysize.network import HIDDEN, AnySize, OpenShape
from glconv.anysize.overlaps import LONGEST_SIDE, Overlap
from glconv.anysize.probes import Size
from glconv.arrays import Array, Shape
from glconv.engine.runner import Runner
from glconv.errors import ArgumentError, LimitError
from glconv.frontend.networks import TensorInfo
from glconv.graph.locality import NotLocal
from glconv.ops.arguments import integers
from glconv.web.images import image_axes
from glconv.web.writer import Json

# It is odd and short of most `max_size`s, so that the self-check tries the masks.
_SAMPLE_SIZE = (93, 125)


def any_size_of(
    model: Runner,
    max_size: Any,
    sample: Mapping[str, Array] | None,
    statics: Mapping[str, Array],
    data_format: str | None,
) -> AnySize:
    height, width = integers("max_size", max_size, 2, least=2)
    if max(height, width) > LONGEST_SIDE:
        raise LimitError(f"max_size is {max_size}, and the limit is {LONGEST_SIDE:,} a side")
    example = sample or next(iter(model.samples), None)
    inputs = {
        info.name: _open_shape(info, example[info.name].shape if example else None, data_format)
        for info in model.get_inputs()
        if not info.is_static
    }
    if not any(HEIGHT in shape for shape in inputs.values()):
        raise ArgumentError(
            f"max_size needs an input whose height and width are open, but the shapes are {inputs}"
        )
    return AnySize(model.network, inputs, statics, (height, width))


def _open_shape(info: TensorInfo, example: Shape | None, data_format: str | None) -> OpenShape:
    """An input's shape, in which only an image's height and width are left open."""
    declared = info.shape if info.shape is not None or example is None else [None] * len(example)
    sizes = [size if isinstance(size, int) else None for size in declared or ()]
    if example is not None:
        axes = image_axes(example, data_format)
        kept = (axes.row, axes.column) if axes else ()
        sizes = [sizes[axis] if axis in kept else size for axis, size in enumerate(example)]
    elif len(sizes) == 4:
        sizes[0] = sizes[0] or 1
    open_axes = [axis for axis, size in enumerate(sizes) if size is None]
    if declared is None or (open_axes and open_axes != [open_axes[0], open_axes[0] + 1]):
        raise ArgumentError(
            f"max_size opens only a height and a width, but input {info.name!r} has shape "
            f"{info.shape}: compile with shapes= such as (1, 3, None, None), or pass sample="
        )
    sides = iter((HEIGHT, WIDTH))
    return tuple(next(sides) if size is None else size for size in sizes)


def sample_size(sized: AnySize, sample: Mapping[str, Array] | None) -> Size:
    """The size of the self-check's images. A user's sample is cropped to it."""
    own = sized.size_of(sample) if sample else sized.largest
    if min(own) < sized.least:
        raise ArgumentError(f"with max_size, sample needs sides of at least {sized.least}")
    height, width = map(min, _SAMPLE_SIZE, own, (side - 1 for side in sized.largest))
    return sized.size_within((height, width))


def add_any_size(manifest: Json, sized: AnySize, data_format: str | None) -> str:
    """Add the formulas and the rules for tiles. Returns a sentence on the sizes that can run."""
    overlaps: list[Overlap] = []
    try:
        overlaps, why_not = sized.overlaps(), ""
    except NotLocal as reason:
        why_not = f". It cannot run in tiles, as {reason}"
    most = [LONGEST_SIDE] * 2 if overlaps else sized.largest[::-1]
    rule = f"the model takes {sized.least} by {sized.least} to {most[0]} by {most[1]}"
    if not all(sized.takes):
        remainders = " or ".join(str(n) for n, is_taken in enumerate(sized.takes) if is_taken)
        rule += f", where each side leaves {remainders} when divided by {len(sized.takes)}"
    rule += why_not
    manifest["anySize"] = {
        "input": HIDDEN,
        "formulas": [_formula(number) for number in sized.formulas],
        "least": sized.least,
        "takes": sized.takes,
        "room": sized.largest[::-1],
        "most": most,
        "period": sized.period,
        "steps": [overlap.step for overlap in overlaps[::-1]],
        "rule": rule,
    }
    for profile in manifest["profiles"]:
        profile["sizes"][0]["inputs"].pop()
        for side, shapes in ("inputs", sized.inputs), ("outputs", sized.outputs):
            for port in profile["variants"][0][side]:
                shape = shapes.get(port["name"], ())
                skips = [x.skips[port["name"]] if side == "outputs" else 0 for x in overlaps]
                if any(isinstance(size, Formula) for size in shape):
                    port["formulas"] = [_formula(size, skips) for size in shape]
                if side == "inputs" and HEIGHT in shape:
                    port["axes"] = [shape.index(WIDTH), shape.index(HEIGHT)]
                elif axes := image_axes(port["shape"], data_format):
                    port["axes"] = [axes.column, axes.row]
    return rule


def _formula(number: Number, skips: list[int] | None = None) -> Json:
    """In a page, the width is side 0."""
    if isinstance(number, int):
        return {"side": 0, "slope": 0, "table": [number], "skip": 0}
    skip = skips[number.side] if skips else 0
    return {"side": 1 - number.side, "slope": number.slope, "table": number.table, "skip": skip}
