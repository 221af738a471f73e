"""Commits on S3 under crashes, lost answers, stalls and other writers. SQLRDD_FULL=1 tries every step."""
# ruff: noqa: F401, F811

import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.client import BaseClient
from botocore.exceptions import ReadTimeoutError
from cluster.s3_server import BUCKET, bucket, s3_server
from warehouse.conftest import fails, full, rows, state
from warehouse.test_crashes import COMMITS, SET_UP, Crash
from warehouse.test_processes import CYCLE, CYCLING, WRITER, race_writers, start

from sqlrdd.errors import PySparkException
from sqlrdd.storage import leases

pytestmark = pytest.mark.timeout(3600)

CHANGES = ("PutObject", "CopyObject", "DeleteObject", "DeleteObjects")
QUICK = ("append", "overwrite from itself", "create", "drop", "restore a drop")


@pytest.fixture
def conf(bucket, tmp_path):
    return bucket.s3.conf | {
        "spark.sql.warehouse.dir": f"{bucket.url}/w",
        "sqlrdd.metastore": str(tmp_path / "catalog/metastore.db"),
        "spark.sql.sources.partitionOverwriteMode": "static",
    }


class World:
    """A warehouse that can be put back as it was. Leases lapse at once in it, so they protect nothing."""

    def __init__(self, bucket, catalog, session):
        self._bucket, self._catalog, self._session = bucket, catalog, session

    def run(self, action):
        spark = self._session()
        try:
            return spark.sql(action) if isinstance(action, str) else action(spark)
        finally:
            spark._engine.close()

    def save(self):
        self._saved = {name: (self._bucket.get(name), tag) for name, tag in self._bucket.tags().items()}
        shutil.copytree(self._catalog, f"{self._catalog}.saved")

    def reset(self):
        now = self._bucket.tags()
        if extra := [{"Key": f"{self._bucket.prefix}/{name}"} for name in now.keys() - self._saved.keys()]:
            self._bucket.s3.client.delete_objects(Bucket=BUCKET, Delete={"Objects": extra})
        for name, (data, tag) in self._saved.items():
            if now.get(name) != tag:
                self._bucket.put(name, data)
        shutil.rmtree(self._catalog)
        shutil.copytree(f"{self._catalog}.saved", self._catalog)

    def attempt(self, statement, step=lambda number, operation, arguments, send: send()):
        """`step` stands in for each request that changes the bucket. Gives how many there were, and the error."""
        self.reset()
        call, made, lock = BaseClient._make_api_call, [], threading.Lock()

        def intercepted(client, operation, arguments):
            if operation not in CHANGES or client is self._bucket.s3.client:
                return call(client, operation, arguments)
            with lock:
                made.append(operation)
                number = len(made) - 1
            return step(number, operation, arguments, lambda: call(client, operation, arguments))

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(BaseClient, "_make_api_call", intercepted)
            try:
                self.run(statement)
            except (Crash, PySparkException) as error:
                return len(made), error
        return len(made), None


@pytest.fixture
def world(bucket, conf, new_session, tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "LAPSE_SECONDS", -5)
    monkeypatch.setattr(leases, "RENEWAL_SECONDS", 3600)
    return World(bucket, tmp_path / "catalog", lambda: new_session(conf))


def crash(at):
    def step(number, operation, arguments, send):
        if number >= at:
            raise Crash
        return send()

    return step


def lost_answer(at):
    def step(number, operation, arguments, send):
        answer = send()
        if number == at:
            raise ReadTimeoutError(endpoint_url="the server")
        return answer

    return step


def sent_twice(number, operation, arguments, send):
    if "IfNoneMatch" in arguments or "IfMatch" in arguments:
        send()
    return send()


