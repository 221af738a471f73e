"""Hashes, digests and ciphers."""

from sqlrdd.builtins.hashing import ciphers, digests, values  # noqa: F401 (they fill the registry)
