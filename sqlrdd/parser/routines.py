"""The grammar of the commands for variables, SQL functions and dynamic SQL."""

from __future__ import annotations

import re

from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import parsing
from sqlrdd.errors.span import Span
from sqlrdd.parser.queries import reader_of
from sqlrdd.parser.reader import Reader
from sqlrdd.parser.statements import whole
from sqlrdd.parser.tokens import Cursor
from sqlrdd.parser.types import read_type
from sqlrdd.syntax import routines as syntax
from sqlrdd.syntax.base import Expression, QualifiedName, Query
from sqlrdd.syntax.expressions import Named, ScalarQuery, Star
from sqlrdd.syntax.queries import Select

_COMMENTS = r"(?:\s|--[^\n]*|/\*.*?\*/)*+"
_SETTING = re.compile(rf"{_COMMENTS}SET\b(?!\s+TIME\s+ZONE\b)", re.IGNORECASE | re.DOTALL)
_START = re.compile(
    rf"""{_COMMENTS}
        (DECLARE | EXECUTE\s+IMMEDIATE | SET\s+VAR(IABLE)?(?=\s*\(|\s+[^\s=]) | DROP\s+TEMP(ORARY)?\s+VAR(IABLE)?
        | (CREATE(\s+OR\s+REPLACE)?|DROP)(\s+TEMP(ORARY)?)?\s+FUNCTION)\b""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_PROMISES = {"LANGUAGE SQL": "LANGUAGE", "COMMENT": "COMMENT"}
_PROMISES |= dict.fromkeys(("DETERMINISTIC", "NOT DETERMINISTIC"), "DETERMINISTIC")
_PROMISES |= dict.fromkeys(("CONTAINS SQL", "READS SQL DATA"), "The access to data")


def is_setting(text: str) -> bool:
    """Whether this is a SET whose value is raw text, and not SQL."""
    return bool(_SETTING.match(text)) and not _START.match(text)


def parse_routine_command(text: str) -> syntax.RoutineCommand | None:
    """None for any other statement."""
    return whole(text, _command) if _START.match(text) else None


def _command(cursor: Cursor) -> syntax.RoutineCommand:
    word, reader = cursor.take().text.upper(), reader_of(cursor)
    return {"DECLARE": _declare, "EXECUTE": _execute, "SET": _set, "DROP": _drop, "CREATE": _create}[word](reader)


def _names(cursor: Cursor) -> tuple[tuple[QualifiedName, ...], Span]:
    start = cursor.position
    return cursor.separated(cursor.qualified_name), cursor.span(start)


def _type(cursor: Cursor) -> DataType:
    if cursor.word() in ("CHAR", "CHARACTER", "VARCHAR"):
        raise cursor.unsupported("A length for the text of a variable or a function (write STRING)")
    return read_type(cursor)


def _declare(reader: Reader) -> syntax.RoutineCommand:
    cursor = reader.cursor
    replacing = bool(cursor.accept("OR REPLACE"))
    if cursor.at_name(1) and cursor.word(1) != "DEFAULT":
        cursor.accept("VARIABLE", "VAR")
    names, span = _names(cursor)
    cursor.refuse("CURSOR", "CONDITION", "HANDLER")
    type = None if cursor.done or cursor.word() in ("DEFAULT", "=") else _type(cursor)
    default = reader.expression() if cursor.accept("DEFAULT", "=") else None
    if not type and not default:
        raise parsing.invalid_statement("A variable needs a type or a default value", span)
    return syntax.DeclareVariables(names, type, default, replacing, span=span)


def _set(reader: Reader) -> syntax.RoutineCommand:
    def assignment() -> tuple[QualifiedName, Expression | None]:
        name, _ = cursor.qualified_name(), cursor.expect("=")
        return name, None if reader.at_lone_name() and cursor.accept("DEFAULT") else reader.expression()

    cursor = reader.cursor
    cursor.take()
    span = cursor.span()
    if cursor.word() == "(":
        names, _ = cursor.parenthesized(cursor.qualified_name), cursor.expect("=")
        return syntax.SetVariables(names, reader.subquery(), span=span)
    pairs = cursor.separated(assignment)
    return syntax.SetVariables(tuple(name for name, _ in pairs), tuple(value for _, value in pairs), span=span)


def _drop(reader: Reader) -> syntax.RoutineCommand:
    cursor = reader.cursor
    temporary, is_function = bool(cursor.accept("TEMPORARY", "TEMP")), cursor.take().text.upper() == "FUNCTION"
    if_exists, start = bool(cursor.accept("IF EXISTS")), cursor.position
    name, span = cursor.qualified_name(), cursor.span(start)
    if is_function:
        return syntax.DropFunction(name, temporary, if_exists, span=span)
    return syntax.DropVariable(name, if_exists, span=span)


def _execute(reader: Reader) -> syntax.RoutineCommand:
    cursor = reader.cursor
    cursor.take()
    statement, arguments = reader.expression(), tuple[Expression, ...]()
    into = _names(cursor)[0] if cursor.accept("INTO") else ()
    if cursor.accept("USING"):
        enclosed = cursor.word() == "(" and not reader.at_query(1) and not cursor.word(cursor.closing() + 1)
        arguments = (cursor.parenthesized if enclosed else cursor.separated)(reader.named_expression)
    return syntax.ExecuteImmediate(statement, into, arguments, span=statement.span)


def _parameter(reader: Reader) -> syntax.Parameter:
    cursor, span = reader.cursor, reader.cursor.span()
    name, type = cursor.name(), _type(cursor)
    default = reader.expression() if cursor.accept("DEFAULT") else None
    if cursor.accept("COMMENT"):
        cursor.string()
    return syntax.Parameter(name, type, default, span=span)


def _parameters(reader: Reader) -> tuple[syntax.Parameter, ...]:
    found = reader.cursor.parenthesized(lambda: _parameter(reader))
    for position, parameter in enumerate(found):
        if any(earlier.name.lower() == parameter.name.lower() for earlier in found[:position]):
            raise parsing.invalid_statement(f"The name `{parameter.name}` is given twice", parameter.span)
        if position and found[position - 1].default and not parameter.default:
            raise parsing.invalid_statement("Parameters with a DEFAULT must come last", parameter.span)
    return found


def _comment(cursor: Cursor) -> str | None:
    """Among the clauses before RETURN. The others promise what is worked out from the body anyway."""
    seen, comment = set(), None
    while (span := cursor.span()) and (clause := cursor.accept(*_PROMISES)):
        if _PROMISES[clause] in seen:
            raise parsing.repeated_clause(_PROMISES[clause], span)
        seen.add(_PROMISES[clause])
        comment = cursor.string() if clause == "COMMENT" else comment
    return comment


def _create(reader: Reader) -> syntax.RoutineCommand:
    cursor = reader.cursor
    replacing, temporary = bool(cursor.accept("OR REPLACE")), bool(cursor.accept("TEMPORARY", "TEMP"))
    _, if_not_exists, start = cursor.take(), bool(cursor.accept("IF NOT EXISTS")), cursor.position
    name, span = cursor.qualified_name(), cursor.span(start)
    if cursor.word() == "AS":
        raise cursor.unsupported("A function in a Java class")
    if if_not_exists and (replacing or temporary):
        raise parsing.invalid_statement("IF NOT EXISTS goes with neither OR REPLACE nor TEMPORARY", span)
    parameters = () if cursor.accept("( )") else _parameters(reader)
    is_table = bool(cursor.accept("RETURNS TABLE"))
    columns = _parameters(reader) if is_table and cursor.word() == "(" else ()
    returns: DataType | None = _type(cursor) if not is_table and cursor.accept("RETURNS") else None
    comment, _ = _comment(cursor), cursor.expect("RETURN")
    body = reader.query() if is_table else _value(reader.query()) if reader.at_query() else reader.expression()
    fields = tuple(Field(column.name, column.type) for column in columns)
    options = comment, temporary, replacing, if_not_exists
    return syntax.CreateFunction(name, parameters, body, cursor.text, returns, fields, *options, span=span)


def _value(query: Query) -> Expression:
    match query:
        case Select([item]) if query == Select((item,)) and not isinstance(item, Star):
            return item.child if isinstance(item, Named) else item
    return ScalarQuery(query, span=query.span)
