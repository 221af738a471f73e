"""The type in which values of different types meet, and which casts may be left unwritten."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd import datatypes as types
from sqlrdd.builtins.registry import Rules
from sqlrdd.builtins.text.intervals import UNIT_SIZES
from sqlrdd.datatypes import (
    BINARY,
    BOOLEAN,
    CALENDAR_INTERVAL,
    DATETIMES,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    MAX_PRECISION,
    NULL,
    SHORT,
    STRING,
    DataType,
    Decimal,
    Floating,
    Integral,
    Interval,
    Nested,
    Numeric,
)
from sqlrdd.plan.expressions import Expr, Literal


def as_decimal(type: DataType) -> Decimal:
    if isinstance(type, Integral):
        return Decimal({8: 3, 16: 5, 32: 10, 64: 20}[type.bits], 0)
    assert isinstance(type, Decimal)
    return type


def exact_type(type: DataType) -> Decimal:
    """The decimal that an argument becomes if the function takes any decimal."""
    if isinstance(type, Integral | Decimal):
        return as_decimal(type)
    return Decimal(14, 7) if type == FLOAT else Decimal(30, 15) if type == DOUBLE else Decimal(MAX_PRECISION, 18)


def decimal_operand(operand: Expr) -> Decimal:
    """Beside a decimal, an integer literal counts with only the digits that it has."""
    if isinstance(operand, Literal) and operand.type in (SHORT, INT, LONG) and operand.value is not None:
        return Decimal(len(str(abs(operand.value))), 0)
    return as_decimal(operand.type)


def wider_decimal(a: Decimal, b: Decimal) -> Decimal:
    """Past 38 digits, the fraction gives way."""
    whole, scale = max(a.precision - a.scale, b.precision - b.scale), max(a.scale, b.scale)
    scale = min(scale, MAX_PRECISION - whole)
    return Decimal(whole + scale, scale)


def common_type(candidates: Iterable[DataType], rules: Rules, reading_text: bool = True) -> DataType | None:
    """Unless `reading_text`, a string meets only strings."""
    ordered = sorted(candidates, key=lambda type: type != STRING) if rules.legacy else candidates
    common: DataType | None = NULL
    for type in ordered:
        common = common and _wider(common, type, rules, reading_text)
    return common


def _wider(a: DataType, b: DataType, rules: Rules, reading_text: bool) -> DataType | None:
    if a == b or NULL in (a, b):
        return b if a == NULL else a
    if STRING in (a, b):
        return _beside_text(b if a == STRING else a, rules) if reading_text else None
    if isinstance(a, Numeric) and isinstance(b, Numeric):
        return _wider_number(a, b, rules)
    if a in DATETIMES and b in DATETIMES:
        return max(a, b, key=DATETIMES.index)
    if isinstance(a, Interval) and isinstance(b, Interval) and type(a) is type(b):
        size = UNIT_SIZES.__getitem__
        return type(a)(max(a.start, b.start, key=size), min(a.end, b.end, key=size))
    if not isinstance(a, Nested) or not same_shape(a, b):
        return None
    pairs = zip(types.parts_of(a), types.parts_of(b), strict=True)
    parts = [_wider(ours, theirs, rules, reading_text) for ours, theirs in pairs]
    return types.with_parts(a, [part for part in parts if part]) if all(parts) else None


def same_shape(a: DataType, b: DataType) -> bool:
    """Whether two nested types differ only in the types of their parts."""
    if isinstance(a, types.Struct) and isinstance(b, types.Struct):
        return [field.name.lower() for field in a.fields] == [field.name.lower() for field in b.fields]
    return type(a) is type(b)


def _beside_text(other: DataType, rules: Rules) -> DataType | None:
    if isinstance(other, Nested) or other == CALENDAR_INTERVAL:
        return None
    if rules.legacy:
        return None if other in (BINARY, BOOLEAN) else STRING
    if isinstance(other, Numeric):
        return LONG if isinstance(other, Integral) else DOUBLE
    return None if isinstance(other, Interval) else other


def _wider_number(a: DataType, b: DataType, rules: Rules) -> DataType:
    if isinstance(a, Integral) and isinstance(b, Integral):
        return a if a.bits > b.bits else b
    if isinstance(a, Floating) or isinstance(b, Floating):
        with_integer = isinstance(a, Integral) or isinstance(b, Integral)
        return FLOAT if with_integer and FLOAT in (a, b) and rules.legacy else DOUBLE
    return wider_decimal(as_decimal(a), as_decimal(b))


def can_store(source: DataType, target: DataType) -> bool:
    """Whether INSERT makes this cast by itself."""
    if isinstance(source, Nested) and type(source) is type(target):
        ours, theirs = types.parts_of(source), types.parts_of(target)
        return len(ours) == len(theirs) and all(map(can_store, ours, theirs))
    return (
        source in (target, NULL)
        or (isinstance(source, Numeric) and isinstance(target, Numeric))
        or (source in DATETIMES and target in DATETIMES)
        or (isinstance(source, Interval) and type(source) is type(target))
        or (target == STRING and not isinstance(source, Nested))
    )


def can_pass(source: DataType, target: DataType, rules: Rules) -> bool:
    """Whether a function's argument is given this cast by itself."""
    if source == STRING and not isinstance(target, Nested):
        return not rules.legacy or not (target == BOOLEAN or isinstance(target, Interval))
    return can_store(source, target)
