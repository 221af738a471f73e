"""PySpark's SQL API. Each name is imported on first use, so that a session can start its executors early."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from sqlrdd.lazy import on_first_use
from sqlrdd.sql import lacking

if TYPE_CHECKING:
    from sqlrdd.sql.dataframe import DataFrame
    from sqlrdd.sql.readwriter import DataFrameReader, DataFrameWriter
    from sqlrdd.sql.row import Row
    from sqlrdd.sql.session import SparkSession

__all__ = ["DataFrame", "DataFrameReader", "DataFrameWriter", "Row", "SparkSession"]

__getattr__ = on_first_use(
    __name__,
    {
        "sqlrdd.sql.dataframe": "DataFrame",
        "sqlrdd.sql.readwriter": "DataFrameReader DataFrameWriter",
        "sqlrdd.sql.row": "Row",
        "sqlrdd.sql.session": "SparkSession",
    },
    partial(lacking.in_module, __name__),
)
