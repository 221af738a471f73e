"""Times to and from text with a pattern, and to and from counts since 1970."""

from __future__ import annotations

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.datetimes.arithmetic import checked
from sqlrdd.builtins.datetimes.clock import current_timestamp
from sqlrdd.builtins.datetimes.patterns import read_times, write_times
from sqlrdd.builtins.datetimes.pieces import flattened, needs_a_date, pieces_of
from sqlrdd.builtins.numbers import scale_of, widen
from sqlrdd.builtins.operations import Site, checked_result, emitted, on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import setting, trying_call
from sqlrdd.builtins.text.intervals import SECOND
from sqlrdd.builtins.texts import value_at
from sqlrdd.datatypes import (
    DATE,
    DATETIMES,
    INT,
    LONG,
    NULL,
    STRING,
    TIME,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    DataType,
    Integral,
    Numeric,
)
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import validity
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.values import Float
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode

_DEFAULT_PATTERN = Literal("yyyy-MM-dd HH:mm:ss", STRING)


@on_vectors("date_format")
def formatted(call: Call, length: int, times: Vector) -> Vector:
    return write_times(times, call.args[0].type, *call.options)


@on_vectors("to_timestamp", fallible=True, nullable=True)
def parsed(call: Call, length: int, texts: Vector) -> Vector:
    pattern, zone = call.options
    times = read_times(texts, pattern, call.type, zone, range_matters=call.mode is not Mode.TRY)
    return checked_result(
        call, times, validity(texts), lambda row: evaluation.unreadable_time(value_at(texts, row), pattern)
    )


@function("date_format", settings=[1])
def date_format(rules: Rules, date: Expr, format: Expr) -> Expr:
    """A date or a time as text, by a datetime pattern.

    > SELECT date_format(TIMESTAMP '2024-02-29 13:05:00', "EEE d MMM yyyy 'at' h:mm a")
    Thu 29 Feb 2024 at 1:05 PM
    """
    time = date if date.type == TIME else implicitly("date_format", date, TIMESTAMP, rules)
    if (pattern := setting(format)) is None:
        return Literal(None, STRING)
    pieces = pieces_of(pattern, reading=False)
    if time.type == TIME and any(map(needs_a_date, flattened(pieces))):
        raise evaluation.invalid_pattern(pattern, "a TIME has no date and no zone")
    return Call(formatted, (time,), STRING, options=(pattern, rules.time_zone))


def _time_from(name: str, rules: Rules, col: Expr, format: Expr | None, type: DataType) -> Expr:
    if not (col.type in DATETIMES or (isinstance(col.type, Numeric) and type == TIMESTAMP and not format)):
        col = implicitly(name, col, STRING, rules)
    if not format:
        return cast(col, type, rules)
    pattern = setting(format)
    read_as = TIMESTAMP if type == DATE else type
    if col.type != STRING:  # Spark keeps the count of microseconds, whatever the types.
        return cast(Call(widen, (cast(col, TIMESTAMP, rules) if col.type == DATE else col,), read_as), type, rules)
    if pattern is None:
        return Literal(None, type)
    pieces_of(pattern, reading=True)
    return cast(Call(parsed, (col,), read_as, rules.mode, (pattern, rules.time_zone)), type, rules)


@function("to_date", settings=[1])
def to_date(rules: Rules, col: Expr, format: Expr | None = None) -> Expr:
    """The date in a text, read by a datetime pattern or else as a cast does.

    > SELECT to_date('29/02/2024', 'dd/MM/yyyy'), to_date('2024-02-29 13:05')
    2024-02-29 | 2024-02-29
    """
    return _time_from("to_date", rules, col, format, DATE)


@function("to_timestamp", "to_timestamp_ltz", settings=[1])
def to_timestamp(rules: Rules, col: Expr, format: Expr | None = None) -> Expr:
    """The instant in a text, read by a datetime pattern or else as a cast does.

    > SELECT to_timestamp('20240229 1:05 pm +01', 'yyyyMMdd h:mm a X')
    2024-02-29 12:05:00
    """
    return _time_from("to_timestamp", rules, col, format, TIMESTAMP)


@function("to_timestamp_ntz", settings=[1])
def to_timestamp_ntz(rules: Rules, timestamp: Expr, format: Expr | None = None) -> Expr:
    """As `to_timestamp`, but the time as it is written, in no zone.

    > SELECT to_timestamp_ntz('Feb 29 2024, 13:05', 'MMM d yyyy, HH:mm')
    2024-02-29 13:05:00
    """
    return _time_from("to_timestamp_ntz", rules, timestamp, format, TIMESTAMP_NTZ)


@function("try_to_date", constants=[1])
def try_to_date(rules: Rules, col: Expr, format: Expr | None = None) -> Expr:
    """As `to_date`, but NULL for a text that does not fit.

    > SELECT try_to_date('2023-02-29'), try_to_date('1.3.24', 'd.M.yy')
    NULL | 2024-03-01
    """
    return trying_call("to_date", rules, col, format)


