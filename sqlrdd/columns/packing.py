"""Lays out an object that holds arrays as one block of bytes, which another process can use without copying it."""

from __future__ import annotations

import io
import pickle
import struct
from typing import Any

import numpy as np
import pyarrow as pa

_ALIGNMENT = 16
_ARROW = "arrow"
_HEADER = struct.Struct("<Q")


class _Packer(pickle.Pickler):
    """Pickles the structure, with each NumPy array and Arrow buffer replaced by its place among `buffers`."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.buffers: list[Any] = []
        self.size = 0

    def persistent_id(self, value: Any) -> tuple[str, int, int] | None:
        if type(value) is np.ndarray:
            place = value.dtype.str, len(value), self.size
        elif isinstance(value, pa.Buffer):
            place, value = (_ARROW, len(value), self.size), np.frombuffer(value, np.uint8)
        else:
            return None
        self.buffers.append(value.view(np.uint8))
        if padding := -value.nbytes % _ALIGNMENT:
            self.buffers.append(bytes(padding))
        self.size += value.nbytes + padding
        return place


class _Unpacker(pickle.Unpickler):
    def __init__(self, block: memoryview) -> None:
        super().__init__(io.BytesIO(block[_HEADER.unpack_from(block, len(block) - _HEADER.size)[0] :]))
        self.block = block

    def persistent_load(self, place: tuple[str, int, int]) -> Any:
        dtype, length, offset = place
        if dtype == _ARROW:
            return pa.py_buffer(self.block[offset : offset + length])
        return np.frombuffer(self.block, dtype, length, offset)


def pack(value: object) -> list[Any]:
    """Buffers to write back to back: the arrays, the structure, and where the structure starts."""
    packer = _Packer(structure := io.BytesIO())
    packer.dump(value)
    return [*packer.buffers, structure.getvalue() + _HEADER.pack(packer.size)]


def unpack(block: memoryview) -> Any:
    """The arrays of the result are read-only views of `block`."""
    return _Unpacker(block).load()
