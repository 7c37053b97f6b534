"""Refuses to use a graphics driver in a forked process, where its threads no longer exist."""

from __future__ import annotations

import os

from glconv.errors import DeviceError


class _Process:
    has_driver = False
    is_forked = False


def note_driver_started() -> None:
    _Process.has_driver = True


def is_forked() -> bool:
    """Whether this process was forked from one that had started a driver."""
    return _Process.is_forked


def refuse_if_forked() -> None:
    if _Process.is_forked:
        raise DeviceError(
            "this process was forked after the graphics driver had started, and the driver would "
            "hang in it: start workers with multiprocessing.get_context('spawn')"
        )


def _after_fork() -> None:
    _Process.is_forked = _Process.has_driver


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
