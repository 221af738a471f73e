import os
import pty
import subprocess
import sys
from pathlib import Path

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


def test_the_prompt_survives_an_error(tmp_path):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "XDG_STATE_HOME": str(tmp_path), "TERM": "dumb"}
    line = [sys.executable, ROOT / "cli.py"]
    with subprocess.Popen(line, cwd=tmp_path, env=environment, stdin=theirs, stdout=theirs, stderr=theirs) as repl:
        os.close(theirs)

        def after(text):
            screen = b""
            while text.encode() not in screen:
                screen += os.read(ours, 4096)

        after("(default)>")
        os.write(ours, b"SELECT nothing;\r")
        after("UNRESOLVED_COLUMN")
        os.write(ours, b"SELECT 6 * 7;\rquit;\r")
        after("42 │")
    os.close(ours)
    assert repl.returncode == 0
