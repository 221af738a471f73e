"""Functions on strings and bytes. Positions count characters, from 1; in BINARY values, bytes."""

from sqlrdd.builtins.strings import (  # noqa: F401 (they fill the registry)
    cutting,
    encodings,
    formatting,
    joining,
    letters,
    like,
    likeness,
    pictures,
    regexps,
    searching,
    urls,
)
