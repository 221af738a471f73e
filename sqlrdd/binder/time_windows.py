"""Binds `window` and `session_window` in GROUP BY. Each becomes a column of that name, which is then grouped by."""

from __future__ import annotations

from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Context, Entry, Relation, Scope
from sqlrdd.binder.stages import Stages, Windowed
from sqlrdd.builtins.collections.parts import field_at, make_struct
from sqlrdd.builtins.forms import Generated
from sqlrdd.builtins.time_windows import TIME_WINDOWS
from sqlrdd.errors import usage
from sqlrdd.plan.expressions import Alias, Case, Expr, Fold, Literal, Reduce, SortKey, passed
from sqlrdd.plan.nodes import Project
from sqlrdd.plan.windows import Framed, Rows, Unbounded
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.queries import Select


def with_time_window(node: Select, source: Relation, context: Context) -> tuple[Select, Relation]:
    keys = node.group_by.keys if node.group_by else ()
    calls = {key for key in keys if isinstance(key, syntax.Function) and key.name in TIME_WINDOWS}
    if not node.group_by or not calls:
        return node, source
    call, stages = calls.pop(), Stages()
    if calls:
        raise usage.several_time_windows(call.span)
    binder = ExpressionBinder(context, source.scope, "GROUP BY")
    generated = binder.bind(call, generating=True)
    assert isinstance(generated, Generated)
    [window] = stages.generate(generated)
    if call.name == "session_window":
        window = _merged(window, tuple(binder.bind(key) for key in keys if key != call), binder, stages)
    column = Alias.new(window, call.name)

    def renamed(part: Expression) -> Expression:
        if isinstance(part, syntax.Named | syntax.Field):
            return part.replace(child=renamed(part.child))
        return syntax.Column((call.name,), span=part.span) if part == call else part

    plan = Project(stages.over(source.plan), (*passed(source.plan.output), column))
    entries = [entry for entry in source.scope.entries if entry.attribute.name.lower() != call.name]
    sets = node.group_by.sets and tuple(tuple(map(renamed, chosen)) for chosen in node.group_by.sets)
    group_by = node.group_by.replace(keys=tuple(map(renamed, keys)), sets=sets)
    select = node.replace(items=tuple(map(renamed, node.items)), group_by=group_by)
    return select, Relation(plan, Scope([*entries, Entry(column.attribute)]))


def _merged(span: Expr, keys: tuple[Expr, ...], binder: ExpressionBinder, stages: Stages) -> Expr:
    """A session starts at each row that begins after all earlier ones have ended."""
    start, end = field_at(span, 0), field_at(span, 1)

    def over(fold: Fold, value: Expr, partition: tuple[Expr, ...], last: int | None = None) -> Expr:
        reduction = Reduce(fold, value, value.type)
        framed = Framed(reduction, Unbounded(), Unbounded() if last is None else Rows(last))
        order = () if last is None else (SortKey(start, False, True), SortKey(end, False, True))
        return stages.column(Windowed(framed, partition, order), "session")

    begins = binder.call(">", start, over(Fold.MAX, end, keys, last=-1))
    session = (*keys, over(Fold.MAX, Case(((begins, start),), Literal(None, start.type)), keys, last=0))
    return make_struct(["start", "end"], [over(Fold.MIN, start, session), over(Fold.MAX, end, session)])
