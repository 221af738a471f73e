"""How alike two strings are, and the words of a text."""

from __future__ import annotations

import re
from itertools import pairwise

import numpy as np

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.operations import by_value, on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant, scalar
from sqlrdd.datatypes import DOUBLE, INT, STRING, Array
from sqlrdd.errors.general import unsupported
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, INT32, WORDS, Buffer
from sqlrdd.kernels.utf8 import code_point, each_character
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Vector
from sqlrdd.plan.expressions import Call, Case, Expr, Literal
from sqlrdd.plan.lambdas import let

_SENTENCE_END = r"""[!?。]+["')\]]*\s*|\.+["')\]]*\s+(?![a-z0-9\s])|\u2029"""
_WORD = r"(?:[$#£€¥.](?=\d))?(?:[^\W\d_]+(?:[-_'\".][^\W\d_]+)*|\d+(?:[,.'\"]\d+)*)+(?:(?<=\d)[%&])?"


@kernel
def _edit_distances(
    code: Kernel, lefts: Column, rights: Column, length: Word, points: Buffer, costs: Buffer
) -> tuple[Buffer, Buffer]:
    """`costs[i]` is that of turning the left's first i characters into as much of the right as has been read."""
    distances, valid = code.new_buffer(INT32, length), code.new_buffer(BOOL, length)
    with code.loop(length) as row:
        left, right, size = lefts[row], rights[row], code.variable(code.word(0))
        costs[0] = 0
        with each_character(left.value) as character:
            points[size.value] = code_point(character)
            size.value += 1
            costs[size.value] = size.value
        with each_character(right.value) as character:
            point, diagonal = code_point(character), code.variable(costs.word(0))
            costs[0] = diagonal.value + 1
            with code.loop(size.value) as at:
                changed, diagonal.value = diagonal.value + (points.word(at) != point).word, costs.word(at + 1)
                costs[at + 1] = changed.least(diagonal.value.least(costs.word(at)) + 1)
        distances[row], valid[row] = costs.word(size.value), left.valid & right.valid
    return distances, valid


@on_vectors("levenshtein")
def edit_distance(call: Call, length: int, left: Vector, right: Vector) -> Vector:
    room = int(np.diff(left.values.offsets).max(initial=0)) + 1
    return Vector(*_edit_distances(left, right, length, np.empty(room, WORDS), np.empty(room, WORDS)))


@function("levenshtein")
def levenshtein(rules: Rules, left: Expr, right: Expr, threshold: Expr | None = None) -> Expr:
    """How many characters must be put in, left out or changed to turn one into the other; -1 if over `threshold`.

    > SELECT levenshtein('flaw', 'lawn'), levenshtein('été', 'ete', 1)
    2 | -1
    """
    distance = Call(edit_distance, tuple(implicitly("levenshtein", text, STRING, rules) for text in (left, right)), INT)

    def capped(found: Expr, most: Expr) -> Expr:
        branches = (calling("<=", rules, found, most), found), (calling(">", rules, found, most), Literal(-1, INT))
        return Case(branches, Literal(None, INT))

    return let([distance, implicitly("levenshtein", threshold, INT, rules)], capped) if threshold else distance


@scalar(STRING, STRING, returns=DOUBLE)
@by_value()
def jaro_winkler_similarity(call: Call, left: str, right: str) -> float:
    """From 0, for strings with nothing in common, to 1 for equal ones. A common start counts extra.

    > SELECT round(jaro_winkler_similarity('DIXON', 'DICKSONX'), 3)
    0.813
    """
    if left == right:
        return 1.0
    reach, taken = max(max(len(left), len(right)) // 2 - 1, 0), dict[int, str]()
    for at, character in enumerate(left):
        near = range(max(at - reach, 0), min(at + reach + 1, len(right)))
        if (other := next((each for each in near if right[each] == character and each not in taken), None)) is not None:
            taken[other] = character
    if not (count := len(taken)):
        return 0.0
    swapped = sum(right[at] != character for at, character in zip(sorted(taken), taken.values(), strict=True))
    jaro = (count / len(left) + count / len(right) + (count - swapped / 2) / count) / 3
    prefix = next(size for size in range(4, -1, -1) if left[:size] == right[:size])
    return jaro + prefix * 0.1 * (1 - jaro)


@by_value("sentences")
def words_by_sentence(call: Call, text: str) -> tuple[tuple[str, ...], ...]:
    ends = [0, *[found.end() for found in re.finditer(_SENTENCE_END, text)], len(text)]
    found = (re.findall(_WORD, text[start:end]) for start, end in pairwise(ends) if start < end)
    return tuple(tuple(word for word in words if word[0].isalnum()) for words in found)


@function("sentences", constants=[1])
def sentences(rules: Rules, string: Expr, language: Expr | None = None, country: Expr | None = None) -> Expr:
    """The words of each sentence. The rules are the same for every language, but Thai is refused.

    > SELECT sentences("It's late. Go home!")
    [[It's, late], [Go, home]]
    """
    if language and (constant(language, "sentences", "language", str) or "").lower() == "th":
        raise unsupported("Splitting Thai into words")
    return Call(words_by_sentence, (implicitly("sentences", string, STRING, rules),), Array(Array(STRING)))
