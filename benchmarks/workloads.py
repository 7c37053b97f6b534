"""The layers and networks that are timed, as glconv models."""

import json
import math
from pathlib import Path

import numpy as np

import glconv
from benchmarks.drawn_layers import drawn_layers
from benchmarks.peers import graphs


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


class Layer:
    """A convolution with bias and ReLU, as the peers run it."""

    def __init__(self, spec):
        self.spec = spec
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


def is_chosen(name, settings):
    return not settings.only or any(part in name for part in settings.only)


def workloads(group, settings):
    """The chosen members of "layers", "drawn_layers" or "networks"."""
    if group == "networks":
        return (Network(name) for name in graphs.MODELS if is_chosen(name, settings))
    listed = json.loads(Path(__file__).with_name("layers.json").read_text())
    specs = listed if group == "layers" else drawn_layers(settings.seed)
    return (Layer(spec) for spec in specs if is_chosen(spec["name"], settings))


def checked(model, x):
    """No time is reported for a wrong result."""
    if not (report := model.compare(x)).ok:
        raise SystemExit(str(report))
    return model
