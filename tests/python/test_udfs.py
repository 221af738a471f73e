import os
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pytest

from sqlrdd import BarrierTaskContext
from sqlrdd.errors import AnalysisException, PySparkRuntimeError, PySparkValueError, PythonException
from sqlrdd.sql import Window
from sqlrdd.sql import functions as F


def column(frame):
    return [row[0] for row in frame.collect()]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT plus(plus(1))", [3]),
        ("SELECT plus(x => 1)", [2]),
        ("SELECT plus(k) * count(*) FROM t GROUP BY plus(k) ORDER BY 1", [3, 4]),
        ("SELECT plus(sum(plus(k))) FROM t", [8]),
        ("SELECT x.k FROM t x JOIN t y ON plus(x.k) = y.k", [1, 1]),
        ("SELECT k FROM t ORDER BY plus(-k)", [2, 1, 1]),
        ("SELECT k FROM t WHERE k IN (SELECT plus(k) FROM t)", [2]),
        ("SELECT sum(plus(k)) OVER (PARTITION BY plus(k)) FROM t ORDER BY 1", [3, 4, 4]),
        ("SELECT k FROM t GROUP BY k HAVING plus(count(*)) > 2", [1]),
        ("SELECT CASE WHEN k > 1 THEN plus(nullif(k, 1)) END FROM t", [None, None, 3]),
    ],
)
def test_a_udf_can_stand_in_any_clause(spark, query, expected):
    spark.udf.register("plus", lambda x: x + 1, "long")
    spark.sql("CREATE TEMPORARY VIEW t(k) AS VALUES 1, 1, 2")
    assert column(spark.sql(query)) == expected


def test_user_code_never_runs_in_the_driver(spark):
    spark.udf.register("pid", lambda *_: os.getpid(), "long")
    spark.sql("CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT 1 AS a, 2 AS p")
    assert column(spark.sql("SELECT pid(1)")) != [os.getpid()]
    assert column(spark.sql(f"SELECT a FROM t WHERE pid(p) <> {os.getpid()}")) == [1]


def test_a_udf_sees_each_row_that_reaches_it_once_and_no_other(spark):
    spark.sql("CREATE TABLE t USING parquet AS SELECT id, IF(id % 2 = 0, '7', 'bad') AS s FROM range(10000)")
    calls = spark.sparkContext.accumulator(0)
    number = F.udf(lambda text: calls.add(1) or int(text), "int")
    frame = spark.table("t").where("id % 2 = 0").select(number("s").alias("n")).where("n > 0")
    assert column(frame.select(F.sum(F.col("n") + F.col("n")))) == [70000]
    assert calls.value == 5000


def test_a_nondeterministic_udf_is_drawn_for_each_call(spark):
    draw = F.udf(lambda: os.urandom(8), "binary").asNondeterministic()
    assert len({value for row in spark.range(3).select(draw(), draw()).collect() for value in row}) == 6


def test_a_failure_shows_the_users_own_lines_and_arguments(spark):
    def share(count):
        return 10 // count

    with pytest.raises(PythonException) as raised:
        spark.range(-1, 1).select(F.udf(share, "int")("id")).collect()
    message = str(raised.value)
    assert all(part in message for part in ("10 // count", "ZeroDivisionError", "`share`", "arguments were (0)"))
    assert message.count('File "') == 1
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_a_missing_field_shows_the_users_line_too(spark):
    with pytest.raises(PythonException, match=r"(?s)row\.nope.*no attribute `nope`"):
        spark.range(1).select(F.udf(lambda row: row.nope)(F.struct("id"))).collect()


def test_stop_iteration_loses_no_row(spark):
    with pytest.raises(PythonException, match="StopIteration"):
        spark.range(3).select(F.udf(lambda n: next(iter(range(2 - n))), "int")("id")).collect()


@pytest.mark.parametrize(
    ("value", "type"), [(2.7, "int"), (300, "tinyint"), ("x", "double"), (2, "boolean"), (5, "date")]
)
def test_a_result_that_does_not_fit_names_the_udf_and_the_value(spark, value, type):
    for named in F.udf(lambda _: value, type), F.pandas_udf(lambda s: pd.Series([value]), type):
        with pytest.raises(PythonException, match=f"`measure`.* {value!r}"):
            spark.range(1).select(spark.udf.register("measure", named)("id")).collect()


def test_a_result_of_another_class_is_taken_if_it_means_the_same(spark):
    calls = [F.udf(lambda v=v: v, type)() for v, type in [(2.0, "int"), (1, "double"), ("3", "int"), (True, "string")]]
    assert repr(spark.range(1).select(calls).first()[:]) == "(2, 1.0, 3, 'true')"


def test_misuse_is_refused_at_the_call(spark):
    frame, double = spark.range(1), F.pandas_udf(lambda s: s * 2, "long")
    with pytest.raises(PySparkRuntimeError, match="only be used in the driver"):
        frame.select(F.udf(lambda n: frame.count())("id"))
    with pytest.raises(PySparkValueError, match="at least one argument"):
        frame.select(double())
    with pytest.raises(AnalysisException):
        frame.select(double("id").over(Window.partitionBy()))
    with pytest.raises(PythonException, match="gave 0 values for 1 rows"):
        frame.select(F.pandas_udf(lambda s: s[:0], "long")("id")).collect()
    with pytest.raises(PythonException, match=r"must be a pandas\.Series, not a int"):
        frame.select(F.pandas_udf(lambda s: 1, "long")("id")).collect()


