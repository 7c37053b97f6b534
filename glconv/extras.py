"""Imports that need one of the package's extras."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from glconv.errors import MissingExtraError


def _install_command(extra: str) -> str:
    """glconv is on no package index, so the command names the extra's own packages."""
    from importlib import metadata  # noqa: PLC0415 - slow to import

    installed = next(iter(metadata.distributions(name="glconv")), None)
    entries = [entry.partition(";") for entry in (installed and installed.requires) or ()]
    packages = [f'"{name.strip()}"' for name, _, marker in entries if f'"{extra}"' in marker]
    in_a_clone = f'`pip install ".[{extra}]"` in a clone'
    return f"`pip install {' '.join(packages)}`, or {in_a_clone}" if packages else in_a_clone


@contextmanager
def requires(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into an error that gives the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs the package {error.name}, of glconv's extra {extra!r}: "
            f"run {_install_command(extra)}"
        ) from error
