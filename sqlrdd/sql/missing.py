"""`DataFrame.na`: dropping, filling and replacing values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sqlrdd.binder.scope import Context, Entry, Relation, Scope
from sqlrdd.datatypes import BOOLEAN, STRING, DataType, Decimal, Floating, Integral, Numeric
from sqlrdd.errors import api as errors
from sqlrdd.errors import frames
from sqlrdd.sql.arguments import checked_names, checked_number
from sqlrdd.sql.column import Column, call, value_or_column
from sqlrdd.sql.selecting import extended
from sqlrdd.sql.syntax import Given, name_parts
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression

if TYPE_CHECKING:
    from sqlrdd.sql.dataframe import DataFrame

Names = str | Sequence[str] | None

NO_VALUE: Any = object()


class DataFrameNaFunctions:
    """NaN counts as missing, like NULL."""

    __module__ = "sqlrdd.sql.dataframe"

    def __init__(self, df: DataFrame) -> None:
        self.df = df

    def drop(self, how: str = "any", thresh: int | None = None, subset: Names = None) -> DataFrame:
        """Without the rows that miss any or all of `subset`, or that have fewer than `thresh` of it."""
        if how not in ("any", "all"):
            raise frames.invalid_value("how", how, "'any' or 'all'")
        df = self.df
        columns = (
            [df[at] for at in range(len(df.columns))]
            if subset is None
            else [df[name] for name in checked_names("subset", subset)]
        )
        present = [
            _value_of(c, field.type).isNotNull() for c, field in zip(columns, df.select(columns)._fields, strict=True)
        ]
        least = checked_number("thresh", thresh) if thresh is not None else len(present) if how == "any" else 1
        if present and least in (1, len(present)):
            return df.filter(Column((syntax.Or if least == 1 else syntax.And)(tuple([each._expr for each in present]))))
        return df.filter(call(">=", _total([each.cast("int") for each in present]), least))

    def fill(self, value: Any, subset: Names = None) -> DataFrame:
        """One value, for the columns of its kind; or a dict of values, by the columns' names."""
        if isinstance(value, Mapping):
            fills = {entry: each for name, each in value.items() for entry in self._entries([name])}
        else:
            kind = _kind(value, "value")
            fills = {entry: value for entry in self._entries(subset) if _kind_of(entry.attribute.type) is kind}
        changes = {}
        for entry, each in fills.items():
            _kind(each, "value")
            own = _value_of(Column(Given(entry.attribute)), entry.attribute.type)
            changes[entry] = call("coalesce", own, syntax.Cast(value_or_column(each), entry.attribute.type))._expr
        # In Spark's schema, a column that is filled with one DOUBLE for all can still be NULL if it needs a cast.
        lossy = (
            [] if isinstance(value, Mapping) else [e for e in fills if isinstance(e.attribute.type, Integral | Decimal)]
        )
        return self._changed(changes, [entry for entry in lossy if entry.attribute.nullable])

    def replace(self, to_replace: Any, value: Any = NO_VALUE, subset: Names = None) -> DataFrame:
        """In the columns of their kind. `to_replace` is a value, a list, or a dict from old values to new ones."""
        pairs = _replacements(to_replace, value)
        kinds = {_kind(each, "to_replace") for pair in pairs for each in pair if each is not None}
        if len(kinds) > 1 or any(old is None for old, _ in pairs):
            raise frames.invalid_value("to_replace", to_replace, "numbers, texts or bools, of one kind with `value`")
        changes: dict[Entry, Expression] = {}
        for entry in self._entries(subset):
            if _kind_of(type := entry.attribute.type) in kinds:
                own = Given(entry.attribute)
                # A FLOAT is compared as a FLOAT, or 0.1 would never match.
                olds = [
                    syntax.Cast(value_or_column(old), type) if isinstance(type, Floating) else value_or_column(old)
                    for old, _ in pairs
                ]
                news = [syntax.Cast(value_or_column(new), type) for _, new in pairs]
                changes[entry] = syntax.Case(tuple(zip(olds, news, strict=True)), own, subject=own)
        return self._changed(changes)

    def _entries(self, names: Names) -> list[Entry]:
        if names is None:
            return self.df._entries
        scope, entries = self.df._relation.scope, []
        for name in checked_names("subset", names):
            found = scope.find(name_parts(name), None) or scope.find((name,), None)
            if not found:
                raise scope.unresolved(name_parts(name), None)
            if found[1]:
                raise errors.not_implemented(f"Filling or replacing the field {name}, except by withField,")
            entries.append(found[0])
        return entries

    def _changed(self, changes: Mapping[Entry, Expression], nullable: Sequence[Entry] = ()) -> DataFrame:
        def step(source: Relation, context: Context) -> Relation:
            if not changes:
                return source
            items = [syntax.Named(node, entry.attribute.name) for entry, node in changes.items()]
            plan, old, new = extended(items, source, context)
            changed = dict(zip(changes, new, strict=True))
            changed |= {e: Entry(changed[e].attribute.replace(nullable=True)) for e in nullable}
            return Relation(plan, Scope(changed.get(entry, entry) for entry in old))

        return self.df._step(step)._after(self.df, dropping=True)


def _value_of(column: Column, type: DataType) -> Column:
    return call("nanvl", column, syntax.Constant(None, type)) if isinstance(type, Floating) else column


def _total(terms: Sequence[Column]) -> Column | int:
    """Balanced, since there may be thousands."""
    half = len(terms) // 2
    return call("+", _total(terms[:half]), _total(terms[half:])) if half else terms[0] if terms else 0


def _kind(value: object, name: str) -> type:
    if not isinstance(value, bool | int | float | str):
        raise errors.wrong_type(name, value, "a bool, a number or a str")
    return bool if isinstance(value, bool) else str if isinstance(value, str) else float


def _kind_of(sql_type: DataType) -> type | None:
    return (
        float if isinstance(sql_type, Numeric) else bool if sql_type == BOOLEAN else str if sql_type == STRING else None
    )


def _replacements(old: Any, new: Any) -> list[tuple[Any, Any]]:
    if isinstance(old, Mapping):
        return list(old.items())
    if new is NO_VALUE:
        raise frames.wrong_arguments("replace", "`value` is needed unless `to_replace` is a dict")
    olds = old if isinstance(old, list | tuple) else [old]
    news = new if isinstance(new, list | tuple) else [new] * len(olds)
    if len(olds) != len(news):
        raise frames.invalid_value("value", new, f"one value, or a list of {len(olds)}")
    return list(dict(zip(olds, news, strict=True)).items())
