"""How an implementation becomes an Operation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from sqlrdd.kernels.code import Code, Fault
from sqlrdd.kernels.memory import Array
from sqlrdd.kernels.values import Bool
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Mode
from sqlrdd.plan.lambdas import let
from sqlrdd.plan.operation import Form, Operation

Declaration = Callable[[Callable[..., Any]], Operation]

_SMALL = 16  # Nodes.


class Site:
    """One call, as its emitter sees it.

    An emitter has no branch for NULL: it also runs on the meaningless values of rows that are NULL or that never
    reach it, and the site keeps those rows from failing.
    """

    def __init__(self, code: Code, call: Call, reached: Bool, valid: Bool) -> None:
        self.code, self.call, self.valid = code, call, valid
        self._reached = reached

    @property
    def checks(self) -> bool:
        """Whether a value that does not fit is a failure, and not something to wrap or clamp."""
        return self.call.mode is not Mode.LEGACY

    def null_if(self, condition: Bool) -> None:
        self.valid &= ~condition

    def fail_if(self, condition: Bool, error: Fault) -> None:
        """Raise in ANSI mode, and otherwise give NULL."""
        if self.call.mode is Mode.ANSI:
            self.code.fail_if(condition & self.valid & self._reached, error)
        else:
            self.null_if(condition)

    def raise_if(self, condition: Bool, error: Fault) -> None:
        """Raise outside ANSI mode too, unless the call is a try."""
        if self.call.mode is Mode.TRY:
            self.null_if(condition)
        else:
            self.code.fail_if(condition & self.valid & self._reached, error)


def _declaring(form: Form, name: str | None, facts: dict[str, Any]) -> Declaration:
    return lambda implementation: Operation(name or implementation.__name__, form, implementation, **facts)


def emitted(name: str | None = None, **facts: Any) -> Declaration:
    """`f(site, *values) -> value`, on `Int`, `Float`, `Bool` and `Text`. The result is of fixed width, and fuses."""
    return _declaring(Form.EMITTER, name, facts)


def written(name: str | None = None, **facts: Any) -> Declaration:
    """`f(site, writer, *values)`, for a result that is text or bytes. If strict, it never sees a row with a NULL."""
    return _declaring(Form.WRITER, name, facts)


def by_value(name: str | None = None, **facts: Any) -> Declaration:
    """`f(call, *values) -> value`, in Python for each distinct row. Outside ANSI mode, what it raises becomes NULL."""
    return _declaring(Form.PYTHON, name, facts)


def on_arrow(name: str | None = None, **facts: Any) -> Declaration:
    """`f(call, *arrays) -> array`, on whole Arrow arrays with their NULLs. Constants come as arrays too."""
    return _declaring(Form.ARROW, name, facts)


def on_vectors(name: str | None = None, **facts: Any) -> Declaration:
    """`f(call, length, *vectors) -> Vector`."""
    return _declaring(Form.VECTORS, name, facts)


@on_vectors("each", fallible=True, strict=False, nullable=True)
def for_each_setting(call: Call, length: int, *vectors: Vector) -> Vector:
    """A call whose setting is a column. The options are the function's name, the setting's position and the rules."""
    raise TypeError("only the evaluator can bind a call again")


def tolerant(bound: Expr, args: Sequence[Expr]) -> Expr:
    """`bound` with NULL in place of its own failures. Those within `args` are still errors."""
    if any(bound is arg for arg in args):
        return bound
    bound = bound.map_children(lambda child: tolerant(child, args))
    return bound.replace(mode=Mode.TRY) if isinstance(bound, Call) else bound


def checked_result(call: Call, result: Vector, given: Array | None, error: Callable[[int], Exception]) -> Vector:
    """In ANSI mode, raises `error(row)` for the first row of `result` that is NULL although it was `given`."""
    if call.mode is Mode.ANSI and result.valid is not None:
        valid = result.valid if result.rows is None else result.valid[result.rows]
        if (failed := ~valid if given is None else given & ~valid).any():
            raise error(int(np.argmax(failed)))
    return result


def reusing(values: Sequence[Expr], body: Callable[..., Expr]) -> Expr:
    """What `body` makes of `values`, which it may use many times.

    Small ones are written out again, so that they fuse. Larger ones would double with each nested call.
    """
    cheap = all(value.deterministic and len(list(islice(value.walk(), _SMALL + 1))) <= _SMALL for value in values)
    return body(*values) if cheap else let(values, body)
