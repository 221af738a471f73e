"""`@kernel`: a Python function that describes a loop becomes one that runs it as machine code.

The function is traced once for each signature that it is called with:

| the caller passes          | the function receives      | part of the signature      |
|----------------------------|----------------------------|----------------------------|
| a NumPy array              | a `Buffer`                 | its dtype                  |
| an `int`                   | a `Word`                   | nothing                    |
| a list, tuple or `Bundle`  | the same, of traced parts  | its shape                  |
| anything else              | that very value            | the value                  |

It returns buffers made by `code.new_buffer`, at most one `Word` below 2**63, or None; or a tuple of those.
"""

from __future__ import annotations

import ctypes
import functools
import threading
import time
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from sqlrdd.kernels.code import Code
from sqlrdd.kernels.machine import ENTRY, Machine
from sqlrdd.kernels.memory import Array, Buffer, DType
from sqlrdd.kernels.values import Word

# A kernel reads its arguments' addresses and lengths from the objects themselves, at offsets that NumPy's C API
# fixes (PyArrayObject_fields). Asking for them in Python would cost more than many a kernel does.
_TUPLE_ITEMS = tuple.__basicsize__
_DATA, _DIMENSIONS, _FLAGS = (object.__basicsize__ + offset for offset in (0, 16, 48))
_CONTIGUOUS, _WRITEABLE = 0x1, 0x400

_PATIENCE_PER_LINE = 45e-6  # Seconds, which is half of what optimising it takes.
_SHARE_BEFORE_WISHING, _SECONDS_PER_LOOK = 1 / 12, 200e-6
_CALL_SECONDS = 10e-6  # What a call takes however good the code is.
_MOST_KERNELS = 800  # Then all are unloaded, and those still in use come back from the disk.

_lock = threading.RLock()  # LLVM is not thread-safe.
_machine = functools.cache(Machine)
_specialisations: dict[tuple[Any, ...], _Compiled] = {}


class Bundle:
    """An object that a kernel takes apart: it receives `traced(*parts)`."""

    __slots__ = ()

    def parts(self) -> tuple[Any, ...]:
        raise NotImplementedError

    @staticmethod
    def traced(*parts: Any) -> Any:
        raise NotImplementedError


