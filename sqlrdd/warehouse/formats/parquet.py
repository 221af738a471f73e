"""Parquet's options, and its writer. `warehouse.parquet` reads it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from sqlrdd.datatypes import Field
from sqlrdd.plan.table import DataFile
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.warehouse import MERGE_SCHEMA, PARQUET_CODEC
from sqlrdd.warehouse.formats.base import FileFormat, FileWriter
from sqlrdd.warehouse.snapshots import for_files

# For each of Spark's names of a codec: Arrow's, and what Spark puts in a file's name.
_CODECS = {
    "none": ("none", ""),
    "uncompressed": ("none", ""),
    "snappy": ("snappy", ".snappy"),
    "gzip": ("gzip", ".gz"),
    "zstd": ("zstd", ".zstd"),
    "lz4_raw": ("lz4", ".lz4raw"),
}


class Parquet(FileFormat):
    name = "Parquet"
    known = "mergeSchema parquet.compression"
    fixed = dict.fromkeys(("datetimerebasemode", "int96rebasemode"), "corrected")

    def __init__(self, options: Mapping[str, str], conf: Conf) -> None:
        super().__init__(options, conf)
        codec = self.option("parquet.compression", PARQUET_CODEC.read(conf), PARQUET_CODEC.parse)
        self._codec, suffix = _CODECS[self.option("compression", codec, PARQUET_CODEC.parse)]
        self.suffix = f"{suffix}.parquet"
        self._merge = self.flag("mergeSchema", MERGE_SCHEMA.read(conf))

    def infer(self, files: Sequence[DataFile]) -> Sequence[Field]:
        from sqlrdd.warehouse.formats.evolution import merged_schema
        from sqlrdd.warehouse.parquet import footer

        return merged_schema(for_files(lambda f: (f.path, footer(f).fields), files if self._merge else files[:1]))

    def writer(self, sink: Any, columns: Sequence[Field]) -> FileWriter:
        from sqlrdd.warehouse.formats.parquet_writer import ParquetWriter

        return ParquetWriter(sink, columns, self._codec)
