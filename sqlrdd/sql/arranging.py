"""The methods of DataFrame that choose rows, and order or partition them."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise
from operator import or_
from typing import Any, Self

from sqlrdd.binder.calls import check_comparable, sort_key
from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Context, Relation, Scope
from sqlrdd.binder.selects import bind_select, bind_where
from sqlrdd.datatypes import DOUBLE, INT, LONG, Array, is_orderable
from sqlrdd.errors import AnalysisException, frames
from sqlrdd.errors import api as errors
from sqlrdd.parser.statements import parse_expression
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import Attribute, Expr, Literal
from sqlrdd.plan.nodes import Plan
from sqlrdd.sql.arguments import checked_count, checked_names, checked_number, checked_text, flattened
from sqlrdd.sql.carrying import computed, with_lost, with_row_number
from sqlrdd.sql.column import Column, call, named_or_column, ordering, value_or_column
from sqlrdd.sql.frame import Frame
from sqlrdd.sql.selecting import extended
from sqlrdd.sql.syntax import Given, is_unresolved, spread
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.queries import Arrange, Limit, Sample, Select

Step = Callable[[Relation, Context], Relation]

_MOST_ROWS = 2**31 - 1
_MOVING_HINTS = ("coalesce", "repartition", "repartition_by_range", "rebalance")


def seed_or_any(seed: object) -> int:
    """Chosen once, so that each action on a DataFrame sees the same draws."""
    return random.SystemRandom().getrandbits(62) if seed is None else checked_number("seed", seed)


class Arranging(Frame):
    def filter(self, condition: Column | str) -> Self:
        node = parse_expression(condition) if isinstance(condition, str) else named_or_column(condition, "condition")
        try:
            return self._reaching_back(partial(bind_where, node))
        except AnalysisException as error:
            if not self._summary:
                raise
            return self._or_raise(error, self._summary.replace(having=node))

    where = filter

    def _reaching_back(self, step: Step) -> Self:
        """`step` keeps its input's columns, and may read those that were dropped before it."""

        def widened(source: Relation, context: Context) -> Relation:
            return Relation(step(with_lost(source, self._lost), context).plan, source.scope)

        try:
            return self._step(step)._after(self)
        except AnalysisException as error:
            if not self._lost or not is_unresolved(error):
                raise
            try:
                return self._step(widened)._after(self)
            except AnalysisException as again:
                raise (error if is_unresolved(again) else again) from None

    def sort(self, *cols: Any, ascending: Any = True) -> Self:
        order = self._order(cols, ascending)
        try:
            return self._reaching_back(partial(_sorted, order, False))
        except AnalysisException as error:
            if not self._summary:
                raise
            return self._or_raise(error, Arrange(self._summary, order))

    def _or_raise(self, error: AnalysisException, query: Query) -> Self:
        try:
            return self._then(query)
        except AnalysisException:
            raise error from None

    orderBy = sort

    def sortWithinPartitions(self, *cols: Any, ascending: Any = True) -> Self:
        return self._reaching_back(partial(_sorted, self._order(cols, ascending), True))

    def _order(self, cols: Sequence[Any], ascending: Any) -> tuple[syntax.Ordering, ...]:
        """A negative position sorts downwards."""
        if not (cols := flattened(cols)):
            raise frames.cannot_be_empty("cols")
        keys = self._keys(Column(self._keys([-c])[0]).desc() if type(c) is int and c < 0 else c for c in cols)
        if not isinstance(ascending, int | list | tuple):
            raise errors.wrong_type("ascending", ascending, "a bool, or a list of them")
        upwards = [ascending] * len(keys) if isinstance(ascending, int) else ascending
        if len(upwards) != len(keys):
            raise frames.invalid_value("ascending", ascending, f"a list of {len(keys)}")
        return tuple([ordering(key if up else Column(key).desc()._expr) for key, up in zip(keys, upwards, strict=True)])

    def limit(self, num: int) -> Self:
        return self._then(Limit(self._source, _row_count(num)))._after(self)

    def offset(self, num: int) -> Self:
        return self._then(Limit(self._source, None, _row_count(num)))._after(self)

    def distinct(self) -> Self:
        return self._then(Select((syntax.Star(),), self._source, distinct=True))

    def dropDuplicates(self, subset: Iterable[str] | None = None) -> Self:
        """One row for each value of those columns. If the rows are sorted, it is the first."""
        if subset is None:
            return self.distinct()
        if isinstance(subset, str):
            raise errors.wrong_type("subset", subset, "a list of names")
        return self._step(partial(_first_of_each, checked_names("subset", subset)))

    drop_duplicates = dropDuplicates

    def zipWithIndex(self, indexColName: str = "index") -> Self:
        """With a last column that counts the rows from 0."""

        def numbered(source: Relation, context: Context) -> Relation:
            plan, number = with_row_number(source.plan)
            item = syntax.Cast(Given(number), LONG)
            name = checked_text("indexColName", indexColName)
            plan, old, new = extended([syntax.Named(item, name)], Relation(plan, source.scope), context)
            return Relation(plan, Scope([*old, *new]))

        return self._step(numbered)

    def coalesce(self, numPartitions: int) -> Self:
        return self._moved(
            partial(nodes.Repartition, count=checked_count("numPartitions", numPartitions), shuffle=False)
        )

    def repartition(self, numPartitions: Any, *cols: Any) -> Self:
        count, keys = _count_and_keys(numPartitions, cols)
        if any(isinstance(key, syntax.Ordering) for key in keys):
            raise frames.illegal_value("cols", cols, "columns with no order. For ranges, use repartitionByRange")
        return self._moved(partial(nodes.Repartition, count=count), keys)

    def repartitionByRange(self, numPartitions: Any, *cols: Any) -> Self:
        count, keys = _count_and_keys(numPartitions, cols)
        order = self._order(list(map(Column, keys)), True)
        return self._reaching_back(partial(_sorted, order, False, ranges=count))

    def repartitionById(self, numPartitions: int, partitionIdCol: Column | str) -> Self:
        """Each row goes to the partition with that number, modulo their count. NULL goes to the first."""
        count, number = checked_count("numPartitions", numPartitions), named_or_column(partitionIdCol)
        key = call("coalesce", call("pmod", number, count).cast("int"), 0)
        return self._moved(partial(nodes.Repartition, count=count, direct=True), [key._expr])

    def _moved(self, move: Callable[[Plan, tuple[Expr, ...]], Plan], keys: Sequence[Expression] = ()) -> Self:
        def step(source: Relation, context: Context) -> Relation:
            plan, bound = computed(keys, source, context)
            return Relation(move(plan, tuple(bound)), source.scope)

        return self._reaching_back(step)

    def hint(self, name: str, *parameters: Any) -> Self:
        """Those that repartition are followed. The choice of a join is made on the real sizes of its sides."""
        if checked_text("name", name).lower() not in _MOVING_HINTS:
            return self._then(self._source)._after(self)
        args = [named_or_column(arg) if isinstance(arg, str) else value_or_column(arg) for arg in flattened(parameters)]
        return self._then(Select((syntax.Star(),), self._source, hints=(syntax.Function(name.lower(), tuple(args)),)))

    def sample(self, withReplacement: Any = None, fraction: Any = None, seed: Any = None) -> Self:
        """Each row, with that probability. `withReplacement` may be left out."""
        if isinstance(withReplacement, float):
            withReplacement, fraction, seed = None, withReplacement, seed if fraction is None else fraction
        if not isinstance(fraction, float) or not isinstance(withReplacement, bool | None):
            raise errors.wrong_type("fraction", fraction, "a float, perhaps after a bool")
        if not 0 <= fraction <= (_MOST_COPIES if withReplacement else 1):
            raise frames.illegal_value("fraction", fraction, f"from 0 to {_MOST_COPIES if withReplacement else 1}")
        if withReplacement:
            return self._step(partial(_resampled, fraction, seed_or_any(seed)))
        return self._then(Sample(self._source, fraction, seed_or_any(seed)))

    def sampleBy(self, col: Column | str, fractions: Mapping[Any, float], seed: int | None = None) -> Self:
        """Each row, with the probability that `fractions` has for its value."""
        if not isinstance(fractions, Mapping):
            raise errors.wrong_type("fractions", fractions, "a dict")
        if not all(isinstance(fraction, int | float) and 0 <= fraction <= 1 for fraction in fractions.values()):
            raise frames.illegal_value("fractions", fractions, "from 0 to 1")
        stratum = Column(named_or_column(col))
        tests = [(stratum.eqNullSafe(value), float(fraction)) for value, fraction in fractions.items()]
        return self._drawn(seed, lambda draw: reduce(or_, [test & (draw < p) for test, p in tests], draw < 0))

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[Self]:
        """Each row goes to exactly one of the parts."""
        if not all(isinstance(weight, int | float) and weight >= 0 for weight in weights) or not sum(weights):
            raise frames.invalid_value("weights", weights, "numbers that are not negative, and not all 0")
        # Each part is a query of its own, and they must all meet the rows in one order.
        keys = [syntax.Ordering(Given(column)) for column in self._relation.scope.columns if is_orderable(column.type)]
        ordered, seed = self._step(partial(_sorted, keys, True)) if keys else self, seed_or_any(seed)
        bounds = [total / sum(weights) for total in accumulate(weights, initial=0)]
        return [ordered._drawn(seed, partial(_is_within, low, high)) for low, high in pairwise(bounds)]

    def _drawn(self, seed: int | None, keeps: Callable[[Column], Column]) -> Self:
        """The rows whose one draw from 0 to 1 passes a test."""
        draw = call("rand", seed_or_any(seed))._expr

        def step(source: Relation, context: Context) -> Relation:
            plan, [drawn] = computed([draw], source, context)
            return bind_where(keeps(Column(Given(drawn)))._expr, Relation(plan, source.scope), context)

        return self._step(step)


