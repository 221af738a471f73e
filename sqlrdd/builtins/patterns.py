"""LIKE."""

from __future__ import annotations

from sqlrdd.builtins.operations import Site, emitted
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import BOOLEAN, STRING
from sqlrdd.errors.general import unsupported
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.values import Bool
from sqlrdd.plan.expressions import Call, Expr, Literal


@emitted("like")
def has_parts(site: Site, text: Text, *parts: Text) -> Bool:
    """Whether `text` starts with the first part, ends with the last, and has the non-empty others between, in order.

    The options say whether there is such a first part, and such a last one.
    """
    code, (anchored_start, anchored_end) = site.code, site.call.options
    matches, start = code.variable(code.truth(True)), code.variable(code.word(0))
    for index, part in enumerate(parts):
        matches.value &= start.value + part.length <= text.length
        with code.when(matches.value):
            if index == 0 and anchored_start:
                matches.value = text.part(code.word(0), part.length) == part
                start.value = part.length
            elif index == len(parts) - 1 and anchored_end:
                matches.value = text.part(text.length - part.length, part.length) == part
            else:
                start.value = text.find(part, start.value) + part.length
                matches.value = start.value <= text.length
    return matches.value


@function("like")
def like(rules: Rules, str: Expr, pattern: Expr) -> Expr:
    """Whether `str` matches `pattern`, in which `%` stands for any text."""
    if not isinstance(pattern, Literal) or "%" not in (pattern.value or "") or {"_", "\\"} & set(pattern.value):
        raise unsupported("This LIKE pattern")
    pieces = pattern.value.split("%")
    parts = [Literal(piece, STRING) for piece in pieces if piece]
    return Call(has_parts, (str, *parts), BOOLEAN, options=(bool(pieces[0]), bool(pieces[-1])))
