"""The present time, and changes of time zone."""

from __future__ import annotations

from sqlrdd.assumptions import only_for_now
from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.datetimes.casts import rezoned
from sqlrdd.builtins.numbers import widen
from sqlrdd.builtins.operations import Site, emitted
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, setting
from sqlrdd.datatypes import DATE, STRING, TIMESTAMP, TIMESTAMP_NTZ, DataType
from sqlrdd.kernels.integers import Int
from sqlrdd.plan.expressions import Call, Expr, Literal


@emitted("now")
def present(site: Site, micros: Int) -> Int:
    """Marks a constant as the time, so that a view or a DataFrame can be given a later one."""
    return micros


def at_present(expr: Expr, rules: Rules) -> Expr | None:
    return current_timestamp(rules) if isinstance(expr, Call) and expr.operation is present else None


@function("current_timestamp", "now")
def current_timestamp(rules: Rules) -> Expr:
    """When the query began.

    > SELECT current_timestamp() = now()
    true
    """
    only_for_now()
    return Call(present, (Literal(rules.now, TIMESTAMP),), TIMESTAMP)


@function("current_date", "curdate")
def current_date(rules: Rules) -> Expr:
    """The day on which the query began, in the session's time zone.

    > SELECT current_date() = CAST(now() AS DATE)
    true
    """
    return cast(current_timestamp(rules), DATE, rules)


@function("localtimestamp")
def localtimestamp(rules: Rules) -> Expr:
    """What the session's clocks showed when the query began.

    > SELECT localtimestamp() = CAST(now() AS TIMESTAMP_NTZ)
    true
    """
    return cast(current_timestamp(rules), TIMESTAMP_NTZ, rules)


@function("current_timezone")
def current_timezone(rules: Rules) -> Expr:
    """The session's time zone.

    > SELECT current_timezone()
    UTC
    """
    return Literal(rules.time_zone, STRING)


def _rezoned(time: Expr, type: DataType, zone: Expr) -> Expr:
    return Literal(None, type) if (name := setting(zone)) is None else rezoned(time, type, name)


@function("from_utc_timestamp", settings=[1])
def from_utc_timestamp(rules: Rules, timestamp: Expr, tz: Expr) -> Expr:
    """`timestamp` moved forward by the offset of the zone `tz`.

    > SELECT from_utc_timestamp('2024-07-01 12:00:00', 'Europe/Paris')
    2024-07-01 14:00:00
    """
    instant = implicitly("from_utc_timestamp", timestamp, TIMESTAMP, rules)
    return Call(widen, (_rezoned(instant, TIMESTAMP_NTZ, tz),), TIMESTAMP)


@function("to_utc_timestamp", settings=[1])
def to_utc_timestamp(rules: Rules, timestamp: Expr, tz: Expr) -> Expr:
    """`timestamp` moved back by the offset of the zone `tz`.

    > SELECT to_utc_timestamp('2024-07-01 12:00:00', 'Europe/Paris')
    2024-07-01 10:00:00
    """
    return _rezoned(implicitly("to_utc_timestamp", timestamp, TIMESTAMP, rules), TIMESTAMP, tz)


@function("convert_timezone")
def convert_timezone(rules: Rules, sourceTz: Expr, targetTz: Expr, sourceTs: Expr | None = None) -> Expr:
    """What clocks show in `targetTz` when they show `sourceTs` in `sourceTz`. Without that zone, it is the session's.

    > SELECT convert_timezone('Europe/Paris', 'Asia/Tokyo', TIMESTAMP_NTZ '2024-07-01 12:00:00')
    2024-07-01 19:00:00
    """
    if not sourceTs:
        sourceTz, targetTz, sourceTs = current_timezone(rules), sourceTz, targetTz
    local = Call(widen, (implicitly("convert_timezone", sourceTs, TIMESTAMP_NTZ, rules),), TIMESTAMP)
    instant = calling("to_utc_timestamp", rules, local, sourceTz)
    return Call(widen, (calling("from_utc_timestamp", rules, instant, targetTz),), TIMESTAMP_NTZ)
