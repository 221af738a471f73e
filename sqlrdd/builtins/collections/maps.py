"""Making maps, and taking them apart."""

from __future__ import annotations

import numpy as np

from sqlrdd.builtins.casts import unified
from sqlrdd.builtins.collections.access import find_keys, get
from sqlrdd.builtins.collections.arguments import a_map, an_array, common_key, element_of, exactly, map_type, with_item
from sqlrdd.builtins.collections.arrays import chained
from sqlrdd.builtins.collections.parts import each, entries_of, lists_of, make_array, make_entry
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling
from sqlrdd.builtins.text.values import write_value
from sqlrdd.columns.keys import comparable, without_negative_zeros
from sqlrdd.columns.lists import first_equal
from sqlrdd.columns.nested import Lists, both, element_type, member, members_of, struct_of
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import BOOLEAN, INT, NULL, STRING, Array, Map, Struct, holds, parts_of
from sqlrdd.errors import evaluation, nested
from sqlrdd.kernels.gather import take, validity
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Literal
from sqlrdd.plan.lambdas import let
from sqlrdd.settings.nested import LAST_KEY_WINS


def _build(call: Call, keys: Lists, values: Vector) -> Vector:
    """Checks the keys. The options are whether a repeated key gets its last value, and the time zone."""
    (key_type, _), (last_wins, zone) = parts_of(call.type), call.options
    if (valid := validity(keys.elements)) is not None and not valid.all():
        raise nested.null_key()
    keys = keys.holding(without_negative_zeros(keys.elements, key_type))
    firsts = first_equal(keys.holding(comparable(keys.elements, key_type)))
    if len(repeats := np.flatnonzero(~(is_first := firsts == np.arange(len(firsts))))):
        if not last_wins:
            [key] = to_python(take(keys.elements, repeats[:1]), key_type, errors="replace")
            raise nested.repeated_key(write_value(key, key_type, zone))
        lasts = np.arange(len(firsts))
        np.maximum.at(lasts, firsts[repeats], repeats)
        keys, values = keys.kept(is_first), take(values, lasts[is_first])
    entries = struct_of([keys.elements, values], len(values), None, element_type(call.type))
    return keys.holding(entries).vector(call.type)


@on_vectors("map_from_entries", fallible=True)
def from_entries(call: Call, length: int, arrays: Vector) -> Vector:
    [entries] = lists_of(call, arrays)
    if (valid := validity(entries.elements)) is not None:
        entries = entries.null_unless(entries.count(~valid) == 0)
    keys, values = members_of(entries.elements, element_type(call.args[0].type))
    return _build(call, entries.holding(keys), values)


@on_vectors("map_from_arrays", fallible=True)
def from_arrays(call: Call, length: int, left: Vector, right: Vector) -> Vector:
    keys, values = (lists.null_unless(both(validity(left), validity(right))) for lists in lists_of(call, left, right))
    if not np.array_equal(keys.offsets, values.offsets):
        raise nested.keys_and_values_differ()
    return _build(call, keys, values.elements)


def checked_map(rules: Rules, *arrays: Expr) -> Expr:
    """The map of an array of entries, or of one of keys and one of values."""
    parts = [element_type(each.type) for each in arrays]
    key, value = parts if len(arrays) > 1 else parts_of(parts[0])
    if holds(key, lambda part: isinstance(part, Map)):
        raise nested.invalid_key_type(key.sql)
    options = LAST_KEY_WINS.read(rules.conf), rules.time_zone
    return Call(from_arrays if len(arrays) > 1 else from_entries, arrays, Map(key, value), options=options)


@function("map")
def map_(rules: Rules, *cols: Expr) -> Expr:
    """A map of the keys and values, which alternate. A key cannot be NULL or come twice.

    > SELECT map('tea', 2, 'cake', 3.5)
    {tea -> 2.0, cake -> 3.5}
    """
    if len(cols) % 2:
        raise nested.unpaired_arguments("map", len(cols))
    sides = [unified("map", cols[first::2], rules) for first in (0, 1)]
    return checked_map(rules, *[make_array(side, side[0].type if side else NULL) for side in sides])


