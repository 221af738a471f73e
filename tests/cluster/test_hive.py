"""Through one real Hive Metastore, with Spark at its other side."""

import os
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest
from cluster.hive_server import running_hive, running_spark
from cluster.postgres_server import running_postgres
from sql.test_files import HERE, check
from sqltest import read_cases

from sqlrdd.errors import PySparkException
from sqlrdd.hive.client import Client, wire

FULL = bool(os.environ.get("SQLRDD_FULL"))

_databases = count()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hive")


@pytest.fixture(scope="module")
def conf(folder):
    with running_hive(folder) as uri:
        places = {"spark.hadoop.hive.metastore.uris": uri, "spark.sql.warehouse.dir": str(folder / "warehouse")}
        yield places | {"spark.sql.session.timeZone": "UTC"}


@pytest.fixture(scope="module")
def jvm(folder, conf):
    with running_spark(folder, conf) as run:
        yield run


@pytest.fixture
def database():
    return f"d{next(_databases)}"


@pytest.fixture
def session(new_session, conf, database):
    spark = new_session(conf | {"hive.metastore.batch.retrieve.max": "2"})
    spark.sql(f"CREATE DATABASE {database}")
    spark.sql(f"USE {database}")
    yield spark
    spark._engine.close()


@pytest.fixture
def ours(session):
    return lambda sql: sorted(tuple(map(str, row)) for row in session.sql(sql).collect())


@pytest.fixture
def theirs(jvm, session, database):
    jvm(f"USE {database}")
    return jvm


@pytest.fixture
def hive(conf):
    client = Client(conf)
    yield client
    client.close()


@pytest.fixture
def edit(hive, database):
    """Changes a table as another engine would."""

    def run(name, change):
        change(table := hive.table(database, name))
        hive.alter_table(database, name, table)

    return run


@pytest.fixture
def agree(ours, theirs):
    def check(table, count, columns="*"):
        theirs(f"REFRESH TABLE {table}")
        found = ours(f"SELECT {columns} FROM {table}")
        assert found == theirs(f"SELECT {columns} FROM {table}") and len(found) == count
        assert ours(f"DESCRIBE {table}") == theirs(f"DESCRIBE {table}")

    return check


@pytest.mark.parametrize(
    "path", sorted(HERE.glob(f"tables/{'*' if FULL else 'partitions'}.test")), ids=lambda path: path.name
)
def test_the_tables_of_the_sql_tests(path, new_session, conf, hive):
    for name in hive.database_names():
        for table in list(hive.tables(name)):
            hive.drop_table(table)
        if name != "default":
            hive.drop_database(name)
    spark = new_session({"hive.metastore.uris": conf["spark.hadoop.hive.metastore.uris"]})
    default = hive.database("default").location.removeprefix("file:")
    shutil.rmtree(default, ignore_errors=True)
    failures = []
    for case in read_cases(path):
        try:
            check(spark, case)
        except (AssertionError, PySparkException, pytest.fail.Exception) as error:
            failures.append(f"{path}:{case.line}\n{case.sql}\n{error}")
    assert not failures, "\n\n".join(failures)


def test_we_query_and_append_to_a_partitioned_table_of_spark(ours, theirs, agree):
    theirs(
        "CREATE TABLE sales (Id INT COMMENT 'key', amount DECIMAL(8, 2), tags ARRAY<STRUCT<Name: VARCHAR(5)>>,"
        " Day DATE, shop STRING) USING parquet PARTITIONED BY (Day, shop)"
    )
    theirs("INSERT INTO sales VALUES (1, 2.5, array(struct('a')), DATE'2026-01-01', 'a/b é'), (2, 3, NULL, NULL, 'c')")
    assert ours("SELECT Id, amount FROM sales WHERE Day = '2026-01-01' AND shop = 'a/b é'") == [("1", "2.50")]
    ours("INSERT INTO sales VALUES (3, 1, NULL, DATE'2026-01-01', 'a/b é'), (4, 1, array(), DATE'2026-01-02', 'x=%:')")
    ours("INSERT INTO sales VALUES (5, 1, NULL, DATE'2026-01-03', NULL)")
    agree("sales", 5)
    assert ours("SHOW PARTITIONS sales") == theirs("SHOW PARTITIONS sales")
    assert theirs("SELECT Id FROM sales WHERE shop = 'x=%:'") == [("4",)]
    ours("ALTER TABLE sales DROP PARTITION (shop = 'c')")
    ours("ALTER TABLE sales RENAME TO sold")
    theirs("INSERT INTO sold VALUES (6, 1, NULL, DATE'2026-01-02', 'x=%:')")
    agree("sold", 5)
    ours("DROP TABLE sold")
    assert theirs("SHOW TABLES") == []
    ours("RESTORE TABLE sold")
    agree("sold", 5)


