"""Wall-clock timing, and the driver's arithmetic peak."""

import itertools
import weakref
from statistics import median
from time import perf_counter

import numpy as np

_PEAK_SIZE, _PEAK_STEPS = 256, 1280
_ROUNDS = 4
_VERTEX = "#version 300 es\nin vec2 corner;\nvoid main() { gl_Position = vec4(corner, 0.0, 1.0); }"


_busy_work = weakref.WeakKeyDictionary()


def wake(device):
    """Load a GPU for a moment. Under light work it lowers its clock to a sixth within seconds."""
    if "llvmpipe" in device.renderer:
        return
    with device.current:
        if device not in _busy_work:
            _busy_work[device] = _peak_draw(device.runtime.gl, 16, 8)
        end = perf_counter() + 0.05
        while perf_counter() < end:
            _busy_work[device]()
            device.finish()


def median_ms(run, seconds):
    times, end = [], perf_counter() + seconds
    while len(times) < 5 or perf_counter() < end:
        start = perf_counter()
        run()
        times.append(perf_counter() - start)
    return median(times) * 1e3


def time_ms(run, device, seconds=0.5):
    """The median time of `run` and a `finish`, with the context held, as in a replay."""

    def run_to_the_end():
        run()
        device.finish()

    with device.current:
        run()
        wake(device)
        device.finish()
        return median_ms(run_to_the_end, seconds)


def _peak_shader(chains, unroll):
    sums = [f"sum{chain}" for chain in range(chains)]
    start = "".join(f"vec4 {s} = a * {i + 1}.0 + gl_FragCoord.xyyx;\n" for i, s in enumerate(sums))
    turn = "".join(f"{s} = {s} * b + c;\n" for s in sums) * unroll
    return f"""#version 300 es
        precision highp float;
        out vec4 result;
        void main() {{
            vec4 a = fract(gl_FragCoord.xyxy * vec4(0.1, 0.2, 0.3, 0.7));
            float b = 0.5 + 0.1 * a.x, c = a.y;
            {start}
            for (int turn = 0; turn < {_PEAK_STEPS // unroll}; turn++) {{ {turn} }}
            result = {" + ".join(sums)};
        }}"""


def _peak_draw(gl, chains, unroll):
    corners = gl.buffer(np.float32([-1, -1, 3, -1, -1, 3]))
    target = gl.framebuffer(gl.texture((_PEAK_SIZE, _PEAK_SIZE), 4, dtype="f4"))
    program = gl.program(_VERTEX, _peak_shader(chains, unroll))
    triangle = gl.vertex_array(program, [(corners, "2f", "corner")])
    return lambda: (target.use(), triangle.render())


def peak_gflops(device):
    """The fastest of several shaders that do nothing but independent multiply-adds."""
    best = 0.0
    with device.current:
        for chains, unroll in itertools.product((3, 6, 8), (4, 32)):
            ms = time_ms(_peak_draw(device.runtime.gl, chains, unroll), device, 0.2)
            best = max(best, _PEAK_SIZE**2 * _PEAK_STEPS * chains * 8 / ms / 1e6)
    return best


def race(runs, seconds):
    """Time each (run, device) of a mapping in turn, for some rounds, and keep its best median.

    The machine's speed drifts over seconds, so only times taken side by side make a ratio.
    """
    rounds = [
        {name: time_ms(*entry, seconds / _ROUNDS) for name, entry in runs.items()}
        for _ in range(_ROUNDS)
    ]
    return {name: min(times[name] for times in rounds) for name in runs}
