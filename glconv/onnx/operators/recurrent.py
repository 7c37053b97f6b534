"""Recurrent layers. They are unrolled, so each step of a sequence costs a few draws."""

from __future__ import annotations

import functools

import numpy as np

from glconv.errors import UnsupportedError
from glconv.frontend.builders.products import swap_last
from glconv.frontend.builders.recurrent import Cell, gates, unroll
from glconv.frontend.model_file import Node
from glconv.graph import Value, build
from glconv.onnx.registry import Call, operator
from glconv.ops.arguments import choice
from glconv.ops.movement import stack

_ACTIVATIONS = {"LSTM": ["Sigmoid", "Tanh", "Tanh"], "GRU": ["Sigmoid", "Tanh"], "RNN": ["Tanh"]}
_IS_BACKWARD = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
_NOTE = "with the default activations and whole sequences; no clipping or peepholes"


def _is_unusual(node: Node) -> str | None:
    usual = [name.encode() for name in _ACTIVATIONS[node.operator]]
    if node.attributes.get("activations", usual) not in (usual, usual * 2):
        return "with other activations"
    if any(node.inputs[7:]) or node.attributes.get("clip") or node.attributes.get("input_forget"):
        return "with peepholes, clipping or coupled gates"
    return None


@operator(*_ACTIVATIONS, static=["sequence_lens"], refuses=_is_unusual, note=_NOTE)
def recurrent(
    call: Call,
    x: Value,
    weights: Value,
    recurrence: Value,
    biases: Value | None = None,
    *initial: Value | None,
) -> list[Value]:
    ways = _IS_BACKWARD[choice("direction", call["direction"], _IS_BACKWARD)]
    time_axis, width = call.get("layout", 0), recurrence.shape[1]
    if set(call.ints("sequence_lens", [x.shape[time_axis]])) != {x.shape[time_axis]}:
        raise UnsupportedError("sequences of different lengths are not supported")
    if biases is None:
        biases = build.constant(np.zeros((len(ways), 2 * width), np.float32))
    given = (*initial, None, None)[: 2 if call.operator == "LSTM" else 1]
    sequences, finals = [], []
    for number, is_backward in enumerate(ways):
        own = functools.partial(build.gather, indices=number)
        bias = gates(build.reshape(own(biases, 0), (1, 2 * width)), width)
        cell = Cell(swap_last(own(recurrence, 0)), bias(1))
        steps = {
            "GRU": functools.partial(cell.gru, resets_after=bool(call.get("linear_before_reset"))),
            "LSTM": functools.partial(cell.lstm, order="iofc"),
            "RNN": functools.partial(cell.simple),
        }
        sequence, states = unroll(
            steps[call.operator],
            cell,
            x @ swap_last(own(weights, 0)) + bias(0),
            [None if state is None else own(state, time_axis) for state in given],
            time_axis=time_axis,
            is_backward=is_backward,
            is_stacked=call.wants_first_output,
            runs=len(ways),
        )
        sequences.append(sequence)
        finals.append(states)
    lasts = [stack(state, time_axis) for state in zip(*finals, strict=True)]
    return [stack(sequences, 1 + time_axis), *lasts]
