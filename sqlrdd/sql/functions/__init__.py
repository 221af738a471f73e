"""PySpark's functions. Most are made from the table of SQL functions on first use; `__init__.pyi` lists them all."""

from sqlrdd.sql.functions._listing import NAMES, function_named

__all__ = list(NAMES)


def __getattr__(name):
    found = globals()[name] = function_named(name)
    return found


def __dir__():
    return __all__
