import datetime
import decimal

import pyarrow as pa


def test_values_arrive_as_python_and_as_arrow(spark):
    frame = spark.sql("SELECT 1 AS n, 2.50 AS d, DATE '2024-01-31' AS day, 'é' AS s")
    [row] = frame.collect()
    assert row.asDict() == {"n": 1, "d": decimal.Decimal("2.50"), "day": datetime.date(2024, 1, 31), "s": "é"}
    assert frame.schema.simpleString() == "struct<n:int,d:decimal(3,2),day:date,s:string>"
    assert frame.toArrow().schema.types == [pa.int32(), pa.decimal128(3, 2), pa.date32(), pa.string()]


def test_show(spark, capsys):
    spark.sql("SELECT id, NULL AS nothing FROM range(5)").show(1)
    lines = ["+---+-------+", "| id|nothing|", "+---+-------+", "|  0|   NULL|", "+---+-------+"]
    assert capsys.readouterr().out.splitlines() == [*lines, "only showing top 1 row"]
