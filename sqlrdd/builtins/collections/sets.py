"""Functions that compare an array's elements: searching, sorting, and arrays as sets."""

from __future__ import annotations

import numpy as np

from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.collections.arguments import an_array, element_of, exactly, orderable, tightest, with_item
from sqlrdd.builtins.collections.arrays import chained
from sqlrdd.builtins.collections.parts import comparable_lists, comparable_spans, lists_of
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.columns.keys import comparable, without_negative_zeros
from sqlrdd.columns.lists import extreme, is_first, matches, search, sorted_order
from sqlrdd.columns.nested import Lists, Spans, both, element_type, picked
from sqlrdd.datatypes import BOOLEAN, LONG, NULL, Array, DataType
from sqlrdd.errors import evaluation, nested
from sqlrdd.kernels import memory
from sqlrdd.kernels.gather import take, validity
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import TRUE, Call, Expr, Literal
from sqlrdd.plan.operation import Operation


def _sought(name: str, col: Expr, value: Expr, rules: Rules, wide: bool = False) -> tuple[Expr, Expr]:
    element_of(name, col)
    col, value = with_item(name, col, value, rules, wide)
    orderable(name, value.type)
    return col, value


def _search(call: Call, arrays: Vector, values: Vector) -> tuple[memory.Array, memory.Array, memory.Array | None]:
    spans = comparable_spans(arrays, call.args[0].type)
    return *search(spans, comparable(values, call.args[1].type)), both(spans.valid, validity(values))


@on_vectors("array_contains", nullable=True)
def contained(call: Call, length: int, arrays: Vector, values: Vector) -> Vector:
    places, met_null, valid = _search(call, arrays, values)
    return Vector(places > 0, both(valid, (places > 0) | ~met_null if met_null.any() else None))


@function("array_contains")
def array_contains(rules: Rules, col: Expr, value: Expr) -> Expr:
    """Whether an element equals `value`. If none does but one is NULL, the answer is NULL.

    > SELECT array_contains(array('x', NULL), 'x'), array_contains(array('x', NULL), 'y')
    true | NULL
    """
    if NULL in (col.type, value.type):
        raise nested.untyped_null("array_contains")
    return Call(contained, _sought("array_contains", col, value, rules, wide=True), BOOLEAN)


@on_vectors("array_position")
def placed(call: Call, length: int, arrays: Vector, values: Vector) -> Vector:
    places, _, valid = _search(call, arrays, values)
    return Vector(places, valid)


@function("array_position")
def array_position(rules: Rules, col: Expr, value: Expr) -> Expr:
    """Where `value` first is, from 1; 0 if nowhere.

    > SELECT array_position(array('x', 'y', 'y'), 'y'), array_position(array('x'), 'y')
    2 | 0
    """
    return Call(placed, _sought("array_position", col, value, rules), LONG)


@on_vectors("array_remove")
def removed(call: Call, length: int, arrays: Vector, values: Vector) -> Vector:
    lists = Lists.of(arrays, call.type).null_unless(validity(values))
    unwanted = Lists(np.arange(length + 1), comparable(values, call.args[1].type))
    return lists.kept(matches(comparable_lists(lists, call.type), unwanted) < 0).vector(call.type)


@function("array_remove")
def array_remove(rules: Rules, col: Expr, element: Expr) -> Expr:
    """The array without the elements that equal `element`.

    > SELECT array_remove(array(0, 5, NULL, 0), 0)
    [5, null]
    """
    col, element = _sought("array_remove", col, element, rules)
    return Call(removed, (col, element), col.type)


@on_vectors("array_compact")
def compacted(call: Call, length: int, arrays: Vector) -> Vector:
    [lists] = lists_of(call, arrays)
    return lists.kept(validity(lists.elements)).vector(call.type)


@function("array_compact")
def array_compact(rules: Rules, col: Expr) -> Expr:
    """The array without its NULLs.

    > SELECT array_compact(array(NULL, 'x', NULL))
    [x]
    """
    col = an_array("array_compact", col, rules)
    return Call(compacted, (col,), col.type)


@on_vectors("array_extreme", nullable=True)
def extreme_element(call: Call, length: int, arrays: Vector) -> Vector:
    spans = Spans.of(arrays, call.args[0].type)
    chosen = extreme(spans._replace(elements=comparable(spans.elements, call.type)), greatest=call.options[0])
    return picked(spans.elements, call.type, chosen, chosen >= 0)


def _extreme(name: str, col: Expr, rules: Rules, greatest: bool) -> Expr:
    col = an_array(name, col, rules)
    return Call(extreme_element, (col,), orderable(name, element_type(col.type)), options=(greatest,))


@function("array_max")
def array_max(rules: Rules, col: Expr) -> Expr:
    """The greatest element, NULLs aside.

    > SELECT array_max(array(3, NULL, 8))
    8
    """
    return _extreme("array_max", col, rules, greatest=True)


@function("array_min")
def array_min(rules: Rules, col: Expr) -> Expr:
    """The least element, NULLs aside.

    > SELECT array_min(array(3, NULL, 8))
    3
    """
    return _extreme("array_min", col, rules, greatest=False)


