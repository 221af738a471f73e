"""The rows that a command answers with."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from sqlrdd.datatypes import BOOLEAN, LONG, STRING, TIMESTAMP, DataType
from sqlrdd.errors.secrets import REDACTED, is_secret, shown_setting, without_url_secrets
from sqlrdd.plan.expressions import Attribute, Literal
from sqlrdd.plan.nodes import Plan, Values

NO_ROWS = Values((), ())

_NULLABLE = ("comment", "info_value", "plan", "version")
_TYPES: dict[str, DataType] = {"isTemporary": BOOLEAN, "timestamp": TIMESTAMP}
_TYPES |= dict.fromkeys(("version", "files_added", "files_removed"), LONG)


def result(names: str, rows: Iterable[Sequence[object]]) -> Plan:
    """A column's name decides its type."""
    output = tuple(
        Attribute.new(name, _TYPES.get(name, STRING), name in _NULLABLE)
        for name in names.split("," if "," in names else None)
    )
    types = [column.type for column in output]
    shown = ([without_url_secrets(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return Values(tuple(tuple(map(Literal, row, types)) for row in shown), output)


def redacted(properties: Mapping[str, str]) -> list[tuple[str, str]]:
    """As Spark does, hide the values that may be secrets."""
    return sorted(
        (key, REDACTED if is_secret(value) or key.lower() == "url" else shown_setting(key, value))
        for key, value in properties.items()
    )
