"""Turns a TensorFlow.js layers model into plain nodes: one for each call of a layer.

A layer's result has the layer's name. The layers of a nested model get that model's name in front.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from glconv.errors import ModelError, UnsupportedError
from glconv.frontend.model_file import ModelFile, Node
from glconv.frontend.networks import TensorInfo
from glconv.graph.graph import check_nodes
from glconv.tfjs.layers import LAYERS
from glconv.tfjs.layers.recurrent import STATE_COUNTS
from glconv.tfjs.weights import Weights

Layer = dict[str, Any]
Reference = tuple[str, int, int]
"""A layer's name, the number of its call, and the position among that call's results."""

_MODELS = ("Sequential", "Functional", "Model")
_CELL = re.compile(r"(gru|lstm|simple_rnn)_cell(_\d+)?")
_SWITCHES = {"bias": "use_bias", "gamma": "scale", "beta": "center"}
"""The options that leave a weight out."""


def parse(description: dict[str, Any], weights: Weights) -> ModelFile:
    topology = description["modelTopology"]
    model = topology.get("model_config", topology)
    layers = _layers_of(model)
    if "batch_shape" in layers[0]["config"]:
        raise UnsupportedError(
            "this layers model comes from Keras 3, whose form TensorFlow.js cannot load either: "
            "export a SavedModel and convert that to a graph model, or save it with tf_keras"
        )
    if model["class_name"] == "Sequential":
        inputs = [_first_input(model)]
    else:
        by_name = {_name(layer): layer for layer in layers}
        inputs = [_input(name, by_name[name]) for name, _, _ in _ports(model, "input_layers")]
    flat = _Flattened(weights)
    results = flat.add_model(model, "", [info.name for info in inputs])
    outputs = [TensorInfo(name, None) for name in dict.fromkeys(results)]
    return ModelFile(flat.nodes, weights.constants, inputs, outputs)


def _layers_of(model: Layer) -> list[Layer]:
    config = model["config"]
    return list(config if isinstance(config, list) else config["layers"])


def _name(layer: Layer) -> str:
    return str(layer.get("name") or layer["config"]["name"])


def _input(name: str, layer: Layer) -> TensorInfo:
    config = layer["config"]
    if (shape := config.get("batch_input_shape")) is not None:
        shape = [None if size is None or size < 0 else int(size) for size in shape]
    dtype = str(config.get("dtype") or "float32")
    return TensorInfo(name, shape, "int32" if "int" in dtype else "float32")


def _first_input(model: Layer) -> TensorInfo:
    first = _layers_of(model)[0]
    if first["class_name"] in _MODELS:
        return _first_input(first)
    return _input(_name(first) + "_input" * (first["class_name"] != "InputLayer"), first)


def _references(item: Any) -> Iterator[Reference]:
    """Keras nests references in lists and dictionaries, as the layer's arguments were nested."""
    if isinstance(item, list) and [type(part) for part in item[:3]] == [str, int, int]:
        if item[1] >= 0:  # -1 marks a constant argument
            yield item[0], item[1], item[2]
    elif isinstance(item, list | dict):
        for part in item.values() if isinstance(item, dict) else item:
            yield from _references(part)


def _ports(model: Layer, key: str) -> list[Reference]:
    return list(_references(model["config"][key]))


