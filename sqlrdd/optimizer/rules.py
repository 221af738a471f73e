"""A rule rewrites one shape of plan. The traversal that applies rules is here, once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from sqlrdd.plan.nodes import Plan

Rule = Callable[[Any], Plan | None]
"""None means no change."""

_MOST_REWRITES = 10_000


class Rules:
    """Tried from the root down, so that what a rule moves down the plan is met again there."""

    def __init__(self, rules: dict[type[Plan], tuple[Rule, ...]]) -> None:
        self._rules = rules

    def __call__(self, plan: Plan, fired: set[str]) -> Plan:
        for _ in range(_MOST_REWRITES):
            for rule in self._rules.get(type(plan), ()):
                if rewritten := rule(plan):
                    fired.add(rule.__name__)
                    plan = rewritten
                    break
            else:
                return plan.map_children(lambda child: self(child, fired))
        raise AssertionError(f"these rules undo each other: {self._rules[type(plan)]}")


def split[T](items: Iterable[T], by: Callable[[T], bool]) -> tuple[list[T], list[T]]:
    """Those for which `by` holds, and the others."""
    parts: tuple[list[T], list[T]] = [], []
    for item in items:
        parts[not by(item)].append(item)
    return parts
