"""The kinds of UDF, under PySpark's numbers, and how type hints choose among them."""

from __future__ import annotations

import inspect
import re
import typing
from annotationlib import Format, ForwardRef
from collections.abc import Callable
from contextlib import suppress
from typing import Any

OF_ROWS, OF_ROWS_THROUGH_ARROW = 100, 101


class PandasUDFType:
    SCALAR, SCALAR_ITER, GROUPED_AGG, GROUPED_AGG_ITER = 200, 204, 202, 217
    GROUPED_MAP = 201


class ArrowUDFType:
    SCALAR, SCALAR_ITER, GROUPED_AGG, GROUPED_AGG_ITER = 250, 251, 252, 254


Family = type[PandasUDFType] | type[ArrowUDFType]

_COLUMNS: dict[Family, str] = {PandasUDFType: r"\b(Series|DataFrame)\b", ArrowUDFType: r"\b(Array|ChunkedArray)\b"}


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(_signature(function).parameters.values())


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    """A hint may name what was never imported."""
    with suppress(ValueError):  # Not every built-in function has one.
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.Signature()


def hints_of(function: Callable[..., Any]) -> tuple[list[str], str]:
    """Those of the parameters and of the result, as text, which needs no import of pandas. A missing one is empty."""
    signature = _signature(function)
    hints = {name: each.annotation for name, each in signature.parameters.items()}
    hints["return"] = signature.return_annotation
    with suppress(NameError, TypeError, SyntaxError, AttributeError):  # A hint in quotes may name a local import.
        hints |= typing.get_type_hints(function)
    spelled = {name: hint.__forward_arg__ if isinstance(hint, ForwardRef) else hint for name, hint in hints.items()}
    texts = {name: "" if hint is inspect.Parameter.empty else str(hint) for name, hint in spelled.items()}
    result = texts.pop("return", "")
    return list(texts.values()), result


def is_iterator(hint: str) -> bool:
    return bool(re.match(r"(<class ')?[\w.]*\b(Iterator|Iterable|Generator)\b", hint))


def _is_column(hint: str, family: Family) -> bool:
    return bool(re.search(_COLUMNS[family], hint))


def family_of(function: Callable[..., Any]) -> Family | None:
    """pandas or Arrow, if every hint is given, and those of the parameters are that library's columns."""
    parameters, result = hints_of(function)
    if not parameters or not result:
        return None
    return next((family for family in _COLUMNS if all(_is_column(hint, family) for hint in parameters)), None)


def kind_of(function: Callable[..., Any], family: Family) -> int:
    parameters, result = hints_of(function)
    reduces = bool(result) and not _is_column(result, family) and not is_iterator(result)
    if parameters and is_iterator(parameters[0]):
        return family.GROUPED_AGG_ITER if reduces else family.SCALAR_ITER
    return family.GROUPED_AGG if reduces else family.SCALAR
