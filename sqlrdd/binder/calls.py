"""Binds calls: their arguments, and what an aggregate may have besides."""

from __future__ import annotations

import inspect
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sqlrdd.binder import routines, stars
from sqlrdd.binder.constants import GroupingBits, aggregates, as_literal, is_constant
from sqlrdd.binder.declarations import PythonFunction
from sqlrdd.binder.scope import folded
from sqlrdd.binder.titles import time_template
from sqlrdd.builtins import functions
from sqlrdd.builtins.collections import lambdas
from sqlrdd.builtins.collections.parts import make_struct
from sqlrdd.builtins.forms import OpenLambda, Schema
from sqlrdd.builtins.registry import Function
from sqlrdd.builtins.windows import WINDOW_FUNCTIONS
from sqlrdd.catalog.schema_json import type_from_json
from sqlrdd.datatypes import BOOLEAN, BYTE, INT, LONG, NULL, STRING, DataType, Field, Map, Struct, is_orderable
from sqlrdd.errors import ParseException, UnsupportedOperationException, analysis, parsing, usage
from sqlrdd.errors.span import Span
from sqlrdd.parser.statements import parse_schema, parse_type
from sqlrdd.plan.expressions import Case, Expr, Literal, Reduce, SortKey
from sqlrdd.settings.sql import COUNT_OF_NOTHING, COUNT_OF_TABLE
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression

if TYPE_CHECKING:
    from sqlrdd.binder.expressions import ExpressionBinder

_BUILT_IN_QUALIFIERS = ((), ("builtin",), ("system", "builtin"))
_TAKING_NULL_FLAG = ("first", "last", "first_value", "last_value", "any_value")
_COLLECTING = ("collect_list", "array_agg", "collect_set")
_SQL_NAMES_OF_COL = ("str", "column", "input", "collection", "expr")
_CONSTANT_TYPES: dict[type, DataType] = {str: STRING, int: INT, bool: BOOLEAN, type(None): NULL}


def check_comparable(type: DataType, clause: str, span: Span | None) -> None:
    if not is_orderable(type):
        raise analysis.not_orderable(clause, type.sql, span)


def sort_key(node: syntax.Ordering, child: Expr) -> SortKey:
    check_comparable(child.type, "ORDER BY", node.span)
    return SortKey(child, node.descending, node.nulls_first)


def bind_call(node: syntax.Function, binder: ExpressionBinder) -> Expr:
    name = node.name.lower()
    if name in ("grouping", "grouping_id"):
        _count_aggregate(node, binder)
        return GroupingBits(tuple(map(binder.bind, node.args)), BYTE if name == "grouping" else LONG, node.span)
    if name in ("current_database", "current_schema") and not node.args:
        return Literal(binder.context.catalog.current_database, STRING)
    if name == "current_path" and not node.args:
        return Literal(f"system.builtin,system.session,spark_catalog.{binder.context.catalog.current_database}", STRING)
    if isinstance(routine := routines.find(node, binder.context), PythonFunction):
        return _aggregate(node, routine, binder) if routine.aggregate else _python_call(node, routine, binder)
    if routine:
        refuse_clauses(node)
        return routines.call_scalar(routine, node, binder)
    if (declared := built_in(node)).aggregate:
        return _aggregate(node, declared, binder)
    if name in WINDOW_FUNCTIONS:
        raise usage.window_function_without_over(name, node.span)
    refuse_clauses(node)
    if name == "struct":
        return bind_struct(node.args, binder)
    args = arguments(node, declared, binder)
    if name in ("+", "-") and len(args) == 2 and (template := time_template(name, args[0].type, args[1].type)):
        binder.spellings[id(node)] = template
    bound = functions.call(name, args, binder.rules, node.span)
    if name == "from_json" and isinstance(bound.type, Map):
        binder.spellings[id(node)] = "entries"
    return bound


def _python_call(node: syntax.Function, python: PythonFunction, binder: ExpressionBinder) -> Expr:
    if python.table:
        raise usage.wrong_kind_of_function(python.name, "table")
    refuse_clauses(node)
    args = binder.expanded([arg.child if isinstance(arg, syntax.NamedArgument) else arg for arg in node.args])
    args = [over_groups(arg, binder) for arg in args] if python.aggregate else args
    bound: Expr = python.bind(args, routines.keywords(node), binder.rules)
    return bound


