"""The commands for variables, SQL functions and dynamic SQL."""

from __future__ import annotations

from sqlrdd.datatypes import DataType, Field
from sqlrdd.syntax.base import Command, Expression, QualifiedName, Query, Syntax


class RoutineCommand(Command):
    pass


class DeclareVariables(RoutineCommand):
    names: tuple[QualifiedName, ...]
    type: DataType | None = None
    default: Expression | None = None
    replacing: bool = False


class SetVariables(RoutineCommand):
    """`values` has one for each name, with None for DEFAULT; or is a query of at most one row."""

    names: tuple[QualifiedName, ...]
    values: tuple[Expression | None, ...] | Query


class DropVariable(RoutineCommand):
    name: QualifiedName
    if_exists: bool = False


class ExecuteImmediate(RoutineCommand):
    statement: Expression
    into: tuple[QualifiedName, ...] = ()
    arguments: tuple[Expression, ...] = ()


class Parameter(Syntax):
    name: str
    type: DataType
    default: Expression | None = None


class CreateFunction(RoutineCommand):
    """A table function's `body` is a Query. Without `returns` or `columns`, the body decides them."""

    name: QualifiedName
    parameters: tuple[Parameter, ...]
    body: Expression | Query
    text: str
    """The whole statement, which is what a metastore keeps."""
    returns: DataType | None = None
    columns: tuple[Field, ...] = ()
    comment: str | None = None
    temporary: bool = False
    replacing: bool = False
    if_not_exists: bool = False


class DropFunction(RoutineCommand):
    name: QualifiedName
    temporary: bool = False
    if_exists: bool = False
