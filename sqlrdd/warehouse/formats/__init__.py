"""The file formats, by the names that USING, STORED AS and ROW FORMAT give them. Each is imported on first use."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import NamedTuple

from sqlrdd.catalog.records import TableRecord
from sqlrdd.errors import storage as errors
from sqlrdd.errors.general import unsupported
from sqlrdd.settings.setting import Conf
from sqlrdd.warehouse.formats.base import FileFormat

HIVE = "hive"

_SOURCES = {"parquet": "parquet.Parquet", "orc": "orc.Orc", "csv": "csv.Csv", "json": "json.Json", "text": "text.Text"}
_LACKING = ("avro", "xml", "jdbc", "binaryfile", "delta", "iceberg", "hudi", "kafka", "image", "libsvm", "noop")
_IO, _SERDE = "org.apache.hadoop.hive.ql.io", "org.apache.hadoop.hive.serde2"
_TEXT = "org.apache.hadoop.mapred.TextInputFormat", f"{_IO}.HiveIgnoreKeyTextOutputFormat"


class Serde(NamedTuple):
    """Hive's names for a format, and our class for it."""

    library: str
    input_format: str
    output_format: str
    implementation: str


SERDES = {
    "text": Serde(f"{_SERDE}.lazy.LazySimpleSerDe", *_TEXT, "hive_text.HiveText"),
    "csv": Serde(f"{_SERDE}.OpenCSVSerde", *_TEXT, "csv.OpenCsv"),
    "json": Serde("org.apache.hive.hcatalog.data.JsonSerDe", *_TEXT, "json.HiveJson"),
    "orc": Serde(f"{_IO}.orc.OrcSerde", f"{_IO}.orc.OrcInputFormat", f"{_IO}.orc.OrcOutputFormat", "orc.Orc"),
    "parquet": Serde(
        f"{_IO}.parquet.serde.ParquetHiveSerDe",
        f"{_IO}.parquet.MapredParquetInputFormat",
        f"{_IO}.parquet.MapredParquetOutputFormat",
        "parquet.Parquet",
    ),
}
_STORED_AS = {"textfile": "text", "jsonfile": "json", "parquetfile": "parquet", "orcfile": "orc"}
_STORED_AS |= {name: name for name in ("parquet", "orc")}
_STORED_AS |= {SERDES[name].input_format.lower(): name for name in ("text", "parquet", "orc")}
_LIBRARIES = {serde.library: name for name, serde in SERDES.items()}
_LIBRARIES |= {"delimited": "text", f"{_SERDE}.JsonSerDe": "json", "org.openx.data.jsonserde.JsonSerDe": "json"}


def source_named(name: str) -> str:
    short = name.lower().removeprefix("org.apache.spark.sql.")
    if short in _LACKING:
        raise unsupported(f"The format {short} (sqlrdd has {', '.join(_SOURCES)})")
    if short not in _SOURCES:
        raise errors.unknown_format(name, _SOURCES)
    return short


def serde_named(stored_as: str | None, library: str | None) -> str:
    if not (files := _STORED_AS.get((stored_as or "textfile").lower())):
        raise unsupported(f"STORED AS {stored_as} (sqlrdd has TEXTFILE, PARQUET, ORC and JSONFILE)")
    if not (serde := _LIBRARIES.get(library) if library else files):
        raise unsupported(f"The SerDe {library}")
    if stored_as and SERDES[serde].input_format != SERDES[files].input_format:
        raise errors.row_format_conflict(str(library), stored_as)
    return serde


def file_format(provider: str, options: Mapping[str, str], conf: Conf, serde: str = "") -> FileFormat:
    module, name = (SERDES[serde].implementation if provider == HIVE else _SOURCES[provider]).split(".")
    kind: type[FileFormat] = getattr(import_module(f"{__name__}.{module}"), name)
    return kind({key.lower(): value for key, value in options.items()}, conf)


def table_format(table: TableRecord, conf: Conf) -> FileFormat:
    """Hive reads a table's properties as options too."""
    inherited = {key: value for key, value in table.properties.items() if table.provider == HIVE or "." in key}
    format = file_format(table.provider, {**inherited, **table.options}, conf, table.serde)
    format.optional = frozenset(column.name for column in table.columns if column.added)
    format.backfilled = frozenset(column.name for column in table.columns if column.backfill is not None)
    return format
