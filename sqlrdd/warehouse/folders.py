"""Paths, and which of the things in a folder are data."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from sqlrdd.errors import storage as errors
from sqlrdd.errors.general import unsupported


class StoredFile(NamedTuple):
    """`path` is relative to the table's folder."""

    path: str
    size: int
    modified_ns: int

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]


def local_path(text: str, base: str = "") -> str:
    """The absolute path that a user's path or `file:` URI names."""
    if not text or "\0" in text:
        raise errors.invalid_location(text)
    if uri := re.match(r"file:(?://(?:localhost)?)?(?=/(?!/))", text):
        text = text[uri.end() :]
    elif remote := re.match(r"[A-Za-z][\w+.-]*:/", text):
        raise unsupported(f"The file system of {remote[0]}/ paths")
    return os.path.abspath(os.path.join(base, text))


def joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def is_hidden(name: str) -> bool:
    return name[0] == "." or (name[0] == "_" and "=" not in name) or name.endswith("._COPYING_")


def visible_entries(folder: str) -> list[os.DirEntry[str]]:
    """None at all, if the folder is not there."""
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not is_hidden(entry.name)]
    except FileNotFoundError:
        return []


def list_files(root: str, folder: str, nested: bool = False) -> Iterator[StoredFile]:
    """The data files in `root/folder`; with `nested`, in its `key=value` folders too. Empty files are not data."""
    for entry in visible_entries(joined(root, folder)):
        if entry.is_dir():
            if nested and "=" in entry.name:
                yield from list_files(root, joined(folder, entry.name), nested)
            continue
        try:
            status = entry.stat()
        except FileNotFoundError:
            if entry.is_symlink():
                raise
            continue  # A commit has just moved it, and the log says so.
        if status.st_size:
            yield StoredFile(joined(folder, entry.name), status.st_size, status.st_mtime_ns)


def sync(path: str) -> None:
    """Make a file's contents, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove_if_empty(*folders: str) -> None:
    """Stops at the first that is not empty."""
    for folder in folders:
        try:
            os.rmdir(folder)
        except FileNotFoundError:
            continue
        except OSError:
            return