def test_spark_queries_the_tables_that_we_create(ours, theirs, agree):
    query = "SELECT id AS Id, string(id) AS Name, int(id % 3) AS Part FROM range(7)"
    ways = {"a": "USING parquet", "b": "USING csv OPTIONS (sep '|')", "c": "STORED AS ORC", "d": "STORED AS TEXTFILE"}
    for name, way in ways.items():
        ours(f"CREATE TABLE {name} {way} PARTITIONED BY (Part) AS {query}")
        agree(name, 7)
    ours(f"CREATE TABLE buckets USING parquet CLUSTERED BY (Id) SORTED BY (Name) INTO 4 BUCKETS AS {query}")
    assert theirs("SELECT Name FROM buckets WHERE Id = 5") == [("5",)]
    assert ("Num Buckets", "4", "") in theirs("DESCRIBE EXTENDED buckets")
    ours(f"CREATE TABLE wide AS SELECT TIMESTAMP_NTZ'2026-01-01' t, {', '.join(f'{n} AS C{n}' for n in range(99))}")
    ours("ALTER TABLE wide ADD COLUMNS (price DECIMAL(5, 2) DEFAULT 1.5, since DATE DEFAULT DATE'2026-1-1', c CHAR(2))")
    agree("wide", 1)
    ours("CREATE OR REPLACE TABLE a USING parquet PARTITIONED BY (Name) AS SELECT string(Id) AS Id, Name FROM a")
    agree("a", 7)
    ours("RESTORE TABLE a")
    agree("a", 7, "Part")


def test_the_other_tables_of_spark(ours, theirs, agree, hive, database, folder):
    commas = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"
    theirs(f"CREATE TABLE texts (Id INT, m MAP<STRING, INT>) PARTITIONED BY (P INT) {commas}")
    theirs("INSERT INTO texts PARTITION (P = 1) VALUES (1, map('a', 1))")
    ours("INSERT INTO texts VALUES (2, NULL, 1), (3, map('b', 2), 2)")
    agree("texts", 3)
    ours("ALTER TABLE texts DROP PARTITION (P = 1)")
    ours("MSCK REPAIR TABLE texts")
    agree("texts", 1)
    theirs(f"CREATE TABLE j (n INT) USING json CLUSTERED BY (n) INTO 2 BUCKETS LOCATION '{folder}/j s%20on'")
    ours("INSERT INTO j VALUES (1), (2), (3)")
    theirs("ALTER TABLE j ADD COLUMNS (s STRING DEFAULT 'x')")
    ours("ALTER TABLE j SET TBLPROPERTIES (team = 'us')")
    agree("j", 3)
    assert theirs("SELECT s FROM j WHERE n = 2") == [("x",)]
    assert ("team", "us") in theirs("SHOW TBLPROPERTIES j")
    assert "sqlrdd" not in str(theirs("SHOW CREATE TABLE j")).replace(str(folder), "")


def test_views(ours, theirs, agree, edit, database):
    ours("CREATE TABLE t AS SELECT 1 AS n")
    ours("CREATE VIEW of_hive AS SELECT n / 0 AS r FROM t")
    edit("of_hive", lambda view: view.parameters.clear())
    agree("of_hive", 1)
    theirs("SET spark.sql.ansi.enabled = false")
    theirs("CREATE VIEW lenient (Number COMMENT 'c', Ratio) AS SELECT *, n / 0 AS r FROM t")
    theirs("SET spark.sql.ansi.enabled = true")
    ours("CREATE VIEW mine (A, B) AS SELECT Number, array(Ratio) AS r FROM lenient")
    ours("ALTER TABLE t ADD COLUMNS (m INT)")
    ours("USE default")
    agree(f"{database}.mine", 1)
    ours(f"ALTER VIEW {database}.mine AS SELECT 'x' AS S")
    ours(f"ALTER VIEW {database}.mine RENAME TO {database}.renamed")
    agree(f"{database}.renamed", 1)


