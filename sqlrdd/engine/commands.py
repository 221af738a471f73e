"""Which code carries out each command, and the commands that only change the session."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sqlrdd.engine import alterations, analysis, definitions, descriptions, listings, views, writes
from sqlrdd.engine.names import CATALOG
from sqlrdd.engine.results import NO_ROWS, redacted, result
from sqlrdd.errors.secrets import shown_setting
from sqlrdd.plan.nodes import Plan
from sqlrdd.settings.setting import DECLARED
from sqlrdd.syntax import commands
from sqlrdd.syntax.alterations import AlterDatabase, AlterTable
from sqlrdd.syntax.base import Command, Query, Statement

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session


def run_command(session: Session, command: Command) -> Plan:
    match command:
        case commands.Show():
            return listings.show(session.names, session.warehouse, command)
        case commands.Describe():
            return descriptions.describe(session.names, command)
        case commands.Set(key, value):
            return _set(session, key, value)
        case commands.Explain(statement, analyze=True):
            from sqlrdd.engine.profile import explain_analyze

            return result("plan", [[explain_analyze(session, statement)]])
        case commands.Explain(statement, extended):
            return result("plan", [[_explain(session, statement, extended)]])
    _ACTIONS[type(command)](session, command)
    return NO_ROWS


def _use(session: Session, command: commands.Use) -> None:
    if [part.lower() for part in command.database] != [CATALOG]:
        session.names.current_database = session.names.database(command.database).name


def _refresh(session: Session, command: commands.Refresh) -> None:
    """Every query lists its files anew, so nothing is ever out of date."""
    if command.table:
        session.names.record(command.table)


def _reset(session: Session, command: commands.Reset) -> None:
    session.configuration.reset(command.key)


def _set(session: Session, key: str | None, value: str | None) -> Plan:
    if key is None:
        return result("key value", redacted(session.conf))
    if key == "-v":
        known = redacted({key: session.conf.get(key, setting.default) for key, setting in DECLARED.items()})
        return result("key,value,meaning,Since version", [(key, text, DECLARED[key].doc, "") for key, text in known])
    name = re.sub("^(hivevar|hiveconf):", "", key)
    if value is not None:
        session.configuration.set(name, value)
    shown = session.configuration.get(name)
    return result("key value", [[key, "<undefined>" if shown is None else shown_setting(name, shown)]])


def _explain(
    session: Session, statement: Statement | commands.Insert | commands.InsertDirectory, extended: bool
) -> str:
    title = " ".join(re.findall("[A-Z][a-z]*", type(statement).__name__)).upper()
    match statement:
        case Query():
            return session.query(session.names.bind(statement)).explain(extended)
        case commands.Inserts(inserts):
            return "\n".join(_explain(session, insert, extended) for insert in inserts)
        case commands.Insert(name, query) | commands.CreateTable(name, query=Query() as query):
            return f"{title} {'.'.join(name)}, with the rows of\n{_explain(session, query, extended)}"
        case commands.InsertDirectory(storage, query):
            return f"{title} {storage.location}, with the rows of\n{_explain(session, query, extended)}"
    return title


_ACTIONS: dict[type[Command], Callable[[Session, Any], None]] = {
    commands.CreateDatabase: definitions.create_database,
    commands.DropDatabase: definitions.drop_database,
    commands.CreateTable: definitions.create_table,
    commands.DropTable: definitions.drop_table,
    commands.DropView: definitions.drop_table,
    commands.CreateView: views.create_view,
    commands.CreateFileView: views.create_file_view,
    commands.Cache: views.cache,
    commands.Uncache: views.uncache,
    commands.Inserts: writes.insert,
    commands.LoadData: writes.load,
    AlterDatabase: alterations.alter_database,
    AlterTable: alterations.alter_table,
    commands.Truncate: alterations.truncate,
    commands.RepairTable: alterations.repair,
    commands.Restore: alterations.restore,
    commands.AnalyzeTable: analysis.analyze,
    commands.AnalyzeTables: analysis.analyze_tables,
    commands.Use: _use,
    commands.Refresh: _refresh,
    commands.Reset: _reset,
}
