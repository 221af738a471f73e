import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from sqlrdd.cli import formats
from sqlrdd.engine import streaming
from sqlrdd.errors import ArithmeticException

ROOT = Path(__file__).parents[2]


def test_the_sample_job_builds_a_warehouse_that_the_next_process_reads(command, tmp_path):
    for _ in range(2):
        done = command("-S", "-f", ROOT / "examples/shop.sql")
        assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout in (ROOT / "README.md").read_text()
    assert (tmp_path / "catalog/metastore.db").exists()
    assert list(tmp_path.glob("warehouse/shop.db/orders/month=2026-01-01/*.parquet"))
    assert command("-S", "--database", "shop", "-e", "SELECT count(*) FROM orders").stdout == "100000\n"


def test_a_query_leaves_no_files(command, tmp_path):
    assert command("-S", "-e", "SELECT 1, NULL, 'a;b'; SELECT 2").stdout == "1\tNULL\ta;b\n2\n"
    assert not list(tmp_path.iterdir())


def test_variables_and_settings(command):
    done = command("-S", "--hivevar", "n=7", "--conf", "spark.sql.ansi.enabled=false", stdin="SELECT ${n} / 0, ${n}")
    assert done.stdout == "NULL\t7\n"
    assert "`missing`" in command("-e", "SELECT '${missing}'").stderr


def test_the_first_error_stops_a_script_and_says_where(command, tmp_path):
    (tmp_path / "job.sql").write_text("SELECT 1;\n\nSELECT\n  regoin FROM VALUES (1) t(region);\nSELECT 3;")
    done = command("-S", "-f", "job.sql")
    assert (done.returncode, done.stdout) == (1, "1\n")
    assert done.stderr.splitlines() == [
        "job.sql:4: [UNRESOLVED_COLUMN.WITH_SUGGESTION] There is no column `regoin`. Did you mean `region`?",
        "  4 |   regoin FROM VALUES (1) t(region)",
        "    |   ^^^^^^",
    ]


def test_a_script_as_windows_saves_it(command, tmp_path):
    script = "\ufeff-- a; b\r\nSELECT 'é;', /* ; */ 1;\r\n\r\nSELECT 2 -- it's the end;\r\n"
    (tmp_path / "job.sql").write_bytes(script.encode())
    assert command("-S", "-f", "job.sql").stdout == "é;\t1\n2\n"


def test_init_files_properties_and_source(command, tmp_path):
    (tmp_path / "site.conf").write_text("# Ours\na from-file\nb = from-file\n")
    (tmp_path / "init.sql").write_text("CREATE TEMPORARY VIEW v AS SELECT '${a}', '${hiveconf:b}'")
    (tmp_path / "part.sql").write_text("SELECT * FROM v;\nquit;")
    flags = "-v", "-i", "init.sql", "--properties-file", "site.conf", "--hiveconf", "b=flag", "--driver-memory", "1g"
    done = command(*flags, "-d", "name=part", "-e", "source ${name}.sql; SELECT 'never'")
    assert (done.returncode, done.stdout) == (0, "from-file\tflag\n")
    assert "SELECT * FROM v;\nTime taken: " in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-f", "none.sql"], "none.sql cannot be read: No such file"),
        (["-f", "loop.sql"], "loop.sql:2: [FAILED_READ_FILE] ./loop.sql cannot be read: it sources itself"),
        (["-f", "loop.sql", "--report", "loop.sql"], "not the name of an .html file"),
        (["-e", "SELECT 1", "--jars", "udfs.jar"], "--jars"),
    ],
)
def test_mistakes_are_named(command, tmp_path, flags, message):
    (tmp_path / "loop.sql").write_text("\nsource ./loop.sql;")
    done = command(*flags)
    assert done.returncode and not done.stdout
    assert message in done.stderr and "Traceback" not in done.stderr


def test_rows_are_streamed_and_a_closed_pipe_is_quiet(tmp_path):
    line = [sys.executable, "-m", "sqlrdd", "-S", "-e", "SELECT * FROM range(10000000000000)"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


AWKWARD = r"""SELECT * FROM VALUES (1, '東京', array(1.5)), (20, 'a,"b"\n|<', NULL), (NULL, '', array()) t(n, s, a)"""


@pytest.fixture
def printed(spark, capsys):
    def run(format, text):
        session = spark._engine
        statement = session.parse(text)
        formats.print_result(formats.Result(session, statement, session.execute(statement)), format)
        return capsys.readouterr().out

    return run


def test_csv_reads_back(printed):
    text = printed("csv", AWKWARD)
    rows = [["n", "s", "a"], ["1", "東京", "[1.5]"], ["20", 'a,"b"\n|<', ""], ["", "", "[]"]]
    assert list(csv.reader(io.StringIO(text))) == rows
    assert text.endswith(',"",[]\n')


def test_json_reads_back(printed):
    assert list(map(json.loads, printed("json", AWKWARD).splitlines())) == [
        {"n": 1, "s": "東京", "a": [1.5]},
        {"n": 20, "s": 'a,"b"\n|<', "a": None},
        {"n": None, "s": "", "a": []},
    ]


def test_markdown_keeps_text_as_text(printed):
    assert printed("markdown", AWKWARD).splitlines()[1:4] == [
        "| ---: | --- | --- |",
        r"| 1 | 東京 | \[1.5\] |",
        r'| 20 | a,"b"<br>\|\< | NULL |',
    ]


def test_a_table_is_aligned(printed):
    assert printed("table", AWKWARD).splitlines() == [
        "┌──────┬───────────┬───────┐",
        "│    n │ s         │ a     │",
        "├──────┼───────────┼───────┤",
        "│    1 │ 東京      │ [1.5] │",
        r'│   20 │ a,"b"\n|< │ NULL  │',
        "│ NULL │           │ []    │",
        "└──────┴───────────┴───────┘",
    ]
    assert printed("table", "SELECT 1 AS n WHERE false") == "┌───┐\n│ n │\n├───┤\n└───┘\n"


def test_large_results_are_spelled_like_small_ones(printed, monkeypatch):
    query = """
        SELECT id, nullif(id % 3, 0), pow(7, id - 30), float(id / 7), CAST(id / 1e9 AS DECIMAL(30, 12)), id % 2 = 0,
            date_add('1969-12-01', int(id)), timestamp_micros(id * 123456700), repeat('é', int(id % 3)), NULL
        FROM range(60)"""
    small = printed("spark-sql", query)
    monkeypatch.setattr(formats, "_WORTH_A_KERNEL", 1)
    assert printed("spark-sql", query) == small


def test_partitions_too_large_to_return_come_whole_and_in_order(printed, monkeypatch):
    monkeypatch.setattr(streaming, "MOST_BYTES_HELD", 100_000)
    query = "SELECT id FROM range(0, 600000, 1, 4) WHERE id < 10 OR id > 200000"
    assert printed("spark-sql", query).split() == list(map(str, [*range(10), *range(200001, 600000)]))
    with pytest.raises(ArithmeticException):
        printed("spark-sql", "SELECT 1 div (id - 590000) FROM range(0, 600000, 1, 2)")
