"""The layers and networks that are timed, as glconv models."""

import json
import math
from pathlib import Path

import numpy as np

import glconv
from benchmarks.peers import graphs

LAYER_FILES = {
    "layers": Path(__file__).with_name("layers.json"),
    "other_layers": Path(__file__).with_name("other_layers.json"),
}


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


class Layer:
    """A convolution with bias and ReLU, as the peers run it."""

    def __init__(self, spec):
        self.name = spec["name"]
        self.x = normal(*spec["input"])
        self.weight = normal(*spec["weight"]) / np.float32(math.prod(spec["weight"][1:]) ** 0.5)
        self.bias = normal(spec["weight"][0])
        self.geometry = {
            "stride": spec["stride"],
            "padding": list(zip(spec["pads"][:2], spec["pads"][2:], strict=True)),
            "dilation": spec["dilation"],
            "groups": spec["groups"],
        }

    def compile(self, device, **options):
        def layer(x):
            return glconv.conv2d(
                x, self.weight, self.bias, activation="relu", **self.geometry, **options
            )

        return glconv.compile(layer, shapes=[self.x.shape], device=device)

    def operations(self, output_shape):
        """Those of the direct method, counting two for a multiply-add."""
        return 2 * math.prod(output_shape) * math.prod(self.weight.shape[1:])


class Network:
    def __init__(self, name):
        self.name = name
        self.x = normal(1, 3, 224, 224)
        self._proto = graphs.MODELS[name]()

    def compile(self, device):
        return glconv.compile(self._proto, device=device)


def workloads(group, only=()):
    """The members of "layers", "other_layers" or "networks" whose names contain one of `only`."""
    if group == "networks":
        makers = {name: (Network, name) for name in graphs.MODELS}
    else:
        makers = {s["name"]: (Layer, s) for s in json.loads(LAYER_FILES[group].read_text())}
    for name, (make, source) in makers.items():
        if not only or any(part in name for part in only):
            yield make(source)


def checked(model, x):
    """No time is reported for a wrong result."""
    if not (report := model.compare(x)).ok:
        raise SystemExit(str(report))
    return model
