"""Times plans of open sizes against fixed ones: `python -m benchmarks.open_sizes --help`.

Each figure is the open plan's over that of a plan that was fixed at the same size. Both have the
form that ships, their inputs are on the device already, and their runs take turns.
"""

import argparse
import math
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import median
from time import perf_counter

import numpy as np

import glconv
from benchmarks.pages import networks
from benchmarks.peers import graphs
from benchmarks.tables import markdown
from glconv.search.timing import Stopwatch, runs_for

_SHARES = (0.25, 0.55, 1)
"""Of the values that the largest input has."""
_SHIPPED = glconv.Tuning(gpu=True)


def _weight(*shape):
    return np.random.default_rng(shape).normal(0, math.prod(shape[1:]) ** -0.5, shape)


def unet(x):
    def conv(x, outputs, stride=1):
        weight = _weight(outputs, x.shape[1], 3, 3)
        return glconv.conv2d(x, weight, padding=1, stride=stride, activation="relu")

    levels = [conv(x, 16)]
    for width in 32, 64, 128:
        levels.append(conv(conv(levels[-1], width, 2), width))
    y = levels.pop()
    for skip in reversed(levels):
        y = glconv.interpolate(y, skip.shape[2:], mode="bilinear")
        y = conv(glconv.concat([y, skip], 1), skip.shape[1])
    return conv(y, 3)


def encoder(x, heads=12):
    """Two layers of the kind that all-MiniLM-L6-v2 has six of."""

    def normed(y):
        centred = y - glconv.mean(y, -1, True)
        return centred / glconv.sqrt(glconv.mean(centred * centred, -1, True) + 1e-6)

    batch, length, width = x.shape
    for _ in range(2):
        all_three = glconv.linear(x, _weight(3 * width, width)).reshape(batch, length, 3, heads, -1)
        queries, keys, values = (all_three[:, :, n].transpose(0, 2, 1, 3) for n in range(3))
        y = glconv.softmax(queries @ keys.transpose(0, 1, 3, 2) / 6, -1) @ values
        y = y.transpose(0, 2, 1, 3).reshape(batch, length, width)
        x = normed(x + glconv.linear(y, _weight(width, width)))
        hidden = glconv.gelu(glconv.linear(x, _weight(4 * width, width)))
        x = normed(x + glconv.linear(hidden, _weight(width, 4 * width)))
    return x


def workloads(scale):
    """Each network, with its input's ranges."""
    side, batch = range(32, 256 * scale + 1), range(1, 4 * scale**2 + 1)
    return {
        "MobileNetV2, sides": (graphs.mobilenetv2(), (1, 3, side, side)),
        "EfficientNet-B0, batch": (networks.efficientnet_b0((1, 3, 96, 96)), (batch, 3, 96, 96)),
        "ResNet-18, sides": (graphs.resnet18(), (1, 3, side, side)),
        "U-Net, sides": (unet, (1, 3, side, side)),
        "encoder, length": (encoder, (scale, range(1, 128 * scale + 1), 384)),
    }


def _shape_at(ranges, share):
    power = 1 / sum(isinstance(size, range) for size in ranges)
    return tuple(math.ceil(x[-1] * share**power) if isinstance(x, range) else x for x in ranges)


def _second_run(watch):
    """The first also pays for the GPU's switch from the other plan's device."""
    watch.whole()
    return watch.whole()


def _run_ratio(models, shape, seconds):
    x = np.random.default_rng(0).random(shape, np.float32)
    watches = [Stopwatch(model, model.feeds([x])) for model in models]
    runs = runs_for(watches[1].whole(), seconds / 2)
    turns = [[_second_run(watch) for watch in watches] for _ in range(runs)]
    opened, fixed = map(median, zip(*turns, strict=True))
    return opened / fixed, fixed


def _export(source, profile, shape):
    """The seconds that it takes, and the programs of its plans."""
    with tempfile.TemporaryDirectory() as folder:
        start = perf_counter()
        exported = glconv.compile(source).export(folder, shapes=[shape], profiles=[profile])
        return perf_counter() - start, sum(variant.programs for variant in exported.variants)


def measure(source, ranges, devices, settings):
    def compiled(shape, device):
        return glconv.compile(source, shapes=[shape], device=device, tuning=_SHIPPED)

    row, opened = {}, compiled(ranges, devices[0])
    for share in _SHARES:
        shape = _shape_at(ranges, share)
        ratio, seconds = _run_ratio([opened, compiled(shape, devices[1])], shape, settings.seconds)
        row[f"run_at_{share:.0%}"] = ratio
    row["largest_ms"] = seconds * 1e3
    if settings.export:
        # Each has a new process, so that it finds no schedule in a cache.
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            export = partial(_export, source, devices[0].profile.name)
            fixed, own = pool.map(export, [_shape_at(ranges, 1), ranges])
        row |= {"export": own[0] / fixed[0], "programs": own[1] / fixed[1]}
    return row


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.open_sizes")
    parser.add_argument("--profile", action="append", help="by default webgl2 and webgpu")
    parser.add_argument("--only", default="", help="part of a workload's name")
    parser.add_argument("--scale", type=int, default=1, help="of the sides; 4 fills a GPU")
    parser.add_argument("--seconds", type=float, default=0.5, help="sampling time for each figure")
    parser.add_argument("--export", action="store_true", help="also compare exports")
    settings = parser.parse_args()
    for profile in settings.profile or ("webgl2", "webgpu"):
        # On one device, each plan's turn would push the other's memory out of the pool.
        with glconv.Device(profile) as device, glconv.Device(profile) as other:
            rows = [
                {"network": name, **measure(*workload, (device, other), settings)}
                for name, workload in workloads(settings.scale).items()
                if settings.only in name
            ]
            print(f"\n## {profile} on {device.renderer}\n\n{markdown(rows)}", flush=True)


if __name__ == "__main__":
    main()
