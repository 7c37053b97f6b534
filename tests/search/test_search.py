"""The tuner's decisions are tested on a made-up clock, as real times would make them random."""

import numpy as np
import pytest

import glconv
from glconv import search
from glconv.schedule.tuning import Schedule
from glconv.search import timing, tuner
from tests.support import assert_close, normal

X = normal(1, 8, 20, 20)

VERSION_1 = """{
 "format": "glconv-tuning",
 "version": 1,
 "renderer": "llvmpipe",
 "gpu": false,
 "schedules": {
  "direct 1x1x8x20x20 to 1x1x12x20x20, 3x3 pad 1x1": {
   "block": [1, 1, 1, 2, 3],
   "unroll": [1, 3, 1],
   "split": 1,
   "literal": false
  }
 }
}
"""


def network(x):
    x = glconv.conv2d(x, normal(12, 8, 3, 3), padding=1, activation="relu")
    return glconv.depthwise_conv2d(x, normal(12, 1, 3, 3))


@pytest.fixture
def model(device):
    """It has run, so its `plan` is the form that the tuner times."""
    model = glconv.compile(network, shapes=[X.shape], device=device)
    model(X)
    return model


@pytest.fixture
def clock(monkeypatch, model):
    """Each job takes a second, or `seconds[job, schedule]`. The rest takes `overhead(plan)`."""

    class Clock:
        def __init__(self):
            self.seconds = {}
            self.overhead = lambda plan: 0

    made_up = Clock()

    class Stopwatch:
        def __init__(self, model, feeds):
            self.plan = model.plain_variant_for(feeds).plan

        def by_layer(self):
            times = np.zeros(len(self.plan.layers))
            for job, layers in tuner.layers_by_job(self.plan).items():
                times[layers] = made_up.seconds.get((job, self.plan.schedules[job][0]), 1)
            return times

        def whole(self):
            return self.by_layer().sum() + made_up.overhead(self.plan)

    monkeypatch.setattr(tuner, "Stopwatch", Stopwatch)
    return made_up


def in_use(plan):
    return {str(job): ranked[0] for job, ranked in plan.schedules.items()}


def test_timing_gives_each_layer_its_own_draws(gl_device, monkeypatch):
    model = glconv.compile(network, shapes=[X.shape], device=gl_device)
    ticks = iter(range(10**6))
    monkeypatch.setattr(timing, "perf_counter", lambda: next(ticks))
    found = search.time_model(model, X, runs=2)
    drawn = [layer for layer in model.plan.layers if layer.passes]
    assert [(x.name, x.draws, x.seconds) for x in found.layers] == [
        (layer.name, len(layer.passes), len(layer.passes)) for layer in drawn
    ]
    assert (found.runs, found.first_run, found.steady, found.draws) == (2, 1, 1, 1)


def test_every_job_belongs_to_a_layer(model):
    layers = tuner.layers_by_job(model.plan)
    assert layers.keys() == model.plan.schedules.keys()
    assert sorted(map(len, layers.values())) == [1, 1]


def test_the_fastest_candidate_is_kept_only_if_it_is_clearly_faster(model, clock):
    (dense, ranked), (depthwise, others) = model.plan.schedules.items()
    clock.seconds = {(dense, ranked[1]): 0.8, (dense, ranked[2]): 0.5, (dense, ranked[3]): 0.7}
    clock.seconds |= {(dense, ranked[4]): 0.1, (depthwise, others[1]): 0.95}
    rounds = []
    tuned = search.tune(model, X, candidates=3, on_progress=lambda *done: rounds.append(done))
    assert tuned.changes == (search.Change(dense, ranked[0], ranked[2], 0.5),)
    assert (tuned.before, tuned.after) == (2, 1.5)
    assert in_use(model.to(None, tuning=tuned.tuning).plan) == {
        str(dense): ranked[2],
        str(depthwise): others[0],
    }
    assert rounds == [(0, 4), (1, 4), (2, 4), (3, 4)]


def test_a_gain_that_the_whole_model_does_not_show_is_dropped(model, clock):
    (dense, ranked), _ = model.plan.schedules.items()
    clock.seconds = {(dense, ranked[1]): 0.5}
    clock.overhead = lambda plan: plan.schedules[dense][0] == ranked[1]
    tuned = search.tune(model, X, candidates=1)
    assert (tuned.changes, tuned.after) == ((), tuned.before)
    assert tuned.tuning.schedules == in_use(model.plan)


def test_a_really_tuned_model_gives_the_same_result(model, tmp_path):
    search.tune(model, X, candidates=2).tuning.save(tmp_path / "tuning.json")
    tuned = glconv.compile(network, device=model.device, tuning=tmp_path / "tuning.json")
    assert_close(tuned(X), model(X))
    assert in_use(tuned.plan) == glconv.Tuning.load(tmp_path / "tuning.json").schedules


def test_a_model_without_jobs_has_nothing_to_tune(device):
    tuned = search.tune(glconv.compile(lambda x: x, device=device), X)
    assert (tuned.changes, tuned.tuning.schedules) == ((), {})


def test_a_stored_version_1_file_still_loads_and_applies(model, tmp_path):
    (tmp_path / "tuning.json").write_text(VERSION_1)
    tuned = model.to(model.device, tuning=tmp_path / "tuning.json")
    ((job, schedule),) = tuned.tuning.schedules.items()
    assert schedule == Schedule((1, 1, 1, 2, 3), (1, 3, 1))
    assert in_use(tuned.plan)[job] == schedule != in_use(model.plan)[job]


def test_bad_counts_are_refused(model):
    with pytest.raises(glconv.ArgumentError, match="runs must be at least 1"):
        search.time_model(model, X, runs=0)
    with pytest.raises(glconv.ArgumentError, match="candidates must be at least 1"):
        search.tune(model, X, candidates=0)
