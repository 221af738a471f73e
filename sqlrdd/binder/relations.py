"""What the binder needs to know of the catalog."""

from __future__ import annotations

from typing import Protocol

from sqlrdd.binder.declarations import Declarations
from sqlrdd.errors.span import Span
from sqlrdd.plan.nodes import Plan
from sqlrdd.plan.table import Table
from sqlrdd.settings.setting import Conf


class TemporaryView(Protocol):
    @property
    def source(self) -> object:
        """A DataFrame's plan, which every use shares; or what a new plan is made from at each use."""


class Relations(Protocol):
    @property
    def current_database(self) -> str: ...

    @property
    def declarations(self) -> Declarations: ...

    @property
    def used(self) -> set[str]:
        """The temporary objects that have been named, which a lasting view may not do."""

    def temporary(self, name: tuple[str, ...]) -> TemporaryView | None: ...

    def under(self, database: str, conf: Conf) -> Relations:
        """The same catalog, as seen from that database and with those settings."""

    def resolve(self, name: tuple[str, ...], span: Span | None) -> Table | Plan:
        """A table to scan, or a view's plan. Raises TABLE_OR_VIEW_NOT_FOUND."""

    def resolve_path(self, format: str, path: str, span: Span | None) -> Table:
        """The files that a name such as parquet.`/data/sales` stands for. `format` is in lower case."""
