"""The options of a text format."""

from __future__ import annotations

from collections.abc import Mapping

from sqlrdd.builtins.datetimes.zones import zone_of
from sqlrdd.builtins.registry import Rules
from sqlrdd.errors import nested
from sqlrdd.errors.general import unsupported


class Options:
    """Keys match in any letter case. `key in options` says whether one was given."""

    def __init__(self, given: Mapping[str, str], rules: Rules) -> None:
        self._given = {key.lower(): (key, value) for key, value in given.items()}
        self._read: set[str] = set()
        self.rules = rules
        self.zone = self.text("timeZone", rules.time_zone)
        zone_of(self.zone)
        if (locale := self.text("locale", "en")).replace("_", "-").lower() not in ("en", "en-us"):
            raise unsupported(f"The locale {locale}")

    def __contains__(self, key: str) -> bool:
        return key.lower() in self._given

    def get(self, key: str) -> str | None:
        self._read.add(key.lower())
        return self._given[key.lower()][1] if key in self else None

    def text(self, key: str, default: str) -> str:
        return default if (value := self.get(key)) is None else value

    def flag(self, key: str, default: bool = False) -> bool:
        if (value := self.text(key, str(default))).lower() not in ("true", "false"):
            raise nested.invalid_option(key, value, "true or false")
        return value.lower() == "true"

    def unread(self) -> list[str]:
        """The keys that nothing has asked for, as they were spelled."""
        return [spelled for key, (spelled, _) in self._given.items() if key not in self._read]
