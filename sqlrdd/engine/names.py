"""What names mean in a session: its current database, its temporary views, and the tables behind them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlrdd.assumptions import assume, only_for_now
from sqlrdd.binder.declarations import Declarations
from sqlrdd.binder.queries import bind_query
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.functions import rules_of
from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.records import DEFAULT_DATABASE, Column, Database, Kind, TableRecord
from sqlrdd.engine.configuration import check_view
from sqlrdd.engine.lineage import columns_of, with_padded_comparisons
from sqlrdd.errors import api, storage
from sqlrdd.errors.span import Span
from sqlrdd.parser.statements import parse_statement
from sqlrdd.plan.expressions import Alias, Attribute, passed
from sqlrdd.plan.nodes import Plan, Project, Scan
from sqlrdd.plan.table import Table
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import ANSI
from sqlrdd.syntax.base import QualifiedName, Query
from sqlrdd.warehouse.formats import file_format, source_named
from sqlrdd.warehouse.path_tables import PathTable
from sqlrdd.warehouse.tables import CatalogTable
from sqlrdd.warehouse.warehouse import settled

CATALOG = "spark_catalog"
GLOBAL_TEMP = "global_temp"

_TEMPORARY_QUALIFIERS: tuple[list[str], ...] = ([], ["session"], ["system", "session"])

_parsed = lru_cache(maxsize=256)(parse_statement)


class TemporaryView(NamedTuple):
    """A query is bound again at each use, so it follows what it reads."""

    record: TableRecord
    source: Query | Plan | PathTable
    reads: frozenset[str] = frozenset()
    """The temporary views that the query meant. One made later does not hide a table from it."""


Views = dict[str, TemporaryView]

_global_views: WeakKeyDictionary[object, Views] = WeakKeyDictionary()


def global_views(application: object) -> Views:
    return _global_views.setdefault(application, {})


def require_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise api.duplicate_column(name)
        seen.add(name.lower())


def scan_of(table: Table) -> Scan:
    return Scan(table, tuple(Attribute.new(c.name, c.type) for c in table.data_columns + table.partition_columns))


def temporary_record(database: str, name: str, columns: Sequence[Column]) -> TableRecord:
    return TableRecord("", database, name, Kind.VIEW, tuple(columns), 0)


@dataclass
class Names:
    """The binder's Relations. A view's query is bound by a copy, with the view's own database and settings."""

    metastore: Metastore
    conf: Conf
    current_database: str = DEFAULT_DATABASE
    views: Views = field(default_factory=dict)
    global_views: Views = field(default_factory=dict)
    declarations: Declarations = field(default_factory=Declarations)
    cached: set[str] = field(default_factory=set)
    """The qualified names that CACHE TABLE was given."""
    inside: frozenset[str] = frozenset()
    """The qualified names of the views that are being bound."""
    visible: frozenset[str] | None = None
    """Which temporary views can be named, if not all."""
    used: set[str] = field(default_factory=set)
    """The temporary views that have been named."""
    padded: set[str] = field(default_factory=set)
    """The tables with CHAR columns that have been named. Until there is one, no plan need be searched for them."""

    def bind(self, query: Query) -> Plan:
        plan = bind_query(query, self, self.conf)
        return with_padded_comparisons(plan) if self.padded else plan

    def under(self, database: str, conf: Conf) -> Names:
        return replace(self, current_database=database, conf=conf)

    def resolve(self, name: QualifiedName, span: Span | None) -> Table | Plan:
        temporary = self.temporary(name)
        record = temporary.record if temporary else self.record(name, span)
        assume((id(self), name), lambda: self.temporary(name) is temporary and self.record(name) == record)
        if record.qualified_name in self.inside:
            raise api.recursive_view(record.name).at(span)
        if temporary:
            self.used.add(record.qualified_name)
            source = temporary.source
            if isinstance(source, Query):
                return self._expand(record, source, temporary.reads)
            if isinstance(source, Plan) and not source.is_steady:  # It may hold the user's data.
                only_for_now()
            return source if isinstance(source, Plan) else scan_of(source)
        if record.view:
            check_view(record.view.settings)
            query = _parsed(record.view.text)
            assert isinstance(query, Query)
            return self._expand(record, query, frozenset())
        if (table := CatalogTable(record, self.metastore, self.conf)).padded:
            self.padded.add(table.name)
        return table

    def resolve_path(self, format: str, path: str, span: Span | None) -> Table:
        return PathTable([path], file_format(source_named(format), {}, self.conf), self.conf)

    def temporary(self, name: QualifiedName) -> TemporaryView | None:
        *qualifier, key = (part.lower() for part in name)
        if qualifier not in _TEMPORARY_QUALIFIERS and qualifier != [GLOBAL_TEMP]:
            return None
        view = self.views_in("".join(qualifier)).get(key)
        return view if view and (self.visible is None or view.record.qualified_name in self.visible) else None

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

    def find_stored(self, name: QualifiedName) -> TableRecord | None:
        return settled(self.metastore, self.metastore.find_table(*self.table_name(name)))

    def record(self, name: QualifiedName, span: Span | None = None) -> TableRecord:
        """Of a table, or of any kind of view."""
        if view := self.temporary(name):
            return view.record
        if record := self.find_stored(name):
            return record.served()
        database, missing = self.table_name(name)
        raise storage.table_not_found(database, missing, [*self.metastore.table_names(database), *self.views], span)

    def table(self, name: QualifiedName) -> CatalogTable:
        if (record := self.record(name)).kind is Kind.VIEW:
            raise api.view_is_not_a_table(record.name)
        return CatalogTable(record, self.metastore, self.conf)

    def views_in(self, database: str) -> Views:
        """The temporary views of this session, whose database is '', or of the application."""
        return self.global_views if database == GLOBAL_TEMP else self.views

    def add_view(self, name: QualifiedName, plan: Plan, qualifier: QualifiedName, replacing: bool) -> None:
        """A DataFrame's. `qualifier` is empty, or else names the database of global views."""
        record = temporary_record("".join(qualifier), self.temporary_name(name), columns_of(plan))
        self.add_temporary(TemporaryView(record, plan), replacing)

    @staticmethod
    def temporary_name(name: QualifiedName) -> str:
        if [part.lower() for part in name[:-1]] not in _TEMPORARY_QUALIFIERS:
            raise api.qualified_view(name)
        return name[-1].lower()

    def add_temporary(self, view: TemporaryView, replacing: bool) -> None:
        views, name = self.views_in(view.record.database), view.record.name
        if name in views and not replacing:
            raise api.view_exists(name)
        views[name] = view
        self.cached.discard(view.record.qualified_name)

    def drop_temporary(self, view: TemporaryView) -> None:
        del self.views_in(view.record.database)[view.record.name]
        self.cached.discard(view.record.qualified_name)

    def _expand(self, record: TableRecord, query: Query, visible: frozenset[str]) -> Plan:
        view, inside = record.view, self.inside | {record.qualified_name}
        assert view
        own = replace(self.under(view.database, view.settings), inside=inside, visible=visible, used=set())
        plan = own.bind(query)
        if view.schema_mode == "EVOLUTION":
            return plan
        # What it reads may have changed: `*` still means the columns that it meant at first.
        found: dict[str, list[Attribute]] = {}
        for column in plan.output:
            found.setdefault(column.name.lower(), []).append(column)
        rules, columns = rules_of({**view.settings, ANSI.key: "true"}), []
        for source, wanted in zip(view.query_columns, record.fields, strict=True):
            if not (candidates := found.get(source.lower())):
                raise api.view_changed(record.name, source, wanted.type.sql)
            column = candidates.pop(0)
            type = column.type if view.schema_mode == "TYPE EVOLUTION" else wanted.type
            if view.schema_mode == "BINDING" and common_type([column.type, type], rules) != type:
                raise api.view_changed(record.name, source, type.sql)
            if (column.name, column.type) == (wanted.name, type):
                columns.append(Alias(column, column))
            else:
                columns.append(Alias.new(cast(column, type, rules), wanted.name))
        return plan if tuple(columns) == passed(plan.output) else Project(plan, tuple(columns))
