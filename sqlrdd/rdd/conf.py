"""An application's settings, as text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self, overload

from sqlrdd.errors import core as errors
from sqlrdd.errors.secrets import shown_setting
from sqlrdd.rdd.deployment import EXECUTOR_ENVIRONMENT
from sqlrdd.settings.core import DEPLOY_MODE
from sqlrdd.settings.setting import Conf

SUBMITTED: dict[str, str] = {}
"""The settings given to `sqlrdd submit`, which every SparkConf starts from."""


def awaits_deployment(conf: Conf) -> bool:
    """Whether the settings put the driver in the cluster, and this process was not started there by the command."""
    return DEPLOY_MODE.read(conf) == "cluster" != DEPLOY_MODE.read(SUBMITTED)


class SparkConf:
    """Setters return the object itself, so calls chain. A context keeps its own copy."""

    def __init__(self, loadDefaults: bool = True) -> None:
        self._settings = dict(SUBMITTED) if loadDefaults else {}

    def set(self, key: str, value: Any) -> Self:
        self._settings[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: Any) -> Self:
        return self if self.contains(key) else self.set(key, value)

    def setMaster(self, value: str) -> Self:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> Self:
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> Self:
        return self.set("spark.home", value)

    def setExecutorEnv(
        self, key: str | None = None, value: str | None = None, pairs: Iterable[tuple[str, str]] | None = None
    ) -> Self:
        """Set one environment variable of the executors, or several `pairs`."""
        if (key is None) == (pairs is None):
            raise errors.invalid_argument("pairs", pairs, "given instead of `key` and `value`")
        variables = [(key, value)] if pairs is None else pairs
        return self.setAll((f"{EXECUTOR_ENVIRONMENT}{name}", text) for name, text in variables)

    def setAll(self, pairs: Iterable[tuple[str, Any]]) -> Self:
        for key, value in pairs:
            self.set(key, value)
        return self

    @overload
    def get(self, key: str, defaultValue: None = None) -> str | None: ...
    @overload
    def get(self, key: str, defaultValue: str) -> str: ...
    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._settings.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._settings.items())

    def contains(self, key: str) -> bool:
        return key in self._settings

    def toDebugString(self) -> str:
        return "\n".join(f"{key}={shown_setting(key, value)}" for key, value in sorted(self._settings.items()))
