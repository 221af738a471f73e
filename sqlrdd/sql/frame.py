"""What every part of DataFrame stands on: a bound relation, and the way to take one step from it.

A method binds only its own step, on the relation so far. So a mistake is raised by the call that made it, and a chain
of calls never binds anything twice.
"""

from __future__ import annotations

import itertools
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from sqlrdd.binder.queries import bind_statement
from sqlrdd.binder.scope import Context, Entry, Relation, Scope
from sqlrdd.catalog.schema_json import fields_to_json
from sqlrdd.datatypes import Field
from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.printing import held_values
from sqlrdd.errors import api as errors
from sqlrdd.errors import frames
from sqlrdd.plan.nodes import ONE_ROW, Plan
from sqlrdd.plan.subqueries import renewed
from sqlrdd.sql.column import Column, named_or_column
from sqlrdd.sql.syntax import AllOf, name_parts, spread
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.queries import Bound, Prepared, Select

if TYPE_CHECKING:
    from sqlrdd.sql.session import SparkSession
    from sqlrdd.sql.types import StructType

Recipe = Callable[[Context], Relation]

_STACK_FRAMES = 20_000
"""Plans are walked recursively, and a long chain of calls makes a deep one."""

_numbers = itertools.count(1)


class Lineage(NamedTuple):
    """Which DataFrames one was made of, without keeping them alive."""

    number: int
    parents: tuple[Lineage, ...] = ()

    def numbers(self) -> frozenset[int]:
        found, pending = set[int](), [self]
        while pending:
            if (lineage := pending.pop()).number not in found:
                found.add(lineage.number)
                pending += lineage.parents
        return frozenset(found)


def copy_of(relation: Relation) -> Relation:
    """With new ids, so that it can stand in one plan with the original. `df["a"]` still finds its columns."""
    plan = renewed(relation.plan)
    ids = {old.id: new.id for old, new in zip(relation.plan.output, plan.output, strict=True)}
    return Relation(plan, Scope(e.moved(e.attribute.replace(id=ids[e.attribute.id])) for e in relation.scope.entries))


def given(relation: Relation) -> Query:
    return Prepared(lambda context: relation)


