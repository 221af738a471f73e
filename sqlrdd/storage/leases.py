"""Turns at a folder of a store. A lease is a small file that its holder keeps rewriting, and empties at the end."""

from __future__ import annotations

import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from sqlrdd.errors import PySparkException, stores

RENEWAL_SECONDS = 5.0
LAPSE_SECONDS = 30.0
ABANDONED_SECONDS = 3600.0
"""Whoever will not wait for a lease wants to clear up after its holder, and must be surer that it has died."""

_LONGEST_PAUSE = 0.5


class Tagged(NamedTuple):
    data: bytes
    tag: str
    age: float
    """In seconds by the server's own clock, so that no two machines need agree on the time."""


class Leases:
    def __init__(
        self, read: Callable[[str], Tagged | None], write_if: Callable[[str, bytes, str | None], str | None]
    ) -> None:
        self._read, self._write_if, self._is_trusted = read, write_if, False

    @contextmanager
    def hold(self, path: str, wait: bool) -> Iterator[bool]:
        if not (first := self._take(path, wait)):
            yield False
            return
        tag: str | None = first
        ended = threading.Event()

        def renew() -> None:
            nonlocal tag
            while tag and not ended.wait(RENEWAL_SECONDS):
                with suppress(OSError, PySparkException):
                    tag = self._write_if(path, _token(), tag)

        (renewer := threading.Thread(target=renew, name="sqlrdd lease", daemon=True)).start()
        try:
            self._check_server(path)
            yield True
        finally:
            ended.set()
            renewer.join()
            with suppress(OSError):  # Then it lapses.
                if tag:
                    self._write_if(path, b"", tag)

    def _take(self, path: str, wait: bool) -> str | None:
        pause = 0.02
        while True:
            held = self._read(path)
            is_free = not (held and held.data) or held.age > (LAPSE_SECONDS if wait else ABANDONED_SECONDS)
            if is_free and (tag := self._write_if(path, _token(), held.tag if held else None)):
                return tag
            if not wait:
                return None
            time.sleep(random.SystemRandom().uniform(0, pause := min(2 * pause, _LONGEST_PAUSE)))

    def _check_server(self, path: str) -> None:
        """Some servers pass over a condition that they do not know. Both of these must be refused."""
        if not self._is_trusted:
            if self._write_if(path, _token(), None) or self._write_if(path, _token(), f'"{"0" * 32}"'):
                raise stores.no_conditional_writes(path)
            self._is_trusted = True


def _token() -> bytes:
    return os.urandom(16).hex().encode()
