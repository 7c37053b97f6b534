"""Headless Chromium, and a private server through which it reads and writes files in memory."""

from __future__ import annotations

import mimetypes
import os
import secrets
import shutil
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from glconv.errors import DeviceError
from glconv.extras import requires

if TYPE_CHECKING:
    from playwright.sync_api import Browser, BrowserType

WEBGPU_FLAGS = (
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
)
"""These give Chromium WebGPU, and WebGL too, on its own software driver."""

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]
_ANGLE = ["--use-gl=angle", "--ignore-gpu-blocklist", "--enable-gpu", "--disable-gpu-watchdog"]
# Linux has Mesa's llvmpipe, as the emulator does. Elsewhere Chromium's own rasteriser serves.
_DRIVER = (
    ["--use-angle=gl-egl"]
    if sys.platform == "linux"
    else ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
)
_ENVIRONMENT = {"EGL_PLATFORM": "surfaceless", "LIBGL_ALWAYS_SOFTWARE": "1"}
_TYPES = mimetypes.MimeTypes().types_map[True]  # Python's own, whatever the system says


@contextmanager
def chromium(
    flags: Sequence[str] = (), environment: Mapping[str, str] | None = None
) -> Iterator[Browser]:
    """The `chromium` on PATH, or else Playwright's own, with WebGL on a software driver."""
    with requires("browser"):
        from playwright.sync_api import sync_playwright  # noqa: PLC0415

    with (
        sync_playwright() as playwright,
        launch(playwright.chromium, flags, environment) as browser,
    ):
        yield browser


def launch(
    kind: BrowserType, flags: Sequence[str] = (), environment: Mapping[str, str] | None = None
) -> Browser:
    """As `chromium`, where Playwright is running already. Of two like flags, the later counts."""
    from playwright.sync_api import Error  # noqa: PLC0415

    try:
        return kind.launch(
            executable_path=shutil.which("chromium"),
            args=[*_QUIET, *_ANGLE, *_DRIVER, *flags],
            env={**os.environ, **_ENVIRONMENT, **(environment or {})},
        )
    except Error as error:
        raise DeviceError(
            f"cannot start Chromium ({error.message.splitlines()[0]}): put `chromium` on "
            "PATH (Debian: apt install chromium), or run `playwright install chromium`"
        ) from error


@contextmanager
def serve(files: dict[str, bytes]) -> Iterator[str]:
    """The address of a folder of `files`, with an empty page. A page adds to them with PUT."""
    root = f"/{secrets.token_urlsafe()}/"  # other users of this machine can reach the port

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            name = urlsplit(self.path).path.removeprefix(root)
            self.answer(name, files.get(name) if name else b"<!doctype html>")

        def do_PUT(self) -> None:
            if is_ours := self.path.startswith(root):
                size = int(self.headers["Content-Length"])
                files[self.path.removeprefix(root)] = self.rfile.read(size)
            self.answer("", b"" if is_ours else None)

        def answer(self, name: str, body: bytes | None) -> None:
            suffix = PurePosixPath(name).suffix or ".html"
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Type", _TYPES.get(suffix, "application/octet-stream"))
            self.send_header("Content-Length", str(len(body or b"")))
            self.send_header("Cache-Control", "no-store")
            # An isolated page has the finest clock.
            self.send_header("Cross-Origin-Opener-Policy", "same-origin")
            self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, format: str, *arguments: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, request: Any, client_address: Any) -> None:
            if not isinstance(sys.exception(), ConnectionError):  # a page may close at any time
                super().handle_error(request, client_address)

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{root}"
        finally:
            server.shutdown()
