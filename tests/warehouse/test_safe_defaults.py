"""Where sqlrdd differs from Spark on purpose: one test for each row of the table in docs/warehouse.md."""

import pytest


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def days(spark):
    spark.sql("CREATE TABLE days PARTITIONED BY (d) AS SELECT * FROM VALUES (1, 'a'), (2, 'b') t(x, d)")
    return [(1, "a"), (2, "b")]


def test_a_failed_overwrite_keeps_the_old_rows(spark, days, rows, fails, tmp_path):
    broken = spark.sql("SELECT int(1 / (id - 150000)) AS x, 'a' AS d FROM range(200000)")
    spark.table("days").write.parquet(path := str(tmp_path / "out"))
    fails(lambda: broken.write.insertInto("days", overwrite=True), "DIVIDE_BY_ZERO")
    fails(lambda: broken.write.saveAsTable("days", mode="overwrite"), "DIVIDE_BY_ZERO")
    fails(lambda: broken.write.parquet(path, mode="overwrite"), "DIVIDE_BY_ZERO")
    assert rows(spark, "TABLE days") == rows(spark.read.parquet(path)) == days
    assert not list(tmp_path.rglob("staging/*"))


def test_what_is_read_can_be_overwritten(spark, days, rows, tmp_path):
    spark.sql("SELECT x + 1 AS y, d FROM days").write.saveAsTable("days", mode="overwrite")
    spark.table("days").write.json(path := str(tmp_path / "out"))
    spark.sql(f"SELECT y * 10 AS y FROM json.`{path}`").write.json(path, mode="overwrite")
    assert rows(spark.read.json(path)) == [(20,), (30,)]


def test_an_overwrite_does_not_drop_other_partitions_unasked(spark, days, rows, fails):
    overwrite = "INSERT OVERWRITE days PARTITION (d) VALUES (3, 'a')"
    fails(lambda: spark.sql(overwrite), "AMBIGUOUS_PARTITION_OVERWRITE", "static", "dynamic", "d=b")
    for mode, kept in ("dynamic", [(2, "b")]), ("static", []):
        spark.sql(f"SET spark.sql.sources.partitionOverwriteMode={mode}")
        spark.sql(overwrite)
        assert rows(spark, "TABLE days") == [*kept, (3, "a")]


def test_an_overwrite_and_a_drop_can_be_undone(spark, days, rows):
    for mistake in "INSERT OVERWRITE days PARTITION (d = 'a') VALUES (9)", "DROP TABLE days", "TRUNCATE TABLE days":
        spark.sql(mistake)
        spark.sql("RESTORE TABLE days")
        assert rows(spark, "TABLE days") == days


def test_an_unset_variable_stops_the_statement(spark, days, rows, fails):
    fails(lambda: spark.sql("INSERT OVERWRITE days SELECT * FROM days WHERE d = '${dt}'"), "UNRESOLVED_VARIABLE")
    assert rows(spark, "TABLE days") == days


def test_hives_header_and_null_settings_are_honoured(spark, file, rows, tmp_path):
    file("in/data", "id,name\n1,nil\nnil,\\N\ntotal,2\n")
    spark.sql(f"""CREATE TABLE t (id INT, name STRING)
        ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' NULL DEFINED AS 'nil'
        LOCATION '{tmp_path}/in' TBLPROPERTIES ('skip.header.line.count' = '1', 'skip.footer.line.count' = '1')""")
    spark.sql("INSERT INTO t VALUES (3, NULL)")
    assert rows(spark, "TABLE t") == [(1, None), (3, None), (None, "\\N")]


