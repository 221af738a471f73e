"""The commands that create, redefine and cache views."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlrdd.catalog.records import Column, Kind, TableRecord, View
from sqlrdd.engine.definitions import checked_properties, unless
from sqlrdd.engine.lineage import columns_of
from sqlrdd.engine.names import GLOBAL_TEMP, Names, TemporaryView, require_distinct, scan_of, temporary_record
from sqlrdd.errors import api, storage
from sqlrdd.plan.nodes import External, Plan
from sqlrdd.settings.sql import TIME_ZONE
from sqlrdd.settings.warehouse import WAREHOUSE_DIR
from sqlrdd.syntax import commands, expressions, queries
from sqlrdd.syntax.base import Query
from sqlrdd.syntax.commands import Lifetime
from sqlrdd.warehouse import lifecycle
from sqlrdd.warehouse.formats import file_format, source_named
from sqlrdd.warehouse.path_tables import PathTable
from sqlrdd.warehouse.staged import new_id
from sqlrdd.warehouse.warehouse import checked_name

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session

_DATABASES = {Lifetime.SESSION: "", Lifetime.APPLICATION: GLOBAL_TEMP}


def create_view(session: Session, command: commands.CreateView) -> None:
    names, lasting = session.names, command.lifetime is Lifetime.LASTING
    old = names.find_stored(command.name) if lasting else None
    database, name = (
        names.table_name(command.name)
        if lasting
        else (_DATABASES[command.lifetime], names.temporary_name(command.name))
    )
    if old and command.if_not_exists:
        return
    if old and not command.replacing:
        raise storage.table_exists(old.qualified_name)
    if old and old.kind is not Kind.VIEW:
        raise api.table_is_not_a_view(old.qualified_name)
    properties = checked_properties(command.properties)
    blank = TableRecord(new_id(), database, name, Kind.VIEW, (), int(time.time()), comment=command.comment)
    view = defined(names, replace(blank, properties=properties), command)
    if not lasting:
        names.add_temporary(view, command.replacing)
        return
    checked_name(name)
    with unless(command.if_not_exists, "TABLE_OR_VIEW_ALREADY_EXISTS"):
        lifecycle.create_table(session.warehouse, view.record, None, old)


def defined(names: Names, record: TableRecord, command: commands.CreateView) -> TemporaryView:
    """`record`, with the command's query and columns."""
    lasting = command.lifetime is Lifetime.LASTING
    binding = replace(names, inside=frozenset([record.qualified_name]), used=set())
    plan = binding.bind(command.query)
    if lasting and binding.used:
        raise api.view_reads_temporary(record.qualified_name, min(binding.used).lstrip("."))
    columns = columns_of(plan)
    if command.columns:
        if len(command.columns) != len(columns):
            raise api.view_arity(record.name, len(command.columns), len(columns))
        pairs = zip(columns, command.columns, strict=True)
        columns = [Column(name, column.type, comment or column.comment) for column, (name, comment) in pairs]
    elif lasting and _has_unnamed(command.query) and (odd := [c.name for c in columns if not c.name.isidentifier()]):
        raise api.view_needs_alias(record.qualified_name, odd[0])
    require_distinct(column.name for column in columns)
    mode = command.schema_mode or ("COMPENSATION" if lasting else "BINDING")
    settings = {key: value for key, value in names.conf.items() if not lasting or _changes_meaning(key)}
    view = View(
        command.text,
        names.current_database,
        settings | {TIME_ZONE.key: TIME_ZONE.read(names.conf)},
        tuple(column.name for column in plan.output),
        "TYPE EVOLUTION" if mode == "EVOLUTION" and command.columns else mode,
    )
    return TemporaryView(replace(record, columns=tuple(columns), view=view), command.query, frozenset(binding.used))


def _changes_meaning(key: str) -> bool:
    return key.startswith("spark.sql.") and key != WAREHOUSE_DIR.key


def _has_unnamed(query: Query) -> bool:
    match query:
        case queries.Select(items):
            named = expressions.Named | expressions.Column | expressions.Star | expressions.Cast | expressions.Constant
            return not all(isinstance(item, named) for item in items)
        case queries.With(body=inner) | queries.Arrange(child=inner) | queries.Limit(child=inner):
            return _has_unnamed(inner)
        case queries.Union(inputs):
            return _has_unnamed(inputs[0])
    return False


def create_file_view(session: Session, command: commands.CreateFileView) -> None:
    format = file_format(source_named(command.using), dict(command.options), session.conf)
    format.check_options()
    require_distinct(column.name for column in command.columns)
    paths = [format.options["path"]] if "path" in format.options else []
    table = PathTable(paths, format, session.conf, [Column(c.name, c.type).field for c in command.columns])
    comments = {column.name: column.comment for column in command.columns}
    columns = [Column(column.name, column.type, comments.get(column.name)) for column in scan_of(table).output]
    record = temporary_record(_DATABASES[command.lifetime], session.names.temporary_name(command.name), columns)
    session.names.add_temporary(TemporaryView(record, table), command.replacing)


def cache(session: Session, command: commands.Cache) -> None:
    """Reading a table once leaves its columns in the column cache. Results are never cached, so none goes stale."""
    names = session.names
    if command.view:
        create_view(session, command.view)
    plan = names.bind(queries.TableName(command.table))
    view = names.temporary(command.table)
    if view and not _is_repeatable(plan):
        _freeze(session, view, plan)
    elif not command.lazy:
        session.query(plan).run_batches(lambda batches: sum(batch.length for batch in batches))
    names.cached.add(names.record(command.table).qualified_name)


def _is_repeatable(plan: Plan) -> bool:
    return all(expr.deterministic for node in plan.walk() for expr in node.expressions)


def _freeze(session: Session, view: TemporaryView, plan: Plan) -> None:
    """A view of rand() or uuid() is cached so that every query sees the same values."""
    rows = session.query(plan).to_rdd()
    rows.localCheckpoint()
    rows.count()
    frozen = External(view.record.name, lambda context: rows, plan.output)
    session.names.add_temporary(view._replace(source=frozen), replacing=True)


def uncache(session: Session, command: commands.Uncache) -> None:
    if not command.table:
        session.names.cached.clear()
        return
    with unless(command.if_exists, "TABLE_OR_VIEW_NOT_FOUND"):
        session.names.cached.discard(session.names.record(command.table).qualified_name)
