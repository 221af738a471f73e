"""Guesses at the size of each plan's result, from Parquet footers. They steer choices, and never decide an answer."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from sqlrdd.builtins.comparison import at_least, at_most, equal, greater, is_null, negation
from sqlrdd.datatypes import Field
from sqlrdd.optimizer.facts import Comparison, as_comparison, as_key_pair, stored_column
from sqlrdd.plan import nodes as n
from sqlrdd.plan.expressions import And, Attribute, Call, Expr, InSet, Literal, Or, conjuncts
from sqlrdd.warehouse.statistics import measure

_UNKNOWN_ROWS, _ROUND_ROWS, _ARRAY_LENGTH = 1e6, 1000.0, 4
_UNKNOWN_SHARE, _RANGE_SHARE = 0.1, 0.33
_MOST_INTEGERS_PER_VALUE = 8
_LEAST_NULL_SHARE = 0.02  # An outer join may have added some.


@dataclass(frozen=True)
class Spread:
    """A column's values. Filters on other columns leave this as it is: they thin out the rows, not the domain."""

    distinct: float
    source_rows: float
    """The size of the table or the aggregate that the column comes from."""
    bounds: tuple[int, int] | None = None
    null_share: float = 0.0
    kept_rows: float = math.inf
    """How many rows its table's filter lets through."""

    @property
    def width(self) -> float:
        return self.bounds[1] - self.bounds[0] + 1 if self.bounds else math.inf

    @property
    def present(self) -> float:
        """How many of its values may be left after that filter."""
        return min(self.distinct, self.kept_rows)

    @property
    def is_dense(self) -> bool:
        """Whether it has a good share of the integers between its bounds."""
        return self.width <= _MOST_INTEGERS_PER_VALUE * self.distinct and max(map(abs, self.bounds or [0])) < 2**62


@dataclass(frozen=True)
class Estimate:
    rows: float
    column: Callable[[Attribute], Spread]

    def spread(self, expr: Expr) -> Spread:
        if column := stored_column(expr):
            return self.column(column)
        inputs = [self.column(part) for part in set(expr.walk()) if isinstance(part, Attribute)]
        return Spread(math.prod(spread.distinct for spread in inputs[:4]), self.rows)

    def share(self, terms: Iterable[Expr]) -> float:
        """The share of rows for which all terms are true."""
        share = 1.0
        ranges: dict[Attribute, list[Comparison]] = {}
        listed: dict[Expr, float] = {}  # Of two lists of values for one column, the shorter is mostly within the other.
        for term in terms:
            if (test := as_comparison(term)) and test.operation is not equal:
                ranges.setdefault(test.column, []).append(test)
            elif value := test.column if test else isinstance(term, InSet) and term.child:
                listed[value] = min(listed.get(value, 1), self._share_of(term))
            else:
                share *= self._share_of(term)
        share *= math.prod(listed.values())
        return share * math.prod(_range_share(self.column(column), tests) for column, tests in ranges.items())

    def _share_of(self, term: Expr) -> float:
        match term:
            case Literal(value):
                return float(bool(value))
            case And(terms):
                return self.share(terms)
            case Or(terms):
                return 1 - math.prod(1 - self.share([option]) for option in terms)
            case InSet(child, values):
                return min(len(values) / self._choices(child), 1)
            case Call(operation, [value]) if operation is negation:
                return max(1 - self.share([value]), 0.01)
            case Call(operation, [value]) if operation is is_null:
                return max(self.spread(value).null_share, _LEAST_NULL_SHARE)
            case Call(operation, [left, right]) if operation is equal:
                return 1 if left == right else 1 / max(self._choices(left), self._choices(right))
            case Call(operation, [_, _]) if not operation.name.isalpha():
                return _RANGE_SHARE
        return _UNKNOWN_SHARE

    def _choices(self, expr: Expr) -> float:
        """A function of a column often has far fewer values than the column."""
        distinct = self.spread(expr).distinct
        return max(distinct if stored_column(expr) else min(distinct, 25), 1)


