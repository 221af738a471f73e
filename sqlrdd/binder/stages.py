"""What a SELECT computes before its own expressions: generators, windows, and values that it must compute only once."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from sqlrdd.builtins.collections.parts import field_at
from sqlrdd.builtins.forms import Generated
from sqlrdd.datatypes import INT, DataType, parts_of
from sqlrdd.plan.expressions import Alias, Attribute, Expr, Ids, Literal, SortKey, passed, reads_of
from sqlrdd.plan.nodes import Generate, Plan, Project, Window
from sqlrdd.plan.subqueries import Subquery


class Windowed(Expr):
    """A Place, a Framed or an Nth, with its window."""

    function: Expr
    partition: tuple[Expr, ...]
    order: tuple[SortKey, ...]

    @property
    def type(self) -> DataType:
        return self.function.type


class _Element(Expr):
    array: Expr
    type: DataType
    outer: bool
    position: Attribute | None


class Stages:
    """Each is a column at once, so the expressions around it need not know. `over` gives the plan that has them."""

    def __init__(self) -> None:
        self._pending: dict[Attribute, Expr] = {}
        self._columns: dict[Expr, Attribute] = {}

    def __bool__(self) -> bool:
        return bool(self._pending)

    @property
    def has_windows(self) -> bool:
        return any(isinstance(stage, Windowed) for stage in self._pending.values())

    def column(self, expr: Expr, name: str) -> Expr:
        if isinstance(expr, Attribute | Literal):
            return expr
        if expr not in self._columns or not expr.deterministic:
            self._columns[expr] = column = Attribute.new(name, expr.type, expr.nullable)
            self._pending[column] = expr
        return self._columns[expr]

    def generate(self, generated: Generated) -> list[Expr]:
        element = Attribute.new("element", parts_of(generated.array.type)[0])
        position = Attribute.new("pos", INT, generated.outer) if generated.numbered else None
        self._pending[element] = _Element(generated.array, element.type, generated.outer, position)
        fields = range(len(parts_of(element.type)))
        values: list[Expr] = [field_at(element, at) for at in fields] if generated.unpacked else [element]
        return [position, *values] if position else values

    def inlined(self, expr: Expr) -> Expr:
        """`expr` with what it reads of the stages written out."""
        if not self._pending:
            return expr
        read = {column.id: self.inlined(stage) for column, stage in self._pending.items() if column.id in expr.reads}
        return expr.substitute(read)

    def makes_rows(self, expr: Expr) -> bool:
        """Whether `expr` reads a window or a generator."""
        return any(isinstance(part, Windowed | _Element) for part in self.inlined(expr).walk())

    def change(self, change: Callable[[Expr], Expr]) -> None:
        self._pending = {column: change(stage) for column, stage in self._pending.items()}

    def over(self, plan: Plan, needed: Ids | None = None) -> Plan:
        """`plan` with the stages that `needed` reads, or with all that are left. Generators come as early as can be."""
        waiting = self._pending if needed is None else self._behind(needed)
        waiting, self._pending = dict(waiting), {c: stage for c, stage in self._pending.items() if c not in waiting}
        while waiting:
            missing = reads_of(
                [*waiting, *(s.position for s in waiting.values() if isinstance(s, _Element) and s.position)]
            )
            ready = {column: stage for column, stage in waiting.items() if stage.reads.isdisjoint(missing)}
            for kind, add in (_Element, _generated), (Windowed, _windowed), (Expr, _extended):
                if chosen := [Alias(stage, column) for column, stage in ready.items() if isinstance(stage, kind)]:
                    plan = add(plan, chosen)
                    break
            for column in chosen:
                del waiting[column.attribute]
        return plan

    def _behind(self, needed: Ids) -> dict[Attribute, Expr]:
        found = {}
        for column, stage in reversed(self._pending.items()):
            if column.id in needed:
                found[column], needed = stage, needed | stage.reads
        return found


def _extended(plan: Plan, columns: Iterable[Alias]) -> Plan:
    return Project(plan, (*passed(plan.output), *columns))


def _without_subqueries(plan: Plan, columns: list[Alias]) -> tuple[Plan, list[Expr]]:
    """Only a Project may compute a subquery, so one goes below."""
    hoisted: dict[Expr, Alias] = {}

    def hoist(part: Expr) -> Expr | None:
        return hoisted.setdefault(part, Alias.new(part, "subquery")).attribute if isinstance(part, Subquery) else None

    stages = [column.child.transform(hoist) for column in columns]
    return _extended(plan, hoisted.values()) if hoisted else plan, stages


def _generated(plan: Plan, columns: list[Alias]) -> Plan:
    plan, stages = _without_subqueries(plan, columns)
    for column, stage in zip(columns, stages, strict=True):
        assert isinstance(stage, _Element)
        plan = Generate(plan, stage.array, column.attribute, stage.position, stage.outer)
    return plan


def _windowed(plan: Plan, columns: list[Alias]) -> Plan:
    plan, stages = _without_subqueries(plan, columns)
    windows: dict[tuple[tuple[Expr, ...], tuple[SortKey, ...]], list[Alias]] = {}
    for column, stage in zip(columns, stages, strict=True):
        assert isinstance(stage, Windowed)
        windows.setdefault((stage.partition, stage.order), []).append(Alias(stage.function, column.attribute))
    for (partition, order), functions in windows.items():
        plan = Window(plan, partition, order, tuple(functions))
    return plan