def test_tables_and_views_that_hive_itself_made(ours, hive, edit, database):
    def as_hive_has_it(table):
        table.parameters = {"numRows": "0", "COLUMN_STATS_ACCURATE": '{"BASIC_STATS":"true"}', "theirs": "kept"}
        table.owner = "hive"

    ours("CREATE TABLE t (N INT, s STRUCT<`a b`: CHAR(2), `select`: DECIMAL(4, 1)>) STORED AS PARQUET")
    ours("CREATE VIEW v AS SELECT n FROM t")
    edit("t", as_hive_has_it)
    edit("v", as_hive_has_it)
    ours("INSERT INTO t VALUES (1, NULL)")
    ours("ALTER TABLE t ADD COLUMNS (m INT)")
    assert [row[1] for row in ours("DESCRIBE t")] == ["int", "int", "struct<a b:char(2),select:decimal(4,1)>"]
    assert ours("TABLE v") == [("1",)]
    table = hive.table(database, "t")
    assert (table.owner, table.parameters["theirs"]) == ("hive", "kept")
    assert not {"numRows", "COLUMN_STATS_ACCURATE"} & table.parameters.keys()
    edit("t", lambda table: table.storage.columns.append(wire.Column("later", "string")))
    assert ours("SELECT later FROM t") == [("None",)]


def test_partitions_that_are_only_folders(ours, hive, edit, database):
    ours("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS n, 1 AS p")
    hive.drop_partitions(hive.table(database, "t"), ["p=1"])
    edit("t", lambda table: table.parameters.pop("spark.sql.partitionProvider"))
    ours("INSERT INTO t VALUES (2, 2)")
    assert ours("TABLE t") == [("1", "1"), ("2", "2")]
    with pytest.raises(PySparkException, match="MSCK REPAIR TABLE"):
        ours("ALTER TABLE t DROP PARTITION (p = 1)")
    ours("MSCK REPAIR TABLE t")
    assert sorted(hive.partition_names(hive.table(database, "t"))) == ["p=1", "p=2"]


def test_what_we_cannot_serve_is_listed_and_refused_by_name(ours, hive, database):
    ours("CREATE TABLE model (n INT) CLUSTERED BY (n) INTO 2 BUCKETS STORED AS ORC")
    marks = {
        "ACID": {"transactional": "true"},
        "Delta": {"spark.sql.sources.provider": "delta"},
        "Iceberg": {"table_type": "ICEBERG"},
        "Hudi": {"spark.sql.sources.provider": "hudi"},
        "jdbc": {"spark.sql.sources.provider": "jdbc"},
        "HBaseStorageHandler": {"storage_handler": "org.apache.hadoop.hive.hbase.HBaseStorageHandler"},
        "bucketing_version": {"bucketing_version": "2"},
        "damaged": {"spark.sql.sources.schema": "{"},
    }
    for word, parameters in marks.items():
        table = hive.table(database, "model")
        table.name, table.storage.location, table.parameters = (name := f"t_{word.lower()}"), None, parameters
        hive.create_table(table)
        for sql in "TABLE {}", "INSERT INTO {} VALUES (1)", "DROP TABLE {}", "REPLACE TABLE {} AS SELECT 1 AS n":
            with pytest.raises(PySparkException, match=f"cannot use.*`\\. .*{word}"):
                ours(sql.format(name))
    with pytest.raises(PySparkException, match="cannot use"):
        ours(f"DROP DATABASE {database} CASCADE")
    with pytest.raises(PySparkException, match="ACID"):
        ours("ALTER TABLE model SET TBLPROPERTIES (transactional = 'true')")
    assert len(ours("SHOW TABLES")) == len(ours("SHOW TABLE EXTENDED LIKE '*'")) == len(marks) + 1


