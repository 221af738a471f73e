"""Chooses the order of inner joins: greedily while there are many inputs, and the cheapest tree over the last few."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from sqlrdd.builtins.comparison import equal, test
from sqlrdd.optimizer.facts import as_key_pair
from sqlrdd.optimizer.statistics import Estimate, Estimator, Spread, key_domain
from sqlrdd.plan.expressions import Expr, all_of, conjuncts
from sqlrdd.plan.nodes import Join, Kind, Plan, Project, filtered, projected

_MOST_SEARCHED = 8
_BUILD_COST = 4  # Per row of the smaller side, which is copied and indexed. A result row costs 1.
_TEXT_COST = 2  # More, for each of its columns that is not of fixed width.
_PROBE_COST = 0.2


def order_joins(plan: Plan, estimate: Estimator) -> Plan:
    if not (isinstance(plan, Join) and plan.kind is Kind.INNER and plan.condition.deterministic):
        return plan.map_children(lambda child: order_joins(child, estimate))
    inputs: list[Plan] = []
    terms: list[Expr] = []
    _flatten(plan, inputs, terms)
    inputs = [order_joins(part, estimate) for part in inputs]
    return projected(_Graph(inputs, terms, estimate).best_plan(), plan.output)


def _flatten(plan: Plan, inputs: list[Plan], terms: list[Expr]) -> None:
    match plan:
        case Join(left, right, Kind.INNER, condition) if condition.deterministic:
            _flatten(left, inputs, terms)
            _flatten(right, inputs, terms)
            terms += conjuncts(condition)
        case Project(Join(kind=Kind.INNER) | Project() as child) if not plan.definitions:
            _flatten(child, inputs, terms)
        case _:
            inputs.append(plan)


@dataclass(slots=True)
class _Tree:
    inputs: int
    """A bit for each input that it joins."""
    rows: float
    texts: int
    cost: float = 0
    sides: tuple[_Tree, _Tree] | None = None


@dataclass(slots=True)
class _Key:
    value: Expr
    input: int
    spread: Spread


class _Graph:
    def __init__(self, inputs: list[Plan], terms: list[Expr], estimate: Estimator) -> None:
        self._plans = {1 << index: part for index, part in enumerate(inputs)}
        self._estimates = {bit: estimate(part) for bit, part in self._plans.items()}
        self._owners = {id: bit for bit, part in self._plans.items() for id in part.ids}
        everything = Estimate(1, lambda column: self._estimates[self._owners[column.id]].column(column))
        self._others: list[tuple[Expr, int, float]] = []
        classes: dict[Expr, list[Expr]] = {}
        for term in terms:
            inputs_read = self._inputs_of(term)
            if keys := self._keys_of(term, inputs_read):
                # Values that must all be equal. Any two of them can join their inputs.
                members = list(dict.fromkeys(member for key in keys for member in classes.get(key, [key])))
                classes.update(dict.fromkeys(members, members))
            else:
                self._others.append((term, inputs_read or 1, everything.share([term])))  # A constant goes first.
        self._classes: list[tuple[int, list[_Key]]] = []
        for members in {id(members): members for members in classes.values()}.values():
            known = [_Key(member, self._inputs_of(member), everything.spread(member)) for member in members]
            known.sort(key=lambda key: -key.spread.source_rows)
            self._classes.append((sum({key.input for key in known}), known))

    def _inputs_of(self, expr: Expr) -> int:
        return sum({self._owners[id] for id in expr.reads})

    def _keys_of(self, term: Expr, inputs: int) -> tuple[Expr, Expr] | None:
        if inputs.bit_count() != 2:
            return None
        first = inputs & -inputs
        pair = as_key_pair(term, self._plans[first].ids, self._plans[inputs - first].ids)
        return (pair.left, pair.right) if pair and not pair.nulls_match else None

    def _keys_between(self, left: int, right: int) -> Iterator[tuple[_Key, _Key]]:
        for inputs, keys in self._classes:
            if inputs & left and inputs & right:
                yield next(key for key in keys if key.input & left), next(key for key in keys if key.input & right)

    def _others_between(self, left: int, right: int) -> Iterator[tuple[Expr, float]]:
        for term, inputs, share in self._others:
            if inputs & left and inputs & right and not inputs & ~(left | right):
                yield term, share

    def _joined(self, left: _Tree, right: _Tree) -> _Tree:
        keys = [(a.spread, b.spread) for a, b in self._keys_between(left.inputs, right.inputs)]
        rows = pairs = left.rows * right.rows / key_domain(keys, (left.rows, right.rows))
        for _, share in self._others_between(left.inputs, right.inputs):
            rows *= share
        larger, smaller = (left, right) if left.rows >= right.rows else (right, left)
        cost = (
            left.cost
            + right.cost
            + pairs
            + (_BUILD_COST + _TEXT_COST * smaller.texts) * smaller.rows
            + _PROBE_COST * larger.rows
        )
        return _Tree(left.inputs | right.inputs, max(rows, 1), left.texts + right.texts, cost, (larger, smaller))

    def _related(self, left: _Tree, right: _Tree) -> bool:
        for inputs, _ in self._classes:
            if inputs & left.inputs and inputs & right.inputs:
                return True
        return any(self._others_between(left.inputs, right.inputs))

    def best_plan(self) -> Plan:
        texts = {bit: sum(not column.type.fixed_width for column in plan.output) for bit, plan in self._plans.items()}
        trees = [_Tree(bit, estimate.rows, texts[bit]) for bit, estimate in self._estimates.items()]
        while len(trees) > _MOST_SEARCHED or not (best := self._search(trees)):
            pairs = [pair for pair in combinations(trees, 2) if self._related(*pair)]
            smallest = sorted(trees, key=lambda tree: tree.rows)[:2]
            step = min(
                (self._joined(*pair) for pair in pairs or [(smallest[0], smallest[1])]), key=lambda tree: tree.rows
            )
            trees = [tree for tree in trees if not tree.inputs & step.inputs] + [step]
        return self._plan(best)

    def _search(self, leaves: list[_Tree]) -> _Tree | None:
        """The cheapest tree with no cross product, built up from the cheapest for each smaller set of leaves."""
        by_size: list[dict[int, _Tree]] = [{}, {leaf.inputs: leaf for leaf in leaves}]
        for size in range(2, len(leaves) + 1):
            best: dict[int, _Tree] = {}
            by_size.append(best)
            for smaller in range(1, size // 2 + 1):
                for left in by_size[smaller].values():
                    for right in by_size[size - smaller].values():
                        mirror_image = 2 * smaller == size and left.inputs > right.inputs
                        if not left.inputs & right.inputs and not mirror_image and self._related(left, right):
                            rival = best.get(left.inputs | right.inputs)
                            if rival and rival.cost <= left.cost + right.cost:
                                continue
                            tree = self._joined(left, right)
                            best[tree.inputs] = rival if rival and rival.cost <= tree.cost else tree
        return next(iter(by_size[-1].values()), None)

    def _plan(self, tree: _Tree) -> Plan:
        if not tree.sides:
            terms = [term for term, inputs, _ in self._others if inputs == tree.inputs]
            for _, keys in self._classes:
                own = [key.value for key in keys if key.input == tree.inputs]
                terms += [test(equal, own[0], other) for other in own[1:]]
            return filtered(self._plans[tree.inputs], terms)
        left, right = tree.sides
        terms = [test(equal, a.value, b.value) for a, b in self._keys_between(left.inputs, right.inputs)]
        terms += [term for term, _ in self._others_between(left.inputs, right.inputs)]
        return Join(self._plan(left), self._plan(right), Kind.INNER, all_of(terms))
