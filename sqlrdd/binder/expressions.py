"""Binds the expressions of one clause."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from sqlrdd.assumptions import only_for_now
from sqlrdd.binder import calls, stars, subqueries, windows
from sqlrdd.binder.constants import aggregates, as_literal, as_literals, is_constant
from sqlrdd.binder.declarations import SESSION_QUALIFIERS
from sqlrdd.binder.scope import Context, Scope, folded
from sqlrdd.binder.stages import Stages
from sqlrdd.builtins import functions
from sqlrdd.builtins.casts import cast, trying, unified
from sqlrdd.builtins.conditional import case_when
from sqlrdd.builtins.forms import Generated
from sqlrdd.builtins.text.datetimes import read_literal
from sqlrdd.datatypes import BOOLEAN, NULL, STRING, Map, Nested
from sqlrdd.errors import PySparkException, analysis, parsing, usage
from sqlrdd.errors.general import unsupported
from sqlrdd.errors.span import Span
from sqlrdd.parser.substitution import literal_sql
from sqlrdd.plan.expressions import Attribute, Expr, InSet, Literal, all_of, any_of
from sqlrdd.plan.lambdas import let
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression, QualifiedName

MAX_DEPTH = 2500

_WITHOUT_PARENTHESES = {name: name for name in ("current_date", "current_timestamp", "current_time", "current_user")}
_WITHOUT_PARENTHESES |= {"localtime": "current_time", "current_path": "current_path"}
_WITHOUT_PARENTHESES |= {"user": "current_user", "session_user": "current_user", "grouping__id": "grouping_id"}
_LARGEST_REPEATED = 40
"""An alias's expression with more nodes is computed once, so that aliases of aliases stay small."""


