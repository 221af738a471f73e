"""A small cache for values that are not simply a function of their key."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Hashable
from dataclasses import dataclass


@dataclass
class _Entry[V]:
    value: V
    used: int


class Recent[K: Hashable, V]:
    """Keeps the `most` values that were used last. Threads may share it."""

    def __init__(self, most: int) -> None:
        self._most, self._lock, self._clock = most, threading.Lock(), itertools.count()
        self._entries: dict[K, _Entry[V]] = {}

    def get(self, key: K) -> V | None:
        with self._lock:
            if not (entry := self._entries.get(key)):
                return None
            entry.used = next(self._clock)  # Moving it would hash and compare the key again, and keys may be large.
            return entry.value

    def put(self, key: K, value: V) -> None:
        with self._lock:
            self._entries[key] = _Entry(value, next(self._clock))
            if len(self._entries) > self._most:
                del self._entries[min(self._entries.items(), key=lambda item: item[1].used)[0]]
