"""What a file format is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from sqlrdd import datatypes as types
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import storage as errors
from sqlrdd.errors.general import unsupported
from sqlrdd.plan.table import DataFile
from sqlrdd.settings.setting import Conf, flag

if TYPE_CHECKING:
    from sqlrdd.kernels.vector import Vector


PATH_OPTIONS = ("basepath", "recursivefilelookup", "pathglobfilter")
_COMMON = ("path", "compression", "partitionoverwritemode", "maxrecordsperfile", *PATH_OPTIONS)
_FIXED_FOR_ALL = {
    "ignorecorruptfiles": "false",
    "ignoremissingfiles": "false",
    "modifiedbefore": "",
    "modifiedafter": "",
}


class Piece(NamedTuple):
    """A part of a file that one task reads. What `start` and `end` count is up to the format."""

    file: DataFile
    start: int
    end: int
    rows: float
    """An estimate."""


class Rows(NamedTuple):
    length: int
    column: Callable[[Field], Vector | None]
    """Decodes a column. None if the file lacks it."""


class FileWriter(Protocol):
    def write(self, columns: Sequence[Vector], length: int) -> None: ...

    def close(self) -> None: ...


class FileFormat(ABC):
    """A format with its options, whose names are in lower case. It travels to the executors."""

    name: ClassVar[str]
    known: ClassVar[str] = ""
    """The names of its own options."""
    fixed: ClassVar[Mapping[str, str]] = {}
    """Options that Spark has, with the one value that sqlrdd behaves by."""
    optional: frozenset[str] = frozenset()
    """The columns that were added to the table, and that its older lines lack."""
    backfilled: frozenset[str] = frozenset()
    """The columns that are not NULL where a file lacks them."""
    suffix: str
    """Of the names of the files that it writes."""

    def __init__(self, options: Mapping[str, str], conf: Conf) -> None:
        self.options = options

    def option[T](self, key: str, default: T, parse: Callable[[str], T]) -> T:
        """`parse` raises a ValueError that says what it expects."""
        try:
            return parse(self.options[key.lower()]) if key.lower() in self.options else default
        except ValueError as expected:
            raise errors.invalid_option(key, self.options[key.lower()], str(expected)) from None

    def flag(self, key: str, default: bool = False) -> bool:
        return self.option(key, default, flag)

    def check_options(self) -> None:
        """A name that means nothing to Spark either is the user's own note, unless it looks like a slip."""
        known, fixed = [*self.known.lower().split(), *_COMMON], {**_FIXED_FOR_ALL, **self.fixed}
        for key in self.options.keys() - known:
            if key in fixed and self.options[key].lower() != fixed[key]:
                raise unsupported(f"The {self.name} option {key}={self.options[key]}")
            if key not in fixed and (meant := errors.closest(key, known, cutoff=0.85)):
                raise errors.misspelled_option(key, meant)

    def check_columns(self, columns: Sequence[Field]) -> None:
        for column in columns:
            if not self.holds(column.type):
                raise errors.type_not_in_format(self.name, column.name, column.type.sql)

    def holds(self, type: DataType) -> bool:
        return type not in (types.Struct(()), types.CALENDAR_INTERVAL, types.TIME) and all(
            map(self.holds, types.parts_of(type))
        )

    @abstractmethod
    def infer(self, files: Sequence[DataFile]) -> Sequence[Field]: ...

    def check_files(self, files: Sequence[DataFile], columns: Sequence[Field]) -> None:
        """Before LOAD DATA takes them."""
        self.infer(files)

    def reading(self, files: Sequence[DataFile], columns: Sequence[Field]) -> Self:
        """The format for one scan of `files`, with whatever they must agree on."""
        return self

    def pieces(self, file: DataFile) -> Sequence[Piece]:
        """Parquet has neither this nor `read`: a scan goes through its row groups itself."""
        raise NotImplementedError

    def read(self, piece: Piece, columns: Sequence[Field], wanted: Sequence[Field]) -> Iterator[Rows]:
        """`columns` are all the table's."""
        raise NotImplementedError

    @abstractmethod
    def writer(self, sink: Any, columns: Sequence[Field]) -> FileWriter: ...


def count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError("a whole number")
    return int(text)
