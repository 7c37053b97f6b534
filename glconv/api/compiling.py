"""`glconv.compile`: makes a model of a function or a file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from glconv.api.loading import is_model_proto, is_module, load_network
from glconv.api.model import Model
from glconv.api.tracing import Traced
from glconv.engine.devices import DeviceLike
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.frontend.networks import Network
from glconv.schedule.tuning import TuningLike

Shape = Sequence[int | range | None]


def compile(
    source: Any,
    *,
    shapes: Sequence[Shape] | Mapping[str, Shape] | None = None,
    outputs: Sequence[str] | None = None,
    device: DeviceLike = None,
    samples: Iterable[Any] | None = None,
    tuning: TuningLike = None,
) -> Model:
    """Compile a function of tensors, a PyTorch module, or an ONNX, TFLite or TensorFlow.js model.

    A model is a path, bytes or an ONNX ModelProto, and its contents tell its format. It may also be
    "hf://OWNER/NAME", of the Hugging Face hub, or a folder that is laid out as there.
    `shapes` fixes the inputs' sizes, in order or by name; those left open come from each call.
    A size may be a `range`: one plan then serves all of those, and a new size compiles nothing.
    `outputs` cuts a model file at the tensors of these names, which become its outputs.
    `device` is a `Device` or a profile. `samples` are typical inputs (each an array, a tuple or a
    mapping), from which the compiler learns which layers half floats cannot hold. `tuning` is a
    file from `glconv bench --tune`. A function is traced, and its weights copied, for each
    set of input sizes.
    """
    network: Network
    if isinstance(source, str | bytes | os.PathLike) or is_model_proto(source):
        network = load_network(source, outputs, shapes)
    elif is_module(source):
        from glconv import pytorch  # noqa: PLC0415 - it needs an extra

        is_one = hasattr(samples, "shape") or isinstance(samples, Mapping)
        samples = [samples] if is_one else list(samples or ())
        network = pytorch.load(source, shapes, next(iter(samples), None), outputs)
    elif callable(source):
        if outputs is not None:
            raise ArgumentError("outputs= cuts a model file; a function returns what it wants")
        network = Traced(source, len(shapes) if isinstance(shapes, list | tuple) else None)
    else:
        raise ArgumentTypeError(
            f"compile takes a function, a module or a model file, not {type(source).__name__}"
        )
    return Model(network, shapes=shapes, device=device, samples=samples, tuning=tuning)
