"""PySpark's path to this name."""

from sqlrdd.rdd.storage import StorageLevel

__all__ = ["StorageLevel"]
