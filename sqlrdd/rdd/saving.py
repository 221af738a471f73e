# mypy: disable-error-code="misc"
"""Writing an RDD as a folder with a file for each partition.

Each attempt writes a file of its own in a hidden folder. The driver names the winners and renames the folder into
place, so the output is whole or absent whatever fails.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from sqlrdd.errors import core as errors
from sqlrdd.rdd.files import PathLike, local_path, open_by_suffix
from sqlrdd.rdd.records import batches, read_batches, write_batches
from sqlrdd.rdd.task_context import TaskContext

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD

Write = Callable[[Iterator[Any], IO[bytes]], None]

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
    return read_batches(open(f"{folder}/part-{partition:05}", "rb"))


def _save(rdd: RDD[Any], path: PathLike, write: Write, suffix: str = "") -> None:
    target = Path(local_path(path))
    if os.path.lexists(target):
        raise errors.output_exists(str(target))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix="_sqlrdd-staging-", dir=target.parent))
    except OSError as error:
        raise errors.cannot_write(str(target), error) from None
    try:
        winners = rdd.context.runJob(rdd, partial(_write_attempt, staging, write, suffix))
        (output := staging / "output").mkdir()
        for partition, winner in enumerate(winners):
            winner.rename(output / f"part-{partition:05}{suffix}")
        (output / "_SUCCESS").touch()
        output.rename(target)
    except OSError as error:
        raise errors.cannot_write(str(target), error) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _write_attempt(staging: Path, write: Write, suffix: str, records: Iterator[Any]) -> list[Path]:
    task = TaskContext.running()

    def counted() -> Iterator[list[Any]]:
        for batch in batches(records):
            task.metrics.recordsWritten += len(batch)
            yield batch

    path = staging / f"attempt-{task.taskAttemptId()}"
    with open_by_suffix(str(path), suffix, "wb") as file:
        write(chain.from_iterable(counted()), file)
    return [path]


def _write_lines(records: Iterator[Any], file: IO[bytes]) -> None:
    for batch in batches(records):
        texts = (x if isinstance(x, _TEXT) else str(x) for x in batch)
        file.write(b"\n".join([*(x.encode() if isinstance(x, str) else x for x in texts), b""]))
