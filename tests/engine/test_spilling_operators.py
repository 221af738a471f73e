"""With almost no memory, every operator gives the answer that it gives with plenty."""

import datetime
import decimal
import gc
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sqlrdd.columns.batch import coalesced
from sqlrdd.errors import SparkRuntimeException
from sqlrdd.operators import skew, spill
from sqlrdd.rdd import memory

ROWS, BATCH_ROWS = 3000, 512
TINY = 40_000
IN_DRIVER = {"sqlrdd.driver.maxRows": "1000000000"}
SHUFFLED = IN_DRIVER | {"spark.sql.autoBroadcastJoinThreshold": "-1"}


def table(rng, rows, hot):
    """A share of the rows, `hot`, have the key 7."""

    def maybe(value):
        return None if rng.random() < 0.1 else value

    def row(id):
        key = 7 if rng.random() < hot else maybe(rng.randrange(rows // 2))
        return {
            "id": id,
            "k": key,
            "s": maybe(f"text {key}"),
            "p": maybe(rng.choice("abc")),
            "v": None if 900 < id < 1900 else maybe(rng.randrange(-50, 50)),
            "d": maybe(decimal.Decimal(rng.randrange(10**6)) / 100),
            "day": maybe(datetime.date(2026, 1, 1) + datetime.timedelta(rng.randrange(90))),
            "a": maybe([id] * rng.randrange(3)),
        }

    return pa.Table.from_pylist([row(id) for id in range(rows)])


def spill_files_of(spark):
    """Those that this process still has open or mapped."""
    held = Path("/proc/self/maps").read_text().splitlines()
    held += [os.path.realpath(path) for path in Path("/proc/self/fd").iterdir()]
    return [name for name in held if re.search(rf"{spark.sparkContext.scratch_folder}/(#|tmp).*deleted", name)]


@pytest.fixture
def compare(new_session, tmp_path, monkeypatch):
    """Checks that a query spills, and that its rows do not change. Tasks run in the driver, whose memory can be set."""

    def run(sql, seed=0, hot=(0, 0), conf=IN_DRIVER, ordered=False, limit=TINY, rows=ROWS):
        spark, rng = new_session(conf), random.Random(seed)
        for name, share, size in zip("tu", hot, (rows, rows * 2 // 3), strict=True):
            pq.write_table(
                table(rng, size, share), tmp_path / f"{name}.parquet", row_group_size=rng.randrange(200, 900)
            )
            spark.read.parquet(tmp_path / f"{name}.parquet").createOrReplaceTempView(name)
        expected = spark.sql(sql).collect()
        earlier = spill_files_of(spark)  # A failed query's traceback holds its files.
        tracker, create = spark.sparkContext.statusTracker(), memory.TaskMemory.__init__
        before = set(tracker.getJobIdsForGroup())
        with monkeypatch.context() as patch:
            patch.setattr(memory.TaskMemory, "__init__", lambda self, _: create(self, limit))
            patch.setattr(coalesced, "__defaults__", (BATCH_ROWS // 4,))
            for name, module in list(sys.modules.items()):
                if name.startswith("sqlrdd.") and "BATCH_ROWS" in vars(module):
                    patch.setattr(module, "BATCH_ROWS", BATCH_ROWS)
            gc.disable()  # Executors seldom collect cycles.
            try:
                found = spark.sql(sql).collect()
                assert set(spill_files_of(spark)) <= set(earlier)
            finally:
                gc.enable()
        stages = {s for job in set(tracker.getJobIdsForGroup()) - before for s in tracker.getJobInfo(job).stageIds}
        assert any(task.metrics.diskBytesSpilled for stage in stages for task in tracker.getTaskInfos(stage))
        assert expected
        assert found == expected if ordered else sorted(map(repr, found)) == sorted(map(repr, expected))

    return run


@pytest.mark.parametrize("hot", [0, 0.5])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT DISTINCT k, s, day FROM t",
        "SELECT k, count(*), count(v), sum(d), avg(v), min(s), max(day), first(v), last(a) FROM t GROUP BY k",
        "SELECT s, p, max_by(v, id), round(var_pop(v), 6), bit_xor(v), count(DISTINCT day) FROM t GROUP BY s, p",
        "SELECT id % 400, collect_list(s), median(v) FROM t GROUP BY 1",
        "SELECT a, count(*) FROM t GROUP BY a",
        "SELECT k, p, sum(v) FROM t GROUP BY ROLLUP (k, p)",
        "SELECT k, s FROM t EXCEPT SELECT k, s FROM u",
    ],
)
def test_groups(compare, sql, hot):
    compare(sql, hot=(hot, 0))


PAIRS = "SELECT t.id, t.s, u.id, u.a FROM t {} JOIN u ON {}"
JOINS = [
    *[PAIRS.format(kind, "{}") for kind in ("INNER", "LEFT", "RIGHT", "FULL")],
    *[f"SELECT t.* FROM t {kind} JOIN u ON {{}}" for kind in ("SEMI", "ANTI")],
    "SELECT id, EXISTS (SELECT 1 FROM u WHERE {}) FROM t",
]


@pytest.mark.parametrize("hot", [(0, 0), (0.6, 0), (0, 0.6), (0.5, 0.5)])
@pytest.mark.parametrize("join", range(len(JOINS)))
def test_joins(compare, join, hot):
    rng = random.Random(f"{join} {hot}")
    key = rng.choice(["t.k = u.k", "t.s = u.s", "t.k <=> u.k", "t.k = u.k AND t.s <=> u.s"])
    residual = " AND (t.id + u.id) % 211 = 0" if all(hot) or "<=>" in key else rng.choice(["", " AND t.v < u.v"])
    compare(JOINS[join].format(key + residual), join, hot, rng.choice([IN_DRIVER, SHUFFLED]), limit=TINY // 2)


@pytest.mark.parametrize("join", JOINS)
def test_joins_without_keys(compare, join):
    compare(join.format("t.id * 3 BETWEEN u.id * 5 AND u.id * 5 + u.v / 20"), limit=TINY // 8, rows=400)


def test_not_in(compare):
    compare("SELECT id FROM t WHERE id NOT IN (SELECT k FROM u WHERE k IS NOT NULL)", limit=TINY // 2)


def test_a_subquery_has_one_row_across_parts(compare):
    subquery = "SELECT id, (SELECT u.s FROM u WHERE u.k = t.k AND u.id % {} = t.id) FROM t"
    compare(subquery.format(ROWS), hot=(0.2, 0.9))
    with pytest.raises(SparkRuntimeException, match="SCALAR_SUBQUERY_TOO_MANY_ROWS"):
        compare(subquery.format(1500), hot=(0.2, 0.9))


@pytest.mark.parametrize("hot", [(0.9, 0.02), (0.02, 0.9), (0.9, 0.9)])
@pytest.mark.parametrize("join", JOINS)
def test_a_skewed_partition_is_shared_between_tasks(new_session, tmp_path, monkeypatch, join, hot):
    spark, rng = new_session(SHUFFLED | {"sqlrdd.driver.maxRows": "0"}), random.Random(0)
    for name, share in zip("tu", hot, strict=True):
        pq.write_table(table(rng, 600, share), tmp_path / f"{name}.parquet", row_group_size=100)
        spark.read.parquet(tmp_path / f"{name}.parquet").repartition(3).createOrReplaceTempView(name)
    sql = join.format("t.k = u.k AND (t.id + u.id) % 97 = 0")
    expected, map_ranges, splits = spark.sql(sql).collect(), skew._map_ranges, []
    monkeypatch.setattr(skew, "_LEAST_SKEWED_ROWS", 100)
    monkeypatch.setattr(skew, "_map_ranges", lambda side: splits.append(side) or map_ranges(side))
    assert sorted(map(repr, spark.sql(sql).collect())) == sorted(map(repr, expected))
    if "INNER" in join or "FULL" in join:
        assert bool(splits) == ("INNER" in join)


@pytest.mark.parametrize("seed", range(10))
def test_sorts(compare, seed):
    rng = random.Random(seed)
    keys = rng.sample(["k", "s", "p", "v", "d", "day", "a", "v % 3", "upper(s)"], rng.randint(1, 3))
    order = ", ".join(f"{key} {rng.choice(['ASC', 'DESC'])} NULLS {rng.choice(['FIRST', 'LAST'])}" for key in keys)
    clause = rng.choice([f"ORDER BY {order}", f"SORT BY {order}", f"ORDER BY {order} LIMIT 2000 OFFSET 70"])
    compare(f"SELECT * FROM t {clause}", seed, (rng.choice([0, 0.9]), 0), ordered=True, limit=rng.choice([1, 4]) * TINY)


EDGES = ["UNBOUNDED PRECEDING", "900 PRECEDING", "3 PRECEDING", "CURRENT ROW", "2 FOLLOWING", "700 FOLLOWING"]
EDGES += ["UNBOUNDED FOLLOWING"]


def window(rng):
    partition = rng.choice(["", "", "PARTITION BY p", "PARTITION BY s", "PARTITION BY id % 2, p"])
    return f"{partition} ORDER BY {rng.choice(['k', 'id', 'v'])} {rng.choice(['ASC', 'DESC', 'ASC NULLS LAST'])}"


@pytest.mark.parametrize("seed", range(8))
def test_ranks_and_shifts(compare, seed):
    functions = ["row_number()", "rank()", "dense_rank()", "percent_rank()", "cume_dist()", "ntile(7)", "lag(s)"]
    functions += ["lead(a, 800)", "lag(v, 1200, 0)", "lag(v, 2) IGNORE NULLS", "lead(v) IGNORE NULLS"]
    columns = ", ".join(f"{function} OVER w" for function in functions)
    compare(f"SELECT id, {columns} FROM t WINDOW w AS ({window(random.Random(seed))})", seed, (0.5, 0), limit=4 * TINY)


@pytest.mark.parametrize("seed", range(30))
def test_frames(compare, seed):
    rng = random.Random(seed)
    start, end = sorted(rng.sample(EDGES, 2), key=EDGES.index)
    functions = ["count(*)", "count(v)", "sum(d)", "avg(v)", "min(s)", "max(v)", "first(a)", "last(v, true)"]
    functions += ["nth_value(s, 3)", "nth_value(v, 400) IGNORE NULLS", "max_by(id, v)", "bit_xor(v)"]
    columns = ", ".join(f"{function} OVER w" for function in functions)
    frame = f"{window(rng)} {'ROWS' if seed % 2 else 'RANGE'} BETWEEN {start} AND {end}"
    sql = f"SELECT id, {columns}, round(stddev(v) OVER w, 6) FROM t WINDOW w AS ({frame})"
    compare(sql, seed, (rng.choice([0, 0.5]), 0), limit=4 * TINY)


@pytest.mark.parametrize(
    "function",
    [
        "sum(v) OVER ()",
        "max(s) OVER (PARTITION BY p)",
        "collect_list(v) OVER (ORDER BY k ROWS BETWEEN 20 PRECEDING AND CURRENT ROW)",
        "median(v) OVER (PARTITION BY id % 50)",
        "sort_array(collect_set(p) OVER (PARTITION BY k))",
    ],
)
def test_other_windows(compare, function):
    compare(f"SELECT id, {function} FROM t")


@pytest.mark.parametrize(
    ("sql", "holder"),
    [
        ("SELECT k, collect_list(s) FROM t GROUP BY k", "one group"),
        ("SELECT collect_list(s) FROM t", "one group"),
        ("SELECT median(id) OVER () FROM t", "a window function"),
    ],
)
def test_what_cannot_spill_is_named(compare, sql, holder):
    with pytest.raises(SparkRuntimeException, match=f"Not enough memory for {holder}.*sqlrdd.memory"):
        compare(sql, hot=(0.9, 0), limit=TINY // 4)


def test_a_program_exits_with_a_large_result_half_read(tmp_path):
    program = """
from sqlrdd.sql import SparkSession
spark = SparkSession.builder.master("local[2]").config("sqlrdd.memory", "40m").getOrCreate()
rows = spark.range(10**8).toLocalIterator()
print(next(rows).id, spark.range(10).count(), next(rows).id)"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("0 10 1\n", "")


def test_a_full_disk_is_named(compare, monkeypatch):
    monkeypatch.setattr(spill.tempfile, "TemporaryFile", lambda **_: open("/dev/full", "r+b", buffering=0))  # noqa: SIM115
    with pytest.raises(SparkRuntimeException, match=r"No space left on device.*spark\.local\.dir"):
        compare("SELECT * FROM t ORDER BY s")


def test_with_little_shared_memory_the_cache_is_on_disk(tmp_path):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=2m tmpfs /dev/shm"
    if not shutil.which("unshare") or subprocess.run([*private, mount]).returncode:
        pytest.skip("it needs a mount namespace")
    pq.write_table(pa.table({"id": range(0, 10**12, 10**6)}), tmp_path / "t.parquet", row_group_size=100_000)
    program = """
from sqlrdd.sql import SparkSession
spark = SparkSession.builder.master("local[2]").getOrCreate()
print(spark.sql("SELECT count(*) FROM (SELECT DISTINCT id + 1 FROM parquet.`t.parquet`)").first()[0])
print(sum(path.stat().st_size for path in spark.sparkContext.cache_directory.glob("columns/*")) >> 20)"""
    line = [*private, f'{mount} && exec "$0" -c "$1"', sys.executable, program]
    rows, megabytes = subprocess.check_output(line, cwd=tmp_path, timeout=60).split()
    assert int(rows) == 10**6 and int(megabytes) > 2
