"""Whether two engines gave the same rows."""

import math
from decimal import Decimal

_NUMBERS = (int, float, Decimal)


def rows_of(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def agree(ours, theirs):
    """In any order."""
    if ours is None or theirs is None:
        return ours is theirs
    if len(ours) != len(theirs):
        return False
    left = sorted(theirs, key=_order, reverse=True)
    for row in sorted(ours, key=_order):
        # Rounding can swap neighbours, so the partner is nearly always the last, but not always.
        partner = next((at for at in reversed(range(len(left))) if _same_row(row, left[at])), None)
        if partner is None:
            return False
        del left[partner]
    return True


def _order(row):
    return [(float(value), "") if isinstance(value, _NUMBERS) else (math.inf, str(value)) for value in row]


def _same_row(ours, theirs):
    return len(ours) == len(theirs) and all(map(_same, ours, theirs))


def _same(ours, theirs):
    """Exactly, but for the last digits of a float, and of a decimal that the other engine did not round alike."""
    if not (isinstance(ours, _NUMBERS) and isinstance(theirs, _NUMBERS)):
        return ours == theirs
    exponents = {value.as_tuple().exponent for value in (ours, theirs) if isinstance(value, Decimal)}
    if float not in (type(ours), type(theirs)) and len(exponents) < 2:
        return ours == theirs
    last_place = 10.0 ** max(exponents, default=-12)
    return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=last_place) or (math.isnan(ours) and math.isnan(theirs))
