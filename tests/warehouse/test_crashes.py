"""A crash, or a full disk, at each step of each kind of commit. SQLRDD_FULL=1 tries every step, and not a few."""

import contextlib
import errno
import os
import random
import shutil

import pytest

from sqlrdd.catalog.store import Store
from sqlrdd.errors import PySparkException
from sqlrdd.storage import filesystem

pytestmark = pytest.mark.timeout(3600)

SET_UP = [
    "CREATE TABLE t (x INT, p STRING) PARTITIONED BY (p)",
    "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')",
    "CREATE TABLE h (x INT) PARTITIONED BY (p STRING) STORED AS TEXTFILE",
    "ALTER TABLE h ADD PARTITION (p = 'far') LOCATION '{w}/far.away'",
    "INSERT INTO h VALUES (1, 'near'), (2, 'far')",
    "INSERT OVERWRITE DIRECTORY '{w}/a.path' USING parquet SELECT 1 AS x",
    "CREATE DATABASE d",
    "CREATE TABLE d.one AS SELECT 1 AS x",
    "CREATE TABLE d.two AS SELECT 2 AS x",
]
COMMITS = {
    "append": ["INSERT INTO t VALUES (4, 'a'), (5, 'new')"],
    "overwrite a partition": ["INSERT OVERWRITE t PARTITION (p = 'a') VALUES (4)"],
    "overwrite from itself": ["INSERT OVERWRITE t SELECT x + 10, if(p = 'a', 'new', p) FROM t"],
    "overwrite elsewhere": ["INSERT OVERWRITE h VALUES (3, 'far'), (4, 'near')"],
    "multi-insert": ["FROM t INSERT OVERWRITE h PARTITION (p = 'far') SELECT x INSERT INTO h SELECT x, p"],
    "overwrite a path": ["INSERT OVERWRITE DIRECTORY '{w}/a.path' USING parquet SELECT 2 AS x"],
    "load": ["LOAD DATA LOCAL INPATH '{w}/far.away' OVERWRITE INTO TABLE h PARTITION (p = 'near')"],
    "create": ["CREATE TABLE u PARTITIONED BY (p) AS TABLE t"],
    "create external": ["CREATE TABLE u PARTITIONED BY (p) LOCATION '{w}/u.external' AS TABLE t"],
    "replace": ["CREATE OR REPLACE TABLE t USING orc PARTITIONED BY (x) AS SELECT p AS name, x FROM t"],
    "replace elsewhere": ["CREATE OR REPLACE TABLE t LOCATION '{w}/t.external' AS SELECT p FROM t"],
    "truncate": ["TRUNCATE TABLE t"],
    "add partitions": ["ALTER TABLE t ADD PARTITION (p = 'd') PARTITION (p = 'e')"],
    "drop partitions": ["ALTER TABLE t DROP PARTITION (p = 'a'), PARTITION (p = 'b')"],
    "rename a partition": ["ALTER TABLE t PARTITION (p = 'a') RENAME TO PARTITION (p = 'z')"],
    "rename": ["ALTER TABLE t RENAME TO u"],
    "drop": ["DROP TABLE t"],
    "drop a database": ["DROP DATABASE d CASCADE"],
    "restore an overwrite": ["INSERT OVERWRITE t VALUES (9, 'z')", "RESTORE TABLE t"],
    "restore a replace": ["CREATE OR REPLACE TABLE t AS SELECT 'x' AS y", "RESTORE TABLE t"],
    "restore a drop": ["DROP TABLE t", "RESTORE TABLE t"],
}


class Crash(BaseException):
    pass


class Faults:
    """Counts what changes the disk. A crash fails one such step and all after it, so nothing can be cleared up."""

    def __init__(self, patch, at=None, crash=False):
        self.steps, self._at, self._crash = 0, at, crash
        for name in ("write", "write_new", "update", "arrow_writer", "make_folder", "rename", "copy", "delete", "sync"):
            patch.setattr(filesystem, name, self._counted(getattr(filesystem, name)))
        patch.setattr(filesystem, "remove_if_empty", self._counted(filesystem.remove_if_empty))
        move, delete = filesystem.move_files, filesystem.delete
        patch.setattr(filesystem, "move_files", lambda moves: [self._step(each[0]) or move([each]) for each in moves])
        patch.setattr(filesystem, "delete_files", lambda paths: list(map(delete, paths)))
        transaction = Store.transaction

        @contextlib.contextmanager
        def failing_at_commit(store):
            with transaction(store) as connection:
                yield connection
                self._step(store.path)

        patch.setattr(Store, "transaction", failing_at_commit)

    def _counted(self, action):
        return lambda path, *rest: self._step(path) or action(path, *rest)

    def _step(self, path):
        self.steps += 1
        if self._crash and self.steps > self._at:
            raise Crash
        if self.steps - 1 == self._at:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)


@pytest.mark.parametrize("kind", COMMITS)
def test_a_fault_leaves_the_old_state_or_the_new(kind, new_session, tmp_path, state, rows, full):
    home, saved = tmp_path / "warehouse", tmp_path / "saved"
    *before, statement = (sql.format(w=home) for sql in [*SET_UP, *COMMITS[kind]])

    def session():
        return new_session({"spark.sql.sources.partitionOverwriteMode": "static"})

    def seen():
        return state(spark := session()), rows(spark, f"SELECT * FROM parquet.`{home}/a.path`")

    def attempt(**fault):
        shutil.rmtree(home)
        shutil.copytree(saved, home)
        with pytest.MonkeyPatch.context() as patch:
            faults = Faults(patch, **fault)
            try:
                session().sql(statement)
            except (Crash, PySparkException) as error:
                return faults.steps, error
        return faults.steps, None

    list(map(session().sql, before))
    shutil.copytree(home, saved)
    old, (steps, error) = seen(), attempt()
    new = seen()
    assert not error and new != old
    faults = [{"at": at, "crash": crash} for at in range(steps) for crash in (True, False)]
    for fault in faults if full else random.Random(kind).sample(faults, 2):
        _, error = attempt(**fault)
        now = seen()
        assert now in (old, new), fault
        if not fault["crash"]:
            committed = not error or error.getCondition() == "COMMIT_UNFINISHED"
            assert now == (new if committed else old), (fault, error)
            assert not error or str(tmp_path) in str(error)
        if now == old:
            session().sql(statement)
        # The next write finishes what is left, after which the folder alone says the same.
        if "default.t" in new[0] and "replace" not in kind:
            session().sql("INSERT INTO t SELECT * FROM t WHERE false")
            assert len([*home.glob("t/p=*/*.parquet")]) == len({row[1] for row in new[0]["default.t"][2]}) + (
                kind == "append"
            )
        assert seen() == new, fault
    print(f"{kind}: {steps} steps")


def test_an_rdd_does_not_read_a_commit_half_carried_out(spark, tmp_path, fails):
    def write(mode):
        spark.sql(f"SELECT '{mode}' AS line, 1 AS p").write.mode(mode).partitionBy("p").text(str(tmp_path / "out"))

    def crash(moves):
        raise Crash

    write("error")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        patch.setattr(filesystem, "move_files", crash)
        write("overwrite")
    fails(spark.sparkContext.textFile(f"{tmp_path}/out/p=1").collect, "INCOMPLETE_OUTPUT", tmp_path / "out")
    write("append")
    assert sorted(spark.sparkContext.textFile(f"{tmp_path}/out/*").collect()) == ["append", "overwrite"]
