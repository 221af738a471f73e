"""Functions on numbers."""

from sqlrdd.builtins.maths import bitwise, reals, rounding  # noqa: F401 (they fill the registry)
