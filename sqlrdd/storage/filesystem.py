"""The one way to files. A path's scheme chooses its file system, whose library is imported at first use."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any

from sqlrdd.errors import storage as errors
from sqlrdd.errors import stores
from sqlrdd.storage import local
from sqlrdd.storage.base import FileSystem, Lister, Status, Version, copy_between

REQUESTS_AT_ONCE = 16

_SCHEMES = {"s3": "s3", "s3a": "s3", "s3n": "s3", "hdfs": "hdfs", "gs": "gs"}
_LOCAL = local.LocalFiles()


def absolute(text: str, base: str = "") -> str:
    """The one spelling of the place that a user's path or URL names."""
    if not text or "\0" in text:
        raise errors.invalid_location(text)
    if uri := re.match(r"file:(?://(?:localhost)?)?(?=/(?!/))", text):
        text = text[uri.end() :]
    elif not re.match(r"[A-Za-z][\w+.-]*:/", text):
        text = os.path.join(base, text)
    if not (url := re.fullmatch(r"([A-Za-z][\w+.-]*):/(?:/([^/]*))?(.*)", text, re.DOTALL)):
        return os.path.abspath(text)
    if not (scheme := _SCHEMES.get(url[1].lower())):
        raise stores.unknown_file_system(url[1])
    if scheme == "s3" and re.match(r"[^/]*(@|:.*@)", f"{url[2]}{url[3]}"):  # A secret key may have a slash in it.
        raise stores.keys_in_url()
    if scheme != "hdfs" and not re.fullmatch(r"[\w.-]+", url[2] or "", re.ASCII):
        raise stores.no_bucket(url[1])
    return f"{scheme}://{url[2] or 'default'}{os.path.normpath('/' + url[3].lstrip('/')).rstrip('/')}"


def is_remote(path: str) -> bool:
    """Whether an absolute path is in a store, where nothing is renamed, and where a copy has a new time of change."""
    return path[:1] != "/" and "://" in path


def uri(path: str) -> str:
    return path if is_remote(path) else f"file:{path}"


def resolved(path: str) -> str:
    return path if is_remote(path) else os.path.realpath(path)


def _system(path: str) -> FileSystem:
    if not is_remote(path):
        return _LOCAL
    scheme, _, authority = path.split("/", 3)[:3]
    if _SCHEMES.get(scheme[:-1]) != "s3":
        from sqlrdd.storage.arrow import arrow_files

        return arrow_files(absolute(f"{scheme}//{authority}"))
    try:
        from sqlrdd.storage.s3 import bucket_files
    except ImportError as cause:
        raise stores.s3_needs_extra(cause) from None
    return bucket_files(authority)


def each[T, R](action: Callable[[T], R], items: Sequence[T], path: str) -> list[R]:
    """For work on files near `path`. A store takes long to answer, so it is asked several things at once."""
    if len(items) < 2 or not is_remote(path):
        return list(map(action, items))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
        return list(threads.map(action, items))


# Looking


def status(path: str) -> Status | None:
    return _system(path).status(path)


def exists(path: str) -> bool:
    return status(path) is not None


def entries(folder: str, prefix: str = "") -> list[Status]:
    """Those whose names start with `prefix`. None at all, if the folder is not there."""
    return _system(folder).entries(folder, prefix)


def lister(root: str) -> Lister:
    """`entries`, for many folders in `root` other than sqlrdd's own. A store lists them all at once."""
    return _system(root).lister(root)


# Reading


def read(path: str) -> bytes | None:
    try:
        return _system(path).read(path)
    except FileNotFoundError, NotADirectoryError:
        return None


def reader(path: str) -> IO[bytes]:
    return _system(path).reader(path)


def arrow_reader(versions: Sequence[Version]) -> Any:
    """A file that is in one of several places, and may move on to another."""
    return _system(versions[0].path).arrow_reader(versions)


# Writing


def writer(path: str) -> IO[bytes]:
    return _system(path).writer(path)


def arrow_writer(path: str) -> Any:
    return _system(path).arrow_writer(path)


def write(path: str, data: bytes) -> None:
    _system(path).write(path, data)


def write_new(path: str, data: bytes) -> bool:
    """Make the whole file appear at once, unless it exists. Gives whether it did. No other file has this `data`."""
    return _system(path).write_new(path, data)


def update(path: str, change: Callable[[bytes | None], bytes]) -> None:
    """Replace a small file at once. If another process replaces it first, `change` is called again."""
    _system(path).update(path, change)


def make_folder(path: str) -> None:
    _system(path).make_folder(path)


def copy(source: str, target: str) -> None:
    origin, destination = _system(source), _system(target)
    if origin is destination:
        origin.copy(source, target)
    else:
        copy_between(origin, source, destination, target)
    sync(target)


def move_files(moves: Sequence[tuple[str, str]]) -> None:
    """Those of the sources that are still there. At any time, each file is whole in at least one of its places."""
    near = [(source, target) for source, target in moves if _root(source) == _root(target)]
    for root in {_root(source) for source, _ in near}:
        _system(root).move_files([move for move in near if _root(move[0]) == root])
    for source, target in sorted(set(moves).difference(near)):
        if exists(source):
            copy(source, target)
            delete_files([source])


def rename(source: str, target: str) -> None:
    """Only on this machine. It is atomic, and replaces an empty folder."""
    os.replace(source, target)


def delete(path: str) -> None:
    """A file, or a folder with all that it holds, if it is there."""
    _system(path).delete(path)


def delete_files(paths: Iterable[str]) -> None:
    by_root: dict[str, list[str]] = {}
    for path in paths:
        by_root.setdefault(_root(path), []).append(path)
    for root, group in by_root.items():
        _system(root).delete_files(group)


def remove_if_empty(*folders: str) -> None:
    """Stops at the first that is not empty. In a store, a folder goes with its last file."""
    for folder in (each for each in folders if not is_remote(each)):
        try:
            os.rmdir(folder)
        except FileNotFoundError:
            continue
        except OSError:
            return


def check_movable(source: str, target: str) -> None:
    """Fail unless files can be moved both ways between two folders."""
    if is_remote(source) and is_remote(target):
        return
    if not is_remote(target) and not os.access(target, os.W_OK):
        raise PermissionError(0, "Permission denied", target)
    if is_remote(source) or is_remote(target) or os.stat(source).st_dev != os.stat(target).st_dev:
        raise OSError(0, "It is on another file system than its table, so it cannot be changed atomically", target)


def sync(path: str) -> None:
    """Make a file's contents, or a folder's list of names, survive a power cut. A store has seen to that."""
    if not is_remote(path):
        local.sync(path)


def lock(folder: str, wait: bool = True) -> AbstractContextManager[bool]:
    """Gives whether the lock is held: not if the folder has gone, or been replaced. It ends with its process.

    In a store it also ends if its process stalls, so there it only makes processes take turns.
    """
    return _system(folder).lock(folder, wait)


def _root(path: str) -> str:
    return "/".join(path.split("/", 3)[:3]) if is_remote(path) else "/"
