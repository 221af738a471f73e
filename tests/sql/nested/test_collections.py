"""Functions of arrays and maps on random columns, against plain Python."""

from functools import reduce
from itertools import zip_longest

import pytest

from sqlrdd.builtins.forms import OpenLambda
from sqlrdd.builtins.functions import call
from sqlrdd.builtins.registry import Rules
from sqlrdd.datatypes import BOOLEAN, DOUBLE, INT, LONG, STRING, Array, Decimal, Field, Map, Struct
from sqlrdd.plan.expressions import FALSE, Literal

ROWS = 60
ATOMS = {
    INT: [-(2**31), -3, -1, 0, 1, 2, 300, 2**31 - 1],
    STRING: ["", "\0", "\1", "a", "a\0", "ab", "é", "a longer text"],
    DOUBLE: [float("-inf"), -2.5, 0.0, 1e-300, 2.5, float("inf")],
    BOOLEAN: [False, True],
    Decimal(38, 2): [1 - 10**38, -(2**64), -1, 0, 2**63, 10**38 - 1],
}
PAIR = Struct((Field("n", Decimal(38, 2)), Field("l", Array(STRING))))
ELEMENTS = pytest.mark.parametrize("element", [INT, STRING, DOUBLE, Array(BOOLEAN), PAIR], ids=str)


def draw(chance, type, longest=3, nulls=0.15):
    if chance.random() < nulls:
        return None
    match type:
        case Array(element):
            return tuple(draw(chance, element) for _ in range(chance.randint(0, longest)))
        case Map(key, value):
            return tuple(
                {draw(chance, key, nulls=0): draw(chance, value) for _ in range(chance.randint(0, longest))}.items()
            )
        case Struct(fields):
            return tuple(draw(chance, field.type) for field in fields)
    return chance.choice(ATOMS[type])


def column(chance, type):
    """In some, one collection is long enough to take the batch off the path for short ones."""
    values = [draw(chance, type, longest=5) for _ in range(ROWS)]
    values[7] = draw(chance, type, longest=chance.choice([5, 900]), nulls=0)
    return values, type


def small(chance, choices):
    return [chance.choice([None, *choices]) for _ in range(ROWS)], INT


def strictly(compute, *columns):
    return [None if None in row else compute(*row) for row in zip(*[values for values, _ in columns], strict=True)]


def rank(value):
    return (0,) if value is None else (1, tuple(map(rank, value)) if isinstance(value, tuple) else value)


def distinct(items):
    return tuple(dict.fromkeys(items))


def present(items):
    return tuple(item for item in items if item is not None)


def verdict(found, unknown):
    return True if found else None if unknown else False


def f(name, *args):
    return call(name, args, Rules())


def lambda_of(body, count):
    return OpenLambda(tuple("xyz"[:count]), lambda parameters: body(*parameters))


@ELEMENTS
def test_one_array(chance, compute, element):
    a = column(chance, Array(element))
    for name, expected in {
        "size": len,
        "reverse": lambda x: x[::-1],
        "array_distinct": distinct,
        "array_compact": present,
        "array_max": lambda x: max(present(x), key=rank, default=None),
        "array_min": lambda x: min(present(x), key=rank, default=None),
        "sort_array": lambda x: tuple(sorted(x, key=rank)),
        "array_sort": lambda x: tuple(sorted(x, key=lambda item: (item is None, rank(item)))),
    }.items():
        assert compute(name, a) == strictly(expected, a), name
    assert compute("sort_array", a, FALSE) == strictly(lambda x: tuple(sorted(x, key=rank, reverse=True)), a)
    assert compute(lambda x: f("sort_array", f("shuffle", x)), a) == compute("sort_array", a)


@ELEMENTS
def test_two_arrays(chance, compute, element):
    a, b = column(chance, Array(element)), column(chance, Array(element))
    for name, expected in {
        "concat": lambda x, y: x + y,
        "arrays_zip": lambda x, y: tuple(zip_longest(x, y)),
        "array_union": lambda x, y: distinct(x + y),
        "array_intersect": lambda x, y: distinct(item for item in x if item in y),
        "array_except": lambda x, y: distinct(item for item in x if item not in y),
        "arrays_overlap": lambda x, y: verdict(set(present(x)) & set(y), x and y and None in x + y),
        "<": lambda x, y: rank(x) < rank(y),
        "=": lambda x, y: x == y,
    }.items():
        assert compute(name, a, b) == strictly(expected, a, b), name
    assert compute(lambda x, y: f("flatten", f("array", x, y)), a, b) == compute("concat", a, b)


