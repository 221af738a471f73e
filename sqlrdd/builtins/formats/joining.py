"""Joins columns of text into lines."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sqlrdd.columns.texts import sizes_of
from sqlrdd.kernels.gather import flat, validity
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, INT64, Array, Buffer
from sqlrdd.kernels.vector import Column, Strings, Texts, Vector


@kernel
def _append(code: Kernel, texts: Column, after: Buffer, places: Buffer, target: Buffer) -> None:
    assert isinstance(texts.values, Texts)
    with code.loop(places.length) as row:
        place, text = code.variable(places.word(row)), texts[row]
        with code.when(text.valid):
            text.value.copy_to(target, place.value)
            place.value += text.value.length
        with code.loop(after.length) as offset:
            target[place.value + offset] = after[offset]
        places[row] = place.value + after.length


def text_lengths(texts: Vector) -> Array:
    """In bytes, and 0 for NULL."""
    valid = validity(texts)
    return sizes_of(texts) if valid is None else np.where(valid, sizes_of(texts), 0)


def joined_texts(columns: Sequence[Vector], separator: bytes, end: bytes = b"") -> Vector:
    """A NULL adds nothing but its separator."""
    offsets = np.zeros(len(columns[0]) + 1, INT64)
    np.cumsum(sum(map(text_lengths, columns)) + len(separator) * (len(columns) - 1) + len(end), out=offsets[1:])
    places, data = offsets[:-1].copy(), np.empty(offsets[-1], BYTES)
    for at, column in enumerate(columns, 1):
        _append(column, np.frombuffer(end if at == len(columns) else separator, BYTES), places, data)
    return Vector(Strings(offsets, data))


def text_bytes(texts: Vector) -> bytes:
    """All the texts in a row, for a quick look at which bytes they have."""
    offsets, data = (texts if texts.is_dictionary else flat(texts)).values.parts()
    return bytes(data[offsets[0] : offsets[-1]])


def is_text(texts: Vector, text: bytes) -> Array:
    """Which rows are `text`."""
    matches = text_lengths(texts) == len(text)
    if text and matches.any():
        rows = np.flatnonzero(matches)
        starts = texts.values.offsets[rows if texts.rows is None else texts.rows[rows]]
        matches[rows] = (texts.values.data[starts[:, None] + np.arange(len(text))] == np.frombuffer(text, BYTES)).all(1)
    found: Array = matches.astype(BOOL, copy=False)
    return found
