"""Imports Triton, which torch's exporter would import anyway, in a way that is safe beside Mesa."""

from __future__ import annotations

import contextlib
import os
import sys


def import_apart_from_mesa() -> None:
    """Each has an LLVM of its own, and Mesa makes its symbols global when a GL context starts.

    Triton would then bind to those and crash the process, unless it is told to prefer its own.
    """
    if sys.platform != "linux":
        return
    flags = sys.getdlopenflags()
    sys.setdlopenflags(flags | getattr(os, "RTLD_DEEPBIND", 0))
    try:
        with contextlib.suppress(ImportError):  # only torch's builds for CUDA have it
            import triton  # noqa: F401, PLC0415
    finally:
        sys.setdlopenflags(flags)
