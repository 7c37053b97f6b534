"""Starts Firefox or WebKit on a page, with an empty home and a display that nobody sees.

They are the system's own builds, which Playwright cannot drive.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from glconv.errors import DeviceError

SCREEN = (1280, 960)

_FIREFOX_PREFERENCES: dict[str, bool | int | str] = {
    # Software drivers are on its lists of blocked ones.
    "webgl.force-enabled": True,
    "dom.webgpu.enabled": True,
    "gfx.webgpu.ignore-blocklist": True,
    # Nobody is there to click.
    "media.autoplay.default": 0,
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "dom.max_script_run_time": 0,
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "termsofuse.bypassNotification": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    # Its own requests go to the page's server as their proxy, which refuses them.
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.trr.mode": 5,
    "network.dns.disablePrefetch": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


@dataclass(frozen=True)
class Started:
    process: subprocess.Popen[bytes]
    display: str | None
    """The name of its X display, on Linux."""


@contextmanager
def start(engine: str, url: str) -> Iterator[Started]:
    """Open `url`, which is on this machine, in "firefox" or "webkit"."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        port = urlsplit(url).port or 80
        command = _firefox(home, port) if engine == "firefox" else _webkit(port)
        display = stack.enter_context(_display()) if sys.platform == "linux" else None
        environment = _environment(home, display) if display else None
        process = _running([*command, url], env=environment, stdout=subprocess.DEVNULL)
        yield Started(stack.enter_context(process), display)


def _firefox(home: Path, port: int) -> list[str]:
    program = shutil.which("firefox") or shutil.which("firefox-esr")
    if not program:
        raise DeviceError(
            "cannot start Firefox: put `firefox` on PATH (Debian: apt install firefox-esr)"
        )
    ports = {"network.proxy.http_port": port, "network.proxy.ssl_port": port}
    with (home / "user.js").open("w") as file:
        for name, value in (_FIREFOX_PREFERENCES | ports).items():
            print(f'user_pref("{name}", {json.dumps(value)});', file=file)
    return [program, "--no-remote", "--profile", str(home)]


def _webkit(port: int) -> list[str]:
    programs = sorted(Path("/usr/lib").glob("*/webkit2gtk-4.*/MiniBrowser"))
    if not programs:
        raise DeviceError(
            "cannot start WebKit: it takes WebKitGTK's MiniBrowser, on Linux "
            "(Debian: apt install webkit2gtk-driver)"
        )
    return [
        str(programs[-1]),
        "--private",  # or it fetches, ahead of a page, what that page needed the last time
        "--autoplay-policy=allow",
        "--features=+AllowWebGLInWorkers",  # or an OffscreenCanvas has no WebGL
        f"--geometry={SCREEN[0]}x{SCREEN[1]}",
        f"--proxy=http://127.0.0.1:{port}",
        "--ignore-host=127.0.0.1",
    ]


def _environment(home: Path, display: str) -> dict[str, str]:
    """Keeps a browser away from the user's desktop and settings."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "WAYLAND_"))}
    return kept | {
        "HOME": str(home),
        "XDG_RUNTIME_DIR": str(home),
        "DISPLAY": display,
        "GDK_BACKEND": "x11",
        "NO_AT_BRIDGE": "1",
        "DBUS_SESSION_BUS_ADDRESS": "disabled:",
    }


@contextmanager
def _display() -> Iterator[str]:
    """A virtual display. Without one, neither browser has WebGL."""
    if not shutil.which("Xvfb"):
        raise DeviceError("Firefox and WebKit need `Xvfb` on PATH (Debian: apt install xvfb)")
    screen = f"{SCREEN[0]}x{SCREEN[1]}x24"
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", screen, "-nolisten", "tcp"]
    with _running(command, stdout=subprocess.PIPE) as server:
        number = server.stdout.readline().strip() if server.stdout else b""
        if not number:
            raise DeviceError("Xvfb did not start")
        yield f":{number.decode()}"


@contextmanager
def _running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """The process stays in our group, so that a signal which ends us ends it too."""
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
