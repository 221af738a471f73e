"""Read-only values that each executor loads once, however many tasks use them."""

from __future__ import annotations

from typing import Any

from sqlrdd.errors import core as errors
from sqlrdd.rdd.serialization import Parcel
from sqlrdd.rdd.task_context import TaskContext

_loaded: dict[str, tuple[Parcel, Any]] = {}


class Broadcast[T]:
    """A copy of the value as it was when it was broadcast."""

    def __init__(self, value: T, folder: str) -> None:
        self._parcel: Parcel | None = Parcel.of(value, folder, inline_up_to=0)

    @property
    def value(self) -> T:
        try:
            return self._value  # type: ignore[has-type,no-any-return]
        except AttributeError:
            self._value = self._load()
            return self._value

    def unpersist(self, blocking: bool = False) -> None:
        """Executors drop their copies before their next stage, and load the value again if they need it."""
        self._live_parcel("Unpersisting a broadcast").touch()

    def destroy(self, blocking: bool = False) -> None:
        self._live_parcel("Destroying a broadcast").delete()
        self._parcel = None
        vars(self).pop("_value", None)

    def _live_parcel(self, action: str | None = None) -> Parcel:
        if action and TaskContext.get():
            raise errors.only_in_driver(action)
        if self._parcel is None:
            raise errors.broadcast_destroyed()
        return self._parcel

    def _load(self) -> T:
        parcel = self._live_parcel()
        if not (stamp := parcel.stamp()):
            raise errors.broadcast_destroyed()
        if stamp not in _loaded:
            entry = parcel, parcel.open()
            if not TaskContext.get():
                return entry[1]  # type: ignore[no-any-return]
            _loaded[stamp] = entry
        return _loaded[stamp][1]  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        return {"_parcel": self._live_parcel()}


def drop_stale_broadcasts() -> None:
    for stamp, (parcel, _) in list(_loaded.items()):
        if parcel.stamp() != stamp:
            del _loaded[stamp]
