"""The sample that a bundle's self-check runs, and what is measured with it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from glconv.arrays import Array, Shape
from glconv.engine.compare import difference
from glconv.engine.runner import Runner
from glconv.engine.tensors import run_plan
from glconv.graph import Graph, nodes
from glconv.reference import interpreter
from glconv.webgl.plan import Plan
from glconv.webgl.runtime import LoadedPlan, as_device


def noise(model: Runner, shapes: Mapping[str, Shape]) -> dict[str, Array]:
    """Seeded inputs on the scale of the model's samples, which may be private, or from 0 to 1."""
    generator, feeds = np.random.default_rng(0), {}
    types = {info.name: np.dtype(info.dtype) for info in model.get_inputs()}
    for name, shape in shapes.items():
        seen = np.concatenate([[], *(sample[name].ravel() for sample in model.samples)])
        if (seen := seen[np.isfinite(seen)]).size:
            values = generator.normal(seen.mean(), seen.std(), shape).clip(seen.min(), seen.max())
        else:
            values = generator.random(shape)
        feeds[name] = np.asarray(values).astype(types[name]).astype(np.float32)
    return feeds


def run_headless(model: Runner, plan: Plan, feeds: Mapping[str, Array]) -> list[Array]:
    """Run on the emulator, which refuses values that half floats cannot hold."""
    device = model.device if plan.profile == model.profile else as_device(plan.profile)
    results = run_plan(LoadedPlan(device, plan), [feeds[port.name] for port in plan.inputs])
    return [result.numpy() for result in results]


def expected_outputs(
    model: Runner, graph: Graph, plan: Plan, feeds: Mapping[str, Array]
) -> list[Array]:
    """By the reference, or by the emulator where a custom kernel has no reference."""
    operations = (value.op for value in graph.values)
    if any(isinstance(op, nodes.Custom) and op.reference is None for op in operations):
        return run_headless(model, plan, feeds)
    return interpreter.outputs(graph, feeds)


def largest_error(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """In any output, as a fraction of its largest value."""
    return max(difference(a, b, 0).relative for a, b in zip(actual, expected, strict=True))
