"""Fourier transforms. Each is a matrix product, which suits the short axes of images."""

from __future__ import annotations

import numpy as np

from glconv.arrays import Array
from glconv.errors import ArgumentError, LimitError
from glconv.graph import Value, build
from glconv.onnx.registry import Call, operator
from glconv.ops.arguments import axis_of

MAX_LENGTH = 2048
"""The matrix of a complex transform this long takes 64 MiB."""


@operator("DFT", static=["dft_length", "axis"], note=f"of up to {MAX_LENGTH:,} points")
def dft(call: Call, x: Value) -> Value:
    """The last axis holds a real number, or the two parts of a complex one."""
    axis = axis_of("axis", call.ints("axis", [-2])[0], x.shape)
    is_inverse, is_onesided = bool(call["inverse"]), bool(call["onesided"])
    size, parts = x.shape[axis], x.shape[-1]
    (length,) = call.ints("dft_length", [2 * (size - 1) if is_inverse and is_onesided else size])
    if axis == x.ndim - 1 or parts not in (1, 2) or length < 1:
        raise ArgumentError(f"axis {axis} of shape {x.shape} has no transform of length {length}")
    if length > MAX_LENGTH:
        raise LimitError(
            f"a transform of {length:,} points is too long: the limit is {MAX_LENGTH:,}"
        )
    matrix = _matrix(length, is_inverse, is_onesided)[:size, :parts]
    used, _, *result = matrix.shape
    order = [*range(axis), *range(axis + 1, x.ndim - 1), axis, x.ndim - 1]
    rows = build.transpose(build.gather(x, axis, range(used)), order)
    leading = rows.shape[:-2]
    y = build.reshape(rows, (*leading, used * parts)) @ build.constant(
        matrix.reshape(used * parts, -1)
    )
    return build.transpose(build.reshape(y, (*leading, *result)), np.argsort(order).tolist())


def _matrix(length: int, is_inverse: bool, is_onesided: bool) -> Array:
    """(inputs, 2, outputs, parts): the transforms of 1 and of i at each input."""
    is_from_half = is_inverse and is_onesided
    impulses = np.eye(length // 2 + 1 if is_from_half else length)[:, None] * [[1], [1j]]
    if is_from_half:
        return np.fft.irfft(impulses, length).astype(np.float32)[..., None]
    spectra = (np.fft.ifft if is_inverse else np.fft.fft)(impulses)
    spectra = spectra[..., : length // 2 + 1] if is_onesided else spectra
    return np.stack([spectra.real, spectra.imag], -1, dtype=np.float32)
