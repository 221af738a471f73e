"""Starts each engine, as its users would, with the same cores."""

from importlib import import_module
from pathlib import Path

ENGINES = ("sqlrdd", "duckdb", "duckdb-loaded", "spark", "sail")


def is_duckdb(entrant):
    return entrant.engine.startswith("duckdb")


def module(entrant, name):
    """One of PySpark's modules, or sqlrdd's of that name."""
    return import_module(f"{'sqlrdd' if entrant.engine == 'sqlrdd' else 'pyspark'}.{name}")


def spark_settings(cores):
    return {
        "spark.driver.memory": "8g",
        "spark.sql.shuffle.partitions": str(2 * cores),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }


def session(entrant, options):
    builder = module(entrant, "sql").SparkSession.builder
    if entrant.engine == "sail":
        server = import_module("pysail.spark").SparkConnectServer(ip="127.0.0.1")
        server.start()
        spark = builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}").getOrCreate()
        spark.server = server  # It stops when it is collected.
        return spark
    ours = dict(setting.split("=", 1) for setting in options.conf)
    settings = ours if entrant.engine == "sqlrdd" else spark_settings(entrant.cores)
    return builder.master(f"local[{entrant.cores}]").config(map=settings).getOrCreate()


def duckdb(entrant):
    connection = import_module("duckdb").connect(
        config={"threads": entrant.cores, "autoinstall_known_extensions": False}
    )
    connection.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'; SET parquet_metadata_cache = true")
    return connection


def quoted(path):
    """As a string in DuckDB's SQL."""
    return "'" + str(path).replace("'", "''") + "'"


def sql_runner(entrant, options, tables=()):
    """A function from SQL to an Arrow table, in which each of these Parquet files is a table."""
    if is_duckdb(entrant):
        connection, kind = duckdb(entrant), "TABLE" if entrant.engine == "duckdb-loaded" else "VIEW"
        for path in tables:
            connection.execute(f"CREATE {kind} {Path(path).stem} AS FROM read_parquet({quoted(path)})")

        def run(sql):
            return None if (rows := connection.sql(sql)) is None else rows.to_arrow_table()
    else:
        spark = session(entrant, options)
        for path in tables:
            spark.read.parquet(str(path)).createOrReplaceTempView(Path(path).stem)

        def run(sql):
            return spark.sql(sql).toArrow()

    run("SELECT 1")
    return run
