"""The types of a shader's values. Each is an element type and a number of lanes."""

from __future__ import annotations

from enum import StrEnum


class Element(StrEnum):
    FLOAT32 = "float32"
    FLOAT16 = "float16"
    INT = "int"
    BITS = "bits"
    """The bits of a float32, as an integer texture holds them."""
    BOOL = "bool"


class Type(StrEnum):
    element: Element | None
    lanes: int

    def __new__(cls, name: str, element: Element | None = None, lanes: int = 0) -> Type:
        type = str.__new__(cls, name)
        type._value_, type.element, type.lanes = name, element, lanes
        return type

    FLOAT = "float", Element.FLOAT32, 1
    VEC2 = "vec2", Element.FLOAT32, 2
    VEC4 = "vec4", Element.FLOAT32, 4
    HALF = "half", Element.FLOAT16, 1
    HALF4 = "half4", Element.FLOAT16, 4
    """Only WGSL has half floats. They meet float32s by a `cast`, and in no other way."""
    BOOL = "bool", Element.BOOL, 1
    BVEC4 = "bvec4", Element.BOOL, 4
    INDEX = "index", Element.INT, 1
    """A whole number that the compiler computes with. GLSL holds it in a float."""
    INT = "int", Element.INT, 1
    """A whole number as a user's custom kernel sees it."""
    IVEC2 = "ivec2", Element.INT, 2
    UVEC4 = "uvec4", Element.BITS, 4
    RESOURCE = "resource"
    VOID = "void"

    @property
    def is_float(self) -> bool:
        return self.element in (Element.FLOAT32, Element.FLOAT16)

    def with_lanes(self, lanes: int) -> Type:
        """The type that has the same elements, and this many."""
        if (self.element, lanes) not in _BY_LANES:
            raise TypeError(f"no type has {lanes} lanes of a {self}'s elements")
        return _BY_LANES[self.element, lanes]


_BY_LANES = {(type.element, type.lanes): type for type in Type if type is not Type.INDEX}
