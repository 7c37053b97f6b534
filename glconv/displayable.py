"""Lets objects of every part of the package show themselves in Jupyter."""

from __future__ import annotations

from functools import singledispatch

from glconv.errors import ArgumentTypeError


@singledispatch
def to_html(item: object) -> str:
    """What Jupyter shows for a Tensor, a Layout, a Plan, a Pass or a Report."""
    raise ArgumentTypeError(f"glconv has no display for a {type(item).__name__}")


class Displayable:
    """A base for the types that `glconv.display` registers with `to_html`."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return to_html(self)
