"""Turning functions and records into bytes, and getting those bytes to the executors."""

from __future__ import annotations

import functools
import io
import itertools
import marshal
import operator
import os
import pickle
import types
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, ClassVar, Protocol

from sqlrdd.errors import PySparkException
from sqlrdd.errors import core as errors
from sqlrdd.executors.pool import MAX_MESSAGE

_MAX_INLINE = MAX_MESSAGE // 2
_MAX_SUSPECTS = 10_000
_parcel_numbers = itertools.count()
_enclosed: ContextVar[list[Parcel] | None] = ContextVar("enclosed", default=None)


def dumps(value: object) -> bytes:
    """Like `pickle.dumps`, but functions and classes that an executor could not import go by value."""
    _pickler_class()(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


@functools.cache
def _pickler_class() -> Any:
    from annotationlib import ForwardRef

    import cloudpickle  # A query that runs in the driver never needs it.

    def reducers(pickler: object) -> dict[type, Any]:
        """A plain dict, since it is asked about every object. A class may be registered with copyreg at any time."""
        # cloudpickle's own way drops the name of the code's file, and with it the lines of a task's traceback.
        own: dict[type, Any] = {types.CodeType: lambda code: (marshal.loads, (marshal.dumps(code),))}
        own[ForwardRef] = lambda hint: (ForwardRef, (hint.__forward_arg__,))  # It holds all of its module's globals.
        return functools.reduce(operator.or_, [*reversed(cloudpickle.Pickler.dispatch_table.maps), own])

    ours: set[object] = set()

    def reducer_override(pickler: Any, value: Any) -> Any:
        """Whether one of our own classes or functions can go by name is slow to find out, and never changes."""
        if (kind := type(value)) is not types.FunctionType and not issubclass(kind, type):
            return NotImplemented
        is_ours = str(value.__module__).startswith("sqlrdd.")
        if is_ours and value in ours:
            return NotImplemented
        if kind is types.FunctionType and value.__annotate__:
            _spell_out_unknown_hints(value)
        if (reduced := cloudpickle.Pickler.reducer_override(pickler, value)) is NotImplemented and is_ours:
            ours.add(value)
        return reduced

    members = {"dispatch_table": property(reducers), "reducer_override": reducer_override}
    return type("Pickler", (cloudpickle.Pickler,), members)


def _spell_out_unknown_hints(function: types.FunctionType) -> None:
    """cloudpickle evaluates them, but they may name what is imported only for a type checker."""
    import annotationlib

    try:
        annotationlib.get_annotations(function)
    except NameError:
        function.__annotations__ = annotationlib.get_annotations(function, format=annotationlib.Format.STRING)


def dumps_records(value: object) -> bytes:
    """For executors, where what plain pickle finds by name every other process finds too. It is faster."""
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return dumps_records_by_value(value)


def dumps_records_by_value(value: object) -> bytes:
    """For those that plain pickle has refused."""
    try:
        return dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise errors.record_not_picklable(error) from error


def loads(data: bytes, buffers: Iterable[Any] = ()) -> Any:
    """For the driver. cloudpickle would refill a class that comes back with the copies of its methods and globals."""
    return _Unpickler(io.BytesIO(data), buffers=buffers).load()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name != "_class_setstate":
            return found
        return lambda cls, state: cls if state[0].keys() <= {*vars(cls), "__slotnames__"} else found(cls, state)


class Sealed:
    """A small value that many stages share. It is pickled once, and arrives as the value itself."""

    def __init__(self, value: object) -> None:
        self._data = dumps(value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unsealed, (self._data,)


@functools.lru_cache(maxsize=2560)
def _unsealed(data: bytes) -> Any:
    return pickle.loads(data)


class Shelf(Protocol):
    """Where a process finds the files of parcels, by their paths in the driver."""

    def read(self, path: str, start: int, size: int) -> bytes | memoryview: ...

    def stamp(self, path: str) -> str | None: ...


class _SharedFolder:
    def read(self, path: str, start: int, size: int) -> bytes:
        with open(path, "rb") as file:
            file.seek(start)
            return file.read(size)

    def stamp(self, path: str) -> str | None:
        with suppress(FileNotFoundError):
            return f"{path}@{os.stat(path).st_mtime_ns}"
        return None


class Parcel:
    """Bytes for the executors. Large ones wait in a file, which lasts as long as the driver's Parcel object."""

    shelf: ClassVar[Shelf] = _SharedFolder()
    _enclosed: Sequence[Parcel] = ()

    def __init__(self, data: bytes, folder: str, *, inline_up_to: int = _MAX_INLINE) -> None:
        self._data: bytes | None = data
        self.path = ""
        if len(data) > inline_up_to:
            self._data, self.path = None, f"{folder}/parcel-{next(_parcel_numbers)}"
            weakref.finalize(self, _delete, self.path, os.getpid()).atexit = False
            with open(self.path, "wb") as file:
                file.write(data)

    @classmethod
    def of(cls, value: object, folder: str, *, inline_up_to: int = _MAX_INLINE) -> Parcel:
        """A snapshot of `value`. It keeps alive the parcels inside it, such as those of broadcast variables."""
        return cls.of_each([value], folder, inline_up_to=inline_up_to)[0]

    @classmethod
    def of_each(
        cls, values: Iterable[object], folder: str, *, inline_up_to: int = _MAX_INLINE
    ) -> tuple[Parcel, list[tuple[int, int]]]:
        """One parcel, and what to give `open` for each value."""
        enclosed: list[Parcel] = []
        token = _enclosed.set(enclosed)
        try:
            pickles = list(map(_dumps_or_blame, values))
        finally:
            _enclosed.reset(token)
        parcel, sizes = cls(b"".join(pickles), folder, inline_up_to=inline_up_to), list(map(len, pickles))
        parcel._enclosed = enclosed
        return parcel, list(zip(itertools.accumulate(sizes, initial=0), sizes, strict=False))

    def open(self, start: int = 0, size: int = -1) -> Any:
        """Unpickle the parcel, or a part of it."""
        if self._data is not None:
            return pickle.loads(memoryview(self._data)[start:])
        return pickle.loads(self.shelf.read(self.path, start, size))

    def stamp(self) -> str | None:
        """What tells this file from others, and from itself before a `touch`. None once it is deleted."""
        return self.shelf.stamp(self.path)

    def in_files(self) -> list[Parcel]:
        """Those of this parcel and of all inside it that have a file."""
        found, unvisited = {self}, [self]
        while unvisited:
            inside = {*unvisited.pop()._enclosed} - found
            found |= inside
            unvisited += inside
        return [parcel for parcel in found if parcel.path and parcel.stamp()]

    def touch(self) -> None:
        later = os.stat(self.path).st_mtime_ns + 10**9
        os.utime(self.path, ns=(later, later))

    def delete(self) -> None:
        _delete(self.path, os.getpid())

    def __getstate__(self) -> dict[str, Any]:
        if (enclosed := _enclosed.get()) is not None:
            enclosed.append(self)
        return {"_data": self._data, "path": self.path}


def _dumps_or_blame(value: object) -> bytes:
    try:
        return dumps(value)
    except PySparkException, OSError:
        raise
    except Exception as error:
        raise errors.closure_not_picklable(_culprit(value), error) from error


def _delete(path: str, owner: int) -> None:
    if os.getpid() == owner:
        with suppress(FileNotFoundError):
            os.unlink(path)


def _culprit(value: object) -> str:
    """The innermost part of `value` that cannot be pickled, by the last names on the way to it."""
    names: list[str] = []
    seen = {id(value): value}
    while True:
        for name, part in itertools.islice(_parts(value), _MAX_SUSPECTS):
            if id(part) not in seen and not _can_pickle(part):
                value = seen[id(part)] = part
                names = [name] if isinstance(name, _Variable) else [*names, name] if names else []
                break
        else:
            kind = f"a {type(value).__module__}.{type(value).__qualname__}".replace("builtins.", "")
            return f"`{''.join(names)}` ({kind})" if names else kind


class _Variable(str):
    """A name as the user wrote it, where a path to the culprit starts afresh."""


def _parts(value: object) -> Iterator[tuple[str, object]]:
    match value:
        case types.FunctionType(__code__=code):
            for name, cell in zip(code.co_freevars, value.__closure__ or (), strict=True):
                with suppress(ValueError):  # An empty cell.
                    yield _Variable(name), cell.cell_contents
            for name in _global_names(code):
                yield _Variable(name), value.__globals__.get(name)
            yield ".__defaults__", value.__defaults__
        case types.MethodType():
            yield _Variable("self"), value.__self__
        case dict():
            yield from ((f"[{key!r}]", each) for key, each in value.items())
        case list() | tuple():
            yield from ((f"[{position}]", each) for position, each in enumerate(value))
        case _:
            with suppress(Exception):
                _, arguments, *rest = tuple(value.__reduce_ex__(pickle.HIGHEST_PROTOCOL))
                state = rest[0] if rest else None
                named = state if isinstance(state, dict) else {"__state__": state}
                yield from ((f".{name}", each) for name, each in {**named, "__args__": arguments}.items())


def _global_names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _global_names(constant)


def _can_pickle(value: object) -> bool:
    with suppress(Exception):
        return bool(dumps(value))
    return False