@ELEMENTS
def test_array_and_element(chance, compute, element):
    a, v = column(chance, Array(element)), ([draw(chance, element) for _ in range(ROWS)], element)
    for name, expected in {
        "array_contains": lambda x, item: verdict(item in x, None in x),
        "array_position": lambda x, item: x.index(item) + 1 if item in x else 0,
        "array_remove": lambda x, item: tuple(own for own in x if own != item),
    }.items():
        assert compute(name, a, v) == strictly(expected, a, v), name
    boxed = [(item,) for item in v[0]], None
    assert compute("array_append", a, v) == strictly(lambda x, y: x + y, a, boxed)

    def inserted(x, at, item):
        x = x if at > 0 else x[::-1]
        x = (*x[: abs(at) - 1], *[None] * (abs(at) - 1 - len(x)), *item, *x[abs(at) - 1 :])
        return x if at > 0 else x[::-1]

    at, count = small(chance, [-7, -2, -1, 1, 2, 7]), small(chance, [0, 1, 3])
    assert compute("array_insert", a, at, v) == strictly(inserted, a, at, boxed)
    assert compute("array_repeat", v, at) == strictly(lambda item, n: item * n, boxed, at)
    assert compute("get", a, at) == strictly(lambda x, i: x[i] if 0 <= i < len(x) else None, a, at)
    assert compute("try_element_at", a, at) == strictly(
        lambda x, i: x[i - (i > 0)] if abs(i) <= len(x) else None, a, at
    )
    assert compute("slice", a, at, count) == strictly(
        lambda x, i, n: x[i - (i > 0) :][:n] if abs(i) <= len(x) else (), a, at, count
    )


@ELEMENTS
def test_maps(chance, compute, element):
    m, o = column(chance, Map(element, STRING)), column(chance, Map(element, INT))
    key = [draw(chance, element) for _ in range(ROWS)], element
    assert compute("[]", m, key) == strictly(lambda x, k: dict(x).get(k), m, key)
    assert compute("map_contains_key", m, key) == strictly(lambda x, k: k in dict(x), m, key)
    assert compute(lambda x: f("map_from_arrays", f("map_keys", x), f("map_values", x)), m) == m[0]
    assert compute("map_filter", m, lambda_of(lambda k, v: f("isnull", v), 2)) == strictly(
        lambda x: tuple(entry for entry in x if entry[1] is None), m
    )
    assert compute("map_zip_with", m, o, lambda_of(lambda k, x, y: f("struct", x, y), 3)) == strictly(
        lambda x, y: tuple((k, (dict(x).get(k), dict(y).get(k))) for k in dict(x + y)), m, o
    )


def test_lambdas(chance, compute):
    a, n = column(chance, Array(INT)), ([chance.randint(0, 3) for _ in range(ROWS)], LONG)
    zero = Literal(0, INT)

    def with_row(name, body, count, *others):
        return compute(lambda x, k: f(name, x, *others, lambda_of(lambda *args: body(k, *args), count)), a, n)

    assert with_row("transform", lambda k, x, i: f("+", f("*", x, k), i), 2) == strictly(
        lambda x, k: tuple(None if item is None else item * k + i for i, item in enumerate(x)), a, n
    )
    assert with_row("filter", lambda k, x: f(">", x, k), 1) == strictly(
        lambda x, k: tuple(item for item in present(x) if item > k), a, n
    )
    assert with_row("exists", lambda k, x: f(">", x, k), 1) == strictly(
        lambda x, k: verdict(any(item > k for item in present(x)), None in x), a, n
    )
    assert with_row("aggregate", lambda k, s, x: f("-", f("nvl", x, k), s), 2, Literal(0, LONG)) == strictly(
        lambda x, k: reduce(lambda s, item: (k if item is None else item) - s, x, 0), a, n
    )

    def last_digit(x):
        return f("pmod", f("nvl", x, zero), Literal(10, INT))

    assert with_row("array_sort", lambda k, x, y: f("-", last_digit(x), last_digit(y)), 2) == strictly(
        lambda x: tuple(sorted(x, key=lambda item: (item or 0) % 10)), a
    )


def test_array_join_and_sequence(chance, compute):
    a, text = column(chance, Array(STRING)), ([draw(chance, STRING) for _ in range(ROWS)], STRING)
    assert compute("array_join", a, text) == strictly(lambda x, t: t.join(present(x)), a, text)
    assert compute("array_join", a, text, text) == strictly(
        lambda x, t: t.join(t if s is None else s for s in x), a, text
    )
    start, stop = small(chance, range(-5, 5)), small(chance, range(-5, 5))
    assert compute("sequence", start, stop) == strictly(
        lambda i, j: tuple(range(i, j + 1) if i <= j else range(i, j - 1, -1)), start, stop
    )
