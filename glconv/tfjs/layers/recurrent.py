"""Recurrent layers, and the layers that wrap others."""

from __future__ import annotations

import functools

import numpy as np

from glconv.frontend.builders.recurrent import Cell, unroll
from glconv.frontend.model_file import Node
from glconv.frontend.registry import Call
from glconv.graph import Value, build
from glconv.ops import movement
from glconv.ops.arguments import choice
from glconv.tfjs.layers.activations import activation_named, unknown_activation
from glconv.tfjs.layers.registry import layer

STATE_COUNTS = {"GRU": 1, "LSTM": 2, "SimpleRNN": 1}


def _is_unusual(node: Node) -> str | None:
    options = [key for key in ("stateful", "time_major", "masked") if node.attributes.get(key)]
    return f"that is {options[0]}" if options else unknown_activation(node)


@layer(
    *STATE_COUNTS,
    inputs=["x", "kernel", "recurrent_kernel", "bias"],
    refuses=_is_unusual,
    note="unrolled; not `stateful`, and with no mask",
)
def recurrent(call: Call, x: Value, *others: Value | None) -> list[Value]:
    """Initial states, if there are any, lie between the input and the weights."""
    *initial, kernel, recurrence, bias = others
    assert kernel is not None and recurrence is not None
    call.dtype, recurrent_bias = np.dtype("float32"), None
    if bias is not None and bias.ndim == 2:
        bias, recurrent_bias = (build.gather(bias, 0, row) for row in (0, 1))
    cell = Cell(
        recurrence,
        recurrent_bias,
        activation_named(call.get("activation", "tanh")),
        activation_named(call.get("recurrent_activation", "hard_sigmoid")),
    )
    steps = {
        "GRU": functools.partial(cell.gru, resets_after=bool(call.get("reset_after"))),
        "LSTM": functools.partial(cell.lstm, order="ifco"),
        "SimpleRNN": functools.partial(cell.simple),
    }
    is_backward, is_stacked = bool(call.get("go_backwards")), bool(call.get("return_sequences"))
    sequence, states = unroll(
        steps[call.operator],
        cell,
        x @ kernel if bias is None else x @ kernel + bias,
        initial or [None] * STATE_COUNTS[call.operator],
        time_axis=1,
        is_backward=is_backward,
        is_stacked=is_stacked,
    )
    # Keras lists the outputs in the order in which they were computed.
    sequence = _reversed(sequence) if is_backward else sequence
    return [sequence if is_stacked else states[0], *states]


def _reversed(sequence: Value) -> Value:
    return build.gather(sequence, 1, np.arange(sequence.shape[1])[::-1])


@layer("Bidirectional")
def both_ways(call: Call, forward: Value, backward: Value, *states: Value) -> list[Value]:
    """Gets the results of the two layers that it wraps."""
    backward = _reversed(backward) if backward.ndim == 3 else backward
    if call.get("merge_mode") is None:
        return [forward, backward, *states]
    mode = choice("merge_mode", call["merge_mode"], ("ave", "concat", "mul", "sum"))
    if mode == "concat":
        return [movement.concat([forward, backward], -1), *states]
    merged = forward * backward if mode == "mul" else forward + backward
    return [merged / 2 if mode == "ave" else merged, *states]


@layer("TimeDistributed")
def over_time(call: Call, x: Value, sequence: Value | None = None) -> Value:
    """It joins the steps to the batch before its layer, and parts them again after it."""
    if sequence is None:
        return movement.flatten(x, 0, 1)
    return build.reshape(x, (*sequence.shape[:2], *x.shape[1:]))
