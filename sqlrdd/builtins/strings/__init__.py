"""Functions on strings and bytes. Positions count characters, from 1; in BINARY values, bytes."""

from sqlrdd.builtins.strings import cutting, joining, letters, like, searching  # noqa: F401 (they fill the registry)
