"""Rounding, formats and the kernels of casts, against Python's libraries and the definitions for one value."""

import decimal
import math
import random
import struct
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sqlrdd import datatypes as types
from sqlrdd.builtins.text.numbers import narrowed
from sqlrdd.builtins.text.values import read_value, write_value
from sqlrdd.builtins.text_casts import read_texts, write_texts
from sqlrdd.columns.python import from_python, to_python
from sqlrdd.datatypes import DATE, DOUBLE, FLOAT, STRING, TIMESTAMP, TIMESTAMP_NTZ, Decimal

RANDOM = random.Random(7)
ZONE = "America/New_York"
EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
WIDE = decimal.Context(prec=1000)

ANY_DOUBLES = [*struct.unpack("1000d", RANDOM.randbytes(8000)), 0.0, -0.0, 5e-324, math.inf, 1e7, 1e-3, 9999999.0]
NEAR_TIES = [
    RANDOM.randint(-(10**digits), 10**digits) * 5 / 10**places
    for digits in range(18)
    for places in range(8)
    for _ in range(9)
]
DOUBLES = [number for number in ANY_DOUBLES + NEAR_TIES if math.isfinite(number)]
INSTANTS = [RANDOM.randint(-(2 * 10**9), 4 * 10**9) * 10**6 + RANDOM.choice([0, 120000, 999999]) for _ in range(3000)]


def printed_to_places(number, places, way):
    return decimal.Decimal(repr(number)).quantize(decimal.Decimal(1).scaleb(-places), way, WIDE)


@pytest.mark.parametrize("places", [-30, -2, 0, 1, 2, 6, 25])
def test_rounding_doubles(places, compute):
    for name, way in ("round", decimal.ROUND_HALF_UP), ("bround", decimal.ROUND_HALF_EVEN):
        assert compute(name, (DOUBLE, DOUBLES), places) == [float(printed_to_places(x, places, way)) for x in DOUBLES]


def test_number_formats(compute):
    expected = [f"{printed_to_places(number, 2, decimal.ROUND_HALF_UP):,f}" for number in DOUBLES]
    assert compute("format_string", "%,.2f", (DOUBLE, DOUBLES)) == expected
    moderate = [number for number in NEAR_TIES if abs(number) < 1e12]
    assert compute("format_number", (DOUBLE, moderate), 2) == [f"{number:,.2f}" for number in moderate]


def test_doubles_become_decimals_by_their_printed_digits(compute):
    small = [number for number in DOUBLES if abs(number) < 1e9]
    assert compute("decimal", (DOUBLE, small)) == [int(printed_to_places(x, 0, decimal.ROUND_HALF_UP)) for x in small]


@pytest.mark.parametrize(
    ("type", "values"),
    [
        (DOUBLE, ANY_DOUBLES + NEAR_TIES),
        (FLOAT, [narrowed(number) for number in ANY_DOUBLES + NEAR_TIES]),
        (Decimal(38, 10), [RANDOM.randint(-(10**digits), 10**digits) for digits in range(38) for _ in range(9)]),
        (DATE, [RANDOM.randint(-(2**bits), 2**bits - 1) for bits in range(32) for _ in range(20)]),
        (TIMESTAMP, INSTANTS),
        (TIMESTAMP_NTZ, [RANDOM.randint(-(2**63), 2**63 - 1) for _ in range(300)]),
    ],
    ids=lambda part: "" if isinstance(part, list) else str(part),
)
def test_kernels_write_what_casts_define(type, values):
    written = to_python(write_texts(from_python([*values, None], type), type, ZONE), STRING)
    assert written == [*[write_value(value, type, ZONE) for value in values], None]


def damaged(text, alphabet):
    at = RANDOM.randint(0, len(text))
    return text[:at] + RANDOM.choice(["", *alphabet]) + text[at + RANDOM.randint(0, 1) :]


