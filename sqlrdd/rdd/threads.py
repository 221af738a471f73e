"""The driver's two tools for sharing work between threads."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` wraps these calls in enum look-ups that take 20 times as long.
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any


class UninterruptedLock:
    """A lock under which Ctrl-C waits, so that a KeyboardInterrupt never leaves the guarded state half changed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._handler: Any = None
        self._interrupted = False

    def __enter__(self) -> None:
        if threading.current_thread() is threading.main_thread() and callable(_signal.getsignal(_signal.SIGINT)):
            self._handler = _signal.signal(_signal.SIGINT, self._postpone)
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()
        if self._handler and threading.current_thread() is threading.main_thread():
            handler, self._handler = self._handler, None
            _signal.signal(_signal.SIGINT, handler)
            if self._interrupted:
                self._interrupted = False
                handler(_signal.SIGINT, None)

    def _postpone(self, *_: object) -> None:
        self._interrupted = True


class Background:
    """A thread that does chores in order. `later` is safe to call from a finalizer."""

    def __init__(self, name: str) -> None:
        self._chores: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self.later = self._chores.put
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def catch_up(self) -> None:
        """Wait for the chores given so far."""
        if threading.current_thread() is not self._thread:
            done = threading.Event()
            self.later(done.set)
            while self._thread.is_alive() and not done.wait(1):
                pass

    def stop(self) -> None:
        self.catch_up()
        self.later(None)

    def _work(self) -> None:
        while chore := self._chores.get():
            try:
                chore()
            except Exception as error:
                sys.excepthook(type(error), error, error.__traceback__)
            del chore
