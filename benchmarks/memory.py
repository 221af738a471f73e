"""Measures peak memory on TPC-H's tables under a budget, and has DuckDB check the answers.

    python -m benchmarks.memory --peers PYTHON --scale 10 --memory 2g
    python -m benchmarks.memory tpch --shm 64m
    python -m benchmarks.memory leaks

Memory is the anonymous memory of all the application's processes, with a page that they share counted once (Pss_Anon),
plus all that is in use of a /dev/shm that the application has to itself. It is sampled every 10 ms. The page cache of
files on disk is not counted: the system takes that back when it needs to. `unshare` must be allowed to mount.

The exit status is 1 if an answer is wrong or a peak is more than 1.25 times the budget.
"""

import argparse
import os
import pickle
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks import data, engines
from benchmarks.answers import agree, rows_of
from benchmarks.harness import CORES, ROOT, Entrant
from benchmarks.parts.queries import statements, tpc_queries

MOST_OF_BUDGET = 1.25
MEGABYTE = 1 << 20

SORTS = {"sort": ("*", "l_shipdate, l_partkey"), "hot_sort": ("*", "l_linestatus, l_returnflag")}
"""Their columns and keys. The rows are written to Parquet files."""

WINDOW = """
    SELECT count(*), sum(r % 1009 * l_quantity), sum(previous * l_linenumber), sum(running % 997),
        sum(moving), max(total)
    FROM (SELECT l_quantity, l_linenumber, rank() OVER ({0}) AS r, lag(l_partkey) OVER ({0}) AS previous,
              sum(l_suppkey) OVER ({0}) AS running, min(l_partkey) OVER ({0} ROWS 100 PRECEDING) AS moving,
              sum(l_tax) OVER ({0} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS total
          FROM lineitem)"""
BY_PRICE = "ORDER BY l_extendedprice, l_orderkey, l_linenumber"
HOT_LINES = "(SELECT *, CASE WHEN l_orderkey % 8 > 0 THEN 1 ELSE l_orderkey END AS l_key FROM lineitem)"
HOT_ORDERS = "(SELECT *, CASE WHEN o_orderkey % 8 > 0 THEN 2 ELSE o_orderkey END AS o_key FROM orders)"
PAIRS = "SELECT count(*), sum(l_quantity), sum(o_totalprice), max(l_comment), max(o_comment) FROM"
QUERIES = {
    "window": WINDOW.format(BY_PRICE),
    "windows": WINDOW.format(f"PARTITION BY l_suppkey {BY_PRICE}"),
    "hot_probe": f"{PAIRS} {HOT_LINES} JOIN orders ON l_key = o_orderkey",
    "hot_build": f"{PAIRS} lineitem FULL JOIN {HOT_ORDERS} ON l_orderkey = o_key",
    "hot_both": f"""
        SELECT count(*), sum(l_quantity) FROM {HOT_LINES} a
        WHERE l_key IN (SELECT l_key FROM {HOT_LINES} WHERE l_linenumber < 6)""",
    "groups": """
        SELECT count(*), max(n), sum(n * last) FROM (
            SELECT count(*) AS n, max(l_linenumber) AS last FROM lineitem GROUP BY l_comment, l_shipmode)""",
}
JOBS = ("tpch", *SORTS, *QUERIES)


# In the process of an engine


def answers(engine, job, options, tables, folder):
    """A list of answers. A sort's is whether its files are in order, and a sum over their rows."""
    run = engines.sql_runner(Entrant(engine, engine, options.scale), options, tables)
    if job == "tpch":
        texts = [getattr(query, engine, query.spark) for query in tpc_queries(options, "tpch").values()]
        results = [run(statement) for text in texts for statement in statements(text)]
        return [rows_of(table) for table in results if table.num_rows and table.column_names != ["Count"]]
    if job in QUERIES:
        return [rows_of(run(QUERIES[job]))]
    columns, keys = SORTS[job]
    if engine == "sqlrdd":
        run(f"INSERT OVERWRITE DIRECTORY {engines.quoted(folder / 'sorted')} USING parquet "
            f"SELECT {columns} FROM lineitem ORDER BY {keys}")  # fmt: skip
        return [[(0, 0)]]
    files = f"read_parquet({engines.quoted(folder / 'sorted/*.parquet')})"
    digest = "SELECT sum(hash(t)) FROM (SELECT {} FROM {}) t"
    return [rows_of(run(f"""
        SELECT (SELECT count_if(key < previous)
                FROM (SELECT key, lag(key, 1, key) OVER () AS previous FROM (SELECT ({keys}) AS key FROM {files}))),
               ({digest.format(columns, files)}) - ({digest.format(columns, "lineitem")})"""))]  # fmt: skip


