import subprocess
import sys

import pytest

APP = """
import sys
from pyspark import SparkFiles
from pyspark.sql import SparkSession
import beside, shipped

def in_task(n):
    import pyspark.sql.types
    return pyspark.__name__, beside.double(n), shipped.NAME, open(SparkFiles.get("note")).read()

spark = SparkSession.builder.getOrCreate()
sc = spark.sparkContext
print(sys.argv[1:], sc.master, sc.appName, spark.conf.get("spark.sql.shuffle.partitions"), sc.getConf().get("spark.x"))
print(spark.range(3, 4).rdd.map(lambda row: in_task(row.id)).collect())
assert sc.range(1).map(lambda _: hash("a")).first() == hash("a")
sys.exit(3)
"""


def test_a_pyspark_script_runs_unmodified(command, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    for name, text in {
        "job/app.py": APP,
        "job/beside.py": "def double(n): return 2 * n",
        "lib/shipped.py": "NAME = 'shipped'",
        "job/note": "noted",
        "job/defaults": "# A comment\nspark.x   a = b\nspark.sql.shuffle.partitions=5\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    flags = "--master local[1] --name nightly --properties-file job/defaults -c spark.sql.shuffle.partitions=7"
    more = "--py-files lib/shipped.py --files job/note --executor-memory 2g --deploy-mode client"
    done = command("submit", *flags.split(), *more.split(), "job/app.py", "--master", "mine")
    assert (done.stderr, done.returncode) == ("", 3)
    assert done.stdout == "['--master', 'mine'] local[1] nightly 7 a = b\n[('sqlrdd', 6, 'shipped', 'noted')]\n"


def test_a_failure_shows_the_scripts_own_lines(command, tmp_path):
    (tmp_path / "app.py").write_text(
        "from pyspark import *\nbad = SparkContext().range(1).map(lambda n: 1 / n)\nbad.sum()"
    )
    done = command("submit", "app.py")
    assert done.returncode == 1
    assert [line.split("/")[-1] for line in done.stderr.splitlines() if "File" in line] == [
        'app.py", line 3, in <module>',
        'app.py", line 2, in <lambda>',
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.py", "does not exist"),
        ("--jars a.jar app.py", "--jars needs Java"),
        ("--deploy-mode elsewhere app.py", "client"),
    ],
)
def test_what_cannot_be_run_is_refused(command, arguments, message):
    done = command("submit", *arguments.split())
    assert done.returncode
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_pyspark_is_aliased_only_on_request():
    script = """
import importlib.util, sqlrdd
sqlrdd.SparkContext
found = importlib.util.find_spec("pyspark")
assert not found or found.origin.endswith("pyspark/__init__.py")
sqlrdd.alias_pyspark()
import pyspark.core.rdd, pyspark.storagelevel
assert pyspark.core.rdd.RDD is sqlrdd.RDD and pyspark.storagelevel.StorageLevel is sqlrdd.StorageLevel
"""
    subprocess.run([sys.executable, "-c", script], check=True)
