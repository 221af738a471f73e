"""Reads text from left to right in a kernel."""

from __future__ import annotations

from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.values import Bool, Word


class Scanner:
    """It does not stop at a mismatch, but notes it in `fine`. Past the end, it sees zero bytes."""

    def __init__(self, text: Text) -> None:
        self.code, self.text = text.code, text
        self.offset, self.fine = self.code.variable(self.code.word(0)), self.code.variable(self.code.truth(True))

    @property
    def at_end(self) -> Bool:
        return self.offset.value == self.text.length

    def require(self, condition: Bool) -> None:
        self.fine.value &= condition

    def peek(self, ahead: Word | int = 0) -> Word:
        return self.text.byte_or_zero(self.offset.value + ahead)

    def accept(self, characters: str, allowed: Bool | None = None) -> Bool:
        """Steps over one of these ASCII characters, if it comes next."""
        found = self.peek().among(characters) & (self.code.truth(True) if allowed is None else allowed)
        self.offset.value += found.word
        return found

    def skip(self, characters: str) -> None:
        with self.code.repeat() as stop_if:
            stop_if(~self.accept(characters))

    def count_digits(self) -> Word:
        """How many come next."""
        count = self.code.variable(self.code.word(0))
        with self.code.repeat() as stop_if:
            stop_if(~self.peek(count.value).within("0", "9"))
            count.value += 1
        return count.value

    def take_digits(self) -> Text:
        run = self.text.part(self.offset.value, self.count_digits())
        self.offset.value += run.length
        return run

    def digits(self, count: Word) -> Word:
        """The number in the next bytes, which must be digits."""
        value = self.code.variable(self.code.word(0))
        with self.code.loop(count):
            value.value = value.value * 10 + self._digit()
        return value.value

    def fixed_digits(self, count: int) -> Word:
        value = self._digit()
        for _ in range(count - 1):
            value = value * 10 + self._digit()
        return value

    def _digit(self) -> Word:
        digit = self.peek() - ord("0")
        self.require(digit < 10)
        self.offset.value += 1
        return digit
