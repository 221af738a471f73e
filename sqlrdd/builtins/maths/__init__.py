"""Functions on numbers."""

from sqlrdd.builtins.maths import bitwise, chance, reals, rounding  # noqa: F401 (they fill the registry)
