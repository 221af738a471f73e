"""PySpark's path to this name."""

from sqlrdd.rdd.conf import SparkConf

__all__ = ["SparkConf"]
