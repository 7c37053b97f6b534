"""Runs a Plan: binds textures and draws."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import moderngl
import numpy as np

from glconv.errors import LimitError
from glconv.schedule.tuning import is_gpu
from glconv.target.runtime import MAX_ITERATIONS, Observer
from glconv.webgl.plan import BlockRange, Draw, WebGlPlan
from glconv.webgl.runtime.programs import Program
from glconv.webgl.runtime.textures import Lease, check_errors, spec_of

if TYPE_CHECKING:
    from glconv.webgl.runtime.driver import GlRuntime

# A GPU starts only at a flush. Early ones let it work while the rest is being issued.
_FLUSH_AFTER = frozenset({1, 5, 13, 29, 61, 125})
# llvmpipe keeps the textures of draws that were queued together, long after they are deleted. So a
# software renderer gets the draws of a plan whose tensors take more than this one at a time.
_MOST_QUEUED_BYTES = 192 * 2**20


class _Step(NamedTuple):
    program: Program
    uniforms: bytes
    sources: tuple[tuple[int, int], ...]
    block: BlockRange | None
    target: int
    layers: int
    viewport: tuple[int, int, int, int]
    scissor: tuple[int, int, int, int]
    render: Callable[[], object] | None
    """What to call in place of the program's `render`, for a blended or a guarded pass."""


class Executor:
    """A plan with its programs compiled and weights uploaded."""

    def __init__(self, runtime: GlRuntime, plan: WebGlPlan) -> None:
        self.runtime = runtime
        self.plan = plan
        fed = {number for port in plan.inputs for number in port.storage}
        numbered = [item for item in enumerate(plan.storage) if item[0] not in fed]
        self._scratch = {n: spec_of(texture) for n, texture in numbered if texture.data is None}
        is_large = sum(x.nbytes for x in plan.storage if x.data is None) > _MOST_QUEUED_BYTES
        self._waits = is_large and not is_gpu(str(runtime.driver["renderer"]))
        with runtime.current:
            self._steps = [self._prepare(step) for step in plan.passes]
            self._constants = {
                n: runtime.pool.constant(texture)
                for n, texture in numbered
                if n not in self._scratch
            }

    def _prepare(self, step: Draw) -> _Step:
        names = [name for name, _ in step.samplers]
        origin = f"layer {step.layer!r} ({step.description})"
        x, y, width, height = step.region
        program = self.runtime.programs.get(step.source, names, origin)
        render = None
        if step.blend:
            render = partial(_render_blended, self.runtime.gl, program)
        elif step.is_guarded:
            render = partial(_render_counted, self.runtime.samples, program, width * height, origin)
        return _Step(
            program=program,
            uniforms=np.array(step.uniforms, np.float32).tobytes(),
            sources=tuple(enumerate(texture for _, texture in step.samplers)),
            block=step.block,
            target=step.target,
            layers=step.layout.layers,
            viewport=(x, y, 2 * width, 2 * height),
            scissor=step.region,
            render=render,
        )

    def run(
        self, inputs: Sequence[Sequence[Lease]], observer: Observer | None = None
    ) -> list[tuple[Lease, ...]]:
        """Draw, given the textures of each input port. Returns those of each output port."""
        with self.runtime.current:
            outputs = self._draw(inputs, observer)
            self.runtime.passes += len(self._steps)
            self.runtime.pool.trim()
        return outputs

    def _draw(
        self, inputs: Sequence[Sequence[Lease]], observer: Observer | None
    ) -> list[tuple[Lease, ...]]:
        gl, pool = self.runtime.gl, self.runtime.pool
        textures = self._constants.copy()
        for port, leases in zip(self.plan.inputs, inputs, strict=True):
            textures.update(zip(port.storage, leases, strict=False))
        for number, spec in self._scratch.items():
            textures[number] = pool.lease(spec)
        for number, step in enumerate(self._steps):
            framebuffer = pool.framebuffer(textures[step.target].storage, step.layers).mglo
            framebuffer.viewport, framebuffer.scissor = step.viewport, step.scissor
            framebuffer.use()
            for unit, source in step.sources:
                textures[source].storage.gl.use(unit)
            if step.block:
                buffer, offset, size = step.block
                textures[buffer].storage.gl.bind_to_uniform_block(0, offset=offset, size=size)
            step.program.set_uniforms(step.uniforms)
            (step.render or step.program.render)()
            if self._waits:
                gl.finish()
            elif number in _FLUSH_AFTER and number < len(self._steps) - 1:
                self.runtime.flush()
            if observer:
                observer(number, textures)
                if self._waits:
                    gl.finish()
        check_errors(gl, "drawing")
        return [tuple([textures[n] for n in port.storage]) for port in self.plan.written]


# Ctrl-C can stop moderngl's Python wrappers before they act, so these two call its C objects.
def _render_blended(gl: Any, program: Program) -> None:
    try:
        gl.mglo.enable(moderngl.BLEND)
        program.render()
    finally:
        gl.mglo.disable(moderngl.BLEND)


def _render_counted(query: Any, program: Program, fragments: int, origin: str) -> None:
    try:
        query.mglo.begin()
        program.render()
    finally:
        query.mglo.end()
    if query.samples != fragments:
        raise LimitError(
            f"{origin} loops too long: this driver stops a fragment, which computes four values, "
            f"after {MAX_ITERATIONS:,} iterations"
        )
