"""Every type in every format, written and read again.

If SQLRDD_PEERS names a Python that has pyspark and duckdb, they read our files and we read Spark's.
"""

import json
import os
import subprocess

import pytest

pytestmark = pytest.mark.timeout(3600)

ATOMS = {
    "BOOLEAN": ["true", "false"],
    "TINYINT": ["-128", "127"],
    "SMALLINT": ["-32768", "7"],
    "INT": ["-2147483648", "0"],
    "BIGINT": ["9223372036854775807", "-1"],
    "FLOAT": ["'1.1'", "'NaN'", "'-Infinity'"],
    "DOUBLE": ["'1e-7'", "'NaN'", "'Infinity'", "0.1"],
    "DECIMAL(5, 2)": ["-999.99", "0.01"],
    "DECIMAL(18, 10)": ["0.0000000001", "12345678"],
    "DECIMAL(38, 6)": ["-12345678901234567890123456789012.345678", "0"],
    "STRING": ["'naïve 茶'", r"""'a "b", c\\d'""", "' padded '", "'#first'"],
    "BINARY": ["'bytes'", "'é'"],
    "DATE": ["'2024-02-29'", "'9999-12-31'", "'1600-01-01'"],
    "TIMESTAMP": ["'2024-02-29 12:34:56.789'", "'9999-12-31 23:59:59'", "'1950-01-01 00:00:01'"],
    "TIMESTAMP_NTZ": ["'2024-03-10 02:30:00.123'", "'1900-01-01'"],
    "INTERVAL YEAR TO MONTH": ["INTERVAL '-1-2' YEAR TO MONTH"],
    "INTERVAL DAY TO SECOND": ["INTERVAL '3 04:05:06.789' DAY TO SECOND"],
}
NESTED = {
    "ARRAY<INT>": ["array(1, NULL, 3)", "array()"],
    "MAP<STRING, ARRAY<DATE>>": ["map('n', NULL, 'k', array(DATE '2024-01-01', NULL))", "map()"],
    "STRUCT<a: DECIMAL(9, 1), t: TIMESTAMP>": ["struct(1.5, TIMESTAMP '2999-01-01 01:02:03')", "struct(NULL, NULL)"],
    "ARRAY<STRUCT<s: STRING, m: MAP<STRING, DOUBLE>>>": ["array(struct('x', map('y', 2.5)), NULL)"],
}
PARTITIONS = ["'é 茶'", "'a/b=c%d'", "NULL", "'../..'", "'+1 #:'"]
HIVE_TEXT = r"ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\' COLLECTION ITEMS TERMINATED BY '|'"
FORMATS = {
    **{f"parquet_{codec}": f"USING parquet OPTIONS (compression '{codec}')" for codec in ("snappy", "gzip", "zstd")},
    **{f"orc_{codec}": f"USING orc OPTIONS (compression '{codec}')" for codec in ("zstd", "snappy", "zlib")},
    **{
        f"csv_{codec}": f"USING csv OPTIONS (header true, compression '{codec}', ignoreLeadingWhiteSpace false, "
        "ignoreTrailingWhiteSpace false)"
        for codec in ("none", "gzip", "bzip2", "deflate", "snappy", "lz4")
    },
    **{f"json_{codec}": f"USING json OPTIONS (compression '{codec}')" for codec in ("none", "gzip")},
    "hive_text": "STORED AS TEXTFILE",
    "hive_escaped": HIVE_TEXT,
    "hive_parquet": "STORED AS PARQUET",
    "hive_orc": "STORED AS ORC",
    "text_lines": "USING text",
    "parquet_buckets": "USING parquet CLUSTERED BY (c3, c10) SORTED BY (c4) INTO 4 BUCKETS",
    "hive_buckets": "CLUSTERED BY (c4, c10) INTO 4 BUCKETS STORED AS PARQUET",
}
PEER = """
import json, sys, duckdb
from pyspark.sql import SparkSession
conf = {"spark.ui.enabled": "false", "spark.log.level": "OFF", "spark.sql.session.timeZone": "UTC",
        "hive.exec.dynamic.partition.mode": "nonstrict", "spark.sql.shuffle.partitions": "1",
        "spark.ui.showConsoleProgress": "false", "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1"}
spark = SparkSession.builder.master("local[1]").config(map=conf).enableHiveSupport().getOrCreate()
work, answers = json.load(sys.stdin), {}
for name, statements in work["spark"].items():
    try:
        answers[name] = [list(map(list, spark.sql(sql).collect())) for sql in statements][-1]
    except Exception as error:
        answers[name] = str(error)[:1000]
answers |= {name: duckdb.sql(sql).fetchall() for name, sql in work["duckdb"].items()}
json.dump(answers, open("answers.json", "w"))
"""


