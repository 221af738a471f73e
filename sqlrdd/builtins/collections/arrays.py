"""Making arrays, and cutting, joining and rearranging them without a look at their elements."""

from __future__ import annotations

import numpy as np

from sqlrdd.builtins.casts import implicitly, unified
from sqlrdd.builtins.collections.arguments import an_array, element_of, exactly, integers, with_item
from sqlrdd.builtins.collections.parts import lists_of, make_array
from sqlrdd.builtins.collections.structs import name_of
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.columns.arrow import nulls
from sqlrdd.columns.nested import Lists, Spans, both, counted, element_type, null_unless, offsets_of, picked, struct_of
from sqlrdd.columns.texts import joined_lists
from sqlrdd.datatypes import INT, LONG, NULL, STRING, Array, Field, Integral, Struct, parts_of
from sqlrdd.errors import evaluation, nested
from sqlrdd.kernels.gather import concat, take, validity
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Literal
from sqlrdd.settings.nested import INSERTS_BEFORE_LAST


@function("array")
def array(rules: Rules, *cols: Expr) -> Expr:
    """An array of the arguments, in the type that holds them all.

    > SELECT array(1, 2.5, NULL), array()
    [1.0, 2.5, null] | []
    """
    elements = unified("array", cols, rules)
    return make_array(elements, elements[0].type if elements else NULL)


@on_vectors("array_repeat", strict=False)
def repeated(call: Call, length: int, values: Vector, counts: Vector) -> Vector:
    offsets = offsets_of(np.maximum(integers(counts), 0))
    return Lists(offsets, take(values, counted(np.arange(length), offsets, step=0)), validity(counts)).vector(call.type)


@function("array_repeat")
def array_repeat(rules: Rules, col: Expr, count: Expr) -> Expr:
    """An array with `col` that many times.

    > SELECT array_repeat('ho', 3), array_repeat(0, -1)
    [ho, ho, ho] | []
    """
    return Call(repeated, (col, exactly("array_repeat", count, INT, rules)), Array(col.type))


@on_vectors("concat")
def chained(call: Call, length: int, *arrays: Vector) -> Vector:
    return Lists.joined(lists_of(call, *arrays)).vector(call.type)


def concat_arrays(rules: Rules, *cols: Expr) -> Expr:
    for col in cols:
        if not isinstance(col.type, Array):
            raise evaluation.types_differ("concat", dict.fromkeys(col.type.sql for col in cols))
    arrays = unified("concat", cols, rules)
    return Call(chained, tuple(arrays), arrays[0].type)


@function("array_append")
def array_append(rules: Rules, col: Expr, value: Expr) -> Expr:
    """The array with `value` at its end, even if that is NULL.

    > SELECT array_append(array(7, 8), 9)
    [7, 8, 9]
    """
    element_of("array_append", col)
    col, value = with_item("array_append", col, value, rules)
    return Call(chained, (col, make_array([value], value.type)), col.type)


@function("array_prepend")
def array_prepend(rules: Rules, col: Expr, value: Expr) -> Expr:
    """The array with `value` at its start, even if that is NULL.

    > SELECT array_prepend(array(7, 8), 6)
    [6, 7, 8]
    """
    element_of("array_prepend", col)
    col, value = with_item("array_prepend", col, value, rules)
    return Call(chained, (make_array([value], value.type), col), col.type)


@on_vectors("array_insert", strict=False, fallible=True, nullable=True)
def inserted(call: Call, length: int, arrays: Vector, places: Vector, values: Vector) -> Vector:
    old, place = Lists.of(arrays, call.type).null_unless(validity(places)), integers(places)
    present = np.ones(length, bool) if old.valid is None else old.valid
    if (present & (place == 0)).any():
        raise nested.index_of_zero()
    place = place - (place < 0) * call.options[0]
    lengths = np.maximum(old.lengths + 1, abs(place)) * present
    offsets, index = offsets_of(lengths), np.where(place > 0, place - 1, lengths + place)
    padding = np.where(place > 0, 0, lengths - old.lengths - 1)  # NULLs between the new first element and the old ones.
    count = len(old.elements)
    sources = np.full(offsets[-1], count + length)
    sources[counted(offsets[:-1] + padding, old.offsets) + (old.positions >= index[old.owners])] = np.arange(count)
    sources[(offsets[:-1] + index)[present]] = count + np.flatnonzero(present)
    pool = concat([old.elements, values, nulls(element_type(call.type), 1)])
    return Lists(offsets, take(pool, sources), old.valid).vector(call.type)


@function("array_insert")
def array_insert(rules: Rules, arr: Expr, pos: Expr, value: Expr) -> Expr:
    """The array with `value` at `pos`, from 1 or back from -1. NULLs fill any gap.

    > SELECT array_insert(array('x', 'z'), 2, 'y'), array_insert(array('x'), -3, 'v')
    [x, y, z] | [v, null, x]
    """
    element_of("array_insert", arr)
    if not isinstance(pos.type, Integral) or pos.type == LONG:
        raise evaluation.wrong_argument_type("array_insert", "an INT as its position", pos.type.sql)
    arr, value = with_item("array_insert", arr, value, rules)
    return Call(inserted, (arr, pos, value), arr.type, options=(INSERTS_BEFORE_LAST.read(rules.conf),))


