"""Binds the expressions of one clause."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace

from sqlrdd.binder.scope import Context, Scope
from sqlrdd.builtins import functions
from sqlrdd.builtins.casts import cast, trying, unified
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.conditional import case_when
from sqlrdd.builtins.registry import Function
from sqlrdd.builtins.text.datetimes import read_literal
from sqlrdd.datatypes import BOOLEAN, BYTE, INT, LONG, NULL, STRING, DataType, Map, Nested
from sqlrdd.errors import PySparkException, analysis, parsing
from sqlrdd.errors.general import unsupported
from sqlrdd.errors.span import Span
from sqlrdd.evaluator.constants import constant_value
from sqlrdd.plan.expressions import Alias, Case, Expr, InSet, Literal, Mode, Reduce, all_of, any_of
from sqlrdd.plan.nodes import Plan, Project
from sqlrdd.plan.subqueries import Exists, InSubquery, ScalarSubquery, Subquery
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression, Query

MAX_DEPTH = 1000

_WITHOUT_PARENTHESES = ("current_date", "current_timestamp")
_CURRENT_DATABASE = ("current_database", "current_schema")


class GroupingBits(Expr):
    """A call of `grouping` or `grouping_id`, until the grouping sets are known."""

    keys: tuple[Expr, ...]
    type: DataType
    span: Span | None = field(default=None, compare=False)


def is_constant(expr: Expr) -> bool:
    if isinstance(expr, Literal):
        return True
    if expr.reads or not expr.deterministic:
        return False
    return not any(isinstance(part, Subquery | Reduce | GroupingBits) for part in expr.walk())


def as_literal(expr: Expr) -> Literal:
    return expr if isinstance(expr, Literal) else Literal(constant_value(expr), expr.type)


def check_comparable(type: DataType, clause: str, span: Span | None) -> None:
    if isinstance(type, Map):
        raise analysis.not_orderable(clause, type.sql, span)
    if isinstance(type, Nested):
        raise unsupported(f"{clause} on values of type {type.sql}", span)


class ExpressionBinder:
    """`clause` names the place, if aggregate functions may not stand there. `aliases` are what a name means last."""

    def __init__(self, context: Context, scope: Scope, clause: str | None = None) -> None:
        self.context, self.rules, self.scope, self.clause = context, context.rules, scope, clause
        self.aliases: dict[str, list[Expr]] = {}
        self.aggregates = 0
        self.inside_aggregate = False
        self._depth = 0

    def bind(self, node: Expression) -> Expr:
        if self._depth == MAX_DEPTH:
            raise parsing.nested_too_deeply(MAX_DEPTH, node.span)
        self._depth += 1
        try:
            return self._bind(node)
        except PySparkException as error:
            raise error.at(node.span) from None
        finally:
            self._depth -= 1

    def condition(self, node: Expression, clause: str) -> Expr:
        bound = self.bind(node)
        takes_text = bound.type == STRING and clause in ("AND", "OR") and self.rules.mode is Mode.ANSI
        if bound.type not in (BOOLEAN, NULL) and not takes_text:
            raise analysis.not_a_condition(clause, bound.type.sql, node.span)
        return cast(bound, BOOLEAN, self.rules)

    def constant(self, node: Expression, what: str) -> Literal:
        if not is_constant(bound := self.bind(node)):
            raise analysis.not_constant(what, node.span)
        return as_literal(bound)

    def column(self, node: syntax.Column) -> Expr:
        if found := self.scope.find(node.name, node.span):
            return found.attribute
        if alias := self.alias(node):
            return alias
        if found := self.context.outer.find(node.name, node.span):
            return found.attribute
        if len(node.name) == 1 and node.name[0].lower() in _WITHOUT_PARENTHESES:
            return self._call(node.name[0])
        if len(node.name) == 1 and node.name[0].lower() == "grouping__id":
            return self._grouping(syntax.Function("grouping_id", (), span=node.span))
        raise self.scope.unresolved(node.name, node.span)

    def alias(self, node: syntax.Column) -> Expr | None:
        meanings = self.aliases.get(node.name[0].lower(), [])
        if len(node.name) > 1 or self.inside_aggregate or not meanings:
            return None
        if len(meanings) > 1:
            raise analysis.ambiguous_alias(node.name[0], node.span)
        return meanings[0]

    def _call(self, name: str, *args: Expr) -> Expr:
        return functions.call(name, args, self.rules)

    def _bind(self, node: Expression) -> Expr:
        match node:
            case syntax.Column():
                return self.column(node)
            case syntax.Constant(value, type):
                return Literal(value, type)
            case syntax.Function():
                return self._function(node)
            case syntax.And(terms):
                return all_of([self.condition(term, "AND") for term in terms])
            case syntax.Or(terms):
                return any_of([self.condition(term, "OR") for term in terms])
            case syntax.TypedText(text, type):
                if (value := read_literal(text, type, self.rules.time_zone, self.rules.now)) is None:
                    raise parsing.invalid_literal(text, type.sql, node.span)
                return Literal(value, type)
            case syntax.Cast(child, type, tolerant):
                rules = trying(self.rules) if tolerant else self.rules
                return cast(self.bind(child), type, rules, node.span)
            case syntax.Case():
                return self._case(node)
            case syntax.InList():
                return self._in_list(node)
            case syntax.InQuery():
                return self._in_query(node)
            case syntax.Exists(query):
                return Exists(self._subquery(query))
            case syntax.ScalarQuery(query):
                if len((plan := self._subquery(query)).output) != 1:
                    raise analysis.subquery_not_scalar(len(plan.output), node.span)
                return ScalarSubquery(plan)
            case syntax.Named(child):
                return self.bind(child)
            case syntax.Star():
                raise analysis.misplaced_star(node.span)
        raise unsupported("A struct of values in parentheses", node.span)

    def _function(self, node: syntax.Function) -> Expr:
        name = node.name.lower()
        if name in ("grouping", "grouping_id"):
            return self._grouping(node)
        if name in _CURRENT_DATABASE and not node.args:
            return Literal(self.context.catalog.current_database, STRING)
        declared = functions.lookup(name)
        if declared.aggregate:
            return self._aggregate(node, declared)
        if node.distinct or node.filter:
            raise analysis.not_an_aggregate(name, "DISTINCT" if node.distinct else "FILTER", node.span)
        return functions.call(name, self._arguments(node, declared), self.rules, node.span)

    def _arguments(self, node: syntax.Function, declared: Function) -> list[Expr]:
        args: list[Expr] = []
        for arg in node.args:
            if not isinstance(arg, syntax.Star):
                args.append(self.bind(arg))
            elif node.name.lower() == "count" and len(node.args) == 1 and not node.distinct:
                if arg != syntax.Star():
                    raise analysis.misplaced_star(arg.span)
                args.append(Literal(1, INT))
            else:
                args += [entry.attribute for entry in self.scope.expand(arg)]
        for position in declared.constants:
            if position < len(args) and is_constant(args[position]):
                args[position] = as_literal(args[position])
        return args

    def _enter_aggregate(self, node: syntax.Function) -> None:
        if self.clause:
            raise analysis.misplaced_aggregate(self.clause, node.span)
        if self.inside_aggregate:
            raise analysis.nested_aggregate(node.span)
        self.aggregates += 1

    def _aggregate(self, node: syntax.Function, declared: Function) -> Expr:
        refusal, self.clause = self.clause, None
        self._enter_aggregate(node)
        self.inside_aggregate = True
        args = self._arguments(node, declared)
        wanted = node.filter and self.condition(node.filter, "FILTER")
        self.inside_aggregate, self.clause = False, refusal
        bound = functions.call(node.name, args, self.rules, node.span, node.distinct)
        if bound.reads - self.scope.ids:
            raise unsupported("An aggregate function of an outer query's column", node.span)
        if refusal:
            raise analysis.misplaced_aggregate(refusal, node.span)

        def filtered(part: Expr) -> Expr | None:
            if wanted and isinstance(part, Reduce):
                return part.replace(child=Case(((wanted, part.child),), Literal(None, part.child.type)))
            return None

        return bound.transform(filtered) if wanted else bound

    def _grouping(self, node: syntax.Function) -> Expr:
        self._enter_aggregate(node)
        keys = tuple(map(self.bind, node.args))
        return GroupingBits(keys, BYTE if node.name.lower() == "grouping" else LONG, node.span)

    def _case(self, node: syntax.Case) -> Expr:
        subject = node.subject and self.bind(node.subject)
        branches = []
        for test, result in node.branches:
            condition = self._call("=", subject, self.bind(test)) if subject else self.condition(test, "WHEN")
            branches.append((condition, self.bind(result)))
        return case_when(self.rules, branches, self.bind(node.otherwise) if node.otherwise else Literal(None, NULL))

    def _members(self, node: Expression) -> list[Expr]:
        return [self.bind(member) for member in (node.items if isinstance(node, syntax.Row) else [node])]

    def _in_list(self, node: syntax.InList) -> Expr:
        if isinstance(node.child, syntax.Row):
            return self._row_in_list(self._members(node.child), node.items)
        child, *items = unified("IN", [self.bind(part) for part in (node.child, *node.items)], self.rules)
        check_comparable(child.type, "IN", node.span)
        if all(is_constant(item) and not item.fallible for item in items):
            return InSet(child, tuple(dict.fromkeys([as_literal(item).value for item in items])))
        return any_of([self._call("=", child, item) for item in items])

    def _row_in_list(self, members: list[Expr], items: Sequence[Expression]) -> Expr:
        """Rows compare as structs, in which NULL equals NULL."""
        choices = []
        for item in items:
            if len(others := self._members(item)) != len(members):
                raise analysis.in_lengths_differ(len(members), len(others), item.span)
            choices.append(all_of([self._call("<=>", *pair) for pair in zip(members, others, strict=True)]))
        return any_of(choices)

    def _subquery(self, query: Query) -> Plan:
        self.context.subqueries.append(plan := replace(self.context, outer=self.scope).bind(query))
        return plan

    def _in_query(self, node: syntax.InQuery) -> Expr:
        members, plan = self._members(node.child), self._subquery(node.query)
        if len(members) != len(plan.output):
            raise analysis.in_lengths_differ(len(members), len(plan.output), node.span)
        values, columns = [], []
        for position, (member, column) in enumerate(zip(members, plan.output, strict=True), 1):
            if not (type := common_type([member.type, column.type], self.rules)):
                raise analysis.column_types_differ("IN", position, [member.type.sql, column.type.sql], node.span)
            check_comparable(type, "IN", node.span)
            values.append(cast(member, type, self.rules))
            columns.append(cast(column, type, self.rules))
        return InSubquery(selecting(plan, columns), tuple(values))


def selecting(plan: Plan, columns: Sequence[Expr]) -> Plan:
    """`plan` with each of its columns replaced by an expression, under the same name."""
    if tuple(columns) == plan.output:
        return plan
    pairs = zip(columns, plan.output, strict=True)
    return Project(plan, tuple([Alias(old, old) if new == old else Alias.new(new, old.name) for new, old in pairs]))
