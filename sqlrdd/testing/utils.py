"""Compares DataFrames and schemas, and says how they differ."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from sqlrdd.errors import api
from sqlrdd.errors.python import assertion_failed
from sqlrdd.sql.dataframe import DataFrame
from sqlrdd.sql.row import Row, named_rows
from sqlrdd.sql.tables import is_pandas_frame
from sqlrdd.sql.types import ArrayType, DataType, MapType, StructField, StructType

_MOST_SHOWN = 100


def assertSchemaEqual(
    actual: StructType,
    expected: StructType,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
) -> None:
    """With `ignoreNullable`, the metadata of fields is ignored too."""
    schemas = []
    for name, schema in ("actual", actual), ("expected", expected):
        if not isinstance(schema, StructType):
            raise api.wrong_type(name, schema, "a StructType")
        fields = sorted(schema, key=lambda field: field.name) if ignoreColumnOrder else schema.fields
        if ignoreColumnName:
            fields = [StructField(str(at), each.dataType, each.nullable) for at, each in enumerate(fields)]
        schemas.append(_bare(StructType(fields)) if ignoreNullable else StructType(fields))
    if schemas[0] != schemas[1]:
        raise assertion_failed("DIFFERENT_SCHEMA", f"The schemas differ.\n  actual: {actual}\nexpected: {expected}")


def _bare(type: DataType) -> DataType:
    match type:
        case StructType():
            return StructType([StructField(field.name, _bare(field.dataType)) for field in type])
        case ArrayType():
            return ArrayType(_bare(type.elementType))
        case MapType():
            return MapType(_bare(type.keyType), _bare(type.valueType))
    return type


def assertDataFrameEqual(
    actual: Any,
    expected: Any,
    checkRowOrder: bool = False,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
    ignoreColumnType: bool = False,
    maxErrors: int | None = None,
    showOnlyDiff: bool = False,
    includeDiffRows: bool = False,
) -> None:
    """Each side is a DataFrame, a pandas DataFrame or a list of rows.

    Floats and decimals may differ by `atol + rtol * abs(expected)`. `ignoreColumnType` compares values as text.
    With `includeDiffRows`, the error's `data` has the pairs of rows that differ.
    """
    if actual is None and expected is None:
        return
    sides = [
        _prepared(*side, ignoreColumnOrder, ignoreColumnType) for side in (("actual", actual), ("expected", expected))
    ]
    if all(isinstance(side, DataFrame) for side in sides):
        assertSchemaEqual(sides[0].schema, sides[1].schema, ignoreNullable, False, ignoreColumnName)
    elif not any(isinstance(side, list) for side in sides):
        names, wanted = (list(side.columns) for side in sides)
        if names != wanted and not ignoreColumnName:
            raise assertion_failed("DIFFERENT_SCHEMA", f"The columns differ.\n  actual: {names}\nexpected: {wanted}")
    with_pandas = any(map(is_pandas_frame, sides))
    rows = [_rows(side, with_pandas) for side in sides]
    pairs = list(zip_longest(*(rows if checkRowOrder else [sorted(side, key=_order) for side in rows])))
    if different := [at for at, (ours, theirs) in enumerate(pairs) if not _alike(ours, theirs, rtol, atol)]:
        error = assertion_failed("DIFFERENT_ROWS", _report(pairs, different, maxErrors, showOnlyDiff))
        error.data = [pairs[at] for at in different[:maxErrors]] if includeDiffRows else None
        raise error


def _prepared(name: str, side: Any, in_order_of_names: bool, as_text: bool) -> Any:
    if isinstance(side, list):
        return side
    if not isinstance(side, DataFrame) and not is_pandas_frame(side):
        raise assertion_failed(
            "INVALID_TYPE_DF_EQUALITY_ARG",
            f"`{name}` must be a DataFrame or a list of rows, not {type(side).__name__}.",
        )
    names = list(side.columns)
    order = sorted(range(len(names)), key=names.__getitem__) if in_order_of_names else range(len(names))
    if not isinstance(side, DataFrame):
        return side.iloc[:, order].astype("string") if as_text else side.iloc[:, order]
    if not in_order_of_names and not as_text:
        return side
    return side.select([side[at].cast("string").alias(names[at]) if as_text else side[at] for at in order])


def _rows(side: Any, through_pandas: bool) -> list[Any]:
    if isinstance(side, list):
        return side
    if not through_pandas:
        return list(side.collect())
    frame = side.toPandas() if isinstance(side, DataFrame) else side
    values = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return named_rows(list(frame.columns), ([v.tolist() if hasattr(v, "ndim") else v for v in row] for row in values))


def _order(value: Any) -> tuple[Any, ...]:
    """Exact values come before those with a tolerance, so that rows which are alike sort alike."""
    leaves = _leaves(value)
    numbers = [leaf for leaf in leaves if _is_number(leaf)]
    others = ["" if _is_number(leaf) else repr(leaf) for leaf in leaves]
    return others, [n if isinstance(n, int) else float(f"{n:.3e}") for n in numbers], numbers


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and math.isfinite(value)


def _leaves(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = sorted(value.items(), key=lambda entry: repr(entry[0]))
    if isinstance(value, list | tuple):
        return [f"{len(value)} items", *(leaf for item in value for leaf in _leaves(item))]
    return [bytes(value) if isinstance(value, bytearray) else value]


def _alike(actual: Any, expected: Any, rtol: float, atol: float) -> bool:
    match actual, expected:
        case (list(), list()) | (tuple(), tuple()):
            return len(actual) == len(expected) and all(
                _alike(ours, theirs, rtol, atol) for ours, theirs in zip(actual, expected, strict=True)
            )
        case dict(), dict():
            return actual.keys() == expected.keys() and all(_alike(actual[k], expected[k], rtol, atol) for k in actual)
        case float(), float() if not (math.isfinite(actual) and math.isfinite(expected)):
            return repr(float(actual)) == repr(float(expected))
        case (float(), float()) | (Decimal(), Decimal()):
            return bool(float(abs(actual - expected)) <= atol + rtol * float(abs(expected)))
    return bool(actual == expected)


def _report(pairs: Sequence[tuple[Row, Row]], different: list[int], most: int | None, only_those: bool) -> str:
    """`-` marks an actual row, and `+` the one that was expected in its place."""
    lines = [f"{len(different)} of {len(pairs)} rows differ (- actual, + expected):"]
    marked = set(different[: _MOST_SHOWN if most is None else most])
    shown = marked if only_those or len(pairs) > _MOST_SHOWN else marked | set(range(len(pairs))).difference(different)
    for at in sorted(shown):
        signs = "-+" if at in marked else " "
        lines += [f"{sign} {row!r}" for sign, row in zip(signs, pairs[at], strict=False) if row is not None]
    return "\n".join(lines)
