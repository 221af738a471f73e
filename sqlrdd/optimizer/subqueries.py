"""Replaces each subquery by a join, innermost first."""

from __future__ import annotations

from sqlrdd.builtins.comparison import equal, is_null, negation, test
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.datatypes import BOOLEAN, LONG
from sqlrdd.errors import execution
from sqlrdd.errors.general import unsupported
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.vector import Vector
from sqlrdd.optimizer.decorrelate import join_correlated, zero_for_no_rows
from sqlrdd.optimizer.rules import split
from sqlrdd.plan.expressions import (
    FALSE,
    TRUE,
    Alias,
    And,
    Attribute,
    Call,
    Case,
    Coalesce,
    Expr,
    Fold,
    Literal,
    Or,
    Reduce,
    all_of,
    any_of,
    conjuncts,
    passed,
)
from sqlrdd.plan.nodes import (
    ONE_ROW,
    Aggregate,
    Filter,
    Generate,
    Join,
    Kind,
    Limit,
    MapBatches,
    Plan,
    Project,
    Sort,
    Unary,
    Union,
    Values,
    filtered,
    projected,
)
from sqlrdd.plan.subqueries import Exists, InSubquery, ScalarSubquery, Subquery, renewed


def unnest_subqueries(plan: Plan) -> Plan:
    return plan.transform(_unnest)


def _has_subquery(expr: Expr) -> bool:
    return any(isinstance(part, Subquery) for part in expr.walk())


def _unnest(plan: Plan) -> Plan | None:
    if isinstance(plan, Values) and (plan.outer_reads or any(map(_has_subquery, plan.expressions))):
        rows = [Project(ONE_ROW, tuple(Alias.new(value, "value") for value in row)) for row in plan.rows]
        return Union(tuple(map(unnest_subqueries, rows)), plan.output)
    if isinstance(plan, Join) and plan.right.outer_reads & plan.left.ids:
        return projected(unnest_subqueries(_lateral(plan)), plan.output)
    if not any(map(_has_subquery, plan.expressions)):
        return None
    match plan := plan.map_expressions(lambda expr: expr.transform(_negation_inside)):
        case Filter(child, condition):
            return projected(_filter(child, condition), plan.output)
        case Join(left, right, Kind.INNER, condition):
            return projected(_filter(Join(left, right, Kind.INNER), condition), plan.output)
        case Join(left, right, _, condition):
            sides = _Widened(left), _Widened(right)
            condition = _replace_on_either_side(condition, *sides)
            return projected(plan.replace(left=sides[0].plan, right=sides[1].plan, condition=condition), plan.output)
    assert isinstance(plan, Unary)
    rows_in = _Widened(plan.child)
    return projected(plan.map_expressions(rows_in.replace_subqueries).replace(child=rows_in.plan), plan.output)


def _lateral(join: Join) -> Plan:
    if join.kind is Kind.INNER and (grafted := _on_rows_of(join.left, join.right)):
        return filtered(grafted, [join.condition])
    joined = join_correlated(join.left, join.right, join.kind)
    return joined.replace(condition=all_of([joined.condition, join.condition]))


def _on_rows_of(outer: Plan, query: Plan) -> Plan | None:
    """A query with no FROM needs no join: it can work on the outer rows themselves."""
    if query == ONE_ROW:
        return outer
    by_row = isinstance(query, Project | Filter | Generate) or (isinstance(query, MapBatches) and query.lateral)
    if not by_row or not (child := _on_rows_of(outer, query.children[0])):
        return None
    if isinstance(query, Project):
        return Project(child, passed(column for column in outer.output if column.id not in query.ids) + query.columns)
    return query.replace(child=child)


def _filter(child: Plan, condition: Expr) -> Plan:
    """A term that is just a test for a match needs no column for its answer."""
    nested, plain = split(conjuncts(condition), by=_has_subquery)
    rows = _Widened(filtered(child, plain))
    for term in nested:
        negated = isinstance(term, Call) and term.operation is negation
        match term.children[0] if negated else term:
            case Exists(query):
                rows.join(_existence(query), Kind.ANTI if negated else Kind.SEMI)
            case InSubquery() as membership:
                membership = membership.map_children(rows.replace_subqueries)
                if negated:
                    rows.keep(test(negation, _undecided(membership)))
                rows.join(_matches(membership), Kind.ANTI if negated else Kind.SEMI)
            case _:
                rows.keep(term)
    return rows.plan


