"""Binds calls of SQL functions, by binding their bodies in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlrdd.assumptions import only_for_now
from sqlrdd.binder.constants import aggregates, has_subquery
from sqlrdd.binder.declarations import SESSION_QUALIFIERS, PythonFunction, SqlFunction
from sqlrdd.binder.scope import Context, Scope, folded
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.functions import rules_of
from sqlrdd.builtins.registry import FUNCTIONS
from sqlrdd.errors import evaluation, usage
from sqlrdd.plan.expressions import Alias, Expr
from sqlrdd.plan.lambdas import let
from sqlrdd.plan.nodes import Plan, Project
from sqlrdd.plan.subqueries import Subquery
from sqlrdd.syntax.base import Expression, QualifiedName, Query
from sqlrdd.syntax.expressions import Function, NamedArgument, PythonCall

if TYPE_CHECKING:
    from sqlrdd.binder.expressions import ExpressionBinder


def find(node: Function, context: Context) -> SqlFunction | PythonFunction | None:
    """Built-in functions come first, then temporary ones, then the current database's."""
    if isinstance(node, PythonCall):
        python: PythonFunction = node.python
        return python
    name, qualifier = node.name.lower(), folded(node.qualifier)
    if name in FUNCTIONS and not qualifier:
        return None
    only_for_now()
    if qualifier in SESSION_QUALIFIERS and (found := context.catalog.declarations.functions.get(name)):
        context.catalog.used.add(name)
        return found
    return context.catalog.declarations.stored(((context.catalog.current_database, *qualifier)[-1], name))


def find_python(node: Function, context: Context) -> PythonFunction | None:
    possible = isinstance(node, PythonCall) or node.name.lower() in context.catalog.declarations.functions
    return found if possible and isinstance(found := find(node, context), PythonFunction) else None


def keywords(node: Function) -> tuple[str, ...]:
    """The names of the last arguments, for a function whose parameters only Python knows."""
    names: list[str] = []
    for arg in node.args:
        if isinstance(arg, NamedArgument):
            if arg.name in names:
                raise usage.repeated_argument(arg.name, arg.span)
            names.append(arg.name)
        elif names:
            raise usage.positional_after_named(arg.span)
    return tuple(names)


def placed(node: Function, names: Sequence[str]) -> list[Expression | None]:
    """The argument for each of `names`, which are in lower case."""
    given: dict[str, Expression] = {}
    for position, arg in enumerate(node.args):
        if isinstance(arg, NamedArgument):
            if arg.name.lower() not in names:
                raise usage.unknown_parameter(node.name, arg.name, names, arg.span)
            if arg.name.lower() in given:
                raise usage.repeated_argument(arg.name, arg.span)
            given[arg.name.lower()] = arg.child
        elif position >= len(names) or (position and isinstance(node.args[position - 1], NamedArgument)):
            raise usage.positional_after_named(arg.span)
        else:
            given[names[position]] = arg
    return [given.get(name) for name in names]


def _arguments(function: SqlFunction, node: Function, binder: ExpressionBinder) -> list[Expr]:
    parameters, args = function.definition.parameters, []
    least = sum(not parameter.default for parameter in parameters)
    if not least <= len(node.args) <= len(parameters) and not any(isinstance(arg, NamedArgument) for arg in node.args):
        raise evaluation.wrong_argument_count(node.name, least, len(parameters), len(node.args))
    for parameter, given in zip(parameters, placed(node, folded(each.name for each in parameters)), strict=True):
        if not (arg := given or parameter.default):
            raise usage.missing_argument(node.name, parameter.name, node.span)
        bound = (binder if given else type(binder)(binder.context, Scope(), "DEFAULT")).bind(arg)
        args.append(cast(bound, parameter.type, binder.rules, arg.span))
    return args


def _inside(function: SqlFunction, args: Sequence[Expr], context: Context) -> Context:
    definition = function.definition
    key, arguments = folded(definition.name), dict[QualifiedName, Expr]()
    if key in context.calling:
        raise usage.recursive_function(definition.name[-1])
    for parameter, arg in zip(definition.parameters, args, strict=True):
        arguments[(parameter.name.lower(),)] = arguments[key[-1], parameter.name.lower()] = arg
    return replace(
        context,
        catalog=context.catalog.under(function.database, function.conf),
        conf=function.conf,
        rules=replace(rules_of(function.conf), now=context.rules.now),
        definitions={},
        windows={},
        outer=None,
        arguments=arguments,
        calling=context.calling | {key},
    )


def scalar_body(function: SqlFunction, args: Sequence[Expr], binder: ExpressionBinder) -> Expr:
    definition, context = function.definition, _inside(function, args, binder.context)
    if isinstance(definition.body, Query):
        raise usage.wrong_kind_of_function(definition.name[-1], "table")
    body = type(binder)(context, Scope(), "a function's body").bind(definition.body)
    return cast(body, definition.returns or body.type, context.rules)


def call_scalar(function: SqlFunction, node: Function, binder: ExpressionBinder) -> Expr:
    args = _arguments(function, node, binder)
    if not function.definition.temporary and node.name.isidentifier():
        binder.spellings[id(node)] = (
            f"spark_catalog.{function.database}.{node.name}({', '.join(['{}'] * len(node.args))})"
        )
    body = scalar_body(function, args, binder)
    if not has_subquery(body):
        random = not all(arg.deterministic for arg in args)
        return let(args, lambda *values: scalar_body(function, values, binder)) if random else body
    if (stages := binder.stages) is None or binder.inside_aggregate or binder.lambda_variables:
        return body
    # A subquery reads only columns, and beside aggregates it has to wait for them.
    args = [stages.column(arg, "argument") if aggregates(arg) or not arg.deterministic else arg for arg in args]
    body = scalar_body(function, args, binder)
    return body.transform(lambda part: stages.column(part, node.name) if isinstance(part, Subquery) else None)


def table_body(function: SqlFunction, args: Sequence[Expr], context: Context) -> Plan:
    definition, context = function.definition, _inside(function, args, context)
    if not isinstance(definition.body, Query):
        raise usage.wrong_kind_of_function(definition.name[-1], "scalar")
    plan = context.bind(definition.body)
    if not definition.columns:
        return plan
    if len(plan.output) != len(definition.columns):
        raise usage.returned_column_count(definition.name[-1], len(definition.columns), len(plan.output))
    pairs = zip(plan.output, definition.columns, strict=True)
    return Project(plan, tuple(Alias.new(cast(value, field.type, context.rules), field.name) for value, field in pairs))


def call_table(function: SqlFunction, node: Function, binder: ExpressionBinder) -> Plan:
    return table_body(function, _arguments(function, node, binder), binder.context)
