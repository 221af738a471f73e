"""`SparkSession.conf`."""

from __future__ import annotations

from typing import Any

from sqlrdd.engine.configuration import STATIC, Configuration
from sqlrdd.errors import api as errors
from sqlrdd.settings.setting import DECLARED

_NO_DEFAULT: Any = object()


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class RuntimeConfig:
    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration

    def set(self, key: str, value: str | int | bool) -> None:
        self._configuration.set(key, as_text(value))

    def get(self, key: str, default: str | None = _NO_DEFAULT) -> str | None:
        """The value that was set; else `default` if one is given; else the setting's own."""
        if default is not _NO_DEFAULT:
            return self._configuration.values.get(key, default)
        if (value := self._configuration.get(key)) is None:
            raise errors.unknown_setting(key, DECLARED)
        return value

    @property
    def getAll(self) -> dict[str, str]:
        return dict(self._configuration.values)

    def unset(self, key: str) -> None:
        self._configuration.unset(key)

    def isModifiable(self, key: str) -> bool:
        return key in DECLARED and key not in STATIC
