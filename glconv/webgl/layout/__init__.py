"""Descriptors of how a tensor lies in textures."""

from glconv.webgl.layout.descriptor import Layout
from glconv.webgl.layout.named import PACKINGS, default_lanes, named_layout, plain_layout

__all__ = ["PACKINGS", "Layout", "default_lanes", "named_layout", "plain_layout"]
