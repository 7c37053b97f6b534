"""Opens pages and runs scripts in Chromium, Firefox or WebKit, in the same way for all three.

The browser shows tab.html, which asks the server for commands and holds the page in a frame.
"""

from __future__ import annotations

import itertools
import json
import queue
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from glconv.errors import ArgumentError, DeviceError
from glconv.web import engines
from glconv.web.browser import chromium, serve

Engine = Literal["chromium", "firefox", "webkit"]
ENGINES: dict[Engine, str] = {"chromium": "Chromium", "firefox": "Firefox", "webkit": "WebKit"}

_COMMAND_WAIT_SECONDS = 5
"""A request for a command is answered after this long at most, so that no browser gives it up."""
_POLL_SECONDS = 0.005


class PageError(DeviceError):
    """A page's script threw."""


class _Files(dict[str, bytes]):
    """The served files. Asking for `.command` waits for the next command."""

    def __init__(self) -> None:
        super().__init__()
        self.commands: queue.Queue[bytes] = queue.Queue()
        self.prelude = ""
        """A script that every page runs before its own."""

    def get(self, name: str, default: Any = None) -> Any:
        if name == ".tab.html":
            return Path(__file__).with_name("tab.html").read_bytes()
        if name == ".empty.html":
            default = b"<!doctype html><body>"
        if name == ".command":
            with suppress(queue.Empty):
                return self.commands.get(timeout=_COMMAND_WAIT_SECONDS)
        contents = super().get(name, default)
        if self.prelude and contents and name.endswith(".html"):
            script = f"<script>{self.prelude}</script>".encode()
            return re.sub(rb"(?i)\A(<!doctype html>)?", lambda start: start[0] + script, contents)
        return contents


class Tab:
    """A browser with one page, and a server that gives that page `files`, by their paths.

    Example:
        with Tab("firefox") as tab:
            tab.files["sum.js"] = b"export const sum = (a, b) => a + b;"
            tab.open()
            tab.evaluate("async ([a, b]) => (await import('./sum.js')).sum(a, b)", [1, 2])
    """

    def __init__(self, engine: Engine, flags: Sequence[str] = (), seconds: float = 600) -> None:
        """`flags` are Chromium's. A command fails if it takes longer than `seconds`."""
        if engine not in ENGINES:
            raise ArgumentError(f"browser must be one of {list(ENGINES)}, not {engine!r}")
        self.engine, self.seconds = engine, seconds
        self.files = _Files()
        self._numbers = itertools.count()
        self._has_ended: Callable[[], bool]
        self._screenshot: Callable[[str | Path], object]
        with ExitStack() as stack:
            self.address = stack.enter_context(serve(self.files))
            url = self.address + ".tab.html"
            stack.enter_context(
                self._chromium(url, flags) if engine == "chromium" else self._other(url)
            )
            self._stack = stack.pop_all()

    def __enter__(self) -> Tab:
        return self

    def __exit__(self, *details: object) -> None:
        self._stack.close()

    def open(self, path: str = "", size: tuple[int, int] = (1024, 768)) -> None:
        """Load one of `files`, or an empty page, in a window of this width and height."""
        self._ask("open", path or ".empty.html", size)

    def evaluate(self, function: str, argument: Any = None) -> Any:
        """Call a JavaScript function in the page, and wait for its result. Both travel as JSON."""
        return self._ask("evaluate", function, json.dumps(argument))

    def screenshot(self, path: str | Path) -> None:
        """Save a picture of the browser. It needs Pillow, but for Chromium."""
        self._screenshot(path)

    def _ask(self, action: str, *values: Any) -> Any:
        number, deadline = next(self._numbers), time.monotonic() + self.seconds
        command = {"number": number, "action": action, "values": values}
        self.files.commands.put(json.dumps(command).encode())
        while (body := self.files.pop(f".answer-{number}", None)) is None:
            if self._has_ended():
                raise DeviceError(f"{ENGINES[self.engine]} ended before it gave an answer")
            if time.monotonic() > deadline:
                raise DeviceError(f"{ENGINES[self.engine]} gave no answer in {self.seconds} s")
            time.sleep(_POLL_SECONDS)
        answer = json.loads(body, object_hook=lambda o: float(o["$float"]) if "$float" in o else o)
        if "error" in answer:
            error = PageError(answer["error"])
            error.add_note(answer.get("stack", ""))
            raise error
        return answer.get("value")

    @contextmanager
    def _chromium(self, url: str, flags: Sequence[str]) -> Iterator[None]:
        # Playwright cannot share a thread with an event loop, such as a notebook's.
        with ThreadPoolExecutor(1) as thread:
            stack = ExitStack()

            def start() -> Any:
                browser = stack.enter_context(chromium(flags))
                width, height = engines.SCREEN
                page = browser.new_page(viewport={"width": width, "height": height})
                page.goto(url)
                return page

            try:
                page = thread.submit(start).result()
                # It fails when the page crashes or the browser ends, and only then.
                self._has_ended = _Watch(thread, lambda: page.wait_for_timeout(200)).has_failed
                self._screenshot = lambda path: thread.submit(page.screenshot, path=path).result()
                yield
            finally:
                thread.submit(stack.close).result()

    @contextmanager
    def _other(self, url: str) -> Iterator[None]:
        with engines.start(self.engine, url) as started:

            def screenshot(path: str | Path) -> None:
                from PIL import ImageGrab  # noqa: PLC0415

                ImageGrab.grab(xdisplay=started.display).save(path)

            self._has_ended = lambda: started.process.poll() is not None
            self._screenshot = screenshot
            yield


class _Watch:
    """Repeats a call on another thread for as long as it is asked whether that has failed."""

    def __init__(self, thread: ThreadPoolExecutor, call: Callable[[], None]) -> None:
        self._thread, self._call = thread, call
        self._latest = thread.submit(call)

    def has_failed(self) -> bool:
        if not self._latest.done():
            return False
        if self._latest.exception():
            return True
        self._latest = self._thread.submit(self._call)
        return False
