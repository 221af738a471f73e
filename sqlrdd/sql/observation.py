"""Aggregates of the rows that an action saw."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sqlrdd.errors import frames
from sqlrdd.sql.arguments import checked_text

if TYPE_CHECKING:
    from sqlrdd.sql.dataframe import DataFrame


class Observation:
    """Given to `DataFrame.observe`, once."""

    def __init__(self, name: str | None = None) -> None:
        self._name = None if name is None else checked_text("name", name)
        self._metrics: DataFrame | None = None

    def _watch(self, metrics: DataFrame) -> None:
        if self._metrics is not None:
            raise frames.observation_misused("can only be given to one DataFrame")
        self._metrics = metrics

    @property
    def get(self) -> dict[str, Any]:
        if self._metrics is None:
            raise frames.observation_misused("has no values until it is given to DataFrame.observe")
        return self._metrics.collect()[0].asDict()