def _range_share(spread: Spread, tests: list[Comparison]) -> float:
    if not spread.bounds:
        return _RANGE_SHARE
    low, high = spread.bounds
    for _, operation, value in tests:
        if operation in (greater, at_least):
            low = max(low, value + (operation is greater))
        else:
            high = min(high, value - (operation is not at_most))
    return max(high - low + 1, 0) / (spread.bounds[1] - spread.bounds[0] + 1)


def _combinations(spreads: Iterable[Spread]) -> float:
    """Columns from one table have no more combinations than it has rows."""
    by_source: dict[float, float] = {}
    for spread in spreads:
        known = by_source.get(spread.source_rows, 1)
        by_source[spread.source_rows] = min(known * spread.distinct, max(spread.source_rows, spread.distinct))
    return math.prod(list(by_source.values())[:8])


def _domain(left: Spread, right: Spread, rows: tuple[float, float]) -> float:
    """Sales use a few years of a calendar's centuries, and a query's filter on the calendar picks from those years."""
    few, many, many_rows = (left, right, rows[1]) if left.distinct <= right.distinct else (right, left, rows[0])
    if many.distinct <= 4 * few.distinct:
        return max(many.distinct, 1)
    years = min(few.width, many.distinct)
    kept = many.kept_rows if 4 * years > many.distinct else max(min(many.kept_rows, many_rows), years)
    return max(few.distinct, min(many.distinct, kept), 1)


def key_domain(keys: list[tuple[Spread, Spread]], rows: tuple[float, float]) -> float:
    """The number of key values that two sides with so many `rows` draw on: one pair in that many matches."""
    sizes = [_domain(left, right, rows) for left, right in keys]
    if len(keys) == 1:
        return sizes[0]
    sources = [{spread.source_rows for spread in side} for side in zip(*keys, strict=True)]
    if keys and all(len(side) == 1 for side in sources):
        # A composite key between two tables: its parts are not independent, and the smaller table lists its values.
        return max(*sizes, min(math.prod(sizes), *sources[0], *sources[1]))
    return min(math.prod(sizes), max(*sizes, *sources[0], *sources[1])) if keys else 1


class _Remembered(dict[Attribute, Spread]):
    def __init__(self, compute: Callable[[Attribute], Spread]) -> None:
        self._compute = compute

    def __missing__(self, column: Attribute) -> Spread:
        self[column] = spread = self._compute(column)
        return spread


