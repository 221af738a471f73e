"""The size of a collection, and its parts by position, key or name."""

from __future__ import annotations

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.collections.arguments import an_array, element_of, exactly, integers, with_item
from sqlrdd.builtins.collections.parts import each, field_at
from sqlrdd.builtins.collections.structs import position_of
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.columns.keys import comparable
from sqlrdd.columns.lists import search
from sqlrdd.columns.nested import Spans, both, element_type, members_of, null_unless, picked, present
from sqlrdd.datatypes import INT, LONG, NULL, STRING, Array, Integral, Map, Struct
from sqlrdd.errors import evaluation, nested
from sqlrdd.kernels import memory
from sqlrdd.kernels.gather import validity
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import Buffer
from sqlrdd.kernels.vector import Column, Vector
from sqlrdd.plan.expressions import Call, Coalesce, Expr, Literal, Mode
from sqlrdd.settings.nested import SIZE_OF_NULL


@on_vectors("size")
def measured(call: Call, length: int, collections: Vector) -> Vector:
    spans = Spans.of(collections, call.args[0].type)
    return Vector(spans.lengths, spans.valid)


def size_of(collection: Expr) -> Expr:
    return Call(measured, (collection,), INT)


@function("size", "cardinality")
def size(rules: Rules, col: Expr) -> Expr:
    """How many elements an array has, or entries a map. Outside ANSI mode, the size of NULL is -1.

    > SELECT size(array('x', NULL)), size(map())
    2 | 0
    """
    count = size_of(col if isinstance(col.type, Map) else an_array("size", col, rules))
    return Coalesce((count, Literal(-1, INT))) if rules.legacy and SIZE_OF_NULL.read(rules.conf) else count


@function("array_size")
def array_size(rules: Rules, col: Expr) -> Expr:
    """How many elements an array has. NULL gives NULL in every mode.

    > SELECT array_size(array(4, 4, NULL))
    3
    """
    return size_of(an_array("array_size", col, rules))


@kernel
def _locate(code: Kernel, starts: Buffer, lengths: Buffer, indexes: Column, from_one: bool) -> Buffer:
    """The element at each index, or -1."""
    places = code.new_buffer(memory.INT32, starts.length)
    with code.loop(starts.length) as row:
        given, length = indexes[row], lengths.word(row)
        index = given.value.word
        if from_one:
            code.fail_if(given.valid & (index == 0), nested.index_of_zero)
            index = (given.value < 0).choose(index + length, index - 1)
        places[row] = (given.valid & (index < length)).choose(starts.word(row) + index, code.word(-1))
    return places


@on_vectors("element", fallible=True, nullable=True)
def element(call: Call, length: int, arrays: Vector, indexes: Vector) -> Vector:
    """The option says whether indexes count from 1, and back from -1, rather than from 0."""
    spans, [from_one] = Spans.of(arrays, call.args[0].type), call.options
    indexes = null_unless(indexes, spans.valid)
    found = (places := _locate(spans.starts, spans.lengths, indexes, from_one)) >= 0
    if call.mode is Mode.ANSI and (outside := present(indexes) & ~found).any():
        raise nested.index_out_of_range(integers(indexes)[row := outside.argmax()], spans.lengths[row], from_one)
    return picked(spans.elements, call.type, places, found)


def find_keys(call: Call, maps: Vector, keys: Vector) -> tuple[Vector, memory.Array, memory.Array, memory.Array | None]:
    """All values; and for each row, which of them its key has, whether it has one, and whether both are not NULL."""
    type, key_type = (arg.type for arg in call.args)
    spans = Spans.of(maps, type)
    stored, values = members_of(spans.elements, element_type(type))
    places, _ = search(spans._replace(elements=comparable(stored, key_type)), comparable(keys, key_type))
    return values, spans.starts + places - 1, places > 0, both(spans.valid, validity(keys))


@on_vectors("value", nullable=True)
def value_of(call: Call, length: int, maps: Vector, keys: Vector) -> Vector:
    values, rows, found, valid = find_keys(call, maps, keys)
    return picked(values, call.type, rows, both(found, valid))


@function("[]", constants=[1])
def subscript(rules: Rules, col: Expr, key: Expr) -> Expr:
    """An array's element, from 0; a map's value, or NULL; or a field of a struct, or of each struct in an array.

    > SELECT array('x', 'y')[1], map('k', 7)['k'], array(named_struct('n', 1), named_struct('n', 2)).n
    y | 7 | [1, 2]
    """
    name = key.value if isinstance(key, Literal) and key.type == STRING else None
    match col.type:
        case Struct() as type:
            if name is None:
                raise nested.not_a_field_name(key.type.sql)
            return field_at(col, position_of(type, name))
        case Array(Struct() as type) if name is not None:
            position = position_of(type, name)
            return each(col, lambda struct: field_at(struct, position))
        case Array(type):
            index = key if isinstance(key.type, Integral) else exactly("[]", key, INT, rules)
            return Call(element, (col, index), type, rules.mode, (False,))
        case Map(key_type, value_type):
            return Call(value_of, (col, implicitly("[]", key, key_type, rules)), value_type)
    if col.type == NULL:
        return Literal(None, NULL)
    raise nested.nothing_to_extract(col.type.sql)


@function("get")
def get(rules: Rules, col: Expr, index: Expr) -> Expr:
    """The element at `index`, from 0; NULL if there is none.

    > SELECT get(array('x', 'y'), 0), get(array('x', 'y'), 2)
    x | NULL
    """
    return Call(element, (col, implicitly("get", index, INT, rules)), element_of("get", col), Mode.TRY, (False,))


def _element_at(name: str, col: Expr, extraction: Expr, rules: Rules, mode: Mode) -> Expr:
    if isinstance(col.type, Map):
        return Call(value_of, with_item(name, col, extraction, rules), col.type.value)
    if not isinstance(col.type, Array):
        raise evaluation.wrong_argument_type(name, "an ARRAY or a MAP", col.type.sql)
    if not isinstance(extraction.type, Integral) or extraction.type == LONG:
        raise evaluation.wrong_argument_type(name, "an INT as the index of an ARRAY", extraction.type.sql)
    return Call(element, (col, extraction), col.type.element, mode, (True,))


@function("element_at")
def element_at(rules: Rules, col: Expr, extraction: Expr) -> Expr:
    """An array's element, from 1 or back from -1; or a map's value for a key, or NULL.

    > SELECT element_at(array('x', 'y', 'z'), -1), element_at(map('k', 7), 'j')
    z | NULL
    """
    return _element_at("element_at", col, extraction, rules, rules.mode)


@function("try_element_at")
def try_element_at(rules: Rules, col: Expr, extraction: Expr) -> Expr:
    """As `element_at`, but NULL for an index past either end.

    > SELECT try_element_at(array('x', 'y'), 3)
    NULL
    """
    return _element_at("try_element_at", col, extraction, rules, Mode.LEGACY)  # Not TRY: an index of 0 still fails.
