"""Numbers by a picture such as `S$9,990.00`, for `to_number` and `to_char`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.coercion import exact_type
from sqlrdd.builtins.numbers import scale_of
from sqlrdd.builtins.operations import by_value
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant, trying_call
from sqlrdd.datatypes import BINARY, DATETIMES, MAX_PRECISION, STRING, Decimal
from sqlrdd.errors import evaluation
from sqlrdd.plan.expressions import Call, Expr, Literal

_PICTURE = r"(S?)(MI)?(\$?)((?:[09]+(?:,[09]+)*)?)(\.?)([09]*)(S?)(MI)?(PR)?"
_SIGNS = {"S": "[+-]?", "MI": "-?", "$": r"\$"}


@dataclass(frozen=True)
class Picture:
    leading: tuple[str, ...]
    groups: tuple[str, ...]
    """Of digits before the point. One that starts with 0 is always written in full."""
    point: str
    places: int
    trailing: tuple[str, ...]
    brackets: bool

    @property
    def digits(self) -> int:
        return len("".join(self.groups))


@lru_cache(maxsize=256)
def _picture(text: str) -> Picture:
    found = re.fullmatch(_PICTURE, spelled := text.upper().replace("G", ",").replace("D", "."))
    if not found or not found[4] + found[6] or spelled.count("S") > 1 or spelled.count("MI") > 1:
        raise evaluation.invalid_picture(text)
    marks = found.groups("")
    leading, groups, trailing = (tuple(filter(None, part)) for part in (marks[:3], marks[3].split(","), marks[6:8]))
    return Picture(leading, groups, marks[4], len(marks[5]), trailing, bool(marks[8]))


@by_value("to_number", fallible=True, nullable=True)
def read_number(call: Call, text: str) -> int:
    picture = _picture(*call.options)
    before, after = ("".join(map(_SIGNS.__getitem__, marks)) for marks in (picture.leading, picture.trailing))
    whole, fraction = r"[0-9,\s]*+" * bool(picture.groups), r"[0-9\s]*+" * bool(picture.places)
    syntax = f"{'(<)?' if picture.brackets else '()'}{before}({whole}){'[.]?' * bool(picture.point)}({fraction}){after}"
    if found := re.fullmatch(syntax + "(?(1)>?)" * picture.brackets, text):
        *groups, digits = ("".join(part.split()) for part in (*found[2].split(","), found[3]))
        wanted = picture.groups or ("",)
        pairs = zip([""] * (len(wanted) - len(groups)) + groups, wanted, strict=False)
        fits = all(len(group) == len(shape) if shape[:1] == "0" else len(group) <= len(shape) for group, shape in pairs)
        if fits and len(groups) <= len(wanted) and len(digits) <= picture.places:
            size = int("0" + "".join(groups) + digits.ljust(picture.places, "0"))
            return -size if (text.count("-") + text.count(">")) % 2 else size
    raise evaluation.picture_mismatch(text, *call.options)


@function("to_number", constants=[1])
def to_number(rules: Rules, col: Expr, format: Expr) -> Expr:
    """The decimal in a text, by a picture of 0 or 9 (digits), `,` or G, `.` or D, `$`, and S, MI or PR (signs).

    > SELECT to_number('-$1,250.5', 'S$9,999.99'), to_number('<07>', '00PR')
    -1250.50 | -7
    """
    text = implicitly("to_number", col, STRING, rules)
    if (spelled := constant(format, "to_number", "format", str)) is None:
        return Literal(None, Decimal(10, 0))
    if (precision := (picture := _picture(spelled)).digits + picture.places) > MAX_PRECISION:
        raise evaluation.invalid_picture(spelled)
    return Call(read_number, (text,), Decimal(precision, picture.places), options=(spelled,))


@function("try_to_number", constants=[1])
def try_to_number(rules: Rules, col: Expr, format: Expr) -> Expr:
    """As `to_number`, but NULL for a text that does not fit.

    > SELECT try_to_number('1234', '999')
    NULL
    """
    return trying_call("to_number", rules, col, format)


@by_value("to_char")
def write_number(call: Call, unscaled: int) -> str:
    picture, scale, negative = _picture(*call.options), scale_of(call.args[0].type), unscaled < 0
    digits = str(abs(unscaled)).rjust(scale, "0")
    whole, fraction = digits[: len(digits) - scale].lstrip("0"), digits[len(digits) - scale :].rstrip("0")
    if len(whole) > picture.digits or len(fraction) > picture.places:
        whole, fraction = "#" * picture.digits, "#" * picture.places
    text, whole = "<" * (negative and picture.brackets), whole.rjust(picture.digits)

    def marked(text: str, mark: str) -> str:
        """A sign comes right after the digits, and takes the place of a point with none after it."""
        if mark == "$" or (mark == "MI" and not negative):
            return text + mark.replace("MI", " ")
        text = re.sub(r"\.(?= *$)", " ", text)
        kept = text.rstrip(" ")
        return kept + (">" if mark == "PR" else "-" if negative else "+") + text[len(kept) :]

    for mark in picture.leading:
        text = marked(text, mark)
    for at, group in enumerate(picture.groups):
        part, whole = whole[: len(group)], whole[len(group) :]
        text += ("," if text[-1].isdigit() else " ") if at else ""
        text += part.replace(" ", "0") if group[0] == "0" else part
    text = re.sub("([<+-])( +)", r"\2\1", text)
    if picture.point:
        text = re.sub(" $", "0", text) + "." + fraction.ljust(picture.places, "0")
    for mark in picture.trailing:
        text = marked(text, mark)
    if picture.brackets:
        text = marked(text, "PR") if negative else f"{text}  "
    return re.sub(r"\.(?= *$)", " ", text)


@function("to_char", "to_varchar", constants=[1])
def to_char(rules: Rules, col: Expr, format: Expr) -> Expr:
    """A number by a picture of `to_number`, a time by a datetime pattern, or bytes as 'hex', 'base64' or 'utf-8'.

    > SELECT to_char(-1250.5, '$9,999.99MI'), to_char(DATE '2024-02-29', 'd MMM'), to_char(X'6869', 'utf-8')
    $1,250.50- | 29 Feb | hi
    """
    if col.type in DATETIMES:
        return calling("date_format", rules, col, format)
    spelled = constant(format, "to_char", "format", str)
    if col.type == BINARY:
        if (name := (spelled or "").strip().lower()) not in ("hex", "base64", "utf-8"):
            raise evaluation.invalid_argument("to_char", "The format of bytes must be 'hex', 'base64' or 'utf-8'")
        return calling("decode", rules, col, Literal(name, STRING)) if name == "utf-8" else calling(name, rules, col)
    number = implicitly("to_char", col, exact_type(col.type), rules)
    if spelled is None:
        return Literal(None, STRING)
    _picture(spelled)
    return Call(write_number, (number,), STRING, options=(spelled,))
