"""Takes statements as far as they go without running a job or changing a file.

Definitions go to a copy of the metastore in memory, so that later statements are checked against them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, replace

from sqlrdd.catalog.draft import Draft
from sqlrdd.catalog.records import Database, State
from sqlrdd.engine import definitions, views, writes
from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.names import Names
from sqlrdd.engine.scripts import substitute
from sqlrdd.engine.session import Session
from sqlrdd.engine.specs import spec_of, whole_spec_of
from sqlrdd.errors import PySparkException, api
from sqlrdd.plan.nodes import Plan
from sqlrdd.storage.filesystem import absolute
from sqlrdd.syntax import alterations, commands, routines
from sqlrdd.syntax.base import Query, Statement, Syntax
from sqlrdd.syntax.expressions import Function
from sqlrdd.warehouse.formats import HIVE
from sqlrdd.warehouse.warehouse import checked_name

_SURROUNDINGS = (
    "PATH_NOT_FOUND",
    "SCHEMA_NOT_FOUND",
    "TABLE_OR_VIEW_NOT_FOUND",
    "UNABLE_TO_INFER_SCHEMA",
    "UNRESOLVED_VARIABLE",
)
_WITHOUT_FILES = (
    commands.CreateFileView,
    commands.CreateView,
    commands.Describe,
    commands.Refresh,
    commands.Reset,
    commands.Set,
    commands.Uncache,
    commands.Use,
    alterations.AlterDatabase,
    routines.CreateFunction,
    routines.DeclareVariables,
    routines.DropFunction,
    routines.DropVariable,
)
"""These change only the session or the metastore, so they are simply carried out."""

_REDEFINITIONS = (
    alterations.AddColumns,
    alterations.AlterColumn,
    alterations.SetComment,
    alterations.SetProperties,
    alterations.SetQuery,
    alterations.SetSchemaMode,
    alterations.SetSerde,
    alterations.UnsetProperties,
)


def is_about_surroundings(error: PySparkException) -> bool:
    """Whether the same statement may well pass where its tables, files and variables exist."""
    return error.condition in _SURROUNDINGS


class Rehearsal:
    """It takes `session` over: nothing done through it afterwards reaches the real metastore."""

    def __init__(self, session: Session, database: str | None) -> None:
        self.session, self._metastore = session, Draft(session.warehouse.metastore)
        session.warehouse.metastore = session.names.metastore = self._metastore
        self._database = session.names.database((database,) if database else None).name

    @contextmanager
    def new_session(self) -> Iterator[None]:
        """With the first settings and no temporary objects. An exception takes back what was defined meanwhile."""
        session = self.session
        session.configuration.reset(None)
        stored, session.names = session.names.declarations.stored, Names(self._metastore, session.conf, self._database)
        session.names.declarations.stored = stored
        with self._metastore.transaction():
            yield

    def objections(self, text: str) -> list[PySparkException]:
        """Every unknown function is among them, even if the statement's tables or variables are missing."""
        try:
            with own_errors():
                self._rehearse(self.session.parse(text))
        except PySparkException as error:
            unknown = self._regardless_of_surroundings(text)
            is_covered = unknown and (is_about_surroundings(error) or error.condition == unknown[0].condition)
            return unknown if is_covered else [error, *unknown]
        return []

    def _regardless_of_surroundings(self, text: str) -> list[PySparkException]:
        try:
            # A name as long as the variable keeps the carets in place.
            statement = self.session.parse(re.sub(r"\$\{[^\s{}]+\}", self._value_or_name, text))
        except PySparkException as error:
            return [error] if error.condition.startswith("UNSUPPORTED") else []
        calls = {call.name.lower(): call for call in reversed(list(_calls(statement))) if not call.qualifier}
        unknown = []
        for call in reversed(calls.values()):
            try:
                with own_errors():
                    self.session.value(Function(call.name, (), span=call.span))
            except PySparkException as error:
                unknown += [error] * (error.condition == "UNRESOLVED_ROUTINE")
        return unknown

    def _value_or_name(self, reference: re.Match[str]) -> str:
        with suppress(PySparkException):
            return substitute(reference[0], self.session.configuration.get)
        return re.sub(r"\W", "_", reference[0])

    def _rehearse(self, statement: Statement) -> None:
        session, names = self.session, self.session.names
        match statement:
            case Query():
                self._optimize(names.bind(statement))
            case commands.Explain(inner) if statement.analyze or isinstance(inner, Query | commands.Inserts):
                self._rehearse(inner)
            case commands.Inserts(inserts):
                writes.checked_inserts(session, statement)
                for insert in inserts:
                    try:
                        plan = names.bind(insert.query)
                    except PySparkException:
                        continue  # It has DEFAULT among its values, which only the INSERT can bind.
                    self._optimize(plan)
            case commands.CreateTable():
                self._create_table(statement)
            case commands.CreateDatabase():
                with definitions.unless(statement.if_not_exists, "SCHEMA_ALREADY_EXISTS"):
                    name = checked_name(names.database_name(statement.name))
                    folder = absolute(statement.location or f"{name}.db", session.warehouse.folder)
                    self._metastore.add_database(Database(name, folder, statement.comment, {}))
            case commands.DropDatabase(database, if_exists, cascade):
                with definitions.unless(if_exists, "SCHEMA_NOT_FOUND"):
                    name = names.database(database).name
                    for record in self._metastore.tables(name) if cascade else ():
                        self._metastore.forget_table(record)
                    self._metastore.remove_database(name)
            case commands.DropTable(table, if_exists) | commands.DropView(table, if_exists):
                with definitions.unless(if_exists, "TABLE_OR_VIEW_NOT_FOUND"):
                    view = names.temporary(table)
                    names.drop_temporary(view) if view else self._metastore.forget_table(names.record(table))
            case commands.Cache(table, _, definition):
                views.create_view(session, definition) if definition else names.record(table)
            case commands.LoadData(table, path, partition=partition):
                if (loaded := names.table(table)).record.provider != HIVE:
                    raise api.needs_hive_table("LOAD DATA", loaded.name)
                whole_spec_of(names, loaded, partition)
                absolute(path)
            case commands.Truncate(table, partition) | commands.AnalyzeTable(table, partition):
                spec_of(names, names.table(table), partition)
            case commands.RepairTable(table) | commands.ShowPartitions(table) | commands.ShowColumns(table):
                names.record(table)
            case alterations.AlterTable():
                self._alter(statement)
            case routines.SetVariables(_, Query() as query):
                self._optimize(names.bind(query))
            case _ if isinstance(statement, _WITHOUT_FILES):
                session.execute(statement)

    def _optimize(self, plan: Plan) -> None:
        """The optimizer has refusals of its own."""
        with definitions.unless(True, "PATH_NOT_FOUND"):
            self.session.query(plan).explain()

    def _create_table(self, command: commands.CreateTable) -> None:
        if new := definitions.new_table(self.session, command):
            if command.query:
                self._optimize(self.session.names.bind(command.query))
            if new.old:
                self._metastore.forget_table(new.old)
            self._metastore.add_table(new.record, State.LIVE)

    def _alter(self, command: alterations.AlterTable) -> None:
        names = self.session.names
        if isinstance(command.change, _REDEFINITIONS) or names.temporary(command.name):
            self.session.execute(command)
            return
        record = names.record(command.name)
        match command.change:
            case alterations.Rename(name):
                self._metastore.alter_table(record, lambda now: replace(now, name=checked_name(name[-1].lower())))
            case alterations.SetLocation(location):
                absolute(location)
            case alterations.AddPartitions(partitions):
                for clause, place in partitions:
                    whole_spec_of(names, names.table(command.name), clause)
                    absolute(place or ".")
            case alterations.DropPartitions(clauses):
                for clause in clauses:
                    spec_of(names, names.table(command.name), clause)


def _calls(root: Syntax) -> Iterator[Function]:
    """In expressions, queries and commands alike."""
    pending: list[object] = [root]
    while pending:
        if isinstance(item := pending.pop(), Function):
            yield item
        if isinstance(item, tuple):
            pending += reversed(item)
        elif isinstance(item, Syntax):
            pending += reversed([getattr(item, field.name) for field in fields(item)])
