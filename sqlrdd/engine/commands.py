"""Which code carries out each command, and the commands that only change the session."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sqlrdd.engine import definitions, listings, writes
from sqlrdd.engine.listings import NO_ROWS, result
from sqlrdd.errors.general import unsupported
from sqlrdd.plan.nodes import Plan
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import Command, Query, Statement

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session


def run_command(session: Session, command: Command) -> Plan:
    names = session.names
    match command:
        case commands.CreateDatabase():
            definitions.create_database(session, command)
        case commands.DropDatabase():
            definitions.drop_database(session, command)
        case commands.CreateTable():
            definitions.create_table(session, command)
        case commands.DropTable():
            definitions.drop_table(session, command)
        case commands.RepairTable():
            definitions.repair_table(session, command)
        case commands.CreateTemporaryView():
            names.add_view(command.name, command.query, command.columns, command.replacing)
        case commands.DropView():
            definitions.drop_view(session, command)
        case commands.Insert():
            writes.insert(session, command)
        case commands.Use(database):
            names.current_database = names.database(database).name
        case commands.Reset(key):
            session.configuration.reset(key)
        case commands.Set(key, value):
            return _set(session, key, value)
        case commands.Explain(statement, extended):
            return result("plan", [[_explain(session, statement, extended)]])
        case _:
            if not (answer := listings.answer(names, command)):
                raise unsupported(_title(command))
            return answer
    return NO_ROWS


def _title(command: Command) -> str:
    return " ".join(re.findall("[A-Z][a-z]*", type(command).__name__)).upper()


def _set(session: Session, key: str | None, value: str | None) -> Plan:
    if key is None:
        return result("key value", listings.redacted(session.conf))
    name = re.sub("^(hivevar|hiveconf):", "", key)
    if value is not None:
        session.configuration.set(name, value)
    shown = session.configuration.get(name)
    return result("key value", [[key, "<undefined>" if shown is None else shown]])


def _explain(session: Session, statement: Statement, extended: bool) -> str:
    match statement:
        case Query():
            return session.query(session.names.bind(statement)).explain(extended)
        case commands.Insert(name, query) | commands.CreateTable(name, query=Query() as query):
            return f"{_title(statement)} {'.'.join(name)}, with the rows of\n{_explain(session, query, extended)}"
    return _title(statement)
