"""What the binder needs to know of the catalog."""

from __future__ import annotations

from typing import Protocol

from sqlrdd.errors.span import Span
from sqlrdd.plan.nodes import Plan
from sqlrdd.plan.table import Table


class Relations(Protocol):
    @property
    def current_database(self) -> str: ...

    def resolve(self, name: tuple[str, ...], span: Span | None) -> Table | Plan:
        """A table to scan, or a view's plan. Raises TABLE_OR_VIEW_NOT_FOUND."""

    def resolve_path(self, format: str, path: str, span: Span | None) -> Table:
        """The files that a name such as parquet.`/data/sales` stands for. `format` is in lower case."""
