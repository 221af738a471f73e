"""Builds strings from other vectors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sqlrdd.errors.nested import too_much_text
from sqlrdd.kernels.memory import BYTES, INT64
from sqlrdd.kernels.vector import Strings

_MOST_BYTES = 1 << 32


def written(write: Callable[..., int], length: int, room: int, *arguments: Any) -> Strings:
    """Runs the kernel `write(offsets, data, length, *arguments)`, which returns the size of its `Writer`.

    `room` is a guess at that size. If it is too small, the kernel runs again.
    """
    offsets = np.zeros(length + 1, INT64)
    while (size := write(offsets, data := np.empty(room, BYTES), length, *arguments)) > room:
        if (room := size) > _MOST_BYTES:
            raise too_much_text()
    return Strings(offsets, data[:size])
