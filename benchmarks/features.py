"""glconv against itself: algorithms, calls, gradients, profiles, other ops, and Python's share."""

from contextlib import suppress
from functools import partial
from statistics import median
from time import perf_counter

import glconv
from benchmarks.timing import race, time_ms
from benchmarks.workloads import checked, normal, workloads
from glconv.engine.tensors import run_plan
from glconv.ops.convolution import ALGORITHMS
from glconv.webgl.layout import plain_layout


def _entry(model, x):
    """For `race`: a checked model on a resident tensor."""
    return partial(checked(model, x), glconv.tensor(x, device=model.device)), model.device


def algorithms(settings):
    """Milliseconds for every algorithm that can run a layer."""
    device = glconv.Device(index=settings.index)
    for layer in workloads("layers", settings):
        runs = {}
        for name in ALGORITHMS:
            with suppress(glconv.ArgumentError):
                runs[name] = _entry(layer.compile(device, algorithm=name), layer.x)
        row = dict.fromkeys(ALGORITHMS) | race(runs, settings.seconds / 2)
        fastest = min(row[name] for name in runs if name != "auto")
        yield {"name": layer.name, **row, "auto_over_fastest": row["auto"] / fastest}


def calls(settings):
    """A layer as an op and from array to array, each over the compiled layer on a Tensor."""
    device = glconv.Device(index=settings.index)
    for layer in workloads("layers", settings):
        model = layer.compile(device)
        operands = [glconv.tensor(a, device=device) for a in (layer.x, layer.weight, layer.bias)]
        op = partial(glconv.conv2d, *operands, activation="relu", **layer.geometry)
        runs = {
            "compiled_ms": _entry(model, layer.x),
            "op": (op, device),
            "array_to_array": (partial(model, layer.x), device),
        }
        times = race(runs, settings.seconds / 2)
        compiled = times.pop("compiled_ms")
        yield {"name": layer.name, "compiled_ms": compiled} | {
            name: time / compiled for name, time in times.items()
        }


def reuse(settings):
    """What `packed2x2` gains by writing out the filter and fetching each texel once."""
    device = glconv.Device(index=settings.index)
    for layer in workloads("layers", settings):
        if layer.geometry["groups"] == 1:
            continue
        reusing = layer.compile(device, algorithm="packed2x2")
        rolled = {
            job: min(ranked, key=lambda s: s.unroll)
            for job, ranked in reusing.plan.schedules.items()
        }
        models = {"rolled": reusing.to(device, tuning=glconv.Tuning(rolled)), "reusing": reusing}
        ms = race(
            {label: _entry(model, layer.x) for label, model in models.items()}, settings.seconds
        )
        row = {"name": layer.name}
        for label, model in models.items():
            row[f"{label}_fetches"] = model.plan.passes[-1].fetches_per_output
            row[f"{label}_ms"] = ms[label]
        yield row | {"speed_up": ms["rolled"] / ms["reusing"]}


def gradients(settings):
    """Each as a multiple of the forward pass, all as calls on resident tensors."""
    device = glconv.Device(index=settings.index)
    for layer in workloads("layers", settings):
        x, weight = (glconv.tensor(a, device=device) for a in (layer.x, layer.weight))
        dy = glconv.tensor(glconv.conv2d(x, weight, **layer.geometry).numpy(), device=device)
        calls = {
            "forward_ms": partial(glconv.conv2d, x, weight),
            "grad_input": partial(glconv.conv2d_grad_input, x.shape, weight, dy),
            "grad_filter": partial(glconv.conv2d_grad_filter, x, weight.shape, dy),
            "transposed": partial(glconv.conv_transpose2d, dy, weight),
        }
        runs = {name: (partial(call, **layer.geometry), device) for name, call in calls.items()}
        times = race(runs, settings.seconds / 2)
        forward = times.pop("forward_ms")
        yield {"name": layer.name, "forward_ms": forward} | {
            n: t / forward for n, t in times.items()
        }


