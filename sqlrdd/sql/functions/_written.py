"""The functions that SQL lacks, or that take their arguments in another way in Python."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any

from sqlrdd.errors import frames
from sqlrdd.parser.statements import parse_expression, parse_name
from sqlrdd.sql.arguments import checked_text, flattened
from sqlrdd.sql.arranging import seed_or_any
from sqlrdd.sql.column import Column, ColumnOrName, call, named_or_column, only_column, value_or_column
from sqlrdd.sql.conf import as_text
from sqlrdd.sql.functions._generated import argument, matched
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression

if TYPE_CHECKING:
    from sqlrdd.sql.dataframe import DataFrame
    from sqlrdd.sql.types import DataType

type Argument = Any
"""A Column, a column's name, or a value that is not a str."""
type Value = Any
"""A Column or a value."""
type Options = Mapping[str, Any] | None


WRITTEN: dict[str, Callable[..., Any]] = {}


def public[F: Callable[..., Any]](function: F) -> F:
    WRITTEN[function.__name__] = function
    return function


def _call(name: str, *args: Argument, **clauses: Any) -> Column:
    """Without the arguments that are None."""
    return call(name, *[argument(arg) for arg in args if arg is not None], **clauses)


@public
def col(col: str) -> Column:
    """The column of that name. Dots lead into tables and structs, unless they are between backquotes."""
    return Column(named_or_column(col))


@public
def lit(col: Value) -> Column:
    """A Python value as a column."""
    if isinstance(col, list) and any(isinstance(item, Column) for item in col):
        raise frames.invalid_value("col", col, "a list with no Column in it")
    return col if isinstance(col, Column) else Column(value_or_column(col))


@public
def expr(str: str) -> Column:
    """A SQL expression."""
    return Column(parse_expression(checked_text("str", str)))


@public
def when(condition: Column, value: Value) -> Column:
    """Starts a CASE, which `Column.when` and `Column.otherwise` go on with."""
    return Column(syntax.Case(((only_column(condition, "condition"), value_or_column(value)),)))


@public
def call_function(funcName: str, *cols: Argument) -> Column:
    """A call of any function that SQL knows by that name."""
    *qualifier, name = parse_name(checked_text("funcName", funcName))
    return call(name.lower(), *map(argument, cols), qualifier=tuple(qualifier))


@public
def call_udf(udfName: str, *cols: Argument) -> Column:
    """A call of a registered function."""
    return call_function(udfName, *cols)


@public
def broadcast(df: DataFrame) -> DataFrame:
    """Changes nothing: a join broadcasts whichever side turns out to be small."""
    return df.hint("broadcast")


def _order(name: str) -> None:
    def order(col: ColumnOrName) -> Column:
        """That column as a sort key."""
        key: Column = getattr(Column(named_or_column(col)), name)()
        return key

    order.__name__ = order.__qualname__ = name
    public(order)


for _name in "asc", "asc_nulls_first", "asc_nulls_last", "desc", "desc_nulls_first", "desc_nulls_last":
    _order(_name)


@public
def count_distinct(col: ColumnOrName, *cols: ColumnOrName) -> Column:
    """The number of different rows in those columns that have no NULL."""
    return _call("count", col, *cols, distinct=True)


@public
def sum_distinct(col: ColumnOrName) -> Column:
    """The sum of the different values."""
    return _call("sum", col, distinct=True)


@public
def listagg_distinct(col: ColumnOrName, delimiter: Value = None) -> Column:
    """The different values, joined."""
    return call("listagg", argument(col), delimiter, distinct=True)


@public
def string_agg_distinct(col: ColumnOrName, delimiter: Value = None) -> Column:
    """The different values, joined."""
    return call("string_agg", argument(col), delimiter, distinct=True)


@public
def mean(col: ColumnOrName) -> Column:
    """Another name for `avg`."""
    return _call("avg", col)


