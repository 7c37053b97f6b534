"""Writes small TensorFlow.js graph models."""

import base64
import itertools
import json

import numpy as np

from tests.tflite.models import Fed, narrow

TYPES = {"f": "DT_FLOAT", "i": "DT_INT32", "b": "DT_BOOL"}


def attribute(value):
    """A dictionary stays as it is. Whole numbers are strings, as the converter writes them."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        items = [attribute(item) for item in value]
        return {"list": {kind: [item[kind] for item in items] for kind in items[0]}}
    if isinstance(value, str):
        is_type = value.startswith("DT_")
        return {"type": value} if is_type else {"s": base64.b64encode(value.encode()).decode()}
    return {bool: {"b": value}, int: {"i": str(value)}, float: {"f": value}}[type(value)]


def node(op, name, inputs, **attributes):
    encoded = {key: attribute(value) for key, value in attributes.items()}
    return {"name": name, "op": op, "input": list(inputs), "attr": encoded}


class Builder:
    """Tensors go by their names."""

    def __init__(self):
        self.nodes, self.entries, self.data, self.feeds, self.functions = [], [], b"", {}, []
        self._numbers = itertools.count()

    def input(self, values, name=None, shape=None):
        array = narrow(values)
        sizes = {"dim": [{"size": str(size)} for size in shape or array.shape]}
        name = self.op(
            "Placeholder", [], name, dtype=TYPES[array.dtype.kind], shape={"shape": sizes}
        )
        self.feeds[name] = array
        return name

    def constant(self, values, stored=None):
        """`stored` is the type that the shards quantise it to."""
        array = narrow(values)
        name = self.op("Const", [])
        entry = {"name": name, "shape": array.shape, "dtype": array.dtype.name}
        if stored:
            entry["quantization"] = {"dtype": stored}
            if stored != "float16":
                least, scale = float(array.min()), float(np.ptp(array)) / np.iinfo(stored).max
                entry["quantization"] |= {"min": least, "scale": scale}
                array = np.rint((array - least) / scale)
        self.entries.append(entry)
        self.data += array.astype(stored or array.dtype).tobytes()
        return name

    def _operand(self, x):
        if isinstance(x, str):
            return x
        return self.input(x.array) if isinstance(x, Fed) else self.constant(x)

    def op(self, op, inputs, name=None, **attributes):
        names = [self._operand(x) for x in inputs]
        self.nodes.append(node(op, name or f"{op}_{next(self._numbers)}", names, **attributes))
        return self.nodes[-1]["name"]

    def save(self, folder, signature=None, shard_bytes=4096):
        """Without a signature, the outputs are the nodes that nothing reads."""
        starts = range(0, len(self.data), shard_bytes)
        shards = {f"shard{n}.bin": self.data[i : i + shard_bytes] for n, i in enumerate(starts, 1)}
        for name, data in shards.items():
            (folder / name).write_bytes(data)
        topology = {"node": self.nodes, "versions": {}, "library": {"function": self.functions}}
        model = {
            "format": "graph-model",
            "modelTopology": topology,
            "signature": signature,
            "weightsManifest": [{"paths": list(shards), "weights": self.entries}],
        }
        (folder / "model.json").write_text(json.dumps(model))
        return folder / "model.json"
