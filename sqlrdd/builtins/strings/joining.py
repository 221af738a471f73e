"""Building strings from others."""

from __future__ import annotations

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.collections.arrays import concat_arrays, reverse_array
from sqlrdd.builtins.operations import Site, emitted, reusing, written
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, scalar, text_type
from sqlrdd.builtins.strings.cutting import LONGEST, part_of, size_of
from sqlrdd.datatypes import BINARY, INT, LONG, STRING, Array
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.utf8 import each_character, is_ascii
from sqlrdd.kernels.vector import Nullable
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Call, Case, Expr, Literal
from sqlrdd.plan.lambdas import let
from sqlrdd.settings.functions import CONCAT_AS_STRING, ELT_AS_STRING

_MOST_JOINED = 16  # More are joined in parts, so that no kernel takes long to compile.


@written("concat")
def joined(site: Site, out: Writer, *texts: Text) -> None:
    for text in texts:
        out.text(text)


@function("concat", "||")
def concat(rules: Rules, *cols: Expr) -> Expr:
    """Strings, bytes or arrays, one after another; NULL if any is.

    > SELECT concat('a', 1, 'b'), 'a' || NULL
    a1b | NULL
    """
    if any(isinstance(col.type, Array) for col in cols):
        return concat_arrays(rules, *cols)
    type = BINARY if {col.type for col in cols} == {BINARY} and not CONCAT_AS_STRING.read(rules.conf) else STRING
    parts: list[Expr] = []
    for col in cols:
        inner = isinstance(col, Call) and col.operation is joined and len(parts) + len(col.args) < _MOST_JOINED
        parts += col.children if inner and col.type == type else [implicitly("concat", col, type, rules)]
    while len(parts) > _MOST_JOINED:
        parts = [Call(joined, tuple(parts[at : at + _MOST_JOINED]), type) for at in range(0, len(parts), _MOST_JOINED)]
    return Call(joined, tuple(parts), type)


@written("concat_ws", strict=False)
def separated(site: Site, out: Writer, separator: Nullable[Text], *texts: Nullable[Text]) -> None:
    """With the option, the result is NULL if all `texts` are."""
    code, [null_if_none] = site.code, site.call.options
    started = code.variable(code.truth(False))
    site.null_if(~separator.valid)
    for text in texts:
        with code.when(text.valid & separator.valid):
            with code.when(started.value):
                out.text(separator.value)
            out.text(text.value)
            started.value = code.truth(True)
    if null_if_none:
        site.null_if(~started.value)


@function("concat_ws")
def concat_ws(rules: Rules, sep: Expr, *cols: Expr) -> Expr:
    """Strings, and the elements of arrays, with `sep` between them. NULLs are left out.

    > SELECT concat_ws('-', 'a', NULL, 2)
    a-2
    """
    return reusing([implicitly("concat_ws", sep, STRING, rules)], lambda value: _separated(rules, value, cols))


def _separated(rules: Rules, sep: Expr, cols: tuple[Expr, ...]) -> Expr:
    def elements_joined(present: Expr) -> Expr:
        some = calling(">", rules, calling("array_size", rules, present), Literal(0, INT))
        return Case(((some, calling("array_join", rules, present, sep)),), Literal(None, STRING))

    def text_of(col: Expr) -> Expr:
        if not isinstance(col.type, Array):
            return implicitly("concat_ws", col, STRING, rules)
        return let(
            [calling("array_compact", rules, implicitly("concat_ws", col, Array(STRING), rules))], elements_joined
        )

    parts = list(map(text_of, cols))
    while len(parts) > _MOST_JOINED:
        starts = range(0, len(parts), _MOST_JOINED)
        parts = [Call(separated, (sep, *parts[at : at + _MOST_JOINED]), STRING, options=(True,)) for at in starts]
    return Call(separated, (sep, *parts), STRING, options=(False,))


@emitted("elt", fallible=True, nullable=True)
def within_choices(site: Site, number: Int) -> Int:
    [count] = site.call.options
    site.fail_if(number.outside(1, count), lambda: evaluation.no_such_choice(count))
    return number


@function("elt")
def elt(rules: Rules, n: Expr, first: Expr, *inputs: Expr) -> Expr:
    """The `n`th of the other arguments.

    > SELECT elt(2, 'low', 'high')
    high
    """
    choices = first, *inputs
    type = BINARY if {each.type for each in choices} == {BINARY} and not ELT_AS_STRING.read(rules.conf) else STRING
    number = Call(within_choices, (implicitly("elt", n, INT, rules),), INT, rules.mode, (len(choices),))
    typed = [implicitly("elt", choice, type, rules) for choice in choices]

    def chosen(value: Expr) -> Expr:
        branches = [(calling("=", rules, value, Literal(at, INT)), choice) for at, choice in enumerate(typed, 1)]
        return Case(tuple(branches), Literal(None, type))

    return reusing([number], chosen)


