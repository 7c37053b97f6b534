"""What describing a plan for the page takes on any target."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar

from glconv.arrays import Array, Shape
from glconv.boxes import ceil_div
from glconv.frontend.networks import TensorInfo
from glconv.graph import nodes
from glconv.sizes import equal, greatest, is_open, least
from glconv.sizes.extents import (
    part_in,
    product,
    sizes_of,
)
from glconv.target.layout import Layout
from glconv.target.plan import Plan, Port, Storage
from glconv.target.profile import Profile
from glconv.web import images, overflow
from glconv.web.images import ImageAxes
from glconv.web.options import ImageOptions
from glconv.web.positions import position_runs

Json = dict[str, Any]

_MOST_LENGTHS = 16


class Tables:
    """The storage and the programs that all of one target's plans refer to by number."""

    def __init__(self) -> None:
        self.storage: list[Json] = []
        self.programs: dict[Hashable, int] = {}
        self.constants: dict[str | None, int] = {}
        """The number of each constant, by its digest."""

    def add(self, entry: Json) -> int:
        self.storage.append(entry)
        return len(self.storage) - 1

    def program(self, program: Hashable) -> int:
        return self.programs.setdefault(program, len(self.programs))


class Writer(ABC):
    """Describes one profile's plans, and notes what they really need of a device."""

    table_names: ClassVar[tuple[str, str]]
    """The manifest's keys for this target's storage and for its programs."""
    batch_work: ClassVar[int]
    """The work after which the page hands its passes to the driver. A phone's watchdog times each
    such batch, and not each pass."""

    def __init__(self, tables: Tables, profile: Profile, options: ImageOptions) -> None:
        self.profile = profile
        self.constants: dict[int, Storage] = {}
        """The constants that this profile reads, by their numbers."""
        self._tables = tables
        self._options = options
        self._limits: dict[str, int] = defaultdict(int)
        # Only one size runs at a time, so the sizes share scratch storage of the same kind.
        self._scratch: dict[Hashable, list[int]] = defaultdict(list)
        self._scratch_in_use: Counter[Hashable] = Counter()
        self._fills: list[Json] = []
        """What the page writes into the latest variant's storage whenever its sizes change."""

    @abstractmethod
    def needs(self) -> Json:
        """What a device must have to run the variants that were described."""

    def variant(self, plan: Plan, statics: Mapping[str, Array], is_probe: bool) -> Json:
        """The arguments are those of `manifest.describe`."""
        self._scratch_in_use.clear()
        self._fills = []
        ids, passes = self._add(plan)
        trims = plan.status.trims if plan.status and not is_probe else ()

        def storage_of(port: Port) -> list[int]:
            return [ids[number] for number in port.storage]

        def typed_input(port: Port) -> Json:
            info = self._options.port("inputs", port.name)
            entry = self._input(port, storage_of(port), self._axes_of(port))
            return {**entry, "type": info.dtype, "limits": info.limits, **_declared(info)}

        def output(port: Port) -> Json:
            axes = self._axes_of(port)
            is_whole = all(trim.output != port.name for trim in trims)
            is_picture = axes and is_whole and images.is_picture(port.shape, axes, self.profile)
            entry = self._output(port, storage_of(port), axes if is_picture else None)
            info = self._options.port("outputs", port.name)
            return {
                **entry,
                "tensor": {**entry["tensor"], "limits": info.limits},
                **_declared(info),
            }

        described = {
            **({"passes": passes} if is_probe else self._watched(plan, ids, passes)),
            "inputs": list(map(typed_input, plan.inputs)),
            "outputs": list(map(output, plan.outputs)),
            "statics": [
                {"name": name, "values": [json_number(float(value)) for value in values.flat]}
                for name, values in statics.items()
            ],
        }
        if plan.status and (port := plan.status_port):
            described["status"] = {
                "port": self._output(port, storage_of(port), None),
                "checks": [check.message for check in plan.status.checks],
                "trims": trims,
            }
        return {**described, "fills": self._fills} if self._fills else described

    def _watched(self, plan: Plan, ids: list[int], passes: list[Json]) -> Json:
        """The passes with any scans for overflow between them, and the entry for those."""
        guarded: list[Json] = []
        flag, flags, done = None, list[int](), 0
        for end, port in overflow.watched(plan):
            scan = overflow.scan(port, flag, self.profile)
            own, scanning = self._add(scan, [*(ids[n] for n in port.storage), *flags])
            guarded += passes[done:end] + [{**step, "isScan": True} for step in scanning]
            flag, flags, done = scan.outputs[0], [own[n] for n in scan.outputs[0].storage], end
        if flag is None:
            return {"passes": passes}
        return {"passes": guarded + passes[done:], "overflow": self._overflow(flag, flags)}

    def _overflow(self, flag: Port, storage: list[int]) -> Json:
        return {"port": self._output(flag, storage, None)}

    def _axes_of(self, port: Port) -> ImageAxes | None:
        return images.image_axes(port.shape, self._options.data_format)

    def _image_defaults(self, port: Port, axes: ImageAxes) -> Json:
        """How a page's image becomes an input's values, unless a run says otherwise."""
        return {
            "size": [port.shape[axes.column], port.shape[axes.row]],
            "axes": [axes.column, axes.row],
            "maxReduction": images.MAX_REDUCTION,
            "turns": True,
            **self._options.of_input(port.name),
        }

    def _picture_defaults(self, port: Port, axes: ImageAxes) -> Json:
        """The same for the size and the colours of an output."""
        size = {"width": port.shape[axes.column], "height": port.shape[axes.row]}
        return {**size, "axes": [axes.column, axes.row], **self._options.of_output(port.name)}

    @abstractmethod
    def _input(self, port: Port, storage: list[int], axes: ImageAxes | None, /) -> Json:
        """With `axes`, the input takes images too."""

    @abstractmethod
    def _output(self, port: Port, storage: list[int], axes: ImageAxes | None, /) -> Json:
        """With `axes`, the output can be drawn too."""

    @abstractmethod
    def _entry(self, storage: Any) -> Json:
        """The entry of a texture or a buffer in its table. This notes what it needs."""

    @abstractmethod
    def _pass(self, step: Any, plan: Any, ids: Sequence[int], page: Mapping[str, int], /) -> Json:
        """A pass of one of this target's plans, whose storage has the numbers `ids`."""

    @abstractmethod
    def _work(self, step: Any, /) -> int:
        """How many vectors a pass reads in all."""

    def _add(
        self, plan: Plan, source: Sequence[int] = (), target: Sequence[int] = (), **page: int
    ) -> tuple[list[int], list[Json]]:
        """The numbers of a plan's storage, and its passes.

        `source` and `target` are storage to use for its inputs and for its first output. `page` has
        the storage that the page fills, such as its image, by the shaders' name for it.
        """
        fed = [number for port in plan.inputs for number in port.storage]
        given = dict(zip(fed, source, strict=True)) if source else {}
        given |= dict(zip(plan.outputs[0].storage, target, strict=True)) if target else {}
        ids = [given[n] if n in given else self._number(s) for n, s in enumerate(plan.storage)]
        passes, work = [], 0
        for step in plan.passes:
            passes.append(self._pass(step, plan, ids, page))
            if (work := work + self._work(step)) >= self.batch_work:
                passes[-1]["flush"], work = True, 0
        return ids, passes

    def _number(self, storage: Storage) -> int:
        """The number of a constant, or of scratch storage that this variant does not use yet."""
        entry, tables = self._entry(storage), self._tables
        if table := storage.table:
            assert isinstance(table.source.op, nodes.Table)
            (span,), (length,) = table.layout.part_spans(table.part), table.layout.cells
            places = {"first": span.start, "count": part_in(span, length)}
            number = tables.add(entry)
            self._fills.append({"storage": number, "table": table.source.op.formula, **places})
            return number
        if storage.data is not None:
            if storage.digest not in tables.constants:
                tables.constants[storage.digest] = tables.add(entry)
            self.constants[tables.constants[storage.digest]] = storage
            return tables.constants[storage.digest]
        kind = tuple(entry.values())
        if self._scratch_in_use[kind] == len(self._scratch[kind]):
            self._scratch[kind].append(tables.add(entry))
        self._scratch_in_use[kind] += 1
        return self._scratch[kind][self._scratch_in_use[kind] - 1]

    def _need(self, limit: str, least: int) -> None:
        self._limits[limit] = max(self._limits[limit], least)