def test_a_partition_in_another_format_is_refused(ours, hive, database):
    ours("CREATE TABLE t STORED AS TEXTFILE PARTITIONED BY (p) AS SELECT 'a' AS s, id AS p FROM range(5)")
    [partition] = hive.partitions(table := hive.table(database, "t"), ["p=3"])
    partition.storage.serde.parameters["field.delim"] = ","
    hive.alter_partitions(table, [partition])
    with pytest.raises(PySparkException, match=r"p=3.*field\.delim"):
        ours("TABLE t")


class Crash(BaseException):
    pass


CHANGES = {
    "append": "INSERT INTO t VALUES (3, 3)",
    "create": "CREATE TABLE u PARTITIONED BY (p) AS TABLE t",
    "replace": "CREATE OR REPLACE TABLE t USING orc PARTITIONED BY (n) AS SELECT p AS q, n FROM t",
    "rename": "ALTER TABLE t RENAME TO u",
    "drop": "DROP TABLE t",
    "restore": "RESTORE TABLE t",
}


@pytest.mark.parametrize("kind", CHANGES if FULL else ["create", "rename"])
def test_a_crash_around_each_change_to_hive_leaves_the_old_state_or_the_new(kind, new_session, conf, tmp_path):
    call, tries = Client._call, count()

    def state(spark):
        names = [row.tableName for row in spark.sql("SHOW TABLES").collect()]
        return {name: sorted(map(str, spark.table(name).collect())) for name in names if name != "later"}

    def attempt(crash_at):
        name, steps = f"{kind}{next(tries)}", []

        def driver(own=None):
            spark = new_session(conf | ({"sqlrdd.metastore": str(tmp_path / own)} if own else {}))
            spark.sql(f"CREATE DATABASE IF NOT EXISTS {name}")
            spark.sql(f"USE {name}")
            return spark

        def step():
            steps.append(None)
            if crash_at is not None and len(steps) > crash_at:
                raise Crash

        def crashing(client, method, *arguments, **more):
            method.startswith("get_") or step()
            answer = call(client, method, *arguments, **more)
            method.startswith("get_") or step()
            return answer

        spark = driver()
        spark.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT int(id) AS n, int(id) AS p FROM range(2)")
        if kind == "restore":
            spark.sql("DROP TABLE t")
        old = state(spark)
        with pytest.MonkeyPatch.context() as patch, suppress(Crash):
            patch.setattr(Client, "_call", crashing)
            spark.sql(CHANGES[kind])
        found = state(spark := driver())
        spark.sql("CREATE VIEW later AS SELECT 1 AS n")
        assert state(spark) == found == state(driver("of another host")), crash_at
        return old, found, len(steps)

    old, new, steps = attempt(None)
    assert old != new and steps
    for at in range(steps):
        assert attempt(at)[1] in (old, new), at


def test_databases_statistics_and_functions(ours, database):
    ours(f"ALTER DATABASE {database} SET DBPROPERTIES (k = 'v')")
    assert ("Properties", "((k,v))") in ours(f"DESCRIBE DATABASE EXTENDED {database}")
    with pytest.raises(PySparkException, match="changing a database's location"):
        ours(f"ALTER DATABASE {database} SET LOCATION 'elsewhere'")
    ours("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS n, 1 AS p")
    ours("ANALYZE TABLE t PARTITION (p) COMPUTE STATISTICS")
    assert "1 rows" in str(ours("DESCRIBE EXTENDED t PARTITION (p = 1)"))
    ours("CREATE FUNCTION twice(n INT) RETURNS INT RETURN 2 * n")
    assert ours("SELECT twice(n) FROM t") == [("2",)]


def test_drivers_that_share_a_side_store_in_postgresql(new_session, conf, ours, database):
    ours("CREATE TABLE t AS SELECT 1 AS n")
    with running_postgres() as url, ThreadPoolExecutor(3) as pool:
        drivers = [new_session(conf | {"sqlrdd.metastore": url}) for _ in range(3)]
        list(pool.map(lambda at: drivers[at].sql(f"ALTER TABLE {database}.t ADD COLUMNS (c{at} INT)"), range(3)))
        drivers[0].sql(f"DROP TABLE {database}.t")
        drivers[1].sql(f"RESTORE TABLE {database}.t")
    assert ours("TABLE t") == [("1", "None", "None", "None")]


