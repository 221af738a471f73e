"""Python classes that a query can read as tables."""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

from sqlrdd.binder import routines
from sqlrdd.binder.calls import check_comparable, sort_key
from sqlrdd.binder.constants import is_constant
from sqlrdd.binder.declarations import PythonFunction
from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.names import column_name
from sqlrdd.binder.scope import Entry, Relation, Scope
from sqlrdd.builtins.collections.parts import make_struct
from sqlrdd.errors import api
from sqlrdd.errors import python as errors
from sqlrdd.evaluator.constants import constant_vector
from sqlrdd.parser.statements import parse_expression
from sqlrdd.plan.expressions import Alias, Attribute, Expr, passed
from sqlrdd.plan.nodes import ONE_ROW, Join, Kind, MapBatches, Plan, Project
from sqlrdd.plan.subqueries import Subquery
from sqlrdd.rdd.context import SparkContext
from sqlrdd.settings.python import RECORDS_PER_BATCH
from sqlrdd.sql.arguments import checked_text
from sqlrdd.sql.column import named_or_column
from sqlrdd.sql.conversion import objects_of
from sqlrdd.sql.dataframe import DataFrame
from sqlrdd.sql.schemas import declared_struct, declared_type, public_type
from sqlrdd.sql.session import SparkSession
from sqlrdd.sql.table_arg import TableArg
from sqlrdd.sql.tables import Arrow
from sqlrdd.sql.types import DataType, StructType
from sqlrdd.sql.udf import python_call
from sqlrdd.sql.user_code.partitions import in_groups, markers
from sqlrdd.sql.user_code.shipping import Shipped, with_keywords
from sqlrdd.sql.user_code.table_functions import OfTableBatches, OfTableRows, SkipRestOfInputTableException
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.queries import TableFunction

__all__ = [
    "AnalyzeArgument",
    "AnalyzeResult",
    "OrderingColumn",
    "PartitioningColumn",
    "SelectedColumn",
    "SkipRestOfInputTableException",
    "UDTFRegistration",
    "UserDefinedTableFunction",
    "arrow_udtf",
    "udtf",
]

_OF_ROWS, _OF_ARROW = 300, 302


@dataclass(frozen=True)
class AnalyzeArgument:
    """What `analyze` learns of an argument. `value` is None unless that is a constant."""

    dataType: DataType
    value: Any
    isTable: bool
    isConstantExpression: bool


@dataclass(frozen=True)
class PartitioningColumn:
    """Here and in its two siblings, `name` may be any expression of SQL."""

    name: str


@dataclass(frozen=True)
class OrderingColumn:
    name: str
    ascending: bool = True
    overrideNullsFirst: bool | None = None


@dataclass(frozen=True)
class SelectedColumn:
    name: str
    alias: str = ""


@dataclass
class AnalyzeResult:
    """The columns of a call's result, and how it wants its table. A subclass can carry more to `__init__`."""

    schema: StructType
    withSinglePartition: bool = False
    partitionBy: Sequence[PartitioningColumn] = ()
    orderBy: Sequence[OrderingColumn] = ()
    select: Sequence[SelectedColumn] = ()


