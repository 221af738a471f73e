"""The grammar of what follows a call's arguments, windows above all."""

from __future__ import annotations

from collections.abc import Callable

from sqlrdd.datatypes import STRING
from sqlrdd.errors import parsing
from sqlrdd.parser.reader import Reader
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.expressions import Column, Constant, Edge, Frame, Function, Ordering, Over, TableArgument, Window
from sqlrdd.syntax.queries import TableName

_NULL_OPTIONS = ("IGNORE NULLS", "RESPECT NULLS")
_UNIT_FUNCTIONS = {("extract", 2): "extract"}
_UNIT_FUNCTIONS |= {(name, 3): "timestampadd" for name in ("timestampadd", "dateadd", "date_add")}
_UNIT_FUNCTIONS |= {(name, 3): "timestampdiff" for name in ("timestampdiff", "datediff", "date_diff", "timediff")}


def read_call_suffix(reader: Reader, call: Function, start: int) -> Callable[..., Expression]:
    """From the end of the arguments on. Gives what makes the whole call of them."""
    cursor, order, condition = reader.cursor, tuple[Ordering, ...](), None
    nulls = cursor.word() != ")" and cursor.accept(*_NULL_OPTIONS)
    cursor.expect(")")
    span = cursor.span(start)
    if cursor.accept("WITHIN GROUP ( ORDER BY"):
        order = cursor.separated(reader.ordering)
        cursor.expect(")")
    if cursor.accept("FILTER ( WHERE"):
        condition = reader.expression()
        cursor.expect(")")
    nulls = nulls or cursor.accept(*_NULL_OPTIONS)
    window = _window(reader) if not reader.at_lone_name() and cursor.accept("OVER") else None

    def build(*args: Expression) -> Expression:
        name, ignores_nulls = call.name, nulls == "IGNORE NULLS" if nulls else None
        if (name, len(args)) in _UNIT_FUNCTIONS and isinstance(unit := args[0], Column):
            name = _UNIT_FUNCTIONS[name, len(args)]
            args = Constant(".".join(unit.name), STRING, span=unit.span), *args[1:]
        function = Function(name, args, call.distinct, condition, ignores_nulls, order, call.qualifier, span=span)
        return function if window is None else Over(function, window, span=span)

    return build


def read_table_argument(reader: Reader) -> TableArgument:
    cursor, start = reader.cursor, reader.cursor.position

    def one_or_several[T](read: Callable[[], T]) -> tuple[T, ...]:
        several = cursor.word() == "(" and cursor.word(cursor.closing() + 1) in (",", ")", "ORDER", "SORT")
        return cursor.parenthesized(read) if several else (read(),)

    cursor.expect("TABLE")
    query: Query
    if cursor.word() == "(" and reader.at_query(1):
        query = reader.subquery()
    else:
        enclosed = cursor.accept("(")
        query = TableName(cursor.qualified_name(), span=cursor.span(start))
        if enclosed:
            cursor.expect(")")
    single = bool(cursor.accept("WITH SINGLE PARTITION"))
    split = not single and cursor.accept("PARTITION BY", "DISTRIBUTE BY")
    partition = one_or_several(reader.expression) if split else ()
    order = one_or_several(reader.ordering) if (single or split) and cursor.accept("ORDER BY", "SORT BY") else ()
    return TableArgument(query, partition, order, single, span=cursor.span(start))


def read_windows(reader: Reader) -> tuple[tuple[str, Window], ...]:
    """The WINDOW clause, if it comes next."""
    cursor = reader.cursor
    defined: dict[str, Window | str] = {}

    def define() -> None:
        span, name = cursor.span(), cursor.name().lower()
        if name in defined:
            raise parsing.repeated_window(name, span)
        cursor.expect("AS")
        defined[name] = _window(reader)

    def meaning(window: Window | str) -> Window:
        if isinstance(found := defined.get(window) if isinstance(window, str) else window, Window):
            return found
        raise parsing.invalid_statement(f"WINDOW does not spell out a window `{window}`", cursor.span(start))

    start = cursor.position
    if cursor.accept("WINDOW"):
        cursor.separated(define)
    return tuple((name, meaning(window)) for name, window in defined.items())


def _window(reader: Reader) -> Window | str:
    cursor = reader.cursor
    if not cursor.accept("("):
        return cursor.name().lower()
    window: Window | str
    if cursor.at_name() and cursor.word(1) == ")":
        window = cursor.name().lower()
    elif cursor.accept("CLUSTER BY"):
        window = Window(cursor.separated(reader.expression), (), _frame(reader))
    else:
        partition = cursor.separated(reader.expression) if cursor.accept("PARTITION BY", "DISTRIBUTE BY") else ()
        order: tuple[Ordering, ...] = cursor.separated(reader.ordering) if cursor.accept("ORDER BY", "SORT BY") else ()
        window = Window(partition, order, _frame(reader))
    cursor.expect(")")
    return window


def _frame(reader: Reader) -> Frame | None:
    cursor, start = reader.cursor, reader.cursor.position
    if not (unit := cursor.accept("ROWS", "RANGE")):
        return None
    between, first, last = cursor.accept("BETWEEN"), _edge(reader), Edge(0)
    if between:
        cursor.expect("AND")
        last = _edge(reader)
    return Frame(unit == "ROWS", first, last, span=cursor.span(start))


def _edge(reader: Reader) -> Edge:
    cursor = reader.cursor
    if cursor.accept("CURRENT ROW"):
        return Edge(0)
    distance = None if cursor.accept("UNBOUNDED") else reader.expression()
    return Edge(-1 if cursor.expect("PRECEDING", "FOLLOWING") == "PRECEDING" else 1, distance)