@pytest.mark.parametrize("value", ["a,b", "a\nb", "a\rb", "\\N"])
def test_a_delimiter_in_a_value_is_escaped_or_refused(value, spark, rows, fails):
    spark.sql("CREATE TABLE bare (s STRING, n INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','")
    spark.sql(r"CREATE TABLE safe (s STRING, n INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\'")
    source = spark.createDataFrame([(value, 1)], "s STRING, n INT")
    condition = "VALUE_READS_AS_NULL" if value == "\\N" else "VALUE_SPLITS_ROW"
    fails(lambda: source.write.insertInto("bare"), condition, "ESCAPED BY", "`s`")
    source.write.insertInto("safe")
    assert rows(spark, "TABLE safe") == [(value, 1)]


def test_csv_is_read_as_the_rfc_says(spark, file, rows):
    path = file("a.csv", '1,"say ""hi"", twice"\r\n2,"two\nlines"\r\n3,"C:\\dir\\"\r\n')
    assert rows(spark.read.csv(path)) == [("1", 'say "hi", twice'), ("2", "two\nlines"), ("3", "C:\\dir\\")]
    assert rows(spark.read.csv(file("b.csv", '1,"say \\"hi\\", twice"\n'))) == [("1", 'say "hi", twice')]
    assert len(rows(spark.read.csv(path, "a STRING, b STRING", multiLine=False, mode="PERMISSIVE"))) == 4


@pytest.mark.parametrize("separator", [";", "\t"])
def test_another_separator_is_noticed(separator, spark, file, rows):
    path = file("a.csv", "id,name\n1,Smith~ Jo\n".replace(",", separator).replace("~", ","))
    assert rows(spark.read.csv(path, header=True)) == [("1", "Smith, Jo")]
    assert rows(spark.read.csv(path, sep="|", header=True)) == [(f"1{separator}Smith, Jo",)]


def test_headers_are_matched_by_name(spark, file, rows, fails, tmp_path):
    file("in/1.csv", "a,b\n1,2\n")
    file("in/2.csv", "B,A\n4,3\n")
    for schema in None, "a STRING, b STRING", "first STRING, second STRING":
        assert rows(spark.read.csv(f"{tmp_path}/in/*", schema, header=True)) == [("1", "2"), ("3", "4")]
    assert rows(spark.read.csv(f"{tmp_path}/in", header=True, enforceSchema=True)) == [("1", "2"), ("4", "3")]
    fails(spark.read.csv(f"{tmp_path}/in", "b INT, c INT", header=True).collect, "MALFORMED_CSV_HEADER", "1.csv")


@pytest.mark.parametrize(
    ("format", "content"), [("csv", "1,a\nx,b\n3,c,d\n"), ("json", '{"n":1,"s":"a"}\n{"n":"x","s":"b"}\n{"n":3,\n')]
)
def test_a_bad_record_is_an_error_unless_tolerated(format, content, spark, file, rows, fails):
    def read(schema="n INT, s STRING", **options):
        return spark.read.load(path, format, schema, **options)

    path = file("two", content.rsplit("\n", 2)[0])
    fails(read().collect, "MALFORMED_RECORD_IN_PARSING", path, "Line 2", "`n`")
    assert rows(read(mode="PERMISSIVE")) == [(1, "a"), (None, "b")]
    path = file("three", content)
    assert rows(read(mode="DROPMALFORMED")) == [(1, "a")]
    noted = read("n INT, s STRING, _corrupt_record STRING").collect()
    assert [row[2] for row in noted] == [None, *content.split("\n")[1:3]]


def test_a_bad_line_of_hive_text_is_an_error(spark, file, fails):
    path = file("data", "1\1a\nx\1b\n")
    spark.sql(f"CREATE TABLE t (n INT, s STRING) STORED AS TEXTFILE LOCATION '{path}'")
    fails(spark.table("t").collect, "MALFORMED_RECORD_IN_PARSING", path, "Line 2", "`n`")
    file("data", "1\1a\n2,b\n")
    fails(spark.table("t").collect, "MALFORMED_RECORD_IN_PARSING", "Line 2", "FIELDS TERMINATED BY")


