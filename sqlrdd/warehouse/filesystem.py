"""The one way to the files: pyarrow.fs, and the two things that it lacks, locks and durability."""

from __future__ import annotations

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

from sqlrdd.errors import storage as errors
from sqlrdd.errors.general import unsupported


class Status(NamedTuple):
    name: str
    is_folder: bool
    size: int
    modified_ns: int


@cache
def _files() -> Any:
    from pyarrow import fs

    return fs.LocalFileSystem()


def absolute(text: str, base: str = "") -> str:
    """The path that a user's path or `file:` URI names."""
    if not text or "\0" in text:
        raise errors.invalid_location(text)
    if uri := re.match(r"file:(?://(?:localhost)?)?(?=/(?!/))", text):
        text = text[uri.end() :]
    elif remote := re.match(r"[A-Za-z][\w+.-]*:/", text):
        raise unsupported(f"The file system of {remote[0]}/ paths")
    return os.path.abspath(os.path.join(base, text))


def _status(info: Any) -> Status:
    return Status(info.base_name, not info.is_file, info.size or 0, info.mtime_ns)


def status(path: str) -> Status | None:
    info = _files().get_file_info(path)
    return None if info.mtime_ns is None else _status(info)


def exists(path: str) -> bool:
    return status(path) is not None


def entries(folder: str) -> list[Status]:
    """None at all, if the folder is not there."""
    from pyarrow.fs import FileSelector

    return list(map(_status, _files().get_file_info(FileSelector(folder, allow_not_found=True))))


def open_file(path: str) -> Any:
    return _files().open_input_file(path)


def read(path: str) -> bytes | None:
    try:
        with open_file(path) as file:
            return bytes(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return None


def create(path: str) -> Any:
    return _files().open_output_stream(path, compression=None, buffer_size=1 << 20)


def write(path: str, data: bytes) -> None:
    try:
        with create(path) as file:
            file.write(data)
    except OSError as cause:
        cause.filename = path
        raise
    sync(path)


def make_folder(path: str) -> None:
    _files().create_dir(path)


def move(source: str, target: str) -> None:
    """Atomic. It replaces a file, or an empty folder."""
    _files().move(source, target)


def copy(source: str, target: str) -> None:
    _files().copy_file(source, target)
    sync(target)


def delete(path: str) -> None:
    """A file, or a folder with all that it holds, if it is there."""
    if found := status(path):
        with suppress(FileNotFoundError):
            (_files().delete_dir if found.is_folder and not os.path.islink(path) else _files().delete_file)(path)


def remove_if_empty(*folders: str) -> None:
    """Stops at the first that is not empty."""
    for folder in folders:
        try:
            os.rmdir(folder)
        except FileNotFoundError:
            continue
        except OSError:
            return


def check_movable(source: str, target: str) -> None:
    """Fail unless files can be moved both ways between two folders."""
    if not os.access(target, os.W_OK):
        raise PermissionError(0, "Permission denied", target)
    if os.stat(source).st_dev != os.stat(target).st_dev:
        raise OSError(0, "It is on another file system than its table, so it cannot be changed atomically", target)


def sync(path: str) -> None:
    """Make a file's contents, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def lock(folder: str, wait: bool = True) -> Iterator[bool]:
    """Gives whether the lock is held: not if the folder has gone, or been replaced. It ends with its process."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        yield False
        return
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = os.path.samestat(os.fstat(descriptor), os.stat(folder))
        except (BlockingIOError, FileNotFoundError):
            held = False
        yield held
    finally:
        os.close(descriptor)
