"""A column: an expression that is bound only when a DataFrame is given it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.errors import api as errors
from sqlrdd.errors import frames
from sqlrdd.sql.arguments import checked_text, flattened
from sqlrdd.sql.objects import literal
from sqlrdd.sql.syntax import AllOf, ChangedField, Described, Outer, column_text, name_parts, reference, spread
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression

if TYPE_CHECKING:
    from sqlrdd.sql.types import DataType
    from sqlrdd.sql.window import WindowSpec

type ColumnOrName = Column | str

_NUMPY_TYPES = {
    "int8": types.BYTE,
    "int16": types.SHORT,
    "int32": types.INT,
    "int64": types.LONG,
    "float32": types.FLOAT,
    "float64": types.DOUBLE,
}


def value_or_column(value: Any) -> Expression:
    """A str is text."""
    if isinstance(value, Column):
        return value._expr
    if isinstance(value, Enum):
        return value_or_column(value.value)
    if isinstance(value, list | tuple):
        return syntax.Function("array", tuple(map(value_or_column, value)))
    if isinstance(value, np.generic) and value.dtype.name in _NUMPY_TYPES:
        return syntax.Constant(value.item(), _NUMPY_TYPES[value.dtype.name])
    if isinstance(value, np.ndarray):
        return value_or_column(list(value))
    held = literal(value, "a literal")
    return syntax.Constant(held.value, held.type)


def named_or_column(value: object, parameter: str = "col") -> Expression:
    """A str is a name."""
    if isinstance(value, Column):
        return value._expr
    if not isinstance(value, str):
        raise errors.wrong_type(parameter, value, "a Column or a str")
    return reference(value)


def only_column(value: object, parameter: str) -> Expression:
    if not isinstance(value, Column):
        raise errors.wrong_type(parameter, value, "a Column")
    return value._expr


def ordering(node: Expression) -> syntax.Ordering:
    return node if isinstance(node, syntax.Ordering) else syntax.Ordering(node)


def call(name: str, *args: Any, **clauses: Any) -> Column:
    """An argument is a Column, a syntax node or a value."""
    nodes = [arg if isinstance(arg, Expression) else value_or_column(arg) for arg in args]
    if name == "count" and not clauses and len(nodes) == 1 and isinstance(nodes[0], AllOf):
        nodes = [syntax.Star()]
    return Column(syntax.Function(name, spread(nodes), **clauses))


def _binary(name: str, reflected: bool = False) -> Callable[[Column, Any], Column]:
    def operator(self: Column, other: Any) -> Column:
        return call(name, other, self) if reflected else call(name, self, other)

    return operator


def _unary(name: str) -> Callable[[Column], Column]:
    return lambda self: call(name, self)


def _sorted(descending: bool, nulls_first: bool) -> Callable[[Column], Column]:
    return lambda self: Column(syntax.Ordering(ordering(self._expr).child, descending, nulls_first))


class Column:
    """Made by `functions.col`, `df.name` and their like. Operators and methods give new columns."""

    def __init__(self, expr: Expression) -> None:
        self._expr = expr

    __add__, __radd__ = _binary("+"), _binary("+", reflected=True)
    __sub__, __rsub__ = _binary("-"), _binary("-", reflected=True)
    __mul__, __rmul__ = _binary("*"), _binary("*", reflected=True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", reflected=True)
    __mod__, __rmod__ = _binary("%"), _binary("%", reflected=True)
    __pow__, __rpow__ = _binary("power"), _binary("power", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __neg__, __invert__ = _unary("negative"), _unary("not")
    __array_ufunc__ = None  # So that a NumPy number on the left leaves the operator to the column.

    eqNullSafe = _binary("<=>")
    bitwiseAND, bitwiseOR, bitwiseXOR = _binary("&"), _binary("|"), _binary("^")
    contains, startswith, endswith = _binary("contains"), _binary("startswith"), _binary("endswith")
    like, ilike, rlike = _binary("like"), _binary("ilike"), _binary("rlike")
    isNull, isNotNull, isNaN = _unary("isnull"), _unary("isnotnull"), _unary("isnan")
    asc = asc_nulls_first = _sorted(descending=False, nulls_first=True)
    asc_nulls_last = _sorted(descending=False, nulls_first=False)
    desc = desc_nulls_last = _sorted(descending=True, nulls_first=False)
    desc_nulls_first = _sorted(descending=True, nulls_first=True)

    def __eq__(self, other: object) -> Column:  # type: ignore[override]
        return call("=", self, other)

    def __ne__(self, other: object) -> Column:  # type: ignore[override]
        return call("!=", self, other)

    def __and__(self, other: Any) -> Column:
        return Column(syntax.And((self._expr, value_or_column(other))))

    def __or__(self, other: Any) -> Column:
        return Column(syntax.Or((self._expr, value_or_column(other))))

    __rand__, __ror__ = __and__, __or__

    def between(self, lowerBound: Any, upperBound: Any) -> Column:
        return call(">=", self, lowerBound) & call("<=", self, upperBound)

    def isin(self, *cols: Any) -> Column:
        """Whether it is among some values, or among the rows of a DataFrame."""
        from sqlrdd.sql.frame import Frame

        if len(cols) == 1 and isinstance(cols[0], Frame):
            return Column(syntax.InQuery(self._expr, cols[0]._source))
        items = tuple(map(value_or_column, flattened(cols)))
        return Column(syntax.InList(self._expr, items) if items else syntax.And((self.isNull()._expr, _FALSE)))

    def substr(self, startPos: int | Column, length: int | Column) -> Column:
        return call("substr", self, startPos, length)

    def getItem(self, key: Any) -> Column:
        return Column(syntax.Subscript(self._expr, value_or_column(key)))

    def getField(self, name: Any) -> Column:
        return self.getItem(name)

    def __getitem__(self, key: Any) -> Column:
        """A slice is `substr`: its second number is a length."""
        if not isinstance(key, slice):
            return self.getItem(key)
        if key.step is not None:
            raise frames.invalid_value("step", key.step, "left out")
        return self.substr(key.start, key.stop)

    def __getattr__(self, name: str) -> Column:
        if name.startswith("__") or name == "_expr":
            raise errors.no_attribute("Column", name)
        return self.getItem(name)

    def withField(self, fieldName: str, col: Column) -> Column:
        return Column(
            ChangedField(self._expr, name_parts(checked_text("fieldName", fieldName)), only_column(col, "col"))
        )

    def dropFields(self, *fieldNames: str) -> Column:
        struct = self._expr
        for name in fieldNames:
            struct = ChangedField(struct, name_parts(checked_text("fieldNames", name)))
        return Column(struct)

    def alias(self, *alias: str, metadata: dict[str, Any] | None = None) -> Column:
        """Several names are for a generator's columns."""
        names = tuple([checked_text("alias", name) for name in alias])
        child = self._expr.child if isinstance(self._expr, syntax.Named) else self._expr
        if len(names) == 1:
            return Column(
                Described(child, names[0], json.dumps(metadata)) if metadata else syntax.Named(child, names[0])
            )
        if metadata or not names:
            raise frames.invalid_value("alias", alias, "one name")
        return Column(syntax.MultiNamed(child, names))

    name = alias

    def cast(self, dataType: DataType | str) -> Column:
        return Column(syntax.Cast(self._expr, _cast_type(dataType)))

    astype = cast

    def try_cast(self, dataType: DataType | str) -> Column:
        return Column(syntax.Cast(self._expr, _cast_type(dataType), tolerant=True))

    def when(self, condition: Column, value: Any) -> Column:
        case, branch = self._open_case("when"), (only_column(condition, "condition"), value_or_column(value))
        return Column(case.replace(branches=(*case.branches, branch)))

    def otherwise(self, value: Any) -> Column:
        return Column(self._open_case("otherwise").replace(otherwise=value_or_column(value)))

    def _open_case(self, method: str) -> syntax.Case:
        if not isinstance(self._expr, syntax.Case) or self._expr.otherwise or self._expr.subject:
            raise frames.not_a_case(method)
        return self._expr

    def over(self, window: WindowSpec) -> Column:
        from sqlrdd.sql.window import WindowSpec

        if not isinstance(window, WindowSpec):
            raise errors.wrong_type("window", window, "a WindowSpec")
        if over := getattr(self._expr, "over", None):
            return Column(over(window._window))
        if not isinstance(self._expr, syntax.Function):
            raise frames.not_over_a_function(column_text(self._expr))
        return Column(syntax.Over(self._expr, window._window))

    def transform(self, f: Callable[[Column], Column]) -> Column:
        return f(self)

    def outer(self) -> Column:
        """In a subquery, marks a column that may be the enclosing query's."""
        return Column(Outer(self._expr))

    def __bool__(self) -> bool:
        raise frames.column_as_bool()

    def __contains__(self, item: object) -> bool:
        raise frames.column_as_container()

    def __iter__(self) -> Iterator[Any]:
        raise frames.column_not_iterable()

    def __repr__(self) -> str:
        return f"Column<'{column_text(self._expr)}'>"


_FALSE = syntax.Constant(False, types.BOOLEAN)


def _cast_type(given: object) -> types.DataType:
    from sqlrdd.catalog.schema_json import type_from_json
    from sqlrdd.parser.statements import parse_type
    from sqlrdd.sql.types import DataType

    if isinstance(given, DataType):
        return type_from_json(given.jsonValue())
    if not isinstance(given, str):
        raise errors.wrong_type("dataType", given, "a DataType or a str")
    return parse_type(given)
