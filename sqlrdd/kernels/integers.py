"""Integers that cannot overflow.

Each knows, while the kernel is generated, the range that its value lies in, and takes a register wide enough for it.
The product of two narrowed columns is thus one 64-bit multiplication with no check, and the same line of Python
gives 256-bit code for two DECIMAL(38)s.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from sqlrdd.datatypes import signed_range
from sqlrdd.kernels.code import Code
from sqlrdd.kernels.values import Bool, Float, Ordered, Word

_SAFE_64 = -(2**63) + 1, 2**63 - 1  # Without the least value, whose negation does not fit.


def bits_for(low: int, high: int) -> int:
    return max(high, -1 - low, 0).bit_length() + 1


class Int(Ordered):
    def __init__(self, code: Code, raw: str, low: int, high: int) -> None:
        super().__init__(code, raw)
        self.low, self.high = low, high
        needed = bits_for(low, high)
        self.bits = 32 if needed <= 32 else -(-needed // 64) * 64
        self.type = f"i{self.bits}"

    @staticmethod
    def constant(code: Code, value: int) -> Int:
        return Int(code, f"{value:d}", value, value)

    @staticmethod
    def from_bits(code: Code, raw: str, bits: int) -> Int:
        """The signed number in a register of any width."""
        like = Int(code, raw, *signed_range(bits))
        return like.holding(_resize(code, raw, bits, like.bits))

    @staticmethod
    def from_word(word: Word) -> Int:
        return Int.from_bits(word.code, word.raw, 64)

    @staticmethod
    def from_bool(truth: Bool) -> Int:
        return Int.from_word(truth.word).assuming(0, 1)

    @staticmethod
    def from_float(value: Float, bits: int) -> Int:
        """Rounded towards zero. As in Java, NaN is 0 and a value out of range is the nearest in range."""
        raw = value.code.call(f"i{bits}", f"llvm.fptosi.sat.i{bits}.f64", value.resized("double"))
        return Int.from_bits(value.code, raw, bits)

    def raw_as(self, bits: int) -> str:
        return _resize(self.code, self.raw, self.bits, bits)

    @property
    def word(self) -> Word:
        return Word(self.code, self.raw_as(64))

    def _lift(self, other: Int | int) -> Int:
        return Int.constant(self.code, other) if isinstance(other, int) else other

    def converted(self, other: Any) -> Int:
        return self.holding(self._lift(other).raw_as(self.bits))

    def common(self, other: Any) -> Int:
        return Int(self.code, "undef", min(self.low, other.low), max(self.high, other.high))

    def spanning(self, low: int, high: int) -> Int:
        """The same value with exactly this range: for a variable that will hold others."""
        return Int(self.code, "undef", low, high).converted(self)

    def assuming(self, low: int, high: int) -> Int:
        """This value, for rows where it lies in that range. In other rows it is meaningless, but harmless."""
        return self.spanning(min(max(self.low, low), high), max(min(self.high, high), low))

    def outside(self, low: int, high: int) -> Bool:
        return (self < low) | (self > high)

    def clamped(self, low: int, high: int) -> Int:
        nearest = (self < low).choose(self._lift(low), (self > high).choose(self._lift(high), self))
        return nearest.assuming(low, high)

    def wrapped(self, bits: int) -> Int:
        """The low `bits` bits, as a signed number."""
        return self if bits_for(self.low, self.high) <= bits else Int.from_bits(self.code, self.raw_as(bits), bits)

    def wrapping_add(self, other: Int) -> tuple[Int, Bool]:
        """Of two numbers of up to 64 bits: the low 64 bits of their sum, and whether those are not all of it."""
        code = self.code
        pair = code.call("{i64, i1}", "llvm.sadd.with.overflow.i64", self.word, other.word)
        total, wrapped = (code.emit(f"extractvalue {{i64, i1}} {pair}, {part}") for part in (0, 1))
        return Int.from_bits(code, total, 64), Bool(code, wrapped)

    def _compute(self, instruction: str, exactly: Callable[[int, int], int], other: Int) -> Int:
        corners = [exactly(a, b) for a in (self.low, self.high) for b in (other.low, other.high)]
        like = Int(self.code, "undef", min(corners), max(corners))
        return like.holding(like.converted(self)._apply(instruction, other))

    def __add__(self, other: Int | int) -> Int:
        return self._compute("add", operator.add, self._lift(other))

    __radd__ = __add__

    def __sub__(self, other: Int | int) -> Int:
        return self._compute("sub", operator.sub, self._lift(other))

    def __mul__(self, other: Int | int) -> Int:
        return self._compute("mul", operator.mul, self._lift(other))

    def __rshift__(self, bits: int) -> Int:
        return self.holding(self._apply("ashr", min(bits, self.bits - 1))).assuming(self.low >> bits, self.high >> bits)

    def __neg__(self) -> Int:
        return self._lift(0) - self

    def __abs__(self) -> Int:
        return (self < 0).choose(-self, self).assuming(0, self._magnitude)

    @property
    def _magnitude(self) -> int:
        return max(-self.low, self.high)

    def _compare(self, relation: str, other: Any) -> Bool:
        that = self._lift(other)
        if self.high < that.low or self.low > that.high:
            return self.code.truth(relation == ("lt" if self.high < that.low else "gt"))
        if (relation == "lt" and self.low >= that.high) or (relation == "gt" and self.high <= that.low):
            return self.code.truth(False)
        instruction = "icmp eq" if relation == "eq" else f"icmp s{relation}"
        return Bool(self.code, self.common(that).converted(self)._apply(instruction, that))

    def divide(self, other: Int | int) -> tuple[Int, Int]:
        """The quotient, rounded towards zero, and the remainder. Division by zero is meaningless, but harmless."""
        divisor = self._lift(other)
        most = self._magnitude // max(divisor.low, -divisor.high, 1)
        least = 0 if self.low >= 0 and divisor.low >= 0 else -most
        quotient = self.code.variable(self._lift(0).spanning(least, most))
        wide = self.outside(*_SAFE_64) | divisor.outside(*_SAFE_64)
        with self.code.when(~wide):
            quotient.value = self.assuming(*_SAFE_64)._machine_division(divisor.assuming(*_SAFE_64))
        if wide.known is not False:
            with self.code.when(wide):
                magnitude = abs(self)._long_division(abs(divisor))
                quotient.value = ((self < 0) != (divisor < 0)).choose(-magnitude, magnitude)
        largest = max(min(divisor._magnitude - 1, self._magnitude), 0)
        remainder = (self - quotient.value * divisor).assuming(0 if self.low >= 0 else -largest, largest)
        return quotient.value, remainder

    def _machine_division(self, divisor: Int) -> Int:
        like = Int(self.code, "undef", *signed_range(max((-self).bits, self.bits, divisor.bits)))
        top, bottom = like.converted(self), like.converted(divisor)
        traps = (bottom == 0) | ((bottom == -1) & (top == like.low))
        return like.holding(top._apply("sdiv", traps.choose(like.converted(1), bottom)))

    def _long_division(self, divisor: Int) -> Int:
        """For operands that are not negative. LLVM would call a C run-time library that may be absent.

        Each round takes away as many divisors as doubles can safely estimate, which settles some 47 bits.
        """
        code, like = self.code, Int(self.code, "undef", -1, max(self.high, divisor.high, 2**63))
        rest, quotient, bottom = (
            code.variable(like.converted(self)),
            code.variable(like.converted(0)),
            like.converted(divisor),
        )
        reciprocal = Float.constant(code, 1 - 2**-48) / bottom._roughly()
        with code.repeat() as stop_if:
            stop_if((rest.value < bottom) | (bottom <= 0))
            estimate = (rest.value._roughly() * reciprocal).bits
            mantissa, exponent = estimate & 2**52 - 1 | 2**52, (estimate >> 52) - 1075
            whole = exponent < 2**11
            kept = whole.choose(mantissa, mantissa >> code.word(0) - exponent)
            shift = Int.from_word(whole.choose(exponent, code.word(0)))
            step = like.holding(like.converted(Int.from_word(kept | (kept == 0).word))._apply("shl", shift))
            rest.value -= like.holding(step._apply("mul", bottom))
            quotient.value += step
        return quotient.value.assuming(0, max(self.high, 0))

    def _roughly(self) -> Float:
        """Within a few roundings of a number that is not negative."""
        total = Float.constant(self.code, 0.0)
        for shift in range(0, self.bits, 64):
            total += Float(self.code, self.code.emit(f"uitofp {(self >> shift).word} to double")) * 2.0**shift
        return total

    def __floordiv__(self, divisor: int) -> Int:
        return divmod(self, divisor)[0]

    def __mod__(self, divisor: int) -> Int:
        return divmod(self, divisor)[1]

    def __divmod__(self, divisor: int) -> tuple[Int, Int]:
        """As in Python, for a positive divisor."""
        if self.bits <= 64 and divisor < 2**63:
            # The complement of a negative number's quotient is that of its complement: no branch, and no sign.
            number = self.spanning(min(self.low, 0), max(self.high, divisor))
            sign = number >> number.bits - 1 if self.low < 0 else 0
            quotient = number.holding(number.holding(number._apply("xor", sign))._apply("udiv", divisor))
            floor = number.holding(quotient._apply("xor", sign))
            rest = number.holding(number._apply("sub", number.holding(floor._apply("mul", divisor))))
        else:
            quotient, remainder = self.divide(divisor)
            borrow = Int.from_bool(remainder < 0)
            floor, rest = quotient - borrow, remainder + borrow * divisor
        return floor.assuming(self.low // divisor, self.high // divisor), rest.assuming(0, divisor - 1)

    def divide_half_up(self, other: Int | int) -> Int:
        """The nearest whole quotient; a tie goes away from zero."""
        divisor = self._lift(other)
        quotient, remainder = self.divide(divisor)
        away = ((self < 0) != (divisor < 0)).choose(self._lift(-1), self._lift(1))
        return quotient + (abs(remainder) * 2 >= abs(divisor)).choose(away, self._lift(0))

    def to_float(self, type: str = "double") -> Float:
        """The nearest float."""
        code = self.code
        if self.bits <= 64:
            return Float(code, code.emit(f"sitofp {self} to {type}"), type)
        # Shift until it fits, keeping in the lowest bit whether anything was lost: that is all that rounding needs.
        rest, scale = code.variable(self), code.variable(Float.constant(code, 1.0, type))
        with code.repeat() as stop_if:
            stop_if(~rest.value.outside(*_SAFE_64))
            lost = Int.from_bool(rest.value.word & 255 != 0)
            rest.value = self.holding(self.converted(rest.value >> 8)._apply("or", lost))
            scale.value *= 256.0
        return rest.value.assuming(*_SAFE_64).to_float(type) * scale.value

    def fingerprint(self) -> Word:
        if self.bits <= 64:
            return self.word
        excess = self - self.wrapped(64)  # Zero for a value that could have been stored narrower.
        return self.word ^ (excess >> 64).word * 0xD6E8FEB86659FD93


def _resize(code: Code, raw: str, bits: int, wanted: int) -> str:
    if bits == wanted:
        return raw
    return code.emit(f"{'sext' if wanted > bits else 'trunc'} i{bits} {raw} to i{wanted}")
