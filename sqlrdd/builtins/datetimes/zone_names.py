"""The English names of time zones, for the pattern letters `V` and `z`."""

from __future__ import annotations

import re

from sqlrdd.builtins.datetimes.zones import abbreviation_at, fixed_offset
from sqlrdd.errors.general import unsupported
from sqlrdd.settings.sql import zone_named

_NAMES = {
    "UTC": ("Coordinated Universal Time", "UTC"),
    "GMT": ("Greenwich Mean Time", "GMT"),
    "BST": ("British Summer Time", "Europe/London"),
    "JST": ("Japan Standard Time", "Asia/Tokyo"),
    "KST": ("Korean Standard Time", "Asia/Seoul"),
    "HST": ("Hawaii-Aleutian Standard Time", "Pacific/Honolulu"),
    "IST": ("India Standard Time", "Asia/Kolkata"),
} | {
    f"{letters}{mark}T": (f"{region} {season} Time", zone)
    for letters, region, zone, seasons in (
        ("P", "Pacific", "America/Los_Angeles", {"S": "Standard", "D": "Daylight"}),
        ("M", "Mountain", "America/Denver", {"S": "Standard", "D": "Daylight"}),
        ("C", "Central", "America/Chicago", {"S": "Standard", "D": "Daylight"}),
        ("E", "Eastern", "America/New_York", {"S": "Standard", "D": "Daylight"}),
        ("AE", "Australian Eastern", "Australia/Sydney", {"S": "Standard", "D": "Daylight"}),
        ("CE", "Central European", "Europe/Paris", {"": "Standard", "S": "Summer"}),
        ("EE", "Eastern European", "Europe/Bucharest", {"": "Standard", "S": "Summer"}),
    )
    for mark, season in seasons.items()
}
"""For each abbreviation, the full name and a zone that goes by it."""

_ZONES = {
    name.lower(): zone for short, (full, zone) in _NAMES.items() for name in (short, full) if name not in ("BST", "IST")
}
_ID = r"(UTC?|GMT)?([+-]\d\d:\d\d(:\d\d)?)?|Z|[CEMW]ET|[A-Z][A-Za-z0-9]{3}.*|US/.*|Etc/.*"


def zone_called(name: str, abbreviated: bool) -> str | None:
    """Unless `abbreviated`, it must be an id. An abbreviation that several zones go by is not read."""
    if abbreviated and name.lower() in _ZONES:
        return _ZONES[name.lower()]
    return name if re.fullmatch(_ID, name) and zone_named(name) else None


def name_at(instant: int, zone: str, letters: str) -> str:
    if letters == "VV" or (fixed_offset(zone) is not None and zone not in _NAMES and zone != "Etc/UTC"):
        return zone
    short = "GMT" if zone == "GMT" else abbreviation_at(instant, zone)
    if letters == "z" and short.isalpha() and short != "LMT":
        return short
    if short in _NAMES and zone.partition("/")[0] in (_NAMES[short][1].partition("/")[0], "US", "Etc"):
        return _NAMES[short][0]
    raise unsupported(f"The pattern `{letters}` in the zone {zone}, whose English name is not known,")