@pytest.mark.parametrize("kind", COMMITS)
def test_a_fault_leaves_the_old_state_or_the_new(kind, world, bucket, state, rows, full):
    if not full and kind not in QUICK:
        pytest.skip("only in the full form")
    *before, statement = (sql.format(w=f"{bucket.url}/w") for sql in COMMITS[kind])
    words = set(statement.replace("'", " ").replace("/", " ").split())
    has_path = "a.path" in words
    needed = [*SET_UP[:2], *SET_UP[2:5] * ("h" in words), *SET_UP[5:6] * has_path, *SET_UP[6:] * ("d" in words)]
    list(map(world.run, [sql.format(w=f"{bucket.url}/w") for sql in needed] + before))
    world.save()

    def seen(spark):
        return state(spark), has_path and rows(spark, f"SELECT * FROM parquet.`{bucket.url}/w/a.path`")

    old, (steps, error) = world.run(seen), world.attempt(statement)
    new = world.run(seen)
    assert not error and new != old
    faults = [(fault, at) for at in range(steps) for fault in (crash, lost_answer)]
    for fault, at in faults if full else random.Random(kind).sample(faults, 2):
        _, error = world.attempt(statement, fault(at))
        now, place = world.run(seen), (fault.__name__, at, error)
        assert now in (old, new), place
        if fault is lost_answer and (not error or error.getCondition() != "COMMIT_STATE_UNKNOWN"):
            assert now == (new if not error or error.getCondition() == "COMMIT_UNFINISHED" else old), place
        if now == old:
            world.run(statement)
        # The next write finishes what is left, after which the listing alone says the same.
        if "default.t" in new[0] and "replace" not in kind:
            world.run("INSERT INTO t SELECT * FROM t WHERE false")
            partitions = {row[1] for row in new[0]["default.t"][2]}
            assert len(bucket.names("w/t/p=")) == len(partitions) + (kind == "append"), place
        assert world.run(seen) == new, place
    print(f"{kind}: {steps} steps")


def test_a_request_that_is_sent_twice_commits_once(world, rows):
    world.run(SET_UP[0])
    world.save()
    assert world.attempt("INSERT INTO t VALUES (1, 'a')", sent_twice)[1] is None
    assert world.run(lambda spark: rows(spark, "TABLE t")) == [(1, "a")]


RACES = {
    "append, append": ("INSERT INTO t VALUES (4, 'new')", ["INSERT INTO t VALUES (5, 'new')"]),
    "append, overwrite": ("INSERT INTO t VALUES (4, 'a')", ["INSERT OVERWRITE t VALUES (5, 'a')"]),
    "append, drop the partition": ("INSERT INTO t VALUES (4, 'new')", ["INSERT OVERWRITE t VALUES (5, 'z')"]),
    "overwrite, restore": (
        "INSERT OVERWRITE t VALUES (4, 'a')",
        ["INSERT INTO t VALUES (5, 'a')", "RESTORE TABLE t TO VERSION AS OF 2"],
    ),
    "append, drop and create": (
        "INSERT INTO t VALUES (4, 'a')",
        ["DROP TABLE t", "CREATE TABLE t PARTITIONED BY (p) AS SELECT 5 AS x, 'a' AS p"],
    ),
}


@pytest.mark.parametrize("race", RACES)
def test_a_writer_that_stalls_at_any_step_does_no_harm(race, world, bucket, state, full):
    """Others write meanwhile. A copy is the worst case: it has read its source before the stall."""
    if not full and race != "append, overwrite":
        pytest.skip("only in the full form")
    stalling, others = RACES[race]
    list(map(world.run, SET_UP[:2]))
    world.save()

    def after(*statements):
        world.reset()
        list(map(world.run, statements))
        return world.run(state)

    def stall(at):
        def step(number, operation, arguments, send):
            if number != at:
                return send()
            client, is_copy = bucket.s3.client, operation == "CopyObject"
            data = is_copy and client.get_object(**arguments["CopySource"])["Body"].read()
            with ThreadPoolExecutor(1) as elsewhere:
                list(elsewhere.map(world.run, others))
                if not is_copy:
                    return send()
                before = elsewhere.submit(world.run, state).result()
                answer = client.put_object(Bucket=BUCKET, Key=arguments["Key"], Body=data)
                assert elsewhere.submit(world.run, state).result() == before
                return answer

        return step

    in_turn, without = [after(stalling, *others), after(*others, stalling)], after(*others)
    steps, _ = world.attempt(stalling)
    for at in range(steps) if full else range(steps)[3:7]:
        _, error = world.attempt(stalling, stall(at))
        assert not error or error.getCondition() in ("CONCURRENT_WRITE", "TABLE_OR_VIEW_NOT_FOUND"), (at, error)
        assert world.run(state) in ([without] if error else in_turn), (at, error)


