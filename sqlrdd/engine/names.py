"""What names mean in a session: its current database, its temporary views, and the tables behind them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import NamedTuple

from sqlrdd.binder.queries import bind_query
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.functions import rules_of
from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.records import DEFAULT_DATABASE, Database
from sqlrdd.errors import api, storage
from sqlrdd.errors.general import unsupported
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Alias, Attribute, passed
from sqlrdd.plan.nodes import Plan, Project
from sqlrdd.plan.table import Table
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import TIME_ZONE, zone_named
from sqlrdd.settings.warehouse import MERGE_SCHEMA
from sqlrdd.syntax.base import QualifiedName, Query
from sqlrdd.warehouse.path_tables import parquet_table
from sqlrdd.warehouse.tables import CatalogTable

CATALOG = "spark_catalog"


class SqlView(NamedTuple):
    """Bound again at each use, with the database and the settings it was made under, so it follows what it reads."""

    query: Query
    database: str
    conf: Conf
    columns: tuple[Attribute, ...]
    """The query's, when the view was made."""
    names: tuple[str, ...]


def require_parquet(format: str, span: Span | None = None) -> None:
    if format.lower() not in ("parquet", "parquetfile", "org.apache.spark.sql.parquet"):
        raise unsupported(f"The file format {format} (sqlrdd has only Parquet)", span)


def require_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise api.duplicate_column(name)
        seen.add(name.lower())


def session_zone(conf: Conf) -> tzinfo:
    zone = zone_named(TIME_ZONE.read(conf))
    assert zone
    return zone


@dataclass
class Names:
    """The binder's Relations. `inside` holds the views that are being bound."""

    metastore: Metastore
    conf: Conf
    current_database: str = DEFAULT_DATABASE
    views: dict[str, SqlView | Plan] = field(default_factory=dict)
    inside: frozenset[str] = frozenset()

    def bind(self, query: Query) -> Plan:
        return bind_query(query, self, self.conf)

    def resolve(self, name: QualifiedName, span: Span | None) -> Table | Plan:
        if not self.is_view(name):
            return self.table(name, span)
        key = name[0].lower()
        if key in self.inside:
            raise api.recursive_view(key).at(span)
        view = self.views[key]
        return self._expand(key, view) if isinstance(view, SqlView) else view

    def resolve_path(self, format: str, path: str, span: Span | None) -> Table:
        require_parquet(format, span)
        return parquet_table([path], session_zone(self.conf), MERGE_SCHEMA.read(self.conf))

    def is_view(self, name: QualifiedName) -> bool:
        return len(name) == 1 and name[0].lower() in self.views

    def database_name(self, name: QualifiedName | None) -> str:
        parts = [part.lower() for part in name or [self.current_database]]
        if parts[:-1] not in ([], [CATALOG]):
            raise storage.too_many_name_parts(parts)
        return parts[-1]

    def database(self, name: QualifiedName | None) -> Database:
        return self.metastore.database(self.database_name(name))

    def table_name(self, name: QualifiedName) -> tuple[str, str]:
        if len(name) > 2 and [part.lower() for part in name[:-2]] != [CATALOG]:
            raise storage.too_many_name_parts(name)
        return self.database_name(name[-2:-1]), name[-1].lower()

    def find_table(self, name: QualifiedName) -> CatalogTable | None:
        record = self.metastore.find_table(*self.table_name(name))
        return CatalogTable(record, self.metastore, session_zone(self.conf)) if record else None

    def table(self, name: QualifiedName, span: Span | None) -> CatalogTable:
        if self.is_view(name):
            raise api.view_is_not_a_table(name[0]).at(span)
        if table := self.find_table(name):
            return table
        database, missing = self.table_name(name)
        raise storage.table_not_found(database, missing, [*self.metastore.table_names(database), *self.views], span)

    def add_view(self, name: QualifiedName, source: Query | Plan, names: Sequence[str], replacing: bool) -> None:
        if len(name) > 1:
            raise api.qualified_view(name)
        key = name[0].lower()
        if key in self.views and not replacing:
            raise api.view_exists(name[0])
        if isinstance(source, Plan):
            self.views[key] = source
            return
        output = replace(self, inside=frozenset([key])).bind(source).output
        if names and len(names) != len(output):
            raise api.view_arity(key, len(names), len(output))
        names = names or [column.name for column in output]
        require_distinct(names)
        self.views[key] = SqlView(source, self.current_database, dict(self.conf), output, tuple(names))

    def _expand(self, name: str, view: SqlView) -> Plan:
        plan = Names(self.metastore, view.conf, view.database, self.views, self.inside | {name}).bind(view.query)
        # What it reads may have changed: `*` still means the columns that it meant at first, with their types.
        found: dict[str, list[Attribute]] = {}
        for column in plan.output:
            found.setdefault(column.name.lower(), []).append(column)
        rules, columns = rules_of(view.conf), []
        for wanted, new_name in zip(view.columns, view.names, strict=True):
            candidates = found.get(wanted.name.lower())
            if not candidates or common_type([candidates[0].type, wanted.type], rules) != wanted.type:
                raise api.view_changed(name, wanted.name, wanted.type.sql)
            column = candidates.pop(0)
            if (column.name, column.type) == (new_name, wanted.type):
                columns.append(Alias(column, column))
            else:
                columns.append(Alias.new(cast(column, wanted.type, rules), new_name))
        return plan if tuple(columns) == passed(plan.output) else Project(plan, tuple(columns))
