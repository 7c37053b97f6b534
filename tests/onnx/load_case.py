"""Loads a case: a graph in ONNX's text syntax, whose name and first comment say what must hold.

Inputs named `w_*` become seeded weights, and the others seeded normal feeds. Comments set options:

    # profile: webgl1-mobile    the profile to run under, in place of webgl2
    # scale: 300                multiplies the feeds
    # poison: x 0,2,3,3 nan     sets one value of a feed to nan or inf
    # dims: N=2,H=33            sizes the feeds, while the model keeps its open sizes
"""

from __future__ import annotations

import math
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnx.parser


@dataclass(frozen=True)
class Case:
    """A model with its weights, the data to feed it and the device profile to run it under."""

    model: onnx.ModelProto
    feeds: dict[str, np.ndarray]
    profile: str


def load_case(path: str | Path) -> Case:
    """Parse a case file. Its random values depend only on the file's and the inputs' names."""
    path = Path(path)
    text = path.read_text(encoding="utf-8")
    options = dict(re.findall(r"^# ([a-z]+): *(.*\S)", text, re.MULTILINE))
    if unknown := options.keys() - {"profile", "scale", "poison", "dims"}:
        raise ValueError(f"{path.name}: unknown options {sorted(unknown)}")
    profile = options.get("profile", "webgl2")
    dims = {k: int(v) for k, v in re.findall(r"(\w+)=(\d+)", options.get("dims", ""))}

    model = onnx.parser.parse_model(text)
    feeds: dict[str, np.ndarray] = {}
    for value in list(model.graph.input):
        name = value.name
        shape = [d.dim_value or dims[d.dim_param] for d in value.type.tensor_type.shape.dim]
        # RandomState, unlike Generator, gives the same stream in every NumPy release.
        rng = np.random.RandomState(zlib.crc32(f"{path.stem}/{name}".encode()))
        data = np.asarray(rng.standard_normal(shape))
        if not name.startswith("w_"):
            feeds[name] = np.asarray(data * float(options.get("scale", 1)), np.float32)
            continue
        fan_in = shape[0] if len(shape) == 2 else math.prod(shape[1:])
        data = np.abs(data) + 0.1 if "var" in name else data / math.sqrt(fan_in)
        model.graph.initializer.append(onnx.numpy_helper.from_array(data.astype(np.float32), name))
        if model.ir_version >= 4:  # Older files must list their initializers as inputs too.
            model.graph.input.remove(value)
    if "poison" in options:
        name, index, poison = options["poison"].split()
        feeds[name][tuple(int(i) for i in index.split(","))] = float(poison)
    return Case(model, feeds, profile)