class Kernel(Code):
    """One specialisation of a kernel function, while it is traced."""

    def __init__(self, describe: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        super().__init__()
        self._buffers: list[Buffer] = []
        self.words: list[Word] = []
        self.allocations: list[tuple[DType, Callable[[list[Array], list[int]], int]]] = []
        result = describe(self, *self._trace(arguments))
        self.returns_tuple = isinstance(result, tuple)
        results = result if self.returns_tuple else (result,)
        self.do(f"ret {next((part for part in results if isinstance(part, Word)), 'i64 0')}")
        # Indexes into the arrays, after which `run` puts the returned word and None.
        self.results = [
            -1 if part is None else -2 if isinstance(part, Word) else self._buffers.index(part) for part in results
        ]

    def new_buffer(self, dtype: DType, length: Word | int) -> Buffer:
        """An uninitialised array. Its length is a constant, a `Word` argument or the length of a buffer."""
        words, lengths = [word.raw for word in self.words], [buffer.length.raw for buffer in self._buffers]
        if isinstance(length, int):
            self.allocations.append((dtype, lambda arrays, numbers: length))
        elif length.raw in words:
            word = words.index(length.raw)
            self.allocations.append((dtype, lambda arrays, numbers: numbers[word]))
        else:
            buffer = lengths.index(length.raw)
            self.allocations.append((dtype, lambda arrays, numbers: len(arrays[buffer])))
        return self._add_buffer(dtype)

    def _add_buffer(self, dtype: DType) -> Buffer:
        self._buffers.append(Buffer(self, f"%b{len(self._buffers)}", dtype))
        return self._buffers[-1]

    def _trace(self, value: Any) -> Any:
        if type(value) is np.ndarray:
            return self._add_buffer(value.dtype)
        if type(value) is int:
            self.words.append(Word(self, f"%w{len(self.words)}"))
            return self.words[-1]
        if type(value) in (tuple, list):
            return [self._trace(part) for part in value]
        return value.traced(*self._trace(value.parts())) if isinstance(value, Bundle) else value

    def module(self) -> str:
        """The loop, whose buffers do not overlap, and an entry point that checks them and is not worth optimising."""
        entry = Code()

        def read(type: str, base: str, offset: int) -> str:
            return entry.emit(f"load {type}, ptr {entry.emit(f'getelementptr i8, ptr {base}, i64 {offset}')}")

        words = [str(word) for word in self.words]
        parameters, arguments = words[:], words[:]
        usable = entry.truth(True)
        for index, buffer in enumerate(self._buffers):
            array = read("ptr", "%arrays", _TUPLE_ITEMS + 8 * index)
            needed = _CONTIGUOUS | _WRITEABLE * buffer.written
            usable &= Word(entry, entry.emit(f"zext i32 {read('i32', array, _FLAGS)} to i64")) & needed == needed
            parameters += f"ptr noalias {buffer.name}", str(buffer.length)
            arguments += f"ptr {read('ptr', array, _DATA)}", f"i64 {read('i64', read('ptr', array, _DIMENSIONS), 0)}"
        entry.fail_if(~usable)
        call = entry.emit(f"call i64 @loop({', '.join(arguments)})")
        entry.do(f"ret i64 {call}")
        return "\n".join(
            [
                *self.declarations,
                f"define internal i64 @loop({', '.join(parameters)}) nounwind noinline {{",
                *self.body(),
                "}",
                f"define i64 @{ENTRY}({', '.join(['ptr %arrays', *words])}) nounwind noinline optnone {{",
                *entry.body(),
                "}",
            ]
        )


class _Compiled:
    """No more of a kernel than running it takes, since a long session has many."""

    def __init__(self, traced: Kernel) -> None:
        self._allocations, self._faults = traced.allocations, traced.faults
        self._results, self._returns_tuple = traced.results, traced.returns_tuple
        self._signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.py_object, *[ctypes.c_int64] * len(traced.words))
        self._machine = _machine()
        address, self._optimised = self._machine.quick(ir := traced.module())
        self._ir = b"" if self._optimised else zlib.compress(ir.encode(), 1)
        self._entry = self._signature(address)
        self._patience = _PATIENCE_PER_LINE * len(traced.lines)
        self._slow_seconds, self._next_look, self._wished_for = 0.0, self._patience * _SHARE_BEFORE_WISHING, ""

    def run(self, arrays: list[Any], words: list[int]) -> Any:
        for dtype, length in self._allocations:
            arrays.append(np.empty(length(arrays, words), dtype))
        returned = (self._entry if self._optimised else self._run_until_hot)(tuple(arrays), *words)
        if returned < 0:
            raise self._faults[-1 - returned]()
        arrays += returned, None
        return tuple([arrays[index] for index in self._results]) if self._returns_tuple else arrays[self._results[0]]

    def _run_until_hot(self, *arguments: Any) -> Any:
        """Run the unoptimised code, until it has been slow for long enough that optimising it will pay."""
        if self._slow_seconds > self._next_look:
            self._next_look = self._slow_seconds + _SECONDS_PER_LOOK
            with _lock:
                if address := self._faster_code():
                    self._entry, self._optimised = self._signature(address), True
        began = time.perf_counter()
        returned = self._entry(*arguments)
        self._slow_seconds += max(time.perf_counter() - began - _CALL_SECONDS, 0)
        return returned

    def _faster_code(self) -> int | None:
        if self._slow_seconds > self._patience:
            return self._machine.optimised(zlib.decompress(self._ir).decode())
        self._wished_for = self._wished_for or self._machine.wish_for(zlib.decompress(self._ir).decode())
        return self._machine.find(self._wished_for)


def _take_apart(values: Any, signature: list[Any], arrays: list[Array], words: list[int]) -> None:
    for value in values:
        kind = type(value)
        if kind is np.ndarray:
            arrays.append(value)
            signature.append(value.dtype.num)
        elif value is None:
            signature.append(None)
        elif kind is int:
            words.append(value)
            signature.append(int)
        elif kind is tuple or kind is list or isinstance(value, Bundle):
            signature.append(kind)
            _take_apart(value if kind is tuple or kind is list else value.parts(), signature, arrays, words)
            signature.append(...)
        else:
            signature += kind, value


def _specialise(signature: tuple[Any, ...], arguments: tuple[Any, ...]) -> _Compiled:
    with _lock:
        if len(_specialisations) >= _MOST_KERNELS:
            _specialisations.clear()
            _machine.cache_clear()
        _specialisations[signature] = specialised = _Compiled(Kernel(signature[0], arguments))
        return specialised


def kernel(describe: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(describe)
    def call(*arguments: Any) -> Any:
        parts: list[Any] = [describe]
        arrays: list[Array] = []
        words: list[int] = []
        _take_apart(arguments, parts, arrays, words)
        signature = tuple(parts)
        return (_specialisations.get(signature) or _specialise(signature, arguments)).run(arrays, words)

    return call
