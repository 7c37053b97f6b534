"""Compiled Python functions: fusion, reuse of textures and programs, and comparison."""

import dataclasses

import numpy as np
import pytest

import glconv
from glconv.testing import assert_matches_reference
from tests.support import assert_close, normal


def residual_network(x, blocks=4):
    for block in range(blocks):
        weight, mean = normal(12, 12, 3, 3, seed=block) / 10, normal(12, seed=block)
        y = glconv.batch_norm(glconv.conv2d(x, weight, padding=1), mean, mean**2 + 1, mean, mean)
        x = glconv.relu(y + x)
    return x


def test_batch_norm_residuals_and_activations_fuse(gl_device):
    x = normal(2, 12, 9, 14)
    model = glconv.compile(residual_network, shapes=[x.shape], device=gl_device)
    assert len(model.plan.passes) == 4
    assert len(assert_matches_reference(model, x).layers) == 4


def test_textures_and_programs_are_reused():
    def plan(blocks):
        return glconv.compile(lambda x: residual_network(x, blocks), shapes=[(1, 12, 16, 16)]).plan

    def scratch(plan):
        return sum(texture.data is None for texture in plan.textures)

    short, long = plan(4), plan(40)
    assert scratch(long) == scratch(short) == 4  # the two ports, and two that take turns
    assert len(long.programs) == len(short.programs) <= 2


def test_layers_of_different_sizes_share_a_program(device):
    def network(x):
        for inputs, outputs in (16, 32), (32, 48), (48, 64), (64, 40):
            x = glconv.conv2d(x, normal(outputs, inputs, 1, 1) / 6, activation="relu")
        return x

    x = normal(1, 16, 56, 56)
    model = glconv.compile(network, shapes=[x.shape], device=device)
    assert len(model.plan.programs) < len(model.plan.passes)
    assert_matches_reference(model, x)


def test_a_second_call_compiles_nothing_and_draws_only_the_passes(device):
    x = glconv.tensor(normal(1, 12, 9, 14), device=device)
    model = glconv.compile(residual_network, device=device)
    assert isinstance(model(x), glconv.Tensor)
    before = device.stats()
    model(x)
    assert device.stats() == before._replace(draws=before.draws + len(model.plan.passes))


def test_several_inputs_and_outputs(device):
    a, b = normal(2, 3), normal(3)
    model = glconv.compile(
        lambda a, b: {"sum": a + b, "same": a, "turned": a.transpose(), "fixed": np.ones(2)},
        shapes=[(None, 3), (3,)],
        device=device,
    )
    assert [(info.name, info.shape) for info in model.get_inputs()] == [
        ("a", [None, 3]),
        ("b", [3]),
    ]
    for result, wanted in zip(model(a, b=b), (a + b, a, a.T, [1, 1]), strict=True):
        assert_close(result, np.asarray(wanted))
    assert len(model.plan.passes) == 1
    assert [info.name for info in model.get_outputs()] == ["sum", "same", "turned", "fixed"]
    (turned,) = model.run(["turned"], {"b": b, "a": normal(5, 3)})
    assert turned.shape == (3, 5)


def test_a_new_size_reuses_the_weights(device):
    weight = normal(64, 64, 3, 3)
    model = glconv.compile(lambda x: glconv.conv2d(x, weight), device=device)
    model(normal(1, 64, 5, 5))
    before = device.stats().texture_bytes
    for size in range(6, 9):
        assert_matches_reference(model, normal(1, 64, 5, size))
    assert device.stats().texture_bytes <= before


def test_the_weights_of_a_compiled_function_are_its_own(device):
    x, weight = normal(1, 3, 5, 5), normal(2, 3, 3, 3)
    wanted = glconv.reference.conv2d(x, weight)
    model = glconv.compile(lambda x: glconv.conv2d(x, weight), shapes=[x.shape], device=device)
    weight[:] = 0
    assert_close(model(x), wanted)
    assert_close(model.to("webgl1")(x), wanted)
    assert model.compare(x).ok


def test_a_report_names_the_first_layer_that_diverges(device):
    x = normal(1, 12, 9, 14)
    model = glconv.compile(residual_network, shapes=[x.shape], device=device)
    variant, passes = model.variant(), list(model.plan.passes)
    passes[2] = dataclasses.replace(
        passes[2], source=passes[2].source.replace("vec4(0.0), x)", "vec4(0.1), x)")
    )
    variant.plan = dataclasses.replace(variant.plan, passes=tuple(passes))
    report = model.compare(x)
    assert not report.ok
    assert [layer.ok for layer in report.layers] == [True, True, False, False]
    assert report.first_divergence.absolute == pytest.approx(0.1)
    with pytest.raises(AssertionError, match="first layer that diverges is 'relu_3'"):
        assert_matches_reference(model, x)


def test_checks_and_exports_take_the_form_of_a_plan_that_ships(device, tmp_path):
    x = normal(1, 12, 9, 14)
    shipped = glconv.compile(residual_network, shapes=[x.shape], tuning=glconv.Tuning(gpu=True))
    model = glconv.compile(residual_network, device=device, tuning=glconv.Tuning(gpu=False))
    model(x)
    plain = model.plan
    assert plain.programs != shipped.plan.programs
    assert model.compare(x).ok and model.plan.programs == shipped.plan.programs
    model(glconv.tensor(x, device=device))
    assert model.plan is plain
    files = model.export(tmp_path / "a").files
    assert files == shipped.export(tmp_path / "b", profiles=["webgl2"]).files
    assert (tmp_path / "a/model.json").read_text() == (tmp_path / "b/model.json").read_text()


def test_an_export_is_for_desktops_and_phones_unless_a_device_was_chosen(tmp_path):
    def profiles(**options):
        model = glconv.compile(glconv.relu, shapes=[(3,)], **options)
        return [variant.profile for variant in model.export(tmp_path).variants]

    assert profiles() == ["webgpu", "webgl2", "webgl2-mobile-f32"]
    assert profiles(device="webgl2") == ["webgl2"]
