"""The work that is wasted where a block reaches past the end of an open axis."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glconv.sizes import low_of
from glconv.sizes.extents import Extent

_SMALL_SHARE = 1 / 4
"""One schedule should suit the largest size, and a size with this share of its values."""


def overhang(extents: Sequence[int], block: Sequence[int]) -> float:
    """The factor by which it raises the cost of a pass. It is 1 where no size is open.

    A small size wastes half a block along each axis, on average. Going by one exact size would
    favour the blocks that happen to divide it, and cost the largest size up to 18% on llvmpipe.
    """
    pairs = [(x, step) for x, step in zip(extents, block, strict=True) if isinstance(x, Extent)]
    factor = 1.0
    for extent, step in pairs:
        small = max(math.ceil(extent * _SMALL_SHARE ** (1 / len(pairs))), low_of(extent.size))
        factor *= 1 + (step - 1) / (2 * small)
    return (1 + factor) / 2
