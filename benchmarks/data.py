"""Makes the tables, once, and keeps them under `--data`."""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.engines import quoted

QUERIES = Path(__file__).parent / "queries"


def kept(options, name, scale, make):
    """The files that `make(folder)` wrote, now or earlier. They are read once, so that no engine waits for the disk."""
    if not (folder := options.data / f"{name}{scale:g}").exists():
        shutil.rmtree(unfinished := folder.with_name(f"{folder.name}.unfinished"), ignore_errors=True)
        unfinished.mkdir(parents=True)
        make(unfinished)
        unfinished.rename(folder)
    files = sorted(filter(Path.is_file, folder.iterdir()))
    for path in files:
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass
    return files


def tpc_tables(options, suite, scale):
    def generate(folder):
        program = shutil.which("tpcgen-cli", path=options.peers.parent) or shutil.which("tpcgen-cli")
        if not program:
            sys.exit(f"The tables come from tpcgen-cli: {options.peers} -m pip install tpcgen-cli")
        subprocess.run([program, suite, "parquet", "-s", f"{scale:g}", "-o", folder], check=True)

    return kept(options, suite, scale, generate)


def derive(options, scale, folder, sql):
    """Has DuckDB write files into `folder` from the TPC-H tables, so that their layout is not of sqlrdd's choosing."""
    views = "".join(f"CREATE VIEW {path.stem} AS FROM {quoted(path)};" for path in tpc_tables(options, "tpch", scale))
    program = "import duckdb, sys; duckdb.execute(sys.argv[1])"
    subprocess.run([options.peers, "-c", program, views + sql], cwd=folder, check=True)


def events(options, scale):
    """The kinds of column that TPC-H lacks."""
    sql = (QUERIES / "events.sql").read_text()
    return kept(options, "events", scale, lambda folder: derive(options, scale, folder, sql))
