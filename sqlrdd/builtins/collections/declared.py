"""Importing this fills the registry. The package itself cannot: casts and comparisons use parts of it."""

from sqlrdd.builtins.collections import access, arrays, generators, lambdas, maps, sets, structs  # noqa: F401
