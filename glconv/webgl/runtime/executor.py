"""Runs a Plan: binds textures and draws."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import moderngl
import numpy as np

from glconv.errors import LimitError
from glconv.schedule.tuning import is_gpu
from glconv.target.runtime import MAX_ITERATIONS, Observer
from glconv.webgl.formats import FLOAT16, FLOAT32
from glconv.webgl.plan import Draw, WebGlPlan
from glconv.webgl.runtime.magnitudes import Survey, suffers, without_half_range
from glconv.webgl.runtime.programs import Program
from glconv.webgl.runtime.textures import Lease, Spec, check_errors, spec_of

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
        self._has_halves = any(plan.storage[p.target].format == FLOAT16 for p in plan.passes)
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
        names = [name for name, _ in step.inputs]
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
            sources=tuple(enumerate(texture for _, texture in step.inputs)),
            target=step.target,
            layers=step.layout.layers,
            viewport=(x, y, 2 * width, 2 * height),
            scissor=step.region,
            render=render,
        )

    def run(
        self,
        inputs: Sequence[Sequence[Lease]],
        observer: Observer | None = None,
        check: bool = True,
    ) -> list[tuple[Lease, ...]]:
        """Draw, given the textures of each input port. Returns those of each output port.

        With `check`, it raises `PrecisionError` if the range of half floats ruins an output.
        """
        with self.runtime.current:
            if check and self._has_halves:
                outputs = self._run_surveyed(inputs, observer)
            else:
                outputs = self._draw(self._steps, inputs, self._scratch, observer)
            self.runtime.passes += len(self._steps)
            self.runtime.pool.trim()
        return outputs

    def _run_surveyed(
        self, inputs: Sequence[Sequence[Lease]], observer: Observer | None
    ) -> list[tuple[Lease, ...]]:
        survey = Survey(self.runtime, self.plan, up_to=np.inf)

        def observe(number: int, textures: dict[int, Lease]) -> None:
            survey.measure(number, textures)
            if observer:
                observer(number, textures)

        outputs = self._draw(self._steps, inputs, self._scratch, observe)
        if survey.is_suspicious():
            self._refuse_if_ruined(inputs, outputs)
        return outputs

    @cached_property
    def _unbounded_steps(self) -> list[_Step]:
        passes = (replace(p, source=without_half_range(p.source)) for p in self.plan.passes)
        return list(map(self._prepare, passes))

    def _refuse_if_ruined(
        self, inputs: Sequence[Sequence[Lease]], outputs: Sequence[Sequence[Lease]]
    ) -> None:
        """Draw again into float32 textures, and raise if that changes the outputs."""
        widened = {
            number: (*spec[:3], FLOAT32.name) if spec[3] == FLOAT16.name else spec
            for number, spec in self._scratch.items()
        }
        survey = Survey(self.runtime, self.plan, up_to=float(np.finfo(np.float32).max))
        exact = self._draw(self._unbounded_steps, inputs, widened, survey.measure)
        if error := survey.first_misfit():
            for port, *runs in zip(self.plan.written, outputs, exact, strict=True):
                if port.storage:
                    a, b = (port.layout.unpack(self.runtime.read(x, port.layout)) for x in runs)
                    if suffers(a, b, self.plan.profile.tolerance, port.is_share):
                        raise error

    def _draw(
        self,
        steps: Sequence[_Step],
        inputs: Sequence[Sequence[Lease]],
        scratch: dict[int, Spec],
        observer: Observer | None,
    ) -> list[tuple[Lease, ...]]:
        gl, pool = self.runtime.gl, self.runtime.pool
        textures = self._constants.copy()
        for port, leases in zip(self.plan.inputs, inputs, strict=True):
            textures.update(zip(port.storage, leases, strict=False))
        for number, spec in scratch.items():
            textures[number] = pool.lease(spec)
        for number, step in enumerate(steps):
            framebuffer = pool.framebuffer(textures[step.target].storage, step.layers).mglo
            framebuffer.viewport, framebuffer.scissor = step.viewport, step.scissor
            framebuffer.use()
            for unit, source in step.sources:
                textures[source].storage.gl.use(unit)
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
