"""What every file system offers. Paths are absolute, or whole URLs; failures are OSErrors that name the path."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any, NamedTuple

LEASE = "_sqlrdd.lease"
"""The file that locking a folder of a store leaves in it."""


class Status(NamedTuple):
    name: str
    is_folder: bool
    size: int
    modified_ns: int


class Version(NamedTuple):
    """One place where a file may be. What is there is that file if it has the size, and the time if one is given."""

    path: str
    size: int
    modified_ns: int | None

    def fits(self, status: Status) -> bool:
        return status.size == self.size and self.modified_ns in (None, status.modified_ns)


Lister = Callable[[str], list[Status]]


class FileSystem(ABC):
    @abstractmethod
    def status(self, path: str) -> Status | None: ...

    @abstractmethod
    def entries(self, folder: str, prefix: str) -> list[Status]: ...

    def lister(self, root: str) -> Lister:
        return lambda folder: self.entries(folder, "")

    @abstractmethod
    def reader(self, path: str) -> IO[bytes]: ...

    def read(self, path: str) -> bytes:
        with self.reader(path) as file:
            return file.read()

    @abstractmethod
    def arrow_reader(self, versions: Sequence[Version]) -> Any: ...

    @abstractmethod
    def writer(self, path: str) -> IO[bytes]: ...

    @abstractmethod
    def arrow_writer(self, path: str) -> Any: ...

    @abstractmethod
    def write(self, path: str, data: bytes) -> None: ...

    @abstractmethod
    def write_new(self, path: str, data: bytes) -> bool: ...

    @abstractmethod
    def update(self, path: str, change: Callable[[bytes | None], bytes]) -> None: ...

    @abstractmethod
    def make_folder(self, path: str) -> None: ...

    def copy(self, source: str, target: str) -> None:
        """`source` is on this file system."""
        copy_between(self, source, self, target)

    @abstractmethod
    def move_files(self, moves: Sequence[tuple[str, str]]) -> None: ...

    @abstractmethod
    def delete(self, path: str) -> None: ...

    def delete_files(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.delete(path)

    @abstractmethod
    def lock(self, folder: str, wait: bool) -> AbstractContextManager[bool]: ...


def copy_between(origin: FileSystem, source: str, destination: FileSystem, target: str) -> None:
    with origin.reader(source) as reader, destination.writer(target) as writer:
        while data := reader.read(8 << 20):
            writer.write(data)
