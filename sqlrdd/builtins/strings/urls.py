"""URLs, as Java reads them: by RFC 2396."""

from __future__ import annotations

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.operations import Site, by_value, written
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, scalar, setting, trying_call
from sqlrdd.builtins.strings.encodings import digit_value
from sqlrdd.datatypes import INT, STRING
from sqlrdd.errors import evaluation
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Call, Case, Expr, Literal
from sqlrdd.plan.lambdas import let


def _one_of(marks: str) -> str:
    visible = r"\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff\u3001-\x{10ffff}"
    return rf"(?:[\w!~*'().;&=+$,\-{marks}{visible}]|%\p{{XDigit}}{{2}})"


_SCHEME, _ANY = r"[a-zA-Z][a-zA-Z0-9+.-]*:", _one_of(r":@/?\[\]")
_BYTE, _LABEL = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)", r"(?:[a-zA-Z0-9-]*\p{Alnum})?"
_IPV6, _USER = r"\[[\p{XDigit}.]*:[\p{XDigit}:.]*(?:%\w+)?\]", f"(?:{_one_of(':')}*@)?"
_HOST = rf"(?:{_BYTE}(?:\.{_BYTE}){{3}}|(?:(?:\p{{Alnum}}{_LABEL}\.)+\p{{Alpha}}|\p{{Alnum}}){_LABEL}\.?|{_IPV6})"
_PATH = rf"(?:/{_one_of(':@/')}*)?"
_AUTHORITY = rf"(?:{_one_of(':@')}+|{_USER}{_IPV6}(?::\d*)?)"
_ROOTED = rf"/(?:/(?:{_AUTHORITY}{_PATH}|/{_one_of(':@/')}*|\?{_ANY}*)|{_one_of(':@')}+{_PATH})?"
_HIERARCHY = rf"(?:(?:{_SCHEME})?{_ROOTED}|(?:{_one_of('@')}+{_PATH})?)(?:\?{_ANY}*)?"
_OPAQUE = _one_of(r":@?\[\]") + f"{_ANY}*"
_URL = rf"^(?:{_HIERARCHY}|{_SCHEME}{_OPAQUE})(?:#{_ANY}*)?\z"
_NAMES_A_SERVER = rf"^(?:{_SCHEME})?//{_USER}{_HOST}(?::\d{{0,9}})?(?:[/?#]|\z)"
_PARTS = "PROTOCOL", "AUTHORITY", "USERINFO", "HOST", "PATH", "QUERY", "FILE", "REF"


@written("parse_url", nullable=True)
def url_part(site: Site, out: Writer, url: Text) -> None:
    """For a URL that is known to be well formed."""
    code, zero = site.code, site.code.word(0)

    def first(marks: str, start: Word, end: Word) -> Word:
        at = code.variable(start)
        with code.repeat() as stop_if:
            stop_if(at.value >= end)
            stop_if(url[at.value].among(marks))
            at.value += 1
        return at.value

    def has(mark: str, at: Word) -> Bool:
        return url.byte_or_zero(at) == ord(mark)

    fragment = first("#", zero, url.length)
    has_scheme = has(":", colon := first(":/?", zero, fragment))
    rest = has_scheme.choose(colon + 1, zero)
    has_path, has_authority = ~has_scheme | has("/", rest), has("/", rest) & has("/", rest + 1)
    path = has_authority.choose(first("/?", rest + 2, fragment), rest)
    query = first("?", path, fragment)
    has_user = (user_end := first("@", rest + 2, path)) < path
    host = has_user.choose(user_end + 1, rest + 2)
    present, start, end = {
        "PROTOCOL": lambda: (has_scheme, zero, colon),
        "AUTHORITY": lambda: (has_authority & (path > rest + 2), rest + 2, path),
        "USERINFO": lambda: (has_user, rest + 2, user_end),
        "HOST": lambda: (
            has_authority,
            host,
            has("[", host).choose(first("]", host, path) + 1, first(":", host, path)),
        ),
        "PATH": lambda: (has_path, path, query),
        "QUERY": lambda: (has_path & (query < fragment), query + 1, fragment),
        "FILE": lambda: (has_path, path, fragment),
        "REF": lambda: (fragment < url.length, fragment + 1, url.length),
    }[site.call.options[0]]()
    site.null_if(~present)
    with code.when(present):
        out.text(url.between(start, end.least(url.length)))


