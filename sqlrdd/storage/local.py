"""This machine's files, which can be renamed and locked."""

from __future__ import annotations

import fcntl
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

from sqlrdd.errors import storage as errors
from sqlrdd.storage.base import FileSystem, Status, Version


class LocalFiles(FileSystem):
    def status(self, path: str) -> Status | None:
        try:
            return _status(os.path.basename(path), os.stat(path))
        except FileNotFoundError, NotADirectoryError:
            return None

    def entries(self, folder: str, prefix: str) -> list[Status]:
        found = []
        with suppress(FileNotFoundError), os.scandir(folder) as listing:
            for entry in listing:
                try:
                    if entry.name.startswith(prefix):
                        found.append(_status(entry.name, entry.stat()))
                except FileNotFoundError:
                    continue
        return found

    def reader(self, path: str) -> IO[bytes]:
        return open(path, "rb")

    def arrow_reader(self, versions: Sequence[Version]) -> Any:
        import pyarrow as pa

        for version in [*versions] * 3:  # It can be moved between two tries.
            try:
                file = pa.OSFile(version.path)
            except FileNotFoundError:
                continue
            if version.fits(_status("", os.fstat(file.fileno()))):
                return file
            file.close()
        raise errors.vanished_file(versions[0].path)

    def writer(self, path: str) -> IO[bytes]:
        return open(path, "wb")

    def arrow_writer(self, path: str) -> Any:
        import pyarrow as pa

        return pa.output_stream(path, compression=None, buffer_size=1 << 20)

    def write(self, path: str, data: bytes) -> None:
        try:
            with open(path, "wb") as file:
                file.write(data)
        except OSError as cause:
            cause.filename = path
            raise
        sync(path)

    def write_new(self, path: str, data: bytes) -> bool:
        """The caller holds a lock, which here cannot lapse."""
        if is_new := not os.path.exists(path):
            self.update(path, lambda _: data)
        return is_new

    def update(self, path: str, change: Callable[[bytes | None], bytes]) -> None:
        self.write(draft := f"{path}.next", change(self.read(path) if os.path.exists(path) else None))
        os.replace(draft, path)

    def make_folder(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)

    def move_files(self, moves: Sequence[tuple[str, str]]) -> None:
        for source, target in moves:
            if os.path.exists(source):
                self.make_folder(os.path.dirname(target))
                os.replace(source, target)

    def delete(self, path: str) -> None:
        import shutil

        with suppress(FileNotFoundError, NotADirectoryError):
            (shutil.rmtree if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink)(path)

    @contextmanager
    def lock(self, folder: str, wait: bool) -> Iterator[bool]:
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except FileNotFoundError:
            yield False
            return
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                held = os.path.samestat(os.fstat(descriptor), os.stat(folder))
            except BlockingIOError, FileNotFoundError:
                held = False
            yield held
        finally:
            os.close(descriptor)


def sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _status(name: str, facts: os.stat_result) -> Status:
    is_folder = stat.S_ISDIR(facts.st_mode)
    return Status(name, is_folder, 0 if is_folder else facts.st_size, facts.st_mtime_ns)
