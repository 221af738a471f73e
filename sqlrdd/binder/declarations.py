"""The variables and the SQL functions that a session has declared."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlrdd.plan.expressions import Literal
from sqlrdd.settings.setting import Conf
from sqlrdd.syntax.base import Expression, QualifiedName
from sqlrdd.syntax.routines import CreateFunction

SESSION_QUALIFIERS = ((), ("session",), ("system", "session"))


class Variable(NamedTuple):
    value: Literal
    default: Expression | None


class SqlFunction(NamedTuple):
    """Bound again at each call, with the database and the settings that it was made under."""

    definition: CreateFunction
    database: str
    conf: Conf

    @property
    def text(self) -> str:
        return self.definition.text


@dataclass(frozen=True, eq=False)
class PythonFunction:
    """A UDF's `bind(arguments, keywords, rules)` gives an Expr; a UDTF's `bind(call, binder, beside)` a Relation."""

    name: str
    bind: Callable[..., Any]
    aggregate: bool = False
    table: bool = False
    text = "in Python"


@dataclass
class Declarations:
    """Names are in lower case. `stored` finds a function that is not temporary, by its database and its name."""

    variables: dict[str, Variable] = field(default_factory=dict)
    functions: dict[str, SqlFunction | PythonFunction] = field(default_factory=dict)
    stored: Callable[[QualifiedName], SqlFunction | None] = lambda name: None
