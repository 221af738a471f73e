"""Functions of arrays and JSON over a Parquet file, against DuckDB.

python benchmarks/nested.py [--rows 2000000] [--runs 5]

Needs duckdb. Each engine has one thread, and the best processor time of the runs counts. Answers must agree.
"""

import argparse
import tempfile
import time

import duckdb

from sqlrdd.sql import SparkSession

DATA = """
SELECT id, numbers, list_transform(numbers, lambda n: 'tag' || n) AS tags, event, to_json(event)::VARCHAR AS body
FROM (
    SELECT id, list_transform(range(id % 9 + 1), lambda at_: (hash(id, at_) % 20)::INT) AS numbers,
        {{'id': id, 'name': 'user' || id, 'tags': ['x', 'yy'], 'place': {{'floor': id % 5, 'open': true}}}} AS event
    FROM range({rows}) t(id))
"""
EVENT = "STRUCT<id: BIGINT, name: STRING, tags: ARRAY<STRING>, place: STRUCT<floor: BIGINT, open: BOOLEAN>>"
SHAPE = '{"id": "BIGINT", "name": "VARCHAR", "tags": ["VARCHAR"], "place": {"floor": "BIGINT", "open": "BOOLEAN"}}'
SUMMED = {
    "size": ("size(numbers)", "len(numbers)"),
    "element_at": ("element_at(numbers, -1)", "numbers[-1]"),
    "explode": ("explode(numbers)", "unnest(numbers)"),
    "array_contains": ("int(array_contains(tags, 'tag3'))", "list_contains(tags, 'tag3')::INT"),
    "transform": ("transform(numbers, n -> n * 2 + id)[0]", "list_transform(numbers, lambda n: n * 2 + id)[1]"),
    "filter": ("size(filter(numbers, n -> n > 9))", "len(list_filter(numbers, lambda n: n > 9))"),
    "sort_array": ("sort_array(numbers)[0]", "list_sort(numbers)[1]"),
    "array_distinct": ("size(array_distinct(tags))", "len(list_distinct(tags))"),
    "array_join": ("length(array_join(tags, ','))", "length(array_to_string(tags, ','))"),
    "get_json_object": ("length(get_json_object(body, '$.name'))", "length(body ->> '$.name')"),
    "from_json": (f"from_json(body, '{EVENT}').place.floor", f"from_json(body, '{SHAPE}').place.floor"),
    "to_json": ("length(to_json(event))", "length(to_json(event))"),
}


def best(run, sql, runs):
    seconds = []
    for _ in range(runs):
        began = time.process_time()
        [[answer]] = run(sql)
        seconds.append(time.process_time() - began)
    return answer, min(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    duckdb.sql("SET threads = 1")
    in_driver = SparkSession.builder.master("local[1]").config("sqlrdd.driver.maxRows", str(10 * arguments.rows))
    with tempfile.TemporaryDirectory() as folder, in_driver.getOrCreate() as spark:
        path = f"{folder}/events.parquet"
        duckdb.sql(f"COPY ({DATA.format(rows=arguments.rows)}) TO '{path}'")
        engines = {
            f"parquet.`{path}`": lambda sql: spark.sql(sql).collect(),
            f"'{path}'": lambda sql: duckdb.sql(sql).fetchall(),
        }
        print(f"{'':16}{'sqlrdd ms':>10}{'DuckDB ms':>10}{'ratio':>7}")
        for name, spellings in SUMMED.items():
            (answer, ours), (expected, theirs) = (
                best(run, f"SELECT sum(x) FROM (SELECT {value} AS x FROM {table})", arguments.runs)
                for value, (table, run) in zip(spellings, engines.items(), strict=True)
            )
            assert answer == expected, name
            print(f"{name:16}{ours * 1e3:10.0f}{theirs * 1e3:10.0f}{ours / theirs:7.2f}")


if __name__ == "__main__":
    main()
