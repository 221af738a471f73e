"""DataFrames and Python functions, from the same code on both engines."""

import datetime
from importlib import import_module

from benchmarks import engines
from benchmarks.harness import Part, wholly_timed

ROWS = 1_000_000  # At scale 1.
UNIT_TESTS = 200
COLUMNS = "id", "CAST(id AS DOUBLE) / 8 AS amount", "concat('customer ', id % 50000) AS name"
DAY = "date_add(DATE'2020-01-01', CAST(id % 1000 AS INT)) AS day"


class Jobs:
    """Each gives something small, by which the engines are checked against each other."""

    def __init__(self, entrant, options):
        self.F, self.Window = engines.module(entrant, "sql.functions"), engines.module(entrant, "sql").Window
        self.spark, self.rows = engines.session(entrant, options), int(ROWS * entrant.scale)
        self.unit_test_count = max(5, int(UNIT_TESTS * min(entrant.scale, 1)))

    def _table(self):
        return self.spark.range(0, self.rows, 1, 2).selectExpr(*COLUMNS, DAY)

    def python_udf(self):
        label = self.F.udf(lambda name, amount: f"{name.upper()}:{int(amount)}", "string")
        return self._table().select(self.F.sum(self.F.length(label("name", "amount")))).first()[0]

    def pandas_udf(self):
        score = self.F.pandas_udf(lambda name, amount: name.str.len() + amount * 2, "double")
        return self._table().select(self.F.sum(score("name", "amount"))).first()[0]

    def apply_in_pandas(self):
        def centered(group):
            return group.assign(amount=(group.amount - group.amount.min()))[["id", "amount"]]

        groups = self._table().groupBy("day").applyInPandas(centered, "id long, amount double")
        return groups.select(self.F.sum("amount")).first()[0]

    def create_from_rows(self, rows):
        frame = self.spark.createDataFrame(rows, ["id", "amount", "name", "day"])
        return str(frame.selectExpr("sum(id)", "sum(amount)", "max(name)", "max(day)").first())

    def create_from_pandas(self, rows):
        frame = self.spark.createDataFrame(rows)
        return str(frame.selectExpr("sum(id)", "sum(amount)", "max(name)").first())

    def collect(self):
        rows = self._table().collect()
        return len(rows), str(rows[-1])

    def to_pandas(self):
        frame = self._table().toPandas()
        return len(frame), str(frame.iloc[-1].tolist())

    def query_by_frames(self):
        F = self.F
        large = self.spark.range(0, 20 * self.rows, 1, 2).where(F.col("id") % 3 > 0)
        return str(large.groupBy((F.col("id") % 10).alias("k")).agg(F.sum("id")).orderBy("k").collect())

    def query_by_sql(self):
        large = f"range(0, {20 * self.rows}, 1, 2) WHERE id % 3 > 0"
        return str(self.spark.sql(f"SELECT id % 10 AS k, sum(id) FROM {large} GROUP BY 1 ORDER BY k").collect())

    def unit_tests(self):
        """Each makes its input and its expected result, as the tests of a job do."""
        F, create = self.F, self.spark.createDataFrame
        for n in range(self.unit_test_count):
            sales = create([("a", n, 1.5), ("b", n + 1, None), ("a", n + 2, 4.0)], "shop string, n int, price double")
            match n % 5:
                case 0:
                    actual = sales.where(F.col("n") > n).select(F.upper("shop").alias("shop"))
                    expected = create([("B",), ("A",)], "shop string")
                case 1:
                    actual = sales.groupBy("shop").agg(F.sum("n").alias("total"))
                    expected = create([("a", 2 * n + 2), ("b", n + 1)], "shop string, total long")
                case 2:
                    actual = sales.join(create([("a", "north")], "shop string, region string"), "shop").select(
                        "n", "region"
                    )
                    expected = create([(n, "north"), (n + 2, "north")], "n int, region string")
                case 3:
                    place = F.row_number().over(self.Window.partitionBy("shop").orderBy(F.desc("n")))
                    actual = sales.select("n", place.alias("place"))
                    expected = create([(n, 2), (n + 1, 1), (n + 2, 1)], "n int, place int")
                case _:
                    actual = sales.fillna(0.0).select(F.when(F.col("price") > 2, "high").otherwise("low").alias("band"))
                    expected = create([("low",), ("low",), ("high",)], "band string")
            # Not `assertDataFrameEqual`: PySpark's fails to import beside pandas 3.1.
            assert (actual.dtypes, sorted(actual.collect())) == (expected.dtypes, sorted(expected.collect()))
        return self.unit_test_count


def jobs(entrant, options, inputs):
    bound = Jobs(entrant, options)
    names = [name for name in vars(Jobs) if not name.startswith("_")]

    def with_rows(method):
        def job(run):
            first = datetime.date(2020, 1, 1)
            rows = [
                (n, n / 8, f"customer {n % 50000}", first + datetime.timedelta(n % 1000)) for n in range(bound.rows)
            ]
            if method == bound.create_from_pandas:
                rows = import_module("pandas").DataFrame([row[:3] for row in rows], columns=["id", "amount", "name"])
            return wholly_timed(method, rows)(run)

        return job

    return {name: (with_rows if name.startswith("create") else wholly_timed)(getattr(bound, name)) for name in names}


PARTS = [Part("frames", "DataFrames and Python functions", jobs, ("spark",))]