class UserDefinedTableFunction:
    """Call it with columns, and perhaps one table, for a DataFrame."""

    def __init__(
        self,
        func: type,
        returnType: StructType | str | None,
        name: str | None = None,
        evalType: int = _OF_ROWS,
        deterministic: bool = False,
    ) -> None:
        if not isinstance(func, type):
            raise errors.invalid_udtf("HANDLER_TYPE", repr(func), "must be a class")
        self.func, self.evalType, self.deterministic = func, evalType, deterministic
        self._name, self._declared = name or func.__name__, returnType
        analyze = inspect.getattr_static(func, "analyze", None)
        if not hasattr(func, "eval"):
            raise errors.invalid_udtf("NO_EVAL", self._name, "needs a method `eval`")
        if returnType is None and not isinstance(analyze, staticmethod):
            raise errors.invalid_udtf("RETURN_TYPE", self._name, "needs a `returnType` or a static method `analyze`")
        if returnType is not None and analyze:
            raise errors.invalid_udtf("BOTH_RETURN_TYPE_AND_ANALYZE", self._name, "has a `returnType` and `analyze`")

    @cached_property
    def returnType(self) -> DataType | None:
        return None if self._declared is None else declared_type(self._declared, "returnType")

    def asDeterministic(self) -> Self:
        """A table function runs where it is written either way."""
        self.deterministic = True
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> DataFrame:
        named = {name: _argument(value) for name, value in kwargs.items()}
        call = python_call(self._declaration, list(map(_argument, args)), named)
        return DataFrame._of(SparkSession.active(), TableFunction(call))

    @property
    def _declaration(self) -> PythonFunction:
        return PythonFunction(self._name, self._bind, table=True)

    def _bind(self, call: syntax.Function, binder: ExpressionBinder, beside: Plan) -> Relation:
        keywords, context = routines.keywords(call), binder.context
        nodes = [arg.child if isinstance(arg, syntax.NamedArgument) else arg for arg in call.args]
        tables = {at: node for at, node in enumerate(nodes) if isinstance(node, syntax.TableArgument)}
        if len(tables) > 1:
            raise errors.invalid_table_argument(f"`{self._name}` can take only one table", call.span)
        position = next(iter(tables), None)
        source = Relation.of(beside) if position is None else context.relation(tables[position].query)
        whole_row = make_struct([column.name for column in source.scope.columns], source.scope.columns)
        args = [whole_row if at == position else binder.bind(node) for at, node in enumerate(nodes)]
        analysis = None if self.returnType else self._analysis(args, position, keywords, call)
        plan, keys = source.plan, list[Expr]()
        if position is not None:
            inside = ExpressionBinder(context, source.scope, "TABLE")
            plan, keys = _arranged(plan, self._requested(tables[position], analysis), inside)
            args[position] = _selected(analysis.select, inside) if analysis and analysis.select else whole_row
        plan, args = _with_subqueries(plan, args)
        result = declared_struct(analysis.schema if analysis else self.returnType, "returnType")
        runner = (OfTableBatches if self.evalType == _OF_ARROW else OfTableRows)(
            Shipped(self._name, (self.func, analysis), SparkContext.getOrCreate()),
            Arrow(binder.rules.time_zone),
            RECORDS_PER_BATCH.read(context.conf),
            result,
            tuple(arg.type for arg in args),
            keywords,
            position,
            tuple(key.type for key in keys),
        )
        columns = tuple(Attribute.new(field.name, field.type, field.nullable) for field in result.fields)
        plan = MapBatches(plan, self._name, (*args, *keys), runner, columns, lateral=position is None)
        if position is not None and beside is not ONE_ROW:
            plan = Join(beside, plan, Kind.INNER)
        return Relation(plan, Scope(map(Entry, columns)))

    def _analysis(
        self, args: Sequence[Expr], table: int | None, keywords: Sequence[str], call: syntax.Function
    ) -> AnalyzeResult:
        described = []
        for at, arg in enumerate(args):
            constant = at != table and is_constant(arg)
            value = objects_of(constant_vector(arg), arg.type)[0] if constant else None
            described.append(AnalyzeArgument(public_type(arg.type), value, at == table, constant))
        try:
            result = with_keywords(self.func.analyze, keywords)(*described)  # type: ignore[attr-defined]
        except Exception as error:
            cause = "".join(traceback.format_exception_only(error)).strip()
            raise errors.analyze_failed(self._name, f"raised {cause}", call.span) from error
        if not isinstance(result, AnalyzeResult) or not isinstance(result.schema, StructType):
            raise errors.analyze_failed(self._name, "must give an AnalyzeResult with a StructType.", call.span)
        if table is None and (result.withSinglePartition or result.partitionBy or result.orderBy or result.select):
            raise errors.analyze_failed(self._name, "says how it wants a table, but the call has none.", call.span)
        return result

    def _requested(self, table: syntax.TableArgument, analysis: AnalyzeResult | None) -> syntax.TableArgument:
        if not analysis or not (analysis.withSinglePartition or analysis.partitionBy or analysis.orderBy):
            return table
        if table.single or table.partition:
            raise errors.invalid_table_argument(f"`{self._name}` partitions its table itself", table.span)
        if analysis.withSinglePartition == bool(analysis.partitionBy):
            raise errors.analyze_failed(self._name, "must set one of withSinglePartition and partitionBy.", table.span)
        order = [
            syntax.Ordering(
                parse_expression(key.name),
                not key.ascending,
                key.ascending if key.overrideNullsFirst is None else key.overrideNullsFirst,
            )
            for key in analysis.orderBy
        ]
        partition = tuple(parse_expression(key.name) for key in analysis.partitionBy)
        return table.replace(partition=partition, order=tuple(order), single=analysis.withSinglePartition)