class Table:
    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        values = {"STRING": ATOMS["STRING"]} if name.startswith("text") else ATOMS | ({} if "csv" in name else NESTED)
        if name.startswith("hive"):  # Hive's metastore has no names for these.
            values = {type: each for type, each in values.items() if "INTERVAL" not in type and "NTZ" not in type}
        columns = ", ".join(f"c{at} {type}" for at, type in enumerate(values))
        self.create = (
            f"CREATE TABLE {name} ({columns}, p STRING) {FORMATS[name]} PARTITIONED BY (p) LOCATION '{folder}'"
        )
        rows = [
            ", ".join([*(f"CAST({[*each, *['NULL'] * 9][row]} AS {type})" for type, each in values.items()), partition])
            for row, partition in enumerate(PARTITIONS[: 4 if name.startswith("text") else 5])
        ]
        names = ", ".join(f"c{at}" for at in range(len(values)))
        source = f"VALUES {', '.join(f'({row})' for row in rows)} AS t({names}, p)"
        # Spark's writers do not keep the order of a map's entries.
        entries = "struct(sort_array(map_keys({0})), {0}['k'], {0}['n'])"
        shown = [entries.format(f"c{at}") if type.startswith("MAP") else f"c{at}" for at, type in enumerate(values)]
        texts = ", ".join(f"CAST({each} AS STRING)" for each in shown)
        self.insert, self.expected = f"INSERT INTO {name} SELECT * FROM {source}", f"SELECT {texts}, p FROM {source}"
        self.write = [self.create, self.insert]
        self.read = [
            f"DROP TABLE IF EXISTS {name}",
            self.create,
            f"MSCK REPAIR TABLE {name}",
            f"SELECT {texts}, p FROM {name}",
        ]


def answer(spark, statements):
    return in_order([spark.sql(sql) for sql in statements][-1].collect())


def in_order(rows):
    return rows if isinstance(rows, str) else sorted(map(list, rows), key=repr)


def buckets(folder):
    return {
        (file.parent.name, file.name.partition(".c0")[0][-6:], file.name.startswith("0"))
        for file in folder.glob("p=*/[p0]*")
    }


@pytest.mark.parametrize("name", FORMATS)
def test_we_read_what_we_write(name, spark, tmp_path):
    table = Table(name, tmp_path / name)
    assert answer(spark, table.write + table.read) == answer(spark, [table.expected])


@pytest.mark.skipif("SQLRDD_PEERS" not in os.environ, reason="needs a Python with pyspark and duckdb")
def test_peers_read_ours_and_we_read_sparks(spark, tmp_path):
    ours, theirs = ([Table(name, tmp_path / side / name) for name in FORMATS] for side in ("ours", "theirs"))
    work = {"spark": {}, "duckdb": {}}
    for our, their in zip(ours, theirs, strict=True):
        answer(spark, our.write)
        work["spark"] |= {f"write {our.name}": their.write, f"read {our.name}": our.read}
        if our.name.startswith("parquet"):
            files = f"read_parquet('{our.folder}/**/*.parquet', hive_partitioning = true)"
            work["spark"][f"infer {our.name}"] = [f"DESCRIBE SELECT * FROM parquet.`{our.folder}`"]
            work["duckdb"][our.name] = f"SELECT c4::VARCHAR, c9::VARCHAR, c10, c12::VARCHAR, c17, p FROM {files}"
    peer = [os.environ["SQLRDD_PEERS"], "-c", PEER]
    environment = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", "LC_ALL": "C.UTF-8"}
    subprocess.run(peer, input=json.dumps(work), text=True, cwd=tmp_path, env=environment, check=True)
    answers = {name: in_order(rows) for name, rows in json.loads((tmp_path / "answers.json").read_text()).items()}
    found, wanted = {}, {}
    for our, their in zip(ours, theirs, strict=True):
        name, expected = our.name, answer(spark, [our.expected])
        if name.startswith("parquet"):
            sql = f"SELECT string(c4), string(c9), c10, string(c12), c17, p FROM {name}"
            found[name, "DuckDB"], wanted[name, "DuckDB"] = answers[name], answer(spark, [sql])
            described = answer(spark, [f"DESCRIBE SELECT * FROM {name}"])
            found[name, "Spark infers"], wanted[name, "Spark infers"] = answers[f"infer {name}"], described
            inferred = answer(spark, [f"DESCRIBE SELECT * FROM parquet.`{their.folder}`"])
            found[name, "we infer"], wanted[name, "we infer"] = inferred, described
        if name.startswith("csv"):  # Spark writes bytes as a list of their codes, and reads that back as text.
            codes = [row[11] and f"[{row[11].encode().hex(' ').upper()}]" for row in expected]
            wanted[name, "we read"] = [[*row[:11], code, *row[12:]] for row, code in zip(expected, codes, strict=True)]
        if name.endswith("buckets"):
            found[name, "names"], wanted[name, "names"] = buckets(our.folder), buckets(their.folder)
        found[name, "Spark reads"], wanted[name, "Spark reads"] = answers[f"read {name}"], expected
        if name in ("hive_text", "hive_escaped"):  # Through Hive's own reader, Spark does not see this as NULL.
            wanted[name, "Spark reads"] = [[*row[:-1], row[-1] or "__HIVE_DEFAULT_PARTITION__"] for row in expected]
        found[name, "we read"] = answers[f"write {name}"] or answer(spark, their.read)
        wanted.setdefault((name, "we read"), expected)
    if differences := [f"{key}\n  {found[key]}\n  {wanted[key]}" for key in found if found[key] != wanted[key]]:
        pytest.fail("\n".join(differences))
    print(f"{len(found)} comparisons")
