"""The compiler fits a profile, and the emulator enforces it."""

import dataclasses
import json

import numpy as np
import pytest

import glconv
from glconv.engine.devices import LoadedPlan
from glconv.testing import assert_matches_reference, validate_shaders
from glconv.webgl.formats import BITS, FLOAT32
from tests.support import check, normal

MOBILE = ["webgl2-mobile", "webgl1-mobile"]


def small_network(x):
    x = glconv.conv2d(x, normal(18, 5, 3, 3) / 6, normal(18), padding=1, activation="relu")
    x = x + glconv.depthwise_conv2d(x, normal(18, 1, 3, 3) / 3, padding=1)
    x = glconv.conv_transpose2d(glconv.max_pool2d(x, 2), normal(18, 6, 2, 2) / 4, stride=2)
    return x, glconv.softmax(glconv.mean(x, (2, 3)))


def plan_for(profile):
    def layer(x):
        return glconv.conv2d(x, normal(16, 16, 3, 3), normal(16), algorithm="direct")

    return glconv.compile(layer, shapes=[(1, 16, 64, 66)], device=profile).plan


def with_pass(plan, **changes):
    return dataclasses.replace(plan, passes=(dataclasses.replace(plan.passes[0], **changes),))


def with_target(plan, **changes):
    textures, target = list(plan.textures), plan.passes[0].target
    textures[target] = dataclasses.replace(textures[target], **changes)
    return dataclasses.replace(plan, storage=tuple(textures))


def with_code(plan, declarations="", statement=""):
    changed = f"{declarations}\nvoid main() {{\n{statement}"
    return with_pass(plan, source=plan.passes[0].source.replace("void main() {", changed))


@pytest.mark.parametrize(
    ("profile", "spoil", "words"),
    [
        ("webgl2-mobile", lambda p: with_target(p, width=4097), "size limit is 4096"),
        (
            "webgl2-mobile",
            lambda p: with_target(p, format=FLOAT32),
            "cannot draw to format rgba32f",
        ),
        ("webgl1", lambda p: with_target(p, format=BITS), "no integer textures"),
        ("webgl1", lambda p: with_target(p, layers=2), "array texture"),
        (
            "webgl2-mobile",
            lambda p: with_pass(with_target(p, format=BITS), blend=True),
            "cannot blend",
        ),
        ("webgl2", lambda p: with_pass(p, inputs=(("x", p.passes[0].target),)), "feedback"),
        ("webgl2", lambda p: with_pass(p, region=(0, 0, 999, 2)), "outside its target"),
        ("webgl2", lambda p: with_pass(p, iterations=70_000), "65,535"),
        ("webgl1-mobile", lambda p: with_code(p, "uniform sampler2D more[7];"), "8 texture units"),
        ("webgl1-mobile", lambda p: with_code(p, "uniform mat4 more[17];"), "limit of 64"),
        (
            "webgl1",
            lambda p: with_code(p, "", "for (float i = 0.0; i < place.x; i++) {}"),
            "constants",
        ),
        ("webgl1", lambda p: with_code(p, "", "while (false) {}"), "while"),
        ("webgl1", lambda p: with_code(p, "#extension GL_EXT_draw_buffers : enable"), "extension"),
        (
            "webgl1",
            lambda p: with_pass(p, source=plan_for("webgl2").passes[0].source),
            "#version 100",
        ),
    ],
)
def test_each_limit_catches_a_wrong_plan(gl_devices, profile, spoil, words):
    plan = plan_for(profile)
    LoadedPlan(gl_devices(profile), plan)
    with pytest.raises(glconv.LimitError, match=words):
        LoadedPlan(gl_devices(profile), spoil(plan))


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"draw_buffers": 2}, "2 draw buffers"), ({"attachment_bytes": 32}, "limit of 32")],
)
def test_a_plan_for_a_larger_device_is_refused(gl_devices, changes, words):
    with pytest.raises(glconv.LimitError, match=words):
        LoadedPlan(gl_devices(glconv.PROFILES["webgl2"].derive(**changes)), plan_for("webgl2"))


@pytest.mark.parametrize("statement", ["int a = 5 % 2;", "texelFetch(x_texture, ivec2(0), 0);"])
def test_a_compile_error_shows_the_lines_and_the_layer(gl_devices, statement):
    spoiled = with_code(plan_for("webgl1"), "", statement)
    words = r"(?s)layer 'output' \(direct.*error.*\d+ \| " + statement[:5]
    with pytest.raises(glconv.ShaderError, match=words):
        LoadedPlan(gl_devices("webgl1"), spoiled)
    with pytest.raises(glconv.ShaderError, match="layer 'output'"):
        validate_shaders(spoiled)


def test_storage_has_the_profiles_precision(gl_device):
    y = check(gl_device, "conv2d", normal(1, 5, 9, 8), normal(6, 5, 3, 3))
    is_half = np.array_equal(y, y.astype(np.float16))
    assert is_half == (gl_device.profile.name in [*MOBILE, "webgpu-f16"])


@pytest.mark.parametrize("profile", MOBILE)
def test_half_floats_are_rounded_to_nearest(gl_devices, profile):
    x = 1 + abs(normal(4000))
    assert np.mean(glconv.relu(x, device=gl_devices(profile)) == x.astype(np.float16)) > 0.999


