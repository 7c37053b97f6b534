"""TFLite's schema, and the names of its enumerations."""

from __future__ import annotations

import functools

from ai_edge_litert import schema_py_generated as schema

__all__ = ["name_in", "schema"]


@functools.cache
def name_in(enumeration: type, value: int) -> str:
    """The name of a value. One from a later version of the schema is named by its number."""
    names = (name for name, number in vars(enumeration).items() if number == value)
    return next(names, f"{enumeration.__name__} {value}")
