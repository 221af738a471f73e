"""DataFrame code, one expression a line, and what comes of it in PySpark or in sqlrdd.

With `pyspark` installed, `python tests/frames/cases.py` records Spark's answers in `answers.json`.
"""

import datetime
import decimal
import functools
import importlib
import json
from pathlib import Path

HERE = Path(__file__).parent
CASES = [line for line in (HERE / "cases.txt").read_text().splitlines() if line and not line.startswith("#")]
ANSWERS = HERE / "answers.json"
KINDS_OF_ERROR = "AnalysisException", "AttributeError", "TypeError", "ValueError"


def names_for(package, spark):
    sql = importlib.import_module(f"{package}.sql")
    functions = importlib.import_module(f"{package}.sql.functions")
    nan = float("nan")
    staff = spark.createDataFrame(
        [(1, "Ada", None, 10, 300.0), (2, "Bo", 1, 10, nan), (3, "Cy", 1, 20, None), (4, None, 3, None, 150.5)],
        "id int, name string, boss int, team int, pay double",
    )
    nested = """
        SELECT id, s, r, m, id AS `a.b` FROM VALUES
            (1, named_struct('a', 1, 'b', named_struct('c', 'x')), array(3, 1, 2), map('k', 1)), (2, NULL, NULL, NULL)
        AS t(id, s, r, m)"""
    return {
        "spark": spark,
        "F": functions,
        "T": importlib.import_module(f"{package}.sql.types"),
        "W": sql.Window,
        "col": functions.col,
        "lit": functions.lit,
        "reduce": functools.reduce,
        "date": datetime.date,
        "Decimal": decimal.Decimal,
        "nan": nan,
        "staff": staff,
        "teams": spark.createDataFrame([(10, "core"), (30, "web")], "team int, title string"),
        "nested": spark.sql(nested),
        "seniors": staff.filter("id < 3"),
        "sizes": staff.groupBy("team").count(),
    }


def outcome(case, names):
    """Rows are sorted, unless the case sorts them. Of an error, only the kind counts."""
    try:
        result = eval(case, dict(names))
        if not hasattr(type(result), "collect"):
            return repr(result)
        rows = [repr(tuple(row)) for row in result.collect()]
        return [repr(result), *(rows if ".sort(" in case or ".orderBy(" in case else sorted(rows))]
    except Exception as error:
        kinds = [kind.__name__ for kind in type(error).__mro__]
        return f"raises {next((kind for kind in KINDS_OF_ERROR if kind in kinds), kinds[0])}"


if __name__ == "__main__":
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[1]").config("spark.sql.shuffle.partitions", "1")
    names = names_for("pyspark", builder.config("spark.ui.enabled", "false").getOrCreate())
    known = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
    lines = [f"{json.dumps(case)}: {json.dumps(known.get(case) or outcome(case, names))}" for case in CASES]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
