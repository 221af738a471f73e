"""Fills the registry with the functions on dates, timestamps and intervals."""

from sqlrdd.builtins.datetimes import clock, conversions, fields, making, moving, truncation  # noqa: F401
