"""Calls a model inside a trace, by copying its graph into the one that is being recorded."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from glconv.arrays import Shape
from glconv.engine.feeds import Feeds, for_one_image
from glconv.engine.variants import Sizes, Variants
from glconv.errors import ArgumentError
from glconv.frontend.imported import ImportedNetwork
from glconv.frontend.networks import Network, TensorInfo
from glconv.graph import Graph, Value, build, counts, facts, remaps
from glconv.graph.batching import for_each_image
from glconv.graph.checks import exactly
from glconv.ops.activations import clip
from glconv.sizes import agree, high_of, is_open


def graph_for(
    network: Network, inputs: Sequence[TensorInfo], variants: Variants, feeds: Feeds
) -> Graph:
    """The network's graph for a trace's `feeds`. If it takes one image, it runs on each of them."""
    sizes = variants.sizes_of(feeds)

    def at(shapes: dict[str, Shape]) -> Graph:
        if any(is_open(*shape) for shape in shapes.values()):
            return network.graph(shapes, sizes.static)
        return variants.graph(Sizes(shapes, sizes.static))

    fed = sizes.shapes
    single = {x.name: for_one_image(x, fed[x.name]) for x in inputs if not x.is_static}
    if single == fed and isinstance(network, ImportedNetwork):
        single = _unless_batches_run(inputs, fed, at)
    if not (batches := {name: fed[name][0] for name in fed if fed[name] != single[name]}):
        return at(fed)
    batch, *others = batches.values()
    if not agree([batch] * len(others), others):
        raise ArgumentError(f"the model's inputs have different batches: {batches}")
    return for_each_image(at(single), batches, batch)


def _unless_batches_run(
    inputs: Sequence[TensorInfo], fed: dict[str, Shape], graph_at: Callable[[Any], Graph]
) -> dict[str, Shape]:
    """`fed`, or its shapes for one image if the file leaves a batch open that its nodes do not."""
    batches = {
        x.name: fed[x.name][0]
        for x in inputs
        if x.name in fed and x.shape and not isinstance(x.shape[0], int) and fed[x.name][0] != 1
    }
    if len(set(batches.values())) != 1:
        return fed

    def with_batch(size: int) -> dict[str, Shape]:
        return {name: (size, *x[1:]) if name in batches else x for name, x in fed.items()}

    try:
        graph_at(with_batch(high_of(next(iter(batches.values())))))
    except ArgumentError:
        with suppress(ArgumentError):  # the error at the fed shapes is the one to show
            graph_at(with_batch(1))
            return with_batch(1)
    return fed


def inline(
    network: Network, graph: Graph, feeds: Mapping[str, Any], wide: Collection[str]
) -> dict[str, Value]:
    """Apply `graph`, which `network` made, to `feeds`. `wide` names what must stay in float32."""
    infos = {info.name: info for info in (*network.outputs, *network.inputs)}
    copies = {x: _as_input(feeds[x.name], infos[x.name]) for x in graph.inputs}
    # The trace renames its values, so it gets copies even of the constants' nodes.
    for value in graph.values[len(graph.inputs) :]:
        copies[value] = facts.carry_over(
            value, value.with_inputs([copies[x] for x in value.inputs])
        )
        if value.name in wide:
            facts.WIDE.add(copies[value])
    sizes: dict[Value, int] = {}
    for name, value in graph.outputs.items():
        if part := counts.real_part(value):  # in the trace, its size is a count again
            (axis, size), whole = part, copies[value.inputs[0]]
            if size not in sizes:
                sizes[size] = counts.count(copies[size], 0, whole.shape[axis])
            copies[value] = facts.carry_over(whole, remaps.first(whole, axis, sizes[size]))
        if value.inputs and (dtype := np.dtype(infos[name].dtype)).kind in "iub":
            copies[value] = copies[value].typed(dtype)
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
