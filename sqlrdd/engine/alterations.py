"""ALTER, and the other commands that change a table without a query."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlrdd.binder.assignments import bind_constant
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.functions import rules_of
from sqlrdd.catalog.records import Database, Kind, TableRecord
from sqlrdd.datatypes import TIMESTAMP
from sqlrdd.engine import views
from sqlrdd.engine.defaults import column_of, default_of
from sqlrdd.engine.definitions import check_storable, checked_properties, laid_out
from sqlrdd.engine.names import Names, TemporaryView
from sqlrdd.engine.specs import folder_for, spec_of, whole_spec_of
from sqlrdd.errors import api, metastores, storage
from sqlrdd.evaluator.constants import constant_value
from sqlrdd.storage.filesystem import absolute
from sqlrdd.syntax import alterations as syntax
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import QualifiedName
from sqlrdd.syntax.commands import Lifetime
from sqlrdd.warehouse import changes, formats, history, lifecycle
from sqlrdd.warehouse.path_tables import log_folder
from sqlrdd.warehouse.tables import CatalogTable
from sqlrdd.warehouse.warehouse import checked_name

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session


def alter_database(session: Session, command: syntax.AlterDatabase) -> None:
    def altered(database: Database) -> Database:
        match command.change:
            case syntax.SetLocation(location):
                return database._replace(location=absolute(location, session.warehouse.folder))
            case change:
                comment, properties = _annotated(database.comment, database.properties, change)
                return database._replace(comment=comment, properties=properties)

    session.names.metastore.alter_database(session.names.database_name(command.name), altered)


def _annotated(
    comment: str | None, properties: Mapping[str, str], change: syntax.Change
) -> tuple[str | None, dict[str, str]]:
    """The comment is the property `comment` too."""
    both = {**properties, **({} if comment is None else {"comment": comment})}
    match change:
        case syntax.SetComment(comment):
            return comment, dict(properties)
        case syntax.SetProperties(given):
            both |= checked_properties(given)
        case syntax.UnsetProperties(keys):
            both = {key: value for key, value in both.items() if key not in keys}
    return both.pop("comment", None), both


def alter_table(session: Session, command: syntax.AlterTable) -> None:
    names, change = session.names, command.change
    record, temporary = names.record(command.name), names.temporary(command.name)
    if command.is_view and record.kind is not Kind.VIEW:
        raise api.table_is_not_a_view(record.qualified_name)
    if not command.is_view and record.kind is Kind.VIEW and not (temporary and isinstance(change, syntax.Rename)):
        raise api.view_is_not_a_table(record.name)
    if temporary:
        _alter_temporary(names, temporary, change)
        return
    match change:
        case syntax.Rename(name):
            if len(name) > 1 and names.table_name(name)[0] != record.database:
                raise api.renaming_across_databases(record.qualified_name)
            lifecycle.rename_table(session.warehouse, record, checked_name(name[-1].lower()))
        case syntax.SetLocation(location, ()):
            folder = absolute(location, names.metastore.database(record.database).location)
            lifecycle.move_table(session.warehouse, record, folder)
        case syntax.SetLocation() | syntax.AddPartitions() | syntax.DropPartitions() | syntax.RenamePartition():
            _alter_partitions(session, names.table(command.name), change)
        case _:
            redefine = _redefinition(names, record, change)

            def checked(now: TableRecord) -> TableRecord:
                if (changed := redefine(now)).kind is not Kind.VIEW:
                    check_storable(changed, names.conf)
                return changed

            names.metastore.alter_table(record, checked)


def _alter_temporary(names: Names, view: TemporaryView, change: syntax.Change) -> None:
    match change:
        case syntax.Rename(name):
            key = name[-1].lower() if view.record.database else names.temporary_name(name)
            names.add_temporary(view._replace(record=replace(view.record, name=key)), replacing=False)
            names.drop_temporary(view)
        case syntax.SetQuery(query, text):
            command = commands.CreateView((), Lifetime.SESSION, query, text)
            names.add_temporary(views.defined(names, view.record, command), replacing=True)
        case _:
            raise api.view_is_temporary(view.record.name)


def _redefinition(names: Names, table: TableRecord, change: syntax.Change) -> Callable[[TableRecord], TableRecord]:
    """Whatever reads other tables is done here, and not while the metastore is locked."""
    match change:
        case syntax.SetQuery(query, text):
            mode = table.view.schema_mode if table.view else None
            new = views.defined(names, table, commands.CreateView((), Lifetime.LASTING, query, text, schema_mode=mode))
            return lambda now: replace(now, columns=new.record.columns, view=new.record.view)
        case syntax.SetSchemaMode(mode):
            return lambda now: replace(now, view=now.view and now.view._replace(schema_mode=mode))
        case syntax.SetSerde(library, properties):
            if library and table.provider != formats.HIVE:
                raise api.needs_hive_table("SET SERDE", table.qualified_name)
            serde = formats.serde_named(formats.SERDES[table.serde].input_format, library) if library else table.serde
            return lambda now: replace(now, serde=serde, options={**now.options, **dict(properties)})
        case syntax.AddColumns(definitions):
            added = [column_of(names, definition)._replace(added=True) for definition in definitions]
            keys = [column.name for column in table.partition_columns]
            return lambda now: laid_out(now, [*now.columns, *added], keys, now.buckets)
        case syntax.AlterColumn():
            return lambda now: _with_column_changed(names, now, change)

    def annotated(now: TableRecord) -> TableRecord:
        comment, properties = _annotated(now.comment, now.properties, change)
        return replace(now, comment=comment, properties=properties)

    return annotated


def _with_column_changed(names: Names, table: TableRecord, change: syntax.AlterColumn) -> TableRecord:
    if not (old := table.column(change.name)):
        raise api.unknown_insert_column(table.qualified_name, change.name, [column.name for column in table.columns])
    if old.field in table.partition_columns:
        raise api.altering_partition_column(old.name)
    if change.type and str(change.type).lower() != str(old.type).lower():
        raise api.changing_column_type(old.name, old.type.sql, change.type.sql)
    new = old if change.comment is None else old._replace(comment=change.comment)
    if change.default is not None:
        default_of(names, new := new._replace(default=change.default or None))
    return replace(table, columns=tuple(new if column is old else column for column in table.columns))


def _alter_partitions(session: Session, table: CatalogTable, change: syntax.Change) -> None:
    names, warehouse, root = session.names, session.warehouse, table.record.location
    if table.record.unregistered:
        raise metastores.partitions_not_registered(table.name)
    match change:
        case syntax.AddPartitions(partitions, if_not_exists):
            folders = [folder_for(table, whole_spec_of(names, table, clause), names.conf) for clause, _ in partitions]
            places = [None if place is None else absolute(place, root) for _, place in partitions]
            changes.add_partitions(warehouse, table, dict(zip(folders, places, strict=True)), if_not_exists)
        case syntax.DropPartitions(clauses, if_exists, purge):
            specs = [spec_of(names, table, clause) for clause in clauses]
            changes.drop_partitions(warehouse, table, specs, if_exists, purge)
        case syntax.RenamePartition():
            old, new = whole_spec_of(names, table, change.old), whole_spec_of(names, table, change.new)
            changes.rename_partition(warehouse, table, old, new, folder_for(table, new, names.conf))
        case syntax.SetLocation(location, clause):
            changes.move_partition(warehouse, table, whole_spec_of(names, table, clause), absolute(location, root))


def truncate(session: Session, command: commands.Truncate) -> None:
    if not (table := session.names.table(command.table)).record.managed:
        raise api.truncating_external(table.name)
    changes.truncate(session.warehouse, table, spec_of(session.names, table, command.partition))


def repair(session: Session, command: commands.RepairTable) -> None:
    if not (table := session.names.table(command.table)).partition_columns:
        raise api.no_partitions_to_repair(table.name)
    if table.record.unregistered:
        session.names.metastore.alter_table(table.record, lambda now: replace(now, unregistered=False))
        table = session.names.table(command.table)
    changes.repair(session.warehouse, table, command.add, command.drop)


def path_named(name: QualifiedName) -> str | None:
    """The folder of the log, if `name` is one like parquet.`/data/sales`."""
    return log_folder(absolute(name[1])) if len(name) == 2 and not name[1].replace("_", "").isalnum() else None


def restore(session: Session, command: commands.Restore) -> None:
    names, moment = session.names, None
    if command.moment:
        given = bind_constant(command.moment, names, names.conf)
        if (micros := constant_value(cast(given, TIMESTAMP, rules_of(names.conf)))) is None:
            raise storage.cannot_restore(".".join(command.table), "that is not a time")
        moment = (micros + 1) / 1e6
    if path := path_named(command.table):
        history.restore(session.warehouse, path, None, command.version, moment)
        return
    is_gone = not names.find_stored(command.table)
    is_back = is_gone and lifecycle.bring_back(session.warehouse, *names.table_name(command.table))
    if is_back and command.version is None and moment is None:
        return
    record = names.table(command.table).record
    history.restore(session.warehouse, record.location, record, command.version, moment)
