"""Python functions that a query can call: of a row, of pandas or Arrow columns, or of a group."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import cached_property, partial, update_wrapper
from typing import TYPE_CHECKING, Any, NoReturn, Self, overload

from sqlrdd.binder.declarations import PythonFunction
from sqlrdd.builtins.aggregates.arguments import collected, row_of
from sqlrdd.builtins.registry import Rules
from sqlrdd.errors import api, core
from sqlrdd.errors import python as errors
from sqlrdd.plan.expressions import Call, Expr
from sqlrdd.rdd.context import SparkContext
from sqlrdd.settings.python import RECORDS_PER_BATCH
from sqlrdd.sql import hints
from sqlrdd.sql.arguments import checked_text
from sqlrdd.sql.column import Column, named_or_column
from sqlrdd.sql.hints import ArrowUDFType, Family, PandasUDFType
from sqlrdd.sql.schemas import declared_type, engine_type
from sqlrdd.sql.session import SparkSession
from sqlrdd.sql.syntax import spread
from sqlrdd.sql.tables import Arrow, Pandas, import_pandas
from sqlrdd.sql.types import DataType, StringType
from sqlrdd.sql.user_code import calls
from sqlrdd.sql.user_code.shipping import Shipped, name_of
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.expressions import NamedArgument, PythonCall

if TYPE_CHECKING:
    from sqlrdd.sql.column import ColumnOrName

__all__ = ["ArrowUDFType", "PandasUDFType", "UDFRegistration", "UserDefinedFunction", "arrow_udf", "pandas_udf", "udf"]

Function = Callable[..., Any]
Decorator = Callable[[Function], "UserDefinedFunction"]

_RUNNERS: dict[int, tuple[type[calls.Runner], type[Arrow]]] = {
    hints.OF_ROWS: (calls.OfRows, Arrow),
    hints.OF_ROWS_THROUGH_ARROW: (calls.OfRows, Arrow),
    PandasUDFType.SCALAR: (calls.OfColumns, Pandas),
    PandasUDFType.SCALAR_ITER: (calls.OfIterator, Pandas),
    PandasUDFType.GROUPED_AGG: (calls.OfGroups, Pandas),
    PandasUDFType.GROUPED_AGG_ITER: (calls.OfGroupIterator, Pandas),
    ArrowUDFType.SCALAR: (calls.OfColumns, Arrow),
    ArrowUDFType.SCALAR_ITER: (calls.OfIterator, Arrow),
    ArrowUDFType.GROUPED_AGG: (calls.OfGroups, Arrow),
    ArrowUDFType.GROUPED_AGG_ITER: (calls.OfGroupIterator, Arrow),
}


class UserDefinedFunction:
    """Call it with columns. The function, with what it refers to, is copied when a query first uses it."""

    def __init__(
        self,
        func: Function,
        returnType: DataType | str = StringType(),  # noqa: B008 (a type is never changed)
        name: str | None = None,
        evalType: int = hints.OF_ROWS,
        deterministic: bool = True,
    ) -> None:
        if not callable(func):
            raise api.wrong_type("func", func, "a function")
        if not isinstance(returnType, DataType | str):
            raise api.wrong_type("returnType", returnType, "a DataType or a str")
        if evalType not in (*_RUNNERS, PandasUDFType.GROUPED_MAP):
            raise core.invalid_argument("functionType", evalType, "a member of PandasUDFType or of ArrowUDFType")
        update_wrapper(self, func, updated=())
        self.func, self.evalType, self.deterministic = func, evalType, deterministic
        self._name, self._declared = name or name_of(func), returnType
        self._copy: tuple[SparkContext, Shipped] | None = None

    @cached_property
    def returnType(self) -> DataType:
        return declared_type(self._declared, "returnType")

    def asNondeterministic(self) -> Self:
        """From now on, calls with the same arguments are neither merged nor moved."""
        self.deterministic = False
        return self

    def __call__(self, *args: ColumnOrName, **kwargs: ColumnOrName) -> Column:
        nodes = spread(named_or_column(arg) for arg in args)
        return Column(python_call(self._declaration, nodes, {k: named_or_column(v) for k, v in kwargs.items()}))

    def __getstate__(self) -> dict[str, Any]:
        """Another function may refer to this one, for its `func`."""
        return {name: value for name, value in vars(self).items() if name != "_declaration"} | {"_copy": None}

    @cached_property
    def _declaration(self) -> PythonFunction:
        if self.evalType not in _RUNNERS:
            raise errors.invalid_udf(self._name, "makes a table of each group, so only `GroupedData.apply` takes it")
        engine_type(self.returnType)
        return PythonFunction(self._name, self._bind, aggregate=issubclass(_RUNNERS[self.evalType][0], calls.OfGroups))

    def _shipped(self) -> Shipped:
        context = SparkContext.getOrCreate()
        if not self._copy or self._copy[0] is not context:
            self._copy = context, Shipped(self._name, self.func, context)
        return self._copy[1]

    def _bind(self, args: Sequence[Expr], keywords: tuple[str, ...], rules: Rules) -> Expr:
        kind, library = _RUNNERS[self.evalType]
        if kind is not calls.OfRows and not args:
            raise errors.invalid_udf(self._name, "needs at least one argument, since it takes whole columns")
        if kind in (calls.OfIterator, calls.OfGroupIterator) and keywords:
            raise errors.invalid_udf(self._name, "takes one iterator, so its arguments cannot have names")
        runner = kind(self._shipped(), keywords, library(rules.time_zone), RECORDS_PER_BATCH.read(rules.conf))
        args = [collected(row_of(*args))] if isinstance(runner, calls.OfGroups) else args
        operation = calls.udf_call if self.deterministic else calls.nondeterministic_udf_call
        return Call(operation, tuple(args), engine_type(self.returnType), options=(runner,))


def python_call(function: PythonFunction, args: Sequence[Expression], named: dict[str, Expression]) -> PythonCall:
    return PythonCall("", (*args, *map(NamedArgument, named.values(), named)), python=function)


@overload
def udf(f: Function, returnType: DataType | str = ..., *, useArrow: bool | None = None) -> UserDefinedFunction: ...
@overload
def udf(
    f: DataType | str | None = None, returnType: DataType | str = ..., *, useArrow: bool | None = None
) -> Decorator: ...
def udf(f: Any = None, returnType: DataType | str = "string", *, useArrow: bool | None = None) -> Any:
    """A function of one row's values or, if its hints are pandas or Arrow columns, of those. Also a decorator.

    `useArrow` only turns the reading of hints off: either way, the function runs inside the executor.
    """
    if f is None or isinstance(f, DataType | str):
        return partial(udf, returnType=returnType if f is None else f, useArrow=useArrow)
    if useArrow is None and callable(f) and (family := hints.family_of(f)):
        return _of_columns(family, f, returnType, None)
    return UserDefinedFunction(f, returnType, None, hints.OF_ROWS if useArrow is False else hints.OF_ROWS_THROUGH_ARROW)


@overload
def pandas_udf(f: Function, returnType: DataType | str, functionType: int | None = None) -> UserDefinedFunction: ...
@overload
def pandas_udf(
    f: DataType | str | None = None, returnType: DataType | str | int | None = None, functionType: int | None = None
) -> Decorator: ...
def pandas_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    """A function of pandas Series, or of an iterator of them. If its result is hinted as one value, an aggregate."""
    import_pandas("pandas_udf")
    return _of_columns(PandasUDFType, f, returnType, functionType)


@overload
def arrow_udf(f: Function, returnType: DataType | str, functionType: int | None = None) -> UserDefinedFunction: ...
@overload
def arrow_udf(
    f: DataType | str | None = None, returnType: DataType | str | int | None = None, functionType: int | None = None
) -> Decorator: ...
def arrow_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    """As `pandas_udf`, with Arrow arrays."""
    return _of_columns(ArrowUDFType, f, returnType, functionType)


def _of_columns(family: Family, f: Any, returnType: Any, kind: int | None) -> Any:
    if isinstance(f, DataType | str):  # As a decorator, it has its arguments one place earlier.
        f, returnType, kind = None, f, returnType if kind is None else kind
    if not isinstance(returnType, DataType | str):
        raise api.wrong_type("returnType", returnType, "a DataType or a str")
    if kind is not None and kind not in vars(family).values():
        raise core.invalid_argument("functionType", kind, f"a member of {family.__name__}")
    if f is None:
        return lambda function: _of_columns(family, function, returnType, kind)
    return UserDefinedFunction(
        f, returnType, None, kind or (hints.kind_of(f, family) if callable(f) else family.SCALAR)
    )


class UDFRegistration:
    """`SparkSession.udf`."""

    def __init__(self, sparkSession: SparkSession) -> None:
        self.sparkSession = sparkSession

    def register(self, name: str, f: Function, returnType: DataType | str | None = None) -> UserDefinedFunction:
        """Make `f` a temporary function of the session's SQL. A plain function gives strings by default."""
        checked_text("name", name)
        if not isinstance(f, UserDefinedFunction):
            named = UserDefinedFunction(f, "string" if returnType is None else returnType, name)
        elif returnType is not None:
            raise errors.return_type_given_twice(f._name)
        else:
            named = copy.copy(f)
            named._name = name
        named._shipped()
        self.sparkSession._engine.names.declarations.functions[name.lower()] = named._declaration
        return named

    def registerJavaFunction(self, name: str, javaClassName: str, returnType: object = None) -> NoReturn:
        raise core.needs_jvm("registerJavaFunction")

    def registerJavaUDAF(self, name: str, javaClassName: str) -> NoReturn:
        raise core.needs_jvm("registerJavaUDAF")
