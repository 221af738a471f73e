"""Our decoding of Parquet pages, against Arrow's: on every way of writing them, and on damaged ones."""

import datetime
import decimal
import itertools
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sqlrdd.columns.arrow import to_arrow
from sqlrdd.errors import PySparkException
from sqlrdd.plan.table import DataFile
from sqlrdd.warehouse.parquet import Footer

ROWS = 3000


def table_of(rng, null_share):
    def column(values, type):
        return pa.array(values, type, mask=rng.random(ROWS) < null_share)

    def numbers(high):
        return np.repeat(rng.integers(-high, high, ROWS), rng.choice([1, 1, 30], ROWS))[:ROWS]

    columns = {
        "tiny": column(numbers(100), pa.int8()),
        "one": column(np.full(ROWS, 7), pa.int32()),
        "wide": column(numbers(2**62), pa.int64()),
        "narrow": column(numbers(40_000), pa.int64()),
        "real": column(numbers(1000) / 7, pa.float64()),
        "single": column((numbers(1000) / 7).astype(np.float32), pa.float32()),
        "money": column([decimal.Decimal(int(n)).scaleb(-2) for n in numbers(10**11)], pa.decimal128(15, 2)),
        "day": column([datetime.date.fromordinal(730_000 + int(n)) for n in numbers(900)], pa.date32()),
        "moment": column(numbers(10**15), pa.timestamp("us", "UTC")),
        "flag": column([["", "b", "é"][n] for n in numbers(2)], pa.string()),
        "word": column([f"w{n}" for n in numbers(100)], pa.string()),
        "text": column([f"{n}" * (n % 40) for n in rng.integers(0, 10**6, ROWS)], pa.string()),
    }
    return pa.table(columns, pa.schema([pa.field(name, c.type, null_share > 0) for name, c in columns.items()]))


def footer_of(path):
    status = os.stat(path)
    return Footer(DataFile(str(path), status.st_size, status.st_mtime_ns))


WAYS = itertools.product(["none", "snappy", "zstd", "gzip", "brotli"], ["1.0", "2.0"], [0, 0.3, 1])


@pytest.mark.parametrize(("seed", "way"), list(enumerate(WAYS)))
def test_pages_decode_as_they_were_written(tmp_path, monkeypatch, seed, way):
    rng, (codec, version, null_share) = np.random.default_rng(seed), way
    table, path = table_of(rng, null_share), tmp_path / "t.parquet"
    pq.write_table(
        table,
        path,
        row_group_size=2000,
        compression=codec,
        data_page_version=version,
        use_dictionary=seed % 4 > 0,
        dictionary_pagesize_limit=int(rng.choice([500, 1 << 20])),
        data_page_size=int(rng.choice([200, 1 << 20])),
        write_batch_size=123,
        store_decimal_as_integer=True,
        write_page_checksum=seed % 2 == 0,
    )
    monkeypatch.delattr(Footer, "_read_with_arrow")
    file = footer_of(path)
    for field in file.fields:
        parts = [to_arrow(file.read(group, field), field.type) for group in range(2)]
        assert pa.chunked_array(parts).cast(table[field.name].type).equals(table[field.name]), field.name


@pytest.mark.parametrize("seed", range(6))
def test_a_damaged_page_gives_what_arrow_gives_or_an_error(tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "t.parquet"
    options = {"compression": ["none", "snappy"][seed % 2], "data_page_version": ["1.0", "2.0"][seed // 2 % 2]}
    pq.write_table(table_of(rng, seed % 3 / 10), path, store_decimal_as_integer=True, data_page_size=2000, **options)
    whole, group = path.read_bytes(), pq.read_metadata(path).row_group(0)
    for _ in range(int(os.environ.get("SQLRDD_FULL", "0")) * 5000 or 100):
        column, damaged = group.column(leaf := int(rng.integers(group.num_columns))), bytearray(whole)
        start = rng.choice([column.dictionary_page_offset, column.data_page_offset])
        left = column.dictionary_page_offset + column.total_compressed_size - start
        damaged[start + rng.integers(min(rng.choice([30, 100, left]), left))] = rng.integers(256)
        path.write_bytes(damaged)
        file = footer_of(path)
        field = file.fields[leaf]
        try:
            ours = to_arrow(file.read(0, field), field.type)
            theirs = to_arrow(file._read_with_arrow(0, field, field), field.type)
        except PySparkException as error:
            assert str(path) in str(error)
        else:
            assert len(ours) == ROWS
            assert ours.equals(theirs) or np.array_equal(*[each.to_numpy(False) for each in (ours, theirs)], True)