@function("try_to_timestamp", constants=[1])
def try_to_timestamp(rules: Rules, col: Expr, format: Expr | None = None) -> Expr:
    """As `to_timestamp`, but NULL for a text that does not fit.

    > SELECT try_to_timestamp('soon'), try_to_timestamp('24:00', 'HH:mm')
    NULL | NULL
    """
    return trying_call("to_timestamp", rules, col, format)


@emitted("since_1970")
def counted(site: Site, micros: Int) -> Int:
    """The options are the unit, and whether to round towards zero and not down."""
    unit, towards_zero = site.call.options
    return micros.divide(unit)[0] if towards_zero else micros // int(unit)


@function("to_unix_timestamp", settings=[1])
def to_unix_timestamp(rules: Rules, timestamp: Expr, format: Expr | None = None) -> Expr:
    """The seconds since 1970 of a time, or of a text in a datetime pattern: by default `yyyy-MM-dd HH:mm:ss`.

    > SELECT to_unix_timestamp('1970-01-02 00:00:05'), to_unix_timestamp('02.01.1970', 'dd.MM.yyyy')
    86405 | 86400
    """
    if timestamp.type not in (STRING, NULL, *DATETIMES):
        raise evaluation.wrong_argument_type("unix_timestamp", "a text, a date or a timestamp", timestamp.type.sql)
    instant = _time_from("unix_timestamp", rules, timestamp, format or _DEFAULT_PATTERN, TIMESTAMP)
    return Call(counted, (instant,), LONG, options=(SECOND, True))


@function("unix_timestamp", settings=[1])
def unix_timestamp(rules: Rules, timestamp: Expr | None = None, format: Expr | None = None) -> Expr:
    """As `to_unix_timestamp`; with no argument, of the present time.

    > SELECT unix_timestamp(DATE '1970-01-02'), unix_timestamp() > 0
    86400 | true
    """
    return to_unix_timestamp(rules, timestamp or current_timestamp(rules), format)


@function("from_unixtime", settings=[1])
def from_unixtime(rules: Rules, timestamp: Expr, format: Expr | None = None) -> Expr:
    """Seconds since 1970 as text, in a datetime pattern: by default `yyyy-MM-dd HH:mm:ss`.

    > SELECT from_unixtime(86405), from_unixtime(86405, 'yyyyMMdd')
    1970-01-02 00:00:05 | 19700102
    """
    seconds = implicitly("from_unixtime", timestamp, LONG, rules)
    return date_format(rules, Call(after_1970, (seconds,), TIMESTAMP, options=(SECOND,)), format or _DEFAULT_PATTERN)


@emitted("after_1970", fallible=True)
def after_1970(site: Site, count: Int | Float) -> Int:
    [unit] = site.call.options
    if isinstance(count, Float):
        site.null_if(~count.is_finite)
        return Int.from_float(count.resized("double") * float(unit), 64)
    micros, rest = (count * unit).divide(10 ** scale_of(site.call.args[0].type))
    site.fail_if(
        rest != 0, lambda: evaluation.invalid_argument("timestamp_seconds", "There are parts of a microsecond")
    )
    return checked(site, micros)


def _exactly(name: str, col: Expr, type: DataType, rules: Rules) -> Expr:
    """An argument that is given no cast but from a narrower integer, or from NULL."""
    if col.type not in (type, NULL) and not (isinstance(col.type, Integral) and isinstance(type, Integral)):
        raise evaluation.wrong_argument_type(name, type.sql, col.type.sql)
    return cast(col, type, rules)


def _declare_counts(unit: str, size: int) -> None:
    def to_count(rules: Rules, col: Expr) -> Expr:
        time = col if col.type == TIMESTAMP_NTZ else _exactly(f"unix_{unit}", col, TIMESTAMP, rules)
        return Call(counted, (time,), LONG, options=(size, False))

    def from_count(rules: Rules, col: Expr) -> Expr:
        name = f"timestamp_{unit}"
        count = col if size == SECOND and isinstance(col.type, Numeric) else _exactly(name, col, LONG, rules)
        return Call(after_1970, (count,), TIMESTAMP, options=(size,))

    units, time, count = unit if size == SECOND else f"{unit}econds", "1970-01-01 00:01:00", 60 * SECOND // size
    to_count.__doc__ = f"The {units} since 1970, rounded down.\n\n> SELECT unix_{unit}(TIMESTAMP '{time}')\n{count}"
    from_count.__doc__ = f"The instant that many {units} after 1970.\n\n> SELECT timestamp_{unit}({count})\n{time}"
    function(f"unix_{unit}")(to_count)
    function(f"timestamp_{unit}")(from_count)


_declare_counts("seconds", SECOND)
_declare_counts("millis", 1000)
_declare_counts("micros", 1)


@function("unix_date")
def unix_date(rules: Rules, col: Expr) -> Expr:
    """The days since 1970.

    > SELECT unix_date(DATE '1970-02-01')
    31
    """
    return Call(widen, (_exactly("unix_date", col, DATE, rules),), INT)


@function("date_from_unix_date")
def date_from_unix_date(rules: Rules, days: Expr) -> Expr:
    """The date that many days after 1970-01-01.

    > SELECT date_from_unix_date(31)
    1970-02-01
    """
    return Call(widen, (implicitly("date_from_unix_date", days, INT, rules),), DATE)
