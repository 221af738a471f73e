"""Bytes and numbers spelled in other bases, and text in other character sets."""

from __future__ import annotations

import base64 as standard
import string
from collections.abc import Callable

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.conditional import case_when
from sqlrdd.builtins.operations import Site, by_value, emitted, reusing, written
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant, scalar, trying_call
from sqlrdd.datatypes import BINARY, BOOLEAN, INT, LONG, STRING, Numeric
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import BYTES, Buffer, Text
from sqlrdd.kernels.scanner import Scanner
from sqlrdd.kernels.utf8 import is_valid
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Call, Case, Expr, Literal, Mode
from sqlrdd.plan.lambdas import let
from sqlrdd.settings.functions import ANY_CHARSET, BASE64_IN_LINES, REPLACE_MALFORMED

_BASE64 = (string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/").encode()
_BYTES_PER_LINE = 57  # Of base 64, as in MIME.
_CHARSETS = {name: name for name in ("us-ascii", "iso-8859-1", "utf-8", "utf-16be", "utf-16le", "utf-16")}
_CHARSETS["utf-32"] = "utf-32-be"
_NO_DIGIT = 0xFF


def digit_value(byte: Word) -> Word:
    """In any base up to 36; too large for all if it is no digit."""
    letter = (byte | 0x20).within("a", "z").choose((byte | 0x20) - (ord("a") - 10), byte.code.word(_NO_DIGIT))
    return byte.within("0", "9").choose(byte - ord("0"), letter)


def write_unsigned(out: Writer, number: Word, base: Word, lower_case: bool = False) -> None:
    code = out.code
    digits, count, rest = Buffer.scratch(code, BYTES, 64), code.variable(code.word(0)), code.variable(number)
    with code.repeat() as stop_if:
        rest.value, digits[count.value] = rest.value.divide(base)
        count.value += 1
        stop_if(rest.value == 0)
    with code.loop(count.value) as place:
        out.digit(digits.word(count.value - place - 1), lower_case)


@scalar(LONG, returns=STRING)
@written()
def bin(site: Site, out: Writer, col: Int) -> None:
    """A BIGINT in base 2.

    > SELECT bin(10), length(bin(-1))
    1010 | 64
    """
    write_unsigned(out, col.word, site.code.word(2))


@written("hex")
def in_hex(site: Site, out: Writer, value: Int | Text) -> None:
    if isinstance(value, Int):
        write_unsigned(out, value.word, site.code.word(16))
    else:
        out.hex_text(value)


@function("hex")
def hex(rules: Rules, col: Expr) -> Expr:
    """A BIGINT, or the bytes of a string, in base 16.

    > SELECT hex(255), hex('é')
    FF | C3A9
    """
    type = LONG if isinstance(col.type, Numeric) else BINARY if col.type == BINARY else STRING
    return Call(in_hex, (implicitly("hex", col, type, rules),), STRING)


@written("unhex", fallible=True, nullable=True)
def from_hex(site: Site, out: Writer, text: Text) -> None:
    code, odd = site.code, text.length & 1
    seen = code.variable(code.word(0))
    with code.loop(text.length + 1 >> 1) as pair:
        low = digit_value(text[(pair << 1) + 1 - odd])
        high = (pair < odd).choose(code.word(0), digit_value(text.byte_or_zero((pair << 1) - odd)))
        seen.value |= low | high
        out.byte(high << 4 | low)
    site.fail_if(seen.value > 15, lambda: evaluation.malformed_bytes("hex"))


@function("unhex")
def unhex(rules: Rules, col: Expr) -> Expr:
    """The bytes that hexadecimal digits stand for; NULL if there is anything else.

    > SELECT string(unhex('c3A9')), unhex('F00'), unhex('0x1')
    é | 0F00 | NULL
    """
    return Call(from_hex, (implicitly("unhex", col, STRING, rules),), BINARY, Mode.TRY)


@scalar(STRING, INT, INT, returns=STRING)
@written(fallible=True, nullable=True)
def conv(site: Site, out: Writer, col: Text, fromBase: Int, toBase: Int) -> None:
    """A 64-bit number in another base, from 2 to 36. It is unsigned unless `toBase` is negative.

    > SELECT conv('ff', 16, 2), conv(-1, 10, 16), conv(-255, 10, -16)
    11111111 | FFFFFFFFFFFFFFFF | -FF
    """
    code, scanner, most = site.code, Scanner(col), site.code.word(-1)
    scanner.skip(" ")
    site.null_if(scanner.at_end | fromBase.outside(2, 36) | abs(toBase).outside(2, 36))
    negative, base = scanner.accept("-"), fromBase.clamped(2, 36).word
    number = code.variable(code.word(0))
    with code.repeat() as stop_if:
        stop_if((digit := digit_value(scanner.peek())) >= base)
        scanner.require(number.value <= (most - digit).divide(base)[0])
        number.value = scanner.fine.value.choose(number.value * base + digit, most)
        scanner.offset.value += 1
    if site.checks:
        site.fail_if(~scanner.fine.value, lambda: evaluation.arithmetic_overflow("64 bits"))
    large, opposite, signed = number.value >= 2**63, code.word(0) - number.value, toBase < 0
    with code.when(signed & (negative | large)):
        out.literal("-")
    unsigned = negative.choose(large.choose(most, opposite), number.value)
    write_unsigned(out, signed.choose(large.choose(opposite, number.value), unsigned), abs(toBase).clamped(2, 36).word)


@written("base64")
def in_base64(site: Site, out: Writer, col: Text) -> None:
    code, digits = site.code, Buffer.constant(site.code, _BASE64)
    start, most = code.variable(code.word(0)), code.word(_BYTES_PER_LINE) if site.call.options[0] else col.length
    with code.repeat() as stop_if:
        line = col.part(start.value, (col.length - start.value).least(most))
        groups, rest = (line.length + 2).divide(code.word(3))
        with out.room(groups << 2) as room:
            with code.loop(groups) as group:
                at, four = group * 3, room.part(group << 2, code.word(4))
                bits = line[at] << 16 | line.byte_or_zero(at + 1) << 8 | line.byte_or_zero(at + 2)
                for place in range(4):
                    four[place] = digits[bits >> 18 - 6 * place & 63]
            with code.loop(code.word(2) - rest) as padding:
                room[room.length - padding - 1] = ord("=")
        start.value += line.length
        stop_if(start.value >= col.length)
        out.literal("\r\n")


@function("base64")
def base64(rules: Rules, col: Expr) -> Expr:
    """Bytes in base 64, in lines of 76 characters.

    > SELECT base64('sqlrdd!')
    c3FscmRkIQ==
    """
    return Call(
        in_base64, (implicitly("base64", col, BINARY, rules),), STRING, options=(BASE64_IN_LINES.read(rules.conf),)
    )


@written("unbase64", fallible=True)
def from_base64(site: Site, out: Writer, text: Text) -> None:
    """Other characters are skipped. With the option, only white space is."""
    code, [strict] = site.code, site.call.options
    values = Buffer.constant(code, bytes(_BASE64.find(byte) % 256 for byte in range(256)))
    bits, count, padding = (code.variable(code.word(0)) for _ in range(3))
    fine = code.variable(code.truth(True))
    with code.loop(text.length) as offset:
        value, pads = values.word(byte := text[offset]), byte == ord("=")
        fine.value &= (
            ~pads | (padding.value != 1) | (count.value & 3 != 2) | (text.byte_or_zero(offset - 1) == ord("="))
        )
        padding.value += pads.word
        with code.when(value != _NO_DIGIT):
            fine.value &= padding.value == 0
            bits.value, place = bits.value << 6 | value, count.value & 3
            count.value += 1
            with code.when(place != 0):
                out.byte(bits.value >> code.word(6) - (place << 1))
        if strict:
            fine.value &= (
                (value != _NO_DIGIT) | pads | (byte.within(9, 13) | byte.within(28, 32)) & (padding.value == 0)
            )
    left = count.value & 3
    padded = (left != 0) & ((left + padding.value == 4) if strict else (left + padding.value >= 4))
    site.fail_if(
        ~(fine.value & (left != 1) & ((padding.value == 0) | padded)), lambda: evaluation.malformed_bytes("base64")
    )


@function("unbase64")
def unbase64(rules: Rules, col: Expr) -> Expr:
    """The bytes that a text in base 64 stands for.

    > SELECT string(unbase64('c3FscmRkIQ=='))
    sqlrdd!
    """
    return Call(from_base64, (implicitly("unbase64", col, STRING, rules),), BINARY, options=(False,))


@scalar(BINARY, returns=STRING)
@by_value()
def to_base32(call: Call, col: bytes) -> str:
    """Bytes in base 32.

    > SELECT to_base32('sql')
    ONYWY===
    """
    return standard.b32encode(col).decode()


@scalar(STRING, returns=BINARY, always_raises=True)
@by_value(fallible=True)
def from_base32(call: Call, col: str) -> bytes:
    """The bytes that a text in base 32 stands for.

    > SELECT string(from_base32('ONYWY==='))
    sql
    """
    digits = "".join(each for each in col if each.isascii() and each.isalnum() and each not in "0189").upper()
    number = int("".join(f"{(string.ascii_uppercase + '234567').index(each):05b}" for each in digits) or "0", 2)
    size, spare = divmod(5 * len(digits), 8)
    return (number >> spare).to_bytes(size)


@function("to_binary", constants=[1])
def to_binary(rules: Rules, col: Expr, format: Expr | None = None) -> Expr:
    """The bytes that a text stands for, in the format 'hex' (the default), 'base64' or 'utf-8'.

    > SELECT to_binary('6869'), to_binary('aGk=', 'base64'), to_binary('hi', 'utf-8')
    6869 | 6869 | 6869
    """
    text = implicitly("to_binary", col, STRING, rules)
    match (name := constant(format, "to_binary", "format", str) if format else "hex") and name.lower():
        case None:
            return Literal(None, BINARY)
        case "hex":
            return Call(from_hex, (text,), BINARY)
        case "base64":
            return Call(from_base64, (text,), BINARY, options=(True,))
        case "utf-8" | "utf8":
            return cast(text, BINARY, rules)
    reason = "The format must be 'hex', 'base64' or 'utf-8'"
    raise evaluation.invalid_constant("to_binary", reason, "DATATYPE_MISMATCH.INVALID_ARG_VALUE")


@function("try_to_binary", constants=[1])
def try_to_binary(rules: Rules, col: Expr, format: Expr | None = None) -> Expr:
    """As `to_binary`, but NULL for a malformed text or an unknown format.

    > SELECT try_to_binary('xyz'), try_to_binary('1', 'octal')
    NULL | NULL
    """
    if format and str(constant(format, "try_to_binary", "format", object)).lower() not in (
        "hex",
        "base64",
        "utf-8",
        "utf8",
    ):
        return Literal(None, BINARY)
    return trying_call("to_binary", rules, col, format)


@by_value("encode", fallible=True)
def recoded(call: Call, value: str | bytes, charset: str) -> str | bytes:
    any_charset, errors = call.options
    if not (codec := _CHARSETS.get(charset.lower(), charset if any_charset else None)):
        raise evaluation.unknown_charset(charset, _CHARSETS)
    try:
        if isinstance(value, bytes):
            unmarked = codec == "utf-16" and value[:2] not in (b"\xfe\xff", b"\xff\xfe")
            return value.decode("utf-16be" if unmarked else codec, errors)
        return ("\ufeff" * bool(value) + value).encode("utf-16be") if codec == "utf-16" else value.encode(codec, errors)
    except UnicodeError:
        raise evaluation.malformed_characters(charset) from None
    except LookupError:
        raise evaluation.unknown_charset(charset, _CHARSETS) from None


def _recoding(value: Expr, charset: Expr, rules: Rules) -> Expr:
    options = ANY_CHARSET.read(rules.conf), "replace" if REPLACE_MALFORMED.read(rules.conf) else "strict"
    return Call(recoded, (value, charset), STRING if value.type == BINARY else BINARY, options=options)


@function("encode", constants=[1])
def encode(rules: Rules, col: Expr, charset: Expr) -> Expr:
    """A string as bytes in US-ASCII, ISO-8859-1, UTF-8, UTF-16BE, UTF-16LE, UTF-16 or UTF-32.

    > SELECT encode('é', 'iso-8859-1'), encode('é', 'utf-16')
    E9 | FEFF00E9
    """
    text, charset = (implicitly("encode", arg, STRING, rules) for arg in (col, charset))
    text = make_valid_utf8(rules, text)
    return cast(text, BINARY, rules) if _is_utf8(charset) else _recoding(text, charset, rules)


def _is_utf8(charset: Expr) -> bool:
    return isinstance(charset, Literal) and str(charset.value).lower() == "utf-8"


@function("decode", constants=[1])
def decode(rules: Rules, col: Expr, charset: Expr, *more: Expr) -> Expr:
    """Bytes in a character set as a string. Or `decode(x, search, result, ... [, default])`: the first equal's result.

    > SELECT decode(X'E9', 'iso-8859-1'), decode(NULL, 1, 'one', NULL, 'unknown', 'many')
    é | unknown
    """
    if more:
        choices = [charset, *more]
        default = choices.pop() if len(choices) % 2 else Literal(None, STRING)

        def chosen(value: Expr) -> Expr:
            tests = [calling("<=>", rules, value, search) for search in choices[::2]]
            return case_when(rules, list(zip(tests, choices[1::2], strict=True)), default)

        return reusing([col], chosen)
    operands = implicitly("decode", col, BINARY, rules), implicitly("decode", charset, STRING, rules)
    if _is_utf8(charset):
        return _unless_valid(
            cast(operands[0], STRING, rules), lambda text: _recoding(cast(text, BINARY, rules), charset, rules)
        )
    return _recoding(*operands, rules)


@scalar(STRING, returns=BOOLEAN)
@emitted()
def is_valid_utf8(site: Site, str: Text) -> Bool:
    """Whether the bytes of a string are UTF-8.

    > SELECT is_valid_utf8('é'), is_valid_utf8(X'E9')
    true | false
    """
    return is_valid(str)


def _unless_valid(text: Expr, otherwise: Callable[[Expr], Expr]) -> Expr:
    return let([text], lambda value: Case(((Call(is_valid_utf8, (value,), BOOLEAN), value),), otherwise(value)))


@by_value("make_valid_utf8", fallible=True)
def repaired(call: Call, text: str) -> str:
    if call.options:
        raise evaluation.invalid_utf8()
    return text.encode(errors="surrogateescape").decode(errors="replace")


@function("make_valid_utf8")
def make_valid_utf8(rules: Rules, str: Expr) -> Expr:
    """The string with U+FFFD in place of bytes that are not UTF-8.

    > SELECT hex(make_valid_utf8(X'61E9'))
    61EFBFBD
    """
    return _unless_valid(
        implicitly("make_valid_utf8", str, STRING, rules), lambda text: Call(repaired, (text,), STRING)
    )


@function("validate_utf8")
def validate_utf8(rules: Rules, str: Expr) -> Expr:
    """The string itself; an error if its bytes are not UTF-8.

    > SELECT validate_utf8(X'C3A9')
    é
    """
    text = implicitly("validate_utf8", str, STRING, rules)
    return _unless_valid(text, lambda value: Call(repaired, (value,), STRING, options=("refuse",)))


@function("try_validate_utf8")
def try_validate_utf8(rules: Rules, str: Expr) -> Expr:
    """The string itself; NULL if its bytes are not UTF-8.

    > SELECT try_validate_utf8(X'E9')
    NULL
    """
    return _unless_valid(implicitly("try_validate_utf8", str, STRING, rules), lambda text: Literal(None, STRING))
