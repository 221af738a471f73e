"""Operators on the bits of integers."""

from __future__ import annotations

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.operations import Site, emitted
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import BOOLEAN, BYTE, INT, LONG, NULL, Integral
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.plan.expressions import Call, Expr
from sqlrdd.plan.operation import Operation


def _bits(site: Site) -> int:
    assert isinstance(site.call.type, Integral)
    return site.call.type.bits


def _result(site: Site, word: Word) -> Int:
    return Int.from_word(word).wrapped(_bits(site))


@emitted("&")
def both(site: Site, left: Int, right: Int) -> Int:
    return _result(site, left.word & right.word)


@emitted("|")
def either(site: Site, left: Int, right: Int) -> Int:
    return _result(site, left.word | right.word)


@emitted("^")
def just_one(site: Site, left: Int, right: Int) -> Int:
    return _result(site, left.word ^ right.word)


@emitted("~")
def inverted(site: Site, number: Int) -> Int:
    return -number - 1


@emitted("<<")
def shifted_left(site: Site, number: Int, places: Int) -> Int:
    return _result(site, number.word << (places.word & _bits(site) - 1))


@emitted(">>")
def shifted_right(site: Site, number: Int, places: Int) -> Int:
    sign = (number >> number.bits - 1).word
    return _result(site, (number.word ^ sign) >> (places.word & _bits(site) - 1) ^ sign)


@emitted(">>>")
def shifted_right_unsigned(site: Site, number: Int, places: Int) -> Int:
    return _result(site, (number.word & 2 ** _bits(site) - 1) >> (places.word & _bits(site) - 1))


def _on_integers(operation: Operation, rules: Rules, *operands: Expr) -> Expr:
    type = common_type([operand.type for operand in operands], rules)
    if not isinstance(type := INT if type == NULL else type, Integral):
        raise evaluation.operands_differ(operation.name, [operand.type.sql for operand in operands])
    return Call(operation, tuple(cast(operand, type, rules) for operand in operands), type)


def _shift(operation: Operation, rules: Rules, number: Expr, places: Expr) -> Expr:
    type = LONG if number.type == LONG else INT
    operands = implicitly(operation.name, number, type, rules), implicitly(operation.name, places, INT, rules)
    return Call(operation, operands, type)


@function("&")
def bitwise_and(rules: Rules, left: Expr, right: Expr) -> Expr:
    """The bits that both have.

    > SELECT 6 & 3
    2
    """
    return _on_integers(both, rules, left, right)


@function("|")
def bitwise_or(rules: Rules, left: Expr, right: Expr) -> Expr:
    """The bits that either has.

    > SELECT 6 | 3
    7
    """
    return _on_integers(either, rules, left, right)


@function("^")
def bitwise_xor(rules: Rules, left: Expr, right: Expr) -> Expr:
    """The bits that just one has.

    > SELECT 6 ^ 3
    5
    """
    return _on_integers(just_one, rules, left, right)


@function("~")
def bitwise_not(rules: Rules, col: Expr) -> Expr:
    """Every bit flipped.

    > SELECT ~6
    -7
    """
    return _on_integers(inverted, rules, col)


@function("shiftleft", "<<")
def shiftleft(rules: Rules, col: Expr, numBits: Expr) -> Expr:
    """The bits moved up. Only the low five bits of `numBits` count, or six for a BIGINT.

    > SELECT shiftleft(3, 2), 1 << 33, 1L << 33
    12 | 2 | 8589934592
    """
    return _shift(shifted_left, rules, col, numBits)


@function("shiftright", ">>")
def shiftright(rules: Rules, col: Expr, numBits: Expr) -> Expr:
    """The bits moved down, keeping the sign.

    > SELECT shiftright(-12, 2)
    -3
    """
    return _shift(shifted_right, rules, col, numBits)


@function("shiftrightunsigned", ">>>")
def shiftrightunsigned(rules: Rules, col: Expr, numBits: Expr) -> Expr:
    """The bits moved down, with zeros coming in.

    > SELECT shiftrightunsigned(-1, 28)
    15
    """
    return _shift(shifted_right_unsigned, rules, col, numBits)


@emitted("bit_count")
def ones(site: Site, number: Int | Bool) -> Int:
    return Int.from_word(number.word.count_ones()).assuming(0, 64)


@function("bit_count")
def bit_count(rules: Rules, col: Expr) -> Expr:
    """How many bits are set once `col` is widened to 64.

    > SELECT bit_count(7), bit_count(-1L)
    3 | 64
    """
    return Call(ones, (col if col.type == BOOLEAN else _integer("bit_count", col, rules),), INT)


@emitted("bit_get", fallible=True)
def one_bit(site: Site, number: Int, position: Int) -> Int:
    type = site.call.args[0].type
    assert isinstance(type, Integral)
    reason = f"The position must be from 0 to {type.bits - 1}"
    site.fail_if(position.outside(0, type.bits - 1), lambda: evaluation.invalid_argument("bit_get", reason))
    return Int.from_word(number.word >> position.word & 1).assuming(0, 1)


@function("bit_get", "getbit")
def bit_get(rules: Rules, col: Expr, pos: Expr) -> Expr:
    """The bit at `pos`. The lowest is at 0.

    > SELECT bit_get(6, 0), bit_get(6, 1)
    0 | 1
    """
    return Call(one_bit, (_integer("bit_get", col, rules), implicitly("bit_get", pos, INT, rules)), BYTE)


def _integer(name: str, col: Expr, rules: Rules) -> Expr:
    if not isinstance(col.type, Integral) and col.type != NULL:
        raise evaluation.wrong_argument_type(name, "an integer", col.type.sql)
    return cast(col, INT, rules) if col.type == NULL else col
