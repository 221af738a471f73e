"""PySpark's path to this name."""

from sqlrdd.rdd.numeric import StatCounter

__all__ = ["StatCounter"]
