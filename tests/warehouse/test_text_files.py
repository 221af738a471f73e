"""The text readers against plain Python, with files cut into many pieces and windows; and files as people save them."""

import csv
import gzip
import io
import json
import random

import pytest

from sqlrdd.warehouse.formats import lines

ALPHABET = ["a", "b", " ", ",", '"', "\n", "\r\n", "\\", "é", "茶", ";", "0"]
CLEAN = [(1, "Zoë", 2.5), (2, "Li, Wei", None)]


@pytest.fixture
def small_parts(monkeypatch):
    """The driver runs these small scans itself, so it is its limits that count."""
    monkeypatch.setattr(lines, "WINDOW_BYTES", 200)
    monkeypatch.setattr(lines, "PIECE_BYTES", 1500)


def random_rows(chance, count, alphabet=ALPHABET):
    def text():
        return "".join(chance.choices(alphabet, k=chance.choice([1, 3, 8, 90])))

    return [(number, text(), text()) for number in range(count)]


def in_order(frame):
    return list(map(tuple, frame.collect()))


@pytest.mark.parametrize("seed", range(8))
def test_csv_agrees_with_pythons_writer(seed, spark, tmp_path, small_parts):
    chance, text = random.Random(seed), io.StringIO()
    separator, end = chance.choice(",;\t"), chance.choice(["\n", "\r\n"])
    rows = random_rows(chance, 200)
    quoting = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting).writerows([("n", "a", "b"), *rows])
    data = text.getvalue().removesuffix(chance.choice(["", end])).encode()
    (path := tmp_path / ("data.csv.gz" if seed == 0 else "data.csv")).write_bytes(
        gzip.compress(data) if seed == 0 else data
    )
    assert in_order(spark.read.csv(path, "n INT, a STRING, b STRING", header=True)) == rows


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "<>"])
def test_lines_agree_with_pythons(end, spark, tmp_path, small_parts):
    texts = [text * (number % 5) for number, text, _ in random_rows(random.Random(end), 200, "ab é")]
    (path := tmp_path / "data").write_bytes(end.join([*texts, "last"]).encode())
    assert in_order(spark.read.text(path, lineSep=end if end == "<>" else None)) == list(zip([*texts, "last"]))
    assert in_order(spark.read.text(path, wholetext=True)) == [(path.read_bytes().decode(),)]


def test_json_agrees_with_pythons(spark, tmp_path, small_parts):
    documents = [{"a": a, "b": [b], "n": n} for n, a, b in random_rows(random.Random(1), 100)]
    (path := tmp_path / "data.json").write_text("\n".join(map(json.dumps, documents)))
    assert [row.asDict() for row in spark.read.json(path).collect()] == documents
    path.write_text(json.dumps(documents, indent=2))
    assert [row.asDict() for row in spark.read.json(path).collect()] == documents


@pytest.mark.parametrize("storage", ["USING csv", r"ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\'"])
def test_any_text_is_read_as_it_was_written(storage, spark, small_parts):
    rows = random_rows(random.Random(2), 300, [*ALPHABET, "n", "N", "#"])
    spark.sql(f"CREATE TABLE t (n INT, a STRING, b STRING) {storage}")
    spark.createDataFrame(rows, "n INT, a STRING, b STRING").write.insertInto("t")
    assert sorted(in_order(spark.table("t"))) == rows


def test_a_fault_far_into_a_file_has_its_line(spark, tmp_path, small_parts, fails):
    (path := tmp_path / "data.csv").write_text('1,"a\nb"\n' * 500 + "x,c\n")
    fails(spark.read.csv(path, "n INT, s STRING").collect, "MALFORMED_RECORD_IN_PARSING", "Line 1001 ")


def test_a_lone_quote_does_not_swallow_the_next_lines(spark, tmp_path, fails):
    (path := tmp_path / "data.csv").write_text('1,"open\n2,b\n3,"c"\n')
    fails(spark.read.csv(path).collect, "MALFORMED_RECORD_IN_PARSING", "Line 1 ", "quote")
    assert in_order(spark.read.csv(path, mode="DROPMALFORMED")) == [("2", "b"), ("3", "c")]


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffid,name,price\r\n1,Zoë,2.5\r\n2,"Li, Wei",\r\n',
        'id, name, price\n1.0, Zoë, 2.5\n2.0, "Li, Wei", \n,,\n',
        "sep=;\nid;name;price\n1;Zoë;2.5\n2;Li, Wei;\n",
        'ID , Name,PRICE\n\n 1 ,Zoë, 2.5\n  \n2,"Li, Wei",\n\n',
        '"id","name","price"\r"1","Zoë","2.5"\r"2","Li, Wei",""',
        'Prices,,\n,,\nid,name,price,,\n1,Zoë,2.5,,\n2,"Li, Wei",,,\n',
        "Prices\nprice\tnote\tid\tname\n2.5\tx\t1\tZoë\n\ty\t2\tLi, Wei\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text, spark, tmp_path):
    (path := tmp_path / "data.csv").write_bytes(text.encode())
    assert in_order(spark.read.csv(path, "id INT, name STRING, price DOUBLE", header=True)) == CLEAN


@pytest.mark.parametrize(
    ("text", "schema", "advice"),
    [
        ("Prices\nid,name\n1,a\n2,b\n", None, "skipRows"),
        ("id\n1\n", "id INT, name STRING", "does not fit the columns"),
        ("id;price\n1;2,5\n", "id INT, price DECIMAL(5, 2)", "decimal point"),
        ("id;price\n1;1,234\n", "id INT, price DECIMAL(9, 3)", "decimal point"),
        ("id,day\n1,01/02/2024\n", "id INT, day DATE", "dateFormat"),
        ("id,day\n1,45306\n", "id INT, day DATE", "dateFormat"),
        ("id,day\n1,n/a\n", "id INT, day DATE", "nullValue"),
        ("PK\3\4\24\0", None, "spreadsheet"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(text, schema, advice, spark, tmp_path):
    (path := tmp_path / "data.csv").write_text(text)
    with pytest.raises(Exception, match=f"{path}.*{advice}"):
        spark.read.csv(path, schema, header=True).collect()


def test_types_are_inferred_from_the_whole_file(spark, tmp_path, small_parts):
    first = "1,1,1,1,2024-01-01,2024-01-01,true,2024,\n"
    (path := tmp_path / "data.csv").write_text(
        first * 50 + f"2,{2**40},{10**20},.5,2024-02-01,2024-01-01 10:00,FALSE,2024-01-01,\n"
    )
    types = [type for _, type in spark.read.csv(path, inferSchema=True).dtypes]
    assert types == ["int", "bigint", "decimal(21,0)", "double", "date", "timestamp", "boolean", "string", "string"]
