"""The inputs of a bundle's self-check. A large one ships as a tile, which the page repeats."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from glconv.arrays import Array, Shape
from glconv.boxes import on_axis
from glconv.engine.runner import Runner
from glconv.graph import Graph
from glconv.web.images import ImageAxes, image_axes
from glconv.web.options import ImageOptions
from glconv.web.portrait import portrait

MOST_INPUT_VALUES = 160_000
"""The tiles of all inputs hold no more than this. A picture of 224x224 fits whole."""

_SCENES = ("noise", "portrait", "patches")
_PATCHES = 6
"""The patches of plain colour along each side of the last scene."""
_GRAIN = 0.04
"""The share of noise in a drawn scene, without which equal pixels would be full of ties."""
_WIDER = 4
"""In each further scene, an input that is no image spreads this many times as wide."""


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


def feeds_from(tiles: Mapping[str, Array], graph: Graph) -> dict[str, Array]:
    return {x.name: repeated(tiles[x.name], x.shape) for x in graph.inputs}


def centre_tiles(feeds: Mapping[str, Array], shapes: Mapping[str, Shape]) -> dict[str, Array]:
    """The user's inputs, or the middles of those that are too large to ship."""
    tiles = {}
    for name, tile in tile_shapes(shapes).items():
        feed = np.broadcast_to(feeds[name], tile) if feeds[name].size == 1 else feeds[name]
        starts = [(whole - part) // 2 for whole, part in zip(feed.shape, tile, strict=True)]
        middle = tuple(slice(at, at + part) for at, part in zip(starts, tile, strict=True))
        with np.errstate(over="ignore"):
            tiles[name] = np.asarray(feed[middle], np.float32)
    return tiles


def made_tiles(model: Runner, graph: Graph, options: ImageOptions) -> Iterator[dict[str, Array]]:
    """Seeded samples to try in turn, until the network answers one.

    They span the range of the real inputs. The model's own samples stay private.
    """
    types = {info.name: info.dtype for info in model.get_inputs()}
    shapes = {value.name: value.shape for value in graph.inputs}
    for scene in _SCENES:
        generator, tiles = np.random.default_rng(0), {}
        for name, tile in tile_shapes(shapes).items():
            axis_sizes = [size for index, size in graph.index_inputs if index == name]
            axes = image_axes(shapes[name], options.data_format)
            seen = np.concatenate([[], *(sample[name].ravel() for sample in model.samples)])
            seen = seen[np.isfinite(seen)]
            values: Array
            if axis_sizes:
                values = generator.integers(0, max(min(axis_sizes), 1), tile)
            elif seen.size and axes and scene != "noise":
                colours = _colours(scene, generator, tile, axes, options.is_bgr(name))
                values = seen.min() + np.ptp(seen) * colours
            elif seen.size:
                values = generator.normal(seen.mean(), seen.std(), tile)
                values = values.clip(seen.min(), seen.max())
            elif axes:
                mean, std = (_along(axes.channel, x, tile) for x in options.mean_and_std(name))
                values = (_colours(scene, generator, tile, axes, options.is_bgr(name)) - mean) / std
            elif scene != "noise" and np.dtype(types[name]).kind == "f":
                values = generator.normal(0, _WIDER ** _SCENES.index(scene), tile)
            else:
                values = noise_of_type(generator, tile, types[name])
            tiles[name] = _held_by(np.asarray(values), types[name]).astype(np.float32)
        yield tiles


def _colours(
    scene: str, generator: np.random.Generator, shape: Shape, axes: ImageAxes, is_bgr: bool
) -> Array:
    """An image of `shape`, with colours from 0 to 1."""
    noise = generator.random(shape)
    if scene == "noise":
        return noise
    height, width, channels = (shape[axis] for axis in (axes.row, axes.column, axes.channel))
    if scene == "portrait":
        picture = portrait(height, width)[..., :: -1 if is_bgr else 1]
        picture = np.dstack([picture, np.ones((height, width))])[..., :channels]
    else:
        rows, columns = (np.arange(size) * _PATCHES // size for size in (height, width))
        picture = generator.random((_PATCHES, _PATCHES, channels))[np.ix_(rows, columns)]
    picture = np.moveaxis(picture, 2, axes.channel - len(shape)).reshape(shape)
    return np.asarray(picture * (1 - _GRAIN) + noise * _GRAIN)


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