@function("map_from_arrays")
def map_from_arrays(rules: Rules, col1: Expr, col2: Expr) -> Expr:
    """A map of the keys in one array and the values in another.

    > SELECT map_from_arrays(array('tea', 'cake'), array(2, NULL))
    {tea -> 2, cake -> null}
    """
    return checked_map(rules, *[an_array("map_from_arrays", col, rules) for col in (col1, col2)])


@function("map_from_entries")
def map_from_entries(rules: Rules, col: Expr) -> Expr:
    """A map of an array of (key, value) structs; NULL if any of those is.

    > SELECT map_from_entries(array(('tea', 2), ('cake', 3)))
    {tea -> 2, cake -> 3}
    """
    if not isinstance(entry := element_of("map_from_entries", col), Struct) or len(entry.fields) != 2:
        raise evaluation.wrong_argument_type("map_from_entries", "an ARRAY of STRUCTs of two fields", col.type.sql)
    return checked_map(rules, col)


@function("map_concat")
def map_concat(rules: Rules, *cols: Expr) -> Expr:
    """A map with the entries of all the maps.

    > SELECT map_concat(map('tea', 2), map(), map('cake', 3))
    {tea -> 2, cake -> 3}
    """
    if not cols:
        return Literal((), Map(STRING, STRING))
    common_key("map_concat", cols, rules)
    entries = [entries_of(each) for each in unified("map_concat", cols, rules)]
    return checked_map(rules, Call(chained, tuple(entries), entries[0].type))


@function("map_entries")
def map_entries(rules: Rules, col: Expr) -> Expr:
    """The entries, as an array of structs with the fields `key` and `value`.

    > SELECT map_entries(map('tea', 2))
    [{tea, 2}]
    """
    return entries_of(a_map("map_entries", col, rules))


@function("map_keys")
def map_keys(rules: Rules, col: Expr) -> Expr:
    """The keys, as an array.

    > SELECT map_keys(map('tea', 2, 'cake', 3))
    [tea, cake]
    """
    return side_of(a_map("map_keys", col, rules), 0)


@function("map_values")
def map_values(rules: Rules, col: Expr) -> Expr:
    """The values, as an array in the order of `map_keys`.

    > SELECT map_values(map('tea', 2, 'cake', 3))
    [2, 3]
    """
    return side_of(a_map("map_values", col, rules), 1)


@on_vectors("map_side")
def one_side(call: Call, length: int, maps: Vector) -> Vector:
    [entries] = lists_of(call, maps)
    return entries.holding(member(entries.elements, element_type(call.args[0].type), *call.options)).vector(call.type)


def side_of(map: Expr, side: int) -> Expr:
    """The keys for 0, the values for 1."""
    return Call(one_side, (map,), Array(parts_of(map.type)[side]), options=(side,))


@on_vectors("map_contains_key")
def has_key(call: Call, length: int, maps: Vector, keys: Vector) -> Vector:
    _, _, found, valid = find_keys(call, maps, keys)
    return Vector(found, valid)


@function("map_contains_key")
def map_contains_key(rules: Rules, col: Expr, value: Expr) -> Expr:
    """Whether the map has that key.

    > SELECT map_contains_key(map('tea', NULL), 'tea')
    true
    """
    if NULL in (col.type, value.type):
        raise nested.untyped_null("map_contains_key")
    map_type("map_contains_key", col)
    return Call(has_key, with_item("map_contains_key", col, value, rules, wide=True), BOOLEAN)


@function("str_to_map")
def str_to_map(rules: Rules, text: Expr, pairDelim: Expr | None = None, keyValueDelim: Expr | None = None) -> Expr:
    """A map of a text's pairs. The delimiters are regular expressions: by default a comma and a colon.

    > SELECT str_to_map('tea=2&cake', '&', '=')
    {tea -> 2, cake -> null}
    """
    given = text, pairDelim or Literal(",", STRING), keyValueDelim or Literal(":", STRING)
    text, outer, inner = (exactly("str_to_map", argument, STRING, rules) for argument in given)

    def entry(halves: Expr) -> Expr:
        return make_entry(*[get(rules, halves, Literal(index, INT)) for index in (0, 1)])

    def body(inner: Expr) -> Expr:
        pairs = calling("split", rules, text, outer)
        entries = each(pairs, lambda pair: let([calling("split", rules, pair, inner, Literal(2, INT))], entry))
        return calling("nvl2", rules, inner, checked_map(rules, entries), Literal(None, NULL))

    return let([inner], body)
