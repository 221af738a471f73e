"""The hash by which Hive, and Spark for a Hive table, puts rows into buckets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlrdd.builtins.operations import Site, emitted
from sqlrdd.datatypes import BINARY, BOOLEAN, DATE, INT, LONG, STRING, Integral
from sqlrdd.errors.general import unsupported
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Nullable
from sqlrdd.plan.expressions import Call, Expr


def _of_text(text: Text) -> Word:
    state = text.code.variable(text.code.word(0))
    with text.code.loop(text.length) as offset:
        state.value = state.value * 31 + (text[offset] ^ 0x80) - 0x80  # Java's bytes are signed.
    return state.value


@emitted("hive_hash", strict=False, nullable=False)
def _hive_hash(site: Site, *keys: Nullable[Any]) -> Int:
    total = zero = site.code.word(0)
    for key, arg in zip(keys, site.call.args, strict=True):
        own = _of_text(key.value) if isinstance(key.value, Text) else key.value.word
        total = total * 31 + key.valid.choose(own ^ own >> 32 if arg.type == LONG else own, zero)
    return Int.from_word(total & 2**31 - 1).assuming(0, 2**31 - 1)


def hive_hash(keys: Sequence[Expr]) -> Expr:
    """Without its sign bit, as bucketing uses it."""
    for key in keys:
        if not isinstance(key.type, Integral) and key.type not in (STRING, BINARY, BOOLEAN, DATE):
            raise unsupported(f"Bucketing a Hive table by a {key.type.sql} (a USING table can be)")
    return Call(_hive_hash, tuple(keys), INT)
