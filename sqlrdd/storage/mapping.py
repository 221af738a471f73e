"""File mappings that hold no descriptor. Python's `mmap` keeps one open for each, before 3.13."""

from __future__ import annotations

import ctypes
import mmap
import os
import sys
from typing import BinaryIO

_MFD_CLOEXEC = 1

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long)
_libc.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


class _Mapping(ctypes.Array[ctypes.c_ubyte]):
    """Unmapped when the last view of it goes. One type serves every size, since making a type is slow."""

    _type_ = ctypes.c_ubyte
    _length_ = sys.maxsize >> 8
    _unmap = _libc.munmap
    extent: tuple[int, int]

    def __del__(self) -> None:
        self._unmap(*self.extent)


def map_file(path: str) -> memoryview:
    """The bytes of a file that nobody will change. They stay readable after it is deleted."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return map_descriptor(descriptor)
    finally:
        os.close(descriptor)


def map_descriptor(descriptor: int, writable: bool = False) -> memoryview:
    """The bytes that an open file has so far. What is written to them does not reach the file."""
    size = os.lseek(descriptor, 0, os.SEEK_END)
    if not size:
        return memoryview(b"")
    access = (mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE) if writable else (mmap.PROT_READ, mmap.MAP_SHARED)
    address = _libc.mmap(None, size, *access, descriptor, 0)
    if address == -1:
        raise _last_error()
    mapping = _Mapping.from_address(address)
    mapping.extent = address, size
    view = memoryview(mapping).cast("B")[:size]
    return view if writable else view.toreadonly()


def memory_file() -> BinaryIO:
    """It has no name, and takes no room in /dev/shm. Some builds of Python lack `os.memfd_create`."""
    if (descriptor := _libc.memfd_create(b"sqlrdd", _MFD_CLOEXEC)) == -1:
        raise _last_error()
    return open(descriptor, "wb")


def _last_error() -> OSError:
    return OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