@on_vectors("slice", fallible=True)
def sliced(call: Call, length: int, arrays: Vector, starts: Vector, counts: Vector) -> Vector:
    spans, start, count = Spans.of(arrays, call.type), integers(starts), integers(counts)
    valid = both(spans.valid, both(validity(starts), validity(counts)))
    present = np.True_ if valid is None else valid
    if (present & (start == 0)).any():
        raise nested.invalid_slice("start", 0)
    if (negative := present & (count < 0)).any():
        raise nested.invalid_slice("length", count[negative.argmax()])
    skipped = np.where(start < 0, start + spans.lengths, start - 1)
    lengths = np.maximum(np.minimum(count, spans.lengths - skipped), 0) * (present & (skipped >= 0))
    return Spans(spans.starts + skipped, lengths, valid, spans.elements).lists().vector(call.type)


@function("slice")
def slice_(rules: Rules, x: Expr, start: Expr, length: Expr) -> Expr:
    """At most `length` elements from `start`, which counts from 1 or back from -1.

    > SELECT slice(array(5, 6, 7, 8), 2, 2), slice(array(5, 6, 7, 8), -1, 9)
    [6, 7] | [8]
    """
    x = an_array("slice", x, rules)
    return Call(sliced, (x, *[implicitly("slice", number, INT, rules) for number in (start, length)]), x.type)


@on_vectors("reverse")
def backwards(call: Call, length: int, arrays: Vector) -> Vector:
    return Spans.of(arrays, call.type).reversed().vector(call.type)


def reverse_array(col: Expr) -> Expr:
    return Call(backwards, (col,), col.type)


@on_vectors("flatten", nullable=True)
def flattened(call: Call, length: int, arrays: Vector) -> Vector:
    [outer] = lists_of(call, arrays)
    inner = Lists.of(outer.elements, call.type)
    whole = None if inner.valid is None else outer.count(~inner.valid) == 0
    return Lists(inner.offsets[outer.offsets], inner.elements, outer.valid).null_unless(whole).vector(call.type)


@function("flatten")
def flatten(rules: Rules, col: Expr) -> Expr:
    """The elements of an array of arrays, as one array; NULL if any of those is.

    > SELECT flatten(array(array(1), array(), array(2, 3)))
    [1, 2, 3]
    """
    if not isinstance(inner := element_of("flatten", col), Array):
        raise evaluation.wrong_argument_type("flatten", "an ARRAY of ARRAYs", col.type.sql)
    return Call(flattened, (col,), inner)


@on_vectors("arrays_zip")
def zipped(call: Call, length: int, *arrays: Vector) -> Vector:
    sides, struct = (
        [Spans.of(vector, arg.type) for vector, arg in zip(arrays, call.args, strict=True)],
        element_type(call.type),
    )
    valid = None
    for side in sides:
        valid = both(valid, side.valid)
    longest = np.max([side.lengths for side in sides], axis=0)
    offsets = offsets_of(longest if valid is None else longest * valid)
    members = [
        picked(
            side.elements,
            type,
            at := counted(side.starts, offsets),
            at < counted(side.starts + side.lengths, offsets, 0),
        )
        for side, type in zip(sides, parts_of(struct), strict=True)
    ]
    return Lists(offsets, struct_of(members, int(offsets[-1]), None, struct), valid).vector(call.type)


def zip_arrays(names: list[str], arrays: list[Expr]) -> Expr:
    type = Array(Struct(tuple(Field(name, element_type(col.type)) for name, col in zip(names, arrays, strict=True))))
    return Call(zipped, tuple(arrays), type) if arrays else Literal((), type)


@function("arrays_zip")
def arrays_zip(rules: Rules, *cols: Expr) -> Expr:
    """An array whose nth struct has each array's nth element, or NULL. Fields are named after columns, or 0, 1...

    > SELECT arrays_zip(array('x', 'y'), array(true))
    [{x, true}, {y, null}]
    """
    names = [name_of(col) or str(position) for position, col in enumerate(cols)]
    return zip_arrays(names, [an_array("arrays_zip", col, rules) for col in cols])


@on_vectors("array_join")
def joined_texts(call: Call, length: int, arrays: Vector, separators: Vector, fillers: Vector | None = None) -> Vector:
    texts = joined_lists(lists_of(call, arrays)[0], separators, fillers)
    return null_unless(texts, both(validity(separators), None if fillers is None else validity(fillers)))


@function("array_join")
def array_join(rules: Rules, col: Expr, delimiter: Expr, null_replacement: Expr | None = None) -> Expr:
    """The elements as one string. NULLs are left out, unless there is a replacement for them.

    > SELECT array_join(array('x', NULL, 'z'), '/'), array_join(array(1, NULL), '+', '0')
    x/z | 1+0
    """
    texts = [exactly("array_join", text, STRING, rules) for text in (delimiter, null_replacement) if text]
    return Call(joined_texts, (implicitly("array_join", col, Array(STRING), rules), *texts), STRING)
