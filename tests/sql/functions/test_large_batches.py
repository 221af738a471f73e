"""The paths that only a batch of thousands of rows takes, against plain Python."""

import base64
import datetime
import decimal
import random
import re
import zoneinfo

import pytest

from sqlrdd.builtins.datetimes.calendar import fields_of
from sqlrdd.builtins.regex.translation import regex_of
from sqlrdd.builtins.strings import urls
from sqlrdd.datatypes import BINARY, DATE, INT, LONG, STRING, TIMESTAMP, Decimal

RANDOM = random.Random(9)
ROWS = 9000
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def column(make):
    return [None if RANDOM.random() < 0.05 else make() for _ in range(ROWS)]


def texts(alphabet, longest):
    return column(lambda: "".join(RANDOM.choices(alphabet, k=RANDOM.randint(0, longest))))


def each(oracle, *columns):
    return [None if None in row else oracle(*row) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("upper", str.upper),
        ("lower", str.lower),
        ("initcap", lambda text: " ".join(map(str.capitalize, text.split(" ")))),
    ],
)
@pytest.mark.parametrize("alphabet", ["azAZ@[`{ ", "aZ éÉжЖÿŸßΣςİǅḁḀⅰ中😀\U00010400\U00010428"])
def test_case(name, oracle, alphabet, compute):
    values = texts(alphabet, 6)[:-50] + [text and text * 20 for text in texts(alphabet[:7], 6)[:50]]
    assert compute(name, (STRING, values)) == each(oracle, values)


@pytest.mark.parametrize("alphabet", ["abc", "a" * 60 + "é", "é中😀a"])
def test_characters_across_blocks(alphabet, compute):
    values, starts = texts(alphabet, 200), column(lambda: RANDOM.randint(1, 150))
    assert compute("length", (STRING, values)) == each(len, values)
    assert compute("reverse", (STRING, values)) == each(lambda text: text[::-1], values)
    expected = each(lambda text, start: text[start - 1 :][:64], values, starts)
    assert compute("substring", (STRING, values), (INT, starts), 64) == expected


def test_base64_in_lines(compute):
    values = column(lambda: RANDOM.randbytes(RANDOM.randint(0, 120)))
    expected = each(lambda data: base64.encodebytes(data).decode().rstrip().replace("\n", "\r\n"), values)
    assert compute("base64", (BINARY, values)) == expected


def test_fields_of_a_whole_cycle_of_days():
    for days in range(-75_000, 75_000):
        assert fields_of(days) == (EPOCH + datetime.timedelta(days)).timetuple()[:3]


def test_a_narrow_range_is_spelled_once(compute):
    days = column(lambda: RANDOM.randint(-120, 120))
    assert compute("string", (DATE, days)) == each(lambda day: str(EPOCH + datetime.timedelta(day))[:10], days)
    assert compute("string", (LONG, days)) == each(str, days)


@pytest.mark.parametrize("change", ["2024-03-10T07:00Z", "2024-11-03T06:00Z"])
def test_the_day_on_which_clocks_change(change, compute):
    middle, zone = int(datetime.datetime.fromisoformat(change).timestamp()) * 10**6, "America/New_York"
    times = [middle - 1, middle, *column(lambda: middle + RANDOM.randint(-(10**11), 10**11))]
    local = each(lambda time: datetime.datetime.fromtimestamp(time // 10**6, zoneinfo.ZoneInfo(zone)).hour, times)
    assert compute("hour", (TIMESTAMP, times), zone=zone) == local


@pytest.mark.parametrize("digits", [2, 4, 9, 15])
def test_decimal_division(digits, compute):
    left = column(lambda: RANDOM.randint(-(10**15) + 1, 10**15 - 1) // 10 ** RANDOM.randint(0, 14))
    right = column(lambda: RANDOM.choice([-1, 1]) * RANDOM.randint(1, 10**digits - 1))
    with decimal.localcontext(prec=80, rounding=decimal.ROUND_HALF_UP):
        expected = each(lambda a, b: int((decimal.Decimal(a) * 10 ** max(6, digits + 3) / b).quantize(1)), left, right)
    assert compute("/", (Decimal(15, 2), left), (Decimal(digits, 2), right)) == expected


@pytest.mark.parametrize(("precision", "scale"), [(5, 2), (18, 4), (38, 18)])
def test_double_to_decimal_rounds_the_printed_digits(precision, scale, spark):
    values = column(lambda: float(f"{RANDOM.randint(-(10**6), 10**6)}5e{RANDOM.randint(-9, 9)}"))
    cast = f"try_cast(x AS DECIMAL({precision}, {scale}))"
    rows = spark.createDataFrame(zip(values), "x double").selectExpr(cast, f"string({cast})").collect()

    def oracle(value):
        exact = decimal.Decimal(repr(value)).quantize(decimal.Decimal(1).scaleb(-scale), decimal.ROUND_HALF_UP) + 0
        return (exact, f"{exact:f}") if abs(exact) < 10 ** (precision - scale) else None

    with decimal.localcontext(prec=80):
        assert list(map(tuple, rows)) == [pair or (None, None) for pair in each(oracle, values)]


def test_the_grammar_of_urls_fits_an_automaton():
    assert regex_of(urls._URL).automaton and regex_of(urls._NAMES_A_SERVER).automaton


def test_a_column_of_a_few_patterns(compute):
    values, patterns = texts("ab é", 9), column(lambda: RANDOM.choice(["a+b", "ab", "é|^b", "(?<=a)b"]))
    expected = each(lambda text, pattern: re.sub(pattern, "-", text), values, patterns)
    assert compute("regexp_replace", (STRING, values), (STRING, patterns), "-") == expected