def _is_within(low: float, high: float, draw: Column) -> Column:
    return (draw >= low) & (draw < high)


def _row_count(num: object) -> Expression:
    return syntax.Constant(max(min(checked_number("num", num), _MOST_ROWS), -1), INT)


def _count_and_keys(first: Any, cols: Sequence[Any]) -> tuple[int | None, tuple[Expression, ...]]:
    count = checked_count("numPartitions", first) if isinstance(first, int) else None
    return count, spread(map(named_or_column, flattened(cols if count else [first, *cols])))


def _sorted(
    order: Sequence[syntax.Ordering], within: bool, source: Relation, context: Context, ranges: int | None = None
) -> Relation:
    plan, bound = computed([key.child for key in order], source, context)
    order = order if len(order) == len(bound) else [order[0]] * len(bound)  # A `*`.
    return Relation(nodes.Sort(plan, tuple(map(sort_key, order, bound)), within, ranges), source.scope)


def _first_of_each(names: Sequence[str], source: Relation, context: Context) -> Relation:
    keys: list[Expr] = []
    for name in names:
        if not (found := [column for column in source.scope.columns if column.name.lower() == name.lower()]):
            raise source.scope.unresolved((name,), None)
        keys += found
    for key in keys:
        check_comparable(key.type, "dropDuplicates", None)
    if set(keys) == set(source.scope.columns):
        return bind_select(Select((syntax.Star(),), distinct=True), source, context)
    plan, number = with_row_number(source.plan, list(dict.fromkeys(keys)))
    return bind_where(call("=", Given(number), 0)._expr, Relation(plan, source.scope), context)


_MOST_COPIES = 500


def _resampled(mean: float, seed: int, source: Relation, context: Context) -> Relation:
    """Each row a Poisson number of times: as many as the steps of the distribution that a uniform draw passes."""
    plan, [draw] = computed([call("rand", seed)._expr], source, context)
    chances = [math.exp(-mean)]
    while len(chances) <= mean or chances[-1] > 1e-17:
        chances.append(chances[-1] * mean / len(chances))
    steps = Literal(tuple(accumulate(chances)), Array(DOUBLE))
    passed_steps = call(
        "filter", Given(steps), syntax.Lambda(("step",), call("<=", syntax.Column(("step",)), Given(draw))._expr)
    )
    array = ExpressionBinder(context, Scope(), "SELECT").bind(passed_steps._expr)
    return Relation(nodes.Generate(plan, array, Attribute.new("copy", DOUBLE)), source.scope)
