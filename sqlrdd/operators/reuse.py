"""Rows that several operators read are computed once, and stored."""

from __future__ import annotations

from dataclasses import dataclass

from sqlrdd.operators.exchange import Exchange, exchange
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import Stream


@dataclass
class Reused(Operator):
    child: Operator
    _stored: Exchange | None = None
    _described: bool = False

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        self._stored = self._stored or exchange(run, self.child.lower(run, ()))
        return self._stored.by_map()

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        inputs, self._described = [] if self._described else [Input(self.child, "keep for reuse")], True
        return "Reused", inputs
