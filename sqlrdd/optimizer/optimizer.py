"""The passes, in order."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sqlrdd.optimizer.aggregates import drop_repeats_before_testing, group_before_choosing, group_before_expanding
from sqlrdd.optimizer.columns import prune_columns
from sqlrdd.optimizer.distinct import split_distinct
from sqlrdd.optimizer.empty import propagate_emptiness
from sqlrdd.optimizer.join_order import order_joins
from sqlrdd.optimizer.nested_keys import encode_nested_keys
from sqlrdd.optimizer.partitions import list_files
from sqlrdd.optimizer.pushdown import add_implied_filters, push_down
from sqlrdd.optimizer.simplify import simplify_expressions
from sqlrdd.optimizer.statistics import Estimator
from sqlrdd.optimizer.subqueries import unnest_subqueries
from sqlrdd.optimizer.twins import merge_totals
from sqlrdd.optimizer.windows import join_partition_totals
from sqlrdd.plan.nodes import Plan


class Pass(NamedTuple):
    name: str
    run: Callable[[Plan, set[str]], Plan]
    required: bool = False
    """Whether the operators depend on it, so that it runs even with the optimizer off."""


def _estimating(rule: Callable[..., Plan | None]) -> Callable[[Plan, set[str]], Plan]:
    return lambda plan, fired: plan.transform(partial(rule, estimate=Estimator()))


PASSES = (
    Pass("unnest_subqueries", lambda plan, fired: unnest_subqueries(plan), required=True),
    Pass("simplify_expressions", lambda plan, fired: simplify_expressions(plan)),
    Pass("push_down", push_down),
    Pass("propagate_emptiness", lambda plan, fired: plan.transform(propagate_emptiness)),
    Pass("add_implied_filters", lambda plan, fired: plan.transform(add_implied_filters)),
    Pass("push_down", push_down),
    Pass("list_files", lambda plan, fired: list_files(plan), required=True),
    Pass("merge_totals", lambda plan, fired: plan.transform(merge_totals)),
    Pass("prune_columns", lambda plan, fired: prune_columns(plan)),  # The cost of a join depends on its columns.
    Pass("order_joins", lambda plan, fired: order_joins(plan, Estimator())),
    Pass("join_partition_totals", _estimating(join_partition_totals)),
    Pass("group_before_choosing", _estimating(group_before_choosing)),
    Pass("group_before_expanding", lambda plan, fired: plan.transform(group_before_expanding)),
    Pass("split_distinct", lambda plan, fired: plan.transform(split_distinct), required=True),
    Pass("drop_repeats", _estimating(drop_repeats_before_testing)),
    Pass("prune_columns", lambda plan, fired: prune_columns(plan)),
    Pass("encode_nested_keys", lambda plan, fired: encode_nested_keys(plan), required=True),
)


def optimize(plan: Plan, fired: set[str], enabled: bool = True) -> Plan:
    """`fired` gains the names of the passes and rules that changed something."""
    for name, run, required in PASSES:
        if (enabled or required) and (rewritten := run(plan, fired)) is not plan:
            assert rewritten.output == plan.output, f"{name} changed the result's columns"
            fired.add(name)
            plan = rewritten
    return plan
