"""Rewrites the files that are generated from the API: `python tests/frames/generate.py`."""

from pathlib import Path

from sqlrdd.sql.functions._listing import stub

ROOT = Path(__file__).parents[2]
GENERATED = {ROOT / "sqlrdd/sql/functions/__init__.pyi": stub}

if __name__ == "__main__":
    for path, text in GENERATED.items():
        path.write_text(text())
