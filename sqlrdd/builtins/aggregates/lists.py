"""Aggregates whose result holds many of the values."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from sqlrdd.builtins.aggregates.arguments import collected, constant_number, row_of, sort_key, where_all_present
from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.collections.arrays import joined_texts
from sqlrdd.builtins.collections.parts import each, field_at
from sqlrdd.builtins.collections.sets import array_compact, array_distinct
from sqlrdd.builtins.datetimes.arithmetic import is_time
from sqlrdd.builtins.operations import by_value, on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.columns.nested import Lists, Spans, element_type, members_of, null_unless
from sqlrdd.columns.sorting import Key, sort_order
from sqlrdd.datatypes import BINARY, DOUBLE, STRING, Array, Field, Floating, Numeric, Struct
from sqlrdd.errors import analysis, evaluation
from sqlrdd.kernels.gather import take
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Fold, Literal, Reduce, SortKey

_MOST_TOP_VALUES = 100_000


def _listed(col: Expr, keeps_nulls: bool, distinct: bool) -> Expr:
    """Reductions skip NULLs, but not a struct that holds one."""
    values = collected(row_of(col) if keeps_nulls else col).replace(distinct=distinct)
    return each(values, lambda row: field_at(row, 0)) if keeps_nulls else values


@function("collect_list", "array_agg", aggregate=True)
def collect_list(rules: Rules, col: Expr, *, keeps_nulls: bool = False) -> Expr:
    """An array of the values that are not NULL.

    > SELECT collect_list(x) FROM VALUES (2), (NULL), (1), (2) t(x)
    [2, 1, 2]
    """
    return _listed(col, keeps_nulls, distinct=False)


@function("collect_set", aggregate=True)
def collect_set(rules: Rules, col: Expr, *, keeps_nulls: bool = False) -> Expr:
    """An array of the distinct values that are not NULL, in no particular order.

    > SELECT sort_array(collect_set(x)) FROM VALUES (2), (NULL), (1), (2) t(x)
    [1, 2]
    """
    sort_key("collect_set", col)
    return _listed(col, keeps_nulls, distinct=True)


@function("collect_union", aggregate=True)
def collect_union(rules: Rules, col: Expr) -> Expr:
    """An array of the distinct elements of arrays, without NULL, in no particular order.

    > SELECT sort_array(collect_union(x)) FROM VALUES (array(2, 1)), (array(3, 2)) t(x)
    [1, 2, 3]
    """
    if not isinstance(col.type, Array):
        raise evaluation.wrong_argument_type("collect_union", "an array", col.type.sql)
    return array_distinct(rules, array_compact(rules, Reduce(Fold.CONCAT, col, col.type)))


@on_vectors("sorted")
def in_order(call: Call, length: int, arrays: Vector) -> Vector:
    """Of structs that hold a value and its sort keys, the first so many values."""
    directions, most = call.options
    lists = Lists.of(arrays, call.args[0].type)
    values, *keys = members_of(lists.elements, element_type(call.args[0].type))
    ordered = [Key(key, *direction) for key, direction in zip(keys, directions, strict=True)]
    lists = lists.holding(take(values, sort_order([Key(Vector(lists.owners), False, True), *ordered], len(values))))
    return lists.kept(None if most is None else lists.positions < most).null_unless(lists.lengths > 0).vector(call.type)


@on_vectors("listagg", nullable=True)
def if_any(call: Call, length: int, arrays: Vector) -> Vector:
    return null_unless(arrays, Spans.of(arrays, call.type).lengths > 0)


def _in_order(name: str, col: Expr, order: Sequence[SortKey], present: Expr, most: int | None = None) -> Expr:
    """NULL if `present` is in no row."""
    rows = where_all_present([present], row_of(col, *[sort_key(name, key.child) for key in order]))
    directions = tuple((key.descending, key.nulls_first) for key in order)
    return Call(in_order, (collected(rows),), Array(col.type), options=(directions, most))


def top_values(name: str, col: Expr, key: Expr, count: Expr, descending: bool) -> Expr:
    if not 1 <= (most := constant_number(count, name, "k")) <= _MOST_TOP_VALUES:
        raise evaluation.invalid_argument(name, f"`k` must lie between 1 and {_MOST_TOP_VALUES}")
    return _in_order(name, col, [SortKey(key, descending, True)], key, int(most))


@function("listagg", "string_agg", aggregate=True, ordered=True, constants=[1])
def listagg(rules: Rules, col: Expr, delimiter: Expr | None = None, *, order: Sequence[SortKey] = ()) -> Expr:
    """The values that are not NULL, joined into one string.

    > SELECT listagg(x, '-') WITHIN GROUP (ORDER BY x DESC) FROM VALUES ('a'), (NULL), ('c'), ('b') t(x)
    c-b-a
    """
    type = BINARY if col.type == BINARY else STRING
    if delimiter and not isinstance(delimiter, Literal):
        raise analysis.not_constant("The delimiter of `listagg`", None)
    between = delimiter.value if isinstance(delimiter, Literal) else None
    if between is not None and delimiter and delimiter.type != type:
        raise evaluation.wrong_argument_type("listagg", f"a {type.sql} delimiter", delimiter.type.sql)
    text = implicitly("listagg", col, type, rules)
    texts = _in_order("listagg", text, order, col) if order else Call(if_any, (collected(text),), Array(type))
    return Call(joined_texts, (texts, Literal(between or ("" if type == STRING else b""), type)), type)


@by_value("histogram_numeric", nullable=True)
def histogram(call: Call, values: tuple[Any, ...]) -> tuple[tuple[Any, float], ...] | None:
    """Ben-Haim and Tom-Tov's streaming histogram: a bin for each value, and the nearest two merged when it is full."""
    bins: list[tuple[float, float]] = []
    for value in values:
        at = bisect_left(bins, (value,))
        if at < len(bins) and bins[at][0] == value:
            bins[at] = value, bins[at][1] + 1
        else:
            bins.insert(at, (value, 1.0))
        if len(bins) > call.options[0]:
            at = min(range(len(bins) - 1), key=lambda left: bins[left + 1][0] - bins[left][0])
            (x, height), (next_x, next_height) = bins[at : at + 2]
            total = height + next_height
            bins[at : at + 2] = [(x * (height / total) + next_x / total * next_height, total)]
    exact = not isinstance(element_type(call.args[0].type), Floating)
    return tuple((int(x) if exact else x, height) for x, height in bins) or None


@function("histogram_numeric", aggregate=True, constants=[1])
def histogram_numeric(rules: Rules, col: Expr, nBins: Expr) -> Expr:
    """An approximate histogram, as an array of the centre `x` and the height `y` of up to `nBins` bins.

    > SELECT histogram_numeric(x, 2) FROM VALUES (1), (3), (20) t(x)
    [{2, 2.0}, {20, 1.0}]
    """
    if (bins := constant_number(nBins, "histogram_numeric", "nBins")) < 2:
        raise evaluation.invalid_argument("histogram_numeric", "There must be at least 2 bins")
    if not isinstance(col.type, Numeric) and not is_time(col.type):
        col = implicitly("histogram_numeric", col, DOUBLE, rules)
    type = Array(Struct((Field("x", col.type), Field("y", DOUBLE))))
    return Call(histogram, (collected(col),), type, options=(bins,))
