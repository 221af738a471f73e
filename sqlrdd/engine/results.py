"""The rows that a command answers with."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from sqlrdd.datatypes import BOOLEAN, LONG, STRING, TIMESTAMP, DataType
from sqlrdd.plan.expressions import Attribute, Literal
from sqlrdd.plan.nodes import Plan, Values

NO_ROWS = Values((), ())
REDACTED = "*********(redacted)"

_NULLABLE = ("comment", "info_value", "plan", "version")
_TYPES: dict[str, DataType] = {"isTemporary": BOOLEAN, "timestamp": TIMESTAMP}
_TYPES |= dict.fromkeys(("version", "files_added", "files_removed"), LONG)


def result(names: str, rows: Iterable[Sequence[object]]) -> Plan:
    """A column's name decides its type."""
    output = tuple(Attribute.new(name, _TYPES.get(name, STRING), name in _NULLABLE) for name in names.split())
    types = [column.type for column in output]
    return Values(tuple(tuple(map(Literal, row, types)) for row in rows), output)


def redacted(properties: Mapping[str, str]) -> list[tuple[str, str]]:
    """As Spark does, hide the values that may be secrets."""
    secret = re.compile("secret|password|token|access[.]?key", re.IGNORECASE).search
    hidden = {key: REDACTED for key, value in properties.items() if secret(key) or secret(value) or key == "url"}
    return sorted({**properties, **hidden}.items())
