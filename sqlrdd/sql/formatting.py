"""What `SparkSession.sql` puts into its text: `{names}`, and the arguments of parameter markers."""

from __future__ import annotations

import string
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from sqlrdd.engine.session import Session
from sqlrdd.errors import api, python
from sqlrdd.parser.substitution import Arguments, quoted_name, quoted_text
from sqlrdd.plan.expressions import Literal
from sqlrdd.sql.column import Column
from sqlrdd.sql.dataframe import DataFrame
from sqlrdd.sql.objects import literal
from sqlrdd.syntax import expressions as syntax


def arguments_of(engine: Session, args: object) -> Arguments:
    def held(value: object, name: str) -> Literal:
        return engine.value(value._expr) if isinstance(value, Column) else literal(value, name)

    if isinstance(args, dict):
        return {name: held(value, name) for name, value in args.items()}
    if isinstance(args, list | tuple):
        return [held(value, "args") for value in args]
    raise api.wrong_type("args", args, "a list or a dict")


@contextmanager
def formatted(engine: Session, text: str, values: Mapping[str, object]) -> Iterator[str]:
    """The DataFrames among `values` are temporary views while this lasts."""
    with ExitStack() as views:
        try:
            filled = _Formatter(engine, views).vformat(text, (), values)
        except ValueError as error:
            raise error if hasattr(error, "condition") else python.invalid_format(error) from None
        yield filled


class _Formatter(string.Formatter):
    def __init__(self, engine: Session, views: ExitStack) -> None:
        self._engine, self._views, self._names = engine, views, dict[int, str]()

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if key not in kwargs:
            raise python.missing_format_argument(key)
        return kwargs[str(key)]

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        value, key = super().get_field(field_name, args, kwargs)
        return self._spelled(value, field_name), key

    def _spelled(self, value: object, name: str) -> object:
        match value:
            case str():  # In two literals, which SQL joins, `${` starts no variable.
                return quoted_text(value).replace("${", "$' '{")
            case tuple():
                return f"({', '.join(str(self._spelled(item, name)) for item in value)})"
            case Column(_expr=syntax.Column(parts)):
                return ".".join(map(quoted_name, parts))
            case Column():
                raise python.not_a_plain_column(name)
            case DataFrame():
                return self._view_of(value)
        return "NULL" if value is None else value

    def _view_of(self, frame: DataFrame) -> str:
        if id(frame) not in self._names:
            self._names[id(frame)] = name = f"_frame_{uuid.uuid4().hex}"
            self._engine.names.add_view((name,), frame._plan, (), replacing=False)
            self._views.callback(self._engine.names.views_in("").pop, name, None)
        return self._names[id(frame)]
