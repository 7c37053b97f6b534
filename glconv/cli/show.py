"""`glconv show`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from glconv.cli import options, terminal
from glconv.cli.job import Job
from glconv.display import tables
from glconv.errors import ArgumentError
from glconv.target.plan import Pass, Plan


def _chosen(plan: Plan, numbers: Sequence[int], layers: Sequence[str]) -> list[int]:
    if beyond := [number for number in numbers if number >= len(plan.passes)]:
        raise ArgumentError(
            f"there is no pass {beyond[0]}: the plan has {len(plan.passes)}, from 0"
        )
    drawn = {step.layer for step in plan.passes}
    if unknown := [name for name in layers if name not in drawn]:
        raise ArgumentError(
            f"no pass draws a layer {unknown[0]!r}. Fused nodes go by the name of the last: "
            "without --layer, this command lists them"
        )
    return [
        number
        for number, step in enumerate(plan.passes)
        if number in numbers or step.layer in layers or not (numbers or layers)
    ]


def _as_json(number: int, step: Pass, with_source: bool) -> dict[str, Any]:
    layout = step.layout
    return {
        "number": number,
        "layer": step.layer,
        "description": step.description,
        "layout": {
            "shape": layout.shape,
            "lanes": layout.lanes,
            "block": layout.block,
            "format": layout.format_name,
            "packed_shape": layout.packed_shape,
        },
        "samplers": dict(step.inputs),
        "target": step.target,
        "blend": step.adds,
        "fetches_per_output": step.fetches_per_output,
        **({"source": step.source} if with_source else {}),
    }


@terminal.command
@options.model()
@options.inputs
@click.option(
    "--pass",
    "numbers",
    type=click.IntRange(0),
    multiple=True,
    metavar="N",
    help="Show the shader of this pass.",
)
@click.option("--layer", "layers", multiple=True, metavar="NAME", help="Show this layer's shaders.")
@click.option("--glsl", is_flag=True, help="Show the shader of every pass, be it GLSL or WGSL.")
@options.profile()
@options.compiling
def show(
    numbers: Sequence[int], layers: Sequence[str], glsl: bool, as_json: bool, **shared: Any
) -> None:
    """List a model's passes and their layouts, or show their shaders. It needs no driver."""
    job = Job(**shared)
    with terminal.progress() as say:
        say(f"Compiling {job.path} for {job.profile.name}")
        plan = job.plan(job.profile)
    chosen, with_source = _chosen(plan, numbers, layers), bool(glsl or numbers or layers)
    if as_json:
        passes = [_as_json(number, plan.passes[number], with_source) for number in chosen]
        terminal.print_json({"profile": plan.profile.name, "passes": passes})
    elif with_source:
        for number in chosen:
            if len(chosen) > 1:  # one shader alone stays valid, to be piped to a file
                terminal.print_text(f"\n// pass {number}, of layer {plan.passes[number].layer!r}")
            terminal.print_shader(plan.passes[number].source, plan.passes[number].language)
    else:
        terminal.print_table(tables.passes(plan, chosen))
        terminal.print_text(f"{plan}\nTo see shaders, add --pass N, --layer NAME or --glsl.")
