"""Finding one string in another."""

from __future__ import annotations

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.comparison import is_null, test
from sqlrdd.builtins.operations import Site, emitted, on_vectors, reusing
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import TEXT, scalar
from sqlrdd.builtins.strings.cutting import as_count, nth_place, part_of, size_of
from sqlrdd.builtins.strings.sifting import each_holding, holding
from sqlrdd.builtins.texts import value_at
from sqlrdd.columns.nested import both
from sqlrdd.datatypes import BINARY, BOOLEAN, INT, STRING
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import validity
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.utf8 import count_characters
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Case, Expr, Literal


@scalar(TEXT, TEXT, returns=BOOLEAN)
@on_vectors()
def contains(call: Call, length: int, left: Vector, right: Vector) -> Vector:
    """Whether `right` occurs in `left`.

    > SELECT contains('warehouse', 'eh'), contains('a', 'A'), contains('a', '')
    true | false | true
    """
    valid = both(validity(left), validity(right))
    if isinstance(call.args[1], Literal) and length:
        return Vector(holding(left, value_at(right, 0, BINARY) or b""), valid)
    return Vector(each_holding(left, right), valid)


@scalar(TEXT, TEXT, returns=BOOLEAN)
@emitted()
def startswith(site: Site, str: Text, prefix: Text) -> Bool:
    """Whether `str` starts with `prefix`.

    > SELECT startswith('warehouse', 'ware'), startswith('a', 'ab')
    true | false
    """
    return str.has_at(site.code.word(0), prefix)


@scalar(TEXT, TEXT, returns=BOOLEAN)
@emitted()
def endswith(site: Site, str: Text, suffix: Text) -> Bool:
    """Whether `str` ends with `suffix`.

    > SELECT endswith('part.csv', '.csv'), endswith('b', 'ab')
    true | false
    """
    return str.has_at(str.length - suffix.length, suffix)


def _position(text: Text, offset: Word) -> Word:
    """In characters from 1; 0 for an offset past the end."""
    found = offset <= text.length
    return count_characters(text.part(text.code.word(0), found.choose(offset, text.code.word(0)))) + found.word


@emitted("locate")
def first_place(site: Site, needle: Text, text: Text, start: Int) -> Int:
    code = site.code
    position = code.variable((start > 0).word)
    with code.when((start > 0) & (needle.length > 0)):
        position.value = _position(text, text.find(needle, part_of(text, STRING, None, start - 1).length))
    return as_count(position.value)


@function("locate", "position")
def locate(rules: Rules, substr: Expr, str: Expr, pos: Expr | None = None) -> Expr:
    """Where `substr` first occurs in `str`, from `pos` on; 0 if nowhere.

    > SELECT locate('é', 'été'), locate('é', 'été', 2), position('x' IN 'abc')
    1 | 3 | 0
    """
    start = implicitly("locate", pos or Literal(1, INT), INT, rules)
    texts = [implicitly("locate", text, STRING, rules) for text in (substr, str)]

    def unless_null(value: Expr) -> Expr:
        return Case(((test(is_null, value), Literal(0, INT)),), Call(first_place, (*texts, value), INT))

    return reusing([start], unless_null) if start.nullable else Call(first_place, (*texts, start), INT)


@emitted("instr", fallible=True)
def counted_place(site: Site, text: Text, needle: Text, start: Int, occurrence: Int) -> Int:
    code = site.code
    site.fail_if(occurrence < 1, lambda: evaluation.invalid_argument("instr", "The occurrence must be positive"))
    position = code.variable((start != 0).word)
    with code.when((start != 0) & (needle.length > 0) & (occurrence > 0)):
        passed = part_of(text, STRING, None, (start > 0).choose(start - 1, size_of(text, STRING) + start + 1))
        position.value = _position(text, nth_place(text, needle, start > 0, passed.length, occurrence.word))
    return as_count(position.value)


@function("instr")
def instr(rules: Rules, str: Expr, substr: Expr, start: Expr | None = None, occurrence: Expr | None = None) -> Expr:
    """Where `substr` occurs in `str` for the first or the given time; 0 if nowhere. A negative `start` searches back.

    > SELECT instr('banana', 'an'), instr('banana', 'a', 1, 3), instr('banana', 'an', -1)
    2 | 6 | 4
    """
    if not start and not occurrence:
        return locate(rules, substr, str)
    texts = [implicitly("instr", text, STRING, rules) for text in (str, substr)]
    numbers = [implicitly("instr", number or Literal(1, INT), INT, rules) for number in (start, occurrence)]
    return Call(counted_place, (*texts, *numbers), INT)


@scalar(STRING, STRING, returns=INT)
@emitted()
def find_in_set(site: Site, str: Text, str_array: Text) -> Int:
    """Which item of a list with commas equals `str`; 0 if none.

    > SELECT find_in_set('b', 'ab,b,c'), find_in_set('a,b', 'a,b')
    2 | 0
    """
    code = site.code
    start, item, found = code.variable(code.word(0)), code.variable(code.word(1)), code.variable(code.word(0))
    with code.repeat() as stop_if:
        stop_if((start.value > str_array.length) | (found.value != 0))
        end = str_array.find(Text.constant(code, b","), start.value).least(str_array.length)
        found.value = (str_array.between(start.value, end) == str).choose(item.value, found.value)
        start.value, item.value = end + 1, item.value + 1
    return as_count(found.value)
