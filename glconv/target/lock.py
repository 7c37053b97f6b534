"""The lock that gives a device to one thread at a time, and that Ctrl-C cannot leave held.

Python raises KeyboardInterrupt at the start of any Python function, before its first `try`, so an
`__exit__` written in Python can be skipped whole. The one here is `io.IOBase`'s, which is written
in C and calls `self.close()`. That closes a generator, which is waiting inside its `try` already.
"""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Generator
from typing import Protocol

from glconv.errors import DeviceError
from glconv.target.forks import refuse_if_forked


class Switch(Protocol):
    """Moves a thread to a device's context, for an API that has a current context."""

    def enter(self) -> None: ...

    def leave(self) -> None:
        """Undo `enter`, even if it was cut short. A second call must do no harm."""


class _Thread(threading.local):
    innermost: DeviceLock | None = None
    """The lock that this thread took last and still holds."""


_thread = _Thread()


class DeviceLock(io.IOBase):
    """Inside `with lock`, one thread has the device. Such blocks may nest, also across devices.

    `new_switch` is called whenever a thread comes to this device from elsewhere.
    """

    def __init__(self, new_switch: Callable[[], Switch] | None = None) -> None:
        self.is_closed = False
        """Whether the device is gone, so that taking the lock is an error."""
        self._new_switch = new_switch
        self._lock = threading.RLock()
        self._is_held = False

    def __enter__(self) -> None:  # type: ignore[override]
        refuse_if_forked()
        hold = self._hold()
        try:
            next(hold)
            self.close = hold.close  # type: ignore[method-assign]
        except BaseException:
            hold.close()
            raise

    def _hold(self) -> Generator[None, None, None]:
        with self._lock:
            if self.is_closed:
                raise DeviceError("the device is closed, and its tensors are gone")
            outer, was_held, close_outer = _thread.innermost, self._is_held, self.close
            switch = self._new_switch() if self._new_switch and outer is not self else None
            try:
                _thread.innermost, self._is_held = self, True
                if switch:
                    switch.enter()
                yield
            finally:
                _thread.innermost, self._is_held = outer, was_held
                self.close = close_outer  # type: ignore[method-assign]
                if switch:
                    try:
                        switch.leave()
                    except BaseException:
                        switch.leave()  # or no other thread could have the context
                        raise

    def close_device(self, release: Callable[[], object]) -> None:
        """Wait for the other threads, refuse all later use, and call `release`."""
        refuse_if_forked()
        with self._lock:
            if self._is_held:
                raise DeviceError("a device cannot be closed inside `with device.current`")
            self.is_closed = True
            release()
