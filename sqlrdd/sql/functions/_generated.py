"""Makes the Python function for a SQL function, from its declaration."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, Signature, signature
from itertools import count
from typing import Any

from sqlrdd.builtins.functions import lookup
from sqlrdd.errors import api as errors
from sqlrdd.errors import frames
from sqlrdd.plan.expressions import Literal
from sqlrdd.sql.arguments import flattened
from sqlrdd.sql.column import Column, call, only_column, value_or_column
from sqlrdd.sql.syntax import reference
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression

_TEXT = {
    "format": """date_format to_date try_to_date to_timestamp trunc date_trunc from_unixtime
        format_string""",
    "value": "array_contains array_position array_prepend array_insert array_append map_contains_key",
    "delimiter": "listagg string_agg array_join",
    "pattern": "split regexp_extract regexp_replace",
    "replacement": "regexp_replace",
    "default": "lag lead",
    "dayOfWeek": "next_day",
    "tz": "from_utc_timestamp to_utc_timestamp",
    "gapDuration": "session_window",
    "errMsg": "assert_true raise_error",
    "sep": "concat_ws",
    "charset": "encode decode",
    "substr": "instr locate",
    "delim": "substring_index",
    "pad": "lpad rpad",
    "matching replace": "translate",
    "null_replacement": "array_join",
    "extraction": "element_at",
    "element": "array_remove",
    "path": "get_json_object",
    "field fields": "json_tuple",
}
"""The parameters for which a str is text, and whose they are. For any other, it is a column's name."""

_RENAMED = {
    "corr covar_pop covar_samp": {"y": "col1", "x": "col2"},
    "first last": {"ignoreNulls": "ignorenulls"},
    "to_timestamp_ltz": {"col": "timestamp"},
    "position": {"pos": "start"},
    "char": {"n": "col"},
    "char_length character_length lcase ucase": {"col": "str"},
    "explode explode_outer posexplode posexplode_outer": {"collection": "col"},
    "inline inline_outer": {"input": "col"},
}
"""Where PySpark calls a parameter something other than SQL does."""

_LEFT_OUT = {"start": 1, "language": "", "pairDelim": ",", "mode": "GCM", "padding": "DEFAULT"}
"""What to pass before an argument that is given, where the declaration's default is only None."""

_LAMBDAS = ("f", "merge", "finish", "comparator")

_variables = count()


def is_text(function: str, parameter: str) -> bool:
    return any(parameter in names.split() and function in owners.split() for names, owners in _TEXT.items())


def generated(name: str) -> Callable[..., Column]:
    declared = lookup(name)
    renamed = next((names for owners, names in _RENAMED.items() if name in owners.split()), {})
    own = [
        p
        for p in list(signature(declared.described).parameters.values())[declared.hidden :]
        if p.kind != p.KEYWORD_ONLY
    ]
    readers = [_reader(name, parameter.name) for parameter in own]
    public = Signature([_public(name, parameter, renamed) for parameter in own], return_annotation="Column")
    variadic = bool(own) and own[-1].kind is Parameter.VAR_POSITIONAL

    def function(*args: Any, **named: Any) -> Column:
        values = matched(name, public, args, named)
        rest = flattened(values.pop()) if variadic else ()
        if variadic and not rest and len(values) == 1 and isinstance(values[0], list | tuple):
            values, rest = list(values[0][:1]), values[0][1:]
        while not rest and values and values[-1] is None and own[len(values) - 1].default is not Parameter.empty:
            values.pop()
        nodes = [
            _default(parameter) if value is None else read(value)
            for value, parameter, read in zip(values, own, readers, strict=False)
        ]
        return call(name, *nodes, *[readers[-1](value) for value in rest])

    vars(function)["__signature__"] = public
    function.__name__ = function.__qualname__ = name
    function.__doc__, function.__module__ = declared.doc, "sqlrdd.sql.functions"
    return function


def matched(name: str, parameters: Signature, args: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
    """A value for each parameter."""
    try:
        bound = parameters.bind(*args, **named)
    except TypeError as reason:
        raise frames.wrong_arguments(name, reason) from None
    bound.apply_defaults()
    return list(bound.arguments.values())


def _public(function: str, parameter: Parameter, renamed: dict[str, str]) -> Parameter:
    kind = (
        "Callable[..., Column]"
        if parameter.name in _LAMBDAS
        else "Value"
        if is_text(function, parameter.name)
        else "Argument"
    )
    default = Parameter.empty if parameter.default is Parameter.empty else None
    return Parameter(
        renamed.get(parameter.name, parameter.name),
        parameter.kind,
        default=default,
        annotation=f"{kind} | None" if default is None and parameter.name in _LAMBDAS else kind,
    )


def _default(parameter: Parameter) -> Expression:
    """For an argument that is left out before one that is given."""
    if isinstance(default := parameter.default, Literal):
        return syntax.Constant(default.value, default.type)
    return value_or_column(
        None if default is Parameter.empty else _LEFT_OUT[parameter.name] if default is None else default
    )


def _reader(function: str, parameter: str) -> Callable[[Any], Expression]:
    return _lambda if parameter in _LAMBDAS else value_or_column if is_text(function, parameter) else argument


def argument(value: Any) -> Expression:
    """A str is a column's name, and any other value is itself."""
    return reference(value) if isinstance(value, str) else value_or_column(value)


def _lambda(f: Callable[..., Column]) -> Expression:
    if not callable(f):
        raise errors.wrong_type("f", f, "a function")
    parameters = list(signature(f).parameters.values())
    if not 1 <= len(parameters) <= 3 or any(
        p.kind not in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters
    ):
        raise frames.invalid_value("f", f, "a function of one to three positional arguments")
    # Names that are all different, so that a lambda hides neither a column nor the variable of one around it.
    names = tuple([f"{parameter.name} {next(_variables)}" for parameter in parameters])
    body = f(*[Column(syntax.Column((name,))) for name in names])
    return syntax.Lambda(names, only_column(body, "the result of f"))
