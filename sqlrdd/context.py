"""PySpark's path to these names."""

from sqlrdd.rdd.conf import SparkConf
from sqlrdd.rdd.context import SparkContext

__all__ = ["SparkConf", "SparkContext"]