def _declared(info: TensorInfo) -> Json:
    """What only some files say of a port."""
    steps = {} if info.scale is None else {"scale": info.scale, "zeroPoint": info.zero_point}
    return steps | ({"signatureName": info.signature_name} if info.signature_name else {})


def port_entry(port: Port) -> Json:
    return {"name": port.name, "shape": port.shape, "size": product(port.shape)}


def packing_entry(layout: Layout) -> Json:
    length = math.prod(layout.packed_shape)
    if not layout.is_open:
        return {"length": length, "runs": position_runs(layout)}
    is_in_order: Any = 0
    if layout.is_row_major and layout.parts == 1:
        values, used = math.prod(sizes_of(layout.shape)), 4 * layout.cells_in(0)
        is_in_order = 1 if set(layout.shape[:-1]) <= {1} else equal(values, used)
        # Only the rows in use travel. They come in few lengths, as the page keeps spare buffers.
        rows, row = layout.packed_shape[2], math.prod(layout.packed_shape[3:])
        step = row * ceil_div(rows, _MOST_LENGTHS)
        length = least(ceil_div(greatest(used, 1), step) * step, length)
    places = {"shape": layout.shape, "digits": layout.digits.axes, "isInOrder": is_in_order}
    return {"length": length, "places": places}


def tensor_entry(plain: Layout, shape: Shape, fixed_name: str) -> Json:
    return {"layout": _tensor_name(plain, shape, fixed_name), "row": plain.shape[1]}


def _tensor_name(plain: Layout, shape: Shape, fixed_name: str) -> str:
    """Plain layouts of one shape and one name are the same, but for their spare room."""
    if not plain.is_open:
        return fixed_name
    first = next(a for a in range(len(shape) + 1) if math.prod(shape[a:]) == int(plain.shape[1]))
    room = plain.packed_shape if plain.parts > 1 else plain.packed_shape[3]
    return f"{plain.format_name} in rows from axis {first}, {room}"


def json_number(value: float) -> float | str:
    """JSON has no infinities, but a Float32Array reads them from text."""
    if is_open(value) or math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
