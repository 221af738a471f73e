"""Reading and writing each file format, with TPC-H's orders and with the first hundred of them.

Every run reads its input under a new name, so that no engine's cache helps. What it writes is read back and compared.
"""

import shutil
from functools import partial
from pathlib import Path

from benchmarks import data, engines
from benchmarks.answers import rows_of
from benchmarks.harness import Part

SIZES = {"large": "", "small": "ORDER BY o_orderkey LIMIT 100"}
FORMATS = ("parquet", "orc", "csv", "json", "text")
COLUMNS = {
    "o_orderkey": "BIGINT",
    "o_custkey": "BIGINT",
    "o_orderstatus": "STRING",
    "o_totalprice": "DECIMAL(15, 2)",
    "o_orderdate": "DATE",
    "o_orderpriority": "STRING",
    "o_clerk": "STRING",
    "o_shippriority": "INT",
    "o_comment": "STRING",
}
DUCKDB_WRITES = {
    "parquet": "FORMAT parquet",
    "csv": "FORMAT csv, HEADER",
    "json": "FORMAT json",
    "text": "FORMAT csv, HEADER false, QUOTE '', DELIMITER '\t'",
}
DUCKDB_READS = {
    "parquet": "read_parquet({})",
    "csv": "read_csv({}, header = true, auto_detect = false, columns = {columns})",
    "json": "read_json({}, columns = {columns})",
    "text": "read_csv({}, header = false, auto_detect = false, delim = '\t', columns = {{'value': 'STRING'}})",
}


def digest(format):
    """Aggregates that need every value of every column."""
    columns = {"value": "STRING"} if format == "text" else COLUMNS
    return [f"sum(length({name}))" if type == "STRING" else f"max({name})" for name, type in columns.items()]


def stored(format):
    return ["o_comment AS value"] if format == "text" else ["*"]


def inputs(options, scale):
    def write(folder):
        from pyarrow import orc, parquet

        for size, clause in SIZES.items():
            copies = [
                f"COPY (SELECT {stored(format)[0]} FROM orders {clause}) TO '{size}.{format}' ({how});"
                for format, how in DUCKDB_WRITES.items()
            ]
            data.derive(options, scale, folder, "".join(copies))
            orc.write_table(parquet.read_table(folder / f"{size}.parquet"), folder / f"{size}.orc", compression="zstd")

    return {path.name: path for path in data.kept(options, "formats", scale, write)}


class SparkFiles:
    formats = FORMATS

    def __init__(self, entrant, options):
        self.spark = engines.session(entrant, options)

    def _load(self, format, path):
        reader = self.spark.read.format(format).option("header", True)
        if format in ("csv", "json"):
            reader = reader.schema(", ".join(map(" ".join, COLUMNS.items())))
        return reader.load(str(path))

    def read(self, format, path):
        return self._load(format, path).selectExpr("count(*)", *digest(format)).toArrow()

    def convert(self, given, path, format, target, partition):
        writer = self._load(given, path).selectExpr(*stored(format)).write.format(format)
        writer = writer.options(header=True, ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False)
        (writer.partitionBy(partition) if partition else writer).save(str(target))


class DuckDBFiles:
    formats = tuple(DUCKDB_READS)

    def __init__(self, entrant, options):
        self.connection = engines.duckdb(entrant)

    def _load(self, format, path):
        return DUCKDB_READS[format].format(engines.quoted(path / "**/*.*" if path.is_dir() else path), columns=COLUMNS)

    def read(self, format, path):
        query = f"SELECT count(*), {', '.join(digest(format))} FROM {self._load(format, path)}"
        return self.connection.sql(query).to_arrow_table()

    def convert(self, given, path, format, target, partition):
        layout = f"PARTITION_BY ({partition})" if partition else "PER_THREAD_OUTPUT"
        query = f"SELECT {stored(format)[0]} FROM {self._load(given, path)}"
        self.connection.execute(f"COPY ({query}) TO {engines.quoted(target)} ({DUCKDB_WRITES[format]}, {layout})")


def jobs(entrant, options, files):
    engine = (DuckDBFiles if engines.is_duckdb(entrant) else SparkFiles)(entrant, options)

    def in_new_folder(name, work, size, given, *rest):
        def job(run):
            (folder := Path(f"{name}-{run.number}").absolute()).mkdir()
            answer = work(run, given, Path(shutil.copy(files[f"{size}.{given}"], folder)), *rest)
            shutil.rmtree(folder)
            return rows_of(answer)

        return job

    def read(run, format, path):
        with run.timed():
            return engine.read(format, path)

    def write(run, given, path, format, partition=None):
        with run.timed():
            engine.convert(given, path, format, target := path.with_name("written"), partition)
        return engine.read(format, target)

    made = {}
    for size in SIZES:
        for format in engine.formats:
            made[f"read_{format}_{size}"] = read, size, format
            made[f"write_{format}_{size}"] = write, size, "parquet", format
        made[f"csv_to_partitions_{size}"] = partial(write, partition="o_orderstatus"), size, "csv", "parquet"
    return {name: in_new_folder(name, *how) for name, how in made.items()}


PARTS = [Part("formats", "File formats", jobs, ("duckdb", "spark"), inputs)]