def test_results_leave_webgl1_mobile_as_bytes(gl_devices, monkeypatch):
    formats, read = [], glconv.webgl.runtime.textures.Texture.read
    monkeypatch.setattr(
        glconv.webgl.runtime.textures.Texture,
        "read",
        lambda t: (formats.append(t.format.name), read(t))[1],
    )
    check(gl_devices("webgl1-mobile"), "relu", normal(3, 5))
    assert formats == ["rgba8"]


@pytest.mark.parametrize("profile", MOBILE)
@pytest.mark.parametrize(
    ("scale", "words"), [(3e4, r"overflows.*\d{3},\d{3}"), (1e-7, "underflows.*e-0")]
)
def test_half_floats_never_fail_silently(gl_devices, profile, scale, words):
    def network(x):
        hidden = glconv.conv2d(x, normal(6, 5, 3, 3) * scale, activation="relu")
        return glconv.conv2d(hidden, normal(3, 6, 3, 3) / scale)

    x, device = normal(1, 5, 12, 13), gl_devices(profile)
    model = glconv.compile(network, device=device)
    with pytest.raises(glconv.PrecisionError, match=f"layer 'relu_1' {words}.*samples="):
        model(x)
    assert not model.compare(x).ok
    cured = glconv.compile(network, device=device, samples=[normal(1, 5, 9, 9, seed=1)])
    assert_matches_reference(cured, x)


@pytest.mark.parametrize("profile", MOBILE)
def test_one_large_value_anywhere_is_found(gl_devices, profile):
    for index in (0, 0, 0, 0), (1, 4, 36, 130), (0, 3, 20, 77):
        x = np.ones((2, 5, 37, 131), np.float32)
        x[index] = -7e4
        with pytest.raises(glconv.PrecisionError, match="70,0"):
            glconv.depthwise_conv2d(x, np.ones((5, 1, 1, 1)), device=gl_devices(profile))


@pytest.mark.parametrize("profile", MOBILE)
def test_zeros_infinities_and_large_partial_sums_are_no_fault(gl_devices, profile):
    check(gl_devices(profile), "relu", -np.ones(5))
    check(gl_devices(profile), "relu", np.float32([np.inf, 65504, 1]))
    x, signs = np.full((1, 40_000), 100.0), np.repeat([1.0, -0.98], 20_000)[None]
    check(gl_devices(profile), "linear", x, signs)


@pytest.mark.parametrize("profile", glconv.PROFILES)
@pytest.mark.long(but=r"webgl2\]|webgl1-mobile")
def test_tensors_fold_and_split_under_a_small_texture_limit(profile, gl_devices):
    x = normal(2, 5, 62, 74)
    device = gl_devices(glconv.PROFILES[profile].derive(max_texture_size=64))
    model = glconv.compile(small_network, shapes=[x.shape], device=device)
    assert min(layer.result.layout.parts for layer in model.plan.layers[:2]) > 2
    assert_matches_reference(model, x)


def test_split_weights_are_read_a_chunk_at_a_time(gl_devices):
    device = gl_devices(glconv.PROFILES["webgl1"].derive(max_texture_size=64, texture_units=8))
    check(device, "linear", normal(3, 1500), normal(70, 1500))


def test_a_reshape_is_exact_where_no_axis_divides_another(gl_devices):
    x = np.arange(4099 * 4111, dtype=np.int32).reshape(1, 4099, 4111) % 9973
    moved = glconv.compile(
        lambda x: glconv.relu(x).reshape(4111, 4099).transpose(), device=gl_devices("webgl1")
    )
    np.testing.assert_array_equal(moved(x), x.reshape(4111, 4099).T)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_loads_from_a_capability_report(tmp_path, encoding):
    phone = glconv.PROFILES["webgl2-mobile"].derive(name="Zoë's phone", draw_buffers=2)
    path = tmp_path / "Report.JSON"
    path.write_text(json.dumps({**dataclasses.asdict(phone), "renderer": "Mali"}), encoding)
    with glconv.Device(str(path)) as device:
        assert device.profile == phone
        assert_matches_reference(glconv.compile(small_network, device=device), normal(1, 5, 8, 6))


def test_bad_profiles_are_refused(tmp_path):
    path = tmp_path / "report.json"
    for text, words in ("{", "cannot read"), ('{"name": "x"}', "lacks webgl"), ("[]", "lacks"):
        path.write_text(text)
        with pytest.raises(glconv.ArgumentError, match=words):
            glconv.Profile.load(path)
    for changes, words in (
        ({"units": 3}, "texture_units"),
        ({"webgl": "2"}, "int"),
        ({"max_texture_size": 2}, "at least"),
    ):
        with pytest.raises(glconv.Error, match=words):
            glconv.PROFILES["webgl2"].derive(**changes)


@pytest.mark.parametrize("shape", [(1, 64, 2160, 3840), (32, 64, 224, 224), (1, 1, 6000, 8000)])
@pytest.mark.long(but="shape0")
def test_the_largest_tensors_have_exact_indices(gl_profile, shape):
    weight = normal(1, shape[1], 3, 3)

    def network(x):
        return glconv.conv2d(x, weight, padding=1), glconv.mean(glconv.max_pool2d(x, 2), (2, 3))

    plan = glconv.compile(network, shapes=[shape], device=gl_profile).plan
    assert plan.inputs[0].layout.parts > 1


def test_a_split_tensor_is_read_right_where_its_indices_are_large(device):
    x = np.arange(6000 * 3001, dtype=np.int32).reshape(1, 1, 6000, 3001) % 1009
    y = glconv.conv2d(x, [[[[1], [2]]]], device=device)
    np.testing.assert_array_equal(y, x[:, :, :-1] + 2 * x[:, :, 1:])
