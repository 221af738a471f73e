"""Orders rows by packing their keys' leading bits into words, which NumPy sorts with vector instructions.

Only rows that tie so far go on to another round, with their next bits.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from sqlrdd.columns.digits import Digit, Key, digits_of
from sqlrdd.kernels.gather import gather, positions, take
from sqlrdd.kernels.hashing import plain
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, INT32, WORDS, Array, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Strings, Vector

__all__ = ["Key", "first_rows", "may_precede", "run_starts", "sort_order"]
_WORTH_SAMPLING = 4


@kernel
def _append_bits(code: Kernel, words: Buffer, digits: Buffer, dropped: Word, taken: Word) -> None:
    with code.loop(words.length) as row:
        words[row] = words[row] << taken | digits[row] >> dropped & (code.word(1) << taken) - 1


@kernel
def _unpack(code: Kernel, words: Buffer, row_bits: Word) -> tuple[Buffer, Buffer, Buffer, Word]:
    """Of sorted words: the rows, the places that tie with a neighbour, and for those the number of their run."""
    rows, tied, runs = (code.new_buffer(dtype, words.length) for dtype in (INT32, INT32, WORDS))
    count, run, continues = code.variable(code.word(0)), code.variable(code.word(0)), code.variable(code.truth(False))
    with code.loop(words.length) as place:
        rows[place] = words[place] & (code.word(1) << row_bits) - 1
        is_last = place + 1 == words.length
        goes_on = ~is_last & ((words[place] ^ words[is_last.choose(place, place + 1)]) >> row_bits == 0)
        tied[count.value], runs[count.value] = place, run.value
        count.value += (goes_on | continues.value).word
        run.value += (continues.value & ~goes_on).word
        continues.value = goes_on
    return rows, tied, runs, count.value


def _ascend(words: Array) -> bool:
    """Tables are often in order already. The first few words mostly show that one is not."""
    return all((part[1:] > part[:-1]).all() for part in (words[:64], words))


def sort_order(keys: Sequence[Key], length: int) -> Array:
    """The rows in order. Ties keep theirs."""
    order = np.arange(length, dtype=INT32)
    places: Array | None = None  # Where in `order` the undecided rows are; None at first, for all.
    rows: Array | None = None
    digits: Iterator[Digit] = (digit for key in keys for digit in digits_of(_ranked(key), lambda: rows) if digit.bits)
    words, digit = np.zeros(length, WORDS), next(digits, None) if length > 1 else None
    while digit:
        row_bits = (len(words) - 1).bit_length()
        room = 64 - row_bits - int(words[-1]).bit_length()
        while digit and room:
            taken = min(digit.bits, room)
            _append_bits(words, digit.values, digit.bits - taken, taken)
            room, digit = room - taken, Digit(digit.values, digit.bits - taken)
            if not digit.bits and room:
                digit = next(digits, None)
        _append_bits(words, np.arange(len(words), dtype=WORDS), 0, row_bits)
        if not _ascend(words):
            words.sort()
        moved, tied, runs, count = _unpack(words, row_bits)
        if places is None:
            order = moved
        else:
            order[places] = gather(rows, moved)
        if not count or not digit:
            break
        tied, words = tied[:count], runs[:count]
        places = tied if places is None else gather(places, tied)
        rows = gather(order, places)
        digit = Digit(gather(digit.values, gather(moved, tied)), digit.bits) if digit.bits else next(digits, None)
    return order


def _ranked(key: Key) -> Key:
    """A dictionary's strings are sorted once, and their ranks stand in for them."""
    vector = key.vector
    if type(vector.values) is not Strings or 2 * len(vector.values) > len(vector):
        return key
    entries = Vector(vector.values)
    order, ranks = sort_order([Key(entries, False, True)], len(entries)), np.empty(len(entries), INT32)
    ranks[order] = np.cumsum(run_starts([take(entries, order)], len(entries)))
    return key._replace(vector=Vector(ranks, vector.valid, vector.rows))


@kernel
def _mark_changes(code: Kernel, keys: Column, marks: Buffer) -> None:
    with code.loop(marks.length) as row, code.when(row != 0):
        marks[row] |= ~keys[row].same_as(keys[row - 1])


def run_starts(keys: Sequence[Vector], length: int) -> Array:
    """Whether each row differs from the one before it."""
    marks = np.zeros(length, BOOL)
    marks[:1] = True
    for key in keys:
        _mark_changes(plain(key), marks)
    return marks


@kernel
def _may_precede(
    code: Kernel, keys: Column, length: Word, bound: Column, descending: bool, nulls_first: bool
) -> Buffer:
    verdicts, last = code.new_buffer(BOOL, length), bound[code.word(0)]
    with code.loop(length) as row:
        key = keys[row]
        in_order = key.value >= last.value if descending else key.value <= last.value
        verdicts[row] = (key.valid & last.valid).choose(in_order, ~key.valid if nulls_first else ~last.valid)
    return verdicts


def may_precede(key: Key, bound: Vector) -> Array | None:
    """The rows that do not come after the one value of `bound`; None if that is all."""
    return positions(_may_precede(plain(key.vector), len(key.vector), plain(bound), key.descending, key.nulls_first))


def first_rows(keys: Sequence[Key], length: int, count: int) -> Array:
    """The first `count` rows in order. Those that come after the `count`th of a sample are not sorted."""
    if count and (stride := int((length / count) ** 0.5)) >= _WORTH_SAMPLING:
        sample = take(keys[0].vector, np.arange(0, length, stride, dtype=INT32))
        bound = take(sample, sort_order([keys[0]._replace(vector=sample)], len(sample))[count - 1 : count])
        if (candidates := may_precede(keys[0], bound)) is not None:
            narrower = [key._replace(vector=take(key.vector, candidates)) for key in keys]
            rows: Array = gather(candidates, sort_order(narrower, len(candidates))[:count])
            return rows
    return sort_order(keys, length)[:count]
