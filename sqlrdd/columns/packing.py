"""Lays out an object that holds arrays as one block of bytes, which another process can use without copying it."""

from __future__ import annotations

import io
import itertools
import pickle
import struct
from typing import Any

import numpy as np
import pyarrow as pa

from sqlrdd.kernels.memory import BYTES, Array

_ALIGNMENT = 16
_TRAILER = struct.Struct("<Q")
_BLOCK = pickle.PickleBuffer(bytearray())
"""Stands for the block itself, which is handed to the unpickler from outside."""


def pack(value: object) -> list[Any]:
    """Buffers to write back to back: the arrays, a pickle with their places, and where that starts."""
    buffers: list[Any] = []
    size = 0

    def placed(array: Array) -> tuple[Any, ...]:
        nonlocal size
        place = _BLOCK, array.dtype.str, len(array), size
        buffers.append(array.view(BYTES))
        if padding := -array.nbytes % _ALIGNMENT:
            buffers.append(bytes(padding))
        size += array.nbytes + padding
        return np.frombuffer, place

    pickler = pickle.Pickler(structure := io.BytesIO(), 5, buffer_callback=lambda buffer: buffer is not _BLOCK)
    pickler.dispatch_table = {np.ndarray: placed, pa.Buffer: _as_array, pa.ResizableBuffer: _as_array}
    pickler.dump(value)
    return [*buffers, structure.getvalue() + _TRAILER.pack(size)]


def _as_array(buffer: Any) -> tuple[Any, ...]:
    return pa.py_buffer, (np.frombuffer(buffer, BYTES),)


def unpack(block: memoryview) -> Any:
    """The arrays of the result are read-only views of `block`."""
    [start] = _TRAILER.unpack_from(block, len(block) - _TRAILER.size)
    return pickle.loads(block[start:], buffers=itertools.repeat(block))
