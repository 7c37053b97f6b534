"""The inputs of a bundle's self-check. A large one ships as a tile, which the page repeats."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import on_axis
from glconv.engine.runner import Runner
from glconv.graph import Graph
from glconv.web.images import image_axes
from glconv.web.options import ImageOptions

MOST_INPUT_VALUES = 160_000
"""The tiles of all inputs hold no more than this. A picture of 224x224 fits whole."""


def tile_shapes(shapes: Mapping[str, Shape]) -> dict[str, Shape]:
    """Shortens the longest axes of the largest inputs until they all fit."""
    tiles = {name: list(shape) for name, shape in shapes.items()}
    while sum(map(math.prod, tiles.values())) > MOST_INPUT_VALUES:
        largest = max(tiles.values(), key=math.prod)
        longest = max(largest)
        largest[largest.index(longest)] = longest * 15 // 16
    return {name: tuple(tile) for name, tile in tiles.items()}


def repeated(tile: Array, shape: Shape) -> Array:
    """An array of `shape` that starts with `tile`, and repeats it along each axis."""
    for axis, size in enumerate(shape):
        if tile.shape[axis] != size:
            tile = tile.take(np.arange(size), axis, mode="wrap")
    return tile


def centre_tiles(feeds: Mapping[str, Array], shapes: Mapping[str, Shape]) -> dict[str, Array]:
    """The user's inputs, or the middles of those that are too large to ship."""
    tiles = {}
    for name, tile in tile_shapes(shapes).items():
        starts = [(whole - part) // 2 for whole, part in zip(feeds[name].shape, tile, strict=True)]
        middle = tuple(slice(at, at + part) for at, part in zip(starts, tile, strict=True))
        with np.errstate(over="ignore"):
            tiles[name] = np.asarray(feeds[name][middle], np.float32)
    return tiles


def noise_tiles(model: Runner, graph: Graph, options: ImageOptions) -> dict[str, Array]:
    """Seeded inputs that span the range of the real ones. The model's own samples stay private."""
    generator, tiles = np.random.default_rng(0), {}
    types = {info.name: info.dtype for info in model.get_inputs()}
    shapes = {value.name: value.shape for value in graph.inputs}
    for name, tile in tile_shapes(shapes).items():
        axis_sizes = [size for index, size in graph.index_inputs if index == name]
        seen = np.concatenate([[], *(sample[name].ravel() for sample in model.samples)])
        values: Array
        if axis_sizes:
            values = generator.integers(0, max(min(axis_sizes), 1), tile)
        elif (seen := seen[np.isfinite(seen)]).size:
            values = generator.normal(seen.mean(), seen.std(), tile).clip(seen.min(), seen.max())
        elif axes := image_axes(shapes[name], options.data_format):
            mean, std = (_along(axes.channel, x, tile) for x in options.mean_and_std(name))
            values = (generator.random(tile) - mean) / std
        else:
            values = noise_of_type(generator, tile, types[name])
        tiles[name] = _held_by(np.asarray(values), types[name]).astype(np.float32)
    return tiles


def noise_of_type(generator: np.random.Generator, shape: Shape, dtype: str) -> Array:
    """Whole numbers span a narrow type. Wide ones may be indices, so they are 0 or 1."""
    kind, size = np.dtype(dtype).kind, np.dtype(dtype).itemsize
    if kind not in "iub":
        return np.asarray(generator.random(shape), dtype)
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if kind != "b" and size < 4 else (0, 1)
    return np.asarray(generator.integers(low, high, shape, endpoint=True), dtype)


def _along(axis: int, numbers: Sequence[float], shape: Shape) -> Array:
    return np.reshape(numbers, on_axis(len(shape), axis % len(shape), len(numbers)))


def _held_by(values: Array, dtype: str) -> Array:
    """The nearest values that `dtype` holds."""
    if np.dtype(dtype).kind in "iu":
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(np.rint(values) if dtype == "bool" else values).astype(dtype)
