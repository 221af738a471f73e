"""A column of values, and how a kernel sees it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sqlrdd.kernels.jit import Bundle
from sqlrdd.kernels.memory import BYTES, INT64, Array, Buffer, Text
from sqlrdd.kernels.values import Bool, Word


class Strings(Bundle):
    """Text or binary values, laid out as Arrow's large strings: value i is `data[offsets[i]:offsets[i + 1]]`."""

    __slots__ = ("data", "offsets")

    def __init__(self, offsets: Array, data: Array) -> None:
        self.offsets, self.data = offsets, data

    @staticmethod
    def of(values: Sequence[bytes]) -> Strings:
        return Strings(np.cumsum([0, *map(len, values)], dtype=INT64), np.frombuffer(b"".join(values), BYTES))

    def __reduce__(self) -> tuple[Any, ...]:
        return Strings, (self.offsets, self.data)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.data.nbytes

    def parts(self) -> tuple[Any, ...]:
        return self.offsets, self.data

    @staticmethod
    def traced(*parts: Any) -> Texts:
        return Texts(*parts)


class Vector(Bundle):
    """Row i holds `values[rows[i]]`, or NULL unless `valid[rows[i]]`. Without `rows`, read i for `rows[i]`.

    That one indirection is a filter's selection, a join's matches, a dictionary's codes and a constant's repetition:
    nothing is copied until something needs it in one piece.

    `values` is a NumPy array, `Strings`, or for nested types an Arrow array. Integers may be stored narrower than
    their type. Whatever lies under a NULL is meaningless.
    """

    __slots__ = ("rows", "valid", "values")

    def __init__(self, values: Any, valid: Array | None = None, rows: Array | None = None) -> None:
        self.values, self.valid, self.rows = values, valid, rows

    def __reduce__(self) -> tuple[Any, ...]:
        return Vector, (self.values, self.valid, self.rows)

    def __len__(self) -> int:
        return len(self.values if self.rows is None else self.rows)

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.parts() if part is not None)

    @property
    def is_dictionary(self) -> bool:
        """Whether it is less work to go through the values than through the rows."""
        return self.rows is not None and len(self.values) < len(self.rows)

    @property
    def entries(self) -> Vector:
        """Each stored value once, whether or not a row uses it."""
        return Vector(self.values, self.valid)

    def parts(self) -> tuple[Any, ...]:
        return self.values, self.valid, self.rows

    @staticmethod
    def traced(*parts: Any) -> Column:
        return Column(*parts)


class Nullable[V]:
    """A SQL value in a kernel."""

    def __init__(self, value: V, valid: Bool) -> None:
        self.value, self.valid = value, valid

    @property
    def is_true(self: Nullable[Bool]) -> Bool:
        return self.valid & self.value

    @property
    def is_false(self: Nullable[Bool]) -> Bool:
        return self.valid & ~self.value

    def same_as(self: Nullable[Any], other: Nullable[Any]) -> Bool:
        """Equal, or both NULL."""
        return (self.valid & other.valid).choose(self.value == other.value, ~self.valid & ~other.valid)


class Texts:
    """`Strings`, in a kernel."""

    def __init__(self, offsets: Buffer, data: Buffer) -> None:
        self.code, self.offsets, self.data = data.code, offsets, data

    def __getitem__(self, index: Word) -> Text:
        start = self.offsets.word(index)
        return Text(self.data, start, self.offsets.word(index + 1) - start)

    def __setitem__(self, index: Word, text: Text) -> None:
        """Values must be set in order."""
        start = self.offsets.word(index)
        text.append_to(self.data, start)
        self.offsets[index + 1] = start + text.length


class Column:
    """A `Vector`, in a kernel."""

    def __init__(self, values: Buffer | Texts, valid: Buffer | None, rows: Buffer | None) -> None:
        self.values, self.valid, self.rows = values, valid, rows

    def __getitem__(self, row: Word) -> Nullable[Any]:
        at = self.rows.word(row) if self.rows else row
        return Nullable(self.values[at], self.valid[at] if self.valid else self.values.code.truth(True))

    def look_ahead(self, row: Word) -> None:
        """Strings that are picked from afar take two trips to memory each. This starts those of later rows."""
        if self.rows and isinstance(texts := self.values, Texts):
            near, far = (self.rows.word((row + rows).least(self.rows.length - 1)) for rows in (8, 16))
            texts.offsets.prefetch(far)
            texts.data.prefetch(texts.offsets.word(near))

    def __setitem__(self, row: Word, value: Nullable[Any]) -> None:
        self.values[row] = value.value
        if self.valid:
            self.valid[row] = value.valid
