"""The s3a options that are in force in this process. They hold keys, so they are only ever in memory."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sqlrdd.errors import stores
from sqlrdd.settings.s3 import ALIASES, OPTIONS
from sqlrdd.settings.setting import Conf

_KEY = re.compile(r"(?:spark\.hadoop\.)?fs\.(s3[an]?\.|defaultFS$)(.*)")
_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
)


@dataclass(repr=False)
class _InForce:
    application: Conf = field(default_factory=dict)
    session: Conf = field(default_factory=dict)
    used: bool = False


_in_force = _InForce()


def begin(conf: Conf) -> None:
    """With an application's settings in its driver, and with what `current` gave there in an executor."""
    for key, value in conf.items():
        check(key, value)
    _in_force.application, _in_force.session = conf, {}


def follow(conf: Conf) -> None:
    """Lay a session's settings, as they change, over the application's."""
    _in_force.session = conf


def current() -> dict[str, str]:
    """What an executor needs to reach S3 as this process does. Nothing, until this process has."""
    return _settings() if _in_force.used else {}


def check(key: str, value: str) -> None:
    """An option that would be ignored is refused."""
    if option := _option(key):
        _parsed(key, OPTIONS[option[1]].parse, value)
    elif key.endswith("fs.defaultFS") and not value.startswith("file:"):
        raise stores.invalid_s3_option(key, "file:///, and write other paths with their schemes")


def options_for(bucket: str) -> dict[str, Any]:
    """Each option's value by its short name, such as `access.key`, and the driver's variables by theirs."""
    _in_force.used = True
    settings = _settings()
    found: dict[str, Any] = {name: settings.get(name) for name in _VARIABLES}
    texts = {name: (setting.key, setting.default) for name, setting in OPTIONS.items()}
    given = [(option, key) for key in settings if (option := _option(key))]
    for scope in ("", bucket):
        texts |= {name: (key, settings[key]) for (its_scope, name), key in given if its_scope == scope}
    return found | {name: _parsed(key, OPTIONS[name].parse, text) for name, (key, text) in texts.items()}


def _settings() -> dict[str, str]:
    conf = {**_in_force.application, **_in_force.session}
    variables = conf if any(name in conf for name in _VARIABLES) else os.environ
    found = {name: variables[name] for name in _VARIABLES if variables.get(name)}
    return found | {key: value for key, value in conf.items() if _KEY.match(key)}


def _option(key: str) -> tuple[str, str] | None:
    """The bucket that a key is for, if it is for only one, and its option's short name."""
    if not (match := _KEY.match(key)) or match[1] == "defaultFS":
        return None
    rest = match[2]
    for name in sorted([*OPTIONS, *ALIASES], key=len, reverse=True):
        scope = re.fullmatch(rf"(?:bucket\.(.+)\.)?{re.escape(name)}", rest) if rest.endswith(name) else None
        if scope and (match[1] == "s3a." or name == "impl"):
            return scope[1] or "", ALIASES.get(name, name)
    raise stores.unknown_s3_option(key, [setting.key for setting in OPTIONS.values()])


def _parsed(key: str, parse: Callable[[str], Any], text: str) -> Any:
    try:
        return parse(text.strip())
    except ValueError as expected:
        raise stores.invalid_s3_option(key, str(expected)) from None
