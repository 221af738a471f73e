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
    named = METASTORE.read(conf)
    if url := re.match(r"(?!file:)([\w+:]+)://", named):
        return Metastore(_server(url[1], named), warehouse, home=None)
    if named:
        return Metastore(SqliteStore(absolute(named)), warehouse, home=None)
    is_inside = WAREHOUSE_DIR.key in conf and "://" not in warehouse
    home, folder = (warehouse, _INSIDE) if is_inside else (os.getcwd(), "catalog")
    return Metastore(SqliteStore(os.path.join(home, folder, "metastore.db")), warehouse, home)


def _server(scheme: str, url: str) -> Store:
    if scheme not in ("postgresql", "postgres", "jdbc:postgresql"):
        raise errors.unknown_metastore(scheme.partition(":")[0])
    try:
        from sqlrdd.catalog.postgres import PostgresStore
    except ImportError as cause:
        raise errors.missing_extra("postgres", "A metastore in PostgreSQL", cause) from None
    return PostgresStore(url.removeprefix("jdbc:"))
