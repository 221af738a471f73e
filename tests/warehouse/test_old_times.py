import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from sqlrdd.errors import UnsupportedOperationException

# The days that Spark stores for these dates.
JULIAN = {"0001-01-01": -719164, "1000-03-01": -354220, "1582-10-04": -141428, "1582-10-15": -141427, "1970-01-02": 1}
STORED = pa.table({"d": pa.array(JULIAN.values(), pa.int32()).cast(pa.date32())})


def texts(spark, source, condition="true"):
    return [
        row[0] for row in spark.sql(f"SELECT CAST(d AS STRING) FROM {source} WHERE {condition} ORDER BY d").collect()
    ]


def test_orc_is_written_and_read_in_the_julian_calendar(spark, tmp_path):
    rows = ", ".join(f"DATE '{day}'" for day in JULIAN)
    spark.sql(f"CREATE TABLE t USING orc AS SELECT d, array(CAST(d AS TIMESTAMP)) AS a FROM VALUES {rows} v(d)")
    [path] = (tmp_path / "warehouse/t").glob("*.orc")
    assert orc.ORCFile(path).read(["d"]).equals(STORED)
    assert texts(spark, "t", "a[0] = d") == list(JULIAN)


def test_only_spark_2s_parquet_is_julian(spark, tmp_path):
    for version, first in ("2.4.8", "0001-01-01"), ("3.5.0", "0000-12-30"):
        path = tmp_path / f"{version}.parquet"
        pq.write_table(STORED.slice(0, 1).replace_schema_metadata({"org.apache.spark.version": version}), path)
        assert texts(spark, f"parquet.`{path}`", f"d = '{first}'") == [first]


def test_an_old_timestamp_of_an_unknown_zone_is_refused(spark, tmp_path):
    times = pa.table(
        {"d": pa.array([-6 * 10**16], pa.timestamp("us", "UTC"))}, metadata={"org.apache.spark.version": "2.4"}
    )
    pq.write_table(times, tmp_path / "t.parquet")
    with pytest.raises(UnsupportedOperationException, match="before 1582"):
        texts(spark, f"parquet.`{tmp_path}/t.parquet`")
