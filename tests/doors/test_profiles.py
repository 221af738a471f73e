import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from sqlrdd.cli.report import Report
from sqlrdd.engine.profile import profiled

JOIN = "SELECT a.id % 10, count(*) FROM range(300000) a JOIN range(250) b ON a.id % 1000 = b.id GROUP BY 1"


@pytest.mark.parametrize("threshold", ["-1", "10m"])
def test_explain_analyze_counts_each_operators_rows(new_session, threshold):
    spark = new_session({"spark.sql.autoBroadcastJoinThreshold": threshold})
    text = spark.sql(f"EXPLAIN ANALYZE {JOIN}").first().plan
    rows = re.findall(r"(\w+) .*  \(([\d,]+) rows", text)
    assert {("HashAggregate", "10"), ("HashJoin", "75,000"), ("Range", "300,000"), ("Range", "250")} <= set(rows)
    assert re.search(r"HashJoin .* m?s, shuffle [\d.]+ .iB", text)
    assert re.search(r"^\d+ +result +\d+", text, re.MULTILINE)


def test_explain_analyze_of_a_write_writes(spark):
    spark.sql("CREATE TABLE t (id BIGINT)")
    assert "(5 rows" in spark.sql("EXPLAIN ANALYZE INSERT INTO t SELECT * FROM range(5)").first().plan
    assert spark.sql("SELECT count(*) FROM t").first()[0] == 5
    rewrite = "EXPLAIN ANALYZE CREATE OR REPLACE TABLE t AS SELECT id AS `two\nlines` FROM t WHERE id < 2"
    assert "(2 rows" in spark.sql(rewrite).first().plan
    assert spark.sql("EXPLAIN ANALYZE TABLE t COMPUTE STATISTICS").first().plan == "ANALYZE TABLE"


@pytest.mark.parametrize(
    "query",
    [
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 4) SELECT * FROM r ORDER BY n",
        "WITH a AS (SELECT id % 3 k, sum(id) s FROM range(9) GROUP BY 1) SELECT * FROM a JOIN a b USING (k) ORDER BY k",
        "SELECT id, rank() OVER (PARTITION BY id % 2 ORDER BY id) FROM range(200000) ORDER BY id DESC LIMIT 3",
    ],
)
def test_measuring_changes_no_answer(spark, query):
    with profiled(spark._engine) as profile:
        measured = spark.sql(query).collect()
    assert measured == spark.sql(query).collect()
    assert profile.plans[0][0].facts.startswith(f"{len(measured)} rows")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_a_retried_task_is_on_the_page(spark):
    def fail_once(rows):
        from sqlrdd import TaskContext

        task = TaskContext.get()
        if (task.partitionId(), task.attemptNumber()) == (1, 0):
            os._exit(1)
        return rows

    report = Report(spark._engine, "retry")
    with report.statement("flaky", ""):
        assert spark.sparkContext.parallelize(range(4), 2).mapPartitions(fail_once).sum() == 6
    page = Page(report.html())
    assert "Retries1" in page.text and "task 1, attempt 2: SUCCESS" in page.text
    assert sum(attributes.get("class") == "failed" for _, attributes in page.tags) == 2  # In both timelines.


def test_the_report_of_a_failed_run_keeps_text_as_text(command, tmp_path):
    markup = "<script>alert(1)</script><img src=x>"
    script = f"SET db.password=hunter2; {JOIN};\nSELECT 1 AS `{markup}`;\nSELECT `{markup}`"
    assert command("--master", "local[2]", "--report", "run.html", "-e", script).returncode == 1
    html = (tmp_path / "run.html").read_text()
    page = Page(html)
    assert not {"script", "img", "link"} & {tag for tag, _ in page.tags}
    assert all(attributes.get("href", "#").startswith("#") for _, attributes in page.tags)
    for text in (f"SELECT 1 AS `{markup}`", "75,000 rows", "executor ", "UNRESOLVED_COLUMN", "-e:3", "Failed1"):
        assert text in page.text
    assert "hunter2" not in html


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_draws_the_report(command, tmp_path):
    command("--report", "run.html", "-e", "SELECT '</pre><b id=injected>' FROM range(3) ORDER BY id")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    dom = subprocess.run(["chromium", *flags, (tmp_path / "run.html").as_uri()], capture_output=True, text=True).stdout
    tags = Page(dom).tags
    assert any(tag == "rect" for tag, _ in tags)
    assert not any(attributes.get("id") == "injected" for _, attributes in tags)
