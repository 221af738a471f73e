# mypy: disable-error-code="misc"
"""Writing an RDD as a folder with a file for each partition.

Each attempt writes a file of its own in a hidden folder. The driver names the winners and renames the folder into
place, so the output is whole or absent whatever fails. In a store it copies them, under a mark that readers refuse.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

from sqlrdd.errors import core as errors
from sqlrdd.errors import storage
from sqlrdd.rdd.files import PathLike, any_path, coded
from sqlrdd.rdd.records import batches, read_batches, write_batches
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.storage import filesystem
from sqlrdd.storage.base import LEASE
from sqlrdd.storage.names import UNFINISHED

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD

Write = Callable[[Iterator[Any], IO[bytes]], None]

_STAGING = "_sqlrdd-staging-"
_TEXT = (str, bytes)
_SUFFIXES = {
    "GzipCodec": ".gz",
    "BZip2Codec": ".bz2",
    "DefaultCodec": ".deflate",
    "DeflateCodec": ".deflate",
    "ZStandardCodec": ".zst",
}


class Saving:
    def saveAsTextFile(self: RDD[Any], path: PathLike, compressionCodecClass: str | None = None) -> None:
        """Each record's `str` as a line. The codec is named by its Hadoop class."""
        suffix = _SUFFIXES.get((compressionCodecClass or "").removeprefix("org.apache.hadoop.io.compress."), "")
        if compressionCodecClass and not suffix:
            raise errors.unknown_codec(compressionCodecClass, _SUFFIXES)
        _save(self, path, _write_lines, suffix)

    def saveAsPickleFile(self: RDD[Any], path: PathLike, batchSize: int = 10) -> None:
        """In PySpark's format, so either can read what the other wrote."""
        from sqlrdd.rdd.sequence_files import write_pickles

        _save(self, path, partial(write_pickles, batchSize and errors.checked_count("batchSize", batchSize)))

    def saveAsSequenceFile(self: RDD[Any], path: PathLike, compressionCodecClass: str | None = None) -> None:
        """The first pair decides the classes of the keys and the values."""
        from sqlrdd.rdd.sequence_files import codec_named, writables_of, write_pairs

        if compressionCodecClass:
            codec_named(compressionCodecClass)
        [first] = self.take(1) or [(None, None)]
        _save(self, path, partial(write_pairs, writables_of(first), compressionCodecClass))


@dataclass
class Checkpoint:
    path: str
    local: bool
    written: bool = False

    def write(self, rdd: RDD[Any]) -> Callable[[int, TaskContext], Iterator[Any]]:
        """Returns how to read a partition back. Local files last as long as that function does."""
        _save(rdd, self.path, write_batches)
        self.written, read = True, partial(_read_part, self.path)
        if self.local:
            weakref.finalize(read, shutil.rmtree, self.path, ignore_errors=True).atexit = False
        return read


def _read_part(folder: str, partition: int, task: TaskContext) -> Iterator[Any]:
    file = filesystem.reader(f"{folder}/part-{partition:05}")
    if not filesystem.is_remote(folder):
        return read_batches(file)
    with file:
        shutil.copyfileobj(file, copy := tempfile.TemporaryFile())  # noqa: SIM115
    copy.seek(0)
    return read_batches(copy)


def _save(rdd: RDD[Any], path: PathLike, write: Write, suffix: str = "") -> None:
    target = any_path(path)
    is_remote = filesystem.is_remote(target)
    parent = target if is_remote and target.count("/") == 2 else os.path.dirname(target)
    try:
        _check_vacant(target)
        with _staging(parent) as staging:
            winners = rdd.context.runJob(rdd, partial(_write_attempt, staging, write, suffix))
            parts = {f"part-{partition:05}{suffix}": winner for partition, winner in enumerate(winners)}
            staged = {f"{staging}/{entry.name}" for entry in filesystem.entries(staging)}
            for missing in set(winners) - staged:
                raise storage.staged_file_missing(missing)
            if is_remote:
                _copy_into_place(parts, target)
            else:
                _fill(output := f"{staging}/output", parts)
                filesystem.rename(output, target)
    except OSError as error:
        raise errors.cannot_write(target, error) from None


def _check_vacant(target: str) -> None:
    """What a save to a store has left unfinished is not in the way."""
    if not filesystem.is_remote(target):
        taken = os.path.lexists(target)
    elif names := {entry.name for entry in filesystem.entries(target)}:
        taken = UNFINISHED not in names and any(not name.startswith((LEASE, _STAGING)) for name in names)
    else:
        taken = bool((status := filesystem.status(target)) and not status.is_folder)
    if taken:
        raise errors.output_exists(target)


@contextmanager
def _staging(parent: str) -> Iterator[str]:
    """Also deletes the staging folders that killed drivers have left there."""
    for entry in filesystem.entries(parent, _STAGING):
        other = f"{parent}/{entry.name}"
        with suppress(OSError):
            if filesystem.entries(other):  # An empty one may be about to be locked.
                with filesystem.lock(other, wait=False) as abandoned:
                    if abandoned:
                        filesystem.delete(other)
    filesystem.make_folder(staging := f"{parent}/{_STAGING}{os.urandom(16).hex()}")
    try:
        with filesystem.lock(staging):
            filesystem.make_folder(f"{staging}/output")
            yield staging
    finally:
        with suppress(OSError):
            filesystem.delete(staging)


def _fill(folder: str, parts: Mapping[str, str]) -> None:
    filesystem.move_files([(staged, f"{folder}/{name}") for name, staged in parts.items()])
    filesystem.writer(f"{folder}/_SUCCESS").close()


def _copy_into_place(parts: Mapping[str, str], target: str) -> None:
    filesystem.make_folder(target)
    with filesystem.lock(target):
        _check_vacant(target)
        filesystem.write(f"{target}/{UNFINISHED}", b"")
        filesystem.delete_files(f"{target}/{entry.name}" for entry in filesystem.entries(target, "part-"))
        _fill(target, parts)
        filesystem.delete_files([f"{target}/{UNFINISHED}"])
    with suppress(OSError):
        filesystem.delete_files([f"{target}/{LEASE}"])


def _write_attempt(staging: str, write: Write, suffix: str, records: Iterator[Any]) -> list[str]:
    task = TaskContext.running()

    def counted() -> Iterator[list[Any]]:
        for batch in batches(records):
            task.metrics.recordsWritten += len(batch)
            yield batch

    path = f"{staging}/attempt-{task.taskAttemptId()}"
    with filesystem.writer(path) as raw, coded(raw, path + suffix, "wb") as file:
        write(chain.from_iterable(counted()), file)
    return [path]


def _write_lines(records: Iterator[Any], file: IO[bytes]) -> None:
    for batch in batches(records):
        texts = (x if isinstance(x, _TEXT) else str(x) for x in batch)
        file.write(b"\n".join([*(x.encode() if isinstance(x, str) else x for x in texts), b""]))
