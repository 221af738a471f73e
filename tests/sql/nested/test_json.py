"""The JSON functions on random documents, against Python's `json`."""

import json

import pytest

from sqlrdd.builtins.formats.json_options import JsonOptions
from sqlrdd.builtins.formats.json_reading import read_json
from sqlrdd.builtins.formats.json_schema import finished, infer_rows
from sqlrdd.builtins.formats.json_tape import parse
from sqlrdd.builtins.formats.options import Options
from sqlrdd.builtins.forms import Schema
from sqlrdd.builtins.registry import Rules
from sqlrdd.columns.python import from_python, to_python
from sqlrdd.datatypes import BOOLEAN, DOUBLE, LONG, STRING, Array, Field, Map, Struct
from sqlrdd.plan.expressions import Literal

ROWS = 400
TEXTS = ["", "a", "b", 'say "hi"', "back\\slash/", "\0\b\t\n\x1f\x7f", "é€", "😀", "{[,:]}"]
ATOMS = {
    STRING: TEXTS,
    LONG: [0, -1, 2**63 - 1, -(2**63)],
    DOUBLE: [0.5, -1e-7, 1.7e308, 100.0],
    BOOLEAN: [True, False],
}
INNER = Struct((Field("é", DOUBLE), Field('q"', Array(Array(BOOLEAN)))))
RECORD = Struct((Field("a", LONG), Field("b", STRING), Field("l", Array(INNER)), Field("m", Map(STRING, LONG))))
DEFAULTS = JsonOptions.of(Options({}, Rules()))


def anything(chance, depth=3):
    match chance.randrange(4) if depth else 0:
        case 1:
            return [anything(chance, depth - 1) for _ in range(chance.randrange(4))]
        case 2 | 3:
            return {chance.choice(TEXTS[:4]): anything(chance, depth - 1) for _ in range(chance.randrange(4))}
    return chance.choice([None, *chance.choice(list(ATOMS.values()))])


def typed(chance, type):
    """A value as a Literal holds it, and as `json` does."""
    if chance.random() < 0.15:
        return None, None
    match type:
        case Array(element):
            items = [typed(chance, element) for _ in range(chance.randrange(4))]
            return tuple(held for held, _ in items), [plain for _, plain in items]
        case Map(_, value):
            items = {key: typed(chance, value) for key in chance.sample(TEXTS, chance.randrange(4))}
            return tuple((key, held) for key, (held, _) in items.items()), {
                key: plain for key, (_, plain) in items.items()
            }
        case Struct(fields):
            items = {field.name: typed(chance, field.type) for field in fields}
            return tuple(held for held, _ in items.values()), {
                k: plain for k, (_, plain) in items.items() if plain is not None
            }
    return (atom := chance.choice(ATOMS[type])), atom


def spelled(chance, value):
    return json.dumps(value, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1, "\t"]))


def test_only_what_python_reads_is_json(chance):
    texts = [spelled(chance, [anything(chance)]) for _ in range(ROWS * 3)]
    for row, text in enumerate(texts):
        at = chance.randrange(len(text))
        texts[row] = text[:at] + chance.choice(['"', "\\", "", *"{}[],:0-.e \n"]) + text[at + chance.randrange(2) :]

    def is_broken(text):
        try:
            json.loads(text)
        except ValueError:
            return True
        return False

    breaks = parse(from_python(texts, STRING), DEFAULTS.dialect, ignores_tail=False).breaks
    assert (breaks >= 0).tolist() == list(map(is_broken, texts))


def test_paths(chance, compute):
    values = [anything(chance) for _ in range(ROWS)]
    texts = [spelled(chance, value) for value in values], STRING
    for steps in (["a"], ["b", "a"], ["a", 1], [0, "b"]):
        found = compute("get_json_object", texts, Literal("$" + "".join(f"[{step!r}]" for step in steps), STRING))
        for value, text in zip(values, found, strict=True):
            for step in steps:
                value = dict(
                    enumerate(value) if isinstance(value, list) else value if isinstance(value, dict) else ()
                ).get(step)
            assert (text if isinstance(value, str) or text is None else json.loads(text)) == value
    assert compute("json_array_length", texts) == [len(v) if isinstance(v, list) else None for v in values]
    assert compute("json_object_keys", texts) == [tuple(v) if isinstance(v, dict) else None for v in values]


def test_typed_values_both_ways(chance, compute):
    held, plain = map(list, zip(*[typed(chance, RECORD) for _ in range(ROWS)], strict=True))
    assert (
        compute("from_json", ([None if v is None else spelled(chance, v) for v in plain], STRING), Schema(RECORD))
        == held
    )
    for option in ("pretty", "sortKeys", "writeNonAsciiCharacterAsCodePoint", "none"):
        texts = compute("to_json", (held, RECORD), Literal(((option, "true"),), Map(STRING, STRING)))
        assert [text and json.loads(text) for text in texts] == plain


def test_inference():
    lines = ['{"n": 1, "l": [], "s": 1}', '[{"n": 2.5, "o": {}}, {"l": [{"é": null}], "s": [1]}]', '{"\\u006e": ""}']
    type = finished(infer_rows(parse(from_python(lines, STRING), DEFAULTS.dialect), DEFAULTS), DEFAULTS)
    assert str(type) == "struct<l:array<struct<é:string>>,n:double,s:string>"


def test_a_file_has_rows_in_arrays_and_keys_in_any_case():
    lines = ['{"A": 1, "b": 1.50}', " ", '[{"a": 2, "A": 9}, {"B": [ 1 ]}]', "[]"]
    read = read_json(from_python(lines, STRING), RECORD, DEFAULTS, from_file=True, any_case=True)
    assert [row[:2] for row in to_python(read.values, RECORD)] == [(1, "1.50"), (2, None), (None, "[ 1 ]")]
    assert read.sources.tolist() == [0, 2, 2]
    assert not read.faulty.any()


@pytest.mark.parametrize(
    ("text", "offset", "reason"),
    [
        (' {"a": "7"}', 8, '`a` is "7", which is not of type BIGINT'),
        ('{"l": [{}, {"é": true}]}', 18, "`l[1].é` is true, which is not of type DOUBLE"),
        ('{"m": {"k": 1.5}}', 12, "`m.k` is 1.5, which is not of type BIGINT"),
        ("7", 0, "it is 7, which is not an object"),
        ('{"a": 1} {"a": 2}', 9, "it stops being JSON at '{\"a\": 2}'"),
        ('{"a": 1', 7, "it ends before its JSON does"),
        ("[" * 5000, 1001, "it is nested more than 1000 deep"),
    ],
    ids=range(7),
)
def test_a_fault_is_named_and_placed(text, offset, reason):
    read = read_json(from_python(["{}", text], STRING), RECORD, DEFAULTS, from_file=True)
    assert read.faulty.tolist() == [False, True]
    assert read.explain(1) == (offset, reason)