class Frame:
    _lost: tuple[Entry, ...] = ()
    """Columns that earlier steps dropped, the latest first. As in Spark, a filter or a sort can still read them."""
    _summary: Select | None = None
    """If it is straight from `agg`, that query: a filter or a sort can repeat its aggregates."""
    _waiting: tuple[Recipe, Exception] | None = None
    """If it reads an outer query, how to bind it inside one, and what to raise outside."""
    _is_finished = True
    """Whether its plan was bound as one query."""

    def __init__(self, session: SparkSession, plan: Plan, metadata: Sequence[Mapping[str, Any] | None] = ()) -> None:
        """`metadata` is that of each column's StructField."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_FRAMES))
        self.sparkSession, self._engine, self._lineage = session, session._engine, Lineage(next(_numbers))
        pairs = itertools.zip_longest(plan.output, metadata)
        entries = [Entry(column, metadata=json.dumps(facts) if facts else "") for column, facts in pairs]
        self._bound = Relation(plan, Scope(entries))

    @classmethod
    def _of(cls, session: SparkSession, query: Query) -> Self:
        """Unlike a plan, a query says which table each column is of."""
        frame = cls(session, ONE_ROW)._then(query)
        frame._is_finished = not frame._engine.names.padded
        return frame

    @property
    def _relation(self) -> Relation:
        if self._waiting:
            raise self._waiting[1]
        return self._bound

    def _relation_in(self, context: Context) -> Relation:
        if self._waiting:
            return self._waiting[0](context)
        return copy_of(self._bound) if context.outer else self._bound

    @property
    def _source(self) -> Query:
        return Prepared(self._relation_in)

    @property
    def _plan(self) -> Plan:
        """To run now: all of its steps agree on the present time."""
        plan = self._relation.exact()
        return plan if self._is_finished else self._engine.execute(Bound(plan))

    def _derive(self, recipe: Recipe, *others: Frame) -> Self:
        frame, engine = object.__new__(type(self)), self._engine
        frame.sparkSession, frame._engine, frame._is_finished = self.sparkSession, engine, False
        frame._lineage = Lineage(next(_numbers), tuple([parent._lineage for parent in (self, *others)]))
        try:
            with own_errors():
                frame._bound = bind_statement(recipe, engine.names, engine.conf)
        except frames.OuterQueryNeeded as error:
            frame._waiting = recipe, error
        return frame

    def _then(self, query: Query) -> Self:
        """`query` reads `self._source`."""
        return self._derive(lambda context: context.relation(query))

    def _step(self, step: Callable[[Relation, Context], Relation]) -> Self:
        return self._derive(lambda context: step(self._relation_in(context), context))

    def _after(self, source: Frame, dropping: bool = False) -> Self:
        """Marks this as having the rows of `source`, so that the columns it has lost are within reach."""
        self._lost = source._lost
        if dropping and not self._waiting and not source._waiting:
            kept = {entry.key for entry in self._bound.scope.entries}
            self._lost = (*[entry for entry in source._bound.scope.entries if entry.key not in kept], *source._lost)
        return self

    @property
    def _entries(self) -> list[Entry]:
        return self._relation.scope.visible

    @property
    def _fields(self) -> list[Field]:
        return [Field(column.name, column.type, column.nullable) for column in self._relation.scope.columns]

    @cached_property
    def schema(self) -> StructType:
        from sqlrdd.sql.types import StructType

        schema = StructType.fromJson(fields_to_json(self._fields, {}))
        for field, entry in zip(schema.fields, self._entries, strict=True):
            field.metadata = json.loads(entry.metadata or "{}")
        return schema

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._relation.scope.columns]

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(column.name, str(column.type)) for column in self._relation.scope.columns]

    def _pinned(self, entry: Entry) -> syntax.Column:
        return syntax.Column((entry.attribute.name,), origin=(self._lineage.number, entry.key))

    def _entry(self, name: str) -> Entry:
        """The column with exactly that name, or else the one that it spells."""
        scope = self._relation.scope
        found = scope.find((name,), None) or scope.find(name_parts(name), None)
        if not found or found[1]:
            raise scope.unresolved(name_parts(name), None)
        return found[0]

    def _column(self, name: str) -> Column:
        if name == "*":
            return Column(AllOf(tuple(map(self._pinned, self._entries))))
        scope, parts = self._relation.scope, name_parts(name)
        if not (found := scope.find(parts, None)):
            raise scope.unresolved(parts, None)
        return Column(self._pinned(found[0]).replace(name=parts[-len(found[1]) - 1 :]))

    def _column_at(self, position: int) -> Column:
        if not -len(self._entries) <= position < len(self._entries):
            raise frames.position_out_of_range(position, len(self._entries))
        return Column(self._pinned(self._entries[position]))

    def _keys(self, cols: Iterable[Any]) -> tuple[Expression, ...]:
        """Where a number is a position, from 1."""
        nodes = []
        for key in cols:
            if type(key) is int and key < 1:
                raise frames.position_out_of_range(key, len(self._entries))
            nodes.append(named_or_column(self._column_at(key - 1) if type(key) is int else key, "cols"))
        return spread(nodes)

    def _other(self, other: object) -> Frame:
        if not isinstance(other, Frame):
            raise errors.wrong_type("other", other, "a DataFrame")
        return other

    def _constants(self) -> list[tuple[syntax.Constant, ...]]:
        """Its rows, with each value exactly as the engine has it."""
        table, columns = self._engine.to_arrow(self._plan), self._relation.scope.columns
        pairs = zip(table.columns, columns, strict=True)
        values = [[syntax.Constant(value, c.type) for value in held_values(array, c.type)] for array, c in pairs]
        return list(zip(*values, strict=True))
