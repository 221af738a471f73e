"""Tools for functions that work on a whole vector of strings."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from sqlrdd.columns.arrow import from_arrow, nulls, to_arrow
from sqlrdd.columns.python import map_values, to_python
from sqlrdd.datatypes import BINARY, INT, STRING, DataType
from sqlrdd.kernels.gather import concat, flat, take
from sqlrdd.kernels.memory import BYTES, INT32, INT64, Array
from sqlrdd.kernels.vector import Strings, Vector

_WORTH_A_RANGE = 4096  # Rows.


def packed(texts: Vector) -> Vector:
    """The same strings, with offsets that start at 0 and data that holds nothing else."""
    texts = flat(texts)
    offsets, data = texts.values.parts()
    return Vector(Strings(offsets - offsets[0] if offsets[0] else offsets, data[offsets[0] : offsets[-1]]), texts.valid)


def is_ascii(texts: Vector) -> bool:
    """Of all the strings that are stored, whether or not a row uses them."""
    offsets, data = texts.values.parts()
    return bool(data[offsets[0] : offsets[-1]].max(initial=0) < 0x80)


def is_well_formed(texts: Vector) -> bool:
    """Whether all are UTF-8, those under NULLs too."""
    texts = Vector(texts.values, None, texts.rows)
    if len(texts) < len(texts.values) // 4:
        texts = flat(texts)
    try:
        if not is_ascii(texts):
            to_arrow(texts, STRING).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def value_at(vector: Vector, row: int, type: DataType = STRING) -> Any:
    return to_python(take(vector, np.array([row], INT32)), type, "replace")[0]


def changed_together(change: Callable[[str], str], texts: Vector) -> Vector:
    """`change` of each string, in one call: it gets them joined by NUL characters, which it must leave alone."""
    offsets, data = (texts := packed(texts)).values.parts()
    if data.all():
        joined = np.insert(data, offsets[1:], 0).tobytes().decode(errors="surrogateescape")
        changed = np.frombuffer(change(joined).encode(errors="surrogateescape"), BYTES)
        if len(ends := np.flatnonzero(changed == 0)) == len(texts):
            return Vector(Strings(np.append(0, ends - np.arange(len(ends))), changed[changed != 0]), texts.valid)
    return map_values(change, [texts], [STRING], STRING)


def by_distinct_text(texts: Vector, compute: Callable[[str | None, Array], Vector], type: DataType) -> Vector:
    """Puts together `compute(text, rows)` of each distinct text, or NULL, and the rows that hold it."""
    if not len(texts):
        return nulls(type, 0)
    distinct, codes = encoded(texts)
    order = np.argsort(codes, kind="stable").astype(INT32)
    groups = np.split(order, np.cumsum(np.bincount(codes))[:-1])
    results = concat(list(map(compute, to_python(distinct, STRING), groups)))
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return take(results, places)


def on_distinct(compute: Callable[[Vector], Vector], texts: Vector) -> Vector:
    """`compute` of the texts, which sees each only once."""
    distinct, codes = encoded(texts)
    return take(compute(distinct), codes)


def over_range(compute: Callable[[Vector], Vector], numbers: Vector) -> Vector:
    """The texts `compute(numbers)`. Of integers in a narrow range, such as dates, it gets each in that range once."""
    if len(numbers) >= _WORTH_A_RANGE and numbers.values.dtype.kind == "i":
        values, valid = (numbers := flat(numbers)).values, numbers.valid
        known = values if valid is None else values[valid]
        if len(known) and (count := int(known.max()) - (low := int(known.min())) + 1) <= len(values) // 4:
            entries = compute(Vector((np.arange(count) + low).astype(values.dtype)))
            rows = np.subtract(values, low, dtype=INT64).astype(INT32)
            if valid is not None:
                entries, rows = concat([entries, nulls(STRING, 1)]), np.where(valid, rows, count)
            return take(entries, rows)
    return compute(numbers)


def encoded(texts: Vector) -> tuple[Vector, Array]:
    """The distinct texts, NULL among them, and which of them each row has."""
    found = to_arrow(texts, BINARY).dictionary_encode(null_encoding="encode")
    return from_arrow(found.dictionary, BINARY), from_arrow(found.indices, INT).values
