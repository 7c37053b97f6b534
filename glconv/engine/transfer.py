"""Moves values between NumPy and a device, and between layouts on the device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array
from glconv.engine.devices import Device, LoadedPlan
from glconv.engine.targets import conversion_plan
from glconv.sizes.extents import (
    sizes_of,
)
from glconv.target.layout import Layout
from glconv.target.pool import Lease
from glconv.target.runtime import Leases

# Below this many values, NumPy repacks them in less time than a pass takes to set up.
_REPACK_ON_DEVICE = 2**16


def same_texels(source: Layout, target: Layout) -> bool:
    return source is target or source.reshaped(target.shape) == target


def _plain(device: Device, layout: Layout) -> Layout | None:
    """The layout through which a tensor travels, if the device rather than NumPy repacks it."""
    if math.prod(layout.shape) < _REPACK_ON_DEVICE or not device.profile.can_write(layout):
        return None
    # The pass for an open layout would be compiled anew for each size.
    is_left = layout.is_row_major or layout.is_open
    return None if is_left else device.profile.plain_layout(layout.shape, layout)


def convert(device: Device, leases: Leases, source: Layout, target: Layout) -> Leases:
    if same_texels(source, target) or not source.parts:
        return leases
    if not device.profile.can_write(target):
        return upload(device, download(device, leases, source), target)
    loaded: LoadedPlan = device.plans.get(
        (source, target),
        lambda: LoadedPlan(device, conversion_plan(source, target, device.profile)),
    )
    # The values fitted their format before, and they do not change.
    return loaded.run([leases], check=False)[0]


def upload(device: Device, values: Array, layout: Layout) -> Leases:
    if plain := _plain(device, layout):
        return convert(device, device.runtime.write(values, plain), plain, layout)
    return device.runtime.write(values, layout)


def in_plain_layout(device: Device, leases: Leases, layout: Layout) -> tuple[Leases, Layout]:
    """A tensor in the layout that is quickest to unpack, with its values stored as before."""
    plain = _plain(device, layout) or layout
    return convert(device, leases, layout, plain), plain


def read_texels(device: Device, leases: Sequence[Lease[Any]], layout: Layout) -> Array:
    """The contents of a tensor's storage, even where the profile's device could not read them."""
    if not leases:
        return np.zeros(layout.packed_shape, np.float32)
    return device.runtime.read(leases, layout)


def download(device: Device, leases: Leases, layout: Layout) -> Array:
    """The values, read back the way that the profile's real device must."""
    leaving = device.profile.readable_layout(layout)
    leaving = _plain(device, leaving) or leaving
    texels = read_texels(device, convert(device, leases, layout, leaving), leaving)
    return leaving.unpack(texels).reshape(sizes_of(layout.shape))
