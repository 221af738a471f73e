"""Functions that take a lambda."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.collections.arguments import common_key, element_of, map_type
from sqlrdd.builtins.collections.arrays import zip_arrays
from sqlrdd.builtins.collections.maps import checked_map
from sqlrdd.builtins.collections.parts import comparable_lists, each, field_at, lists_of, make_entry, map_of
from sqlrdd.builtins.collections.sets import sorted_array
from sqlrdd.builtins.comparison import is_null, negation, test
from sqlrdd.builtins.forms import OpenLambda
from sqlrdd.builtins.operations import Site, emitted, on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.columns.lists import is_first, matches
from sqlrdd.columns.nested import Lists, element_type, members_of, picked, struct_of
from sqlrdd.datatypes import BOOLEAN, INT, NULL, Array, DataType, Field, Map, Struct, nameless, parts_of
from sqlrdd.errors import evaluation, nested
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.values import Bool
from sqlrdd.kernels.vector import Nullable, Vector
from sqlrdd.plan.expressions import Attribute, Call, Case, Expr, Literal
from sqlrdd.plan.lambdas import Accumulate, AnyElement, Lambda, Let, SortWith, Transform, let


def _bound(name: str, f: Expr, types: Sequence[DataType], optional: int = 0) -> Lambda:
    """`f` for parameters of these types, of which it may leave out the last `optional`.

    An argument that is not a lambda stands for one that ignores its parameters.
    """
    counts = range(len(types) - optional, len(types) + 1)
    if not isinstance(f, OpenLambda):
        return Lambda.over(types[: counts[0]], lambda *_: f)
    if len(f.names) not in counts:
        raise nested.wrong_parameter_count(name, counts, len(f.names))
    parameters = tuple(map(Attribute.new, f.names, types))
    return Lambda(parameters, f.body(parameters))


def _condition(name: str, f: Lambda, rules: Rules) -> Lambda:
    if f.type not in (BOOLEAN, NULL):
        raise evaluation.wrong_argument_type(name, "a lambda that gives a BOOLEAN", f.type.sql)
    return f.replace(body=cast(f.body, BOOLEAN, rules))


def _of_fields(name: str, f: Expr, struct: Expr) -> Let:
    """`f` of the fields of a struct."""
    types = parts_of(struct.type)
    return Let(tuple(field_at(struct, position) for position in range(len(types))), _bound(name, f, types))


@function("transform")
def transform(rules: Rules, col: Expr, f: Expr) -> Expr:
    """The array of what `f` makes of each element. A second parameter gets its position, from 0.

    > SELECT transform(array('x', 'y'), (letter, at) -> concat(letter, at))
    [x0, y1]
    """
    element = element_of("transform", col)
    return Transform(col, _bound("transform", f, [element, INT], optional=1))


@on_vectors("filter")
def kept(call: Call, length: int, collections: Vector, verdicts: Vector) -> Vector:
    lists, truths = lists_of(call, collections, verdicts)
    keep = flat(truths.elements)
    return lists.kept(keep.values if keep.valid is None else keep.values & keep.valid).vector(call.type)


def filtered(collection: Expr, condition: Lambda) -> Expr:
    return let([collection], lambda once: Call(kept, (once, Transform(once, condition)), once.type))


@function("filter")
def filter_(rules: Rules, col: Expr, f: Expr) -> Expr:
    """The elements for which `f` is true. A second parameter gets each one's position, from 0.

    > SELECT filter(array(4, NULL, 9), n -> n > 5)
    [9]
    """
    element = element_of("filter", col)
    return filtered(col, _condition("filter", _bound("filter", f, [element, INT], optional=1), rules))


@function("exists")
def exists(rules: Rules, col: Expr, f: Expr) -> Expr:
    """Whether `f` is true for some element. If not, but it is NULL for one, the answer is NULL.

    > SELECT exists(array(4, 9), n -> n > 5), exists(array(4, NULL), n -> n > 5)
    true | NULL
    """
    element = element_of("exists", col)
    return AnyElement(col, _condition("exists", _bound("exists", f, [element]), rules))


@function("forall")
def forall(rules: Rules, col: Expr, f: Expr) -> Expr:
    """Whether `f` is true for every element. If it is never false, but NULL for one, the answer is NULL.

    > SELECT forall(array(4, 9), n -> n > 5), forall(array(9, NULL), n -> n > 5)
    false | NULL
    """
    element = element_of("forall", col)
    condition = _condition("forall", _bound("forall", f, [element]), rules)
    return test(negation, AnyElement(col, condition.replace(body=test(negation, condition.body))))


@function("aggregate", "reduce")
def aggregate(rules: Rules, col: Expr, initialValue: Expr, merge: Expr, finish: Expr | None = None) -> Expr:
    """Starts from `initialValue`, merges each element into it, and gives what `finish` makes of the result.

    > SELECT aggregate(array(2, 3, 4), 1, (product, n) -> product * n, product -> -product)
    -24
    """
    element, type = element_of("aggregate", col), initialValue.type
    step = _bound("aggregate", merge, [type, element])
    if step.type != NULL and nameless(step.type) != nameless(type):
        raise evaluation.wrong_argument_type("aggregate", f"a merge that gives {type.sql}", step.type.sql)
    step = step.replace(body=cast(step.body, type, rules))
    if not finish:
        return Accumulate(col, initialValue, step)
    last = _bound("aggregate", finish, [type])

    def finished(once: Expr) -> Expr:
        result = Let((Accumulate(once, initialValue, step),), last)
        return Case(((test(is_null, once), Literal(None, last.type)),), result)

    return let([col], finished)


@emitted("is_before", strict=False, fallible=True, nullable=False)
def is_before(site: Site, order: Nullable[Int]) -> Bool:
    site.fail_if(~order.valid, nested.null_comparison)
    return order.value < 0


@function("array_sort")
def array_sort(rules: Rules, col: Expr, comparator: Expr | None = None) -> Expr:
    """The array in ascending order with NULLs last, or by a lambda that is negative if its first parameter goes first.

    > SELECT array_sort(array(2, NULL, 1)), array_sort(array('ccc', 'a', 'bb'), (l, r) -> length(r) - length(l))
    [1, 2, null] | [ccc, bb, a]
    """
    element = element_of("array_sort", col)
    if not comparator:
        return sorted_array("array_sort", col, descending=False, nulls_first=False)
    order = _bound("array_sort", comparator, [element] * 2)
    if order.type != INT:
        raise nested.wrong_comparator_type(order.type.sql)
    return SortWith(col, order.replace(body=test(is_before, order.body)))


@function("zip_with")
def zip_with(rules: Rules, left: Expr, right: Expr, f: Expr) -> Expr:
    """The array of what `f` makes of the elements at each position. The shorter array is filled up with NULLs.

    > SELECT zip_with(array(10, 20), array(1), (tens, ones) -> tens + coalesce(ones, 0))
    [11, 20]
    """
    for side in (left, right):
        element_of("zip_with", side)
    pairs = zip_arrays(["left", "right"], [left, right])
    return each(pairs, lambda pair: _of_fields("zip_with", f, pair))


@function("map_filter")
def map_filter(rules: Rules, col: Expr, f: Expr) -> Expr:
    """The entries for whose key and value `f` is true.

    > SELECT map_filter(map('tea', 2, 'cake', 3), (item, price) -> price < 3)
    {tea -> 2}
    """
    map_type("map_filter", col)
    condition = Lambda.over([element_type(col.type)], lambda entry: _of_fields("map_filter", f, entry))
    return filtered(col, _condition("map_filter", condition, rules))


@function("transform_keys")
def transform_keys(rules: Rules, col: Expr, f: Expr) -> Expr:
    """The map with each key replaced by what `f` makes of it and its value.

    > SELECT transform_keys(map('tea', 2), (item, price) -> length(item))
    {3 -> 2}
    """
    map_type("transform_keys", col)
    entries = each(col, lambda entry: make_entry(_of_fields("transform_keys", f, entry), field_at(entry, 1)))
    return checked_map(rules, entries)


@function("transform_values")
def transform_values(rules: Rules, col: Expr, f: Expr) -> Expr:
    """The map with each value replaced by what `f` makes of its key and it.

    > SELECT transform_values(map('tea', 2), (item, price) -> price * 100)
    {tea -> 200}
    """
    map_type("transform_values", col)
    return map_of(each(col, lambda entry: make_entry(field_at(entry, 0), _of_fields("transform_values", f, entry))))


@on_vectors("map_zip")
def aligned(call: Call, length: int, left: Vector, right: Vector) -> Vector:
    """For each key of either map, a struct of it and its two values."""
    triple, maps = element_type(call.type), lists_of(call, left, right)
    key_type, *value_types = parts_of(triple)
    sides = [members_of(side.elements, element_type(arg.type)) for side, arg in zip(maps, call.args, strict=True)]
    own_keys = [side.holding(keys) for side, (keys, _) in zip(maps, sides, strict=True)]
    keys = Lists.joined(own_keys)
    keys = keys.kept(is_first(comparable_lists(keys, Array(key_type))))
    members, sought = [keys.elements], comparable_lists(keys, Array(key_type))
    for own, (_, values), type in zip(own_keys, sides, value_types, strict=True):
        places = matches(sought, comparable_lists(own, Array(key_type)))
        members.append(picked(values, type, places, places >= 0))
    return keys.holding(struct_of(members, len(keys.elements), None, triple)).vector(call.type)


@function("map_zip_with")
def map_zip_with(rules: Rules, col1: Expr, col2: Expr, f: Expr) -> Expr:
    """A map of each key of either map to what `f` makes of it and its two values, of which one may be NULL.

    > SELECT map_zip_with(map('tea', 2), map('tea', 1, 'cake', 3), (item, old, new) -> new - old)
    {tea -> -1, cake -> null}
    """
    left, right = (map_type("map_zip_with", col) for col in (col1, col2))
    key = common_key("map_zip_with", [col1, col2], rules)
    maps = cast(col1, Map(key, left.value), rules), cast(col2, Map(key, right.value), rules)
    triple = Struct((Field("key", key), Field("left", left.value), Field("right", right.value)))
    triples = Call(aligned, maps, Array(triple))
    return map_of(each(triples, lambda entry: make_entry(field_at(entry, 0), _of_fields("map_zip_with", f, entry))))
