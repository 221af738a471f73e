"""Rewrites the files that are generated from the API: `python tests/frames/generate.py`."""

import importlib
import textwrap
from pathlib import Path

from sqlrdd.builtins.lacking import FAMILIES
from sqlrdd.sql import functions, lacking
from sqlrdd.sql.functions._listing import stub

ROOT = Path(__file__).parents[2]

CLASSES = {
    "session": "SparkSession Builder",
    "dataframe": "DataFrame DataFrameNaFunctions DataFrameStatFunctions",
    "column": "Column",
    "group": "GroupedData",
    "window": "Window WindowSpec",
    "readwriter": "DataFrameReader DataFrameWriter",
    "catalog": "Catalog",
    "tvf": "TableValuedFunction",
}
SET_ON_INSTANCES = {"SparkSession": "conf sparkContext", "DataFrame": "sparkSession", "TableValuedFunction": "range"}

HEAD = """\
# Compatibility with PySpark

The names of `pyspark.sql` 4.3 that sqlrdd has, and those that it refuses with `NOT_IMPLEMENTED`.
[DataFrames](python.md) lists where behaviour differs, and [RDDs](rdd.md) covers the rest of `pyspark`.
`python tests/frames/generate.py` writes this page from the code.
"""


def present():
    """The public names of each module and class."""
    modules = [importlib.import_module(name) for name in ("sqlrdd.sql", "sqlrdd.sql.types")]
    names = {module.__name__: module.__all__ for module in [*modules, functions]}
    for module, classes in CLASSES.items():
        for name in classes.split():
            members = dir(getattr(importlib.import_module(f"sqlrdd.sql.{module}"), name))
            names[name] = [*(each for each in members if each[0] != "_"), *SET_ON_INSTANCES.get(name, "").split()]
    return names


def paragraph(start, names):
    return textwrap.fill(f"{start}{', '.join(names)}.", 120, break_on_hyphens=False) + "\n"


def compatibility():
    parts = [HEAD]
    for owner, names in present().items():
        parts += [f"## {owner}\n", paragraph("", [f"`{name}`" for name in sorted(set(names))])]
        if missing := lacking.NAMES.get(owner):
            parts.append(paragraph("**Not supported:** ", [f"`{name}`" for name in missing.split()]))
        if owner == functions.__name__:
            parts.append(paragraph("Nor are the functions that need: ", FAMILIES))
    return "\n".join(parts)


GENERATED = {ROOT / "sqlrdd/sql/functions/__init__.pyi": stub, ROOT / "docs/compatibility.md": compatibility}

if __name__ == "__main__":
    for path, text in GENERATED.items():
        path.write_text(text())
