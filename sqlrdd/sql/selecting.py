"""The methods of DataFrame that choose, add and rename columns."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from math import isqrt
from typing import Any, Self

from sqlrdd.binder.scope import Context, Entry, Relation, Scope
from sqlrdd.binder.selects import bind_select
from sqlrdd.engine.names import require_distinct
from sqlrdd.errors import api as errors
from sqlrdd.errors import frames
from sqlrdd.parser.statements import parse_expression
from sqlrdd.plan.expressions import Alias, passed, reads_of
from sqlrdd.plan.nodes import Plan, Project
from sqlrdd.plan.subqueries import Subquery
from sqlrdd.sql.arguments import checked_text, flattened
from sqlrdd.sql.column import Column, named_or_column, only_column
from sqlrdd.sql.frame import Frame
from sqlrdd.sql.syntax import Described, column_text, name_parts, spread
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.queries import Aliased, Select

_WIDE = 100
_ONE_ROW_AT_A_TIME = "withColumn or a sort"


class Selecting(Frame):
    def select(self, *cols: Any) -> Self:
        return self._select(spread([named_or_column(col) for col in flattened(cols)]))

    def selectExpr(self, *expr: str | list[str]) -> Self:
        return self._select(tuple([parse_expression(checked_text("expr", text)) for text in flattened(expr)]))

    def _select(self, items: tuple[Expression, ...]) -> Self:
        return self._step(partial(selected, Select(items)))._after(self, dropping=True)

    def withColumn(self, colName: str, col: Column) -> Self:
        return self.withColumns({colName: col})

    def withColumns(self, colsMap: Mapping[str, Column]) -> Self:
        """A column takes the place of any that has its name. The others come last."""
        if not isinstance(colsMap, Mapping):
            raise errors.wrong_type("colsMap", colsMap, "a dict")
        items = [
            syntax.Named(_without_order(only_column(col, "col")), checked_text("colName", name))
            for name, col in colsMap.items()
        ]
        require_distinct(colsMap)
        frame = self._step(partial(_with_columns, items))
        grew = frame._waiting or len(frame._bound.scope.entries) == len(self._bound.scope.entries) + len(items)
        return frame._after(self, dropping=not grew)

    def withColumnRenamed(self, existing: str, new: str) -> Self:
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> Self:
        """One after another. A name that no column has is passed over."""
        if not isinstance(colsMap, Mapping):
            raise errors.wrong_type("colsMap", colsMap, "a dict")
        changes = [(checked_text("existing", old).lower(), checked_text("new", new)) for old, new in colsMap.items()]

        def rename(entry: Entry) -> Entry:
            for old, new in changes:
                entry = _renamed(entry, new) if entry.attribute.name.lower() == old and not entry.hidden else entry
            return entry

        return self._rescoped(lambda scope: list(map(rename, scope.entries)))

    def toDF(self, *cols: str) -> Self:
        names = [checked_text("cols", name) for name in cols]

        def renamed(scope: Scope) -> list[Entry]:
            if len(names) != len(scope.visible):
                raise frames.wrong_name_count(len(names), len(scope.visible))
            return list(map(_renamed, scope.visible, names))

        return self._rescoped(renamed)

    def withMetadata(self, columnName: str, metadata: dict[str, Any]) -> Self:
        if not isinstance(metadata, dict):
            raise errors.wrong_type("metadata", metadata, "a dict")
        key, text = self._entry(checked_text("columnName", columnName)).key, json.dumps(metadata)
        return self._rescoped(lambda scope: [e._replace(metadata=text) if e.key == key else e for e in scope.entries])

    def drop(self, *cols: Column | str) -> Self:
        """A str drops every column that is called exactly that. What is not there is passed over."""
        names = {col.lower() for col in cols if isinstance(col, str)}
        nodes = spread([named_or_column(col) for col in cols if not isinstance(col, str)])

        def kept(scope: Scope) -> list[Entry]:
            # Of a column that both sides of a self-join have, Spark drops the left one.
            columns = [
                node.replace(origin=node.origin and (0, node.origin[1]))
                for node in nodes
                if isinstance(node, syntax.Column)
            ]
            dropped = [found[0] for found in map(scope.locate, columns) if found and not found[1]]
            return [e for e in scope.entries if e.attribute.name.lower() not in names and e not in dropped]

        return self._rescoped(kept)

    def _rescoped(self, change: Callable[[Scope], list[Entry]]) -> Self:
        """Names are the scope's, so the plan stays as it is."""
        frame = self._step(lambda source, _: Relation(source.plan, Scope(_marking_repeats(change(source.scope)))))
        return frame._after(self, dropping=True)

    def alias(self, alias: str) -> Self:
        return self._then(Aliased(self._source, checked_text("alias", alias)))

    def colRegex(self, colName: str) -> Column:
        """The columns whose names match a pattern between backquotes."""
        if found := re.fullmatch(r"(?:`?([^`]+)`?\.)?`(.+)`", checked_text("colName", colName), re.DOTALL):
            return Column(syntax.Star(name_parts(found[1]) if found[1] else (), pattern=found[2]))
        return self._column(colName)


