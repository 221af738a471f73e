def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_it_finds_every_refusal_and_changes_nothing(command, tmp_path):
    setup = "CREATE TABLE real (id INT, day STRING) PARTITIONED BY (day); INSERT INTO real VALUES (1, 'a')"
    assert command("-e", setup).returncode == 0
    (jobs := tmp_path / "jobs/nightly").mkdir(parents=True)
    (jobs / "a_load.sql").write_text(
        "INSERT INTO mart.totals SELECT count(*) FROM real;\n"
        "INSERT INTO mart.totals VALUES (1, 2);\n"
        "SELECT raise_error('ran');\n"
        "SELECT\n  our_udf(x), other_udf(1) FROM upstream.events WHERE day = '${day}';\n"
        "SELECT x FROM upstream.events;\n"
        "MERGE INTO real USING real ON true WHEN MATCHED THEN DELETE;\n"
        "SELECT idd FROM real;\n"
        "CREATE TABLE remote (id INT) LOCATION 'abfss://cluster/remote';"
    )
    (jobs / "b_define.HQL").write_text(
        "CREATE DATABASE mart; USE mart; CREATE TABLE totals AS SELECT 1L AS n; CREATE VIEW v AS SELECT * FROM totals;"
        "CREATE OR REPLACE VIEW v AS SELECT 2 n; ALTER TABLE totals RENAME TO t; ALTER TABLE t RENAME TO totals;"
    )
    (jobs / "c_tidy.sql").write_text(
        "INSERT OVERWRITE real VALUES (2, 'b'); ALTER TABLE real DROP PARTITION (day = 'a'); TRUNCATE TABLE real;"
        "INSERT OVERWRITE DIRECTORY 'out' USING csv SELECT 1; EXPLAIN ANALYZE INSERT INTO real VALUES (3, 'c');"
        "CACHE TABLE c AS SELECT raise_error('ran'); CREATE TABLE gone (id INT); DROP TABLE gone PURGE;"
        "ALTER TABLE real SET TBLPROPERTIES ('a' = 'b');"
    )
    before = everything_in(tmp_path)
    done = command("check", "jobs")
    assert (done.returncode, done.stderr) == (1, "")
    assert [line.split("]")[0].split("/")[-1] for line in done.stdout.splitlines() if "jobs/" in line] == [
        "a_load.sql:6: [TABLE_OR_VIEW_NOT_FOUND",
        "a_load.sql:2: [INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS",
        "a_load.sql:5: [UNRESOLVED_ROUTINE",
        "a_load.sql:5: [UNRESOLVED_ROUTINE",
        "a_load.sql:7: [UNSUPPORTED_FEATURE",
        "a_load.sql:8: [UNRESOLVED_COLUMN.WITH_SUGGESTION",
        "a_load.sql:9: [UNSUPPORTED_FILE_SYSTEM",
    ]
    assert done.stdout.endswith("24 statements in 3 files: 18 accepted, 5 refused, 1 not fully checked.\n")
    assert everything_in(tmp_path) == before


def test_a_sound_script_passes_without_a_warehouse(command, tmp_path):
    (tmp_path / "job.sql").write_text("CREATE TABLE t (n INT); INSERT INTO t VALUES (DEFAULT); SELECT ${what} FROM t")
    done = command("check", "job.sql", "--hivevar", "what=n")
    assert (done.returncode, done.stdout) == (
        0,
        "3 statements in 1 file: 3 accepted, 0 refused, 0 not fully checked.\n",
    )
    assert [path.name for path in tmp_path.iterdir()] == ["job.sql"]
    assert "jobs" in command("check", "jobs").stderr


def test_a_sourced_file_is_checked_once_in_its_place(command, tmp_path):
    (tmp_path / "main.sql").write_text("SET kind = INT; source define.sql; SELECT n FROM t;")
    (tmp_path / "define.sql").write_text("CREATE TABLE t (n ${kind});\nSELECT nothing FROM t;")
    lines = command("check", ".").stdout.splitlines()
    assert lines[0].startswith("define.sql:2: [UNRESOLVED_COLUMN")
    assert lines[-1] == "4 statements in 2 files: 3 accepted, 1 refused, 0 not fully checked."
