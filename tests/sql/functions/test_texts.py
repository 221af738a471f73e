"""String kernels against Python's own string methods and libraries."""

import base64
import hashlib
import random
import zlib
from fnmatch import fnmatchcase
from urllib.parse import quote_plus

import pytest

from sqlrdd.builtins.regex.translation import regex_of
from sqlrdd.datatypes import BINARY, INT, STRING

RANDOM = random.Random(4)


def texts(alphabet, longest, count=400):
    return ["".join(RANDOM.choices(alphabet, k=RANDOM.randint(0, longest))) for _ in range(count)]


TEXTS, NEEDLES = texts("ab é😀ß,", 90), texts("ab é,", 2)
COUNTS = [RANDOM.randint(-4, 12) for _ in TEXTS]
BYTES = [RANDOM.randbytes(size) for size in range(300)]


def edit_distance(left, right):
    costs = list(range(len(left) + 1))
    for row, other in enumerate(right, 1):
        earlier, costs = costs, [row]
        for at, character in enumerate(left):
            costs.append(min(earlier[at] + (character != other), earlier[at + 1] + 1, costs[-1] + 1))
    return costs[-1]


def split_part(text, delimiter, number):
    parts = text.split(delimiter) if delimiter else [text]
    return parts[number - (number > 0)] if abs(number) <= len(parts) else ""


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("upper", str.upper),
        ("trim", lambda text: text.strip(" ")),
        ("reverse", lambda text: text[::-1]),
        ("initcap", lambda text: " ".join(word.capitalize() for word in text.split(" "))),
        ("url_encode", quote_plus),
    ],
)
@pytest.mark.parametrize("column", [TEXTS, texts("aB z1", 20), texts("é\0x", 5)], ids=["unicode", "ascii", "nul"])
def test_one_text(name, oracle, column, compute):
    assert compute(name, (STRING, column)) == list(map(oracle, column))


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("contains", str.__contains__),
        ("startswith", str.startswith),
        ("endswith", str.endswith),
        ("instr", lambda text, needle: text.find(needle) + 1),
        ("btrim", str.strip),
        ("replace", lambda text, needle: text.replace(needle, "")),
        ("levenshtein", edit_distance),
    ],
)
def test_two_texts(name, oracle, compute):
    assert compute(name, (STRING, TEXTS), (STRING, NEEDLES)) == list(map(oracle, TEXTS, NEEDLES))


def test_counted_parts(compute):
    text, needle, count, numbers = (STRING, TEXTS), (STRING, NEEDLES), (INT, COUNTS), [n or 1 for n in COUNTS]
    assert compute("left", text, count) == [t[: max(n, 0)] for t, n in zip(TEXTS, COUNTS, strict=True)]
    assert compute("right", text, count) == [t[-n:] * (n > 0) for t, n in zip(TEXTS, COUNTS, strict=True)]
    assert compute("rpad", needle, count, "é.") == [
        (t + "é." * 9)[: max(n, 0)] for t, n in zip(NEEDLES, COUNTS, strict=True)
    ]
    assert compute("split_part", text, needle, (INT, numbers)) == list(map(split_part, TEXTS, NEEDLES, numbers))


@pytest.mark.parametrize("name", ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"])
def test_digests_of_every_length(name, compute):
    found = compute(name, (BINARY, BYTES)) if len(name) < 5 else compute("sha2", (BINARY, BYTES), int(name[3:]))
    assert found == [hashlib.new(name, message).hexdigest() for message in BYTES]


def test_encodings(compute):
    assert compute("crc32", (BINARY, BYTES)) == list(map(zlib.crc32, BYTES))
    encoded = compute("base64", (BINARY, BYTES))
    assert encoded == [base64.encodebytes(each).decode().strip().replace("\n", "\r\n") for each in BYTES]
    assert compute("unbase64", (STRING, encoded)) == BYTES
    assert compute("unhex", (STRING, [each.hex() for each in BYTES])) == BYTES


def test_utf8_validity(compute):
    edges = bytes.fromhex("00 7f 80 8f 90 9f a0 bf c0 c2 df e0 ed ef f0 f4 f5 ff")
    column = [bytes(RANDOM.choices(edges, k=RANDOM.randint(1, 4))) for _ in range(20000)]
    assert compute("is_valid_utf8", (BINARY, column)) == [
        each.decode(errors="ignore").encode() == each for each in column
    ]


def random_regex(depth=0):
    atoms = ["a", "b", "é", ".", r"\s", r"\w", "[^a]", "[a-é&&[^b]]", ","]

    def term():
        if RANDOM.random() < 0.1:
            return RANDOM.choice(["^", "$", r"\b", r"\B", r"\z", "(?m:^)", "(?m:$)", r"\R", "ab,"])
        if depth < 2 and RANDOM.random() < 0.3:
            return f"({random_regex(depth + 1)}){RANDOM.choice(['', '?', '??', '*', '{1,2}'])}"
        return RANDOM.choice(atoms) + RANDOM.choice(["", "", "*", "+", "?", "+?", "{2}", "*?", "{2,}"])

    return "|".join("".join(term() for _ in range(RANDOM.randint(1, 3))) for _ in range(RANDOM.randint(1, 2)))


@pytest.mark.parametrize("column", [texts("ab ,", 8, 260), texts("ab é\n\r\u2028😀", 8, 260)], ids=["plain", "mixed"])
def test_the_two_regex_engines_agree(column, compute):
    """A large batch goes to the automaton, and its halves go to Python."""
    for pattern in ["", ",", "a b", *[random_regex() for _ in range(60)]]:
        group = min(regex_of(pattern).compiled.groups, 2)
        for name, *more in [
            ("rlike",),
            ("regexp_count",),
            ("regexp_instr",),
            ("split", 3),
            ("split",),
            ("regexp_extract", group),
            ("regexp_extract_all", group),
            ("regexp_replace", f"<${group}\\\\>"),
        ]:
            by_python = [
                row for half in (column[:130], column[130:]) for row in compute(name, (STRING, half), pattern, *more)
            ]
            assert compute(name, (STRING, column), pattern, *more) == by_python, (name, pattern)


def test_like_with_a_column_of_patterns(compute):
    parts = {"a": "a", "é": "é", "%": "*", "_": "?", "§%": "%", "§_": "_", "§§": "§"}
    patterns = [RANDOM.choices(list(parts), [3, 3, 5, 3, 1, 1, 1], k=RANDOM.randint(0, 5)) for _ in range(5000)]
    column = texts("aaéé%_§", 5, len(patterns))
    assert compute("like", (STRING, column), (STRING, list(map("".join, patterns))), "§") == [
        fnmatchcase(text, "".join(map(parts.get, pattern))) for text, pattern in zip(column, patterns, strict=True)
    ]


def test_like_against_fnmatch(compute):
    for pattern in texts("ab é%%_", 5, 60) + [f"%{pattern}%" for pattern in texts("aabbé%_", 7, 60)]:
        glob = pattern.replace("%", "*").replace("_", "?")
        assert compute("like", (STRING, NEEDLES + TEXTS), pattern) == [
            fnmatchcase(text, glob) for text in NEEDLES + TEXTS
        ]