class _Widened:
    """A plan that gains a column for each subquery that is asked of its rows."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def join(self, query: Plan, kind: Kind, mark: Attribute | None = None) -> None:
        self.plan = join_correlated(self.plan, unnest_subqueries(query), kind, mark)

    def keep(self, condition: Expr) -> None:
        condition = self.replace_subqueries(condition)
        self.plan = Filter(self.plan, condition)

    def replace_subqueries(self, expr: Expr) -> Expr:
        return expr.transform(_not_in_as_exists).transform(self.replace)

    def replace(self, expr: Expr) -> Expr | None:
        match expr:
            case Exists(query):
                self.join(_existence(query), Kind.MARK, mark := Attribute.new("exists", BOOLEAN, nullable=False))
                return mark
            case InSubquery():
                return self.replace(Exists(_matches(expr)))
            case ScalarSubquery(query):
                return self._value_of(query)
        return None

    def _value_of(self, query: Plan) -> Expr:
        """An aggregate without keys has one row for each outer row, so it needs no check for a second.

        Grouped by what it is correlated with, it has none where no row matches: the rest of the subquery is therefore
        computed after the join.
        """
        core = query = unnest_subqueries(query)
        value: Expr = query.output[0]
        while isinstance(core, Project) and all(column.deterministic for column in core.columns):
            value, core = value.substitute(core.definitions), core.child
        if (not isinstance(core, Aggregate) or core.keys) and not query.outer_reads:
            core = _one_row(query)
            value = core.output[0]
        elif not isinstance(core, Aggregate) or core.keys:
            self.plan = join_correlated(self.plan, query, Kind.SINGLE)
            return query.output[0]
        if core.outer_reads.isdisjoint(self.plan.ids):
            self.plan = Join(self.plan, core, Kind.INNER)
            return value
        assert isinstance(core, Aggregate)
        self.plan = join_correlated(self.plan, core, Kind.LEFT, may_lose_empty_groups=True)
        return value.substitute(zero_for_no_rows(core))


@on_vectors("only", strict=False, fallible=True, nullable=True)
def only_value(call: Call, length: int, value: Vector, rows: Vector) -> Vector:
    if (flat(rows).values > 1).any():
        raise execution.too_many_subquery_rows()
    return value


def _one_row(query: Plan) -> Plan:
    """Exactly one row, so that an inner join can bring its value to whichever table needs it."""
    [column] = query.output
    value = Alias.new(Reduce(Fold.FIRST, column, column.type), column.name)
    rows = Alias.new(Reduce(Fold.COUNT, TRUE, LONG), "rows")
    checked = Call(only_value, (value.attribute, rows.attribute), column.type)
    return Project(Aggregate(query, (), (value, rows)), (Alias.new(checked, column.name),))


def _replace_on_either_side(condition: Expr, left: _Widened, right: _Widened) -> Expr:
    def replace(expr: Expr) -> Expr | None:
        if not isinstance(expr, Subquery):
            return None
        if expr.reads & left.plan.ids and expr.reads & right.plan.ids:
            raise unsupported("A subquery that reads both sides of an outer, semi or anti join")
        return (right if expr.reads & right.plan.ids else left).replace_subqueries(expr)

    return condition.transform(_in_or_unknown).transform(_not_in_as_exists).transform(replace)


def _in_or_unknown(expr: Expr) -> Expr | None:
    """In a join's condition, Spark does give the standard's three answers, unless the subquery is correlated."""
    if not isinstance(expr, InSubquery) or expr.plan.outer_reads:
        return None
    return Case(((Exists(_matches(expr)), TRUE), (_undecided(expr), Literal(None, BOOLEAN))), FALSE)


def _existence(query: Plan) -> Plan:
    """A plan that has a row exactly if `query` has."""
    match query:
        case Project(child) | Sort(child):
            return _existence(child)
        case Limit(child, count, 0) if count != 0:
            return _existence(child)
    return query if query.outer_reads else Limit(query, 1)


def _matches(membership: InSubquery) -> Plan:
    pairs = zip(membership.values, membership.plan.output, strict=True)
    return Filter(membership.plan, all_of(test(equal, *pair) for pair in pairs))


def _negation_inside(expr: Expr) -> Expr | None:
    """Spark does this before it rewrites IN and NOT IN, which are then no longer each other's opposite."""
    match expr:
        case Call(operation, [value, Literal(False)]) if operation is equal and _has_subquery(value):
            return _negated(value)
        case Call(operation, [value]) if operation is negation and _has_subquery(value):
            return _negated(value)
    return None


def _negated(expr: Expr) -> Expr:
    match expr:
        case Call(operation, [value]) if operation is negation:
            return value
        case And(terms):
            return any_of(map(_negated, terms))
        case Or(terms):
            return all_of(map(_negated, terms))
    return test(negation, expr)


def _not_in_as_exists(expr: Expr) -> Expr | None:
    """As in Spark, IN and NOT IN with a subquery are false where the standard has them unknown."""
    match expr:
        case Call(operation, [InSubquery() as membership]) if operation is negation:
            return test(negation, Or((Exists(_matches(membership)), _undecided(membership))))
    return None


def _undecided(membership: InSubquery) -> Expr:
    """For a row with no match: whether NULLs make its IN unknown, and not false."""
    query = renewed(membership.plan)
    if len(membership.values) > 1:
        pairs = zip(membership.values, query.output, strict=True)
        return Exists(Filter(query, all_of(Coalesce((test(equal, *pair), TRUE)) for pair in pairs)))
    # One pass over the subquery and no comparison of all pairs: NULL if it has no rows, else whether it has a NULL.
    summary = Alias.new(Reduce(Fold.MAX, test(is_null, query.output[0]), BOOLEAN), "has_null")
    has_null = summary.attribute
    verdict = Case(((test(is_null, has_null), FALSE),), Or((has_null, test(is_null, membership.values[0]))))
    return ScalarSubquery(Project(Aggregate(query, (), (summary,)), (Alias.new(verdict, "undecided"),)))