def test_json_keys_match_in_any_letter_case(spark, file, rows):
    path = file("a.json", '{"ID": 1}\n{"id": 2}\n')
    assert rows(spark.read.json(path, "Id INT")) == rows(spark.read.json(path)) == [(1,), (2,)]


@pytest.mark.parametrize("format", ["csv", "json", "text"])
@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-16-le"])
def test_bytes_of_another_encoding_are_an_error(format, encoding, spark, file, rows, fails):
    text = '{"a":"x"}\n{"a":"é"}\n' if format == "json" else "xyz\né\n"
    path = file("data", text.encode(encoding))
    fails(lambda: spark.read.load(path, format).collect(), "MALFORMED_CHARACTER_CODING", path, "`encoding`")
    assert ("é",) in rows(spark.read.load(path, format, encoding=encoding))


@pytest.mark.parametrize("columns", ["s", "s, t"])
def test_csv_gives_back_what_was_written(columns, spark, rows, tmp_path):
    values = "(' a '), (''), (NULL), ('#b'), ('\\\\'), ('\"\\\\,\\n')"
    source = spark.sql(
        f"SELECT {columns} FROM (SELECT s, TIMESTAMP '2024-01-01 00:00:00.000001' t FROM VALUES {values} v(s))"
    )
    source.write.csv(path := str(tmp_path / "out"))
    assert rows(spark.read.csv(path, source.schema)) == rows(source)


def test_leading_zeros_are_kept(spark, file, tmp_path):
    file("in/p=007/q=7/a.csv", "00123,0,0.5\n")
    frame = spark.read.csv(f"{tmp_path}/in", inferSchema=True)
    assert tuple(frame.first()) == ("00123", 0, 0.5, "007", 7)


def test_a_number_for_a_string_partition_must_keep_its_spelling(spark, days, fails):
    fails(lambda: spark.sql("INSERT INTO days PARTITION (d = 07) VALUES (1)"), "INVALID_PARTITION_SPEC", "Quote")


def test_an_empty_partition_value_reads_as_null(spark, days, rows):
    spark.sql("INSERT INTO days VALUES (3, '')")
    assert rows(spark, "SELECT d FROM days WHERE x = 3") == [(None,)]


@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_schemas_are_merged(format, spark, rows, fails, tmp_path):
    def append(items):
        spark.sql(f"SELECT {items}").write.save(tmp_path / "out", format, "append")

    append("1 AS a, named_struct('x', 1) AS s")
    append("named_struct('Y', 3, 'X', 2) AS s, 2 AS A, 'new' AS b")
    assert rows(spark.read.load(tmp_path / "out", format)) == [(1, (1, None), None), (2, (2, 3), "new")]
    append("'text' AS a")
    fails(lambda: spark.read.load(tmp_path / "out", format), "CANNOT_MERGE_SCHEMAS", "`a`")


def test_the_tables_names_in_another_order_are_refused(spark, rows, fails):
    spark.sql("CREATE TABLE t (a INT, b INT)")
    swapped = spark.sql("SELECT 2 AS b, 1 AS a")
    fails(lambda: swapped.write.insertInto("t"), "INSERT_COLUMN_ORDER_MISMATCH", "BY NAME")
    swapped.write.saveAsTable("t", mode="append")
    assert rows(spark, "TABLE t") == [(1, 2)]


def test_unregistered_partitions_get_a_notice(spark, file, rows, caplog, tmp_path):
    file("in/d=a/data", "1\n")
    spark.sql(f"CREATE EXTERNAL TABLE t (x INT) PARTITIONED BY (d STRING) STORED AS TEXTFILE LOCATION '{tmp_path}/in'")
    assert rows(spark, "TABLE t") == []
    assert "MSCK REPAIR TABLE default.t" in caplog.text
    spark.sql("MSCK REPAIR TABLE t")
    assert rows(spark, "TABLE t") == [(1, "a")]
    spark.sql("DROP TABLE t")
    assert [path.name for path in (tmp_path / "in").rglob("*")] == ["d=a", "data"]
