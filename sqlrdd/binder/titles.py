"""How each call is spelled in a column's name, where Spark does not simply repeat it."""

from __future__ import annotations

from collections.abc import Sequence

_INFIX = {"+", "-", "*", "/", "%", "div", "&", "|", "^", "=", "<", "<=", ">", ">=", "<=>", "<<", ">>", ">>>"}
_TEMPLATES = {
    ("-", 1): "(- {})",
    ("+", 1): "(+ {})",
    ("positive", 1): "(+ {})",
    ("~", 1): "~{}",
    ("not", 1): "(NOT {})",
    ("!=", 2): "(NOT ({} = {}))",
    ("isnull", 1): "({} IS NULL)",
    ("isnotnull", 1): "({} IS NOT NULL)",
    ("||", 2): "concat({}, {})",
    ("like", 2): "{} LIKE {}",
    ("like", 3): "{} LIKE {} ESCAPE '{}'",
    ("if", 3): "(IF({}, {}, {}))",
    ("extract", 2): "extract({} FROM {})",
    ("trim", 2): "TRIM(BOTH {} FROM {})",
    ("ltrim", 2): "TRIM(LEADING {} FROM {})",
    ("rtrim", 2): "TRIM(TRAILING {} FROM {})",
}
_DEFAULTS = {
    "round": ("", "0"),
    "bround": ("", "0"),
    "substr": ("", "", "2147483647"),
    "substring": ("", "", "2147483647"),
    "locate": ("", "", "1"),
    "overlay": ("", "", "", "-1"),
    "lag": ("", "1", "NULL"),
    "lead": ("", "1", "NULL"),
}
"""The arguments that a name shows where they are left out."""

_IN_CAPITALS = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees e exp expm1 floor hypot log"
_IN_CAPITALS += (
    " log10 log1p log2 pi power radians rlike sec signum sin sinh sqrt tan tanh rank dense_rank percent_rank"
)


def title(name: str, args: Sequence[str]) -> str:
    if template := _TEMPLATES.get((name, len(args))):
        return template.format(*args)
    if name in _INFIX:
        return f"({args[0]} {name} {args[1]})"
    if name in _DEFAULTS and (lacking := len(_DEFAULTS[name]) - len(args)) > 0:
        args = [*args, *_DEFAULTS[name][-lacking:]]
    return f"{name.upper() if name in _IN_CAPITALS.split() else name}({', '.join(args)})"