NUMERALS = [repr(number) for number in NEAR_TIES] + [
    str(sign * 2**bits + step) for bits in range(66) for sign in (1, -1) for step in (-1, 0)
]
NUMERALS += [damaged(text, " +-.e0d\tx") for text in NUMERALS] + [
    "",
    ".",
    "-",
    "1e999",
    "0e999",
    "1e-999",
    "NaN",
    "0" * 99,
]
TIMES = [
    write_value(instant, TIMESTAMP, "UTC")[: RANDOM.choice([10, 16, 19, 26])] + RANDOM.choice(["", "", "Z", "-03:30"])
    for instant in INSTANTS
]
TIMES += [damaged(text, " T-+:.0369") for text in TIMES]


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize(
    "type",
    [types.BYTE, types.LONG, Decimal(7, 2), Decimal(38, 20), FLOAT, DOUBLE, DATE, TIMESTAMP, TIMESTAMP_NTZ],
    ids=str,
)
def test_kernels_read_what_casts_define(type, legacy):
    def defined(text):
        value = read_value(text, type, ZONE, legacy)
        return value if value is None or not type.bounds or type.bounds[0] <= value <= type.bounds[1] else None

    texts = TIMES if type in types.DATETIMES else NUMERALS
    found = to_python(read_texts(from_python(texts, STRING), type, ZONE, legacy), type)
    assert [text for text, value in zip(texts, found, strict=True) if repr(value) != repr(defined(text))] == []


def test_patterns_against_strftime(compute):
    moments = [(EPOCH + instant * MICROSECOND).astimezone(ZoneInfo(ZONE)) for instant in INSTANTS]
    pattern = "yyyyMMdd DDD MMM MMMM hh a HH:mm:ss.SSSSSS xx"
    written = compute("date_format", (TIMESTAMP, INSTANTS), pattern, zone=ZONE)
    assert written == [moment.strftime("%Y%m%d %j %b %B %I %p %H:%M:%S.%f %z") for moment in moments]
    assert compute("to_timestamp", (STRING, written), pattern, zone="Asia/Tokyo") == INSTANTS
    assert compute("weekofyear", (TIMESTAMP, INSTANTS), zone=ZONE) == [moment.isocalendar().week for moment in moments]


def test_a_column_of_zones(compute):
    zones = RANDOM.choices(["Europe/Paris", "Australia/Lord_Howe", ZONE, None], k=len(INSTANTS))

    def moved(instant, zone):
        return zone and instant + (EPOCH + instant * MICROSECOND).astimezone(ZoneInfo(zone)).utcoffset() // MICROSECOND

    assert compute("from_utc_timestamp", (TIMESTAMP, INSTANTS), (STRING, zones)) == list(map(moved, INSTANTS, zones))


def test_a_seeded_stream_goes_on_from_batch_to_batch(spark):
    drawn = "SELECT rand(1) r, uuid(1) u, monotonically_increasing_id() n FROM range(0, 140000, 1, 1)"
    sql = f"SELECT count(DISTINCT r), count(DISTINCT u), max(n) FROM ({drawn})"
    assert tuple(spark.sql(sql).collect()[0]) == (140000, 140000, 139999)


@pytest.mark.parametrize(
    "call",
    [
        "elt(int(rand() * 3) + 1, 'a', 'b', 'c') IS NOT NULL",
        "decode(int(rand() * 2), 0, 'a', 1, 'b') IS NOT NULL",
        "second(date_trunc('minute', timestamp_seconds(int(rand() * 1e9)))) = 0",
        "months_between(date_add('2024-01-01', int(rand() * 31)), '2024-01-01') < 1",
        "format_string('%1$s%1$s', int(rand() * 2)) IN ('00', '11')",
    ],
)
def test_a_random_argument_is_drawn_once(call, spark):
    assert spark.sql(f"SELECT count_if({call}) FROM range(500)").collect()[0][0] == 500


def test_wide_decimal_division(compute):
    tops = [RANDOM.randint(-(10**digits) + 1, 10**digits - 1) for digits in range(1, 39) for _ in range(60)]
    bottoms = [
        RANDOM.choice([top, top // 3, 2**64, RANDOM.randint(1, 10 ** RANDOM.randint(1, 37))]) or 1 for top in tops
    ]
    exact = [
        WIDE.divide(top * 10**6, bottom).to_integral_value(decimal.ROUND_HALF_UP)
        for top, bottom in zip(tops, bottoms, strict=True)
    ]
    type = Decimal(38, 0)
    assert compute("try_divide", (type, tops), (type, bottoms)) == [
        int(x) if x.copy_abs() < 10**38 else None for x in exact
    ]
