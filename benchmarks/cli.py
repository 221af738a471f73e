"""How soon the prompt appears and answers, and how long SQL jobs take beside spark-sql.

python benchmarks/cli.py [--spark-sql PATH] [SCENARIO...]

A scenario is a folder with a `job.sql`, which finds its files under `${base}`. An optional `steps.txt` has a line of
arguments for each process to run, the script first.
"""

import argparse
import os
import pty
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SQLRDD = [sys.executable, "-m", "sqlrdd"]
SPARK_FLAGS = ["--master", "local[*]", "--conf", f"spark.sql.shuffle.partitions={os.cpu_count()}"]
SPARK_FLAGS += ["--conf", "spark.ui.enabled=false"]
STARTS, QUERIES = 7, 30


def prompt_times(folder):
    """Seconds until the prompt is drawn, until a first answer, and from Enter to each later answer."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "XDG_STATE_HOME": folder, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    unread = b""

    def seconds_until(text, began):
        nonlocal unread
        while text.encode() not in unread:
            unread += os.read(ours, 65536)
        unread = unread.partition(text.encode())[2]
        return time.perf_counter() - began

    def answer():
        os.write(ours, b"SELECT 1;")
        seconds_until("SELECT", 0)
        time.sleep(0.05)  # A person does not press Enter while the line is being drawn.
        began = time.perf_counter()
        os.write(ours, b"\r")
        seconds = seconds_until("1 row in", began)
        seconds_until(")>", 0)
        return seconds

    began = time.perf_counter()
    with subprocess.Popen(SQLRDD, cwd=folder, env=environment, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = seconds_until(")>", began)
        answer()
        loaded = time.perf_counter() - began
        time.sleep(1)  # The executors are still starting.
        answers = [answer() for _ in range(QUERIES)]
        os.write(ours, b"quit\r")
    os.close(ours)
    return shown, loaded, statistics.median(answers)


def run_scenario(command, scenario):
    """Its output and its seconds, in a copy of its folder with an empty warehouse."""
    steps = scenario / "steps.txt"
    lines = steps.read_text().splitlines() if steps.exists() else ["job.sql"]
    environment = {**os.environ, "TZ": "UTC", "LC_ALL": "C.UTF-8", "SPARK_LOCAL_IP": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as scratch:
        work = shutil.copytree(scenario, Path(scratch, "job"))
        line = [
            *command,
            "-S",
            "--conf",
            f"spark.sql.warehouse.dir={work}/warehouse",
            "--hivevar",
            f"base={work}",
            "-f",
        ]
        began, output = time.perf_counter(), b""
        for step in filter(None, (shlex.split(each, comments=True) for each in lines)):
            output += subprocess.run([*line, *step], cwd=work, env=environment, capture_output=True, check=True).stdout
        return output, time.perf_counter() - began


def compare(scenarios, spark_sql):
    totals = []
    print(f"\n{'seconds':<30} {'spark-sql':>9} {'first run':>9} {'again':>9} {'ratio':>6}  output")
    for scenario in scenarios:
        expected, theirs = run_scenario([spark_sql, *SPARK_FLAGS], scenario)
        with tempfile.TemporaryDirectory() as cache:
            os.environ["XDG_CACHE_HOME"] = cache  # The first run has no kernel compiled.
            (_, first), (output, again) = run_scenario(SQLRDD, scenario), run_scenario(SQLRDD, scenario)
        totals.append((theirs, first, again))
        verdict = "same" if output == expected else "DIFFERS"
        print(
            f"{scenario.name:<30} {theirs:9.2f} {first:9.2f} {again:9.2f} {theirs / again:6.1f}  {verdict}", flush=True
        )
    theirs, first, again = map(sum, zip(*totals, strict=True))
    print(f"{'all':<30} {theirs:9.2f} {first:9.2f} {again:9.2f} {theirs / again:6.1f}  ({theirs / first:.1f} at first)")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--spark-sql", default="spark-sql", metavar="PATH")
    parser.add_argument("scenarios", nargs="*", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shown, loaded, answer = map(statistics.median, zip(*(prompt_times(folder) for _ in range(STARTS)), strict=True))
    print(f"The prompt appears after {shown:.3f} s, and has given its first answer after {loaded:.3f} s.")
    print(f"SELECT 1 then takes {answer * 1000:.1f} ms from Enter to its last line.")
    if scenarios := [folder for folder in arguments.scenarios if (folder / "job.sql").exists()]:
        compare(scenarios, arguments.spark_sql)


if __name__ == "__main__":
    main()
