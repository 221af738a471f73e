"""Functions on strings and bytes. Positions count characters, from 1; in BINARY values, bytes."""

from sqlrdd.builtins.strings import (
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
