"""ONNX's standard backend API: `prepare(model).run(inputs)`.

`device` is a glconv `Device` or profile. ONNX's own names, "CPU" and "CUDA", stand for the default
device: the GL driver decides where shaders run.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from glconv.api.model import Model
from glconv.engine.targets import NAMED_PROFILES
from glconv.errors import UnsupportedError
from glconv.onnx.network import load

_ONNX_DEVICES = ("CPU", "CUDA", "GPU")


class Prepared(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self.model = model

    def run(self, inputs: Any, **options: Any) -> tuple[Any, ...]:
        """`inputs` are a list, a mapping or one array. The outputs go by position or by name."""
        given = inputs if isinstance(inputs, list | tuple) else [inputs]
        feeds = self.model.taking(given).feeds(given)
        names = [info.name for info in self.model.get_outputs()]
        return base.namedtupledict("Outputs", names)(*self.model.run(names, feeds))


def _is_onnx_device(device: Any) -> bool:
    return isinstance(device, str) and device.partition(":")[0] in _ONNX_DEVICES


def supports_device(device: str) -> bool:
    return _is_onnx_device(device) or device in NAMED_PROFILES


def is_compatible(model: onnx.ModelProto, device: Any = "CPU", **options: Any) -> bool:
    try:
        load(model)
    except UnsupportedError:
        return False
    return True


def prepare(model: onnx.ModelProto, device: Any = "CPU", **options: Any) -> Prepared:
    """Takes the options of `glconv.compile`, and ignores the others that ONNX's tests pass."""
    own = {key: options[key] for key in ("shapes", "samples", "tuning") if key in options}
    return Prepared(Model(load(model), device=None if _is_onnx_device(device) else device, **own))


def run_model(
    model: onnx.ModelProto, inputs: Any, device: Any = "CPU", **options: Any
) -> tuple[Any, ...]:
    return prepare(model, device, **options).run(inputs)


def run_node(
    node: onnx.NodeProto, inputs: Any, device: Any = "CPU", outputs_info: Any = None, **options: Any
) -> tuple[Any, ...]:
    """Run one node, in the opset `opset_version` or else the latest."""
    if not isinstance(inputs, Mapping):
        inputs = dict(zip(filter(None, node.input), inputs, strict=False))
    feeds = {name: np.asarray(x) for name, x in inputs.items()}
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    opset = helper.make_opsetid("", options.get("opset_version", onnx.defs.onnx_opset_version()))
    model = helper.make_model(
        helper.make_graph([node], "node", declared, outputs), opset_imports=[opset]
    )
    return run_model(model, feeds, device, **options)
