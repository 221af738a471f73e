"""PySpark's SQL API. Each name is imported on first use, so that a session can start its executors early."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from sqlrdd.lazy import on_first_use
from sqlrdd.sql import lacking

if TYPE_CHECKING:
    from sqlrdd.sql.catalog import Catalog
    from sqlrdd.sql.column import Column
    from sqlrdd.sql.context import HiveContext, SQLContext
    from sqlrdd.sql.dataframe import DataFrame
    from sqlrdd.sql.group import GroupedData
    from sqlrdd.sql.mapping import PandasCogroupedOps
    from sqlrdd.sql.missing import DataFrameNaFunctions
    from sqlrdd.sql.observation import Observation
    from sqlrdd.sql.readwriter import DataFrameReader, DataFrameWriter
    from sqlrdd.sql.row import Row
    from sqlrdd.sql.session import SparkSession
    from sqlrdd.sql.statistics import DataFrameStatFunctions
    from sqlrdd.sql.udf import UDFRegistration
    from sqlrdd.sql.udtf import UDTFRegistration
    from sqlrdd.sql.utils import is_remote
    from sqlrdd.sql.window import Window, WindowSpec

__all__ = [
    "Catalog",
    "Column",
    "DataFrame",
    "DataFrameNaFunctions",
    "DataFrameReader",
    "DataFrameStatFunctions",
    "DataFrameWriter",
    "GroupedData",
    "HiveContext",
    "Observation",
    "PandasCogroupedOps",
    "Row",
    "SQLContext",
    "SparkSession",
    "UDFRegistration",
    "UDTFRegistration",
    "Window",
    "WindowSpec",
    "is_remote",
]

_found = on_first_use(
    __name__,
    {
        "sqlrdd.sql.dataframe": "DataFrame",
        "sqlrdd.sql.column": "Column",
        "sqlrdd.sql.catalog": "Catalog",
        "sqlrdd.sql.missing": "DataFrameNaFunctions",
        "sqlrdd.sql.observation": "Observation",
        "sqlrdd.sql.statistics": "DataFrameStatFunctions",
        "sqlrdd.sql.context": "HiveContext SQLContext",
        "sqlrdd.sql.utils": "is_remote",
        "sqlrdd.sql.group": "GroupedData",
        "sqlrdd.sql.window": "Window WindowSpec",
        "sqlrdd.sql.readwriter": "DataFrameReader DataFrameWriter",
        "sqlrdd.sql.row": "Row",
        "sqlrdd.sql.mapping": "PandasCogroupedOps",
        "sqlrdd.sql.udf": "UDFRegistration",
        "sqlrdd.sql.udtf": "UDTFRegistration",
        "sqlrdd.sql.session": "SparkSession",
    },
    partial(lacking.in_module, __name__),
)


def __getattr__(name: str) -> Any:
    try:
        return _found(name)
    except NotImplementedError:
        return lacking.refusing(name, f"{__name__}.{name}")
