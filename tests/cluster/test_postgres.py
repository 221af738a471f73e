import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from cluster.postgres_server import PASSWORD, new_database, running_postgres
from sql.test_files import HERE, check
from sqltest import read_cases

from sqlrdd.errors import PySparkException


@pytest.fixture(scope="module")
def server():
    with running_postgres() as url:
        yield url


@pytest.fixture
def url(server):
    return new_database(server)


@pytest.fixture
def driver(new_session, url):
    """Makes sessions, each with a connection of its own."""
    made = []
    yield lambda: made.append(new_session({"sqlrdd.metastore": url})) or made[-1]
    for session in made:
        session._engine.close()


def rows(spark, sql):
    return sorted(map(tuple, spark.sql(sql).collect()))


def administer(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


@pytest.mark.parametrize("path", sorted(HERE.glob("tables/*.test")), ids=lambda path: path.name)
def test_the_tables_of_the_sql_tests(path, driver):
    spark = driver()
    for case in read_cases(path):
        check(spark, case)


def test_reading_makes_no_schema(driver, url):
    assert rows(driver(), "SHOW DATABASES") == [("default",)]
    assert administer(url, "SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'sqlrdd%'") == [(0,)]


def test_drivers_that_start_at_once_all_get_their_changes_in(driver):
    def work(number, spark):
        spark.sql("CREATE DATABASE IF NOT EXISTS d")
        spark.sql(f"ALTER DATABASE d SET DBPROPERTIES ('k{number}' = 'v')")
        try:
            spark.sql("CREATE TABLE d.t (n INT, p INT) PARTITIONED BY (p)")
            won = True
        except PySparkException as error:
            assert error.getCondition() == "TABLE_OR_VIEW_ALREADY_EXISTS"
            won = False
        for turn in range(5):
            spark.sql(f"ALTER TABLE d.t SET TBLPROPERTIES ('k{number}{turn}' = 'v')")
            spark.sql(f"ALTER TABLE d.t ADD PARTITION (p = {number}{turn})")
        return won

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(work, range(6), [driver() for _ in range(6)])) == 1
    spark = driver()
    assert len(rows(spark, "SHOW TBLPROPERTIES d.t")) == len(rows(spark, "SHOW PARTITIONS d.t")) == 30
    assert dict(rows(spark, "DESCRIBE DATABASE EXTENDED d"))["Properties"].count("(k") == 6


def test_processes_append_at_once(url, driver, tmp_path):
    spark = driver()
    spark.sql("CREATE TABLE t (n INT, p INT) PARTITIONED BY (p)")
    line = [sys.executable, "-m", "sqlrdd", "-S", "--conf", f"sqlrdd.metastore={url}", "-e"]
    scripts = [";".join(f"INSERT INTO t VALUES ({n}, {p})" for p in range(4)) for n in range(3)]
    assert [each.wait() for each in [subprocess.Popen([*line, sql], cwd=tmp_path) for sql in scripts]] == [0] * 3
    assert rows(spark, "TABLE t") == [(n, p) for n in range(3) for p in range(4)]


def test_a_dropped_connection_is_made_again(driver, url):
    spark = driver()
    spark.sql("CREATE TABLE t AS SELECT 1 AS n")
    for sql in "INSERT INTO t VALUES (2)", "CREATE DATABASE d":
        administer(
            url, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'sqlrdd'"
        )
        spark.sql(sql)
    assert rows(spark, "TABLE t") == [(1,), (2,)]


def test_a_transaction_that_loses_its_connection_changes_nothing(driver, url):
    metastore = driver()._engine.warehouse.metastore
    with pytest.raises(PySparkException, match="METASTORE_FAILED"), metastore.transaction():
        metastore.save_function("default", "f", "text", {})
        administer(
            url, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'sqlrdd'"
        )
        with pytest.raises(PySparkException):
            metastore.function_names("default")
        metastore.save_function("default", "g", "text", {})
    assert metastore.function_names("default") == []


def test_a_newer_schema_is_left_alone(driver, url):
    running = driver()
    running.sql("CREATE DATABASE d")
    administer(url, "UPDATE sqlrdd.version SET version = 99")
    for spark, sql in (running, "CREATE DATABASE e"), (driver(), "SHOW DATABASES"):
        with pytest.raises(PySparkException, match="format version 99"):
            spark.sql(sql)


def test_check_changes_nothing(driver, url, command, tmp_path):
    spark = driver()
    spark.sql("CREATE TABLE t AS SELECT 1 AS n")
    (tmp_path / "job.sql").write_text("CREATE TABLE u AS SELECT n FROM t; DROP TABLE t; SELECT m FROM u")
    assert "UNRESOLVED_COLUMN" in command("check", "--conf", f"sqlrdd.metastore={url}", "job.sql").stdout
    assert rows(spark, "SHOW TABLES") == [("default", "t", False)]


def test_faults_get_a_message_without_the_password(url, new_session):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"postgresql://me:{PASSWORD}@127.0.0.1:{closed.getsockname()[1]}/x"
        faults = {
            down: "Connection refused",
            url.replace(PASSWORD, f"{PASSWORD}-not"): "password authentication failed",
            f"{url}x": "does not exist",
            url.replace(PASSWORD, f"{PASSWORD}%zz"): "%25",
            url.replace(PASSWORD, f"a@{PASSWORD}"): "%40",
            url.replace(PASSWORD, f"{PASSWORD}/a"): "%2F",
            f"{url}?pasword={PASSWORD}": "not a URL",
            url.replace("postgresql", "mysql"): "cannot be a mysql:// URL",
        }
        for given, words in faults.items():
            with pytest.raises(PySparkException, match=words) as raised:
                new_session({"sqlrdd.metastore": given}).sql("SHOW TABLES")
            assert PASSWORD not in f"{raised.value} {raised.value!r} {raised.value.__cause__}"
