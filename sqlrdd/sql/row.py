"""A result's row: a tuple whose values also have names."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

from sqlrdd.errors import api as errors


class Row(tuple[Any, ...]):
    """`Row(a=1, b=2)` is a row. `Row("a", "b")` is a maker of rows: call it with their values."""

    __fields__: Sequence[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> Row:
        if args and kwargs:
            raise errors.invalid_row("A Row takes values with names or without, not both")
        return named_row(list(kwargs), kwargs.values()) if kwargs else tuple.__new__(cls, args)

    def __call__(self, *args: Any) -> Row:
        if len(args) > len(self):
            raise errors.invalid_row(f"{self!r} has {len(self)} fields, and was given {len(args)} values")
        return named_row(list(self), args)

    @property
    def _names(self) -> Sequence[str] | None:
        return self.__dict__.get("__fields__")

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """With `recursive`, the Rows inside become dictionaries too. Of two fields of one name, the last is kept."""
        if self._names is None:
            raise errors.wrong_type("self", self, "a Row with names")
        return dict(zip(self._names, map(_plain, self) if recursive else self, strict=False))

    def __contains__(self, item: object) -> bool:
        return tuple.__contains__(self, item) if self._names is None else item in self._names

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, str):
            try:
                item = self.__dict__["__fields__"].index(item)
            except KeyError, ValueError:
                raise errors.no_field(item, self._names or ()) from None
        return tuple.__getitem__(self, item)

    def __getattr__(self, name: str) -> Any:
        try:
            return tuple.__getitem__(self, self.__dict__["__fields__"].index(name))
        except LookupError, ValueError:
            raise errors.no_attribute("The Row", name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "__fields__":
            raise errors.read_only_row()
        object.__setattr__(self, "__dict__", {name: value})  # Other rows may share the old one.

    def __reduce__(self) -> tuple[Any, ...]:
        return (Row, tuple(self)) if self._names is None else (named_row, (self._names, tuple(self)))

    def __repr__(self) -> str:
        if self._names is None:
            return f"<Row({', '.join(map(repr, self))})>"
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(self._names, self, strict=False))})"


def named_row(names: Sequence[str], values: Iterable[Any]) -> Row:
    row = tuple.__new__(Row, values)
    row.__dict__["__fields__"] = names
    return row


def named_rows(names: Sequence[str], values: Iterable[Iterable[Any]]) -> list[Row]:
    """With no Python call for each row."""
    rows: list[Row] = list(map(tuple.__new__, repeat(Row), values))
    deque(map(object.__setattr__, rows, repeat("__dict__"), repeat({"__fields__": names})), 0)
    return rows


def _plain(value: Any) -> Any:
    match value:
        case Row():
            return value.asDict(recursive=True)
        case list():
            return [_plain(item) for item in value]
        case dict():
            return {key: _plain(item) for key, item in value.items()}
    return value
