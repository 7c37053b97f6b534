"""Compiles shaders, and keeps those that are in use or were lately."""

from __future__ import annotations

import os
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import wgpu

from glconv.caches import LruCache
from glconv.errors import ShaderError
from glconv.webgpu.plan import Dispatch
from glconv.webgpu.runtime import native
from glsl import numbered

_KEPT = 128


class _Key(NamedTuple):
    source: str
    types: tuple[str, ...]


class Pipeline:
    def __init__(self, device: Any, step: Dispatch) -> None:
        entries = [
            {"binding": n, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": binding.type}}
            for n, binding in enumerate(step.bindings)
        ]
        self.layout = device.create_bind_group_layout(entries=entries)
        try:
            if step.is_guarded:
                module = device.create_shader_module(code=step.source)
            else:
                module = native.counted_loops_module(device, step.source)
            self.gpu = device.create_compute_pipeline(
                layout=device.create_pipeline_layout(bind_group_layouts=[self.layout]),
                compute={"module": module, "entry_point": "main"},
            )
        except wgpu.GPUError as error:
            raise ShaderError(
                f"the shader of layer {step.layer!r} ({step.description}) does not compile:\n"
                f"{error.message.strip()}\n\n{numbered(step.source)}"
            ) from None


class Pipelines:
    """All the pipelines of one device."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._recent: LruCache[Pipeline] = LruCache(_KEPT)
        self._alive: weakref.WeakValueDictionary[_Key, Pipeline] = weakref.WeakValueDictionary()

    def __len__(self) -> int:
        return len(self._alive)

    def of(self, steps: Sequence[Dispatch]) -> list[Pipeline]:
        """A pipeline for each step. New ones compile side by side, as they do in a browser."""
        keys = [_Key(step.source, tuple(b.type for b in step.bindings)) for step in steps]
        found = {key: pipeline for key in keys if (pipeline := self._alive.get(key))}
        new = {key: step for key, step in zip(keys, steps, strict=True) if key not in found}
        if len(new) > 1:
            with ThreadPoolExecutor(os.cpu_count()) as threads:
                found.update(zip(new, threads.map(self._compile, new.values()), strict=True))
        else:
            found.update({key: self._compile(step) for key, step in new.items()})
        for key, pipeline in found.items():
            self._alive[key] = self._recent.get(key, lambda: pipeline)  # noqa: B023 - called at once
        return [found[key] for key in keys]

    def _compile(self, step: Dispatch) -> Pipeline:
        return Pipeline(self._device, step)

    def clear(self) -> None:
        self._recent.clear()