def _argument(value: Any) -> Expression:
    table = value.asTable() if isinstance(value, DataFrame) else value
    return table._expr if isinstance(table, TableArg) else named_or_column(value)


def _arranged(plan: Plan, table: syntax.TableArgument, binder: ExpressionBinder) -> tuple[Plan, list[Expr]]:
    """The table's rows in their partitions, and the markers of those."""
    if not table.single and not table.partition:
        return plan, []
    keys = [Alias.new(binder.bind(node), "key") for node in table.partition]
    for key in keys:
        check_comparable(key.type, "PARTITION BY", table.span)
    order = [sort_key(key, binder.bind(key.child)) for key in table.order]
    columns = [key.attribute for key in keys]
    return in_groups(Project(plan, (*passed(plan.output), *keys)), columns, order), markers(columns)


def _selected(columns: Sequence[SelectedColumn], binder: ExpressionBinder) -> Expr:
    nodes = [parse_expression(column.name) for column in columns]
    values = list(map(binder.bind, nodes))
    return make_struct([c.alias or column_name(node, binder) for c, node in zip(columns, nodes, strict=True)], values)


def _with_subqueries(plan: Plan, args: list[Expr]) -> tuple[Plan, list[Expr]]:
    """Only a Project may compute a subquery, so one goes below."""
    hoisted = {arg: Alias.new(arg, "argument") for arg in args if any(isinstance(p, Subquery) for p in arg.walk())}
    plan = Project(plan, (*passed(plan.output), *hoisted.values())) if hoisted else plan
    return plan, [hoisted[arg].attribute if arg in hoisted else arg for arg in args]


def udtf(cls: type | None = None, *, returnType: StructType | str | None = None, useArrow: bool | None = None) -> Any:
    """A table function, of a class whose `eval` yields rows. Also a decorator. `useArrow` makes no difference."""
    return partial(udtf, returnType=returnType) if cls is None else UserDefinedTableFunction(cls, returnType)


def arrow_udtf(cls: type | None = None, *, returnType: StructType | str | None = None) -> Any:
    """As `udtf`, but `eval` takes Arrow arrays or a record batch, and yields Arrow tables."""
    if cls is None:
        return partial(arrow_udtf, returnType=returnType)
    return UserDefinedTableFunction(cls, returnType, None, _OF_ARROW)


class UDTFRegistration:
    """`SparkSession.udtf`."""

    def __init__(self, sparkSession: SparkSession) -> None:
        self.sparkSession = sparkSession

    def register(self, name: str, f: UserDefinedTableFunction) -> UserDefinedTableFunction:
        """Make `f` a temporary table function of the session's SQL."""
        if not isinstance(f, UserDefinedTableFunction):
            raise api.wrong_type("f", f, "a table function, as `udtf` makes")
        named = UserDefinedTableFunction(f.func, f._declared, checked_text("name", name), f.evalType, f.deterministic)
        self.sparkSession._engine.names.declarations.functions[name.lower()] = named._declaration
        return named
