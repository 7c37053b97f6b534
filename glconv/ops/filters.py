"""Filter formats. The graph's own is (groups, outputs, inputs, *kernel)."""

from __future__ import annotations

from glconv.arrays import Shape
from glconv.boxes import inverse
from glconv.errors import ArgumentError
from glconv.graph import Value, build
from glconv.ops.arguments import choice, integer

_FORMATS = {
    **dict.fromkeys(("OIHW", "OIW", "OIDHW"), "OIHW"),
    **dict.fromkeys(("HWIO", "WIO", "DHWIO"), "HWIO"),
    **dict.fromkeys(("GOIHW", "GOIW", "GOIDHW"), "GOIHW"),
}


class Filter:
    """Reads a filter's shape in the user's format, and converts to and from the graph's format."""

    def __init__(self, name: str, shape: Shape, format: str, groups: int, image_rank: int) -> None:
        self.given = shape
        self.format = _FORMATS[choice("filter_format", format, _FORMATS)]
        groups = integer("groups", groups, least=1)
        rank = image_rank + 2 + (self.format == "GOIHW")
        if len(shape) != rank:
            raise ArgumentError(f"{name} must have {rank} dimensions ({format}), not shape {shape}")
        self._order = tuple(range(image_rank + 3))
        if self.format == "GOIHW":
            if groups not in (1, shape[0]):
                raise ArgumentError(f"groups is {groups}, but {name} {shape} ({format}) disagrees")
            self._split = shape
        else:
            at = 0 if self.format == "OIHW" else rank - 1
            if shape[at] % groups:
                raise ArgumentError(
                    f"groups={groups} does not divide the {shape[at]} filters of {name} {shape}"
                )
            self._split = (*shape[:at], groups, shape[at] // groups, *shape[at + 1 :])
            if at:
                self._order = (at, at + 1, at - 1, *range(image_rank))
        self.shape = tuple(self._split[axis] for axis in self._order)
        self.groups, self.outputs, self.inputs = self.shape[:3]
        self.kernel = self.shape[3:]

    def to_graph(self, weight: Value) -> Value:
        return build.transpose(build.reshape(weight, self._split), self._order)

    def from_graph(self, weight: Value) -> Value:
        return build.reshape(build.transpose(weight, inverse(self._order)), self.given)
