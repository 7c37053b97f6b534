"""Calls a model inside a trace, by copying its graph into the one that is being recorded."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from glconv.frontend.networks import Network, TensorInfo
from glconv.graph import Graph, Value, build, counts, remaps
from glconv.graph.checks import exactly
from glconv.ops.activations import clip


def inline(
    network: Network, graph: Graph, feeds: Mapping[str, Any], wide: Collection[str]
) -> dict[str, Value]:
    """Apply `graph`, which `network` made, to `feeds`. `wide` names what must stay in float32."""
    infos = {info.name: info for info in (*network.outputs, *network.inputs)}
    copies = {x: _as_input(feeds[x.name], infos[x.name]) for x in graph.inputs}
    # The trace renames its values, so it gets copies even of the constants' nodes.
    for value in graph.values[len(graph.inputs) :]:
        copy = Value(value.op, [copies[x] for x in value.inputs], value.shape, value.name)
        copy.bounds, copy.dtype = value.bounds, value.dtype
        copy.is_wide = value.is_wide or value.name in wide
        copies[value] = copy
    sizes: dict[Value, int] = {}
    for name, value in graph.outputs.items():
        if part := counts.real_part(value):  # in the trace, its size is a count again
            (axis, size), whole = part, copies[value.inputs[0]]
            if size not in sizes:
                sizes[size] = counts.count(copies[size], 0, whole.shape[axis])
            copies[value] = remaps.first(whole, axis, sizes[size])
            copies[value].is_wide = whole.is_wide
        if value.inputs and (dtype := np.dtype(infos[name].dtype)).kind in "iub":
            copies[value].dtype = dtype
    return {name: copies[value] for name, value in graph.outputs.items()}


def _as_input(feed: Any, info: TensorInfo) -> Value:
    """The graph counts on an input having values of its type, so floats are rounded to those."""
    if not isinstance(feed, Value):
        return build.constant(np.array(feed, np.float32))
    dtype = np.dtype(info.dtype)
    if dtype.kind not in "iub" or dtype == feed.dtype:
        return feed
    if dtype.kind == "b":
        return build.apply("where", feed, 1, 0)
    whole = build.wide(
        clip(build.apply("rint", feed), np.iinfo(dtype).min, np.iinfo(dtype).max), feed
    )
    return exactly(whole, f"input {info.name!r}")