def _repeat(out: Writer, text: Text, times: Int) -> None:
    count = times.clamped(0, LONGEST).word
    out.code.fail_if(count * text.length > LONGEST, evaluation.text_too_long)
    with out.code.when(text.length > 0), out.code.loop(count):
        out.text(text)


@scalar(STRING, INT, returns=STRING)
@written()
def repeat(site: Site, out: Writer, col: Text, n: Int) -> None:
    """`col` written `n` times over.

    > SELECT repeat('ab', 3), length(repeat('ab', -1))
    ababab | 0
    """
    _repeat(out, col, n)


@function("space")
def space(rules: Rules, n: Expr) -> Expr:
    """`n` spaces.

    > SELECT 'a' || space(3) || 'b'
    a   b
    """
    return calling("repeat", rules, Literal(" ", STRING), n)


@written("pad")
def padded(site: Site, out: Writer, text: Text, size: Int, pad: Text) -> None:
    type, [on_left] = site.call.type, site.call.options
    kept, lacking = part_of(text, type, None, size), size - size_of(text, type)
    if not on_left:
        out.text(kept)
    with site.code.when((lacking > 0) & ((pad_size := size_of(pad, type)) > 0)):
        times, rest = lacking.divide(pad_size)
        _repeat(out, pad, times)
        out.text(part_of(pad, type, None, rest))
    if on_left:
        out.text(kept)


def _pad(name: str, rules: Rules, col: Expr, size: Expr, pad: Expr | None) -> Expr:
    type = BINARY if col.type == BINARY == (pad or col).type else STRING
    typed = zip((col, size, pad or Literal(b"\0" if type == BINARY else " ", type)), (type, INT, type), strict=True)
    operands = tuple(implicitly(name, arg, wanted, rules) for arg, wanted in typed)
    return Call(padded, operands, type, options=(name == "lpad",))


@function("lpad")
def lpad(rules: Rules, col: Expr, len: Expr, pad: Expr | None = None) -> Expr:
    """`col` cut to `len` characters, or filled up to them on the left: by default with spaces, or zero bytes.

    > SELECT lpad(7, 3, '0'), lpad('abc', 2), lpad('a', 4, '<>')
    007 | ab | <><a
    """
    return _pad("lpad", rules, col, len, pad)


@function("rpad")
def rpad(rules: Rules, col: Expr, len: Expr, pad: Expr | None = None) -> Expr:
    """As `lpad`, but filled up on the right.

    > SELECT rpad('a', 4, '.'), rpad(X'AB', 2)
    a... | AB00
    """
    return _pad("rpad", rules, col, len, pad)


@scalar(STRING, STRING, STRING, returns=STRING)
@written()
def replace(site: Site, out: Writer, src: Text, search: Text, replace: Text = "") -> None:  # type: ignore[assignment]
    """`src` with `replace`, or with nothing, in place of each `search`.

    > SELECT replace('a--b--c', '--', '/'), replace('1,000', ',')
    a/b/c | 1000
    """
    code = site.code
    start = code.variable(code.word(0))
    with code.when(search.length > 0), code.repeat() as stop_if:
        stop_if((found := src.find(search, start.value)) > src.length)
        out.text(src.between(start.value, found))
        out.text(replace)
        start.value = found + search.length
    out.text(src.after(start.value))


@written("reverse")
def backwards(site: Site, out: Writer, text: Text) -> None:
    code = site.code
    by_byte = code.truth(True) if site.call.type == BINARY else is_ascii(text)
    with out.room(text.length) as room:
        with code.when(by_byte), code.loop(text.length) as at:
            room[at] = text[text.length - at - 1]
        with code.when(~by_byte), each_character(text) as character, code.loop(character.length) as at:
            room[text.start + text.length - character.start - character.length + at] = character[at]


@function("reverse")
def reverse(rules: Rules, col: Expr) -> Expr:
    """A string or an array, backwards.

    > SELECT reverse('naïve')
    evïan
    """
    if isinstance(col.type, Array):
        return reverse_array(col)
    type = text_type([col])
    return Call(backwards, (implicitly("reverse", col, type, rules),), type)


@scalar(LONG, returns=STRING, aliases="char")
@written()
def chr(site: Site, out: Writer, n: Int) -> None:
    """The Latin-1 character numbered `n % 256`; empty if `n` is negative.

    > SELECT chr(97), chr(233), chr(256 + 97)
    a | é | a
    """
    point = n.word & 0xFF
    with site.code.when(n >= 0):
        with site.code.when(point >= 0x80):
            out.byte(point >> 6 | 0xC0)
        out.byte((point >= 0x80).choose(point & 0xBF, point))


@function("quote")
def quote(rules: Rules, col: Expr) -> Expr:
    r"""`col` in single quotes, with a backslash before each one inside.

    > SELECT quote("o'clock")
    'o\'clock'
    """
    mark = Literal("'", STRING)
    return concat(rules, mark, calling("replace", rules, col, mark, Literal("\\'", STRING)), mark)
