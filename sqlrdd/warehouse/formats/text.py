"""Plain text: one string column, with a row for each line or for each file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from sqlrdd.datatypes import STRING, DataType, Field
from sqlrdd.errors import storage as errors
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.table import DataFile
from sqlrdd.settings.setting import Conf
from sqlrdd.warehouse.formats.base import Piece, Rows
from sqlrdd.warehouse.formats.lines import TextFormat


class Text(TextFormat):
    name, extension = "text", ".txt"
    known = "wholetext lineSep encoding"

    def __init__(self, options: Mapping[str, str], conf: Conf) -> None:
        super().__init__(options, conf)
        self.whole_files = self.flag("wholetext")

    def holds(self, type: DataType) -> bool:
        return type == STRING

    def check_columns(self, columns: Sequence[Field]) -> None:
        super().check_columns(columns)
        if len(columns) > 1:
            raise errors.text_needs_one_column(len(columns))

    def infer(self, files: Sequence[DataFile]) -> Sequence[Field]:
        return [Field("value", STRING)]

    def read(self, piece: Piece, columns: Sequence[Field], wanted: Sequence[Field]) -> Iterator[Rows]:
        for texts, _ in self.lines(piece):
            yield Rows(len(texts), dict.fromkeys(columns, texts).get)

    def written(self, vectors: Sequence[Vector], length: int, columns: Sequence[Field]) -> Vector:
        return vectors[0]