@by_value("parse_url", fallible=True, nullable=True)
def refused(call: Call, url: str) -> None:
    raise evaluation.invalid_url(url.encode(errors="replace").decode())


@function("parse_url", settings=[1])
def parse_url(rules: Rules, url: Expr, partToExtract: Expr, key: Expr | None = None) -> Expr:
    """A URL's PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, QUERY, FILE or REF; with `key`, one value of its QUERY.

    > SELECT parse_url('https://me@example.org:8080/a?x=1&y=2#top', 'HOST'), parse_url('/a?x=1&y=2', 'QUERY', 'y')
    example.org | 2
    """
    part, nothing = setting(partToExtract), Literal(None, STRING)

    def if_matching(text: Expr, pattern: Expr, then: Expr, otherwise: Expr = nothing) -> Expr:
        return Case(((calling("rlike", rules, text, pattern), then),), otherwise)

    def value_in(query: Expr) -> Expr:
        assert key
        pattern = calling("concat", rules, Literal("(&|^)", STRING), key, Literal("=([^&]*)", STRING))
        return if_matching(query, pattern, calling("regexp_extract", rules, query, pattern, Literal(2, INT)))

    def extracted(text: Expr) -> Expr:
        found: Expr = Call(url_part, (text,), STRING, options=(part,)) if part in _PARTS else nothing
        if part in ("HOST", "USERINFO"):
            found = if_matching(text, Literal(_NAMES_A_SERVER, STRING), found)
        failure = Call(refused, (text,), STRING, rules.mode)
        return if_matching(text, Literal(_URL, STRING), let([found], value_in) if key else found, failure)

    url = implicitly("parse_url", url, STRING, rules)
    return nothing if part is None or (key and part != "QUERY") else let([url], extracted)


@function("try_parse_url", constants=[1])
def try_parse_url(rules: Rules, url: Expr, partToExtract: Expr, key: Expr | None = None) -> Expr:
    """As `parse_url`, but NULL for a malformed URL.

    > SELECT try_parse_url('https://example.org/a b', 'HOST')
    NULL
    """
    return trying_call("parse_url", rules, url, partToExtract, key)


@scalar(STRING, returns=STRING)
@written()
def url_encode(site: Site, out: Writer, str: Text) -> None:
    """A string as an HTML form sends it.

    > SELECT url_encode('a b&c=é')
    a+b%26c%3D%C3%A9
    """
    code = site.code
    with code.loop(str.length) as offset:
        stays = (digit_value(byte := str[offset]) < 36) | byte.among(".-*_ ")
        out.byte(stays.choose((byte == ord(" ")).choose(code.word(ord("+")), byte), code.word(ord("%"))))
        with code.when(~stays):
            out.hex_byte(byte)


@written("url_decode", fallible=True)
def unescaped(site: Site, out: Writer, text: Text) -> None:
    code = site.code
    at, seen = code.variable(code.word(0)), code.variable(code.word(0))
    with code.repeat() as stop_if:
        stop_if(at.value >= text.length)
        byte = code.variable((text[at.value] == ord("+")).choose(code.word(ord(" ")), text[at.value]))
        with code.when(byte.value == ord("%")):
            high, low = (digit_value(text.byte_or_zero(at.value + ahead)) for ahead in (1, 2))
            byte.value, seen.value, at.value = high << 4 | low, seen.value | high | low, at.value + 2
        out.byte(byte.value)
        at.value += 1
    site.fail_if(seen.value > 15, evaluation.malformed_escape)


@function("url_decode")
def url_decode(rules: Rules, str: Expr) -> Expr:
    """What `url_encode` was given.

    > SELECT url_decode('a+b%26c%3D%C3%A9')
    a b&c=é
    """
    return calling("make_valid_utf8", rules, Call(unescaped, (implicitly("url_decode", str, STRING, rules),), STRING))


@function("try_url_decode")
def try_url_decode(rules: Rules, str: Expr) -> Expr:
    """As `url_decode`, but NULL for a malformed text.

    > SELECT try_url_decode('100%')
    NULL
    """
    return trying_call("url_decode", rules, str)
