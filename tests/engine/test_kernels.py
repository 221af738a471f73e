"""Generated code against plain Python, on seeded data full of NULLs, extremes and NaN."""

import decimal
import math
import operator
import random
import re
from collections import Counter, defaultdict
from fractions import Fraction

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sqlrdd.errors import ArithmeticException

SEEDS = range(4)
WAYS = [{}, {"sqlrdd.driver.maxRows": "0", "spark.sql.autoBroadcastJoinThreshold": "-1", "sqlrdd.fusion.minRows": "0"}]
KEYS = {
    "dense": (pa.int32(), list(range(-3, 20))),
    "sparse": (pa.int64(), [-(2**63), -1, 0, 1, 2**40, 2**63 - 1]),
    "double": (pa.float64(), [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.5, -1e300]),
    "string": (pa.string(), ["", "a", "a\0", "é", "eight by", "eight bytes and more", "eight bytes and morf"]),
    "wide": (pa.decimal128(38, 0), [decimal.Decimal(n) for n in (1 - 10**38, -1, 0, 2**64, 2**64 + 1, 10**38 - 1)]),
}


@pytest.fixture
def view(tmp_path):
    def register(spark, name, **columns):
        pq.write_table(pa.table(columns), tmp_path / f"{name}.parquet", row_group_size=97)
        spark.read.parquet(tmp_path / f"{name}.parquet").createOrReplaceTempView(name)

    return register


def drawn(rng, values, count):
    return [None if rng.random() < 0.1 else rng.choice(values) for _ in range(count)]


def rank(value):
    """Equal for values that SQL takes as the same, and ordered as SQL orders them."""
    return (0, 0) if value is None else (2, 0) if value != value else (1, value)


def rows(spark, sql):
    return [tuple(row) for row in spark.sql(sql).collect()]


def integers(rng, bits, count):
    edges = [0, 1, -1, 2 ** (bits - 1) - 1, -(2 ** (bits - 1))]
    return drawn(rng, edges + [rng.getrandbits(rng.randrange(1, bits)) * rng.choice((1, -1)) for _ in range(60)], count)


def truncated(a, b):
    return int(Fraction(a, b))


@pytest.mark.parametrize("bits", [8, 32, 64])
@pytest.mark.parametrize("conf", WAYS)
def test_integers_wrap_without_ansi_and_raise_with_it(bits, conf, new_session, view):
    rng, spark = random.Random(bits), new_session(conf | {"spark.sql.ansi.enabled": "false"})
    a, b = integers(rng, bits, 500), integers(rng, bits, 500)
    view(spark, "t", a=pa.array(a, f"int{bits}"), b=pa.array(b, f"int{bits}"))
    exact = {"+": operator.add, "-": operator.sub, "*": operator.mul}
    exact["%"] = lambda x, y: x - y * truncated(x, y) if y else None

    def wrapped(number):
        return number and (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)

    expected = [tuple(None if None in p else wrapped(f(*p)) for f in exact.values()) for p in zip(a, b, strict=True)]
    assert rows(spark, f"SELECT {', '.join(f'a {symbol} b' for symbol in exact)} FROM t") == expected
    spark.conf.set("spark.sql.ansi.enabled", "true")
    for symbol in "+-*":
        with pytest.raises(ArithmeticException, match="ARITHMETIC_OVERFLOW"):
            rows(spark, f"SELECT a {symbol} b FROM t")


