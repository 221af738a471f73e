# mypy: disable-error-code="misc"
"""The methods of SparkContext that make an RDD out of something else."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from sqlrdd.errors import core as errors
from sqlrdd.rdd import files
from sqlrdd.rdd.files import Listing, PathLike, Split
from sqlrdd.rdd.rdd import RDD
from sqlrdd.rdd.serialization import Parcel
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.rdd.transformations import union

if TYPE_CHECKING:
    from sqlrdd.rdd.context import SparkContext


_SLICING_UNIT = 1024


class Sources:
    def parallelize[T](self: SparkContext, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        """The records are copied now, and cut where PySpark cuts them."""
        slices = self.defaultParallelism if numSlices is None else errors.checked_count("numSlices", int(numSlices))
        if isinstance(c, range):
            numbers: RDD[Any] = RDD(self, [], slices, partial(_part_of_range, c, slices), "ParallelCollectionRDD")
            return numbers.mapPartitionsWithIndex(lambda _, records: records)
        records = c if isinstance(c, list) else list(c)
        unit = max(1, min(len(records) // slices, _SLICING_UNIT))
        units = -(-len(records) // unit)
        cuts = pairwise(units * part // slices * unit for part in range(slices + 1))
        parcel, places = Parcel.of_each((records[start:end] for start, end in cuts), self.scratch_folder)
        return RDD(self, [], slices, partial(_part_of_parcel, parcel, places), "ParallelCollectionRDD")

    def range(
        self: SparkContext, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None
    ) -> RDD[int]:
        return self.parallelize(range(0, start, step) if end is None else range(start, end, step), numSlices)

    def emptyRDD(self: SparkContext) -> RDD[Any]:
        return RDD(self, [], 0, None, "EmptyRDD")

    def union[T](self: SparkContext, rdds: Sequence[RDD[T]]) -> RDD[T]:
        rdds = list(rdds)
        if not rdds:
            return self.emptyRDD()
        united = union(rdds)
        united.reentrant = all(rdd.reentrant for rdd in rdds)
        return united

    def textFile(
        self: SparkContext, name: PathLike, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[Any]:
        """The lines of files, of folders of files, or of globs. Commas separate several."""
        divide = partial(files.in_splits, minPartitions or self.defaultMinPartitions)
        return _of_files(self, name, divide, partial(files.lines, use_unicode))

    def wholeTextFiles(
        self: SparkContext, path: PathLike, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[Any]:
        """Each file's URI and its text."""
        divide = partial(files.in_bundles, minPartitions or self.defaultMinPartitions)
        return _of_files(self, path, divide, partial(files.whole_text, use_unicode))

    def binaryFiles(self: SparkContext, path: PathLike, minPartitions: int | None = None) -> RDD[Any]:
        divide = partial(files.in_bundles, minPartitions or self.defaultMinPartitions)
        return _of_files(self, path, divide, files.whole_bytes)

    def binaryRecords(self: SparkContext, path: PathLike, recordLength: int) -> RDD[bytes]:
        divide = partial(files.in_splits, 1, multiple_of=errors.checked_count("recordLength", recordLength))
        return _of_files(self, path, divide, partial(files.fixed_records, recordLength))

    def pickleFile(self: SparkContext, name: PathLike, minPartitions: int | None = None) -> RDD[Any]:
        """What `saveAsPickleFile` wrote. Unpickling runs code, so read only files that you trust."""
        from sqlrdd.rdd.sequence_files import read_pickles

        return _of_files(self, name, partial(files.in_splits, minPartitions or self.defaultMinPartitions), read_pickles)

    def sequenceFile(
        self: SparkContext,
        path: PathLike,
        keyClass: str | None = None,
        valueClass: str | None = None,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        minSplits: int | None = None,
        batchSize: int = 0,
    ) -> RDD[Any]:
        """Each file names its own classes, as it does in Spark, and records are not batched."""
        from sqlrdd.rdd.sequence_files import read_pairs

        if converter := keyConverter or valueConverter:
            raise errors.needs_jvm(f"The converter {converter}")
        return _of_files(self, path, partial(files.in_splits, minSplits or self.defaultMinPartitions), read_pairs)


def _part_of_range(numbers: range, slices: int, partition: int, task: TaskContext) -> range:
    part = numbers[len(numbers) * partition // slices : len(numbers) * (partition + 1) // slices]
    task.metrics.recordsRead += len(part)
    return part


def _part_of_parcel(parcel: Parcel, places: Sequence[tuple[int, int]], partition: int, task: TaskContext) -> Any:
    part = parcel.open(*places[partition])
    task.metrics.recordsRead += len(part)
    return part


def _of_files(
    context: SparkContext,
    paths: PathLike,
    divide: Callable[[list[Split]], list[list[Split]]],
    read: Callable[[Split], Iterator[Sequence[Any]]],
) -> RDD[Any]:
    listing = Listing(paths, divide)
    return RDD(context, [], listing.count, partial(files.records_of, listing, read), "FileRDD").setName(str(paths))
