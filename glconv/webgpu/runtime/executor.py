"""Runs a plan: binds buffers and dispatches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import wgpu

from glconv.caches import LruCache
from glconv.errors import LimitError
from glconv.target.runtime import MAX_ITERATIONS, Held, Leases, Observer
from glconv.webgpu.compute import CUT_SHORT
from glconv.webgpu.plan import Buffer, WebGpuPlan
from glconv.webgpu.runtime import native
from glconv.webgpu.runtime.buffers import Lease, new_buffer

if TYPE_CHECKING:
    from glconv.webgpu.runtime.driver import WgpuRuntime

_UNIFORM_ALIGNMENT = 256
# The pool lends the same few buffers again and again, so this many bind groups cover all runs.
_KEPT_BINDINGS = 8


class Executor:
    """A plan with its pipelines compiled and its weights uploaded."""

    def __init__(self, runtime: WgpuRuntime, plan: WebGpuPlan) -> None:
        self._runtime = runtime
        self._plan = plan
        fed = {number for port in plan.inputs for number in port.storage}
        own = {n: buffer for n, buffer in enumerate(plan.storage) if n not in fed}
        self._scratch = {n: buffer.size for n, buffer in own.items() if buffer.data is None}
        self._changing = [*fed, *self._scratch]
        self._runs: LruCache[native.Commands] = LruCache(_KEPT_BINDINGS)
        self._bind_groups: LruCache[Any] = LruCache(_KEPT_BINDINGS * len(plan.passes))
        self._watches_loops = runtime.is_software and any(p.is_guarded for p in plan.passes)
        with runtime.current:
            self._pipelines = runtime.pipelines.of(plan.passes)
            self._constants = {n: self._upload(b) for n, b in own.items() if b.data is not None}
            self._parameters = self._upload_parameters()

    def _upload(self, constant: Buffer) -> Lease:
        runtime, values = self._runtime, constant.data
        assert values is not None
        return runtime.pool.shared(
            constant.digest, constant.size, lambda new: runtime.fill(new, values)
        )

    def _upload_parameters(self) -> list[dict[str, Any]]:
        """All passes' parameters lie in one buffer. Returns the range of each."""
        contents, ranges, device = bytearray(), [], self._runtime.device
        for step in self._plan.passes:
            ranges.append({"offset": len(contents), "size": len(words := step.parameters)})
            contents += words + bytes(-len(words) % _UNIFORM_ALIGNMENT)
        if not contents:
            return ranges
        usage = wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_DST
        device.queue.write_buffer(buffer := new_buffer(device, len(contents), usage), 0, contents)
        return [{"buffer": buffer, **own} for own in ranges]

    def run(self, inputs: Sequence[Leases], observer: Observer | None = None) -> list[Leases]:
        runtime, plan = self._runtime, self._plan
        with runtime.current, runtime.watch:
            held = self._constants.copy()
            for port, leases in zip(plan.inputs, inputs, strict=True):
                held.update(zip(port.storage, leases, strict=False))
            for number, size in self._scratch.items():
                held[number] = runtime.pool.lease(size)
            serials = tuple([held[number].storage.serial for number in self._changing])
            bound = self._runs.get(serials, lambda: self._bind(held))
            if observer or self._watches_loops:
                self._run_one_by_one(bound, held, observer)
            elif plan.passes:
                runtime.dispatch(bound)
            runtime.passes += len(plan.passes)
            runtime.pool.trim()
        return [tuple([held[n] for n in port.storage]) for port in plan.written]

    def _bind(self, held: Held) -> native.Commands:
        groups = [self._bind_group(number, held) for number in range(len(self._plan.passes))]
        steps = zip(self._pipelines, groups, self._plan.passes, strict=True)
        return native.Commands(
            [(native.handle(p.gpu), native.handle(g), step.workgroups) for p, g, step in steps],
            (groups, self._pipelines),
        )

    def _bind_group(self, number: int, held: Held) -> Any:
        places = [binding.resource for binding in self._plan.passes[number].bindings]
        buffers = [held[place].storage if isinstance(place, int) else None for place in places]

        def create() -> Any:
            resources = [buffer.gpu if buffer else self._parameters[number] for buffer in buffers]
            return self._runtime.device.create_bind_group(
                layout=self._pipelines[number].layout,
                entries=[{"binding": n, "resource": r} for n, r in enumerate(resources)],
            )

        return self._bind_groups.get((number, *(b.serial for b in buffers if b)), create)

    def _run_one_by_one(
        self, commands: native.Commands, held: Held, observer: Observer | None
    ) -> None:
        for number, step in enumerate(self._plan.passes):
            self._runtime.dispatch(commands._replace(dispatches=[commands.dispatches[number]]))
            if step.is_guarded and self._watches_loops:
                values = self._runtime.read([held[step.target]], step.layout)
                words = values.astype(np.float32).view(np.uint32)
                # What follows the tensor in its buffer may be left from another run.
                used = words.reshape(-1, 4)[: step.layout.cells_in(step.part)]
                lost_bits = 13 if step.layout.is_half else 1
                if (used >> lost_bits == CUT_SHORT >> lost_bits).any():
                    raise LimitError(
                        f"layer {step.layer!r} ({step.description}) loops too long: this driver "
                        f"stops a thread, which computes four values, after {MAX_ITERATIONS:,} "
                        "iterations"
                    )
            if observer:
                observer(number, held)
