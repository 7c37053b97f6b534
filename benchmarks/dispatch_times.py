"""The GPU's own time for each dispatch of a WebGPU plan, from timestamp queries."""

from functools import cache

import numpy as np
import wgpu

from glconv.webgpu.runtime.pipelines import Pipeline

_USAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM
_RUNS = 4
_WARMING_RUNS = 100  # an idle GPU lowers its clock


@cache
def _device():
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    return adapter.request_device_sync(required_features=["timestamp-query"])


def _commands(plan, feeds):
    device = _device()
    contents = [buffer.data for buffer in plan.storage]
    for port in plan.inputs:
        for number, part in zip(port.storage, port.layout.pack(feeds[port.name]), strict=True):
            contents[number] = part
    buffers = [
        device.create_buffer(size=buffer.size, usage=_USAGE)
        if data is None
        else device.create_buffer_with_data(data=data, usage=_USAGE)
        for buffer, data in zip(plan.storage, contents, strict=True)
    ]
    pipelines = {}
    for step in plan.passes:
        if step.source not in pipelines:
            pipelines[step.source] = Pipeline(device, step)
        resources = [
            buffers[binding.resource]
            if isinstance(binding.resource, int)
            else device.create_buffer_with_data(data=step.parameters, usage=_USAGE)
            for binding in step.bindings
        ]
        entries = [{"binding": n, "resource": resource} for n, resource in enumerate(resources)]
        group = device.create_bind_group(layout=pipelines[step.source].layout, entries=entries)
        yield pipelines[step.source].gpu, group, step.workgroups


def dispatch_times(plan, feeds):
    """In microseconds, within runs of the whole plan. The timestamps add a few to each."""
    device, commands = _device(), list(_commands(plan, feeds))
    stamps = device.create_query_set(type="timestamp", count=2 * len(commands))
    usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
    results, runs = device.create_buffer(size=8 * stamps.count, usage=usage), []
    for _ in range(_RUNS):
        encoder = device.create_command_encoder()
        passes = [(None, commands * (_WARMING_RUNS // _RUNS))]
        for number, command in enumerate(commands):
            first, last = 2 * number, 2 * number + 1
            writes = {"beginning_of_pass_write_index": first, "end_of_pass_write_index": last}
            passes.append((writes | {"query_set": stamps}, [command]))
        for writes, own in passes:
            compute = encoder.begin_compute_pass(timestamp_writes=writes)
            for pipeline, group, workgroups in own:
                compute.set_pipeline(pipeline)
                compute.set_bind_group(0, group)
                compute.dispatch_workgroups(workgroups)
            compute.end()
        encoder.resolve_query_set(stamps, 0, stamps.count, results, 0)
        device.queue.submit([encoder.finish()])
        times = np.frombuffer(device.queue.read_buffer(results), np.int64)
        runs.append(times[1::2] - times[::2])
    return np.min(runs, axis=0) / 1e3
