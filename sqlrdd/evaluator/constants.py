"""Expressions that read no column."""

from __future__ import annotations

from typing import Any

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.python import to_python
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Expr, Literal


def constant_vector(expr: Expr) -> Vector:
    return Evaluator([expr], fuse_from=2)(Batch({}, 1))[0]


def constant_value(expr: Expr) -> Any:
    """The value, held as in a Literal."""
    return expr.value if isinstance(expr, Literal) else to_python(constant_vector(expr), expr.type)[0]