@on_vectors("sort_array")
def in_order(call: Call, length: int, arrays: Vector) -> Vector:
    [lists], (descending, nulls_first) = lists_of(call, arrays), call.options
    order = sorted_order(comparable_lists(lists, call.type), descending, nulls_first)
    return lists.holding(take(lists.elements, order)).vector(call.type)


def sorted_array(name: str, col: Expr, descending: bool, nulls_first: bool) -> Expr:
    orderable(name, element_of(name, col))
    return Call(in_order, (col,), col.type, options=(descending, nulls_first))


@function("sort_array", constants=[1])
def sort_array(rules: Rules, col: Expr, asc: Expr = TRUE) -> Expr:
    """The array in ascending order with NULLs first, or in the reverse of that.

    > SELECT sort_array(array(2, NULL, 1)), sort_array(array(2, NULL, 1), false)
    [null, 1, 2] | [2, 1, null]
    """
    col = an_array("sort_array", col, rules)
    if not isinstance(asc := exactly("sort_array", asc, BOOLEAN, rules), Literal):
        raise evaluation.wrong_argument_type("sort_array", "a constant for `asc`", "a column")
    ascending = asc.value
    result = sorted_array("sort_array", col, descending=not ascending, nulls_first=bool(ascending))
    return Literal(None, col.type) if ascending is None else result


@on_vectors("array_distinct")
def deduplicated(call: Call, length: int, arrays: Vector) -> Vector:
    [lists] = lists_of(call, arrays)
    lists = lists.holding(without_negative_zeros(lists.elements, element_type(call.type)))
    return lists.kept(is_first(comparable_lists(lists, call.type))).vector(call.type)


@function("array_distinct")
def array_distinct(rules: Rules, col: Expr) -> Expr:
    """The array with only the first of equal elements.

    > SELECT array_distinct(array('y', 'x', NULL, 'y', NULL))
    [y, x, null]
    """
    col = an_array("array_distinct", col, rules)
    return Call(deduplicated, (col,), orderable("array_distinct", col.type))


def _of_two(name: str, operation: Operation, left: Expr, right: Expr, rules: Rules, *options: bool) -> Call:
    arrays = isinstance(left.type, Array) and isinstance(right.type, Array)
    if not arrays or not (type := tightest(left.type, right.type, rules)):
        raise evaluation.types_differ(name, [left.type.sql, right.type.sql])
    sides = cast(left, type, rules), cast(right, type, rules)
    return Call(operation, sides, orderable(name, type), options=options)


def _is_shared(type: DataType, ours: Lists, theirs: Lists) -> memory.Array:
    return matches(comparable_lists(ours, type), comparable_lists(theirs, type)) >= 0


@on_vectors("array_sift")
def sifted(call: Call, length: int, left: Vector, right: Vector) -> Vector:
    """The option says whether to keep the elements that `right` has too, or the others."""
    ours, theirs = lists_of(call, left, right)
    ours = ours.kept(_is_shared(call.type, ours, theirs) == call.options[0])
    return ours.null_unless(theirs.valid).vector(call.type)


@function("array_union")
def array_union(rules: Rules, col1: Expr, col2: Expr) -> Expr:
    """The elements of either array, each once.

    > SELECT array_union(array(3, 1, 3), array(2, 1))
    [3, 1, 2]
    """
    return array_distinct(rules, _of_two("array_union", chained, col1, col2, rules))


@function("array_intersect")
def array_intersect(rules: Rules, col1: Expr, col2: Expr) -> Expr:
    """The elements of both arrays, each once.

    > SELECT array_intersect(array(3, 1, NULL, 1), array(NULL, 1))
    [1, null]
    """
    return array_distinct(rules, _of_two("array_intersect", sifted, col1, col2, rules, True))


@function("array_except")
def array_except(rules: Rules, col1: Expr, col2: Expr) -> Expr:
    """The elements of the first array that the second lacks, each once.

    > SELECT array_except(array(3, 1, 3), array(2, 1))
    [3]
    """
    return array_distinct(rules, _of_two("array_except", sifted, col1, col2, rules, False))


@on_vectors("arrays_overlap", nullable=True)
def overlapping(call: Call, length: int, left: Vector, right: Vector) -> Vector:
    sides = lists_of(call, left, right)
    ours, theirs = (side.kept(validity(side.elements)) for side in sides)
    found = ours.count(_is_shared(call.args[0].type, ours, theirs)) > 0
    has_null = ours.lengths + theirs.lengths < sides[0].lengths + sides[1].lengths
    known = found | ~has_null | (sides[0].lengths == 0) | (sides[1].lengths == 0)
    return Vector(found, both(known, both(ours.valid, theirs.valid)))


@function("arrays_overlap")
def arrays_overlap(rules: Rules, a1: Expr, a2: Expr) -> Expr:
    """Whether the arrays share an element. If they do not, but a NULL in one might, the answer is NULL.

    > SELECT arrays_overlap(array(1, 2), array(2)), arrays_overlap(array(1), array(2, NULL))
    true | NULL
    """
    return _of_two("arrays_overlap", overlapping, a1, a2, rules).replace(type=BOOLEAN)
