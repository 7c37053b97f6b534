"""A second stage skips the room that its finds leave spare, and its results stay right."""

import numpy as np
import pytest

import glconv

RNG = np.random.default_rng(0)
IMAGE = RNG.normal(size=(1, 3, 40, 700)).astype("f4")
BOXES = np.array([[100 * n + 0.3, 2, 100 * n + 31, 33.7] for n in range(7)], "f4")
FILTERS = [RNG.normal(size=x).astype("f4") / 9 for x in ((32, 3, 3, 3), (34, 32, 3, 3))]
DENSE = RNG.normal(size=(34 * 5 * 7, 6)).astype("f4") / 20
GPU = glconv.Tuning(gpu=True)


def crops(image, scores):
    kept = glconv.nms(BOXES, scores, 0.5, score_threshold=0.5, max_boxes=7)
    boxes, angles = glconv.index_select(BOXES, 0, kept), scores[kept]
    return glconv.roi_align(image, [boxes], (10, 14), sampling_ratio=1, angles=angles)


def second_stage(x):
    x = glconv.relu(glconv.conv2d(x, FILTERS[0], padding=1))
    x = glconv.conv2d(x, FILTERS[1], padding=1)
    return glconv.max_pool2d(x, 2).reshape(-1, len(DENSE)) @ DENSE


def scores_for(finds):
    return np.where(np.arange(7) >= 7 - finds, np.linspace(0.6, 0.9, 7), 0).astype("f4")


def skipping_layers(model):
    """The main operation of each layer whose last pass reads the count."""
    plan = model.plan
    return [
        layer.operations[0]
        for layer in plan.layers
        if layer.spare and reads_count(plan.passes[layer.passes[-1]])
    ]


def reads_count(step):
    return any(name.startswith("count") for name, _ in step.inputs)


@pytest.mark.parametrize("is_winograd", [False, True])
def test_spare_images_are_skipped_whatever_an_earlier_run_left(
    is_winograd, target_device, monkeypatch
):
    if is_winograd:
        monkeypatch.setattr("glconv.webgl.kernels.winograd.is_worthwhile", lambda *_: True)
        monkeypatch.setattr("glconv.webgpu.kernels.winograd.both_ways.cost", lambda *_: 0)
    model = glconv.compile(lambda x, s: second_stage(crops(x, s)), device=target_device, tuning=GPU)
    model(IMAGE * np.nan, scores_for(7))
    for finds in (3, 0, 7, 1):
        report = model.compare(IMAGE, scores_for(finds))
        assert report.ok, report
        assert len(model(IMAGE, scores_for(finds))) == finds
    assert {"take", "conv", "pool", "matmul"} <= set(skipping_layers(model))
    steps = [
        x for x in model.plan.passes if x.description.startswith(("winograd-in", "winograd-p"))
    ]
    assert all(map(reads_count, steps)) and bool(steps) == is_winograd


def test_winograd_in_one_dispatch_skips_spare_images(gl_devices, monkeypatch):
    monkeypatch.setattr("glconv.webgpu.kernels.winograd.one_way.cost", lambda *_: 0)
    device = gl_devices("webgpu")
    model = glconv.compile(lambda x, s: second_stage(crops(x, s)), device=device, tuning=GPU)
    for finds in (7, 3, 0):
        assert model.compare(IMAGE, scores_for(finds)).ok
    steps = [x for x in model.plan.passes if x.description.startswith("winograd ")]
    assert steps and all(map(reads_count, steps))


def test_a_skipped_image_is_really_not_computed(target_device, monkeypatch):
    model = glconv.compile(lambda x, s: second_stage(crops(x, s)), device=target_device)
    monkeypatch.setattr("glconv.engine.compare._with_spares", lambda x, layers, _: layers[x.name])
    assert model.compare(IMAGE, scores_for(7)).ok
    assert not model.compare(-IMAGE, scores_for(2)).ok


def test_a_sum_over_the_finds_skips_too(gl_device):
    def total(image, scores):
        return glconv.sum(second_stage(crops(image, scores)), 0)

    model = glconv.compile(total, device=gl_device)
    assert model.compare(IMAGE, scores_for(2)).ok
    assert ("conv" in skipping_layers(model)) != model.profile.rounds_results


def test_what_another_reader_needs_whole_is_not_skipped(target_device):
    def both(images, scores):
        results = second_stage(images)
        finds = glconv.nms(BOXES, scores, 0.5, score_threshold=0.5, max_boxes=7).shape[0]
        return results[:finds], results

    model = glconv.compile(both, device=target_device)
    assert model.compare(RNG.normal(size=(7, 3, 10, 14)), scores_for(2)).ok
    assert not skipping_layers(model)