def varied_query(rng):
    """Its literals are new every time, and so is the shape of its expression nearly always."""

    def number(depth):
        if not depth:
            return rng.choice(["l_quantity", "l_linenumber", "l_suppkey", "year(l_shipdate)", str(rng.randrange(999))])
        return rng.choice(["({} + {})", "({} - {})", "greatest({}, {})", "if({} > 9, {}, 1)"]).format(
            number(depth - 1), number(rng.randrange(depth))
        )

    value = number(rng.choice([0, 0, 1, 3]))
    lines = f"(SELECT * FROM lineitem WHERE l_orderkey < {rng.randrange(5000, 40000)})"
    return rng.choice([
        f"SELECT sum({value}) FROM {lines} WHERE l_comment NOT LIKE '%{rng.randrange(10**6)}%'",
        f"SELECT l_shipmode, max({value}) FROM {lines} GROUP BY 1 ORDER BY 2",
        f"SELECT sum({value}) FROM {lines} JOIN supplier ON l_suppkey = s_suppkey AND s_acctbal > {rng.random()}",
        f"SELECT {value}, rank() OVER (PARTITION BY l_tax ORDER BY l_partkey) FROM {lines} ORDER BY 2, 1 LIMIT 5",
        f"SELECT date_format(max(l_shipdate), \"yyyy '{rng.randrange(10**6)}'\") FROM {lines}",
    ])  # fmt: skip


def leaks(options, tables):
    """Prints what the application holds after each tenth of the queries. Every other one runs on the executors."""
    with tempfile.TemporaryDirectory() as disk:
        options.conf.append(f"spark.local.dir={disk}")
        run, rng = engines.sql_runner(Entrant("", "sqlrdd", options.scale), options, tables), random.Random(0)
        print("| queries | anonymous MB | shared MB | files | descriptors | mappings | generated code MB |")
        print("|---" * 7 + "|")
        for count in range(1, options.queries + 1):
            run(f"SET sqlrdd.driver.maxRows = {count % 2 * 10**9}")
            run(varied_query(rng))
            if count % (options.queries // 10) == 0:
                time.sleep(0.5)  # For shuffle files to be deleted.
                processes = family(os.getpid())
                maps = [line.split() for each in processes for line in (each / "maps").read_text().splitlines()]
                code = [line[0].split("-") for line in maps if "x" in line[1] and len(line) == 5]
                row = (
                    count,
                    anonymous(processes, "smaps_rollup", "Pss_Anon") // MEGABYTE,
                    shutil.disk_usage("/dev/shm").used // MEGABYTE,
                    sum(len(files) for top in ("/dev/shm", disk) for _, _, files in os.walk(top)),
                    sum(len(os.listdir(each / "fd")) for each in processes),
                    len(maps),
                    sum(int(end, 16) - int(start, 16) for start, end in code) // MEGABYTE,
                )
                print("|", " | ".join(map(str, row)), "|", flush=True)


# In the process that watches


def family(pid):
    """The folders in /proc of a process and its descendants."""
    folder, children = Path(f"/proc/{pid}"), []
    with suppress(OSError):
        children = [
            child for thread in (folder / "task").iterdir() for child in (thread / "children").read_text().split()
        ]
    return [folder, *[each for child in children for each in family(child)]]


def anonymous(processes, file, field):
    total = 0
    for process in processes:
        with suppress(OSError, TypeError):  # It has just ended.
            total += int(re.search(rf"{field}:\s*(\d+)", (process / file).read_text())[1]) << 10
    return total


def peak_of(process):
    """The anonymous and the shared bytes when their sum was greatest."""
    peak = 0, 0
    while process.poll() is None:
        with suppress(OSError):
            own = f"/proc/{process.pid}/root/dev/shm"
            shared = 0 if os.path.samefile(own, "/dev/shm") else shutil.disk_usage(own).used
            processes = family(process.pid)
            if anonymous(processes, "status", "RssAnon") + shared > sum(peak):  # An upper bound, and quicker to read.
                peak = max(peak, (anonymous(processes, "smaps_rollup", "Pss_Anon"), shared), key=sum)
        time.sleep(0.01)
    return peak


def start(engine, job, options, tables, folder):
    (folder / "orders").write_bytes(pickle.dumps((engine, job, options, tables)))
    line = [
        options.peers if engine == "duckdb" else sys.executable,
        "-Wignore",
        "-m",
        "benchmarks.memory",
        "--obey",
        folder,
    ]
    if engine == "sqlrdd":
        mount = 'mount -t tmpfs -o size="$0" tmpfs /dev/shm && exec "$@"'
        line = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, options.shm, *line]
    return subprocess.Popen(line, cwd=folder, env=os.environ | {"PYTHONPATH": str(ROOT)})


