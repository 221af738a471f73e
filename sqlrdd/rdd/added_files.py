"""Files that the driver hands to its tasks."""

from __future__ import annotations

import filecmp
import importlib
import os
import shutil
import sys
from contextlib import suppress
from typing import ClassVar

from sqlrdd.errors import core as errors
from sqlrdd.rdd.files import PathLike, local_path
from sqlrdd.rdd.task_context import TaskContext


class SparkFiles:
    """Where the copies of added files are, in the driver and in tasks."""

    root: ClassVar[str | None] = None

    @classmethod
    def getRootDirectory(cls) -> str:
        if task := TaskContext.get():
            return task.application.files_directory
        if cls.root is None:
            raise errors.context_stopped()
        return cls.root

    @classmethod
    def get(cls, filename: str) -> str:
        return os.path.join(cls.getRootDirectory(), filename)


class AddedFiles:
    """Each is copied when it is added, so the original may change or go. `path#name` gives the copy another name."""

    def __init__(self, folder: str) -> None:
        self._folder = SparkFiles.root = folder
        self.files: dict[str, str] = {}
        self.archives: dict[str, str] = {}
        self._importable: list[str] = []

    def add_file(self, path: PathLike, recursive: bool = False) -> str:
        source, copy = self._locate(path)
        if os.path.isdir(source):
            if not recursive:
                raise errors.cannot_add(source, "it is a folder, which needs recursive=True")
            if copy not in self.files:
                shutil.copytree(source, copy)
        elif not os.path.exists(copy):
            shutil.copy(source, copy)
        elif self.files.get(copy) != source and not filecmp.cmp(source, copy, shallow=False):
            raise errors.cannot_add(source, "another file of that name was added before")
        self.files.setdefault(copy, source)
        return copy

    def add_python(self, path: PathLike) -> None:
        copy = self.add_file(path, recursive=True)
        if (entry := copy if copy.endswith((".zip", ".egg", ".whl", ".jar")) else self._folder) not in sys.path:
            sys.path.insert(1, entry)
            self._importable.append(entry)
        importlib.invalidate_caches()

    def add_archive(self, path: PathLike) -> None:
        source, folder = self._locate(path)
        if self.archives.get(folder) == source:
            return
        if os.path.exists(folder):
            raise errors.cannot_add(source, "another file of that name was added before")
        try:
            _unpack(source, folder)
        except Exception as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise errors.cannot_add(source, str(error)) from None
        self.archives[folder] = source

    def close(self) -> None:
        SparkFiles.root = None
        for entry in self._importable:
            with suppress(ValueError):
                sys.path.remove(entry)

    def _locate(self, path: PathLike) -> tuple[str, str]:
        source, alias = local_path(path), ""
        if not os.path.exists(source):
            source, _, alias = source.partition("#")
        if not os.path.exists(source):
            raise errors.no_input(source)
        os.makedirs(self._folder, exist_ok=True)
        return source, os.path.join(self._folder, os.path.basename(alias or source))


def _unpack(archive: str, folder: str) -> None:
    if archive.endswith((".zip", ".jar")):
        shutil.unpack_archive(archive, folder, "zip")
    else:
        shutil.unpack_archive(archive, folder, filter="tar")  # No member may land outside the folder.