@public
def mode(col: ColumnOrName, deterministic: bool = False) -> Column:
    """The most frequent value; if `deterministic`, the lowest of them."""
    return _call("mode", col, deterministic or None)


@public
def grouping(col: ColumnOrName) -> Column:
    """1 where a rollup or a cube has left that key out, and otherwise 0."""
    return _call("grouping", col)


@public
def grouping_id(*cols: ColumnOrName) -> Column:
    """The `grouping` of each key, as the bits of a number."""
    return _call("grouping_id", *cols)


@public
def nth_value(col: ColumnOrName, offset: int, ignoreNulls: bool | None = False) -> Column:
    """The value in that row of the window's frame, counting from 1."""
    return _call("nth_value", col, offset, ignores_nulls=ignoreNulls or None)


@public
def bitwise_not(col: ColumnOrName) -> Column:
    """Each bit inverted."""
    return _call("~", col)


@public
def pow(col1: Argument, col2: Argument) -> Column:
    """The first to the power of the second."""
    return _call("power", col1, col2)


@public
def log(arg1: Argument, arg2: Argument = None) -> Column:
    """The natural logarithm; or, of the second argument, the logarithm to the base of the first."""
    return _call("ln", arg1) if arg2 is None else _call("log", float(arg1) if isinstance(arg1, int) else arg1, arg2)


def _seeded(name: str, seed: Value, *args: Expression) -> Column:
    return call(name, *args, seed if isinstance(seed, Column) else seed_or_any(seed))


@public
def rand(seed: int | None = None) -> Column:
    """A draw from 0 up to 1. Each action on a DataFrame draws the same numbers."""
    return _seeded("rand", seed)


@public
def randn(seed: int | None = None) -> Column:
    """A draw from the standard normal distribution."""
    return _seeded("randn", seed)


@public
def uuid(seed: Value = None) -> Column:
    """A random UUID, as text."""
    return _seeded("uuid", seed)


@public
def randstr(length: Argument, seed: Value = None) -> Column:
    """Random letters and digits."""
    return _seeded("randstr", seed, argument(length))


@public
def uniform(min: Argument, max: Argument, seed: Value = None) -> Column:
    """A draw between two numbers."""
    return _seeded("uniform", seed, argument(min), argument(max))


@public
def shuffle(col: ColumnOrName, seed: Value = None) -> Column:
    """The array in a random order."""
    return _seeded("shuffle", seed, argument(col))


@public
def trim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Without spaces, or the characters of `trim`, at either end."""
    return _call("trim", trim, col)


@public
def ltrim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Without spaces, or the characters of `trim`, at the start."""
    return _call("ltrim", trim, col)


@public
def rtrim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Without spaces, or the characters of `trim`, at the end."""
    return _call("rtrim", trim, col)


@public
def create_map(*cols: Any) -> Column:
    """A map of keys and values, which alternate."""
    return call("map", *map(argument, flattened(cols)))


@public
def current_database() -> Column:
    """The name of the session's current database."""
    return call("current_schema")


@public
def current_schema() -> Column:
    """The name of the session's current database."""
    return call("current_schema")


@public
def current_path() -> Column:
    """Where the names of functions are looked up."""
    return call("current_path")


@public
def timestamp_add(unit: str, quantity: Argument, ts: ColumnOrName) -> Column:
    """A timestamp moved by so many of a unit, such as "HOUR"."""
    return call("timestampadd", unit, argument(quantity), argument(ts))


@public
def timestamp_diff(unit: str, start: ColumnOrName, end: ColumnOrName) -> Column:
    """The number of whole units from `start` to `end`."""
    return call("timestampdiff", unit, argument(start), argument(end))


@public
def unix_timestamp(timestamp: ColumnOrName | None = None, format: str = "yyyy-MM-dd HH:mm:ss") -> Column:
    """The seconds from 1970 to a timestamp, to a text in that format, or to now."""
    return call("unix_timestamp") if timestamp is None else call("unix_timestamp", argument(timestamp), format)