def obey(folder):
    engine, job, options, tables = pickle.loads((folder / "orders").read_bytes())
    result = leaks(options, tables) if job == "leaks" else answers(engine, job, options, tables, folder)
    (folder / engine).write_bytes(pickle.dumps(result))


def measure(job, options, tables, budget):
    """Prints a row of the table, and says whether it is a good one."""
    with tempfile.TemporaryDirectory() as name:
        folder, began = Path(name), time.perf_counter()
        private, shared = peak_of(process := start("sqlrdd", job, options, tables, folder))
        seconds, is_right = time.perf_counter() - began, False
        if not process.returncode and not start("duckdb", job, options, tables, folder).wait():
            ours, theirs = (pickle.loads((folder / engine).read_bytes()) for engine in ("sqlrdd", "duckdb"))
            is_right = len(ours) == len(theirs) and all(map(agree, ours, theirs))
    share = (private + shared) / budget
    sizes = f"{private // MEGABYTE} | {shared // MEGABYTE} | {share:.2f}"
    print(f"| {job} | {sizes} | {seconds:.0f} | {'right' if is_right else 'WRONG'} |", flush=True)
    return is_right and share <= MOST_OF_BUDGET


def main():
    parser = argparse.ArgumentParser(
        "python -m benchmarks.memory", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, absolute = parser.add_argument, lambda path: Path(os.path.abspath(path))
    add("jobs", nargs="*", metavar="JOB", help=f"`leaks`, or some of {', '.join(JOBS)}; by default all of those")
    add("--peers", type=absolute, default=sys.executable, metavar="PYTHON", help="has duckdb and tpcgen-cli")
    add("--sail", type=absolute, metavar="PYTHON", help="has pysail, and with it the TPC queries (default: --peers)")
    add("--data", type=absolute, default=ROOT / "build/benchmarks", metavar="FOLDER", help="where tables are kept")
    add("--scale", type=float, default=1, help="TPC-H's scale factor")
    add("--memory", default="2g", help="the budget, sqlrdd.memory")
    add("--shm", default="50%", help="the size of /dev/shm, as `mount` takes it")
    add("--queries", type=int, default=10_000, help="how many `leaks` runs")
    add("--conf", action="append", default=[], metavar="KEY=VALUE", help="a setting for sqlrdd")
    add("--obey", type=Path, help=argparse.SUPPRESS)
    if (options := parser.parse_args()).obey:
        return obey(options.obey)
    if set(options.jobs) - set(JOBS) and options.jobs != ["leaks"]:
        parser.error(f"choose `leaks` alone, or from {', '.join(JOBS)}")
    options.sail = options.sail or options.peers
    options.conf.append(f"sqlrdd.memory={options.memory}")
    tables = data.tpc_tables(options, "tpch", options.scale)
    if options.jobs == ["leaks"]:
        with tempfile.TemporaryDirectory() as folder:
            return start("sqlrdd", "leaks", options, tables, Path(folder)).wait()
    from sqlrdd.settings.setting import byte_size

    print(f"Scale {options.scale:g}, {CORES} executors, a budget of {options.memory}, /dev/shm of {options.shm}\n")
    print("| job | anonymous MB | shared MB | of the budget | seconds | answer |\n" + "|---" * 6 + "|", flush=True)
    verdicts = [measure(job, options, tables, byte_size(options.memory)) for job in options.jobs or JOBS]
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
