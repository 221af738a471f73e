"""File mappings that hold no descriptor."""

from __future__ import annotations

import ctypes
import mmap
import os
from typing import BinaryIO

_MFD_CLOEXEC = 1

_libc = ctypes.CDLL(None, use_errno=True)


def map_file(path: str) -> memoryview:
    """The bytes of a file that nobody will change. They stay readable after it is deleted."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return map_descriptor(descriptor)
    finally:
        os.close(descriptor)


def map_descriptor(descriptor: int, writable: bool = False) -> memoryview:
    """The bytes that an open file has so far. What is written to them does not reach the file."""
    if not (size := os.lseek(descriptor, 0, os.SEEK_END)):
        return memoryview(b"")
    access = mmap.ACCESS_COPY if writable else mmap.ACCESS_READ
    return memoryview(mmap.mmap(descriptor, size, access=access, trackfd=False))


def memory_file() -> BinaryIO:
    """It has no name, and takes no room in /dev/shm. Some builds of Python lack `os.memfd_create`."""
    if (descriptor := _libc.memfd_create(b"sqlrdd", _MFD_CLOEXEC)) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return open(descriptor, "wb")
