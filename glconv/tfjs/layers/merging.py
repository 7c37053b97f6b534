"""Layers that merge tensors."""

from __future__ import annotations

import functools

from glconv.frontend.builders.products import einsum
from glconv.frontend.registry import Call
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.ops import movement
from glconv.ops.arguments import axis_of, integers
from glconv.tfjs.layers.registry import layer

_FUNCTIONS = {
    "Add": "add",
    "Average": "add",
    "Maximum": "maximum",
    "Minimum": "minimum",
    "Multiply": "multiply",
}


@layer(*_FUNCTIONS)
def merge(call: Call, *parts: Value) -> Value:
    """A part of lower rank gets its missing axes after the batch."""
    rank = max(part.ndim for part in parts)
    aligned = [build.reshape(x, (x.shape[0], *[1] * (rank - x.ndim), *x.shape[1:])) for x in parts]
    y = functools.reduce(functools.partial(apply, _FUNCTIONS[call.operator]), aligned)
    return y / len(parts) if call.operator == "Average" else y


@layer("Concatenate")
def concatenate(call: Call, *parts: Value) -> Value:
    return movement.concat(parts, call.get("axis", -1))


@layer("Dot")
def dot(call: Call, a: Value, b: Value) -> Value:
    operands, terms = [], []
    for x, given, letters in zip(
        (a, b), integers("axes", call["axes"], 2), ("abcde", "fghij"), strict=True
    ):
        axis = axis_of("axes", given, x.shape)
        if call.get("normalize"):
            x = x / apply("sqrt", apply("maximum", build.reduce(x * x, [axis], "sum"), 1e-7))
        operands.append(x)
        terms.append("n" + "".join("s" if i == axis else letters[i - 1] for i in range(1, x.ndim)))
    kept = (terms[0] + terms[1][1:]).replace("s", "")
    y = einsum(f"{terms[0]},{terms[1]}->{kept}", *operands)
    return build.reshape(y, (*y.shape, 1)) if y.ndim == 1 else y
