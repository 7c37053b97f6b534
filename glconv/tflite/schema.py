"""Reads the tables of a TFLite file through its schema, and names the values of enumerations."""

from __future__ import annotations

import functools
from typing import Any

import tflite as schema
from flatbuffers.table import Table

__all__ = ["Fields", "name_in", "read_model", "schema"]

_MOST_TABLES = 2**20
"""No sound file has a longer list of tensors, buffers or operators."""
_UNIONS = {
    "ArrayIndices": schema.SparseIndexVector,
    "ArraySegments": schema.SparseIndexVector,
    "BuiltinOptions": schema.BuiltinOptions,
    "BuiltinOptions2": schema.BuiltinOptions2,
}
"""The fields whose kind of table the field beside them tells, with the kinds that they may have."""
_ACCESSORS_OF_VECTORS = ("AsNumpy", "IsNone", "Length")


class Fields:
    """A table, whose fields are attributes in camelCase. Each is read when it is first asked for.

    A vector of numbers is an array, or None if the file leaves it out. One of tables is a list.
    """

    def __init__(self, table: Any) -> None:
        self._table = table

    def __getattr__(self, field: str) -> Any:
        table, name = self._table, field[0].upper() + field[1:]
        read = getattr(table, name)
        if hasattr(table, f"{name}AsNumpy"):
            is_missing = getattr(table, f"{name}IsNone")()
            value = None if is_missing else getattr(table, f"{name}AsNumpy")()
        elif hasattr(table, f"{name}Length"):
            if (length := getattr(table, f"{name}Length")()) > _MOST_TABLES:
                raise ValueError(f"it lists {length:,} {field}")
            value = [Fields(read(position)) for position in range(length)]
        elif isinstance(value := read(), Table):
            kind = name_in(_UNIONS[name], getattr(table, f"{name}Type")())
            value = _as_table(kind, value)
        elif hasattr(value, "Init"):
            value = Fields(value)
        setattr(self, field, value)
        return value

    def as_dict(self) -> dict[str, Any]:
        names = (
            name[0].lower() + name[1:]
            for name, member in vars(type(self._table)).items()
            if callable(member) and name != "Init" and not name.endswith(_ACCESSORS_OF_VECTORS)
        )
        return {name: getattr(self, name) for name in names}

    def has_slot(self, slot: int) -> bool:
        """Whether the file sets a field, by its position. This finds those of later schemas too."""
        return bool(self._table._tab.Offset(4 + 2 * slot))


def _as_table(kind: str, place: Table) -> Fields | None:
    if not hasattr(schema, kind):  # it is NONE, or of a later schema
        return None
    table = getattr(schema, kind)()
    table.Init(place.Bytes, place.Pos)
    return Fields(table)


def read_model(data: bytes) -> Fields:
    return Fields(schema.Model.GetRootAs(data))


@functools.cache
def name_in(enumeration: type, value: int) -> str:
    """The name of a value. One from a later version of the schema is named by its number."""
    names = (name for name, number in vars(enumeration).items() if number == value)
    return next(names, f"{enumeration.__name__} {value}")
