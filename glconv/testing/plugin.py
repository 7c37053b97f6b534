"""The pytest plugin. It is active wherever glconv is installed."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import pytest

from glconv.engine.compare import Report
from glconv.engine.devices import Device
from glconv.engine.targets import as_profile
from glconv.errors import Error
from glconv.target.profile import Profile
from glconv.testing import assertions
from glconv.webgl.profiles import PROFILES, WebGlProfile

_PROFILES = pytest.StashKey[list[Profile]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("glconv")
    group.addoption(
        "--gl-profile",
        action="append",
        metavar="NAME",
        help="a profile for the gl_device fixture, or the path of a capability report; "
        f"repeat it or use commas for several (default, or all: {', '.join(PROFILES)}; "
        "webgpu runs only where it is named)",
    )
    group.addoption("--gl-backend", choices=["egl", "osmesa", "native"], help="the GL back end")
    group.addoption("--gl-index", type=int, default=0, help="the EGL device")


def pytest_configure(config: pytest.Config) -> None:
    names = ",".join(config.getoption("gl_profile") or ["all"]).replace(", ", ",").split(",")
    try:
        chosen = [p for n in names for p in (PROFILES.values() if n == "all" else [as_profile(n)])]
    except Error as error:
        raise pytest.UsageError(f"--gl-profile: {error}") from None
    config.stash[_PROFILES] = list(dict.fromkeys(chosen))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "gl_profile" in metafunc.fixturenames:
        profiles = metafunc.config.stash[_PROFILES]
        metafunc.parametrize("gl_profile", profiles, ids=[profile.name for profile in profiles])


@pytest.fixture(scope="session")
def gl_devices(pytestconfig: pytest.Config) -> Iterator[Callable[[Profile | str], Device]]:
    """A function that gives the session's device for a profile."""
    devices: dict[Profile, Device] = {}
    backend, index = pytestconfig.getoption("gl_backend"), pytestconfig.getoption("gl_index")

    def device_for(wanted: Profile | str) -> Device:
        profile = as_profile(wanted)
        if profile not in devices or devices[profile].current.is_closed:
            own_backend = backend if isinstance(profile, WebGlProfile) else None
            devices[profile] = Device(profile, backend=own_backend, index=index)
        return devices[profile]

    yield device_for
    for device in devices.values():
        device.close()


@pytest.fixture
def gl_device(gl_profile: Profile, gl_devices: Callable[[Profile], Device]) -> Device:
    """A device of each chosen profile in turn. Without a GL driver the test fails, never skips."""
    return gl_devices(gl_profile)


@pytest.fixture
def assert_matches_reference() -> Callable[..., Report]:
    """`glconv.testing.assert_matches_reference`."""
    return assertions.assert_matches_reference
