"""Drops the parts of a plan that can have no rows, as a constant filter on one branch of a union leaves them."""

from __future__ import annotations

from sqlrdd.plan import nodes as n
from sqlrdd.plan.expressions import Alias


def _is_empty(plan: n.Plan) -> bool:
    return isinstance(plan, n.Values) and not plan.rows


def propagate_emptiness(plan: n.Plan) -> n.Plan | None:
    """Not through an aggregate without keys, which has its row anyway, nor through user code, which may make some."""
    if not any(map(_is_empty, plan.children)):
        return None
    nothing = n.Values((), plan.output)
    match plan:
        case n.Filter() | n.Project() | n.Expand() | n.Window() | n.Generate() | n.Limit():
            return nothing
        case n.Aggregate(_, keys) if keys:
            return nothing
        case n.Join(left, right, kind):
            needs_left = kind not in (n.Kind.RIGHT, n.Kind.FULL)
            needs_right = kind in (n.Kind.INNER, n.Kind.RIGHT, n.Kind.SEMI)
            return nothing if (needs_left and _is_empty(left)) or (needs_right and _is_empty(right)) else None
        case n.Union(inputs, output):
            match [part for part in inputs if not _is_empty(part)]:
                case []:
                    return nothing
                case [only]:
                    return n.Project(only, tuple(map(Alias, only.output, output)))
                case several:
                    return n.Union(tuple(several), output)
    return None
