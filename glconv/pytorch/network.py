"""Exports a module with torch, and keeps to the sizes for which that export holds."""

from __future__ import annotations

import functools
import logging
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch.fx.experimental._config

from glconv import onnx
from glconv.arrays import Array, Shape
from glconv.errors import ArgumentError, Error, UnsupportedError
from glconv.frontend.networks import Network, TensorInfo
from glconv.graph import Graph
from glconv.pytorch.inputs import Input, inputs_of
from glconv.sizes.dims import agree, is_open, users_code


def load(
    module: torch.nn.Module,
    shapes: Any,
    sample: Any = None,
    outputs: Sequence[str] | None = None,
    is_wanted: Callable[[str], bool] = lambda name: True,
    is_private: bool = False,
) -> Network:
    """The module as it runs in `eval` mode. Outputs whose names are not wanted are left out.

    Nobody can change a module that `is_private`, so it is traced again for a size that needs it.
    """
    inputs = inputs_of(module, shapes, sample)
    names: list[str] = []

    class Flat(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.net = module

        def forward(self, *tensors: torch.Tensor) -> list[torch.Tensor]:
            if inputs[0].is_keyword:
                result = self.net(**{x.name: t for x, t in zip(inputs, tensors, strict=True)})
            else:
                result = self.net(*tensors)
            found = {name: y for name, y in _named(result, "output", True) if is_wanted(name)}
            if not found:
                raise ArgumentError("the module returns no tensor")
            names[:] = found
            return list(found.values())

    dynamic = tuple(dict.fromkeys(x.open_axes, torch.export.Dim.DYNAMIC) or None for x in inputs)
    with _in_eval_mode(module), _exporting(type(module).__name__):
        examples = tuple(x.example for x in inputs)
        program = torch.export.export(Flat(), examples, dynamic_shapes=(dynamic,), strict=False)
        guard = _guard_of(program, inputs)
        # glconv folds constants itself, and the exporter's optimiser takes longer than all else.
        exported = torch.onnx.export(program, optimize=False, verbose=False)
        _name_ports(exported.model.graph, [x.name for x in inputs], names)
        proto = exported.model_proto
    network = onnx.load(proto, outputs)
    again = functools.partial(load, module, sample=sample, outputs=outputs, is_wanted=is_wanted)
    return _Guarded(network, guard, again if is_private else None)


def _named(result: Any, name: str, is_whole: bool = False) -> Iterator[tuple[str, torch.Tensor]]:
    """The tensors in a result, named as those of a Python function are."""
    if torch.is_tensor(result):
        yield name, result
    elif isinstance(result, Mapping) or hasattr(result, "_asdict"):
        for key, item in (result if isinstance(result, Mapping) else result._asdict()).items():
            yield from _named(item, str(key) if is_whole else f"{name}_{key}")
    elif isinstance(result, tuple | list):
        for number, item in enumerate(result):
            yield from _named(item, f"{name}_{number}")


def _name_ports(graph: Any, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Torch names tensors after their operations, as "relu", so an output's name may be in use."""
    outputs = [f"{name}_output" if name in inputs else name for name in outputs]
    for node in graph:
        for value in node.outputs:
            if value.name in (*inputs, *outputs):
                value.name = f"{value.name}:{node.name}"
    for value, name in zip((*graph.inputs, *graph.outputs), (*inputs, *outputs), strict=True):
        value.name = name


@contextmanager
def _in_eval_mode(module: torch.nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


@contextmanager
def _exporting(name: str) -> Iterator[None]:
    """Keeps torch's remarks on its own insides quiet, and names the cause of a failure."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    # As in torch.onnx.export: an open size may then be 1.
    any_size = torch.fx.experimental._config.patch(backed_size_oblivious=True)
    try:
        with any_size, warnings.catch_warnings(action="ignore", category=FutureWarning):
            yield
    except Error:
        raise
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        summary = str(cause).strip().split("\n\n")[0]
        raise UnsupportedError(f"torch cannot export {name}: {summary}") from error
    finally:
        logger.setLevel(level)


Guard = Callable[[Mapping[str, Shape]], None]


def _guard_of(program: torch.export.ExportedProgram, inputs: Sequence[Input]) -> Guard:
    """A check of what the trace took for granted of the sizes, such as a branch's side.

    The ONNX model does not hold these conditions, and would be silently wrong outside them.
    """
    values = {node.name: node.meta.get("val") for node in program.graph.nodes}
    traced = [values[name] for name in program.graph_signature.user_inputs]
    symbols = {
        (x.name, axis): value.shape[axis]
        for x, value in zip(inputs, traced, strict=True)
        for axis in x.open_axes
    }
    environment = next((symbol.node.shape_env for symbol in symbols.values()), None)
    code = environment and environment.produce_guards_expression(list(symbols.values()))
    examples = {x.name: tuple(x.example.shape) for x in inputs}
    labels = [f"{name}.shape[{axis}]" for name, axis in symbols]
    text = re.sub(r"L\['t(\d+)'\]", lambda found: labels[int(found[1])], code or "")

    def guard(shapes: Mapping[str, Shape]) -> None:
        known = {**examples, **shapes}  # a cut may have dropped an input
        sizes = [known[name][axis] for name, axis in symbols]
        for name, example in examples.items():
            own = [
                n if (name, axis) in symbols else example[axis]
                for axis, n in enumerate(known[name])
            ]
            if not agree(known[name], own):
                raise ArgumentError(
                    f"torch traced input {name!r} at the shape {example}, and not {known[name]}: "
                    "compile the module again with these sizes in shapes="
                )
        with users_code(True):
            is_valid = (
                not environment
                or not code
                or bool(environment.evaluate_guards_expression(code, sizes))
            )
        if not is_valid:
            raise ArgumentError(
                f"torch's trace of the module holds only where {text}, and so not for "
                f"{dict(shapes)}: compile it again with these sizes in shapes="
            )

    return guard


class _Guarded:
    def __init__(
        self, network: Network, guard: Guard, trace_at: Callable[[Any], Network] | None
    ) -> None:
        self._network, self._guard, self._trace_at = network, guard, trace_at
        self.inputs: Sequence[TensorInfo] = network.inputs
        self.outputs: Sequence[TensorInfo] = network.outputs

    def graph(self, shapes: Mapping[str, Shape], static: Mapping[str, Array]) -> Graph:
        sizes = {**shapes, **{name: x.shape for name, x in static.items()}}
        try:
            self._guard(sizes)
        except ArgumentError:
            if not self._trace_at or any(is_open(*shape) for shape in sizes.values()):
                raise
            return self._trace_at(sizes).graph(shapes, static)
        return self._network.graph(shapes, static)
