"""Recurrent layers. They are unrolled, so each step of a sequence costs a few passes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from glconv.errors import ArgumentError, LimitError
from glconv.graph import Value, build
from glconv.graph.precision import upstream
from glconv.limits import MAX_NODES
from glconv.ops import activations
from glconv.ops.movement import stack

States = Sequence[Value]
"""What one step hands to the next, each (batch, units). The first is also the step's output."""
Activation = Callable[[Value], Value]
Gate = Callable[[int], Value]
"""One gate's share of a sum, by the gate's number."""


def gates(sums: Value, size: int) -> Gate:
    return lambda gate: build.gather(sums, 1, np.arange(gate * size, (gate + 1) * size))


@dataclass(frozen=True)
class Cell:
    """The recurrent part of a layer. Each step takes the input's share of all the gates' sums."""

    weight: Value
    """(units, gates * units)."""
    bias: Value | None
    activation: Activation = activations.tanh
    gate_activation: Activation = activations.sigmoid

    def _recalled(self, hidden: Value) -> Value:
        return hidden @ self.weight if self.bias is None else hidden @ self.weight + self.bias

    def simple(self, x: Value, states: States) -> States:
        return [self.activation(self._recalled(states[0]) + x)]

    def lstm(self, x: Value, states: States, order: str) -> States:
        """`order` lists the gates: (i)nput, (o)utput, (f)orget and (c)ell."""
        hidden, cell = states
        gate = gates(self._recalled(hidden) + x, hidden.shape[1])
        enters, leaves, stays = (self.gate_activation(gate(order.index(name))) for name in "iof")
        cell = stays * cell + enters * self.activation(gate(order.index("c")))
        return leaves * self.activation(cell), cell

    def gru(self, x: Value, states: States, resets_after: bool) -> States:
        """`resets_after` applies the reset gate after the product with the weights."""
        (hidden,), size = states, self.weight.shape[0]
        given, recalled = gates(x, size), gates(self._recalled(hidden), size)
        stays, reset = (self.gate_activation(given(n) + recalled(n)) for n in range(2))
        if resets_after:
            past = reset * recalled(2)
        else:
            past = gates(self._recalled(reset * hidden), size)(2)
        return [(1 - stays) * self.activation(given(2) + past) + stays * hidden]


def unroll(
    step: Callable[[Value, States], States],
    cell: Cell,
    sums: Value,
    initial: Sequence[Value | None],
    *,
    time_axis: int,
    is_backward: bool,
    is_stacked: bool,
    runs: int = 1,
) -> tuple[Value, States]:
    """Every step's output in the order of `sums`, and the last states. A missing state is zeros.

    `is_stacked` says whether the former is read, and `runs` how many such sequences the layer has.
    Both count only towards the limit on a graph's nodes.
    """
    if not (length := sums.shape[time_axis]):
        raise ArgumentError("the sequence is empty")
    shape = (sums.shape[1 - time_axis], cell.weight.shape[0])
    zeros = build.full(shape, np.float32(0))
    states: States = [zeros if state is None else state for state in initial]
    outputs: list[Value] = []
    way = -1 if is_backward else 1
    for time in range(length)[::way]:
        before = {sums, cell.weight, cell.bias, *states}
        states = step(build.gather(sums, time_axis, time), states)
        if not outputs:
            made = upstream(states, lambda value: value not in before) - before  # noqa: B023
            # Stacking the steps' results takes a reshape of each.
            _check_length(length, runs * (sum(bool(value.inputs) for value in made) + is_stacked))
        outputs.append(states[0])
    return stack(outputs[::way], time_axis), states


def _check_length(length: int, nodes_a_step: int) -> None:
    if length * nodes_a_step > MAX_NODES:
        raise LimitError(
            f"a sequence of {length:,} steps is too long. Each step takes {nodes_a_step} of the "
            f"{MAX_NODES:,} nodes that a graph may have, so at most {MAX_NODES // nodes_a_step:,} "
            "fit: run it in pieces, and feed each the final states of the one before"
        )
