"""Chooses a physical operator for each logical one."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.columns.batch import BATCH_ROWS
from sqlrdd.datatypes import Nested
from sqlrdd.errors.general import unsupported
from sqlrdd.operators import sources
from sqlrdd.operators.aggregate import Aggregate
from sqlrdd.operators.join import HashJoin
from sqlrdd.operators.narrow import Filter, Project, Union
from sqlrdd.operators.operator import Operator
from sqlrdd.operators.scan import Scan
from sqlrdd.operators.sort import Limit, Sort
from sqlrdd.optimizer.facts import as_key_pair
from sqlrdd.optimizer.statistics import Estimator
from sqlrdd.plan import nodes as n
from sqlrdd.plan.expressions import TRUE, Expr, Fold, Reduce, all_of, conjuncts

_MOST_TOP_ROWS = BATCH_ROWS


class Planner:
    def __init__(self) -> None:
        self._estimate = Estimator()

    def __call__(self, plan: n.Plan, output: n.Columns | None = None) -> Operator:
        """A filter or a join can give just the columns of `output`, which spares gathering the others."""
        shape = tuple(dict.fromkeys(plan.output if output is None else output)), self._estimate(plan).rows
        match plan:
            case n.Project(n.Filter() | n.Join() as child) if not plan.definitions:
                return self(child, plan.output)
            case n.Scan():
                return Scan(*shape, plan, TRUE)
            case n.Filter(n.Scan() as scan, condition):
                return Scan(*shape, scan, condition)
            case n.Filter(child, condition):
                return Filter(*shape, self(child), condition)
            case n.Project(child, columns):
                values = {column.attribute: column.child for column in columns}
                return Project(*shape, self(child), [list(values.values())])
            case n.Expand(child, projections):
                return Project(*shape, self(child), projections)
            case n.Union(inputs):
                return Union(*shape, [Project(shape[0], self._estimate(i).rows, self(i), [i.output]) for i in inputs])
            case n.Values():
                return sources.Values(*shape, plan)
            case n.Range():
                return sources.Range(*shape, plan)
            case n.External():
                return sources.External(*shape, plan)
            case n.Aggregate(child, keys, reductions):
                extremes = [
                    c for c in reductions if isinstance(c.child, Reduce) and c.child.fold in (Fold.MIN, Fold.MAX)
                ]
                _refuse_nested("Grouping or comparing by", [*keys, *extremes])
                return Aggregate(*shape, self(child), keys, reductions)
            case n.Join(left, right, kind, condition, mark):
                pairs = {term: as_key_pair(term, left.ids, right.ids) for term in conjuncts(condition)}
                residual = all_of(term for term, pair in pairs.items() if not pair)
                return HashJoin(
                    *shape, self(left), self(right), kind, list(filter(None, pairs.values())), residual, mark
                )
            case n.Limit(n.Sort(child, order), int(count), offset) if count + offset <= _MOST_TOP_ROWS:
                _refuse_nested("Ordering by", order)
                return Limit(*shape, self(child), count, offset, order)
            case n.Limit(child, count, offset):
                return Limit(*shape, self(child), count, offset)
            case n.Sort(child, order):
                _refuse_nested("Ordering by", order)
                return Sort(*shape, self(child), order)
        raise TypeError(f"no operator for {type(plan).__name__}")


def _refuse_nested(action: str, keys: Iterable[Expr]) -> None:
    for key in keys:
        if isinstance(key.type, Nested):
            raise unsupported(f"{action} a value of type {key.type.sql}")