@public
def window(
    timeColumn: ColumnOrName, windowDuration: str, slideDuration: str | None = None, startTime: str | None = None
) -> Column:
    """The spans of time that a timestamp falls in, as structs of `start` and `end`."""
    return call(
        "window", argument(timeColumn), windowDuration, slideDuration or windowDuration, startTime or "0 seconds"
    )


@public
def convert_timezone(sourceTz: Column | None, targetTz: Column, sourceTs: ColumnOrName) -> Column:
    """What the clocks of `targetTz` show at that time in `sourceTz`, or in the session's zone."""
    return _call("convert_timezone", sourceTz, targetTz, sourceTs)


def _timestamp_maker(name: str) -> None:
    def make(
        years: Argument = None,
        months: Argument = None,
        days: Argument = None,
        hours: Argument = None,
        mins: Argument = None,
        secs: Argument = None,
        timezone: Argument = None,
        date: Argument = None,
        time: Argument = None,
    ) -> Column:
        """A timestamp from its six fields, or from a date and a time."""
        fields = [field for field in (years, months, days, hours, mins, secs) if field is not None]
        if fields and (date is not None or time is not None):
            raise frames.cannot_set_together("the fields from years to secs", "date and time")
        if len(fields) < 6 if fields else date is None or (time is None and timezone is not None):
            raise frames.invalid_value(name, fields, "given all six fields, or a date and perhaps a time")
        return _call(name, *fields, date, time, timezone)

    make.__name__ = make.__qualname__ = name
    public(make)


for _name in "make_timestamp", "make_timestamp_ltz", "make_timestamp_ntz":
    _timestamp_maker(_name)
    _timestamp_maker(f"try_{_name}")


def _interval_maker(name: str, units: str) -> None:
    fields = Signature(
        [
            Parameter(unit, Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation="Argument")
            for unit in units.split()
        ],
        return_annotation="Column",
    )

    def make(*args: Argument, **named: Argument) -> Column:
        """An interval from its fields. Those that are left out are 0."""
        given = matched(name, fields, args, named)
        return _call(name, *[0 if value is None else value for value in given])

    vars(make)["__signature__"] = fields
    make.__name__ = make.__qualname__ = name
    public(make)


_interval_maker("make_interval", "years months weeks days hours mins secs")
_interval_maker("try_make_interval", "years months weeks days hours mins secs")
_interval_maker("make_dt_interval", "days hours mins secs")


def _with_options(name: str, options: Options, *args: Any) -> Column:
    pairs = [as_text(part) for pair in (options or {}).items() for part in pair]
    return call(name, *args, *[call("map", *pairs)] * bool(pairs))


def _schema(schema: DataType | Column | str) -> Column | str:
    return schema if isinstance(schema, Column | str) else schema.json()


@public
def from_json(col: ColumnOrName, schema: DataType | Column | str, options: Options = None) -> Column:
    """JSON text read as a value of that type."""
    return _with_options("from_json", options, argument(col), _schema(schema))


@public
def to_json(col: ColumnOrName, options: Options = None) -> Column:
    """A struct, a map or an array as JSON text."""
    return _with_options("to_json", options, argument(col))


@public
def schema_of_json(json: Column | str, options: Options = None) -> Column:
    """The type of a constant JSON text."""
    return _with_options("schema_of_json", options, json)


@public
def from_csv(col: ColumnOrName, schema: Column | str, options: Options = None) -> Column:
    """A line of CSV read as a struct."""
    return _with_options("from_csv", options, argument(col), _schema(schema))


@public
def to_csv(col: ColumnOrName, options: Options = None) -> Column:
    """A struct as a line of CSV."""
    return _with_options("to_csv", options, argument(col))


@public
def schema_of_csv(csv: Column | str, options: Options = None) -> Column:
    """The type of a constant line of CSV."""
    return _with_options("schema_of_csv", options, csv)
