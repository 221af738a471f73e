"""Carries out the commands for variables, SQL functions and dynamic SQL."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlrdd.binder.assignments import check_function
from sqlrdd.binder.constants import as_literal
from sqlrdd.binder.declarations import SESSION_QUALIFIERS, SqlFunction, Variable
from sqlrdd.binder.scope import folded
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.functions import rules_of
from sqlrdd.columns.arrow import from_arrow
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import NULL, STRING, DataType
from sqlrdd.engine.configuration import meaningful
from sqlrdd.engine.results import NO_ROWS
from sqlrdd.errors import routines as errors
from sqlrdd.parser.substitution import Arguments, markers
from sqlrdd.plan.expressions import Literal, Mode
from sqlrdd.plan.nodes import Limit, Plan
from sqlrdd.syntax import routines as syntax
from sqlrdd.syntax.base import QualifiedName, Query
from sqlrdd.syntax.expressions import Column, Constant, Named
from sqlrdd.syntax.queries import Select

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session

_NULL = Constant(None, NULL)


def run_routine_command(session: Session, command: syntax.RoutineCommand) -> Plan:
    variables = session.names.declarations.variables
    match command:
        case syntax.DeclareVariables():
            _declare(session, command)
        case syntax.SetVariables(names, Query() as query):
            _assign(session, names, _only_row(session, session.names.bind(query)))
        case syntax.SetVariables(names, tuple(given)):
            # Each value is selected under its variable's name, so that the later ones see it, as they do in Spark.
            pairs = zip(names, given, strict=True)
            items = [Named(value or _variable(session, name).default or _NULL, name[-1]) for name, value in pairs]
            _assign(session, names, _only_row(session, session.names.bind(Select(tuple(items)))))
        case syntax.DropVariable(name, if_exists):
            if not variables.pop(_session_name(name), None) and not if_exists:
                raise errors.unknown_variable(name[-1], variables)
        case syntax.CreateFunction():
            _create_function(session, command)
        case syntax.DropFunction():
            _drop_function(session, command)
        case syntax.ExecuteImmediate():
            return _execute(session, command)
    return NO_ROWS


def _only_row(session: Session, plan: Plan) -> list[Literal]:
    """NULLs if there is none."""
    if (table := session.to_arrow(Limit(plan, 2))).num_rows > 1:
        raise errors.several_rows()
    return [
        Literal(
            to_python(from_arrow(values.combine_chunks(), column.type), column.type)[0] if values else None, column.type
        )
        for values, column in zip(table.columns, plan.output, strict=True)
    ]


def _session_name(name: QualifiedName) -> str:
    if folded(name[:-1]) not in SESSION_QUALIFIERS:
        raise errors.not_in_session(name)
    return name[-1].lower()


def _variable(session: Session, name: QualifiedName) -> Variable:
    variables = session.names.declarations.variables
    if not (found := variables.get(_session_name(name))):
        raise errors.unknown_variable(name[-1], variables)
    return found


def _fitted(session: Session, value: Literal, type: DataType) -> Literal:
    return as_literal(cast(value, type, replace(rules_of(session.conf), mode=Mode.ANSI)))


def _declare(session: Session, command: syntax.DeclareVariables) -> None:
    variables, names = session.names.declarations.variables, list(map(_session_name, command.names))
    for name in names:
        if names.count(name) > 1 or (name in variables and not command.replacing):
            raise errors.variable_exists(name)
    value = session.value(command.default) if command.default else Literal(None, NULL)
    value = _fitted(session, value, command.type or value.type)
    variables.update(dict.fromkeys(names, Variable(value, command.default)))


def _assign(session: Session, names: Sequence[QualifiedName], values: Sequence[Literal]) -> None:
    """All are set, or none."""
    if len(names) != len(values):
        raise errors.assignment_count(len(names), len(values))
    changed: dict[str, Variable] = {}
    for name, value in zip(names, values, strict=True):
        if (key := name[-1].lower()) in changed:
            raise errors.repeated_assignment(key)
        old = _variable(session, name)
        changed[key] = old._replace(value=_fitted(session, value, old.value.type))
    session.names.declarations.variables.update(changed)


def _execute(session: Session, command: syntax.ExecuteImmediate) -> Plan:
    if (text := session.value(command.statement)).type != STRING or text.value is None:
        raise errors.statement_not_text()
    values = [session.value(argument) for argument in command.arguments]
    arguments: Arguments = values
    if any(name for _, name in markers(text.value)):
        names = [
            arg.name if isinstance(arg, Named) else arg.name[-1] if isinstance(arg, Column) else ""
            for arg in command.arguments
        ]
        if "" in names or len(set(names)) < len(names):
            raise errors.arguments_need_names()
        arguments = dict(zip(names, values, strict=True))
    statement = session.parse(text.value, arguments)
    if command.into and not isinstance(statement, Query):
        raise errors.into_without_query()
    plan = session.execute(statement)
    if not command.into:
        return plan
    _assign(session, command.into, _only_row(session, plan))
    return NO_ROWS


def _create_function(session: Session, command: syntax.CreateFunction) -> None:
    names, metastore = session.names, session.warehouse.metastore
    if command.temporary:
        database, name = names.current_database, _session_name(command.name)
        exists = name in names.declarations.functions
    else:
        database, name = names.database(command.name[:-1]).name, command.name[-1].lower()
        exists = bool(metastore.find_function(database, name))
    if exists and command.if_not_exists:
        return
    if exists and not command.replacing:
        raise errors.function_exists(name)
    function = SqlFunction(command, database, meaningful(session.conf))
    check_function(function, binding := replace(names, used=set()))
    if binding.used and not command.temporary:
        raise errors.reads_temporary(name, min(binding.used))
    if command.temporary:
        names.declarations.functions[name] = function
    else:
        metastore.save_function(database, name, command.text, dict(function.conf))


def _drop_function(session: Session, command: syntax.DropFunction) -> None:
    names, metastore, name = session.names, session.warehouse.metastore, command.name[-1].lower()
    if command.temporary:
        existed = bool(names.declarations.functions.pop(_session_name(command.name), None))
    elif existed := bool(metastore.find_function(database := names.database_name(command.name[:-1]), name)):
        metastore.drop_function(database, name)
    if not existed and not command.if_exists:
        raise errors.unknown_function(name, command.temporary)
