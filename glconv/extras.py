"""Imports that need one of the package's extras."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from glconv.errors import MissingExtraError


@contextmanager
def requires(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into an error that gives the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs the package {error.name}: run `pip install 'glconv[{extra}]'`, "
            f"or `pip install '.[{extra}]'` in a clone"
        ) from error