class ExpressionBinder:
    """`clause` names the place. `stages` are given where windows, generators or aliases may be."""

    def __init__(self, context: Context, scope: Scope, clause: str, stages: Stages | None = None) -> None:
        self.context, self.rules, self.scope, self.clause, self.stages = context, context.rules, scope, clause, stages
        self.aliases: dict[str, list[Expr]] = {}
        self.lambda_variables: dict[str, Expr] = {}
        self.allows_aggregates = clause in ("SELECT", "HAVING", "QUALIFY", "PIVOT")
        self.allows_windows = clause in ("SELECT", "QUALIFY", "EXTEND", "SET", "withColumn or a sort")
        self.inside_aggregate = False
        self.aggregates = self.alias_uses = 0
        self.outer_columns: list[Span | None] = []
        """Where columns of the query around this one were read."""
        self.spellings: dict[int, str] = {}
        """By a node's `id()`, how it shows in a column's name, if its text does not tell."""
        self._depth = 0

    def bind(self, node: Expression, generating: bool = False) -> Expr:
        """Only if `generating` can the result be a Generated."""
        if self._depth == MAX_DEPTH:
            raise parsing.nested_too_deeply(MAX_DEPTH, node.span)
        self._depth += 1
        try:
            bound = self._bind(node)
        except PySparkException as error:
            raise error.at(node.span) from None
        finally:
            self._depth -= 1
        if isinstance(bound, Generated) and not generating:
            raise usage.misplaced_generator(self.clause, node.span)
        return bound

    def condition(self, node: Expression, clause: str) -> Expr:
        bound = self.bind(node)
        coerced = clause in ("AND", "OR") and (bound.type == NULL or (bound.type == STRING and not self.rules.legacy))
        if bound.type != BOOLEAN and not coerced and clause != "HAVING":
            raise analysis.not_a_condition(clause, bound.type.sql, node.span)
        return cast(bound, BOOLEAN, self.rules, node.span)

    def constant(self, node: Expression, what: str) -> Literal:
        if not is_constant(bound := self.bind(node)):
            raise analysis.not_constant(what, node.span)
        return as_literal(bound)

    def call(self, name: str, *args: Expr) -> Expr:
        return functions.call(name, args, self.rules)

    def expanded(self, nodes: Sequence[Expression]) -> list[Expr]:
        """A `*` gives its columns."""
        bound: list[Expr] = []
        for node in nodes:
            if isinstance(node, syntax.Star):
                bound += [item.expr for item in stars.expand(node, self)]
            else:
                bound.append(self.bind(node))
        return bound

    def fields(self, whole: Expr, names: QualifiedName) -> Expr:
        for name in names:
            whole = self.call("[]", whole, Literal(name, STRING))
        return whole

    def own_column(self, node: syntax.Column) -> Expr | None:
        """What a name means in this query, which is all that a subquery sees of it."""
        return self.in_scope(node, self.scope)

    def in_scope(self, node: syntax.Column, scope: Scope) -> Expr | None:
        if not (found := scope.locate(node)):
            return None
        return self._with_fields(node, found[0].attribute, found[1])

    def _with_fields(self, node: syntax.Column, whole: Expr, fields: QualifiedName) -> Expr:
        if fields:
            self.spellings[id(node)] = ".".join(node.name[-len(fields) - 1 :])
        return self.fields(whole, fields)

    def alias(self, node: syntax.Column) -> Expr | None:
        if not (meanings := self.aliases.get(node.name[0].lower())) or self.inside_aggregate:
            return None
        if len(meanings) > 1:
            raise analysis.ambiguous_alias(node.name[0], node.span)
        if self.stages is not None and self.clause != "HAVING" and _is_large(meanings[0]):
            meanings[0] = self.stages.column(meanings[0], node.name[0])
        return self._with_fields(node, meanings[0], node.name[1:])

    def column(self, node: syntax.Column) -> Expr | None:
        if node.origin:
            if found := self.own_column(node) or self._outer_column(node):
                return found
            raise analysis.column_of_another_frame(node.name[0], [column.name for column in self.scope.columns])
        name = folded(node.name)
        if variable := self.lambda_variables.get(name[0]):
            self.spellings[id(node)] = ".".join(["namedlambdavariable()", *node.name[1:]])
            return self.fields(variable, node.name[1:])
        if found := self.own_column(node):
            return found
        if found := self.alias(node):
            self.alias_uses += 1
            self.spellings[id(node)] = ".".join([f"lateralAliasReference({node.name[0]})", *node.name[1:]])
            return found
        if len(name) == 1 and name[0] in _WITHOUT_PARENTHESES:
            self.spellings[id(node)] = name[0] if name[0] == "grouping__id" else f"{_WITHOUT_PARENTHESES[name[0]]}()"
            return self.bind(syntax.Function(_WITHOUT_PARENTHESES[name[0]], (), span=node.span))
        return self._outer_column(node) or self._declared(node, name)

    def _outer_column(self, node: syntax.Column) -> Expr | None:
        if not (outer := self.context.outer) or not (found := outer.own_column(node)):
            return None
        self.outer_columns.append(node.span)
        if listed := outer.scope.locate(node):
            column = ".".join([*listed[0].qualifier, listed[0].attribute.name])
            self.spellings[id(node)] = ".".join([f"outer({column})", *listed[1]])
        return outer.for_subquery(found)

    def for_subquery(self, expr: Expr) -> Expr:
        """A subquery can only read columns, so one is made of an aggregate or an alias that it uses."""
        if self.clause == "HAVING" and self.stages is not None and not self.inside_aggregate:
            return expr if expr.reads <= self.scope.ids and not aggregates(expr) else self.stages.column(expr, "")
        return expr

    def _declared(self, node: syntax.Column, name: QualifiedName) -> Expr | None:
        """An argument of a SQL function, or a session's variable."""
        for length in (2, 1):
            if argument := self.context.arguments.get(name[:length]):
                return self.fields(argument, node.name[len(name[:length]) :])
        catalog = self.context.catalog
        for start in [len(qualifier) for qualifier in SESSION_QUALIFIERS if name[: len(qualifier)] == qualifier][::-1]:
            if name[start:] and (variable := catalog.declarations.variables.get(name[start])):
                catalog.used.add(name[start])
                only_for_now()
                shown = f"system.session.{name[start]}={literal_sql(variable.value.value, variable.value.type)}"
                self.spellings[id(node)] = f"variablereference({shown})"
                return self.fields(variable.value, node.name[start + 1 :])
        return None

    def _bind(self, node: Expression) -> Expr:
        match node:
            case syntax.Column(name):
                if found := self.column(node):
                    return found
                if self.inside_aggregate and name[0].lower() in self.aliases:
                    raise analysis.misplaced_alias("AGGREGATE_FUNC", node.span)
                raise self.scope.unresolved(name, node.span)
            case syntax.Constant(value, type):
                return Literal(value, type)
            case syntax.Function():
                return calls.bind_call(node, self)
            case syntax.And(terms):
                return all_of([self.condition(term, "AND") for term in terms])
            case syntax.Or(terms):
                return any_of([self.condition(term, "OR") for term in terms])
            case syntax.TypedText(text, type):
                if (value := read_literal(text, type, self.rules.time_zone, self.rules.now)) is None:
                    raise parsing.invalid_literal(text, type.sql, node.span)
                return Literal(value, type)
            case syntax.Cast(child, type, tolerant):
                return cast(self.bind(child), type, trying(self.rules) if tolerant else self.rules, node.span)
            case syntax.Case():
                return self._case(node)
            case syntax.InList():
                return self._in_list(node)
            case syntax.InQuery() | syntax.Exists() | syntax.ScalarQuery():
                return subqueries.bind_subquery(node, self)
            case syntax.Over():
                return windows.bind_over(node, self)
            case syntax.Subscript(child, key):
                whole, index = self.bind(child), self.bind(key)
                return self._part(node, whole, as_literal(index) if is_constant(index) else index)
            case syntax.Field(child, name):
                return self._part(node, self.bind(child), Literal(name, STRING))
            case syntax.Row(items):
                return calls.bind_struct(items, self)
            case syntax.Named(child):
                return self.bind(child)
            case syntax.Custom():
                bound: Expr = node.bind(self)
                return bound
            case syntax.Star():
                raise analysis.misplaced_star(node.span)
            case syntax.TableArgument():
                raise unsupported("A table as an argument of anything but a Python table function", node.span)
            case syntax.MultiNamed():
                raise usage.aliases_without_generator(node.span)
        raise usage.misplaced_argument("lambda" if isinstance(node, syntax.Lambda) else "named argument", node.span)

    def _part(self, node: Expression, whole: Expr, key: Expr) -> Expr:
        """However it is written, a field is named after a dot, and anything else between brackets."""
        is_field = key.type == STRING and not isinstance(whole.type, Map)
        self.spellings[id(node)] = "{}.{}" if is_field else "{}[{}]"
        return self.call("[]", whole, key)

    def _case(self, node: syntax.Case) -> Expr:
        subject = node.subject and self.bind(node.subject)
        tests = [self.bind(test) if subject else self.condition(test, "WHEN") for test, _ in node.branches]
        results = [self.bind(result) for _, result in node.branches]
        otherwise = self.bind(node.otherwise) if node.otherwise else Literal(None, NULL)

        def choosing(value: Expr | None) -> Expr:
            conditions = [self.call("=", value, test) for test in tests] if value else tests
            return case_when(self.rules, list(zip(conditions, results, strict=True)), otherwise)

        return _repeating(subject, choosing) if subject else choosing(None)

    def _in_list(self, node: syntax.InList) -> Expr:
        rows = [part.items for part in (node.child, *node.items) if isinstance(part, syntax.Row)]
        if len(rows) > len(node.items):
            return self._row_in_list(*[self.expanded(row) for row in rows])
        child, items = self.bind(node.child), self.expanded(node.items)
        if not isinstance(child.type, Nested):
            child, *items = unified("IN", [child, *items], self.rules)
            if all(map(is_constant, items)):
                with suppress(PySparkException):  # A bad item is an error only if a row gets as far as it.
                    return InSet(child, tuple(dict.fromkeys([item.value for item in as_literals(items)])))
        return _repeating(child, lambda value: any_of([self.call("=", value, item) for item in items]))

    def _row_in_list(self, members: list[Expr], *rows: list[Expr]) -> Expr:
        """Rows compare as structs, in which NULL equals NULL."""
        if other := next((row for row in rows if len(row) != len(members)), None):
            raise analysis.in_lengths_differ(len(members), len(other), None)
        return any_of([all_of([self.call("<=>", *pair) for pair in zip(members, row, strict=True)]) for row in rows])


def _repeating(value: Expr, use: Callable[[Expr], Expr]) -> Expr:
    """What `use` makes of a value that it repeats. The optimizer sees through a repeat, so a small one stays."""
    return use(value) if value.deterministic and not _is_large(value) else let([value], use)


def _is_large(expr: Expr) -> bool:
    return not isinstance(expr, Attribute) and any(at == _LARGEST_REPEATED for at, _ in enumerate(expr.walk()))
