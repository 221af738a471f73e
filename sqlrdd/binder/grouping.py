"""Splits expressions over groups into an Aggregate, and what is computed from its columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from sqlrdd.binder.constants import GroupingBits
from sqlrdd.builtins import comparison
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.functions import call
from sqlrdd.builtins.registry import Rules
from sqlrdd.datatypes import BYTE, INT, LONG
from sqlrdd.errors import analysis
from sqlrdd.errors.general import unsupported
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import (
    Alias,
    And,
    Attribute,
    Call,
    Case,
    Coalesce,
    Expr,
    Ids,
    InSet,
    Literal,
    Or,
    Reduce,
    passed,
    reads_of,
)
from sqlrdd.plan.nodes import Aggregate, Expand, Plan
from sqlrdd.plan.subqueries import ScalarSubquery, Subquery
from sqlrdd.plan.windows import Framed

MAX_KEYS_IN_SETS = 63

_ASSOCIATIVE = ("+", "*", "&", "|", "^")
_MIRRORED = {comparison.greater: comparison.less, comparison.at_least: comparison.at_most}


def _operands(expr: Expr, of: Call) -> list[Expr]:
    if isinstance(expr, Call) and (expr.operation, expr.type, expr.mode) == (of.operation, of.type, of.mode):
        return [operand for arg in expr.args for operand in _operands(arg, of)]
    return [expr]


def _canonical(expr: Expr) -> Hashable:
    """The same for `a + b` and `b + a`, and for the other spellings that Spark takes for one key."""

    def unordered(parts: Iterable[Expr]) -> Hashable:
        return frozenset(Counter(map(_canonical, parts)).items())

    match expr:
        case Call(operation, args, type, mode, options):
            if operation.name in _ASSOCIATIVE:
                return operation, type, mode, unordered(_operands(expr, expr))
            if operation.name in ("=", "<=>"):
                return operation, unordered(args)
            if operation in _MIRRORED:
                operation, args = _MIRRORED[operation], args[::-1]
            return operation, type, mode, options, *map(_canonical, args)
        case And(terms) | Or(terms):
            return isinstance(expr, And), unordered(terms)
        case InSet(child, values):
            return _canonical(child), frozenset(values)
        case Case() | Coalesce():
            return isinstance(expr, Case), *map(_canonical, expr.children)
    return expr


class Grouping:
    """`sets` are those of ROLLUP, CUBE or GROUPING SETS. Call `lift` on every expression, and then `plan`."""

    def __init__(self, child: Plan, keys: Sequence[Expr], sets: Sequence[Sequence[Expr]] | None, rules: Rules) -> None:
        self._child, self._sets, self._rules = child, sets, rules
        self._keys = {key: self._column_for(key) for key in keys}
        self._compound: dict[Ids, dict[Hashable, Attribute]] = {}
        for key in filter(lambda key: key.children, keys):
            self._compound.setdefault(key.reads, {})[_canonical(key)] = self._keys[key]
        self._reductions: dict[Expr, Attribute] = {}
        self._left_out = Attribute.new("grouping_id", LONG, nullable=False)
        if sets and len(self._keys) > MAX_KEYS_IN_SETS:
            raise unsupported(f"A GROUP BY with grouping sets and more than {MAX_KEYS_IN_SETS} keys")

    @property
    def reductions(self) -> int:
        return len(self._reductions)

    def _column_for(self, key: Expr) -> Attribute:
        if isinstance(key, Attribute) and not self._sets and key.id in self._child.ids:
            return key
        name = key.name if isinstance(key, Attribute) else "key"
        return Attribute.new(name, key.type, key.nullable or bool(self._sets))

    def lift(self, expr: Expr, span: Span | None, selected: bool = False) -> Expr:
        """`expr`, which reads rows, as an expression that reads the Aggregate's columns."""
        if isinstance(expr, Literal) and not self._sets:
            return expr
        if column := self._keys.get(expr) or self._reductions.get(expr):
            return column
        if expr.reads in self._compound and (column := self._compound[expr.reads].get(_canonical(expr))):
            return column
        match expr:
            case Reduce(fold):
                return self._reductions.setdefault(expr, Attribute.new(fold.value, expr.type, expr.nullable))
            case Framed(reduction):
                over_groups = reduction.map_children(lambda child: self.lift(child, span))
                return Framed(over_groups, self.lift(expr.start, span), self.lift(expr.end, span))
            case GroupingBits():
                return self._grouping_bits(expr)
            case Attribute(id, name) if id in self._child.ids:
                raise analysis.ungrouped_column(name, bool(self._keys), span)
            case Subquery(plan):
                read = [column for column in self._child.output if column.id in plan.outer_reads]
                keys = {column.id: self.lift(column, span) for column in read}
                if read and selected and isinstance(expr, ScalarSubquery):
                    raise analysis.ungrouped_subquery(span)
                expr = expr.replace(plan=plan.transform(lambda node: node.substitute(keys)))
        return expr.map_children(lambda child: self.lift(child, span, selected))

    def _grouping_bits(self, bits: GroupingBits) -> Expr:
        keys = tuple(self._keys)
        if not self._sets:
            raise analysis.misplaced_grouping(bits.span)
        if bits.type == LONG and bits.keys in ((), keys):
            return self._left_out
        if bits.type == LONG or len(bits.keys) != 1 or bits.keys[0] not in keys:
            raise analysis.not_a_grouping_key(bits.span)
        shift = Literal(len(keys) - 1 - keys.index(bits.keys[0]), INT)
        bit = call("&", [call(">>", [self._left_out, shift], self._rules), Literal(1, LONG)], self._rules)
        return cast(bit, BYTE, self._rules)

    def plan(self) -> Plan:
        reductions = tuple([Alias(reduction, column) for reduction, column in self._reductions.items()])
        if not self._sets:
            return Aggregate(self._child, tuple([Alias(key, column) for key, column in self._keys.items()]), reductions)

        if not self._keys:  # There is a row for each set even if there are no rows.
            total = Aggregate(self._child, (), tuple([Alias.new(item.child, "total") for item in reductions]))
            rows = ((*total.output, Literal(0, LONG)),) * len(self._sets)
            return Expand(total, rows, (*self._reductions.values(), self._left_out))

        # A set that is given twice gives its groups twice, so the set's number is a key too.
        keys = (*self._keys.values(), self._left_out, Attribute.new("grouping_set", INT, nullable=False))
        needed = reads_of(self._reductions)
        carried = {column: column.renewed() for column in self._child.output if column.id in needed}
        projections = tuple(
            (*carried, *self._blanked(chosen), Literal(number, INT)) for number, chosen in enumerate(self._sets)
        )
        copies: dict[int, Expr] = {column.id: copy for column, copy in carried.items()}
        expanded = Expand(self._child, projections, (*carried.values(), *keys))
        return Aggregate(
            expanded, passed(keys), tuple([item.replace(child=item.child.substitute(copies)) for item in reductions])
        )

    def _blanked(self, chosen: Sequence[Expr]) -> list[Expr]:
        """The keys, with NULL for those that a set leaves out; then a bit for each of those."""
        left_out = sum(1 << bit for bit, key in enumerate(reversed(self._keys)) if key not in chosen)
        return [*(key if key in chosen else Literal(None, key.type) for key in self._keys), Literal(left_out, LONG)]
