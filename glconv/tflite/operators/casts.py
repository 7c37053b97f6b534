"""Quantisation."""

from __future__ import annotations

import numpy as np

from glconv.frontend.builders.quantisation import Quantisation
from glconv.frontend.registry import Call
from glconv.graph import Value, build
from glconv.tflite.operators.registry import operator
from glconv.tflite.quantised import Steps


def _quantisation(steps: Steps) -> Quantisation:
    zeros = steps.zeros[:1] if len(set(steps.zeros)) == 1 else steps.zeros
    zero = build.constant(np.array(zeros)) if any(zeros) else None
    return Quantisation(build.constant(np.array(steps.scales, np.float32)), zero, steps.axis)


# The nodes that have steps come from `QuantisedTensors`. It has put them around the file's own
# QUANTIZE and DEQUANTIZE nodes too, which leaves those nothing to do.
@operator("DEQUANTIZE")
def dequantize(call: Call, x: Value) -> Value:
    call.dtype = np.dtype("float32")
    return _quantisation(steps).dequantise(x) if (steps := call.get("steps")) else x


@operator("QUANTIZE")
def quantize(call: Call, x: Value) -> Value:
    if (steps := call.get("steps")) is None:
        return x
    call.dtype = np.dtype(steps.dtype)
    return _quantisation(steps).quantise(x, call.dtype)
