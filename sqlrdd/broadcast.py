"""PySpark's path to this name."""

from sqlrdd.rdd.broadcast import Broadcast

__all__ = ["Broadcast"]