def selected(select: Select, source: Relation, context: Context) -> Relation:
    for item in select.items:
        _without_order(item)
    relation = bind_select(select, source, context)
    if not (described := {item.name: item.metadata for item in select.items if isinstance(item, Described)}):
        return relation
    entries = [e._replace(metadata=described.get(e.attribute.name, e.metadata)) for e in relation.scope.entries]
    return Relation(relation.plan, Scope(entries))


def _without_order(node: Expression) -> Expression:
    if isinstance(node, syntax.Ordering):
        raise frames.misplaced_order(column_text(node))
    return node


def _renamed(entry: Entry, name: str) -> Entry:
    """It is another column to `df["a"]`, so it gets a key of its own."""
    return Entry(entry.attribute.replace(name=name), origin=entry.attribute.renewed().id, metadata=entry.metadata)


def _marking_repeats(entries: list[Entry]) -> list[Entry]:
    """If the first of two equal columns has gone, the second no longer repeats it."""
    if not any(entry.repeats for entry in entries):
        return entries
    first = {(entry.key, entry.attribute.name.lower()): at for at, entry in reversed(list(enumerate(entries)))}
    return [
        e._replace(repeats=False) if first[e.key, e.attribute.name.lower()] == at else e for at, e in enumerate(entries)
    ]


def _with_columns(items: Sequence[syntax.Named], source: Relation, context: Context) -> Relation:
    plan, old, new = extended(items, source, context)
    replacing = {}
    for entry, item in zip(new, items, strict=True):
        metadata = item.child.metadata if isinstance(item.child, Described) else ""
        replacing[item.name.lower()] = entry._replace(metadata=metadata)
    if old is source.scope.entries and not any(map(source.scope.has, replacing)):
        return Relation(plan, source.scope.extended(list(replacing.values())))
    entries = [entry if entry.hidden else replacing.get(entry.attribute.name.lower(), entry) for entry in old]
    taken = {entry.attribute.name.lower() for entry in old if not entry.hidden}
    return Relation(plan, Scope([*entries, *[entry for name, entry in replacing.items() if name not in taken]]))


def extended(
    items: Sequence[syntax.Named], source: Relation, context: Context
) -> tuple[Plan, Sequence[Entry], Sequence[Entry]]:
    """A plan with the columns of `source` and of `items`, and the entries for each. Only `items` are bound."""
    project, added = bind_select(Select(tuple(items)), source, context, clause=_ONE_ROW_AT_A_TIME)
    assert isinstance(project, Project)
    below = project.child
    if below is not source.plan and not source.scope.ids <= below.ids:  # A time window gave the columns new ids.
        plan, scope = bind_select(Select((syntax.Star(), *items)), source, context, clause=_ONE_ROW_AT_A_TIME)
        return plan, scope.entries[: -len(items)], scope.entries[-len(items) :]
    if isinstance(below, Project) and (columns := _inlined(project.columns, below)) is not None:
        return _widened(below, columns), source.scope.entries, added.entries
    live = passed([column for column in below.output if column.id in source.scope.ids])
    return Project(below, live + project.columns), source.scope.entries, added.entries


def _widened(project: Project, columns: tuple[Alias, ...]) -> Project:
    """What it derives from its columns is copied, and not derived again."""
    wider, added = Project(project.child, project.columns + columns), Project(project.child, columns)
    vars(wider).update(
        output=project.output + added.output,
        ids=project.ids | added.ids,
        definitions=project.definitions | added.definitions,
    )
    return wider


def _inlined(columns: tuple[Alias, ...], below: Project) -> tuple[Alias, ...] | None:
    """`columns` over the input of `below`, if that is less to plan than passing all of its columns on once more."""
    read = {id: below.definitions[id] for id in reads_of(columns) if id in below.definitions}
    largest = isqrt(len(below.columns)) if len(below.columns) > _WIDE else 1
    for expr in read.values():
        parts = list(islice(expr.walk(), largest + 1))
        if (
            len(parts) > largest
            or not expr.deterministic
            or expr.calls_python
            or any(isinstance(p, Subquery) for p in parts)
        ):
            return None
    return tuple([column.replace(child=column.child.substitute(read)) for column in columns])
