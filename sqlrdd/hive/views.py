"""A view's query and settings, in the parameters that Spark keeps them in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlrdd.catalog.records import Column, View
from sqlrdd.errors.general import unsupported
from sqlrdd.hive.parameters import list_as, list_in
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import ANSI, TIME_ZONE

VIEW = "view."

_NAMESPACE = f"{VIEW}catalogAndNamespace.numParts", f"{VIEW}catalogAndNamespace.part"
_QUERY_COLUMNS = f"{VIEW}query.out.numCols", f"{VIEW}query.out.col"
_SETTING, _MODE = f"{VIEW}sqlConfig.", f"{VIEW}schemaMode"
_CATALOG = "spark_catalog"


def view_in(table: Any, columns: Sequence[Column], conf: Conf) -> View:
    """Hive's own views have none of the parameters. Spark before 4 did not note that ANSI was off."""
    parameters = table.parameters
    catalog, *namespace = list_in(parameters, *_NAMESPACE) or (_CATALOG,)
    if catalog != _CATALOG:
        raise unsupported(f"A view whose names are in the catalog {catalog}")
    is_recent = parameters.get("spark.sql.create.version", "").startswith("4.")
    settings = {ANSI.key: str(is_recent).lower(), TIME_ZONE.key: TIME_ZONE.read(conf)}
    settings |= {key.removeprefix(_SETTING): value for key, value in parameters.items() if key.startswith(_SETTING)}
    return View(
        table.expanded_text or table.original_text or "",
        (namespace or [parameters.get(f"{VIEW}default.database", table.database)])[0].lower(),
        settings,
        list_in(parameters, *_QUERY_COLUMNS) or tuple(column.name for column in columns),
        parameters.get(_MODE, "BINDING"),
    )


def view_as(view: View) -> dict[str, str]:
    settings = {ANSI.key: ANSI.default, **view.settings}
    return {
        **list_as(*_NAMESPACE, [_CATALOG, view.database]),
        **list_as(*_QUERY_COLUMNS, view.query_columns),
        **{_SETTING + key: value for key, value in settings.items()},
        _MODE: view.schema_mode,
    }
