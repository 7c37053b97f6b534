"""Ops whose shader code a user writes."""

from __future__ import annotations

import inspect
import keyword
import re
from collections.abc import Callable, Sequence
from typing import Any

from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.graph import Value, nodes
from glconv.ops.arguments import sizes
from glconv.sizes.dims import users_code

_NAME = re.compile(r"(?!gl_|.*__)[A-Za-z]\w*", re.ASCII)
_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")


def _plain_text(name: str, language: str, body: str) -> str:
    if not isinstance(body, str):
        raise ArgumentTypeError(
            f"a kernel's body is {language.upper()} text, not {type(body).__name__}"
        )
    # WebGL takes only ASCII, even in comments.
    body = _COMMENT.sub(lambda found: re.sub(r"[^\n -\[\]-~]", "?", found[0]), body)
    if not body.isascii():
        raise ArgumentError(f"kernel {name} has characters outside ASCII in its code")
    return inspect.cleandoc(body)


def define(
    body: str,
    inputs: Sequence[str],
    coordinates: Sequence[str],
    shape: Callable[..., Sequence[int]] | Sequence[int] | None,
    reference: Callable[..., Any] | None,
    name: str,
    wgsl: str | None,
) -> Callable[..., Value]:
    """A function that adds the kernel to a graph. `glconv.kernel` explains the arguments."""
    inputs = (inputs,) if isinstance(inputs, str) else tuple(inputs)
    words = [*inputs, *coordinates]
    for word in (name, *words):
        if not isinstance(word, str) or not _NAME.fullmatch(word) or keyword.iskeyword(word):
            raise ArgumentError(f"{word!r} cannot be a name in a kernel: use letters and digits")
    if not inputs or len(set(words)) < len(words) or "device" in inputs:
        raise ArgumentError(
            f"a kernel needs at least one input, none called device, and no name twice: {words}"
        )
    given = {"glsl": body} if wgsl is None else {"glsl": body, "wgsl": wgsl}
    bodies = tuple((key, _plain_text(name, key, text)) for key, text in given.items())
    node = nodes.Custom(name, bodies, inputs, tuple(coordinates), reference)

    def add_to_graph(**tensors: Value) -> Value:
        values = [tensors[key] for key in inputs]
        shapes = [x.shape for x in values]
        with users_code(True):
            wanted = shape(*shapes) if callable(shape) else shape
        output = shapes[0] if wanted is None else sizes("shape", wanted, least=0)
        if len(output) != len(node.coordinates):
            raise ArgumentError(
                f"kernel {name} has coordinates {node.coordinates}, but an output of shape {output}"
            )
        return Value(node, values, output)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(key, kind, annotation="Value") for key in inputs]
    add_to_graph.__dict__["__signature__"] = inspect.Signature(parameters)
    add_to_graph.__name__ = add_to_graph.__qualname__ = name
    return add_to_graph
