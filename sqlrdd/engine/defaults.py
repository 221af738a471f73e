"""Columns' default values, and the word DEFAULT in an INSERT."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.binder.assignments import bind_constant
from sqlrdd.catalog.records import Column
from sqlrdd.datatypes import NULL
from sqlrdd.engine.names import Names
from sqlrdd.engine.staging import stored
from sqlrdd.errors import ParseException, PySparkException, api
from sqlrdd.evaluator.constants import constant_value
from sqlrdd.parser.statements import parse_expression
from sqlrdd.plan.expressions import Literal
from sqlrdd.syntax import expressions, queries
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.commands import ColumnDefinition


def column_of(names: Names, definition: ColumnDefinition) -> Column:
    column = Column(definition.name, definition.declared, definition.comment, definition.default)
    return column._replace(backfill=default_of(names, column).value)


def default_of(names: Names, column: Column) -> Literal:
    """Worked out anew for each statement, since it may be `current_date()`."""
    if column.default is None:
        return Literal(None, column.field.type)
    fault = "NOT_CONSTANT"
    try:
        given = bind_constant(parse_expression(column.default), names, names.conf)
        fault = "DATA_TYPE"
        return Literal(constant_value(stored(given, column, names.conf)), column.field.type)
    except ParseException:
        raise
    except PySparkException as cause:
        raise api.invalid_default(fault, column.name, column.default, cause.message) from None


def with_defaults(names: Names, query: Query, targets: Sequence[Column]) -> Query:
    """`query`, with a value for each DEFAULT among its rows' or its SELECT's items."""

    def filled(items: tuple[Expression, ...]) -> tuple[Expression, ...]:
        if len(items) != len(targets) or not any(map(_is_default, items)):
            return items
        return tuple(value(column) if _is_default(item) else item for item, column in zip(items, targets, strict=True))

    def value(column: Column) -> Expression:
        default = default_of(names, column)
        return expressions.Constant(default.value, NULL if default.value is None else default.type)

    match query:
        case queries.Values(rows):
            return query.replace(rows=tuple(map(filled, rows)))
        case queries.Select(items):
            return query.replace(items=filled(items))
        case queries.With(body=body):
            return query.replace(body=with_defaults(names, body, targets))
        case queries.Aliased(child=child) | queries.Arrange(child=child) | queries.Limit(child=child):
            return query.replace(child=with_defaults(names, child, targets))
    return query


def _is_default(item: Expression) -> bool:
    if not isinstance(item, expressions.Column) or [part.lower() for part in item.name] != ["default"]:
        return False
    return not item.span or item.span.text[item.span.start] != "`"
