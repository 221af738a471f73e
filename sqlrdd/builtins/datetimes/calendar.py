"""The proleptic Gregorian calendar, in arithmetic that serves both Python's integers and a kernel's."""

from __future__ import annotations

from typing import Any

DAYS_PER_400_YEARS = 146097
_MARCH_OF_YEAR_0 = -719468  # Years that start in March have their leap day last.


def _days_before(year_of_era: Any) -> Any:
    return year_of_era * 365 + year_of_era // 4 - year_of_era // 100


def fields_of(days: Any) -> tuple[Any, Any, Any]:
    """The year, month and day, by Neri and Schneider's method: each step is one multiplication and one division."""
    century, quarters = divmod((days - _MARCH_OF_YEAR_0) * 4 + 3, DAYS_PER_400_YEARS)
    year, quarters = divmod(quarters // 4 * 4 + 3, 1461)
    months, rest = divmod(quarters // 4 * 2141 + 132377, 1 << 16)
    carry, month = divmod(months, 12)
    return century * 100 + year + carry, month + 1, rest // 2141 + 1


def days_of(year: Any, month: Any, day: Any) -> Any:
    """Days since 1970. A month or a day that is out of range carries over."""
    carry, since_march = divmod(month - 3, 12)
    era, year = divmod(year + carry, 400)
    return era * DAYS_PER_400_YEARS + _days_before(year) + (since_march * 153 + 2) // 5 + day + (_MARCH_OF_YEAR_0 - 1)


def month_length(year: Any, month: Any) -> Any:
    return days_of(year, month + 1, 1) - days_of(year, month, 1)


def weekday_of(days: Any) -> Any:
    """Monday is 0."""
    return (days + 3) % 7


def iso_week_of(days: Any) -> tuple[Any, Any]:
    """The year and the number of the week, which belongs to the year that has its Thursday."""
    thursday = days - weekday_of(days) + 3
    year = fields_of(thursday)[0]
    return year, (thursday - days_of(year, 1, 1)) // 7 + 1