def profiles(settings):
    """Milliseconds on each profile, and the share of a half-float run that its checks take."""
    devices = {name: glconv.Device(name, index=settings.index) for name in glconv.PROFILES}
    for work in (*workloads("layers", settings), *workloads("networks", settings)):
        runs = {}
        for name, device in devices.items():
            model = work.compile(device)
            run = partial(
                run_plan, *model.load(model.feeds([glconv.tensor(work.x, device=device)]))
            )
            runs[name] = run, device
            if not device.profile.float32_targets:
                runs[f"{name} unchecked"] = partial(run, check=False), device
        ms = race(runs, settings.seconds / 2)
        shares = {
            f"{name}_checks_percent": 100 * (1 - ms[f"{name} unchecked"] / ms[name])
            for name in devices
            if f"{name} unchecked" in ms
        }
        yield {"name": work.name} | {name: ms[name] for name in devices} | shares


def _op_calls(height):
    """Every op that the other sections leave out, on 32 channels of `height` x 56."""
    image, vector, filters = (1, 32, height, 56), (32,), (32, 32, 3)
    plain = "relu relu6 leaky_relu elu sigmoid tanh silu hard_swish gelu softmax log_softmax mean"
    calls = {name: (getattr(glconv, name), [image]) for name in plain.split()}
    calls |= {name: (getattr(glconv, name), [image] * 2) for name in ("add", "multiply", "divide")}
    return calls | {
        "prelu": (glconv.prelu, [image, vector]),
        "batch_norm": (lambda x, m, v: glconv.batch_norm(x, m, v * v), [image, vector, vector]),
        "max_pool2d": (partial(glconv.max_pool2d, kernel_size=3, stride=2, padding=1), [image]),
        "avg_pool2d": (partial(glconv.avg_pool2d, kernel_size=2), [image]),
        "adaptive_avg_pool2d": (partial(glconv.adaptive_avg_pool2d, output_size=1), [image]),
        "concat": (lambda a, b: glconv.concat([a, b], 1), [image] * 2),
        "linear": (glconv.linear, [(height * 4, 256), (256, 256)]),
        "conv1d": (glconv.conv1d, [(1, 32, height * 56), filters]),
        "conv3d": (glconv.conv3d, [(1, 32, height // 4, 14, 16), (*filters, 3, 3)]),
        "im2col": (partial(glconv.im2col, kernel_size=3, padding=1), [image]),
        "col2im": (
            partial(glconv.col2im, output_size=image[2:], kernel_size=3, padding=1),
            [(1, 32 * 9, height * 56)],
        ),
    }


def ops(settings):
    """Milliseconds at a usual size and at ten times that."""
    device, rows = glconv.Device(index=settings.index), {}
    for label, height in ("usual", 56), ("tenfold", 560):
        for name, (call, shapes) in _op_calls(height).items():
            run = partial(call, *(glconv.tensor(normal(*s), device=device) for s in shapes))
            start = perf_counter()
            run()
            device.finish()
            row = rows.setdefault(name, {"name": name, "first_ms": (perf_counter() - start) * 1e3})
            row[f"{label}_ms"] = time_ms(run, device, settings.seconds / 2)
    return (row | {"growth": row["tenfold_ms"] / row["usual_ms"]} for row in rows.values())


def _microseconds(call, repeats=300):
    times = []
    for _ in range(repeats):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return median(times) * 1e6


def overhead(settings):
    """Microseconds of calls too small for their draws to count, and of packing beside a copy."""
    device = glconv.Device(index=settings.index)
    x, weight = (glconv.tensor(normal(4, 4, 1, 1), device=device) for _ in range(2))
    model = glconv.compile(lambda x: glconv.conv2d(x, weight), shapes=[x.shape], device=device)
    for name, call in {
        "conv2d": partial(glconv.conv2d, x, weight),
        "model": partial(model, x),
    }.items():
        with device.current:
            held = _microseconds(call)
        yield {"name": f"{name} on a Tensor", "us": held, "with_switch_us": _microseconds(call)}
    for shape in (1, 3, 224, 224), (1, 3, 1080, 1920):
        values, layout = normal(*shape), plain_layout(shape, device.profile.max_texture_size)
        packed = layout.pack(values)
        copy = _microseconds(values.copy, 20)
        for name, call in (
            ("pack", partial(layout.pack, values)),
            ("unpack", partial(layout.unpack, packed)),
        ):
            time = _microseconds(call, 20)
            yield {"name": f"{name} {shape}", "us": time, "over_copy": time / copy}
