"""Binds OVER."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlrdd.binder import calls, routines
from sqlrdd.binder.constants import as_literal
from sqlrdd.binder.declarations import PythonFunction
from sqlrdd.binder.stages import Windowed
from sqlrdd.builtins import functions
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.windows import OF_THE_FRAME, WINDOW_FUNCTIONS
from sqlrdd.datatypes import DATE, DATETIMES, INT, DataType, DayTimeInterval, Interval, Numeric
from sqlrdd.errors import analysis, usage
from sqlrdd.plan.expressions import Expr, Literal, Reduce, SortKey, reads_of
from sqlrdd.plan.windows import Framed, Nth, Peers, Place, Reaching, Rows, Unbounded
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.expressions import Edge, Frame

if TYPE_CHECKING:
    from sqlrdd.binder.expressions import ExpressionBinder

_WHOLE = Frame(True, Edge(-1), Edge(1))
_SO_FAR = Frame(False, Edge(-1), Edge(0))
_OVER_WHOLE_PARTITIONS = ("median", "percentile_cont", "percentile_disc")


def window_of(node: syntax.Over, binder: ExpressionBinder) -> syntax.Window:
    if not isinstance(node.window, str):
        return node.window
    if node.window not in binder.context.windows:
        raise usage.unknown_window(node.window, node.span)
    return binder.context.windows[node.window]


def usual_frame(name: str, window: syntax.Window) -> Frame:
    if name in WINDOW_FUNCTIONS and name not in ("nth_value", "cume_dist"):
        return _SO_FAR.replace(by_rows=True)
    return _SO_FAR if window.order else _WHOLE


def bind_over(node: syntax.Over, binder: ExpressionBinder) -> Expr:
    window, stages = window_of(node, binder), binder.stages
    if stages is None or not binder.allows_windows or binder.inside_aggregate:
        raise usage.misplaced_window("an aggregate" if binder.inside_aggregate else binder.clause, node.span)
    alias_uses = binder.alias_uses
    function = _function(node.function, window, binder)
    partition = tuple(map(binder.bind, window.partition))
    for key, written in zip(partition, window.partition, strict=True):
        calls.check_comparable(key.type, "PARTITION BY", written.span)
    order = tuple([calls.sort_key(key, binder.bind(key.child)) for key in window.order])
    if binder.alias_uses > alias_uses:
        raise analysis.misplaced_alias("WINDOW", node.span)
    start, end = _edges(window.frame or usual_frame(node.function.name, window), order, binder)

    def staged(part: Expr) -> Expr:
        if isinstance(part, Reduce):
            part = Framed(part, start, end)
        elif isinstance(part, Nth) and part.start == OF_THE_FRAME:
            part = part.replace(start=start, end=end)
        elif not isinstance(part, Nth | Place):
            return part.map_children(staged)
        if (windowed := Windowed(part, partition, order)).reads & reads_of(binder.lambda_variables.values()):
            raise usage.misplaced_window("a lambda", node.span)
        return stages.column(windowed, node.function.name)

    return staged(function)


def _function(node: syntax.Function, window: syntax.Window, binder: ExpressionBinder) -> Expr:
    name, declared = node.name.lower(), routines.find_python(node, binder.context) or calls.built_in(node)
    if declared.aggregate:
        if node.distinct:
            raise usage.distinct_window(node.span)
        whole = name in _OVER_WHOLE_PARTITIONS or (node.within_group and name != "mode")
        if whole and (window.order or window.frame not in (None, _WHOLE)):
            raise usage.window_not_whole(name, node.span)
        return calls.reduction(node, declared, binder)
    if isinstance(declared, PythonFunction) or name not in WINDOW_FUNCTIONS:
        raise usage.not_a_window_function(name or "a scalar UDF", node.span)
    if not window.order:
        raise usage.unordered_window(name, node.span)
    if window.frame and name != "nth_value" and (name in ("lag", "lead") or window.frame != usual_frame(name, window)):
        raise usage.frame_not_taken(name, window.frame.span)
    calls.refuse_clauses(node, "IGNORE NULLS" * (name in ("lag", "lead", "nth_value")))
    args = [calls.over_groups(arg, binder) for arg in calls.arguments(node, declared, binder)]
    keywords = {"skips_nulls": True} if node.ignores_nulls else {}
    return functions.call(name, args, binder.rules, node.span, False, **keywords)


def _edges(frame: Frame, order: tuple[SortKey, ...], binder: ExpressionBinder) -> tuple[Expr, Expr]:
    edges = frame.start, frame.end
    if frame.start == Edge(1) or frame.end == Edge(-1):
        raise usage.invalid_frame("SPECIFIED_WINDOW_FRAME_INVALID_BOUND", frame.span)
    if not frame.by_rows and not order and edges != (Edge(-1), Edge(1)):
        raise usage.invalid_frame("RANGE_FRAME_WITHOUT_ORDER", frame.span)
    if not frame.by_rows and len(order) > 1 and (frame.start.distance or frame.end.distance):
        raise usage.invalid_frame("RANGE_FRAME_MULTI_ORDER", frame.span)
    first, last = offsets = [_offset(edge, frame, order, binder) for edge in edges]
    if first and last:
        if type(first.type) is not type(last.type):
            raise usage.invalid_frame("SPECIFIED_WINDOW_FRAME_DIFF_TYPES", frame.span)
        if as_literal(binder.call(">", first, last)).value:
            raise usage.invalid_frame("SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON", frame.span)

    def bound(edge: Edge, offset: Literal | None) -> Expr:
        if not offset:
            return Unbounded() if edge.direction else Rows(0) if frame.by_rows else Peers()
        if frame.by_rows:
            return Rows(offset.value)
        key = order[0].child
        value = binder.call("-" if order[0].descending else "+", key, offset)
        return Reaching(cast(key, value.type, binder.rules), value)

    return bound(frame.start, offsets[0]), bound(frame.end, offsets[1])


def _offset(edge: Edge, frame: Frame, order: tuple[SortKey, ...], binder: ExpressionBinder) -> Literal | None:
    """How far after the current row an edge is."""
    if not edge.distance:
        return None
    offset: Expr = binder.constant(edge.distance, "The distance in a frame")
    offset = binder.call("-", offset) if edge.direction < 0 else offset
    if not frame.by_rows and order[0].type not in DATETIMES and isinstance(order[0].type, Numeric | Interval):
        offset = cast(offset, order[0].type, binder.rules, edge.distance.span)
    if not (offset.type == INT if frame.by_rows else _measures(offset.type, order[0].type)):
        fault = "SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE" if frame.by_rows else "RANGE_FRAME_INVALID_TYPE"
        raise usage.invalid_frame(fault, edge.distance.span)
    if (literal := as_literal(offset)).value is None:
        raise usage.invalid_frame("SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE", edge.distance.span)
    return literal


def _measures(offset: DataType, key: DataType) -> bool:
    if key == DATE and isinstance(offset, DayTimeInterval):
        return offset.end == "day"
    if key in DATETIMES:
        return isinstance(offset, Interval) or (key == DATE and offset == INT)
    return offset == key and isinstance(key, Numeric | Interval)
