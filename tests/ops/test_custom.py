"""Kernels whose GLSL a user writes."""

import numpy as np
import pytest

import glconv
from glconv.testing import assert_matches_reference
from tests.support import assert_close, normal

mirror_blend = glconv.kernel(
    """
    // Zoë's blend: ⟨text⟩ in a comment stays there \\
    float mirrored = read_x(n, c, h, x_shape3 - 1 - w);
    return mix(read_x(n, c, h, w), mirrored, read_share(c));
    """,
    wgsl="return mix(read_x(n, c, h, w), read_x(n, c, h, x_shape3 - 1 - w), read_share(c));",
    inputs=["x", "share"],
    reference=lambda x, share: x + (x[..., ::-1] - x) * share[:, None, None],
    name="mirror_blend",
)


def test_it_runs_and_compares_inside_a_network(gl_device):
    def network(x):
        y = glconv.conv2d(x, normal(6, 3, 3, 3), activation="relu")
        return glconv.max_pool2d(mirror_blend(y, normal(6)), 2)

    report = assert_matches_reference(
        glconv.compile(network, device=gl_device), normal(2, 3, 9, 12)
    )
    assert report.layers[1].operations == ("mirror_blend",)


def test_reads_outside_give_zero_and_the_shape_may_differ(gl_device):
    row_sums = glconv.kernel(
        """
        float total = 0.0;
        for (int j = -2; j < x_shape1 + 2; j++) total += read_x(i - 1, j);
        return total;
        """,
        wgsl="""
        var total = 0.0;
        for (var j = -2; j < x_shape1 + 2; j++) { total += read_x(i - 1, j); }
        return total;
        """,
        coordinates=["i"],
        shape=lambda x: (x[0] + 1,),
    )
    x = normal(6, 7)
    y = row_sums(glconv.tensor(x, layout="packed2x2", device=gl_device))
    assert_close(y, np.r_[0, x.sum(axis=1)], gl_device.profile.tolerance)


def test_it_gets_the_profiles_limits(gl_devices):
    ragged = glconv.kernel("float t = 0.0; for (int k = 0; k < w; k++) t += 1.0; return t;")
    assert ragged(normal(1, 1, 1, 3), device=gl_devices("webgl2")).ravel().tolist() == [0, 1, 2]
    with pytest.raises(glconv.LimitError, match="WebGL1 forbids"):
        ragged(normal(1, 1, 1, 3), device=gl_devices("webgl1"))
    with pytest.raises(glconv.PrecisionError, match="overflows"):
        glconv.kernel("return 1e6;")(normal(1, 1, 1, 3), device=gl_devices("webgl1-mobile"))


@pytest.mark.parametrize("profile", ["webgl2", "webgpu", "webgpu-f16"])
def test_a_loop_past_the_drivers_limit_is_right_or_refused(gl_devices, profile):
    device = gl_devices(profile)
    total = glconv.kernel(
        "float t = 0.0; for (int j = 0; j < x_shape0; j++) t += read_x(j); return t;",
        wgsl="var t = 0.0; for (var j = 0; j < x_shape0; j++) { t += read_x(j); } return t;",
        coordinates=["i"],
        shape=[5],
    )
    assert total(np.ones(16_000), device=device).tolist() == [16_000] * 5
    if "llvmpipe" in device.renderer:
        with pytest.raises(glconv.LimitError, match="65,535"):
            total(np.ones(70_000), device=device)
    else:
        assert total(np.ones(70_000), device=device).tolist() == [70_000] * 5


def test_mistakes_are_named(device):
    x = normal(1, 2, 3, 4)
    with pytest.raises(glconv.ShaderError, match=r"(?s)custom typo.*\| +return reed_x"):
        glconv.kernel("return reed_x(n, c, h, w);", name="typo")(x, device=device)
    with pytest.raises(glconv.ArgumentError, match="cannot be a name"):
        glconv.kernel("return 0.0;", inputs=["x) {} void main() {"])
    with pytest.raises(glconv.ArgumentError, match="coordinates"):
        mirror_blend(x[0], normal(2), device=device)
    with pytest.raises(glconv.ArgumentError, match="reference="):
        glconv.compile(glconv.kernel("return 0.0;"), shapes=[x.shape], device=device).compare(x)


def test_webgpu_needs_a_wgsl_body_that_compiles(gl_devices):
    x, device = normal(1, 2, 3, 4), gl_devices("webgpu")
    with pytest.raises(glconv.ArgumentError, match=r"kernel ones has no WGSL body.*wgsl="):
        glconv.kernel("return 1.0;", name="ones")(x, device=device)
    with pytest.raises(glconv.ShaderError, match=r"(?s)custom typo.*\| +return reed_x"):
        glconv.kernel("return 1.0;", wgsl="return reed_x(n, c, h, w);", name="typo")(
            x, device=device
        )
