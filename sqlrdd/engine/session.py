"""A session's state, and the way from a statement to its rows. Every door into sqlrdd leads here."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from sqlrdd.binder.assignments import bind_value
from sqlrdd.binder.declarations import SqlFunction
from sqlrdd.collector import without_collection
from sqlrdd.engine.bindings import Bindings
from sqlrdd.engine.configuration import Configuration
from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.names import Names, global_views
from sqlrdd.engine.query import Query
from sqlrdd.engine.scripts import substitute
from sqlrdd.errors import PySparkException, routines
from sqlrdd.parser.routines import is_setting, parse_routine_command
from sqlrdd.parser.statements import parse_statement
from sqlrdd.parser.substitution import Arguments, with_arguments, with_identifiers, with_plain_quotes
from sqlrdd.parser.templates import parse_or_recall
from sqlrdd.plan.expressions import Literal
from sqlrdd.plan.nodes import Plan
from sqlrdd.settings.metastores import URIS, unprefixed
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import ANSI, DOUBLE_QUOTED_NAMES, RAW_STRINGS
from sqlrdd.settings.warehouse import SUBSTITUTE_VARIABLES
from sqlrdd.storage import access
from sqlrdd.syntax.base import Command, Expression, QualifiedName, Statement
from sqlrdd.syntax.commands import Set
from sqlrdd.syntax.queries import Prepared
from sqlrdd.syntax.routines import CreateFunction, RoutineCommand
from sqlrdd.warehouse.snapshots import consistent_reads
from sqlrdd.warehouse.warehouse import Warehouse

if TYPE_CHECKING:
    from sqlrdd.rdd.context import SparkContext


@without_collection()
def _parsed(text: str) -> Statement:
    return parse_or_recall(text, lambda text: parse_routine_command(text) or parse_statement(text))


_stored_definition = lru_cache(256)(_parsed)


class Session:
    def __init__(self, context: SparkContext, conf: Conf) -> None:
        self.context = context
        self.configuration = Configuration(conf)
        self.conf: Conf = self.configuration.values
        self.warehouse = Warehouse(self.conf)
        if URIS.read(unprefixed(self.conf)):
            from sqlrdd.engine.metastores import hive_metastore

            self.warehouse.metastore = hive_metastore(self.conf, self.warehouse)
        self.names = Names(self.warehouse.metastore, self.conf, global_views=global_views(context))
        self.names.declarations.stored = self._stored_function
        self._bindings = Bindings(self.names, _parsed)

    def close(self) -> None:
        self.warehouse.metastore.close()

    @own_errors()
    def parse(self, text: str, arguments: Arguments = ()) -> Statement:
        """`arguments` are for the markers `?`, or by name for the markers `:name`."""
        return _parsed(self._plain(text, arguments))

    @own_errors()
    def prepare(self, text: str, arguments: Arguments = ()) -> Statement:
        """As `parse`, but a query is also bound, for much less if it has the form of an earlier one."""
        access.follow(self.conf)
        found = self._bindings.bind_or_recall(self._plain(text, arguments))
        return found if isinstance(found, Command) else Prepared(lambda context: found)

    def _plain(self, text: str, arguments: Arguments) -> str:
        conf = self.conf
        if SUBSTITUTE_VARIABLES.read(conf):
            text = substitute(text, self.configuration.get)
        if not is_setting(text):
            text = with_plain_quotes(text, DOUBLE_QUOTED_NAMES.read(conf) and ANSI.read(conf), RAW_STRINGS.read(conf))
            text = with_identifiers(with_arguments(text, arguments) if arguments else text, self.value)
        return text

    def value(self, expression: Expression) -> Literal:
        return bind_value(expression, self.names, self.conf)

    def _stored_function(self, name: QualifiedName) -> SqlFunction | None:
        if not (found := self.warehouse.metastore.find_function(*name)):
            return None
        definition = _stored_definition(found[0])
        assert isinstance(definition, CreateFunction)
        return SqlFunction(definition, name[0], found[1])

    @own_errors()
    def execute(self, statement: Statement) -> Plan:
        """A query is only bound. A command is carried out, and the plan holds what it has to say."""
        access.follow(self.conf)
        if not isinstance(statement, Command):
            return self.names.bind(statement)
        from sqlrdd.engine.commands import run_command
        from sqlrdd.engine.routines import run_routine_command

        if isinstance(statement, Set) and (statement.key or "").lower() in self.names.declarations.variables:
            raise routines.variable_as_setting(str(statement.key))
        try:
            with consistent_reads():
                if isinstance(statement, RoutineCommand):
                    return run_routine_command(self, statement)
                return run_command(self, statement)
        except PySparkException as error:
            raise error.at(statement.span) from error.__cause__

    def query(self, plan: Plan) -> Query:
        access.follow(self.conf)
        return Query(plan, self.context, self.conf)

    @own_errors()
    def to_arrow(self, plan: Plan) -> Any:
        with consistent_reads():
            return self.query(plan).to_arrow()