def test_hints_choose_the_kind():
    def of_series(a: pd.Series) -> pd.Series: ...
    def of_arrays(a: Iterator[tuple[pa.Array, pa.Array]]) -> Iterator[pa.Array]: ...
    def of_group(a: pd.Series) -> list[int]: ...
    def of_rows(a: int) -> int: ...

    kinds = [F.udf(function).evalType for function in (of_series, of_arrays, of_group, of_rows)]
    assert kinds == [F.PandasUDFType.SCALAR, F.ArrowUDFType.SCALAR_ITER, F.PandasUDFType.GROUPED_AGG, 101]


def test_a_hint_may_name_what_was_never_imported(spark):
    def doubled(values: pandas.Series) -> pandas.Series:  # noqa: F821
        return values * 2

    @dataclass
    class Half:
        of: Unknown  # noqa: F821

        def value(self) -> Unknown:  # noqa: F821
            return self.of // 2

    def halved(value: Unknown) -> Unknown:  # noqa: F821
        return Half(value).value()

    frame = spark.range(3).select(F.pandas_udf(doubled, "long")("id"), F.udf(halved, "long")("id"))
    assert frame.collect() == [(0, 0), (2, 0), (4, 1)]


def test_pandas_gets_the_dtypes_and_batch_sizes_of_pyspark(spark):
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 2)
    frame = spark.sql("SELECT col1 AS n, TIMESTAMP'2020-01-01' AS t FROM VALUES 1, 2, NULL")
    described = F.pandas_udf(lambda n, t: pd.Series([f"{n.dtype} {t.dtype} {n.index[0]}"] * len(n)), "string")
    assert column(frame.select(described("n", "t"))) == ["int32 datetime64[ns] 0"] * 2 + ["float64 datetime64[ns] 0"]


def test_an_iterator_udf_starts_and_ends_once_for_each_partition(spark):
    starts, ends = spark.sparkContext.accumulator(0), spark.sparkContext.accumulator(0)

    @F.pandas_udf("long")
    def doubled(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        starts.add(1)
        yield from (batch * 2 for batch in batches)
        ends.add(1)

    @F.pandas_udf("long")
    def reading_ahead(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        yield pd.concat(list(batches)) * 2

    frame = spark.range(0, 600_000, 1, 2).select("id", doubled("id").alias("a"), reading_ahead("id").alias("b"))
    assert frame.selectExpr("count_if(a = 2 * id AND b = 2 * id)").first() == (600_000,)
    assert (starts.value, ends.value) == (2, 2)


def test_an_aggregate_works_beside_others_and_over_windows(spark):
    @F.pandas_udf("double")
    def spread(values: pd.Series) -> float:
        return values.max() - values.min()

    frame = spark.createDataFrame([(1, 1), (1, 4), (1, 9), (2, None)], "k int, v int")
    assert sorted(frame.groupBy("k").agg(spread("v"), F.count("*")).collect()) == [(1, 8.0, 3), (2, None, 1)]
    whole = Window.partitionBy("k")
    windows = frame.where("k = 1").select(
        spread("v").over(whole), spread("v").over(whole.orderBy("v").rowsBetween(-1, 0))
    )
    assert windows.collect() == [(8.0, 0.0), (8.0, 3.0), (8.0, 5.0)]


def test_groups_are_whole_across_batches(spark):
    frame = spark.range(300_000).selectExpr("id", "IF(id < 200000, NULL, id % 7) AS k", "array(id % 2) AS a")
    sizes = frame.groupBy("k", "a").applyInArrow(
        lambda key, table: pa.table({"k": [key[0].as_py()], "a": [key[1][0].as_py()], "n": [len(table)]}),
        "k long, a long, n long",
    )
    expected = Counter((None if n < 200_000 else n % 7, n % 2) for n in range(300_000))
    assert Counter(map(tuple, sizes.collect())) == Counter((*key, count) for key, count in expected.items())


@pytest.mark.parametrize("seed", range(3))
def test_cogroups_agree_with_python(spark, seed):
    dice, expected = random.Random(seed), defaultdict(lambda: ([], []))
    sides = [
        [(dice.choice([None, "", *"abcdef"[at:][:5]]), n) for n in range(dice.choice([0, 9, 1500]))] for at in (0, 1)
    ]
    for at, rows in enumerate(sides):
        for key, n in rows:
            expected[key][at].append(n)
    left, right = (spark.createDataFrame(rows, "k string, n int").groupBy("k") for rows in sides)
    paired = left.cogroup(right).applyInPandas(
        lambda key, a, b: pd.DataFrame([(*key, sorted(a.n), sorted(b.n))]), "k string, a array<int>, b array<int>"
    )
    assert sorted(((row.k, (row.a, row.b)) for row in paired.collect()), key=str) == sorted(expected.items(), key=str)


def test_a_result_needs_the_columns_of_its_schema(spark):
    groups = spark.range(2).groupBy("id")
    assert groups.applyInPandas(lambda table: pd.DataFrame(), "n int").count() == 0
    assert groups.applyInPandas(lambda table: table.assign(b=7)[["b", "id"]], "id long, b int").sort("id").first() == (
        0,
        7,
    )
    with pytest.raises(PythonException, match=r"columns are \['id'\], but the schema has \['n'\]"):
        groups.applyInPandas(lambda table: table, "n int").collect()


def test_a_barrier_stage_and_an_error_from_below(spark):
    def gathered(batches):
        yield pa.record_batch({"n": [len(BarrierTaskContext.get().allGather("here"))]})

    assert column(spark.range(0, 2, 1, 2).mapInArrow(gathered, "n int", barrier=True)) == [2, 2]
    with pytest.raises(Exception, match=r"^\[DIVIDE_BY_ZERO"):
        spark.range(1).selectExpr("1 / id AS n").mapInPandas(lambda tables: tables, "n double").collect()
