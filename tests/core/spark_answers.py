"""Expressions whose values must be exactly PySpark's, down to order and partitions.

With pyspark installed, `python tests/core/spark_answers.py` records its answers, and the files in `data`.
"""

import json
import os
import shutil
import tempfile
from datetime import date, datetime, timedelta
from decimal import Decimal
from operator import add
from pathlib import Path

DATA = Path(__file__).with_name("data")
RECORDED = DATA / "spark_answers.json"
CODECS = "org.apache.hadoop.io.compress."
PAIRS = [(n, "é" * n) for n in range(0, 150, 7)]

EXPRESSIONS = """
sc.parallelize(list(range(23)), 4).glom().collect()
sc.parallelize(list(range(5000)), 3).glom().map(len).collect()
sc.range(3, 40, 3, 5).glom().collect()
words.map(lambda w: (w, 1)).reduceByKey(add).glom().collect()
words.distinct().collect()
words.groupBy(len).mapValues(list).glom().collect()
words.keyBy(lambda w: (len(w), w[0], None)).partitionBy(4).keys().glom().collect()
sc.parallelize([(1.5, 1), (None, 2), (-1, 3), (b"x", 4), (True, 5), (((1,), ()), 6)], 2).partitionBy(5).glom().collect()
left.join(right).glom().collect()
left.leftOuterJoin(right, 2).collect()
left.rightOuterJoin(right, 2).collect()
left.fullOuterJoin(right, 2).collect()
left.cogroup(right, 2).mapValues(lambda sides: list(map(list, sides))).collect()
left.subtractByKey(right).collect()
left.keys().subtract(right.keys(), 2).collect()
left.keys().intersection(right.keys()).collect()
left.partitionBy(2).join(right.partitionBy(2)).getNumPartitions()
left.partitionBy(2).union(right.partitionBy(2)).glom().collect()
left.partitionBy(2).mapValues(str).union(right.partitionBy(3)).getNumPartitions()
left.aggregateByKey([], lambda xs, x: xs + [x], add, 2).collect()
left.foldByKey("-", add).collect()
left.sortByKey(False).collect()
words.sortBy(len, numPartitions=2).collect()
left.repartitionAndSortWithinPartitions(2, ascending=False).glom().collect()
left.partitionBy(3).lookup(2)
words.map(lambda w: (w, 1)).partitionBy(3).lookup("the")
dict(words.countByValue())
left.reduceByKeyLocally(add)
numbers.coalesce(2).glom().map(len).collect()
numbers.coalesce(9).getNumPartitions()
words.zipWithUniqueId().collect()
sorted(left.keys().cartesian(right.keys()).collect())
numbers.sample(False, 0.1, 7).collect()
numbers.sample(True, 0.2, 7).collect()
numbers.sample(True, 25.0, 7).sum()
[part.count() for part in numbers.randomSplit([1, 2, 3], 5)]
numbers.takeSample(False, 6, 3)
numbers.takeSample(True, 6, 3)
numbers.keyBy(lambda n: n % 2).sampleByKey(False, {0: 0.1, 1: 0.0}, 4).collect()
numbers.fold(1, add)
numbers.map(str).treeAggregate("|", add, add)
sc.range(40, numSlices=16).map(str).treeReduce(add, 2)
str(numbers.map(lambda n: n * n / 7).stats())
{name: float(value) for name, value in numbers.stats().asDict().items()}
numbers.histogram(7)
numbers.histogram([10, 20, 50.5])
sc.parallelize([None, float("nan"), 1.0, 1.0], 2).histogram(3)
words.top(3, len)
words.takeOrdered(4, len)
(words.max(len), words.min(len))
sc.textFile(text, 4).glom().collect()
sc.textFile(text, 1, use_unicode=False).collect()
spark.createDataFrame([(1, 2.5, "a", True, b"x", Decimal("1.5"), date(2020, 1, 2), timedelta(1))]).dtypes
spark.createDataFrame([{"b": 1, "a": [1, None]}, {"c": {"k": 1.0}}]).collect()
spark.createDataFrame([Row(x=1, y=Row(z=(1, "a"))), Row(x=None, y=None)], ["first"]).collect()
spark.createDataFrame([(1,), ("a",)]).collect()
spark.createDataFrame([(Decimal("1.255"), 1.1, 7)], "d decimal(4,2), f float, s string").collect()
spark.createDataFrame([(datetime(2020, 1, 2, 3, 4, 5, 6), [{"a": 1}])], "t timestamp, l array<struct<a int>>").collect()
spark.createDataFrame([1, None], "int").collect()
left.toDF(["k", "v"]).rdd.map(lambda row: row.v * row.k).collect()
spark.range(10, 0, -3).rdd.collect()
""".strip().splitlines()


def answers(spark, Row):
    sc = spark.sparkContext
    with tempfile.TemporaryDirectory() as folder:
        (text := Path(folder, "text")).write_bytes(b"\xef\xbb\xbfone\r\ntwo\rthree\n\n\x0cf\xc3\xbcnf six\r\n\r\nlast")
        names = {each.__name__: each for each in (add, date, datetime, timedelta, Decimal)} | {
            "spark": spark,
            "sc": sc,
            "Row": Row,
            "text": str(text),
            "words": sc.parallelize(["the", "cat", "saw", "the", "other", "cat", "on", "a", "mat", "today"], 3),
            "numbers": sc.parallelize(list(range(100)), 4),
            "left": sc.parallelize([(2, "a"), (1, "b"), (4, "c"), (2, "d"), (7, "e"), (1, "f")], 2),
            "right": sc.parallelize([(9, "x"), (2, "y"), (2, "z"), (7, "w")], 3),
        }
        return {expression: repr(eval(expression, names)) for expression in EXPRESSIONS}


def record_files(sc):
    savers = {
        "pickles": lambda rdd, path: rdd.saveAsPickleFile(path, 4),
        "plain": lambda rdd, path: rdd.saveAsSequenceFile(path),
        "compressed": lambda rdd, path: rdd.saveAsSequenceFile(path, f"{CODECS}DefaultCodec"),
    }
    for name, save in savers.items():
        with tempfile.TemporaryDirectory() as folder:
            save(sc.parallelize(PAIRS, 1), f"{folder}/out")
            shutil.copy(f"{folder}/out/part-00000", DATA / f"{name}.seq")


if __name__ == "__main__":
    from pyspark.sql import Row, SparkSession

    os.environ["PYTHONHASHSEED"] = "0"
    with SparkSession.builder.master("local[2]").getOrCreate() as session:
        RECORDED.write_text(json.dumps(answers(session, Row), indent=1, ensure_ascii=False) + "\n")
        record_files(session.sparkContext)
