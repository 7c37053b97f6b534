"""Adds the steps that follow a convolution's sum: its bias, residual and activation."""

from __future__ import annotations

from glconv.errors import ArgumentError
from glconv.graph import Value
from glconv.ops import activations
from glconv.ops.arguments import DataFormat, choice, per_channel
from glconv.sizes import agree

_PLAIN = ("relu", "relu6", "sigmoid", "tanh", "silu", "hard_swish", "gelu")
_WITH_ALPHA = {"leaky_relu": "negative_slope", "elu": "alpha"}
ACTIVATIONS = (*_PLAIN, *_WITH_ALPHA, "prelu")


def add_bias(y: Value, bias: Value | None) -> Value:
    if bias is None:
        return y
    if bias.shape not in ((), (1,), y.shape[1:2]):
        raise ArgumentError(
            f"bias has shape {bias.shape}; for {y.shape[1]} output channels it must be "
            f"a scalar, or have shape (1,) or {y.shape[1:2]}"
        )
    return y + per_channel(bias, y.ndim)


def check_residual(add_to: Value, shape: tuple[int, ...]) -> None:
    if not agree(add_to.shape, shape):
        raise ArgumentError(f"add_to has shape {add_to.shape}, but the output has shape {shape}")


def add_residual(y: Value, add_to: Value | None, data: DataFormat) -> Value:
    if add_to is None:
        return y
    check_residual(add_to, data.shape_from_graph(y.shape))
    return y + data.to_graph(add_to, "add_to", y.ndim - 2)


def activate(
    y: Value, name: str | None, slopes: Value | None, alpha: float | None, data: DataFormat
) -> Value:
    if name is not None:
        choice("activation", name, ACTIVATIONS)
    if (name == "prelu") != (slopes is not None):
        raise ArgumentError(f"prelu_weight goes with activation='prelu', and only with it: {name=}")
    if alpha is not None and name not in _WITH_ALPHA:
        raise ArgumentError(f"alpha is for {' and '.join(_WITH_ALPHA)}, not activation={name!r}")
    if slopes is not None:
        return activations.leak(y, _slopes(slopes, y, data))
    if name is None:
        return y
    options = {} if alpha is None else {_WITH_ALPHA[name]: alpha}
    result: Value = getattr(activations, name)(y, **options)
    return result


def _slopes(slopes: Value, y: Value, data: DataFormat) -> Value:
    if slopes.shape in ((), (1,), y.shape[1:2]):
        return per_channel(slopes, y.ndim)
    whole = data.shape_from_graph(y.shape)[1:]
    column = data.shape_from_graph((*y.shape[:2], *[1] * (y.ndim - 2)))[1:]
    if slopes.shape not in (whole, column):
        raise ArgumentError(
            f"prelu_weight has shape {slopes.shape}; it must be a scalar, one a channel "
            f"({y.shape[1:2]} or {column}), or of the output's last dimensions {whole} "
            f"in {data.name}"
        )
    return data.to_graph(slopes.reshape(1, *slopes.shape), "prelu_weight", y.ndim - 2)
