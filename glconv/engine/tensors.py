"""Tensors that live on a device, and the running of plans and single ops on them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from glconv.arrays import Array, Shape, as_array
from glconv.displayable import Displayable
from glconv.engine import transfer
from glconv.engine.devices import Device, DeviceLike, LoadedPlan, as_device, profile_of
from glconv.engine.planning import plan_for
from glconv.errors import ArgumentError, ArgumentTypeError
from glconv.graph.operators import Operators
from glconv.graph.value import FLOAT, OPERATORS, Value
from glconv.limits import check_storage_bytes
from glconv.ops import Signature
from glconv.schedule.tuning import Tuning
from glconv.target.layout import Layout
from glconv.target.packings import named_packing
from glconv.target.runtime import Leases, Observer

_MAX_COPIES = 4


class Tensor(Operators, Displayable):
    """Values on a device. A Tensor never changes. `glconv.tensor` and the ops make them."""

    __slots__ = ("__weakref__", "_copies", "_leases", "device", "dtype", "layout", "shape")

    def __init__(self, device: Device, shape: Shape, layout: Layout, leases: Leases) -> None:
        self.device = device
        self.shape: Shape = shape
        self.dtype: np.dtype[Any] = FLOAT
        """It is bool for a mask and int64 for positions, though the device holds floats."""
        self.layout = layout
        """The layout has the tensor's shape, or a reshape of that."""
        self._leases = leases
        self._copies: dict[Layout, Leases] = {}

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def numpy(self) -> Array:
        """The values, as a new array of its `dtype`."""
        floats = transfer.download(self.device, self._leases, self.layout)
        return floats.reshape(self.shape).astype(self.dtype, copy=False)

    def texels(self) -> Array:
        """The contents of its textures or buffers, as (part, layer, row, column, lane)."""
        return transfer.read_texels(self.device, self._leases, self.layout)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ArgumentError("a Tensor lives on a device, so an array of it is always a copy")
        return np.asarray(self.numpy(), dtype)

    def __float__(self) -> float:
        if self.size != 1:
            raise ArgumentTypeError(f"a Tensor of shape {self.shape} is not a single number")
        return float(self.numpy().item())

    def __bool__(self) -> bool:
        return bool(float(self))

    def __deepcopy__(self, memo: object = None) -> Tensor:
        return self

    __copy__ = __deepcopy__

    def __reduce__(self) -> Any:
        raise ArgumentTypeError("a Tensor lives on a device, and cannot be pickled: use .numpy()")

    def storage_in(self, layout: Layout) -> Leases:
        """Its storage in `layout`. A converted copy is kept, so that weights are packed once."""
        if layout is self.layout:
            return self._leases
        if (leases := self._copies.get(layout)) is None:
            leases = transfer.convert(self.device, self._leases, self.layout, layout)
            self._copies = {**dict(list(self._copies.items())[1 - _MAX_COPIES :]), layout: leases}
        return leases

    def _call(self, op: str, *arguments: Any) -> Any:
        return run_op(signature_of(op), arguments, {}, None)

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, device={self.device.profile.name!r}, {self.layout})"


def tensor(values: Any, *, layout: str | Layout | None = None, device: DeviceLike = None) -> Tensor:
    """Put an array on a device, or give a Tensor another layout or device.

    `layout` is "channels" (the default: four channels a texel), "rows", "packed2x2", "runs" or
    "unpacked", or the `Layout` of another tensor of this shape.
    """
    if isinstance(values, Tensor) and (device is None or as_device(device) is values.device):
        if layout is None:
            return values
        wanted = _layout_for(layout, values.shape, values.device).with_precision_of(values.layout)
        result = Tensor(values.device, values.shape, wanted, values.storage_in(wanted))
    else:
        array, target = as_array(values, "the tensor"), as_device(device)
        wanted = _layout_for("channels" if layout is None else layout, array.shape, target)
        result = Tensor(target, array.shape, wanted, transfer.upload(target, array, wanted))
    if isinstance(values, Tensor):
        result.dtype = values.dtype
    return result


