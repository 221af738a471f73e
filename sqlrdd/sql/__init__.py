"""PySpark's SQL API. Each name is imported on first use, so that a session can start its executors early."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sqlrdd.sql import lacking

if TYPE_CHECKING:
    from sqlrdd.sql.dataframe import DataFrame
    from sqlrdd.sql.readwriter import DataFrameReader
    from sqlrdd.sql.row import Row
    from sqlrdd.sql.session import SparkSession

__all__ = ["DataFrame", "DataFrameReader", "Row", "SparkSession"]

_HOMES = {"DataFrame": "dataframe", "DataFrameReader": "readwriter", "Row": "row", "SparkSession": "session"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise lacking.in_module(__name__, name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
