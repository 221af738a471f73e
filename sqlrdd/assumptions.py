"""What a plan rests on besides its query's text, so that it is used again only while all of that holds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Assumptions:
    def __init__(self) -> None:
        self.checks: dict[Hashable, Callable[[], bool]] = {}
        self.can_last = True

    def hold(self) -> bool:
        return all(check() for check in self.checks.values())


_noted: ContextVar[Assumptions] = ContextVar("assumptions")


def assume(subject: Hashable, check: Callable[[], bool]) -> None:
    """One check is kept for each subject."""
    if noted := _noted.get(None):
        noted.checks[subject] = check


def only_for_now() -> None:
    """For whatever puts into a plan something that will be different next time, such as the time or a random seed."""
    if noted := _noted.get(None):
        noted.can_last = False


@contextmanager
def noting_assumptions() -> Iterator[Assumptions]:
    token = _noted.set(noted := Assumptions())
    try:
        yield noted
    finally:
        _noted.reset(token)
