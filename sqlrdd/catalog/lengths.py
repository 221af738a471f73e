"""CHAR(n) and VARCHAR(n). Only a table's definition has them: to a query, their values are strings."""

from __future__ import annotations

from dataclasses import dataclass

from sqlrdd.datatypes import STRING, DataType, Nested, parts_of, with_parts


@dataclass(frozen=True)
class Limited(DataType):
    length: int
    padded: bool

    def __str__(self) -> str:
        return f"{'char' if self.padded else 'varchar'}({self.length})"


def unlimited(type: DataType) -> DataType:
    if isinstance(type, Nested):
        return with_parts(type, list(map(unlimited, parts_of(type))))
    return STRING if isinstance(type, Limited) else type


def has_padding(type: DataType) -> bool:
    return type.padded if isinstance(type, Limited) else any(map(has_padding, parts_of(type)))
