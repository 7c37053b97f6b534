"""Memory stays bounded, and nothing that goes wrong spoils the next run."""

import gc
import weakref

import numpy as np
import pytest

import glconv
from glconv.testing import assert_matches_reference
from glconv.webgl.runtime import executor, programs, textures
from tests.support import assert_close, check, normal
from tests.webgl.test_profiles import small_network

X, WEIGHT = normal(2, 5, 8, 10), normal(6, 5, 3, 3)


@pytest.fixture
def own_device(pytestconfig):
    with glconv.Device(index=pytestconfig.getoption("gl_index")) as device:
        yield device


def next_gl_names(device):
    """The driver's own count: it names a new object by the lowest or the next free number."""
    with device.current:
        texture = device.runtime.gl.texture((1, 1), 4)
        return texture.glo, device.runtime.gl.framebuffer(texture).glo


def test_changing_weights_keep_the_count_of_gl_objects_flat(own_device):
    weight, x = WEIGHT.copy(), glconv.tensor(X, device=own_device)

    def calls(count):
        for _ in range(count):
            weight[0] += 1
            y = glconv.conv2d(X, weight, device=own_device)
            glconv.conv2d(x, glconv.tensor(weight, device=own_device))
        assert_close(y, glconv.reference.conv2d(X, weight))
        return (
            own_device.runtime.pool.count,
            own_device.runtime.programs.count,
            next_gl_names(own_device),
        )

    (*before, names), (*after, later_names) = calls(5), calls(1000)
    assert after == before
    assert max(np.subtract(later_names, names)) <= 1


@pytest.mark.long
def test_many_image_sizes_leave_little_held(own_device):
    images, most = np.ones((1, 1, 900, 900), np.float32), 0
    for size in range(700, 900):
        y = glconv.relu(
            glconv.tensor(images[..., :size, :size], layout="unpacked", device=own_device)
        )
        most = max(most, own_device.runtime.pool.nbytes)
    assert y.numpy().all()
    assert most < 512 * 2**20
    assert own_device.stats().programs <= 130


def test_dropped_tensors_models_and_devices_free_their_textures(own_device):
    x = glconv.tensor(normal(1, 8, 256, 256), device=own_device)
    model = glconv.compile(lambda x: glconv.conv2d(x, normal(64, 8, 3, 3)), device=own_device)
    y = model(x)
    assert own_device.stats().texture_bytes > 4 * (x.size + y.size)
    del x, y, model
    gc.collect()
    assert own_device.stats()[:2] == (0, 0)

    kept = glconv.tensor(X, device=own_device)
    own_device.close()
    assert own_device.stats()[:3] == (0, 0, 0)
    with pytest.raises(glconv.DeviceError, match="closed"):
        kept.numpy()

    dropped = glconv.Device()
    check(dropped, "relu", X)
    release, dropped = dropped.runtime._release, weakref.ref(dropped)
    gc.collect()
    assert dropped() is None
    assert not release.alive


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_run_after_a_poisoned_one_is_clean(gl_device, poison):
    model = glconv.compile(small_network, device=gl_device)
    clean = model(X)
    assert not np.isfinite(model(np.full_like(X, poison))[0]).any()
    glconv.conv2d(np.full_like(X, poison), WEIGHT, chunk=3, device=gl_device)
    np.testing.assert_array_equal(model(X)[0], clean[0])
    check(gl_device, "conv2d", X, WEIGHT, chunk=3)


@pytest.mark.parametrize("accident", [KeyboardInterrupt, RuntimeError])
@pytest.mark.parametrize("draws", range(6))
def test_a_run_after_an_interrupted_one_is_clean(own_device, monkeypatch, accident, draws):
    set_uniforms, left = programs.Program.set_uniforms, [draws]

    def render_or_fail(program, values):
        set_uniforms(program, values)
        render = program.render

        def once():
            program.render = render
            render()
            left[0] -= 1
            if left[0] < 0:
                raise accident

        program.render = once

    with monkeypatch.context() as patch:
        patch.setattr(programs.Program, "set_uniforms", render_or_fail)
        with pytest.raises(accident):
            glconv.conv2d(X, WEIGHT, 1.0, chunk=3, device=own_device)
    check(own_device, "conv2d", X, WEIGHT, 1.0, chunk=3)
    check(own_device, "relu", X)


def test_a_run_after_a_failed_allocation_is_clean(own_device, monkeypatch):
    model = glconv.compile(small_network, device=own_device)
    model(X)
    held, create = own_device.stats(), textures.Texture.__init__
    with monkeypatch.context() as patch:
        # No driver can give a texture this wide.
        patch.setattr(
            textures.Texture, "__init__", lambda t, pool, spec: create(t, pool, (2**20, *spec[1:]))
        )
        with pytest.raises(glconv.DeviceError, match="allocating"):
            model(X)
    assert own_device.stats() == held
    assert_matches_reference(model, X)


