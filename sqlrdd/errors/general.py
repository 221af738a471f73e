"""Errors that any layer may raise."""

from __future__ import annotations

from sqlrdd.errors.classes import IllegalArgumentException, UnsupportedOperationException
from sqlrdd.errors.span import Span


def unsupported(what: str, span: Span | None = None) -> UnsupportedOperationException:
    return UnsupportedOperationException("UNSUPPORTED_FEATURE", f"{what} is not supported.", span)


def invalid_setting(key: str, value: str, expected: str) -> IllegalArgumentException:
    return IllegalArgumentException("INVALID_CONF_VALUE", f"'{value}' is not a value for {key}: give {expected}.")
