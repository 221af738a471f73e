"""PySpark's path to this name."""

from sqlrdd.rdd.spilling import ResultIterable

__all__ = ["ResultIterable"]
