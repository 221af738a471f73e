"""A place in SQL text, and how an error points at it."""

from __future__ import annotations

from dataclasses import dataclass, field

from sqlrdd.errors.secrets import REDACTED, starred

_EXCERPT_WIDTH = 100
_LONGEST_SECRET = 4000


@dataclass(slots=True, unsafe_hash=True)  # Never changed, but a frozen one takes three times as long to make.
class Span:
    """The characters `text[start:end]`."""

    text: str = field(repr=False)
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.text.count("\n", 0, self.start) + 1

    def hidden_in(self, message: str) -> str:
        """`message` may quote these characters, which may be a secret's."""
        own, before = self.text[self.start : self.end], self.text[max(0, self.start - _LONGEST_SECRET) : self.start]
        is_secret = own in message and not starred(before + own).endswith(own)
        return message.replace(own, REDACTED) if is_secret else message

    def excerpt(self, first_line: int = 1) -> str:
        """The line that the span starts on, underlined. `first_line` is where `text` starts in its file."""
        line_start = self.text.rfind("\n", 0, self.start) + 1
        line = starred(self.text)[line_start:].partition("\n")[0].rstrip("\r").replace("\t", " ")
        column = self.start - line_start
        hidden = max(0, min(column - _EXCERPT_WIDTH // 2, len(line) - _EXCERPT_WIDTH))
        line, column = line[hidden : hidden + _EXCERPT_WIDTH], column - hidden
        carets = "^" * max(1, min(self.end - self.start, len(line) - column))
        number = f"{self.line + first_line - 1:>3}"
        return f"{number} | {line}\n{' ' * len(number)} | {' ' * column}{carets}"
