"""The benchmarks' own logic, which decides what the manual claims."""

import random
from collections import defaultdict
from statistics import fmean

import numpy as np
import pytest

import glconv
from benchmarks import fit_timing
from benchmarks.pages import networks, tables
from benchmarks.pages.tflite_writer import to_tflite
from benchmarks.peers.graphs import nhwc
from glconv.webgpu import models
from tests.support import assert_close, normal

SHAPE = (1, 3, 8, 12)


def small_unet():
    return networks.unet(SHAPE, widths=(4, 8))


def row(name, **results):
    def result(milliseconds, output):
        return {"queued_ms": milliseconds, "first_ms": 1, "outputs": [[0, output]]}

    found = {f"{engine} webgpu": result(*figures) for engine, figures in results.items()}
    return tables.without_wrong_results({"name": name, "group": "full", "results": found})


def test_a_wrong_result_has_no_time():
    rows = [
        row("a", glconv=(1, 5), litert=(2, 5)),
        row("b", glconv=(1, 5), litert=(8, 5)),
        row("c", glconv=(1, 5), litert=(99, 5.1), ort=(3, 5)),
    ]
    assert "| full GPU, queued | litert webgpu | 2 | 4 | 2.00 (a) |" in tables.tables(rows)
    with pytest.raises(SystemExit, match="no peer gives glconv's result"):
        row("d", glconv=(1, 5), litert=(2, 6))


def test_litert_gets_the_same_network(tmp_path):
    proto, x = small_unet(), normal(*SHAPE)
    (path := tmp_path / "model.tflite").write_bytes(to_tflite(proto))
    assert_close(glconv.compile(path)(nhwc(x).copy()), nhwc(glconv.compile(proto)(x)))


def test_a_fit_predicts_its_samples_better(monkeypatch):
    monkeypatch.setattr(fit_timing, "dispatch_times", lambda plan, _: np.full(len(plan.passes), 30))
    generator, by_job = random.Random(0), defaultdict(list)
    for job, work, time in fit_timing.samples(small_unet(), SHAPE, generator):
        by_job[job].append((work, time))
    fitted = fit_timing.fit(models.H200, by_job, generator, 300)
    before, after = (fmean(fit_timing.faults(chip, by_job)[0]) for chip in (models.H200, fitted))
    assert after < before / 2
