"""PySpark's path to these names."""

from sqlrdd.rdd.properties import InheritableThread, inheritable_thread_target

__all__ = ["InheritableThread", "inheritable_thread_target"]
