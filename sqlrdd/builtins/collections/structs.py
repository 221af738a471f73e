"""Making structs, and naming their fields."""

from __future__ import annotations

from sqlrdd.builtins.collections.parts import make_struct, unpacked
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import STRING, Struct
from sqlrdd.errors import nested
from sqlrdd.plan.expressions import Attribute, Call, Expr, Literal
from sqlrdd.plan.lambdas import Lambda, Transform


def position_of(type: Struct, name: str) -> int:
    """Of the field with that name, in any letter case."""
    names = [field.name for field in type.fields]
    found = [position for position, own in enumerate(names) if own.lower() == name.lower()]
    if len(found) != 1:
        raise nested.ambiguous_field(name) if found else nested.unknown_field(name, names)
    return found[0]


def name_of(expr: Expr) -> str | None:
    """The name of a column, of a struct's field, or of that field in each of an array's structs."""
    match expr:
        case Attribute(_, name):
            return name
        case Call(operation, [whole], options=[position]) if operation is unpacked and isinstance(whole.type, Struct):
            return str(whole.type.fields[position].name)
        case Transform(_, Lambda([parameter], Call(_, [whole]) as body)) if whole == parameter:
            return name_of(body)
    return None


@function("named_struct", constants=range(0, 1 << 16, 2))
def named_struct(rules: Rules, *cols: Expr) -> Expr:
    """A struct of the names and values, which alternate.

    > SELECT named_struct('city', 'Oslo', 'floor', 3).floor
    3
    """
    if len(cols) % 2:
        raise nested.unpaired_arguments("named_struct", len(cols))
    names = [name.value if isinstance(name, Literal) and name.type == STRING else None for name in cols[0::2]]
    if None in names:
        raise nested.invalid_field_name()
    return make_struct(list(map(str, names)), cols[1::2])


@function("struct")
def struct(rules: Rules, *cols: Expr) -> Expr:
    """A struct of the arguments. A field is named after its column or alias, or else col1, col2 and so on.

    > SELECT struct('Oslo', 3), struct('Oslo', 3).col2
    {Oslo, 3} | 3
    """
    names = [name_of(col) or f"col{number}" for number, col in enumerate(cols, 1)]
    return make_struct(names, cols)
