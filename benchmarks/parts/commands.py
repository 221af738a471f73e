"""Whole processes of the command line, beside spark-sql and spark-submit.

A folder given with `--scripts` has a `job.sql`, which finds its files under `${base}`. An optional `steps.txt` has a
line of arguments for each process to run, the script first.
"""

import os
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks import engines
from benchmarks.harness import ROOT, Part

SMALL_QUERY = """SELECT name, sum(id) FROM range(1000) JOIN VALUES (0, 'even'), (1, 'odd') t(k, name) ON id % 2 = k
                 GROUP BY name ORDER BY name"""
PROGRAM = """from pyspark.sql import SparkSession
print(SparkSession.builder.getOrCreate().range(1000).selectExpr("sum(id)").first()[0])
"""


def jobs(entrant, options, inputs):
    if entrant.engine == "sqlrdd":
        sql = [sys.executable, "-m", "sqlrdd"]
        submit, settings, environment = [*sql, "submit"], options.conf, None
    else:
        home = Path(engines.module(entrant, "sql").__file__).parent.parent
        sql, submit = [home / "bin/spark-sql"], [home / "bin/spark-submit"]
        settings = list(map("=".join, engines.spark_settings(entrant.cores).items()))
        environment = {**os.environ, "SPARK_HOME": str(home), "PYTHONWARNINGS": "ignore"}  # They would join the output.
    flags = ["--master", f"local[{entrant.cores}]", *(word for setting in settings for word in ("--conf", setting))]

    def job(command, steps, run, files=None):
        """In a folder of its own, with an empty warehouse."""
        shutil.rmtree(folder := Path("job").absolute(), ignore_errors=True)
        shutil.copytree(files, folder) if files else folder.mkdir()
        line = [*command, *flags, "--conf", f"spark.sql.warehouse.dir={folder}/warehouse"]
        line += ["-S", "--hivevar", f"base={folder}"] if command is sql else []
        launch = partial(subprocess.run, cwd=folder, env=environment, capture_output=True, check=True)
        with run.timed():
            return [(number, launch([*line, *step]).stdout) for number, step in enumerate(steps)]

    (program := Path("program.py").absolute()).write_text(PROGRAM)
    made = {
        "one_query": partial(job, sql, [["-e", SMALL_QUERY]]),
        "shop_script": partial(job, sql, [["-f", ROOT / "examples/shop.sql"]]),
        "submit": partial(job, submit, [[program]]),
    }
    for folder in options.scripts:
        lines = listed.read_text().splitlines() if (listed := folder / "steps.txt").exists() else ["job.sql"]
        steps = [["-f", *words] for line in lines if (words := shlex.split(line, comments=True))]
        made[folder.name] = partial(job, sql, steps, files=folder)
    return made


PARTS = [Part("commands", "The command line", jobs, ("spark",))]
