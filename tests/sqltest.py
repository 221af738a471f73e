"""Reads and rewrites the `.test` files under tests/sql. docs/testing.md describes their format.

python tests/sqltest.py rows FILE...    fill in rows and error conditions from Apache Spark (needs pyspark)
python tests/sqltest.py plans FILE...   rewrite the expected plans from sqlrdd
"""

import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Case:
    comments: list
    kind: str
    options: list
    sql: str
    expected: list
    """The rest of the `----` line, and the lines after it."""
    line: int

    def text(self):
        answer = [f"---- {self.expected[0]}".rstrip(), *self.expected[1:]] if self.expected else []
        return "\n".join([*self.comments, " ".join([self.kind, *self.options]), self.sql, *answer])


def read_cases(path):
    cases, line = [], 1
    for block in Path(path).read_text().rstrip("\n").split("\n\n"):
        lines = block.split("\n")
        first = next(at for at, text in enumerate(lines) if not text.startswith("#"))
        cut = next((at for at, text in enumerate(lines) if text.startswith("----")), len(lines))
        kind, *options = lines[first].split()
        expected = [lines[cut][4:].strip(), *lines[cut + 1 :]] if cut < len(lines) else []
        cases.append(Case(lines[:first], kind, options, "\n".join(lines[first + 1 : cut]), expected, line + first))
        line += len(lines) + 1
    return cases


def row_text(cells):
    """Each cell is its value cast to STRING."""
    return " | ".join("NULL" if cell is None else cell.replace("\n", "\\n") or "(empty)" for cell in cells).rstrip()


def our_rows(spark, sql):
    from sqlrdd.builtins.text.values import write_value
    from sqlrdd.engine.printing import texts_of

    def spell(value, type, zone):
        if value is None:
            return None
        return value.hex().upper() if isinstance(value, bytes) else write_value(value, type, zone)

    frame = spark.sql(sql)
    rows = texts_of(frame.toArrow(), frame._plan.output, spell, spark._engine.conf)
    return [", ".join(type for _, type in frame.dtypes), *map(row_text, rows)]


def spark_rows(spark, sql):
    frame = spark.sql(sql)
    types = [field.dataType.simpleString() for field in frame.schema]
    casts = [f"hex(c{at})" if type == "binary" else f"CAST(c{at} AS STRING)" for at, type in enumerate(types)]
    rows = frame.toDF(*[f"c{at}" for at in range(len(types))]).selectExpr(*casts).collect()
    return [", ".join(types), *map(row_text, rows)]


def in_file_order(case, rows):
    return rows if "ordered" in case.options else [*rows[:1], *sorted(rows[1:])]


def our_plan(spark, sql):
    """The optimized plan's lines, and the rules that fired."""
    query = spark._engine.query(spark.sql(sql)._plan)
    return ["", *query.optimized_text().split("\n")], query.fired_rules


def record_from_spark(spark, case):
    if "ours" in case.options or case.kind == "plan":
        return
    try:
        if case.kind == "statement":
            spark.sql(case.sql)
        else:
            case.expected = in_file_order(case, spark_rows(spark, case.sql))
            case.kind, case.options = "query", case.options if case.kind == "query" else []
    except Exception as error:
        if case.kind != "error":
            print(f"line {case.line}: {str(error).splitlines()[0][:200]}")
        if case.kind != "statement":
            condition = re.search(r"\[([A-Z][A-Z_0-9]+)[].]", str(error))
            case.kind, case.expected = "error", []
            case.options = [condition[1]] if condition else case.options


def record_plan(spark, case):
    if case.kind == "statement":
        spark.sql(case.sql)
    elif case.kind == "plan":
        case.expected = our_plan(spark, case.sql)[0]


def main(what, *paths):
    if what == "rows":
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        from pyspark.sql import SparkSession
    else:
        from sqlrdd.sql import SparkSession
    for path in paths:
        with tempfile.TemporaryDirectory() as warehouse:
            conf = {"spark.sql.warehouse.dir": warehouse, "spark.sql.session.timeZone": "UTC"}
            conf |= {"spark.sql.shuffle.partitions": "1", "spark.ui.enabled": "false", "spark.log.level": "OFF"}
            with SparkSession.builder.master("local[1]").config(map=conf).getOrCreate() as spark:
                for case in (cases := read_cases(path)):
                    (record_from_spark if what == "rows" else record_plan)(spark, case)
        Path(path).write_text("\n\n".join(case.text() for case in cases) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
