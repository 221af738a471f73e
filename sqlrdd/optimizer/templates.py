"""A bound plan, split into what queries of one form have in common and what is particular to each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlrdd.builtins.comparison import at_least, at_most, equal, greater, less
from sqlrdd.datatypes import BOOLEAN, Array, Nested
from sqlrdd.errors import PySparkException
from sqlrdd.errors.span import Span
from sqlrdd.optimizer.simplify import simplified
from sqlrdd.plan.expressions import Call, Expr, InSet, Literal
from sqlrdd.plan.fingerprint import fingerprint
from sqlrdd.plan.nodes import External, MapBatches, Plan
from sqlrdd.plan.parameters import InParameter, Parameter
from sqlrdd.plan.subqueries import transform_expressions
from sqlrdd.plan.tree import Node

_COMPARISONS = equal, less, at_most, greater, at_least


class Template:
    """Plans with the same `key` differ only in their `tables`, `constants` and `spans`, which pair up in order."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.constants: dict[Literal, int] = {}
        self.spans: dict[Span, int] = {}
        self.holds_user_objects = False
        shape, self.tables = fingerprint(plan, self._fixed_parts)
        uses: dict[int, int] = {}
        self.key = (*shape, *[uses.setdefault(id(table), len(uses)) for table in self.tables])

    def _fixed_parts(self, node: Node) -> tuple[object, ...]:
        """Equal constants get one number, since the optimizer may take them for one."""
        if type(node) is Call:
            self.holds_user_objects |= node.operation.user_code
            place = node.span and self.spans.setdefault(node.span, len(self.spans))
            if not (compared := _compared_constant(node)):
                return place, *node.compared
            side, constant = compared
            number = self.constants.setdefault(constant, len(self.constants))
            return place, node.operation, node.args[1 - side], side, number, constant.type
        if type(node) is InSet and (listed := _listed_constants(node)):
            return node.child, len(node.values), self.constants.setdefault(listed, len(self.constants))
        self.holds_user_objects |= type(node) in (External, MapBatches)
        return node.compared

    def generic(self) -> Plan:
        """The plan with parameters. Its spans are only numbers, which `located` makes places again."""

        def opened(expr: Expr) -> Expr | None:
            if type(expr) is InSet and (listed := _listed_constants(expr)) and listed in self.constants:
                return InParameter(expr.child, expr.values, listed)
            if type(expr) is not Call:
                return None
            args = list(expr.args)
            if (compared := _compared_constant(expr)) and compared[1] in self.constants:
                args[compared[0]] = Parameter(compared[1].value, compared[1].type)
            number = self.spans.get(expr.span) if expr.span else None
            return expr.replace(args=tuple(args), span=None if number is None else Span("", number, number))

        return transform_expressions(self._plan, opened)


@contextmanager
def located(spans: Sequence[Span]) -> Iterator[None]:
    """For whatever optimizes or runs a generic plan."""
    try:
        yield
    except PySparkException as error:
        if spans and error.span and not error.span.text:
            error.span = spans[error.span.start]
        raise


def _compared_constant(call: Call) -> tuple[int, Literal] | None:
    """Which argument is a constant that columns are compared with, and its value."""
    if call.operation not in _COMPARISONS or bool(call.args[0].reads) == bool(call.args[1].reads):
        return None
    side = 1 if call.args[0].reads else 0
    constant = simplified(call.args[side])
    if type(constant) is not Literal or constant.value is None:
        return None
    return None if constant.type == BOOLEAN or isinstance(constant.type, Nested) else (side, constant)


def _listed_constants(test: InSet) -> Literal | None:
    return Literal(test.values, Array(test.child.type)) if test.reads and None not in test.values else None
