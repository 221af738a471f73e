"""A place in SQL text, and how an error points at it."""

from __future__ import annotations

from dataclasses import dataclass

_EXCERPT_WIDTH = 100


@dataclass(frozen=True)
class Span:
    """The characters `text[start:end]`."""

    text: str
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.text.count("\n", 0, self.start) + 1

    def excerpt(self, first_line: int = 1) -> str:
        """The line that the span starts on, underlined. `first_line` is where `text` starts in its file."""
        line_start = self.text.rfind("\n", 0, self.start) + 1
        line = self.text[line_start:].partition("\n")[0].rstrip("\r").replace("\t", " ")
        column = self.start - line_start
        hidden = max(0, min(column - _EXCERPT_WIDTH // 2, len(line) - _EXCERPT_WIDTH))
        line, column = line[hidden : hidden + _EXCERPT_WIDTH], column - hidden
        carets = "^" * max(1, min(self.end - self.start, len(line) - column))
        number = f"{self.line + first_line - 1:>3}"
        return f"{number} | {line}\n{' ' * len(number)} | {' ' * column}{carets}"
