"""Importing this fills the registry. The package itself cannot: casts and comparisons use parts of it."""

from sqlrdd.builtins.collections import (  # noqa: F401
    access,
    arrays,
    csv,
    generators,
    json,
    keywords,
    lambdas,
    maps,
    sequences,
    sets,
    shuffling,
    structs,
)
