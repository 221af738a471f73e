from dataclasses import dataclass

import pyarrow as pa
import pytest

from sqlrdd.errors import AnalysisException, PySparkTypeError, PythonException
from sqlrdd.sql import functions as F
from sqlrdd.sql.types import StructType


@pytest.fixture
def sql(spark):
    @F.udtf(returnType="n int")
    class UpTo:
        def eval(self, end):
            yield from zip(range(end))

    @F.udtf(returnType="seen string")
    class Joined:
        def __init__(self):
            self.seen = []

        def eval(self, row, most=9):
            self.seen.append(row.v)
            if len(self.seen) == most:
                raise F.SkipRestOfInputTableException

        def terminate(self):
            yield ("".join(self.seen),)

    spark.udtf.register("upto", UpTo)
    spark.udtf.register("joined", Joined)
    spark.sql("CREATE TEMPORARY VIEW t(k, v) AS VALUES (0, 'b'), (2, 'c'), (0, 'a'), (2, 'd')")
    return lambda query: sorted(map(tuple, spark.sql(query).collect()), key=str)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT z FROM upto(2) u(z)", [(0,), (1,)]),
        ("SELECT sum(n) FROM upto(end => 20000)", [(199990000,)]),
        ("SELECT * FROM upto((SELECT max(k) - 1 FROM t))", [(0,)]),
        ("SELECT v, n FROM t, LATERAL upto(k) WHERE v < 'd'", [("c", 0), ("c", 1)]),
        ("SELECT v, n FROM t LEFT JOIN LATERAL upto(k) WHERE v IN ('a', 'c')", [("a", None), ("c", 0), ("c", 1)]),
        ("SELECT (SELECT count(*) FROM upto(k)) FROM t", [(0,), (0,), (2,), (2,)]),
        ("SELECT * FROM joined(TABLE(t) WITH SINGLE PARTITION ORDER BY v DESC)", [("dcba",)]),
        ("SELECT * FROM joined(TABLE t PARTITION BY k + 1 ORDER BY v)", [("ab",), ("cd",)]),
        (
            "SELECT * FROM joined(TABLE(SELECT * FROM t) PARTITION BY (k, v > 'c') ORDER BY (k, v), 1)",
            [("a",), ("c",), ("d",)],
        ),
        ("SELECT * FROM joined(most => 3, row => TABLE(t) WITH SINGLE PARTITION ORDER BY v)", [("abc",)]),
    ],
)
def test_from_sql(sql, query, expected):
    assert sql(query) == expected


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        ("SELECT upto(1)", AnalysisException, "NOT_A_SCALAR_FUNCTION"),
        ("SELECT * FROM joined(TABLE(t), TABLE(t))", AnalysisException, "only one table"),
        ("SELECT * FROM upto('x')", PythonException, r"(?s)yield from zip.*TypeError.*`upto`"),
    ],
)
def test_errors(sql, query, error, message):
    with pytest.raises(error, match=message):
        sql(query)


def test_analyze_shapes_the_call_and_cleanup_ends_each_partition(spark):
    cleaned = spark.sparkContext.accumulator(0)

    @dataclass
    class Analysis(F.AnalyzeResult):
        factor: int = 0

    @F.udtf
    class Last:
        @staticmethod
        def analyze(table, factor):
            assert table.isTable and factor.isConstantExpression
            how = (
                [F.PartitioningColumn("id % 2")],
                [F.OrderingColumn("id", ascending=False)],
                [F.SelectedColumn("-id", "x")],
            )
            return Analysis(StructType().add("last", table.dataType["id"].dataType), False, *how, factor.value)

        def __init__(self, analysis):
            self.factor = analysis.factor

        def eval(self, row, factor):
            self.last = row.x

        def terminate(self):
            yield (self.last * self.factor,)

        def cleanup(self):
            cleaned.add(1)

    assert sorted(Last(spark.range(1, 9).asTable(), F.lit(10)).collect()) == [(-20,), (-10,)]
    assert cleaned.value == 2
    with pytest.raises(AnalysisException, match="`analyze` of `Last` raised AssertionError"):
        Last(F.lit(1), F.lit(2))


def test_arrow_table_functions(spark):
    @F.arrow_udtf(returnType="size int, k int")
    class Sizes:
        def eval(self, batch, k):
            yield pa.table({"size": [batch.num_rows], "k": k[:1]})

    assert sorted(Sizes(spark.range(5).asTable().partitionBy(F.col("id") % 2), F.lit(7)).collect()) == [(2, 7), (3, 7)]


def test_a_class_and_its_rows_are_checked(spark):
    class Pair:
        def eval(self):
            yield 1, 2

    with pytest.raises(PySparkTypeError, match="needs a `returnType`"):
        F.udtf(Pair)
    with pytest.raises(PythonException, match=r"`Pair`.*\(1, 2\) has 2 items, for 1 fields"):
        F.udtf(Pair, returnType="a int")().collect()
