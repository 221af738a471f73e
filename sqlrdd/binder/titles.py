"""How each call is spelled in a column's name, where Spark does not simply repeat it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sqlrdd.datatypes import DATE, DATETIMES, DataType, DayTimeInterval, Integral, Interval

_INFIX = {"+", "-", "*", "/", "%", "div", "&", "|", "^", "=", "<", "<=", ">", ">=", "<=>", "<<", ">>", ">>>"}
_WITH_OPTIONS = "from_csv from_json schema_of_csv schema_of_json to_csv to_json"
_BY_COUNT = {
    ("-", 1): "(- {})",
    ("+", 1): "(+ {})",
    ("positive", 1): "(+ {})",
    ("~", 1): "~{}",
    ("not", 1): "(NOT {})",
    ("!=", 2): "(NOT ({} = {}))",
    ("isnull", 1): "({} IS NULL)",
    ("isnotnull", 1): "({} IS NOT NULL)",
    ("like", 2): "{} LIKE {}",
    ("like", 3): "{} LIKE {} ESCAPE '{}'",
    ("if", 3): "(IF({}, {}, {}))",
    ("extract", 2): "extract({} FROM {})",
    ("datepart", 2): "datepart({} FROM {})",
    ("trim", 2): "TRIM(BOTH {} FROM {})",
    ("ltrim", 2): "TRIM(LEADING {} FROM {})",
    ("rtrim", 2): "TRIM(TRAILING {} FROM {})",
    ("ceil", 2): "ceil({}, {})",
    ("floor", 2): "floor({}, {})",
    ("convert_timezone", 2): "convert_timezone(current_timezone(), {}, {})",
    ("assert_true", 1): "assert_true({0}, '{0}' is not true!)",
    ("instr", 3): "instr({}, {}, {}, 1)",
    ("uuid", 1): "uuid()",
    ("try_make_timestamp", 7): "try_make_timestamp({}, {}, {}, {}, {}, {})",
    **{(name, count): f"{name}({{}})" for name in _WITH_OPTIONS.split() for count in (2, 3)},
    ("ilike", 3): "ilike({}, {})",
    **{(name, 2): f"{name}({{}})" for name in ("first", "last", "first_value", "last_value", "any_value")},
}
_IDENTITY = "lambdafunction(namedlambdavariable(), namedlambdavariable())"
_SHOWN_DEFAULTS = f"""
    aes_decrypt(_,_,GCM,DEFAULT,); aes_encrypt(_,_,GCM,DEFAULT,,); aggregate(_,_,_,{_IDENTITY});
    approx_percentile(_,_,10000); bround(_,0); current_time(6); from_unixtime(_,yyyy-MM-dd HH:mm:ss); hmac(_,_,SHA-256);
    lag(_,1,NULL); lead(_,1,NULL); listagg(_,NULL); locate(_,_,1); lpad(_,_, ); make_dt_interval(0,0,0,0.000000);
    make_interval(0,0,0,0,0,0,0.000000); make_ym_interval(0,0); mask(_,X,x,n,NULL); months_between(_,_,true); ntile(1);
    overlay(_,_,_,-1); percentile(_,_,1); percentile_approx(_,_,10000); position(_,_,1); reduce(_,_,_,{_IDENTITY});
    regexp_extract(_,_,1); regexp_extract_all(_,_,1); regexp_instr(_,_,0); regexp_replace(_,_,_,1); replace(_,_,);
    round(_,0); rpad(_,_, ); sentences(_,,); sort_array(_,true); split(_,_,-1); string_agg(_,NULL);
    substr(_,_,2147483647); substring(_,_,2147483647); to_unix_timestamp(_,yyyy-MM-dd HH:mm:ss);
    try_aes_decrypt(_,_,GCM,DEFAULT,); try_make_interval(0,0,0,0,0,0,0.000000);
    unix_timestamp(current_timestamp(),yyyy-MM-dd HH:mm:ss);
"""
_DEFAULTS = {name: re.split(r",(?! n)", args) for name, args in re.findall(r"(\w+)\((.*?)\);", _SHOWN_DEFAULTS)}
_DEFAULTS["str_to_map"] = ["_", ",", ":"]
_CAPITALS = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees dense_rank e exp expm1 floor hypot log
    log10 log1p log2 percent_rank pi power radians rank regexp regexp_like rlike sec signum sin sinh
    spark_partition_id sqrt tan tanh
"""
_SHOWN_NAMES = {name: name.upper() for name in _CAPITALS.split()}
_SHOWN_NAMES |= {
    "||": "concat",
    "array_agg": "collect_list",
    "current_database": "current_schema",
    "dateadd": "date_add",
}


def title(name: str, args: Sequence[str]) -> str:
    if template := _BY_COUNT.get((name, len(args))):
        return template.format(*args)
    if name == "mode" and args[1:]:
        return f"mode() WITHIN GROUP (ORDER BY {args[0]} DESC)" if args[1] == "true" else f"mode({args[0]})"
    if name in _INFIX:
        return f"({args[0]} {name} {args[1]})"
    shown = [] if name.endswith("rank") else [*args, *_DEFAULTS.get(name, [])[len(args) :]]
    return f"{_SHOWN_NAMES.get(name, name)}({', '.join(shown)})"


def time_template(sign: str, left: DataType, right: DataType) -> str | None:
    """For a sum or a difference that moves a date or a time."""
    if left == DATE and isinstance(right, Integral):
        return f"date_{'add' if sign == '+' else 'sub'}({{}}, {{}})"
    if left == DATE and right == DayTimeInterval("day", "day"):
        return (
            "date_add({}, extractansiintervaldays({}))"
            if sign == "+"
            else "date_add({}, (- extractansiintervaldays({})))"
        )
    return f"{{}} {sign} {{}}" if left in DATETIMES and isinstance(right, Interval) else None