def _layout_for(layout: str | Layout, shape: Shape, device: Device) -> Layout:
    profile = device.profile
    if not isinstance(layout, Layout):
        layout = profile.layout(*named_packing(layout, shape))
    elif math.prod(layout.shape) != math.prod(shape):
        raise ArgumentError(f"{layout} cannot hold a tensor of shape {shape}")
    elif not profile.accepts(layout):
        raise ArgumentError(f"{layout} was made for another profile than {profile.name}")
    check_storage_bytes(layout.nbytes, f"a tensor of shape {shape}")
    return layout.as_uploaded()


Argument = Array | Tensor


def as_argument(value: Any, name: str) -> Argument:
    return value if isinstance(value, Tensor) else as_array(value, name)


def check_device(name: str, argument: Argument, device: Device) -> None:
    if isinstance(argument, Tensor) and argument.device is not device:
        raise ArgumentError(
            f"{name} is on {argument.device}, and the call on another, {device}: "
            "move it with glconv.tensor(x, device=...)"
        )


def run_plan(
    loaded: LoadedPlan,
    arguments: Sequence[Argument],
    observer: Observer | None = None,
    check: bool = True,
    trim: bool = True,
) -> list[Tensor]:
    """Run a plan on one argument for each of its inputs, of the right shape.

    Without `check`, no fault in the data raises. Unless both it and `trim` are set, an output with
    a counted axis comes back at its full capacity.
    """
    device = loaded.device
    inputs: list[Leases] = []
    with device.current:
        for port, argument in zip(loaded.plan.inputs, arguments, strict=True):
            check_device(port.name, argument, device)
            if not port.storage:
                inputs.append(())
            elif isinstance(argument, Tensor):
                inputs.append(argument.storage_in(port.layout))
            else:
                inputs.append(transfer.upload(device, argument, port.layout))
        plan = loaded.plan
        written = zip(plan.written, loaded.run(inputs, observer, check), strict=True)
    results = [Tensor(device, port.shape, port.layout, leases) for port, leases in written]
    if plan.status is None:
        return results
    *outputs, status = results
    sizes = plan.status.read(status.numpy().tolist()) if check else {}
    names = [port.name for port in plan.outputs]
    for (name, axis), size in sizes.items() if trim else ():
        at = names.index(name)
        outputs[at] = tensor(outputs[at].numpy().take(range(size), axis), device=device)
    return outputs


def with_types(results: list[Tensor], values: Iterable[Value]) -> list[Tensor]:
    """Mark the new Tensors of a run as masks or positions, where the graph's outputs are."""
    for result, value in zip(results, values, strict=True):
        result.dtype = value.dtype
    return results


_signatures: dict[str, Signature] = {}


def signature_of(op: str) -> Signature:
    if op not in _signatures:
        _signatures[op] = Signature(OPERATORS[op].__wrapped__)
    return _signatures[op]


def run_op(
    signature: Signature, positional: Sequence[Any], keywords: dict[str, Any], device: DeviceLike
) -> Any:
    """Call an op: as a graph of its own, or by adding it to the one that is being traced."""
    given, options = signature.split(positional, keywords)
    resident = None
    for value in given.values():
        if isinstance(value, Value):
            return signature.build(given, options)
        if isinstance(value, Tensor):
            resident = value.device
    if resident and not isinstance(device, Device):
        device = resident if device is None or profile_of(device) == resident.profile else device
    target = as_device(device)
    arguments = {name: as_argument(value, name) for name, value in given.items()}
    kinds = [
        (x.shape, x.layout, x.dtype) if isinstance(x, Tensor) else x.shape
        for x in arguments.values()
    ]

    def load() -> tuple[LoadedPlan, list[Value]]:
        for name, argument in arguments.items():
            check_device(name, argument, target)  # a plan cannot take another API's layout
        graph = signature.trace(arguments, options)
        layouts = {name: x.layout for name, x in arguments.items() if isinstance(x, Tensor)}
        tuning = Tuning().on_driver(target.renderer)
        plan = plan_for(graph, target.profile, layouts=layouts, tuning=tuning)
        return LoadedPlan(target, plan), list(graph.outputs.values())

    loaded, outputs = target.plans.get((signature, *arguments, *kinds, repr(options)), load)
    with target.current:
        results = with_types(run_plan(loaded, list(arguments.values())), outputs)
        return signature.packed(results if resident else [y.numpy() for y in results])