def test_partitions_that_hive_refuses_do_not_block_the_table(ours, tmp_path):
    (tmp_path / "file").touch()
    ours("CREATE TABLE t PARTITIONED BY (a, b, c, d) AS SELECT 1 AS n, '' AS a, '' AS b, '' AS c, '' AS d")
    long = "SELECT 2 AS n, repeat('x', 200) AS a, a AS b, a AS c, a AS d"
    refused = {
        f"ALTER TABLE t ADD PARTITION (a = 1, b = 1, c = 1, d = 1) LOCATION '{tmp_path}/file/x'": "^.METASTORE_REFUSED",
        f"INSERT INTO t {long}": "too long",
        f"CREATE TABLE u PARTITIONED BY (a, b, c, d) AS {long}": "METASTORE_REFUSED",
    }
    for sql, words in refused.items():
        with pytest.raises(PySparkException, match=words):
            ours(sql)
    ours("INSERT INTO t TABLE t")
    ours("CREATE TABLE u AS SELECT n FROM t")
    assert ours("TABLE u") == [("1",), ("1",)]


def test_a_query_fetches_only_the_partitions_that_it_reads(ours, monkeypatch):
    ours("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id AS p FROM range(9)")
    call, batches = Client._call, []

    def recording(client, method, *arguments):
        batches.extend([arguments[-1]] if method == "get_partitions_by_names" else [])
        return call(client, method, *arguments)

    monkeypatch.setattr(Client, "_call", recording)
    assert ours("SELECT sum(id) FROM t WHERE p > 5") == [("21",)]
    assert batches == [["p=6", "p=7"], ["p=8"]]


def test_new_databases_go_to_the_warehouse_of_hive(conf, folder, command):
    uris = f"hive.metastore.uris={conf['spark.hadoop.hive.metastore.uris']}"
    said = command("--hiveconf", uris, "-e", "CREATE DATABASE shared; DESCRIBE DATABASE shared").stdout
    assert f"file:{folder}/warehouse/shared.db" in said


def test_an_external_table_keeps_its_files(ours, agree, folder):
    (file := folder / "one.csv").write_text("1\n")
    ours(f"CREATE TABLE t (n INT) USING csv LOCATION '{file}'")
    agree("t", 1)
    ours("DROP TABLE t")
    assert file.exists()


def test_check_changes_nothing(ours, conf, database, command, tmp_path):
    ours("CREATE TABLE t AS SELECT 1 AS n")
    (tmp_path / "job.sql").write_text(f"USE {database}; CREATE TABLE u AS TABLE t; DROP TABLE t; SELECT m FROM u")
    flags = [part for pair in conf.items() for part in ("--conf", "=".join(pair))]
    assert "UNRESOLVED_COLUMN" in command("check", *flags, "job.sql").stdout
    assert ours("SHOW TABLES") == [(database, "t", "False")]


def test_faults_get_a_message(new_session, conf):
    def fails(words, uris, **more):
        with pytest.raises(PySparkException, match=words):
            new_session({"hive.metastore.uris": uris, **more}).sql("SHOW DATABASES")

    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as other:
        closed.bind(("127.0.0.1", 0))
        down, strange = (f"thrift://127.0.0.1:{each.getsockname()[1]}" for each in (closed, other))
        fails("no server takes the connection", down)
        fails("Kerberos", down, **{"spark.hadoop.hive.metastore.sasl.enabled": "true"})
        fails("thrift://HOST:PORT", "127.0.0.1")
        threading.Thread(target=lambda: other.accept()[0].close()).start()
        fails("does not answer as a Hive Metastore", strange)
        spark = new_session({"hive.metastore.uris": f"{down},{conf['spark.hadoop.hive.metastore.uris']}"})
        assert spark.catalog.databaseExists("default")
        spark._engine.warehouse.metastore._hive._socket.sock.shutdown(socket.SHUT_RDWR)
        assert spark.catalog.databaseExists("default")
