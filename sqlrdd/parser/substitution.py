"""Parameter markers and IDENTIFIER(), which are spelled out before a statement is parsed.

So they work wherever a literal or a name does, and what a view or a function keeps is plain SQL.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sqlglot import TokenType

from sqlrdd import datatypes as types
from sqlrdd.builtins.text.values import write_value
from sqlrdd.datatypes import DataType
from sqlrdd.errors import ParseException, parsing
from sqlrdd.errors.span import Span
from sqlrdd.parser.statements import parse_expression, parse_name
from sqlrdd.parser.tokens import Cursor
from sqlrdd.plan.expressions import Literal
from sqlrdd.syntax.base import Expression

Arguments = Sequence[Literal] | Mapping[str, Literal]

_SUFFIXES: dict[DataType, str] = {
    types.BYTE: "Y",
    types.SHORT: "S",
    types.LONG: "L",
    types.FLOAT: "F",
    types.DOUBLE: "D",
}
_IDENTIFIER = re.compile(r"\bIDENTIFIER\s*\(", re.IGNORECASE)


def quoted_text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def quoted_name(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def _type_sql(type: DataType) -> str:
    parts = list(map(_type_sql, types.parts_of(type)))
    if isinstance(type, types.Struct):
        parts = [f"{quoted_name(field.name)} {part}" for field, part in zip(type.fields, parts, strict=True)]
    return f"{type.sql.partition('<')[0]}<{', '.join(parts)}>" if isinstance(type, types.Nested) else type.sql


def literal_sql(value: Any, type: DataType) -> str:
    """SQL for exactly this value and type."""
    if value is None:
        return "NULL" if type == types.NULL else f"CAST(NULL AS {_type_sql(type)})"
    match type:
        case types.STRING:
            return quoted_text(value)
        case types.BINARY:
            return f"X'{value.hex()}'"
        case types.Array() | types.Map() if not value:
            return f"CAST({type.sql.partition('<')[0]}() AS {_type_sql(type)})"
        case types.Array(element):
            return f"array({', '.join(literal_sql(item, element) for item in value)})"
        case types.Map(key, item):
            return f"map({', '.join(f'{literal_sql(k, key)}, {literal_sql(v, item)}' for k, v in value)})"
        case types.Struct(fields):
            members = [f"{quoted_text(f.name)}, {literal_sql(v, f.type)}" for f, v in zip(fields, value, strict=True)]
            return f"named_struct({', '.join(members)})"
    text = write_value(value, type, "UTC")
    if type in (*types.DATETIMES, types.TIME):
        return f"{type.sql.partition('(')[0]} '{text}{'Z' * (type == types.TIMESTAMP)}'"
    if isinstance(type, types.Decimal) and max(len(str(abs(value))), type.scale) == type.precision:
        return f"{text}BD"
    if isinstance(type, types.Decimal) or type == types.CALENDAR_INTERVAL or not math.isfinite(value):
        return f"CAST('{text}' AS {type.sql})"
    return text + _SUFFIXES.get(type, "")


def _replaced(text: str, changes: Iterable[tuple[Span, str]]) -> str:
    parts, position = list[str](), 0
    for span, new in changes:
        parts += text[position : span.start], new
        position = span.end
    return "".join([*parts, text[position:]])


def markers(text: str) -> list[tuple[Span, str | None]]:
    """Each `?`, and each `:name` with its name. The colon of `STRUCT<a: INT>` is none."""
    cursor, found, depth = Cursor(text), list[tuple[Span, str | None]](), 0
    while not cursor.done:
        start, after_name = cursor.position, cursor.position > 0 and cursor.at_name(-1)
        attached = after_name and cursor.tokens[start - 1].end + 1 == cursor.token.start
        depth += cursor.word() == "<" and (depth > 0 or cursor.word(-1) == "STRUCT")
        depth -= cursor.word() == ">" and depth > 0
        kind = cursor.take().token_type
        if kind is TokenType.PLACEHOLDER:
            found.append((cursor.span(start), None))
        elif kind is TokenType.COLON and cursor.at_name() and not attached and not (depth and after_name):
            name = cursor.name()
            found.append((cursor.span(start), name))
    return found


def with_arguments(text: str, arguments: Arguments) -> str:
    found, changes = markers(text), []
    if len({name is None for _, name in found}) > 1:
        raise parsing.mixed_markers(found[0][0])
    for position, (span, name) in enumerate(found):
        if isinstance(arguments, Mapping):
            given = arguments.get(name or "")
        else:
            given = arguments[position] if name is None and position < len(arguments) else None
        if given is None:
            raise parsing.unbound_marker(span)
        changes.append((span, f" {literal_sql(given.value, given.type)} "))
    return _replaced(text, changes)


def with_identifiers(text: str, evaluate: Callable[[Expression], Literal]) -> str:
    if not _IDENTIFIER.search(text):
        return text
    cursor, changes = Cursor(text), []
    while not cursor.done:
        start = cursor.position
        if cursor.at("IDENTIFIER (") and cursor.word(length := cursor.closing(1)) == ")":
            inside = text[cursor.tokens[start + 1].end + 1 : cursor.tokens[start + length].start]
            cursor.position += length + 1
            if argument := _expression(with_identifiers(inside, evaluate)):
                if (name := evaluate(argument)).type != types.STRING or name.value is None:
                    raise parsing.identifier_not_text(cursor.span(start))
                changes.append((cursor.span(start), f" {'.'.join(map(quoted_name, parse_name(name.value)))}"))
        else:
            cursor.take()
    return _replaced(text, changes)


def _expression(text: str) -> Expression | None:
    """None for what follows a table that is merely called `identifier`."""
    try:
        return parse_expression(f"({text})")
    except ParseException:
        return None


def with_plain_quotes(text: str, double_quoted_names: bool, raw_strings: bool) -> str:
    """For the settings under which "a" is a name, or a backslash in a string is only a backslash."""
    changes = []
    for token in Cursor(text).tokens if double_quoted_names or raw_strings else ():
        if token.token_type is TokenType.STRING:
            span, inside = Span(text, token.start, token.end + 1), text[token.start + 1 : token.end]
            if double_quoted_names and text[token.start] == '"':
                changes.append((span, quoted_name(inside)))
            elif raw_strings:
                changes.append((span, quoted_text(inside)))
    return _replaced(text, changes)
