"""PySpark's path to this name."""

from sqlrdd.rdd.added_files import SparkFiles

__all__ = ["SparkFiles"]
