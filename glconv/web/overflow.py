"""Extra passes with which a page on a half-float profile notices an overflow.

An overflow is stored as a NaN, and arithmetic carries it on. So it is enough to look for NaNs in
the outputs, and in what each comparison or custom kernel reads, as those can hide one.
"""

from __future__ import annotations

from collections.abc import Sequence

from glconv.engine.planning import plan_for
from glconv.engine.targets import new_builder
from glconv.graph import Graph, build
from glconv.lowering.coordinates import Coordinates
from glconv.lowering.kernel_shader import KernelShader
from glconv.shader import ZERO, Expr
from glconv.sizes.extents import (
    sizes_of,
)
from glconv.target.plan import Layer, Plan, Port
from glconv.target.profile import Profile
from glconv.webgl.fragments import FragmentShader


def watched(plan: Plan) -> list[tuple[int, Port]]:
    """The tensors to look at, in order, each with the number of passes after which it is whole."""
    halves = (n for n, p in enumerate(plan.passes) if p.layout.is_half)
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
    inputs = [build.placeholder(name, sizes_of(layout.shape)) for name, layout in layouts.items()]
    found = build.reduce(build.apply("isnan", inputs[0]), range(inputs[0].ndim), "max")
    if flag:
        found = build.apply("maximum", found, build.reshape(inputs[1], ()))
    graph = Graph(inputs, {"overflow": found}).name_values()
    return plan_for(graph, profile, layouts=layouts, wide=["overflow"])


def alarm(flag: Port, profile: Profile) -> Plan:
    """A WebGL plan that draws no pixel unless `flag` is set, which a query can tell."""
    builder = new_builder(profile, "overflow").widened()
    given, result = builder.allocate(flag.layout), builder.allocate(builder.layout((), ()))

    def body(shader: KernelShader, _: Sequence[Coordinates]) -> list[Expr]:
        assert isinstance(shader, FragmentShader)
        value = given.read(shader, ((ZERO,) * len(given.shape),) * 4)
        shader.discard_where(value.lanes("x").equals(0.0))
        return [value]

    builder.launch(result, "draw only after an overflow", body)
    return builder.assemble(
        [Port("flag", flag.shape, flag.layout, given.parts.ids)],
        [Port("alarm", (), result.layout, result.parts.ids)],
    )
