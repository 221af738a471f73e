"""The grammar of the items of FROM, and of the clauses that reshape them. sqlglot lacks or misreads parts of each."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sqlglot import TokenType

from sqlrdd.builtins.text.values import write_value
from sqlrdd.datatypes import Numeric
from sqlrdd.errors import parsing
from sqlrdd.parser.literals import read_whole_number
from sqlrdd.parser.reader import Reader
from sqlrdd.parser.tokens import Cursor
from sqlrdd.syntax import queries as syntax
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.expressions import Constant, Function, Row

ANONYMOUS = "__auto_generated_subquery_name"

_TIME_TRAVEL = ("VERSION AS OF", "TIMESTAMP AS OF", "FOR VERSION", "FOR TIMESTAMP", "FOR SYSTEM_VERSION")


def read_table(reader: Reader) -> Query:
    """A table's name, a table function or VALUES, with its alias."""
    cursor, start = reader.cursor, reader.cursor.position
    if cursor.word() == "VALUES" and not reader.at_lone_name() and reader.at_query():
        return read_values(reader)
    cursor.refuse("JSON_TABLE (")
    if cursor.word() in ("SELECT", "WHERE") and not reader.at_lone_name():
        raise cursor.error("expected a table")
    name = cursor.qualified_name()
    if cursor.word() == "(":
        cursor.position = start
        call = _call(reader)
        if call.name == "unnest" and cursor.accept("WITH ORDINALITY"):
            call = call.replace(name="unnest with ordinality")
        return _aliased(reader, syntax.TableFunction(call, span=call.span))
    table = syntax.TableName(name, span=cursor.span(start))
    cursor.refuse(*_TIME_TRAVEL, "FOR SYSTEM_TIME", "WITH (")
    return read_sample_and_alias(reader, table)


def _call(reader: Reader) -> Function:
    span = reader.cursor.span()
    if not isinstance(call := reader.operand(), Function):
        raise parsing.syntax_error(span, "expected a call of a table function")
    return call


def read_values(reader: Reader) -> Query:
    def row() -> tuple[Expression, ...]:
        match item := reader.expression():
            case Row(items) | Function("struct", items):
                return items
        return (item,)

    cursor, start = reader.cursor, reader.cursor.position
    cursor.take()
    span = cursor.span(start)
    return _aliased(reader, syntax.Values(cursor.separated(row), span=span))


def read_sample_and_alias(reader: Reader, query: Query, anonymous: bool = False) -> Query:
    """An `anonymous` query hides the tables inside it even without an alias."""
    if reader.cursor.word() == "TABLESAMPLE" and not reader.at_lone_name():
        query = read_sample(reader, query)
    aliased = _aliased(reader, query)
    return syntax.Aliased(query, ANONYMOUS, span=query.span) if anonymous and aliased is query else aliased


def _aliased(reader: Reader, query: Query) -> Query:
    cursor, start = reader.cursor, reader.cursor.position
    if (name := reader.alias(of_table=True)) is None:
        return query
    columns = cursor.parenthesized(cursor.name) if cursor.word() == "(" else ()
    return syntax.Aliased(query, name, columns, span=cursor.span(start))


def read_sample(reader: Reader, query: Query) -> Query:
    cursor, start = reader.cursor, reader.cursor.position
    cursor.expect("TABLESAMPLE")
    cursor.refuse("SYSTEM")
    cursor.accept("BERNOULLI")
    cursor.expect("(")
    fraction, amount = None, None
    if cursor.accept("BUCKET"):
        bucket, _, buckets = read_whole_number(cursor), cursor.expect("OUT OF"), read_whole_number(cursor)
        if cursor.word() == "ON":
            raise cursor.unsupported("TABLESAMPLE (BUCKET x OUT OF y ON ...)")
        fraction = bucket / buckets if buckets else -1
    else:
        amount = reader.expression()
        if cursor.word() == ")":
            raise cursor.unsupported("TABLESAMPLE by size in bytes", start)
        if cursor.expect("PERCENT", "ROWS") == "PERCENT":
            if not isinstance(amount, Constant) or not isinstance(amount.type, Numeric):
                raise parsing.syntax_error(amount.span, "expected a number")
            fraction = float(write_value(amount.value, amount.type, "UTC")) / 100
    cursor.expect(")")
    seed = cursor.parenthesized(partial(read_whole_number, cursor))[0] if cursor.accept("REPEATABLE") else None
    if fraction is None:
        return syntax.Limit(query, amount, span=query.span)
    if not 0 <= fraction <= 1:
        raise parsing.invalid_statement("TABLESAMPLE takes from 0 to 100 percent of the rows", cursor.span(start))
    return syntax.Sample(query, fraction, seed, span=query.span)