def built_in(node: syntax.Function) -> Function:
    qualified = node.qualifier and folded(node.qualifier) not in _BUILT_IN_QUALIFIERS
    return functions.lookup(".".join([*node.qualifier, node.name]) if qualified else node.name)


def refuse_clauses(node: syntax.Function, *allowed: str) -> None:
    if node.distinct or node.filter or node.within_group or node.ignores_nulls is not None:
        given = {"DISTINCT": node.distinct, "FILTER": node.filter, "WITHIN GROUP": node.within_group}
        given["IGNORE NULLS"] = node.ignores_nulls is not None
        if clause := next((clause for clause, value in given.items() if value and clause not in allowed), None):
            raise analysis.clause_not_taken(node.name, clause, node.span)


def in_order(node: syntax.Function, declared: Function) -> Sequence[Expression]:
    """The arguments, with each named one in its place."""
    if not any(isinstance(arg, syntax.NamedArgument) for arg in node.args):
        return node.args
    parameters = list(inspect.signature(declared.described).parameters.values())[declared.hidden :]
    parameters = [parameter for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]
    names = [parameter.name.lower() for parameter in parameters]
    if names[:1] == ["col"]:
        written = [arg.name.lower() for arg in node.args if isinstance(arg, syntax.NamedArgument)]
        names[0] = next((name for name in written if name in _SQL_NAMES_OF_COL and name not in names), "col")
    placed = routines.placed(node, names)
    while placed and placed[-1] is None and parameters[len(placed) - 1].default is not inspect.Parameter.empty:
        placed.pop()
    return [given or _default(node, parameter) for given, parameter in zip(placed, parameters, strict=False)]


def _default(node: syntax.Function, parameter: inspect.Parameter) -> Expression:
    if isinstance(default := parameter.default, Literal):
        return syntax.Constant(default.value, default.type)
    if type(default) not in _CONSTANT_TYPES:
        raise usage.missing_argument(node.name, parameter.name, node.span)
    return syntax.Constant(default, _CONSTANT_TYPES[type(default)])


def arguments(node: syntax.Function, declared: Function, binder: ExpressionBinder) -> list[Expr]:
    args: list[Expr] = []
    for arg in stars.with_patterns(in_order(node, declared), binder):
        if isinstance(arg, syntax.Lambda) and declared.bind.__module__ == lambdas.__name__:
            args.append(_open_lambda(arg, binder))
        elif not isinstance(arg, syntax.Star):
            args.append(binder.bind(arg))
        elif node.name.lower() != "count" or len(node.args) > 1 or node.distinct or arg.excluded or arg.pattern:
            args += binder.expanded([arg])
        elif not arg.qualifier:
            args.append(Literal(1, INT))
        elif COUNT_OF_TABLE.read(binder.context.conf) or binder.scope.find(arg.qualifier, arg.span):
            args += binder.expanded([arg])
        else:
            raise analysis.counted_table(arg.span)
    if not args and node.name == "count" and COUNT_OF_NOTHING.read(binder.context.conf):
        args.append(Literal(None, NULL))
    if declared.constants:
        args = [
            as_literal(arg) if at in declared.constants and is_constant(arg) else arg for at, arg in enumerate(args)
        ]
    if (at := declared.schema) is not None and at < len(args) and args[at].type == STRING and is_constant(args[at]):
        text = as_literal(args[at]).value
        args[at] = args[at] if text is None else Schema(_schema(text))
    return args


def _schema(text: str) -> DataType:
    if text.lstrip().startswith("{"):
        try:
            return type_from_json(json.loads(text))
        except ValueError, KeyError, TypeError, AttributeError:
            raise usage.invalid_schema(text) from None
    with suppress(ParseException, UnsupportedOperationException):  # `time INT` starts as a type does.
        return parse_type(text)
    try:
        return Struct(tuple(Field(column.name, column.type, column.nullable) for column in parse_schema(text)))
    except ParseException as error:
        raise parsing.syntax_error(error.span, "expected a type, or names with their types") from None


def _open_lambda(node: syntax.Lambda, binder: ExpressionBinder) -> Expr:
    names, around = folded(node.parameters), binder.lambda_variables
    if len(set(names)) < len(names):
        raise usage.repeated_lambda_parameter(node.span)

    def body(values: Sequence[Expr]) -> Expr:
        before, binder.lambda_variables = binder.lambda_variables, around | dict(zip(names, values, strict=False))
        try:
            return binder.bind(node.body)
        finally:
            binder.lambda_variables = before

    return OpenLambda(node.parameters, body)


