"""The methods of DataFrame that turn columns into rows, or fit them to a schema."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Self

from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Context, Entry, Relation, Scope
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.functions import rules_of
from sqlrdd.catalog.schema_json import fields_from_json
from sqlrdd.datatypes import STRING, Nested
from sqlrdd.errors import api as errors
from sqlrdd.errors import frames
from sqlrdd.plan.expressions import Attribute, Literal, reads_of
from sqlrdd.plan.nodes import Values
from sqlrdd.settings.frames import MOST_TRANSPOSED_ROWS
from sqlrdd.sql.arguments import checked_text, flattened
from sqlrdd.sql.arranging import Arranging
from sqlrdd.sql.column import Column, named_or_column
from sqlrdd.sql.conforming import conformed
from sqlrdd.sql.frame import given
from sqlrdd.sql.selecting import Selecting
from sqlrdd.sql.syntax import Given, spread
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax import queries
from sqlrdd.syntax.base import Expression

if TYPE_CHECKING:
    from sqlrdd.sql.types import StructType


class Reshaping(Selecting, Arranging):
    def to(self, schema: StructType) -> Self:
        """The schema's columns and fields, found by name and cast. One that is missing is NULL."""
        from sqlrdd.sql.types import StructType

        if not isinstance(schema, StructType):
            raise errors.wrong_type("schema", schema, "a StructType")

        def step(source: Relation, context: Context) -> Relation:
            binder = ExpressionBinder(context, Scope(), "SELECT")
            plan, scope = conformed(source, fields_from_json(schema.jsonValue()), binder, casting=True)
            pairs = zip(scope.entries, schema.fields, strict=True)
            return Relation(
                plan, Scope(e._replace(metadata=json.dumps(f.metadata)) if f.metadata else e for e, f in pairs)
            )

        return self._step(step)

    def unpivot(self, ids: Any, values: Any, variableColumnName: str, valueColumnName: str) -> Self:
        """A row for each of `values`; if that is None, for each column that `ids` do not read."""
        if ids is None:
            raise errors.wrong_type("ids", ids, "columns, or an empty list")
        keys = spread(map(named_or_column, flattened([ids])))
        label, name = (
            checked_text("variableColumnName", variableColumnName),
            checked_text("valueColumnName", valueColumnName),
        )

        def step(source: Relation, context: Context) -> Relation:
            items = (
                _unread(keys, source, context) if values is None else spread(map(named_or_column, flattened([values])))
            )
            count = len(context.relation(queries.Select(keys, given(source))).scope.columns)
            plan, scope = context.relation(queries.Select((*keys, *items), given(source)))
            if not (columns := scope.columns[count:]):
                raise frames.nothing_to_unpivot()
            groups = tuple(
                [queries.ColumnGroup((syntax.Column((c.name,), origin=(0, c.id)),), c.name) for c in columns]
            )
            # Each is found by its own id, even if it repeats another.
            entries = [*scope.entries[:count], *map(Entry, columns)]
            return context.relation(
                queries.Unpivot(given(Relation(plan, Scope(entries))), (name,), label, groups, True)
            )

        return self._step(step)

    melt = unpivot

    def transpose(self, indexColumn: Column | str | None = None) -> Self:
        """A row for each other column, and a column for each value of the index. The rows are read now."""
        index = self._column_at(0) if indexColumn is None else Column(named_or_column(indexColumn, "indexColumn"))
        [key], most = self.select(index)._entries, MOST_TRANSPOSED_ROWS.read(self._engine.conf)
        others = [entry.attribute for entry in self._entries if entry.key != key.key]
        types = dict.fromkeys([column.type for column in others])
        type = common_type(types, rules_of(self._engine.conf), reading_text=False) if types else STRING
        if not type or isinstance(key.attribute.type, Nested):
            fault = "TRANSPOSE_INVALID_INDEX_COLUMN" if type else "TRANSPOSE_NO_LEAST_COMMON_TYPE"
            raise frames.no_common_type(fault, [each.sql for each in ([key.attribute.type] if type else types)])
        cells = [Column(syntax.Cast(Given(column), type)) for column in others]
        rows = (
            self.filter(index.isNotNull()).sort(index).limit(most + 1).select(index.cast("string"), *cells)._constants()
        )
        if len(rows) > most:
            raise frames.too_many_values("The index to transpose", most, MOST_TRANSPOSED_ROWS.key)
        output = Attribute.new("key", STRING, nullable=False), *[Attribute.new(row[0].value, type) for row in rows]
        lines = [
            (Literal(c.name, STRING), *[Literal(row[at].value, type) for row in rows]) for at, c in enumerate(others, 1)
        ]
        return self._derive(lambda _: Relation.of(Values(tuple(lines), output)))


def _unread(keys: tuple[Expression, ...], source: Relation, context: Context) -> tuple[Expression, ...]:
    read = reads_of(ExpressionBinder(context, source.scope, "UNPIVOT").expanded(keys))
    return tuple([Given(column) for column in source.scope.columns if column.id not in read])
