"""Runs the manual's examples: each page from top to bottom, beside the sample warehouse.

`sql` and `python` blocks must not fail. In a `console` block, each `$` line must print the lines after it.
"""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sql|python|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())]

# What the examples take for granted.
FILES = {
    "logs/day.gz": gzip.compress(b"to be or not to be\n"),
    "data/sales/day.json.gz": gzip.compress(b'{"amount": 2.5, "day": "2026-03-01", "id": 1}\n'),
}
TABLES = """
    USE shop;
    CREATE TEMPORARY VIEW events AS SELECT '{"items": [{"name": "tea", "prices": [1.5, 2]}]}' AS body
"""
ALTERNATIVES = "SHOW HISTORY sales;"
"""Starts a block that lists forms of a statement, which cannot follow one another. They are only parsed."""

PAGE_AS_PROGRAM = """
from sqlrdd.engine.scripts import split_statements
from sqlrdd.sql import SparkSession

def run_sql(script, parse_only=False):
    spark = SparkSession.builder.getOrCreate()
    for statement in split_statements(script):
        spark._engine.parse(statement.text) if parse_only else spark.sql(statement.text).collect()
"""


def shell(line, folder):
    define = f'sqlrdd() {{ "{sys.executable}" -m sqlrdd "$@"; }}; '
    environment = {**os.environ, "MASTER": "local[2]"}
    return subprocess.run(define + line, shell=True, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    shell(f'sqlrdd -f "{ROOT}/examples/shop.sql"', folder).check_returncode()
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, sample, tmp_path):
    folder = shutil.copytree(sample, tmp_path / "here")
    program = []
    for kind, code in BLOCK.findall(page.read_text()):
        code = re.sub(r"(?<=[`'\"])/data/", f"{folder}/data/", code)
        if kind == "console":
            for line, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
                done = shell(line, folder)
                assert done.stdout + done.stderr == expected, line
        else:
            program.append(code if kind == "python" else f"run_sql({code!r}, {code.startswith(ALTERNATIVES)})")
    if not any("SparkContext(" in code for code in program):
        program.insert(0, f"spark = SparkSession.builder.getOrCreate()\nrun_sql({TABLES!r})")
    (folder / "page.py").write_text("\n".join([PAGE_AS_PROGRAM, *program]))
    done = shell(f'"{sys.executable}" page.py', folder)
    assert done.returncode == 0, done.stderr


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings]
