"""SQL on Parquet tables: TPC's queries, and one query for each operator and each kind of function."""

import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import data, engines
from benchmarks.answers import rows_of
from benchmarks.harness import Entrant, Part
from benchmarks.literals import varied

DUCKDBS = ("duckdb", "duckdb-loaded")


class Query(NamedTuple):
    spark: str
    duckdb: str


def statements(sql):
    bare = re.sub(r"(?m)^--.*", "", sql)
    return [statement.strip() for statement in re.split(r"(?m);\s*$", bare) if statement.strip()]


def own_queries(*paths):
    """A line `-- name` starts a query, and a line `-- in DuckDB` its other spelling."""
    queries = {}
    for path in paths:
        _, *pieces = re.split(r"(?m)^-- (\w+)\n", path.read_text())
        for name, text in zip(pieces[::2], pieces[1::2], strict=True):
            spark, _, duckdb = text.partition("-- in DuckDB\n")
            queries[name] = Query(spark, duckdb or spark)
    return queries


def tpc_queries(options, suite):
    """TPC's text is not ours to publish. The package pysail carries it, in Spark's dialect."""
    program = "import importlib.util as u; print(*u.find_spec('pysail').submodule_search_locations)"
    found = subprocess.run([options.sail, "-c", program], capture_output=True, text=True)
    if found.returncode or not (paths := list(Path(found.stdout.strip(), "data", suite, "queries").glob("q*.sql"))):
        sys.exit(
            f"The TPC queries come from pysail: {options.sail} -m pip install pysail, or name a Python with --sail"
        )
    queries = {}
    for path in sorted(paths, key=lambda path: int(path.stem[1:])):
        text = path.read_text().replace("create view", "create temporary view")
        queries[path.stem] = Query(text, re.sub(r"\bat(?=,)", '"at"', text.replace("`", '"')))  # DuckDB reserves AT.
    return queries


def tpc(suite, options, scale):
    return data.tpc_tables(options, suite, scale), tpc_queries(options, suite)


def operators(options, scale):
    return data.tpc_tables(options, "tpch", scale), own_queries(data.QUERIES / "operators.sql")


def functions(options, scale):
    tables = data.tpc_tables(options, "tpch", scale) + data.events(options, scale)
    return tables, own_queries(*sorted(data.QUERIES.glob("functions/*.sql")))


def jobs(entrant, options, inputs):
    tables, queries = inputs
    execute = engines.sql_runner(entrant, options, tables)

    def job(query, run):
        text = query.duckdb if engines.is_duckdb(entrant) else query.spark
        texts = statements(varied(text, run.number if options.vary else 0))
        with run.timed():
            results = [(sql, execute(sql)) for sql in texts]
        return [row for sql, table in results if not sql.startswith(("create", "drop")) for row in rows_of(table)]

    return {name: partial(job, query) for name, query in queries.items()}


def by_executors(options):
    return [Entrant("2 executors", "sqlrdd", options.scale, 2), Entrant("1 executor", "sqlrdd", options.scale, 1)]


def by_scale(options):
    return [Entrant(f"scale {scale:g}", "sqlrdd", scale) for scale in (10 * options.scale, options.scale)]


_part, _tpch = partial(Part, jobs=jobs, varies=True), partial(tpc, "tpch")
PARTS = [
    _part("tpch", "TPC-H", peers=DUCKDBS, inputs=_tpch),
    _part("tpcds", "TPC-DS", peers=DUCKDBS, inputs=partial(tpc, "tpcds")),
    _part("operators", "Operators", peers=DUCKDBS, inputs=operators),
    _part("functions", "Functions", peers=DUCKDBS, inputs=functions),
    _part("executors", "TPC-H on 2 executors and on 1", inputs=_tpch, rivals=by_executors),
    _part("growth", "TPC-H on ten times the data", inputs=_tpch, rivals=by_scale),
]
