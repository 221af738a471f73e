"""Which metastore the settings name. No server is contacted, and no file made, until it is needed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.sqlite import SqliteStore
from sqlrdd.catalog.store import Store
from sqlrdd.errors import metastores as errors
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.warehouse import METASTORE, WAREHOUSE_DIR

_INSIDE = "_sqlrdd.catalog"  # The dot keeps it apart from the folder of any table or database.


def open_metastore(conf: Conf, warehouse: str, absolute: Callable[[str], str]) -> Metastore:
    home = None if METASTORE.read(conf) else _home(conf, warehouse)
    return Metastore(open_store(conf, warehouse, absolute), warehouse, home)


def open_store(conf: Conf, warehouse: str, absolute: Callable[[str], str], hive: str = "") -> Store:
    """With the name of a `hive` metastore, the store that accompanies that one. It is never a metastore's own."""
    named = METASTORE.read(conf)
    if url := re.match(r"(?!file:)([\w+:]+)://", named):
        return _server(url[1], named, "sqlrdd_hive" if hive else "sqlrdd")
    home = _home(conf, warehouse)
    path = absolute(named) if named else os.path.join(home, _INSIDE if home == warehouse else "catalog", "metastore.db")
    return SqliteStore(f"{path}.hive-{hive}" if hive else path)


def _home(conf: Conf, warehouse: str) -> str:
    return warehouse if WAREHOUSE_DIR.key in conf and "://" not in warehouse else os.getcwd()


def _server(scheme: str, url: str, schema: str) -> Store:
    if scheme not in ("postgresql", "postgres", "jdbc:postgresql"):
        raise errors.unknown_metastore(scheme.partition(":")[0])
    try:
        from sqlrdd.catalog.postgres import PostgresStore
    except ImportError as cause:
        raise errors.missing_extra("postgres", "A metastore in PostgreSQL", cause) from None
    return PostgresStore(url.removeprefix("jdbc:"), schema)
