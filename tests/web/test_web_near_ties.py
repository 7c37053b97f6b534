"""Quantised models and detectors pass both checks when they are right, and fail when not."""

import copy

import numpy as np
import pytest
from onnx import numpy_helper

import glconv
from tests.onnx.models import parse
from tests.onnx.test_quantised import X, quantised  # noqa: F401 - a fixture
from tests.support import normal
from tests.web.test_web_selfcheck import assert_tells_apart

PROFILES = ["webgl2", "webgl2-mobile"]


def assert_both_checks_tell_apart(site, folder, profile, right, wrong, x):
    models = [glconv.compile(model, device=profile) for model in (right, wrong)]
    assert (report := models[0].compare(x)).ok, report
    assert_tells_apart(site, folder, *models, sample=x)
    variant = models[0].variant()
    variant.plan, variant.loaded = models[1].variant().plan, None
    assert not models[0].compare(x).ok


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.long(but="QDQ-")
def test_a_quantised_network(site, tmp_path, quantised, profile):  # noqa: F811
    _, right = quantised
    wrong = copy.deepcopy(right)
    weight = next(w for w in wrong.graph.initializer if w.name == "w_mix_quantized")
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight)[::-1], weight.name))
    assert_both_checks_tell_apart(site, tmp_path, profile, right, wrong, X)


SELECTIONS = {
    "top k": "best, order = TopK(flat, most)  y = Gather <axis = 1> (boxes, order)",
    "suppression": """
        chosen = NonMaxSuppression <center_point_box = 1> (boxes, scores, most, overlap)
        order = Gather <axis = 1> (chosen, third)  y = Gather <axis = 1> (boxes, order)""",
}


def detector(selection, weight):
    text = f"""main (float[1,4,20,30] x) => (y)
    <int64[3] rows = {{1,5,600}}, int64[2] parts = {{4,1}}, int64[1] most = {{60}},
     int64[1] all = {{600}}, float[1] overlap = {{0.9}}, int64 third = {{2}}> {{
        raw = Conv(x, w)  unit = Sigmoid(raw)  table = Reshape(unit, rows)
        sides, scores = Split <axis = 1> (table, parts)  flat = Reshape(scores, all)
        boxes = Transpose <perm = [0,2,1]> (sides)  {SELECTIONS[selection]} }}"""
    return parse(text, w=weight)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("selection", SELECTIONS)
def test_a_detector_whose_best_scores_nearly_tie(site, tmp_path, selection, profile):
    x, weight = normal(1, 4, 20, 30), normal(5, 4, 1, 1)
    weight[4] = np.reshape([1, 1e-8, 0, 0], (4, 1, 1))
    x[0, 0] = np.linspace(-9, 1, 600).reshape(20, 30)
    x[0, 0, -1, -4:] = 1  # four boxes tie in float32, and the reference tells them apart
    x[0, 1, -1, -4:] = 1, 2, 3, 4
    wrong = np.concatenate([weight[:4], -weight[4:]])
    right = detector(selection, weight)
    assert_both_checks_tell_apart(site, tmp_path, profile, right, detector(selection, wrong), x)
