"""The HTML of a Tensor, a Layout, a Plan and a Pass."""

from __future__ import annotations

import math

from glconv.arrays import Array, peak
from glconv.boxes import format_shape
from glconv.display import markup, raster, tables
from glconv.display.markup import Html, facts, if_installed, join, note, section, tag
from glconv.display.tables import describe_layout, format_bytes
from glconv.display.texels import packing
from glconv.displayable import to_html
from glconv.engine.tensors import Tensor
from glconv.errors import DeviceError
from glconv.target.layout import Layout
from glconv.target.plan import Pass, Plan
from glconv.webgpu.layout import BufferLayout

_MOST_VALUES_READ = 2**25  # a 4K frame of four channels
_MOST_PLANES = 8
_MOST_PASSES = 300
_THUMBNAIL = 96


def _thumbnails(values: Array) -> Html:
    stack = raster.planes(values)
    shown = [raster.thinned(plane, 2 * _THUMBNAIL) for plane in stack[:_MOST_PLANES]]
    limit = max(map(peak, shown))
    pngs = [raster.png(raster.signed_colours(plane, limit), _THUMBNAIL) for plane in shown]
    return join(
        tag("p", *(join(markup.image(png, f"plane {n}"), " ") for n, png in enumerate(pngs))),
        note(f"{len(shown)} of {len(stack):,} planes. {raster.SIGNED_LEGEND}"),
    )


@to_html.register
def _tensor(tensor: Tensor) -> str:
    about: dict[str, object] = {
        "Tensor": format_shape(tensor.shape),
        "device": f"{tensor.device.profile.name} on {tensor.device.renderer}",
        "layout": describe_layout(tensor.layout),
    }
    if tensor.size > _MOST_VALUES_READ:
        return section(facts(about), note("It is too large to read back for a display."))
    try:
        values = tensor.numpy()
    except DeviceError as error:
        return section(facts(about), note(f"No values, as {error}."))
    found = tables.statistics(values)
    if found["mean"] is not None:
        about["values"] = "from {min:.4g} to {max:.4g}, with mean {mean:.4g}".format_map(found)
    if found["not_finite"]:
        about["NaN or infinite"] = f"{found['not_finite']:,} values"
    return section(facts(about), if_installed(lambda: _thumbnails(values)) if values.size else "")


@to_html.register
def _layout(layout: Layout) -> str:
    parts, layers, height, width, _ = layout.packed_shape
    about = {"Layout": format_shape(layout.shape), "values a texel": format_shape(layout.lanes)}
    if isinstance(layout, BufferLayout):
        about["buffers"] = f"{parts} of {layout.part_bytes:,} bytes"
    else:
        about["texels a fragment"] = format_shape(layout.block)
        size = format_shape((width, height, layers))
        about["textures"] = f"{parts} of {size} {layout.format_name}"
    about["memory"] = format_bytes(layout.nbytes)
    if not math.prod(layout.shape):
        return section(facts(about))
    picture = if_installed(lambda: markup.image(packing(layout).png(), "values in texels"))
    return section(facts(about), picture)


@to_html.register
def _plan(plan: Plan) -> str:
    ports = {"input": plan.inputs, "output": plan.outputs}
    about = {
        "Plan": f"for {plan.profile.name}",
        **{
            f"{kind} {port.name}": format_shape(port.shape)
            for kind, items in ports.items()
            for port in items
        },
        "passes": len(plan.passes),
        "programs": len(plan.programs),
        plan.storage_name: f"{len(plan.storage)}, of {format_bytes(plan.texture_bytes)} in all",
    }
    shown = range(min(len(plan.passes), _MOST_PASSES))
    hidden = len(plan.passes) - len(shown)
    more = note(f"And {hidden:,} more, in plan.passes.") if hidden else ""
    return section(facts(about), markup.table(tables.passes(plan, shown)), more)


@to_html.register
def _pass(step: Pass) -> str:
    about = {
        "Pass": step.description,
        "layer": step.layer,
        "reads": ", ".join(name for name, _ in step.inputs) or "nothing",
        "adds to" if step.adds else "writes": describe_layout(step.layout),
        "fetches": f"{step.fetches:,} a thread, {step.fetches_per_output:.4g} per output",
    }
    return section(facts(about), markup.shader(step.source, step.language))
