"""HDFS and Google Cloud Storage, through Arrow's file systems. These have no locks and no conditional writes."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from typing import IO, Any

import pyarrow as pa
from pyarrow import fs

from sqlrdd.errors import storage as errors
from sqlrdd.storage.base import FileSystem, Status, Version


@cache
def arrow_files(root: str) -> ArrowFiles:
    with _naming(root):
        is_default = root == "hdfs://default"
        files, start = (fs.HadoopFileSystem("default", 0), "") if is_default else fs.FileSystem.from_uri(root)
    return ArrowFiles(files, start.rstrip("/"))


class ArrowFiles(FileSystem):
    """`start` is what Arrow has before each path: a bucket, or nothing."""

    def __init__(self, files: Any, start: str) -> None:
        self._files, self._start = files, start

    def _inner(self, path: str) -> str:
        return "/".join([self._start, *path.split("/", 3)[3:]]) or "/"

    def _call(self, action: str, *paths: str, **options: Any) -> Any:
        with _naming(paths[0]):
            return getattr(self._files, action)(*map(self._inner, paths), **options)

    def status(self, path: str) -> Status | None:
        info = self._call("get_file_info", path)
        return None if info.type == fs.FileType.NotFound else _status(info)

    def entries(self, folder: str, prefix: str) -> list[Status]:
        with _naming(folder):
            listing = self._files.get_file_info(fs.FileSelector(self._inner(folder), allow_not_found=True))
        return [_status(info) for info in listing if info.base_name.startswith(prefix)]

    def reader(self, path: str) -> IO[bytes]:
        return io.BufferedReader(self._call("open_input_file", path))

    def arrow_reader(self, versions: Sequence[Version]) -> Any:
        for version in [*versions] * 2:  # It can be moved between two tries.
            with suppress(FileNotFoundError):
                if (status := self.status(version.path)) and version.fits(status):
                    return self._call("open_input_file", version.path)
        raise errors.vanished_file(versions[0].path)

    def writer(self, path: str) -> IO[bytes]:
        return io.BufferedWriter(self.arrow_writer(path))

    def arrow_writer(self, path: str) -> Any:
        self.make_folder(os.path.dirname(path))
        return self._call("open_output_stream", path, compression=None)

    def write(self, path: str, data: bytes) -> None:
        """By way of a draft, since on HDFS a file can be seen while it is written."""
        with self.writer(draft := f"{os.path.dirname(path)}/.{os.urandom(8).hex()}") as file:
            file.write(data)
        self._call("move", draft, path)

    def write_new(self, path: str, data: bytes) -> bool:
        if is_new := not self.status(path):
            self.write(path, data)
        return is_new

    def update(self, path: str, change: Callable[[bytes | None], bytes]) -> None:
        self.write(path, change(self.read(path) if self.status(path) else None))

    def make_folder(self, path: str) -> None:
        self._call("create_dir", path)

    def move_files(self, moves: Sequence[tuple[str, str]]) -> None:
        for source, target in moves:
            if self.status(source):
                self.make_folder(os.path.dirname(target))
                self._call("move", source, target)

    def delete(self, path: str) -> None:
        if found := self.status(path):
            self._call("delete_dir" if found.is_folder else "delete_file", path)

    def lock(self, folder: str, wait: bool) -> AbstractContextManager[bool]:
        """Nothing shows whether another process is at work: a writer goes ahead, and nobody clears up after one."""
        return nullcontext(wait)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as cause:
        raise OSError(getattr(cause, "errno", None) or 0, str(cause).partition("\n")[0], path) from None


def _status(info: Any) -> Status:
    return Status(info.base_name, not info.is_file, info.size or 0, info.mtime_ns or 0)
