"""Casts spelled as calls, facts about the session, assertions and bitmaps."""

from __future__ import annotations

from sqlrdd import datatypes as types
from sqlrdd.assumptions import only_for_now
from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.operations import Site, by_value, emitted
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, scalar
from sqlrdd.datatypes import BINARY, BOOLEAN, LONG, NULL, STRING, DataType
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import Text
from sqlrdd.plan.expressions import Call, Expr, Literal

_SPARK_VERSION = "4.3.0"
_BITS_PER_BITMAP = 1 << 15


def _declare_cast(type: DataType, argument: str, answer: str) -> None:
    name = str(type).partition("(")[0]

    def bind(rules: Rules, col: Expr) -> Expr:
        return cast(col, type, rules)

    bind.__doc__ = f"`CAST(col AS {type.sql})`.\n\n> SELECT {name}({argument})\n{answer}"
    function(name, casts_to=type)(bind)


_declare_cast(BOOLEAN, "'yes'", "true")
_declare_cast(types.BYTE, "'12'", "12")
_declare_cast(types.SHORT, "true", "1")
_declare_cast(types.INT, "-2.9", "-2")
_declare_cast(LONG, "' 12 '", "12")
_declare_cast(types.FLOAT, "'1e10'", "1.0E10")
_declare_cast(types.DOUBLE, "3", "3.0")
_declare_cast(types.Decimal(10, 0), "2.5", "3")
_declare_cast(STRING, "1.50", "1.50")
_declare_cast(BINARY, "'é'", "C3A9")
_declare_cast(types.DATE, "'2024-2'", "2024-02-01")
_declare_cast(types.TIMESTAMP, "'2024-02-29T12:00:00+01:00'", "2024-02-29 11:00:00")


@function("typeof")
def typeof(rules: Rules, col: Expr) -> Expr:
    """The name of the argument's type.

    > SELECT typeof(1.50), typeof(1 / 2)
    decimal(3,2) | double
    """
    return Literal(str(col.type), STRING)


@function("version")
def version(rules: Rules) -> Expr:
    """The version of Spark whose answers sqlrdd gives, and after a space its own name.

    > SELECT version()
    4.3.0 sqlrdd
    """
    return Literal(f"{_SPARK_VERSION} sqlrdd", STRING)


@function("current_catalog")
def current_catalog(rules: Rules) -> Expr:
    """The name of the one catalog.

    > SELECT current_catalog()
    spark_catalog
    """
    return Literal("spark_catalog", STRING)


@function("current_user", "user", "session_user")
def current_user(rules: Rules) -> Expr:
    """The name of the account that runs the driver, unless `SPARK_USER` gives another.

    > SELECT current_user() = session_user()
    true
    """
    import getpass
    import os

    only_for_now()
    try:
        return Literal(os.environ.get("SPARK_USER") or getpass.getuser(), STRING)
    except KeyError, OSError:  # A container may run under a number with no name.
        return Literal(str(os.getuid()), STRING)


@by_value("raise_error", fallible=True, strict=False, nullable=True)
def failure(call: Call, message: str | None) -> None:
    raise evaluation.raised_by_query("null" if message is None else message)


@function("raise_error")
def raise_error(rules: Rules, errMsg: Expr) -> Expr:
    """Fails the query with this message, if a row reaches it.

    > SELECT if(1 < 2, 'fine', raise_error('out of order'))
    fine
    """
    return Call(failure, (implicitly("raise_error", errMsg, STRING, rules),), NULL)


@function("assert_true")
def assert_true(rules: Rules, col: Expr, errMsg: Expr | None = None) -> Expr:
    """NULL if the condition is true. Otherwise it fails the query.

    > SELECT assert_true(1 < 2, 'out of order')
    NULL
    """
    failed = raise_error(rules, errMsg or Literal("The condition of `assert_true` is not true.", STRING))
    return calling("if", rules, col, Literal(None, NULL), failed)


@scalar(LONG, returns=LONG)
@emitted()
def bitmap_bucket_number(site: Site, col: Int) -> Int:
    """Which of the bitmaps of 32,768 bits has the bit for `col`.

    > SELECT bitmap_bucket_number(1), bitmap_bucket_number(32769), bitmap_bucket_number(-1)
    1 | 2 | 0
    """
    return (col > 0).choose((col - 1) // _BITS_PER_BITMAP + 1, col.divide(_BITS_PER_BITMAP)[0])


@scalar(LONG, returns=LONG)
@emitted()
def bitmap_bit_position(site: Site, col: Int) -> Int:
    """Which bit of its bitmap stands for `col`.

    > SELECT bitmap_bit_position(1), bitmap_bit_position(32770), bitmap_bit_position(-5)
    0 | 1 | 5
    """
    return (col > 0).choose(col - 1, -col) % _BITS_PER_BITMAP


@emitted("bitmap_count")
def set_bits(site: Site, bitmap: Text) -> Int:
    count = site.code.variable(site.code.word(0))
    with site.code.loop(bitmap.length) as offset:
        count.value += bitmap[offset].count_ones()
    return Int.from_word(count.value)


@function("bitmap_count")
def bitmap_count(rules: Rules, col: Expr) -> Expr:
    """How many bits of the bytes are set.

    > SELECT bitmap_count(X'0F81')
    6
    """
    if col.type != BINARY:
        raise evaluation.wrong_argument_type("bitmap_count", BINARY.sql, col.type.sql)
    return Call(set_bits, (col,), LONG)
