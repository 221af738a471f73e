"""Settings of the metastore, of tables' files, and of how statements are read and printed."""

from __future__ import annotations

import re
from collections.abc import Callable

from sqlrdd.settings.setting import Setting, flag

_SECONDS_PER_UNIT = {"m": 60, "h": 3600, "d": 86400}


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return text.lower()

    return parse


def _retention(text: str) -> int:
    if not (time := re.fullmatch(r"([1-9]\d*)\s*([mhd])", text.lower())):
        raise ValueError("minutes, hours or days, such as 30m, 12h or 7d")
    return int(time[1]) * _SECONDS_PER_UNIT[time[2]]


def _rows(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]+", text):
        raise ValueError("a whole number")
    return max(int(text), 0)


WAREHOUSE_DIR = Setting("spark.sql.warehouse.dir", "warehouse", str, "The folder of managed tables.")
METASTORE = Setting(
    "sqlrdd.metastore",
    "",
    str,
    "The metastore: a file, or a postgresql:// URL. By default catalog/metastore.db; inside the warehouse, if "
    "spark.sql.warehouse.dir is set.",
)
TRASH_RETENTION = Setting(
    "sqlrdd.trash.retention", "7d", _retention, "How long overwritten files and dropped tables are kept."
)
PARTITION_OVERWRITE_MODE = Setting(
    "spark.sql.sources.partitionOverwriteMode",
    "safe",
    one_of("safe", "static", "dynamic"),
    "What an overwrite with dynamic partitions does to those it has no rows for: "
    "static deletes them, dynamic keeps them, and safe refuses if there are any.",
)
HIVE_PARTITION_MODE = Setting(
    "hive.exec.dynamic.partition.mode",
    "nonstrict",
    one_of("nonstrict", "strict"),
    "With strict, an insert into a partitioned Hive table must give the first partition column a value.",
)
PARQUET_CODEC = Setting(
    "spark.sql.parquet.compression.codec",
    "snappy",
    one_of("none", "uncompressed", "snappy", "gzip", "zstd", "lz4_raw"),
    "How written Parquet files are compressed, unless their table says otherwise.",
)
MERGE_SCHEMA = Setting(
    "spark.sql.parquet.mergeSchema", "true", flag, "Whether a path has the columns of all its files, or of the first."
)
ORC_CODEC = Setting(
    "spark.sql.orc.compression.codec",
    "zstd",
    one_of("none", "uncompressed", "snappy", "zlib", "zstd", "lz4"),
    "How written ORC files are compressed, unless their table says otherwise.",
)
ORC_MERGE_SCHEMA = Setting(
    "spark.sql.orc.mergeSchema", "true", flag, "Whether a path has the columns of all its ORC files, or of the first."
)
MAX_RECORDS_PER_FILE = Setting(
    "spark.sql.files.maxRecordsPerFile", "0", _rows, "The most rows that a written file has. 0: any number."
)
INFER_PARTITION_TYPES = Setting(
    "spark.sql.sources.partitionColumnTypeInference.enabled",
    "true",
    flag,
    "Whether a path's partition columns get types from their folders' names, or are strings.",
)
DEFAULT_FORMAT = Setting(
    "spark.sql.sources.default",
    "parquet",
    one_of("parquet", "orc", "csv", "json", "text"),
    "The format of tables and paths that name none.",
)
CORRUPT_RECORD = Setting(
    "spark.sql.columnNameOfCorruptRecord", "_corrupt_record", str, "The column for records that cannot be read."
)
SUBSTITUTE_VARIABLES = Setting(
    "spark.sql.variable.substitute", "true", flag, "Whether `${name}` in a statement stands for that setting's value."
)
PRINT_HEADER = Setting("spark.sql.cli.print.header", "false", flag, "Whether a script prints column names.")
