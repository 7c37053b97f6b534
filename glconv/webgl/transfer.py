"""Moves values between NumPy and textures, and between layouts on the device."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from glconv.arrays import Array
from glconv.webgl.compiler import conversion_plan
from glconv.webgl.formats import FLOAT32
from glconv.webgl.layout import Layout, plain_layout
from glconv.webgl.runtime import Device, Lease, LoadedPlan

Leases = tuple[Lease, ...]

# Below this many values, NumPy repacks them in less time than a draw takes to set up.
_REPACK_ON_DEVICE = 2**16


def same_texels(source: Layout, target: Layout) -> bool:
    return source is target or source.reshaped(target.shape) == target


def _plain(device: Device, layout: Layout) -> Layout | None:
    """The layout through which a tensor travels, if the device rather than NumPy repacks it."""
    if math.prod(layout.shape) < _REPACK_ON_DEVICE or not device.profile.can_draw(layout.format):
        return None
    return (
        None if layout.is_row_major else plain_layout(layout.shape, layout.max_size, layout.format)
    )


def convert(device: Device, leases: Leases, source: Layout, target: Layout) -> Leases:
    if same_texels(source, target) or not source.parts:
        return leases
    if not device.profile.can_draw(target.format):
        return upload(device, download(device, leases, source), target)
    loaded: LoadedPlan = device.plans.get(
        (source, target),
        lambda: LoadedPlan(device, conversion_plan(source, target, device.profile)),
    )
    # The values fitted their format before, and they do not change.
    return loaded.run([leases], check=False)[0]


def upload(device: Device, values: Array, layout: Layout) -> Leases:
    if plain := _plain(device, layout):
        return convert(device, upload(device, values, plain), plain, layout)
    spec = (*layout.texture_size, layout.format.name)
    packed = layout.pack(values)
    with device.current:
        leases = tuple([device.pool.lease(spec) for _ in packed])
        for lease, texels in zip(leases, packed, strict=True):
            lease.storage.write(texels)
        device.pool.trim()
    return leases


def read_texels(device: Device, leases: Sequence[Lease], layout: Layout) -> Array:
    """The host driver's view of a tensor's textures, which may be larger than it needs."""
    with device.current:
        parts = [lease.storage.read() for lease in leases]
    parts = [part[: layout.layers, : layout.height, : layout.width] for part in parts]
    if len(parts) == 1:
        return parts[0][None]
    return np.stack(parts) if parts else np.zeros(layout.packed_shape, FLOAT32.dtype)


def download(device: Device, leases: Leases, layout: Layout) -> Array:
    """The values, read back the way that the profile's real device must."""
    leaving = layout
    if not device.profile.can_read(layout.format):
        format = device.profile.readable(layout.format)
        leaving = plain_layout(layout.shape, layout.max_size, format)
    leaving = _plain(device, leaving) or leaving
    texels = read_texels(device, convert(device, leases, layout, leaving), leaving)
    return leaving.unpack(texels).reshape(layout.shape)