class Parameter:
    """Behaves as a torch tensor that records gradients."""

    def __init__(self, array, is_attached=True):
        self.array, self.is_attached = array, is_attached

    def detach(self):
        return Parameter(self.array, is_attached=False)

    def __array__(self, dtype=None, copy=None):
        if self.is_attached:
            raise RuntimeError("cannot convert a tensor that requires grad")
        return self.array


def _read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


@pytest.mark.parametrize("shape", [(2, 5, 8, 10), (1, 5, 120, 130)], ids=["small", "large"])
@pytest.mark.parametrize(
    "change",
    [
        *(lambda a, kind=kind: a.astype(kind) for kind in ("f8", "f2", "i8", "u1", ">f4", ">i2")),
        np.asfortranarray,
        lambda a: np.flip(np.flip(a).copy()),
        lambda a: np.repeat(a, 2, -1)[..., ::2],
        _read_only,
        np.ndarray.tolist,
        Parameter,
    ],
)
def test_arrays_as_people_have_them(device, shape, change):
    x, weight = (np.round(abs(a) * 9) for a in (normal(*shape), WEIGHT))
    wanted = glconv.conv2d(x, weight, device=device)
    np.testing.assert_array_equal(glconv.conv2d(change(x), change(weight), device=device), wanted)
    model = glconv.compile(lambda x: glconv.conv2d(x, change(weight)), device=device)
    assert_close(model(change(x)), wanted, 1e-6)
    np.testing.assert_array_equal(glconv.tensor(change(x), device=device), x)


def test_an_empty_batch(gl_device):
    assert check(gl_device, "conv2d", X[:0], WEIGHT, activation="relu").shape == (0, 6, 6, 8)
    y, scores = glconv.compile(small_network, device=gl_device)(
        glconv.tensor(X[:0], device=gl_device)
    )
    assert (y.numpy().shape, scores.numpy().shape) == ((0, 6, 8, 10), (0, 6))
    empty = np.zeros((0, 6, 6, 8))
    assert not check(gl_device, "conv2d_grad_filter", X[:0], WEIGHT.shape, empty).any()


def test_results_are_the_callers_own(device):
    x = X.copy()
    resident = glconv.tensor(x, layout="rows", device=device)
    x[:] = 0
    resident.numpy()[:] = 1
    np.testing.assert_array_equal(resident.numpy(), X)
    first, second = (glconv.multiply(resident, factor) for factor in (2, 3))
    np.testing.assert_array_equal([first, second], [X * 2, X * 3])


@pytest.mark.parametrize("profile", ["webgl2-mobile", "webgl1-mobile"])
def test_a_4k_frame_has_no_seams(gl_devices, profile):
    wide, narrow = normal(8, 3, 3, 1) / 3, normal(3, 8, 3, 1) / 5

    def network(x, ops=glconv):
        hidden = ops.conv2d(x, wide, padding="same", activation="relu")
        return ops.conv2d(hidden, narrow, padding="same", add_to=x)

    # The filters are upright, so each column is a picture of its own, and a few stand for all.
    columns = normal(1, 3, 2160, 15)
    frame = np.tile(columns, 256)
    model = glconv.compile(network, shapes=[frame.shape], device=gl_devices(profile))
    assert profile == "webgl2-mobile" or model.plan.layers[0].result.layout.parts > 1
    y = model(frame)
    assert_close(y[..., :15], network(columns, glconv.reference), 2e-2)
    assert np.abs(y - np.tile(y[..., :15], 256)).max() < 1e-2
    quarter = glconv.compile(network, shapes=[(1, 3, 1080, 1920)], device=profile).plan
    assert model.plan.texture_bytes < 4.2 * quarter.texture_bytes


def test_a_torch_tensor_of_bfloat16_is_widened_first(device):
    class Brain(Parameter):
        dtype = "torch.bfloat16"

        def detach(self):
            return self

        def float(self):
            return Parameter(self.array, is_attached=False)

    np.testing.assert_array_equal(glconv.relu(Brain(X), device=device), np.maximum(X, 0))


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("is_gpu", [False, True])
def test_software_gets_a_large_plan_one_draw_at_a_time(monkeypatch, is_large, is_gpu):
    """Otherwise llvmpipe keeps the run's memory, which `compare` needs for its reference."""
    monkeypatch.setattr(executor, "_MOST_QUEUED_BYTES", 0 if is_large else 2**30)
    monkeypatch.setattr(executor, "is_gpu", lambda _: is_gpu)
    waits = []
    with glconv.Device("webgl2") as device:
        model = glconv.compile(lambda x: glconv.softmax(x @ x), device=device)
        monkeypatch.setattr(device.runtime.gl, "finish", lambda: waits.append(1))
        model(np.ones((5, 5)))
        assert len(waits) == (len(model.plan.passes) if is_large and not is_gpu else 0)
