"""Descriptors of how a tensor lies in textures."""

from glconv.layout.descriptor import Layout
from glconv.layout.named import PACKINGS, default_lanes, named_layout, plain_layout

__all__ = ["PACKINGS", "Layout", "default_lanes", "named_layout", "plain_layout"]
