"""Bringing a query's rows into Python: as Arrow, as pandas, and as tuples from a database cursor."""

from functools import partial

from benchmarks import data, engines
from benchmarks.harness import Part

QUERY = "SELECT o_orderkey, o_orderdate, CAST(o_totalprice AS DOUBLE) AS price, o_comment FROM orders"
SIZES = {"large": QUERY, "small": f"{QUERY} WHERE o_orderkey < 100"}


def orders(options, scale):
    return next(path for path in data.tpc_tables(options, "tpch", scale) if path.stem == "orders")


def jobs(entrant, options, path):
    if engines.is_duckdb(entrant):
        cursor = engines.duckdb(entrant)
        cursor.execute(f"CREATE VIEW orders AS FROM read_parquet({engines.quoted(path)})")
        ways = {
            "arrow": lambda sql: cursor.sql(sql).to_arrow_table(),
            "pandas": lambda sql: cursor.sql(sql).df(),
        }
    else:
        spark = engines.session(entrant, options)
        spark.read.parquet(str(path)).createOrReplaceTempView("orders")
        ways = {"arrow": lambda sql: spark.sql(sql).toArrow(), "pandas": lambda sql: spark.sql(sql).toPandas()}
        cursor = engines.module(entrant, "dbapi").connect(spark).cursor() if entrant.engine == "sqlrdd" else None

    def fetch_all(sql):
        cursor.execute(sql)
        return cursor.fetchall()

    def job(fetch, sql, run):
        with run.timed():
            rows = fetch(sql)
        keys = [row[0] for row in rows] if fetch is fetch_all else rows["o_orderkey"].to_numpy().tolist()
        return [(len(keys), sum(keys))]

    ways |= {"cursor": fetch_all} if cursor else {}
    return {f"{way}_{size}": partial(job, fetch, sql) for way, fetch in ways.items() for size, sql in SIZES.items()}


PARTS = [Part("results", "Fetching results", jobs, ("duckdb",), orders)]
