"""Puts a builder's draws, their textures and their programs together as a Plan."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from glconv.webgl.compiler.allocate import allocate
from glconv.webgl.kernels.builder import Builder
from glconv.webgl.plan import Layer, Pass, Plan, Port
from glsl import link


def assemble(
    builder: Builder, inputs: Sequence[Port], outputs: Sequence[Port], layers: Sequence[Layer]
) -> Plan:
    """The ports given here name sheets of `builder`; those of the plan name textures."""
    draws, sheets = builder.draws, builder.sheets
    in_ports = {sheet for port in (*inputs, *outputs) for sheet in port.textures}
    textures, texture_of = allocate(sheets, draws, in_ports)

    texel_sizes = {}
    for sheet, number in texture_of.items():
        texel_sizes[f"{sheet}.x"] = 1 / textures[number].width
        texel_sizes[f"{sheet}.y"] = 1 / textures[number].height
    programs = link(
        [draw.template for draw in draws],
        [draw.description for draw in draws],
        texel_sizes,
        builder.profile.uniform_vectors,
    )
    passes = tuple(
        Pass(
            layer=draw.layer,
            description=draw.description,
            source=program.source,
            uniforms=program.uniforms,
            samplers=tuple((name, texture_of[s]) for name, s in draw.template.samplers.items()),
            target=texture_of[draw.target],
            region=draw.region.pixels(sheets[draw.target].layout),
            blend=draw.blend,
            layout=sheets[draw.target].layout,
            part=sheets[draw.target].part,
            fetches=draw.template.fetches,
            iterations=draw.template.iterations,
            is_guarded=draw.template.is_guarded,
        )
        for draw, program in zip(draws, programs, strict=True)
    )

    def bound(port: Port) -> Port:
        return dataclasses.replace(port, textures=tuple(texture_of[s] for s in port.textures))

    return Plan(
        profile=builder.profile,
        textures=tuple(textures),
        passes=passes,
        inputs=tuple(map(bound, inputs)),
        outputs=tuple(map(bound, outputs)),
        layers=tuple(dataclasses.replace(layer, result=bound(layer.result)) for layer in layers),
        schedules=builder.scheduler.rankings,
    )