@pytest.mark.parametrize("seed", range(8))
def test_decimals_round_half_up_or_overflow(seed, new_session, view):
    rng, spark = random.Random(seed), new_session({"spark.sql.ansi.enabled": "false"})
    columns = {}
    for name in "ab":
        precision = rng.choice([5, 18, 19, 30, 38])
        scale = rng.randrange(precision + 1)
        digits = [rng.randrange(10 ** rng.randint(0, precision)) * rng.choice((1, -1)) for _ in range(100)]
        values = [decimal.Decimal(f"{each}e-{scale}") for each in (*digits, 10**precision - 1)]
        columns[name] = pa.array(drawn(rng, values, 300), pa.decimal128(precision, scale))
    view(spark, "t", **columns)
    pairs = list(zip(*(column.to_pylist() for column in columns.values()), strict=True))
    for symbol, exactly in {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}.items():
        [result] = spark.sql(f"SELECT a {symbol} b FROM t").toArrow().columns
        for (a, b), got in zip(pairs, result.to_pylist(), strict=True):
            expected = None
            if a is not None and b is not None and (b or symbol != "/"):
                scaled = exactly(Fraction(a), Fraction(b)) * 10**result.type.scale
                nearest = int(abs(scaled) + Fraction(1, 2)) * (-1 if scaled < 0 else 1)
                expected = (
                    Fraction(nearest, 10**result.type.scale) if abs(nearest) < 10**result.type.precision else None
                )
            assert (None if got is None else Fraction(got)) == expected, f"{a} {symbol} {b}"
    assert rows(spark, "SELECT CAST(a AS DOUBLE) FROM t") == [(None if a is None else float(a),) for a, _ in pairs]


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("conf", WAYS)
def test_comparing_grouping_and_sorting(kind, conf, new_session, view):
    rng, spark, (type, values) = random.Random(kind), new_session(conf), KEYS[kind]
    k, other, v = drawn(rng, values, 600), drawn(rng, values, 600), integers(rng, 48, 600)
    view(spark, "t", id=range(600), k=pa.array(k, type), o=pa.array(other, type), v=pa.array(v, pa.int64()))

    assert rows(spark, "SELECT k < o, k = o, k <=> o FROM t") == [
        (None, None, a is b) if None in (a, b) else (rank(a) < rank(b), rank(a) == rank(b), rank(a) == rank(b))
        for a, b in zip(k, other, strict=True)
    ]

    groups = defaultdict(list)
    for row in range(600):
        groups[rank(k[row])].append(row)
    found = rows(spark, "SELECT k, count(*), count(v), sum(v), max(o) FROM t GROUP BY k")
    assert len(found) == len(groups)
    for key, *totals, greatest in found:
        members = groups[rank(key)]
        present = [v[row] for row in members if v[row] is not None]
        assert totals == [len(members), len(present), sum(present) if present else None]
        assert rank(greatest) == max(rank(other[row]) for row in members)

    order = sorted(range(600), key=lambda row: (rank(k[row]), rank(v[row]), -row), reverse=True)
    assert [id for [id] in rows(spark, "SELECT id FROM t ORDER BY k DESC, v DESC, id")] == order
    assert [id for [id] in rows(spark, "SELECT id FROM t ORDER BY k DESC, v DESC, id LIMIT 17")] == order[:17]


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("conf", WAYS)
def test_joins_match_a_nested_loop(kind, conf, new_session, view):
    rng, spark, (type, values) = random.Random(kind), new_session(conf), KEYS[kind]
    left, right = drawn(rng, values[1:], 250), drawn(rng, values[:-1], 40)
    view(spark, "l", i=range(250), k=pa.array(left, type))
    view(spark, "r", j=range(40), k=pa.array(right, type))
    same = [(i, j) for i in range(250) for j in range(40) if left[i] is not None and rank(left[i]) == rank(right[j])]
    for on, pairs in ("l.k = r.k", same), ("l.k = r.k AND i % 40 < j", [(i, j) for i, j in same if i % 40 < j]):
        lone_left = [(i, None) for i in set(range(250)) - {i for i, _ in pairs}]
        lone_right = [(None, j) for j in set(range(40)) - {j for _, j in pairs}]
        for join, extra in {"": [], "LEFT": lone_left, "RIGHT": lone_right, "FULL": lone_left + lone_right}.items():
            assert Counter(rows(spark, f"SELECT i, j FROM l {join} JOIN r ON {on}")) == Counter(pairs + extra)
        assert sorted(rows(spark, f"SELECT i FROM l SEMI JOIN r ON {on}")) == sorted({(i,) for i, _ in pairs})
        assert sorted(rows(spark, f"SELECT j FROM r ANTI JOIN l ON {on}")) == sorted((j,) for _, j in lone_right)


@pytest.mark.parametrize("seed", SEEDS)
def test_like_and_substring(seed, spark, view):
    rng = random.Random(seed)
    texts = ["".join(rng.choices("abé", k=rng.choice([0, 1, 3, 9, 70, 140]))) for _ in range(200)]
    view(spark, "t", s=texts)
    for _ in range(6):
        pattern, start, count = (
            "".join(rng.choices("aabé%%%_", k=rng.randrange(6))),
            rng.randint(1, 5),
            rng.randrange(5),
        )
        regex = re.compile(pattern.replace("%", ".*").replace("_", "."))
        expected = [(bool(regex.fullmatch(text)), text[start - 1 :][:count]) for text in texts]
        assert rows(spark, f"SELECT s LIKE '{pattern}', substring(s, {start}, {count}) FROM t") == expected
