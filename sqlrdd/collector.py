"""Holds off Python's garbage collector while many objects are made that form no cycles."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 100_000  # Allocations.


@contextmanager
def without_collection() -> Iterator[None]:
    """It would search a growing plan or list of rows over and over."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@contextmanager
def with_rare_collections() -> Iterator[None]:
    """For work of any length. What outlives a few collections soon sets off a search of all that the process holds."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _RARELY:
        yield
        return
    gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
