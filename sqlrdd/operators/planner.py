"""Chooses a physical operator for each logical one."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.columns.batch import BATCH_ROWS
from sqlrdd.operators import sources
from sqlrdd.operators.aggregate import Aggregate
from sqlrdd.operators.generate import Generate
from sqlrdd.operators.grouping_sets import cascade
from sqlrdd.operators.join import HashJoin
from sqlrdd.operators.leaders import MOST_LEADERS, Leaders
from sqlrdd.operators.narrow import Filter, Project, Union
from sqlrdd.operators.operator import Operator
from sqlrdd.operators.python import MapBatches
from sqlrdd.operators.recursion import LastRound, Recursion
from sqlrdd.operators.repartition import Repartition
from sqlrdd.operators.reuse import Reused
from sqlrdd.operators.scan import Scan
from sqlrdd.operators.sort import Limit, Sort
from sqlrdd.operators.window import Window
from sqlrdd.optimizer.facts import as_key_pair
from sqlrdd.optimizer.memory import Optimized
from sqlrdd.optimizer.windows import most_wanted_rank
from sqlrdd.plan import nodes as n
from sqlrdd.plan.expressions import TRUE, Expr, all_of, conjuncts
from sqlrdd.plan.windows import Measure, Place

_MOST_TOP_ROWS = BATCH_ROWS
_MANY_GROUPS, _FEW_PER_KEY = 10_000, 8
_SPREADS_EVENLY = 1000  # Values of a key.


class Planner:
    may_repeat = True
    """Whether an operator may run in several tasks for the same rows."""

    def __init__(self, optimized: Optimized) -> None:
        self._root, self._estimate, self._repeated = optimized.plan, optimized.estimate, optimized.repeated
        self._reused: dict[int, Operator] = {}
        self._rounds: dict[str, LastRound] = {}

    def operators(self) -> Operator:
        return self(self._root)

    def __call__(self, plan: n.Plan, output: n.Columns | None = None) -> Operator:
        """A filter, a join or a generator can give just the columns of `output`, which spares gathering the others."""
        shape = tuple(dict.fromkeys(plan.output if output is None else output)), self._estimate(plan).rows
        match plan:
            case n.Project(n.Filter() | n.Join() | n.Generate() as child) if not plan.definitions:
                return self(child, plan.output)
            case n.Scan():
                return Scan(*shape, plan, TRUE)
            case n.Filter(n.Scan() as scan, condition):
                return Scan(*shape, scan, condition)
            case n.Filter(n.Window() as window, condition) if count := most_wanted_rank(window, condition):
                return Filter(*shape, self._window(window, count), condition)
            case n.Filter(child, condition):
                return Filter(*shape, self(child), condition)
            case n.Project(child, columns):
                values = {column.attribute: column.child for column in columns}
                return Project(*shape, self(child), [list(values.values())])
            case n.Expand(child, projections):
                return Project(*shape, self(child), projections)
            case n.Union(inputs):
                return Union(*shape, [self._renamed(part, plan.output) for part in inputs])
            case n.Values():
                return sources.Values(*shape, plan)
            case n.Range():
                return sources.Range(*shape, plan)
            case n.External():
                return sources.External(*shape, plan)
            case n.Aggregate() if first := self._repeated.get(id(plan)):
                return Project(*shape, self._once(first), [first.output])
            case n.Aggregate():
                return self._aggregate(plan)
            case n.Join():
                return self._join(plan, *shape)
            case n.Limit(n.Sort(child, order, False), int(count), offset) if count + offset <= _MOST_TOP_ROWS:
                return Limit(*shape, self(child), count, offset, order)
            case n.Limit(n.Recursion() as recursion, int(count), offset):
                return Limit(*shape, self._recursion(recursion, enough_rows=count + offset), count, offset)
            case n.Limit(child, count, offset):
                return Limit(*shape, self(child), count, offset)
            case n.Sort(child, order, within_partitions):
                return Sort(*shape, self(child), order, within_partitions, plan.ranges)
            case n.Window():
                return self._window(plan)
            case n.Generate(child, array, element, position, outer):
                return Generate(*shape, self(child), array, element, position, outer)
            case n.Repartition(child, keys, count, shuffle, direct):
                return Repartition(*shape, self(child), keys, count, shuffle, direct)
            case n.MapBatches(child):
                return MapBatches(*shape, self(child), plan)
            case n.Recursion():
                return self._recursion(plan)
            case n.PreviousRound(name):
                return Project(*shape, self._rounds[name], [self._rounds[name].output])
        raise TypeError(f"no operator for {type(plan).__name__}")

    def _join(self, plan: n.Join, output: n.Columns, rows: float) -> Operator:
        pairs = {term: as_key_pair(term, plan.left.ids, plan.right.ids) for term in conjuncts(plan.condition)}
        keys, residual = list(filter(None, pairs.values())), all_of(term for term, pair in pairs.items() if not pair)
        left, right = self(plan.left), self(plan.right)
        steady = [side for side, part in ((left, plan.left), (right, plan.right)) if self.may_repeat and part.is_steady]
        return HashJoin(output, rows, left, right, plan.kind, keys, residual, plan.mark, steady)

    def _once(self, plan: n.Plan) -> Operator:
        assert isinstance(plan, n.Aggregate)
        if id(plan) not in self._reused:
            self._reused[id(plan)] = Reused(plan.output, self._estimate(plan).rows, self._aggregate(plan))
        return self._reused[id(plan)]

    def _aggregate(self, plan: n.Aggregate) -> Operator:
        if levels := cascade(plan, self._estimate, self):
            return levels
        estimate, keys = self._estimate(plan), [key.attribute for key in plan.keys]
        dense_key = None
        if keys and estimate.rows > _MANY_GROUPS:
            key = max(keys, key=lambda key: estimate.column(key).present)
            spread = estimate.column(key)
            if spread.is_dense and estimate.rows <= _FEW_PER_KEY * spread.present:
                dense_key = spread.bounds and (key, spread.bounds)
        output, child = tuple(dict.fromkeys(plan.output)), self(plan.child)
        if estimate.rows > BATCH_ROWS:
            self._gather(child, plan.child, [key.child for key in plan.keys])
        return Aggregate(output, estimate.rows, child, plan.keys, plan.reductions, dense_key)

    def _window(self, plan: n.Window, most_rank: int | None = None) -> Operator:
        child = self(plan.child)
        self._gather(child, plan.child, plan.partition)
        if most_rank and most_rank <= MOST_LEADERS:
            counts_ties = all(column.child != Place(Measure.PEER_GROUP) for column in plan.columns)
            child = Leaders(child.output, child.rows, child, plan.partition, plan.order[0], most_rank, counts_ties)
        return Window(tuple(dict.fromkeys(plan.output)), child.rows, child, plan.partition, plan.order, plan.columns)

    def _gather(self, operator: Operator, plan: n.Plan, keys: Sequence[Expr]) -> None:
        """Rows that agree on `keys` are wanted together."""
        if any(self._estimate(plan).spread(key).present > _SPREADS_EVENLY for key in keys):
            match source := operator.source_of_partitions():
                case Aggregate() if {*keys} <= {key.attribute for key in source.keys}:
                    source.shuffled_by = keys
                case Scan():
                    source.grouped_by = [column.id for column in source.output if column in keys]

    def _renamed(self, plan: n.Plan, output: n.Columns) -> Operator:
        return Project(output, self._estimate(plan).rows, self(plan), [plan.output])

    def _recursion(self, plan: n.Recursion, enough_rows: int | None = None) -> Operator:
        anchor, outer = self._renamed(plan.anchor, plan.output), self._rounds
        last_round = LastRound(plan.output, anchor.rows, plan.name)
        self._rounds = outer | {plan.name: last_round}
        step, self._rounds = self._renamed(plan.step, plan.output), outer
        return Recursion(
            plan.output, self._estimate(plan).rows, anchor, step, last_round, plan.most_rounds, enough_rows
        )
