"""Calls a model inside a trace, by copying its graph into the one that is being recorded."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from glconv.frontend.networks import Network, TensorInfo
from glconv.graph import Graph, Value, build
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
        if value.resized is not None:
            copy.resized = value.resized._replace(source=copies[value.resized.source])
        copies[value] = copy
    for name, value in graph.outputs.items():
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