def read_step(reader: Reader) -> Callable[[Query], Query] | None:
    """LATERAL VIEW, PIVOT or UNPIVOT, if one comes next."""
    cursor, span = reader.cursor, reader.cursor.span()
    if cursor.word() not in ("LATERAL", "PIVOT", "UNPIVOT", "BIN", "ASOF"):
        return None
    cursor.refuse("BIN BY", "ASOF JOIN")
    word = cursor.expect("LATERAL VIEW", "PIVOT", "UNPIVOT")
    return partial((_pivot if word == "PIVOT" else _unpivot if word == "UNPIVOT" else _lateral_view)(reader), span=span)


def _lateral_view(reader: Reader) -> Callable[..., Query]:
    cursor = reader.cursor
    outer, call = cursor.word(1) != "(" and bool(cursor.accept("OUTER")), _call(reader)
    name = "" if cursor.word() == "AS" else cursor.name()
    first = reader.alias(of_table=True)
    columns = () if first is None else (first, *(cursor.separated(cursor.name) if cursor.accept(",") else ()))
    return partial(syntax.LateralView, call=call, name=name, columns=columns, outer=outer)


def _pivot(reader: Reader) -> Callable[..., Query]:
    cursor = reader.cursor
    cursor.expect("(")
    aggregates = cursor.separated(reader.named_expression)
    cursor.expect("FOR")
    columns = cursor.parenthesized(reader.column) if cursor.word() == "(" else (reader.column(),)
    cursor.expect("IN")
    values = cursor.parenthesized(reader.named_expression)
    cursor.expect(")")
    pivot = columns[0] if len(columns) == 1 else Row(columns, span=columns[0].span)
    return _with_alias(reader, partial(syntax.Pivot, aggregates=aggregates, pivot=pivot, values=values))


def _unpivot(reader: Reader) -> Callable[..., Query]:
    def group() -> syntax.ColumnGroup:
        columns = cursor.parenthesized(reader.column) if several else (reader.column(),)
        return syntax.ColumnGroup(columns, reader.alias(), span=columns[0].span)

    cursor = reader.cursor
    keeps_nulls = cursor.accept("INCLUDE NULLS", "EXCLUDE NULLS") == "INCLUDE NULLS"
    cursor.expect("(")
    names = cursor.parenthesized(cursor.name) if (several := cursor.word() == "(") else (cursor.name(),)
    _, label, _ = cursor.expect("FOR"), cursor.name(), cursor.expect("IN")
    groups = cursor.parenthesized(group)
    cursor.expect(")")
    return _with_alias(
        reader, partial(syntax.Unpivot, names=names, label=label, groups=groups, keeps_nulls=keeps_nulls)
    )


def _with_alias(reader: Reader, step: Callable[..., Query]) -> Callable[..., Query]:
    name = reader.alias(of_table=True)
    return step if name is None else lambda child, span: syntax.Aliased(step(child, span=span), name, span=span)


def read_hints(reader: Reader) -> tuple[Function, ...]:
    """A hint is one token, so its text is read apart."""
    hints = []
    while reader.cursor.kind() is TokenType.HINT:
        span, inner = reader.cursor.span(), type(reader)(Cursor(reader.cursor.take().text[3:-2]))
        while not inner.cursor.done:
            name = inner.cursor.name().lower()
            args = inner.cursor.parenthesized(inner.expression) if inner.cursor.word() == "(" else ()
            hints.append(Function(name, args, span=span))
            inner.cursor.accept(",")
    return tuple(hints)