@pytest.mark.parametrize("condition", ["IfNoneMatch", "IfMatch"])
def test_a_server_that_passes_over_a_condition_is_not_written_to(
    condition, new_session, conf, bucket, fails, monkeypatch
):
    call = BaseClient._make_api_call

    def careless(client, operation, arguments):
        return call(client, operation, {name: value for name, value in arguments.items() if name != condition})

    bucket.put("in/a.txt", b"line")
    monkeypatch.setattr(BaseClient, "_make_api_call", careless)
    spark = new_session(conf | {"spark.hadoop.fs.s3a.attempts.maximum": str(len(condition))})  # A client of its own.
    fails(lambda: spark.sql("CREATE TABLE t AS SELECT 1 AS x"), "CONDITIONAL_WRITES_UNSUPPORTED", f"s3://{BUCKET}")
    assert spark.read.text(f"{bucket.url}/in").count() == 1
    assert bucket.names() == ["in/a.txt"]


@pytest.mark.parametrize("has_leases", [True, False])
def test_writers_lose_no_row_and_readers_see_no_part(has_leases, start, new_session, conf, rows, full):
    if not full and not has_leases:
        pytest.skip("only in the full form")
    spark, (count, turns) = new_session(conf), (4, 10) if full else (2, 3)
    script = WRITER if has_leases else UNPROTECTED + WRITER.replace('spark.sql(f"INSERT INTO', 'insist(f"INSERT INTO')
    race_writers(spark, rows, lambda text: start(text, conf), count, turns, int(has_leases), script)


UNPROTECTED = """
import sqlrdd.storage.leases
sqlrdd.storage.leases.LAPSE_SECONDS = -5
def insist(sql):
    while True:
        try:
            return spark.sql(sql)
        except PySparkException as error:
            assert error.getCondition() == "CONCURRENT_WRITE", error
"""


def test_a_killed_writer_leaves_the_old_state_or_the_new(start, new_session, conf, state, monkeypatch, full):
    """The model is a local warehouse. Each writer waits for the last one's lease, which here lapses sooner."""
    if not full:
        pytest.skip("only in the full form")
    monkeypatch.setattr(leases, "LAPSE_SECONDS", 1)
    model = new_session({"spark.sql.sources.partitionOverwriteMode": "static"})
    after = [(model.sql(sql), state(model))[1] for sql in CYCLE]
    chance, first = random.Random(1), 0
    for _ in range(25):
        script = CYCLING.format(first=first, cycle=CYCLE, length=len(CYCLE))
        writer = start(f"import sqlrdd.storage.leases as leases\nleases.LAPSE_SECONDS = 1{script}", conf)
        started = [writer.stdout.readline() for _ in range(chance.randint(2, 4))]
        time.sleep(chance.random() * 0.3)
        assert writer.poll() is None
        writer.kill()
        last = int([*started, *writer.stdout.readlines()][-1])
        now, old, new = state(new_session(conf)), after[(last - 1) % len(CYCLE)], after[last % len(CYCLE)]
        assert now in (old, new), CYCLE[last % len(CYCLE)]
        first = last + (now == new)
