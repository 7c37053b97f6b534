"""Extra passes with which a page on a half-float profile notices an overflow.

An overflow is stored as a NaN, and arithmetic carries it on. So it is enough to look for NaNs in
the outputs, and in what each comparison or custom kernel reads, as those can hide one.
"""

from __future__ import annotations

from glconv.engine.planning import plan_for
from glconv.graph import Graph, build
from glconv.target.plan import Layer, Plan, Port
from glconv.target.profile import Profile
from glconv.webgl.formats import FLOAT16
from glconv.webgl.layout import in_textures


def watched(plan: Plan) -> list[tuple[int, Port]]:
    """The tensors to look at, in order, each with the number of passes after which it is whole."""
    halves = (n for n, p in enumerate(plan.passes) if in_textures(p.layout).format == FLOAT16)
    if (first := next(halves, None)) is None:
        return []
    writers: dict[int, Layer] = {}
    found: dict[str, Layer] = {}
    for layer in plan.layers:
        if layer.hides_nan:
            read = {texture for n in layer.passes for _, texture in plan.passes[n].inputs}
            found |= {writers[texture].name: writers[texture] for texture in read & writers.keys()}
        for number in layer.passes:
            writers.pop(plan.passes[number].target, None)
        writers |= dict.fromkeys(layer.result.storage, layer)
    for port in plan.outputs:
        found |= {
            writers[texture].name: writers[texture] for texture in writers.keys() & port.storage
        }
    ends = [(layer.passes.stop, layer.result) for layer in found.values()]
    return sorted((end for end in ends if end[0] > first), key=lambda end: end[0])


def scan(port: Port, flag: Port | None, profile: Profile) -> Plan:
    """A plan whose output is 1 if `port` holds a NaN, or if an earlier scan's `flag` is 1."""
    layouts = {"x": port.layout} | ({"flag": flag.layout} if flag else {})
    inputs = [build.placeholder(name, layout.shape) for name, layout in layouts.items()]
    found = build.reduce(build.apply("isnan", inputs[0]), range(inputs[0].ndim), "max")
    if flag:
        found = build.apply("maximum", found, build.reshape(inputs[1], ()))
    graph = Graph(inputs, {"overflow": found}).name_values()
    return plan_for(graph, profile, layouts=layouts, wide=["overflow"])


def alarm_source(flag: Port) -> str:
    """A WebGL2 shader that draws its pixel only if `flag` is set, which a query can tell."""
    place = flag.layout.locate((0,) * len(flag.layout.shape))
    return f"""#version 300 es
precision highp float;
uniform highp usampler2D flag;
out vec4 result;
void main() {{
    if (texelFetch(flag, ivec2({place.column}, {place.row}), 0)[{place.lane}] == 0u) discard;
    result = vec4(1.0);
}}
"""