def field_name(node: Expression, position: int) -> str:
    match node:
        case syntax.Named(_, name) | syntax.Field(_, name) | syntax.Subscript(_, syntax.Constant(str(name))):
            return name
        case syntax.Column(parts):
            return parts[-1]
    return f"col{position + 1}"


def bind_struct(nodes: Sequence[Expression], binder: ExpressionBinder) -> Expr:
    members: list[tuple[str, Expr]] = []
    for node in nodes:
        if isinstance(node, syntax.Star):
            members += [(item.name, item.expr) for item in stars.expand(node, binder)]
        else:
            members.append((field_name(node, len(members)), binder.bind(node)))
    return make_struct([name for name, _ in members], [member for _, member in members])


def _count_aggregate(node: syntax.Function, binder: ExpressionBinder) -> None:
    if binder.inside_aggregate:
        raise analysis.nested_aggregate(node.span)
    if not binder.allows_aggregates:
        sorting = binder.clause == "ORDER BY"
        raise (
            analysis.sorted_by_aggregate(node.span)
            if sorting
            else analysis.misplaced_aggregate(binder.clause, node.span)
        )
    binder.aggregates += 1


def _aggregate(node: syntax.Function, declared: Function | PythonFunction, binder: ExpressionBinder) -> Expr:
    if binder.inside_aggregate:
        raise analysis.nested_aggregate(node.span)
    outer, outer_columns = binder.context.outer, len(binder.outer_columns)
    binder.inside_aggregate = True
    try:
        bound = reduction(node, declared, binder)
    finally:
        binder.inside_aggregate = False
    if outer and len(binder.outer_columns) > outer_columns:
        if not bound.reads.isdisjoint(binder.scope.ids):
            raise analysis.misplaced_correlation("AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES", node.span)
        if outer.clause != "HAVING":
            raise analysis.misplaced_correlation("CORRELATED_REFERENCE", node.span)
        return outer.for_subquery(bound)
    _count_aggregate(node, binder)
    if binder.lambda_variables and bound.reads - binder.scope.ids:
        raise analysis.misplaced_aggregate("a lambda", node.span)
    return bound


def reduction(node: syntax.Function, declared: Function | PythonFunction, binder: ExpressionBinder) -> Expr:
    """The call of an aggregate function, as an expression over Reduces."""
    if isinstance(declared, PythonFunction):
        return _python_call(node, declared, binder)
    name, keywords = node.name.lower(), dict[str, Any]()
    args = [over_groups(arg, binder) for arg in arguments(node, declared, binder)]
    takes_nulls = (name in _TAKING_NULL_FLAG and len(args) == 1) or name in _COLLECTING
    refuse_clauses(node, "DISTINCT", "FILTER", "WITHIN GROUP" * declared.ordered, "IGNORE NULLS" * takes_nulls)
    if node.ignores_nulls is not None and name in _TAKING_NULL_FLAG:
        args.append(Literal(node.ignores_nulls, BOOLEAN))
    if declared.ordered:
        keywords["order"] = [sort_key(key, over_groups(binder.bind(key.child), binder)) for key in node.within_group]
        listing = name in ("listagg", "string_agg") and all(key.child in args[:1] for key in keywords["order"])
        if node.distinct and not listing:
            raise usage.distinct_within_group(name, node.span)
    if name in _COLLECTING and node.ignores_nulls is False:
        keywords["keeps_nulls"] = True
    bound = functions.call(name, args, binder.rules, node.span, node.distinct, **keywords)
    if not node.filter:
        return bound
    if not (wanted := binder.condition(node.filter, "FILTER")).deterministic:
        raise analysis.random_condition("FILTER", node.filter.span)
    if aggregates(wanted):
        raise usage.aggregate_in_filter(node.filter.span)
    return only_where(wanted, bound)


def over_groups(argument: Expr, binder: ExpressionBinder) -> Expr:
    """An aggregate within a window function's argument belongs to GROUP BY, so it is computed before."""
    if binder.stages is None or binder.inside_aggregate or not aggregates(argument):
        return argument
    return binder.stages.column(argument, "aggregate")


def only_where(wanted: Expr, aggregate: Expr) -> Expr:
    """Every Reduce skips NULLs."""

    def filtered(part: Expr) -> Expr | None:
        if isinstance(part, Reduce):
            return part.replace(child=Case(((wanted, part.child),), Literal(None, part.child.type)))
        return None

    return aggregate.transform(filtered)