class _Flattened:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for name in weights.names:
            *scopes, role = name.split("/")
            # Keras puts a recurrent layer's weights into its cell, which the layer's config lacks.
            if len(scopes) > 1 and _CELL.fullmatch(scopes[-1]):
                scopes.pop()
            parts = [*scopes, role]
            for start in range(len(parts) - 1):
                self._by_ending["/".join(parts[start:])].append(name)
        self.nodes: list[Node] = []
        self._masked: set[str] = set()
        """The tensors that come from an embedding whose zeros mark steps to skip."""

    def add_model(self, model: Layer, prefix: str, inputs: Sequence[str]) -> list[str]:
        """Add the nodes of one call of `model`, and return the names of its results."""
        if model["class_name"] != "Sequential":
            return self._add_functional(model, prefix, inputs)
        for layer in _layers_of(model):
            if layer["class_name"] != "InputLayer":
                inputs = self._add_layer(layer, prefix + _name(layer), inputs)
        return list(inputs)

    def _add_functional(self, model: Layer, prefix: str, inputs: Sequence[str]) -> list[str]:
        calls = {
            _name(layer): [list(_references(call)) for call in layer.get("inbound_nodes", ())]
            for layer in _layers_of(model)
        }
        outputs = _ports(model, "output_layers")
        given = dict(zip((port[0] for port in _ports(model, "input_layers")), inputs, strict=True))
        # Keras counts the building of a nested model as its first call, but does not list it.
        unlisted = {name for name, call, _ in _all(calls, outputs) if call >= len(calls[name])}

        def tensor(name: str, call: int, position: int) -> str:
            if name in given:
                return given[name]
            call -= name in unlisted
            return f"{prefix}{name}" + f"#{call}" * bool(call) + f":{position}" * bool(position)

        for layer in _layers_of(model):
            name = _name(layer)
            for call, references in enumerate(calls[name], start=name in unlisted):
                sources = [tensor(*reference) for reference in references]
                self._add_layer(layer, tensor(name, call, 0), sources)
        return [tensor(*reference) for reference in outputs]

    def _add_layer(self, layer: Layer, name: str, inputs: Sequence[str]) -> list[str]:
        kind, config = layer["class_name"], layer["config"]
        check_nodes(len(self.nodes))
        if kind in _MODELS:
            return self._add_node("Functional", name, self.add_model(layer, f"{name}/", inputs))
        if kind == "Bidirectional":
            return self._add_both_ways(config, name, inputs)
        if kind == "TimeDistributed":
            steps = self._add_node(kind, f"{name}/steps", inputs)
            inner = {**config["layer"], "name": _name(layer)}  # its weights go by this name
            results = self._add_layer(inner, f"{name}/layer", steps)
            return self._add_node(kind, name, [*results, *inputs], 1)
        roles = LAYERS[kind].inputs[1:] if kind in LAYERS else ()
        weights = [
            self._weight(name, _name(layer), role) if config.get(_SWITCHES.get(role), True) else ""
            for role in roles
        ]
        options = {key: value for key, value in config.items() if value is not None}
        if options.get("mask_zero") or not self._masked.isdisjoint(inputs):
            options["masked"] = True
        count = 1 + STATE_COUNTS.get(kind, 0) * bool(config.get("return_state"))
        return self._add_node(kind, name, [*inputs, *weights], count, options)

    def _add_node(
        self,
        kind: str,
        name: str,
        inputs: Sequence[str],
        count: int | None = None,
        options: dict[str, Any] | None = None,
    ) -> list[str]:
        """Returns the names of its `count` results, which by default are as many as its inputs."""
        names = [name, *(f"{name}:{position}" for position in range(1, count or len(inputs)))]
        self.nodes.append(Node(kind, name, list(inputs), list(names), options or {}))
        if (options or {}).get("masked") or not self._masked.isdisjoint(inputs):
            self._masked.update(names)
        return names

    def _add_both_ways(self, config: dict[str, Any], name: str, inputs: Sequence[str]) -> list[str]:
        """Each way takes half of the initial states."""
        (x, *states), forward = inputs, config["layer"]
        turned = {**forward["config"], "go_backwards": not forward["config"].get("go_backwards")}
        backward = config.get("backward_layer") or {**forward, "config": turned}
        half, results = len(states) // 2, []
        for way, layer, own in (
            ("forward", forward, states[:half]),
            ("backward", backward, states[half:]),
        ):
            inner = f"{way}_{_name(layer).removeprefix(f'{way}_')}"
            results.append(self._add_layer({**layer, "name": inner}, f"{name}/{inner}", [x, *own]))
        (ahead, *first_states), (behind, *last_states) = results
        parts, mode = (
            [ahead, behind, *first_states, *last_states],
            config.get("merge_mode", "concat"),
        )
        count = len(parts) - (mode is not None)
        return self._add_node("Bidirectional", name, parts, count, {"merge_mode": mode})

    def _weight(self, path: str, layer: str, role: str) -> str:
        """A weight is named after its layer, and at times after the models around that too."""
        if (name := f"{layer}/{role}") in self._by_ending.get(name, ()):
            return self._weights.tensor(name)
        found = self._by_ending.get(f"{path}/{role}") or self._by_ending.get(name, [])
        if len(found) != 1:
            raise ModelError(
                f"layer {path!r} needs the weights {name!r}, "
                f"but the model's weightsManifest has {found or 'none of that name'}"
            )
        return self._weights.tensor(found[0])


def _all(calls: dict[str, list[list[Reference]]], outputs: list[Reference]) -> list[Reference]:
    return [*outputs, *(item for layer in calls.values() for call in layer for item in call)]
