"""A session's state, and the way from a statement to its rows. Every door into sqlrdd leads here."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sqlrdd.engine.configuration import Configuration
from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.names import Names
from sqlrdd.engine.query import Query
from sqlrdd.engine.scripts import substitute
from sqlrdd.errors import PySparkException
from sqlrdd.parser.statements import parse_statement
from sqlrdd.plan.nodes import Plan
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.warehouse import SUBSTITUTE_VARIABLES
from sqlrdd.syntax.base import Command, Statement
from sqlrdd.warehouse.snapshots import consistent_reads
from sqlrdd.warehouse.warehouse import Warehouse

if TYPE_CHECKING:
    from sqlrdd.rdd.context import SparkContext


class Session:
    def __init__(self, context: SparkContext, conf: Conf) -> None:
        self.context = context
        self.configuration = Configuration(conf)
        self.conf: Conf = self.configuration.values
        self.warehouse = Warehouse(self.conf)
        self.names = Names(self.warehouse.metastore, self.conf)

    def close(self) -> None:
        self.warehouse.metastore.close()

    @own_errors()
    def parse(self, text: str) -> Statement:
        if SUBSTITUTE_VARIABLES.read(self.conf):
            text = substitute(text, self.configuration.get)
        return parse_statement(text)

    @own_errors()
    def execute(self, statement: Statement) -> Plan:
        """A query is only bound. A command is carried out, and the plan holds what it has to say."""
        if not isinstance(statement, Command):
            return self.names.bind(statement)
        from sqlrdd.engine.commands import run_command

        try:
            with consistent_reads():
                return run_command(self, statement)
        except PySparkException as error:
            raise error.at(statement.span) from error.__cause__

    def query(self, plan: Plan) -> Query:
        return Query(plan, self.context, self.conf)

    @own_errors()
    def to_arrow(self, plan: Plan) -> Any:
        with consistent_reads():
            return self.query(plan).to_arrow()
