"""Builds strings in a kernel."""

from __future__ import annotations

from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import Buffer, Text
from sqlrdd.kernels.values import Word


class Writer:
    """Appends to `data`. What does not fit is only counted, so that a second run can be given the exact room."""

    def __init__(self, data: Buffer) -> None:
        self.code, self._data = data.code, data
        self.size = self.code.variable(self.code.word(0))

    def text(self, text: Text) -> None:
        with self.code.when(self.size.value + text.length <= self._data.length):
            text.copy_to(self._data, self.size.value)
        self.size.value += text.length

    def byte(self, byte: Word | Int | int) -> None:
        with self.code.when(self.size.value < self._data.length):
            self._data[self.size.value] = byte
        self.size.value += 1

    def digits(self, number: Int, least: int = 1) -> None:
        """A number that is not negative, padded with zeros."""
        code, number = self.code, number.assuming(0, number.high)
        count, rest = code.variable(code.word(least)), code.variable(number.converted(number // 10**least))
        with code.repeat() as stop_if:
            stop_if(rest.value <= 0)
            count.value += 1
            rest.value //= 10
        self.size.value += count.value
        rest.value = number
        with code.when(self.size.value <= self._data.length), code.loop(count.value) as place:
            rest.value, digit = divmod(rest.value, 10)
            self._data[self.size.value - place - 1] = digit + ord("0")
