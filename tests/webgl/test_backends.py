"""Contexts: back ends, several devices, threads, forks and other libraries' GL."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import glconv
from glconv.testing import assert_matches_reference
from glconv.webgl.runtime import contexts
from tests.support import check, normal
from tests.webgl.test_profiles import small_network


def run_python(code, launcher=()):
    """In a process of its own, as a process can use only one of EGL and OSMesa."""
    prelude = "import os, glconv, pytest\nfrom tests.support import check, normal\n"
    command = [*launcher, sys.executable, "-c", prelude + textwrap.dedent(code)]
    root = Path(__file__).parents[2]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_osmesa_runs_every_profile():
    output = run_python("""
        from tests.webgl.test_profiles import small_network
        devices = [glconv.Device(name, backend="osmesa") for name in glconv.PROFILES]
        for device in devices:
            model = glconv.compile(small_network, device=device)
            print(device.backend, model.compare(normal(2, 5, 8, 10)).ok)
        devices[0].close()
        check(devices[1], "relu", normal(3))
        with pytest.raises(glconv.DeviceError, match="uses osmesa already"):
            glconv.Device(backend="egl")
    """)
    assert output.split() == ["osmesa", "True"] * len(glconv.PROFILES)


def test_the_native_back_end_with_x11_standing_in_for_macos_and_windows():
    code = """
        import moderngl
        from concurrent.futures import ThreadPoolExecutor
        theirs = moderngl.create_context(standalone=True)
        canvas = theirs.simple_framebuffer((2, 2))
        canvas.use()
        first, second, third = (glconv.Device(backend="native") for _ in range(3))
        with first.current, second.current:
            check(first, "conv2d", normal(2, 3, 6, 7), normal(5, 3, 3, 3))
            third.close()
            check(second, "tanh", normal(5))
            check(glconv.Device(backend="egl"), "tanh", normal(5))
        ThreadPoolExecutor().submit(check, second, "relu", normal(5)).result()
        first.close()
        canvas.clear(0, 1, 0, 1)
        print(second.backend, list(canvas.read()[:3]), theirs.error)
    """
    assert run_python(code, ["xvfb-run", "-a"]).strip() == "native [0, 255, 0] GL_NO_ERROR"


@pytest.mark.parametrize("profile", glconv.PROFILES)
def test_the_desktop_dialect(profile, pytestconfig):
    with glconv.Device(
        profile, desktop_glsl=True, index=pytestconfig.getoption("gl_index")
    ) as device:
        assert_matches_reference(glconv.compile(small_network, device=device), normal(2, 5, 8, 10))
        broken = glconv.kernel("return nothing;")
        with pytest.raises(glconv.ShaderError, match="#version 330 core"):
            broken(normal(1, 1, 2, 2), device=device)


def test_without_a_context_the_error_says_what_it_tried_and_what_to_install(monkeypatch):
    def missing(index):
        raise OSError("no such library")

    monkeypatch.setattr(contexts, "_BACKENDS", dict.fromkeys(contexts._BACKENDS, missing))
    monkeypatch.setattr(contexts._Process, "backend", None)
    with pytest.raises(glconv.DeviceError, match=r"(?s)egl.*no such library.*libegl1.*libosmesa6"):
        glconv.Device()
    assert glconv.compile(small_network, shapes=[(1, 5, 8, 8)], device="webgl1").plan.passes


def test_a_gpu_that_does_not_exist():
    with pytest.raises(glconv.DeviceError, match="egl device 99"):
        glconv.Device(index=99)


def test_threads_share_devices(gl_devices):
    devices = [gl_devices("webgl2"), gl_devices("webgl1-mobile")]
    models = [glconv.compile(small_network, device=device) for device in devices]

    def work(seed):
        x = normal(1, 5, 8, 6 + 2 * (seed % 2), seed=seed)
        check(devices[seed % 3 % 2], "conv2d", x, normal(3, 5, 2, 2, seed=seed))
        return models[seed % 5 % 2].compare(x).ok

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(60)))


def test_a_forked_child_gets_an_error_and_a_spawned_one_works():
    output = run_python("""
        import multiprocessing
        x = glconv.tensor(normal(3))
        if (child := os.fork()) == 0:
            for call in x.numpy, glconv.Device, lambda: glconv.relu([1.0]), x.device.finish:
                with pytest.raises(glconv.DeviceError, match="forked.*spawn"):
                    call()
            del x
            os._exit(7)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), x.numpy().shape)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(glconv.relu, ([-1, 2],)))
    """)
    assert output.splitlines() == ["7 (3,)", "[0. 2.]"]


def test_another_librarys_context_is_left_current_and_untouched():
    output = run_python("""
        import moderngl
        theirs = moderngl.create_context(standalone=True, backend="egl")
        canvas = theirs.simple_framebuffer((2, 2))
        canvas.use()
        canvas.clear(1, 0, 0, 1)
        theirs.enable(moderngl.BLEND | moderngl.CULL_FACE)
        with glconv.Device() as device:
            check(device, "conv2d", normal(1, 3, 6, 7), normal(4, 3, 3, 3))
            canvas.clear(0, 1, 0, 1)
            check(device, "relu", normal(5))
        print(list(canvas.read()[:3]), theirs.error, moderngl.get_context() is theirs)
    """)
    assert output.strip() == "[0, 255, 0] GL_NO_ERROR True"


def test_a_device_may_be_used_while_another_is_held(gl_devices):
    first, second = gl_devices("webgl2"), gl_devices("webgl1")
    with first.current:
        check(second, "relu", normal(5))
        with second.current:
            check(first, "tanh", normal(5))
            check(second, "tanh", normal(5))
        check(first, "relu", normal(5))
