"""A calendar interval: months, days and microseconds, each with its own sign, held in one 128-bit integer.

The arithmetic serves both Python's integers and a kernel's.
"""

from __future__ import annotations

from typing import Any

_HALF, _WHOLE = 2**31, 2**32


def period_of(months: Any, days: Any, micros: Any) -> Any:
    return (micros * _WHOLE + days % _WHOLE) * _WHOLE + months % _WHOLE


def parts_of_period(period: Any) -> tuple[Any, Any, Any]:
    """The months, days and microseconds."""

    def lowest(number: Any) -> Any:
        return (number + _HALF) % _WHOLE - _HALF if isinstance(number, int) else number.wrapped(32)

    return lowest(period), lowest(period >> 32), period >> 64


def fits_period(months: int, days: int, micros: int) -> bool:
    return -_HALF <= months < _HALF and -_HALF <= days < _HALF and -(2**63) <= micros < 2**63
