import pytest

from sqlrdd import SparkConf
from sqlrdd.cli.editor import new_editor
from sqlrdd.errors import PySparkException, secrets

SECRET = "wJalr/K7+Xy"
URL = f"postgresql://me:{SECRET}@localhost/db"
KEYS = [
    "spark.hadoop.fs.s3a.secret.key",
    "fs.s3a.bucket.b.access.key",
    "fs.s3a.session.token",
    "fs.s3a.encryption.key",
    "fs.azure.account.key.a.dfs.core.windows.net",
    "spark.executorEnv.AWS_ACCESS_KEY_ID",
    "javax.jdo.option.ConnectionPassword",
]


@pytest.fixture(autouse=True)
def nothing_learnt(monkeypatch):
    monkeypatch.setattr(secrets, "_known", set())
    monkeypatch.setattr(secrets, "_more_names", set())


def shown(spark, sql):
    try:
        return str(spark.sql(sql).collect())
    except PySparkException as error:
        return f"{error} {error!r} {error.span!r}"


@pytest.mark.parametrize(
    "sql",
    [
        *(f"SET {key} = {SECRET}" for key in KEYS),
        f"set `db.password`=`a;b {SECRET}`",
        f"SET db.password=\n{SECRET}",
        f"SET db.password {SECRET}",
        f"SET u={URL}",
        f"SET u=jdbc:postgresql://localhost/db?user=me&password={SECRET}&ssl=true",
        f"SET u=postgresql://me:a@b'{SECRET}@localhost/db",
        f"SET u=postgresql://me:123/{SECRET.replace('/', '')}@localhost/db",
        f"CREATE TABLE t (n INT) OPTIONS (password '{SECRET}')",
        f"CREATE TABLE t (n INT) OPTIONS ('fs.s3a.secret.key' = 'it\\'s {SECRET}')",
        f'CREATE TABLE t (n INT) OPTIONS (token\n"{SECRET}',
    ],
)
def test_statements_lose_their_secrets(sql):
    assert "Xy" not in secrets.sql_without_secrets(sql) + secrets.starred(sql)
    assert len(secrets.starred(sql)) == len(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT token, password FROM t JOIN u ON t.token = u.token WHERE token_count = 5",
        "SELECT 'http://localhost:80/a', 'me@localhost'",
        "SET db.password",
        "SET spark.sql.ansi.enabled=false",
    ],
)
def test_other_statements_stay_as_they_are(sql):
    assert secrets.sql_without_secrets(sql) == sql


def test_no_command_or_error_shows_a_secret(new_session):
    spark = new_session({"my.url": URL, "spaced": "postgresql://me:a Xy@localhost", "spark.redaction.regex": "(?i)pin"})
    pairs = f"('my.password' = '{SECRET}', 'source' = '{URL}')"
    statements = [
        *(f"SET {key}{rest}" for key in ("db.password", "card.PIN") for rest in (f"={SECRET}", "")),
        *("SET", "SET my.url", "SET spaced", f"SET sqlrdd.metastore={URL}", f"SET spark.sql.password={SECRET}"),
        f"CREATE DATABASE d COMMENT '{URL}' WITH DBPROPERTIES {pairs}",
        f"CREATE TABLE t (n INT) USING csv OPTIONS {pairs} TBLPROPERTIES {pairs}",
        f"CREATE TABLE t (n INT) USING csv OPTIONS {pairs}",
        f"CREATE TABLE u (n INT) OPTIONS (password '{SECRET}",
        f"CREATE TABLE u (n INT) LOCATION 'ftp://me:{SECRET}@localhost/'",
        *("DESCRIBE DATABASE EXTENDED d", "DESCRIBE EXTENDED t", "DESCRIBE EXTENDED t AS JSON", "SHOW CREATE TABLE t"),
        *("SHOW TBLPROPERTIES t", "SHOW TBLPROPERTIES t ('my.password')", "SHOW TABLE EXTENDED LIKE 't'"),
        f"EXPLAIN EXTENDED SELECT '{URL}' AS u FROM t",
        "EXPLAIN ANALYZE SELECT concat(n, '${db.password}') FROM t",
        "SELECT '${db.password}', missing",
    ]
    for sql in statements:
        assert "Xy" not in shown(spark, sql), sql
    assert "postgresql://me:*********(redacted)@localhost/db" in shown(spark, "SET my.url")
    assert spark.conf.get("db.password") == spark.sql("SELECT '${db.password}'").first()[0] == SECRET
    assert "Xy" not in SparkConf().set("u", URL).set(KEYS[0], SECRET).toDebugString()


def test_the_settings_are_listed_with_their_meanings(new_session):
    listed = new_session({"spark.sql.ansi.enabled": "false"}).sql("SET -v")
    assert listed.columns == ["key", "value", "meaning", "Since version"]
    assert listed.where("key = 'spark.sql.ansi.enabled'").first().value == "false"


def test_the_command_line_shows_no_secret(command, tmp_path):
    script = f"SET {KEYS[0]}={SECRET}; SET; SELECT '{URL}' AS u, missing"
    for run in command("-v", "--report", "run.html", "-e", script), command("--cnof", f"sqlrdd.metastore={URL}"):
        assert run.returncode and "redacted" in run.stderr and "Xy" not in run.stdout + run.stderr
    assert SECRET not in (tmp_path / "run.html").read_text()


def test_the_history_file_gets_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    history = new_editor(lambda: None).history
    for sql in f"SET {KEYS[0]}={SECRET};", "SELECT 1;":
        history.append_string(sql)
    kept = (tmp_path / "sqlrdd" / "history").read_text()
    assert "SELECT 1;" in kept and SECRET not in kept


@pytest.mark.parametrize(
    ("setting", "library", "extra"),
    [
        (f"sqlrdd.metastore={URL}", "psycopg", "postgres"),
        ("hive.metastore.uris=thrift://localhost:1", "thriftpy2", "hive"),
    ],
)
def test_a_missing_extra_is_named(setting, library, extra, command, tmp_path):
    (tmp_path / f"{library}.py").write_text(f"raise ImportError('No module named {library}')")
    failed = command("--conf", setting, "-e", "SELECT 1")
    assert f"pip install '.[{extra}]'" in failed.stderr and "Traceback" not in failed.stderr
