"""Recurrent layers. They are unrolled, so each step of a sequence costs a few draws."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence

import numpy as np

from glconv.errors import ArgumentError, LimitError, UnsupportedError
from glconv.frontend.builders.products import swap_last
from glconv.frontend.model_file import Node
from glconv.graph import Value, build
from glconv.graph.build import apply
from glconv.graph.precision import upstream
from glconv.limits import MAX_NODES
from glconv.onnx.registry import Call, operator
from glconv.ops.arguments import choice

States = Sequence[Value]
Gate = Callable[[int], Value]
"""One gate's share of a sum, by the gate's number."""

_ACTIVATIONS = {"LSTM": ["Sigmoid", "Tanh", "Tanh"], "GRU": ["Sigmoid", "Tanh"]}
_DIRECTIONS = {"forward": [1], "reverse": [-1], "bidirectional": [1, -1]}
_NOTE = "with the default activations and whole sequences; no clipping or peepholes"


def _is_unusual(node: Node) -> str | None:
    usual = [name.encode() for name in _ACTIVATIONS[node.operator]]
    if node.attributes.get("activations", usual) not in (usual, usual * 2):
        return "with other activations"
    if any(node.inputs[7:]) or node.attributes.get("clip") or node.attributes.get("input_forget"):
        return "with peepholes, clipping or coupled gates"
    return None


def _gates(sums: Value, size: int) -> Gate:
    return lambda gate: build.gather(sums, 1, np.arange(gate * size, (gate + 1) * size))


def _lstm(call: Call, x: Value, weight: Value, bias: Value, states: States) -> States:
    hidden, cell = states
    gate = _gates(hidden @ weight + bias + x, hidden.shape[1])
    enters, leaves, stays = (apply("sigmoid", gate(number)) for number in range(3))
    cell = stays * cell + enters * apply("tanh", gate(3))
    return leaves * apply("tanh", cell), cell


def _gru(call: Call, x: Value, weight: Value, bias: Value, states: States) -> States:
    (hidden,), size = states, weight.shape[0]
    given, recalled = _gates(x, size), _gates(hidden @ weight + bias, size)
    stays, reset = (apply("sigmoid", given(number) + recalled(number)) for number in range(2))
    if call.get("linear_before_reset"):
        past = reset * recalled(2)
    else:
        past = _gates((reset * hidden) @ weight + bias, size)(2)
    return [(1 - stays) * apply("tanh", given(2) + past) + stays * hidden]


def _stack(parts: Sequence[Value], axis: int) -> Value:
    shape = (*parts[0].shape[:axis], 1, *parts[0].shape[axis:])
    return build.concat([build.reshape(part, shape) for part in parts], axis)


def _nodes_of_step(call: Call, states: States, before: Collection[Value]) -> int:
    made = upstream(states, lambda value: value not in before).difference(before)
    # Stacking the steps' results takes a reshape of each.
    return sum(bool(value.inputs) for value in made) + call.wants_first_output


def _check_length(length: int, nodes_a_step: int) -> None:
    if length * nodes_a_step > MAX_NODES:
        raise LimitError(
            f"a sequence of {length:,} steps is too long. Each step takes {nodes_a_step} of the "
            f"{MAX_NODES:,} nodes that a graph may have, so at most {MAX_NODES // nodes_a_step:,} "
            "fit: run it in pieces, and feed each the final states of the one before"
        )


@operator("LSTM", "GRU", static=["sequence_lens"], refuses=_is_unusual, note=_NOTE)
def recurrent(
    call: Call,
    x: Value,
    weights: Value,
    recurrence: Value,
    biases: Value | None = None,
    *initial: Value | None,
) -> list[Value]:
    ways = _DIRECTIONS[choice("direction", call["direction"], _DIRECTIONS)]
    is_batch_first, size = call.get("layout", 0), recurrence.shape[2]
    length, batch = x.shape[1::-1] if is_batch_first else x.shape[:2]
    if not length:
        raise ArgumentError(f"the sequence is empty: its shape is {x.shape}")
    if set(call.ints("sequence_lens", [length])) != {length}:
        raise UnsupportedError("sequences of different lengths are not supported")
    width, step = recurrence.shape[1], _lstm if call.operator == "LSTM" else _gru
    if biases is None:
        biases = build.constant(np.zeros((len(ways), 2 * width), np.float32))
    zeros = build.constant(np.zeros((batch, size), np.float32))
    sequences, finals = [], []
    for number, way in enumerate(ways):
        own = functools.partial(build.gather, indices=number)
        bias = _gates(build.reshape(own(biases, 0), (1, 2 * width)), width)
        sums = x @ swap_last(own(weights, 0)) + bias(0)
        shared = swap_last(own(recurrence, 0)), bias(1)
        given = (*initial, None, None)[: 2 if step is _lstm else 1]
        states: States = [zeros if state is None else own(state, is_batch_first) for state in given]
        outputs: list[Value] = []
        for time in range(length)[::way]:
            before = sums, *shared, *states
            states = step(call, build.gather(sums, is_batch_first, time), *shared, states)
            if not outputs:
                _check_length(length, len(ways) * _nodes_of_step(call, states, before))
            outputs.append(states[0])
        sequences.append(_stack(outputs[::way], is_batch_first))
        finals.append(states)
    lasts = [_stack(state, is_batch_first) for state in zip(*finals, strict=True)]
    return [_stack(sequences, 1 + is_batch_first), *lasts]