class Estimator:
    def __init__(self) -> None:
        self._known: dict[int, tuple[n.Plan, Estimate]] = {}

    def copy_knowing(self, plan: n.Plan) -> Estimator:
        """What the copy learns of other plans does not make this one grow."""
        self(plan)
        copy = Estimator()
        copy._known = dict(self._known)
        return copy

    def treat_alike(self, plan: n.Plan, other: n.Plan) -> None:
        self._known[id(plan)] = plan, self(other)

    def __call__(self, plan: n.Plan) -> Estimate:
        if id(plan) not in self._known:
            rows, column = self._estimate(plan)
            self._known[id(plan)] = plan, Estimate(min(max(rows, 1), 1e30), _Remembered(column).__getitem__)
        return self._known[id(plan)][1]

    def _estimate(self, plan: n.Plan) -> tuple[float, Callable[[Attribute], Spread]]:
        match plan:
            case n.Scan():
                return _scan(plan)
            case n.Filter(child, condition):
                return _filter(self(child), conjuncts(condition))
            case n.Project(child):
                below = self(child)
                return below.rows, lambda column: below.spread(plan.definitions.get(column.id, column))
            case n.Aggregate(child, keys):
                spreads = {key.attribute: self(child).spread(key.child) for key in keys}
                rows = min(_combinations(spreads.values()), self(child).rows)
                return rows, lambda column: spreads.get(column, Spread(rows, rows))
            case n.Join():
                return self._join(plan)
            case n.Sort(child) | n.Repartition(child) | n.Window(child) | n.Generate(child) | n.MapBatches(child):
                below, rows = self(child), self(child).rows * (_ARRAY_LENGTH if isinstance(plan, n.Generate) else 1)
                return rows, lambda column: below.column(column) if column.id in child.ids else Spread(rows, rows)
            case n.PreviousRound():
                rows = _ROUND_ROWS
            case n.Limit(child, count):
                return min(self(child).rows, math.inf if count is None else count), self(child).column
            case n.Expand(child, projections, output):
                first = dict(zip(output, projections[0], strict=True))
                return self(child).rows * len(projections), lambda column: self(child).spread(first[column])
            case n.Union(inputs, output):
                rows, largest = sum(self(part).rows for part in inputs), max(inputs, key=lambda part: self(part).rows)
                columns = dict(zip(output, largest.output, strict=True))

                def spread(column: Attribute) -> Spread:
                    known = self(largest).column(columns[column])
                    return replace(known, distinct=max(known.distinct, len(inputs)), bounds=None)

                return rows, spread
            case n.Values(written):
                rows = len(written)
            case n.Range(numbers):
                rows = (numbers.stop - numbers.start) / numbers.step
            case _:
                rows = _UNKNOWN_ROWS
        return rows, lambda column: Spread(max(rows, 1), rows)

    def _join(self, join: n.Join) -> tuple[float, Callable[[Attribute], Spread]]:
        left, right = self(join.left), self(join.right)

        def column(wanted: Attribute) -> Spread:
            return (
                Spread(2, 2) if wanted == join.mark else (left if wanted.id in join.left.ids else right).column(wanted)
            )

        pairs = {term: as_key_pair(term, join.left.ids, join.right.ids) for term in conjuncts(join.condition)}
        keys = [(left.spread(pair.left), right.spread(pair.right)) for pair in pairs.values() if pair]
        others = Estimate(left.rows, column).share(term for term, pair in pairs.items() if not pair)
        matches = left.rows * right.rows / key_domain(keys, (left.rows, right.rows)) * others
        rows = {
            n.Kind.INNER: matches,
            n.Kind.LEFT: max(matches, left.rows),
            n.Kind.RIGHT: max(matches, right.rows),
            n.Kind.FULL: max(matches, left.rows, right.rows),
            n.Kind.SEMI: min(matches, left.rows),
            n.Kind.ANTI: max(left.rows - matches, left.rows * _RANGE_SHARE),
        }
        return rows.get(join.kind, left.rows), column


def _filter(below: Estimate, terms: tuple[Expr, ...]) -> tuple[float, Callable[[Attribute], Spread]]:
    def column(wanted: Attribute) -> Spread:
        spread, own = below.column(wanted), [term for term in terms if term.reads == wanted.reads]
        distinct = max(spread.distinct * below.share(own), 1) if own else spread.distinct
        return Spread(distinct, spread.source_rows, spread.bounds, spread.null_share, rows)

    rows = below.rows * below.share(terms)
    return rows, column


def _scan(scan: n.Scan) -> tuple[float, Callable[[Attribute], Spread]]:
    files = scan.files or ()
    rows, measured = measure(scan.table, files)
    places = {field.name: index for index, field in enumerate(scan.table.partition_columns)}

    def column(wanted: Attribute) -> Spread:
        if wanted.name in places or not rows:
            return Spread(max(len({file.partition[places[wanted.name]] for file in files if rows}), 1), rows)
        bounds, nulls, distinct = measured(Field(wanted.name, wanted.type))
        bounds = bounds if wanted.type.bounds else None
        distinct = min(distinct, rows, bounds[1] - bounds[0] + 1 if bounds else rows)
        return Spread(max(distinct, 1), rows, bounds, _UNKNOWN_SHARE if nulls is None else nulls / rows)

    return rows, column
