"""Functions that make rows. Each builds an array, and the plan has a row for each element."""

from __future__ import annotations

from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.collections.parts import entries_of, make_array, make_struct
from sqlrdd.builtins.forms import Generated
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import INT, NULL, Array, Map, Struct
from sqlrdd.errors import evaluation, nested
from sqlrdd.plan.expressions import Expr, Literal

_MOST_STACKED = 1 << 20


def _exploded(name: str, collection: Expr) -> Expr:
    numbered, outer = name.startswith("pos"), name.endswith("outer")
    position = ("pos",) * numbered
    if isinstance(collection.type, Map):
        return Generated(entries_of(collection), (*position, "key", "value"), numbered, True, outer)
    if not isinstance(collection.type, Array):
        raise evaluation.wrong_argument_type(name, "an ARRAY or a MAP", collection.type.sql)
    return Generated(collection, (*position, "col"), numbered, False, outer)


@function("explode")
def explode(rules: Rules, collection: Expr) -> Expr:
    """A row for each element of an array, as `col`, or each entry of a map, as `key` and `value`.

    > SELECT explode(array('x', 'y'))
    x
    y
    """
    return _exploded("explode", collection)


@function("explode_outer")
def explode_outer(rules: Rules, collection: Expr) -> Expr:
    """As `explode`, but an empty or NULL collection gives a row of NULLs.

    > SELECT explode_outer(map())
    NULL | NULL
    """
    return _exploded("explode_outer", collection)


@function("posexplode")
def posexplode(rules: Rules, collection: Expr) -> Expr:
    """As `explode`, with the position from 0 as a first column, `pos`.

    > SELECT posexplode(array('x', 'y'))
    0 | x
    1 | y
    """
    return _exploded("posexplode", collection)


@function("posexplode_outer")
def posexplode_outer(rules: Rules, collection: Expr) -> Expr:
    """As `posexplode`, but an empty or NULL collection gives a row of NULLs.

    > SELECT posexplode_outer(array())
    NULL | NULL
    """
    return _exploded("posexplode_outer", collection)


def _inlined(name: str, structs: Expr) -> Expr:
    match structs.type:
        case Array(Struct(fields)):
            return Generated(structs, tuple(field.name for field in fields), unpacked=True, outer=name != "inline")
    raise evaluation.wrong_argument_type(name, "an ARRAY of STRUCTs", structs.type.sql)


@function("inline")
def inline(rules: Rules, input: Expr) -> Expr:
    """A row for each struct of an array, with a column for each field.

    > SELECT inline(array(('tea', 2), ('cake', 3)))
    tea | 2
    cake | 3
    """
    return _inlined("inline", input)


@function("inline_outer")
def inline_outer(rules: Rules, input: Expr) -> Expr:
    """As `inline`, but an empty or NULL array gives a row of NULLs.

    > SELECT inline_outer(slice(array(('tea', 2)), 1, 0))
    NULL | NULL
    """
    return _inlined("inline_outer", input)


def rows_of(names: list[str], rows: list[list[Expr]]) -> Expr:
    structs = [make_struct(names, row) for row in rows]
    return Generated(make_array(structs, structs[0].type), tuple(names), unpacked=True)


@function("stack", constants=[0])
def stack(rules: Rules, n: Expr, col: Expr, *cols: Expr) -> Expr:
    """The values, laid out in `n` rows of the columns col0, col1 and so on. NULLs fill up the last ones.

    > SELECT stack(2, 'tea', 2, 'cake')
    tea | 2
    cake | NULL
    """
    if not isinstance(n, Literal) or n.type != INT or not 0 < (n.value or 0) <= _MOST_STACKED:
        raise nested.invalid_stack_height(_MOST_STACKED)
    values, width = [col, *cols], len(cols) // n.value + 1
    values += [Literal(None, NULL)] * (n.value * width - len(values))
    for column in range(width):
        types = list(dict.fromkeys(value.type for value in values[column::width] if value.type != NULL)) or [NULL]
        if len(types) > 1:
            raise nested.stacked_types_differ(column + 1, [type.sql for type in types])
        values[column::width] = [cast(value, types[0], rules) for value in values[column::width]]
    rows = [values[start : start + width] for start in range(0, len(values), width)]
    return rows_of([f"col{column}" for column in range(width)], rows)
