"""The body of a kernel under construction: LLVM instructions, and control flow as `with` blocks.

A Python `if` chooses while the kernel is generated; `with code.when(...)` branches while it runs.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlrdd.kernels.values import Bool, Value, Word

Fault = Callable[[], Exception]


def out_of_bounds() -> Exception:
    return IndexError("a kernel was stopped before it could reach outside a buffer")


class Position(Word):
    """A loop's counter. Buffers that it indexes are checked once, before the loop, and not at every step."""

    def __init__(self, code: Code, raw: str, must_fit: set[str]) -> None:
        super().__init__(code, raw)
        self.must_fit = must_fit


class Sifting:
    """One step of a loop that keeps some rows. What is written at `place` stays only if `keep` is set true."""

    row: Position
    place: Position
    keep: Bool
    count: Word
    """After the loop, how many were kept."""


class Variable[V: Value]:
    def __init__(self, code: Code, initial: V) -> None:
        self._code, self._like, self._address = code, initial, code.name()
        code.prologue.append(f"{self._address} = alloca {initial.type}")
        self.value = initial

    @property
    def value(self) -> V:
        return self._like.holding(self._code.emit(f"load {self._like.type}, ptr {self._address}"))

    @value.setter
    def value(self, value: V) -> None:
        self._code.do(f"store {self._like.converted(value)}, ptr {self._address}")


class Code:
    def __init__(self) -> None:
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}
        self.faults: list[Fault] = [out_of_bounds]
        """The kernel returns `-1 - n` to raise `faults[n]()`."""
        self._constants: dict[bytes, str] = {}
        self._numbers = itertools.count()

    def name(self) -> str:
        return f"%v{next(self._numbers)}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def emit(self, instruction: str) -> str:
        self.do(f"{(result := self.name())} = {instruction}")
        return result

    def call(self, returns: str, function: str, *arguments: Any) -> str:
        """Call an LLVM intrinsic or a function of the C library. Arguments print as `type value`."""
        types = ", ".join(str(argument).split()[0] for argument in arguments)
        self.declarations[f"declare {returns} @{function}({types})"] = None
        return self.emit(f"call {returns} @{function}({', '.join(map(str, arguments))})")

    def constant(self, data: bytes) -> str:
        """The address of bytes that are part of the kernel."""
        if data not in self._constants:
            self._constants[data] = name = f"@table{len(self._constants)}"
            spelled = "".join(f"\\{byte:02x}" for byte in data)
            self.declarations[f'{name} = private constant [{len(data)} x i8] c"{spelled}"'] = None
        return self._constants[data]

    def word(self, value: int) -> Word:
        return Word.constant(self, value)

    def truth(self, value: bool) -> Bool:
        return Bool.constant(self, value)

    def variable[V: Value](self, initial: V) -> Variable[V]:
        return Variable(self, initial)

    def _start(self, label: str) -> None:
        self.do(f"{label[1:]}:")

    def _leave_if(self, condition: Bool, target: str, mostly: bool = False) -> None:
        weights = ', !prof !{!"branch_weights", i32 99, i32 1}' if mostly else ""
        self.do(f"br {condition}, label {target}, label {(onward := self.name())}{weights}")
        self._start(onward)

    def _join(self, label: str) -> None:
        self.do(f"br label {label}")
        self._start(label)

    @contextmanager
    def when(self, condition: Bool, rarely: bool = False) -> Iterator[None]:
        self._leave_if(~condition, after := self.name(), mostly=rarely)
        yield
        self._join(after)

    @contextmanager
    def repeat(self, unrolled: bool = False) -> Iterator[Callable[[Bool], None]]:
        """Loop until the function that this yields is reached with a true condition."""
        self._join(top := self.name())
        after = self.name()
        yield lambda condition: self._leave_if(condition, after)
        if unrolled:
            hint = f"!{next(self._numbers)}"
            self.declarations[f'{hint} = distinct !{{{hint}, !{{!"llvm.loop.unroll.count", i32 4}}}}'] = None
            top += f", !llvm.loop {hint}"
        self.do(f"br label {top}")
        self._start(after)

    @contextmanager
    def loop(self, count: Word, unrolled: bool = False) -> Iterator[Position]:
        """Run the block for each position from 0 up to `count`. Unrolling pays only for a few instructions."""
        counter = self.variable(self.word(0))
        before, self.lines = self.lines, []
        with self.repeat(unrolled) as stop_if:
            position = Position(self, counter.value.raw, set())
            stop_if(position >= count)
            yield position
            counter.value = position + 1
        body, self.lines = self.lines, before
        for length in sorted(position.must_fit):
            self.fail_if(count > Word(self, length))
        self.lines += body

    @contextmanager
    def sifting(self, count: Word) -> Iterator[Sifting]:
        """No branch depends on the verdicts, and since a place is never past its row, no check does either."""
        step, kept = Sifting(), self.variable(self.word(0))
        with self.loop(count, unrolled=True) as step.row:
            step.place = Position(self, kept.value.raw, step.row.must_fit)
            yield step
            kept.value = step.place + step.keep.word
        step.count = kept.value

    def fail_if(self, condition: Bool, fault: Fault = out_of_bounds) -> None:
        if condition.known is not False:
            if fault not in self.faults:
                self.faults.append(fault)
            self._leave_if(condition, f"%fault{self.faults.index(fault)}")

    def body(self) -> list[str]:
        exits = [f"fault{number}: ret i64 {-1 - number}" for number in range(len(self.faults))]
        return self.prologue + self.lines + exits
