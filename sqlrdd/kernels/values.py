"""Machine values. An operator on one appends an instruction to the kernel being generated."""

from __future__ import annotations

import copy
import operator
import struct
from functools import reduce
from typing import TYPE_CHECKING, Any, NoReturn, Self

if TYPE_CHECKING:
    from sqlrdd.kernels.code import Code


class Value:
    type: str

    def __init__(self, code: Code, raw: str) -> None:
        self.code, self.raw = code, raw

    def __str__(self) -> str:
        return f"{self.type} {self.raw}"

    def __bool__(self) -> NoReturn:
        raise TypeError("this value exists only when the kernel runs: branch on it with `code.when`")

    def holding(self, raw: str) -> Self:
        """Another value of the same kind."""
        other = copy.copy(self)
        other.raw = raw
        return other

    def converted(self, other: Any) -> Value:
        """`other` in this value's machine type."""
        if other.type != self.type:
            raise TypeError(f"expected {self.type}, got {other.type}")
        return self.holding(other.raw)

    def common(self, other: Any) -> Self:
        """A value of the kind that can hold both this one and `other`."""
        return self

    def _apply(self, instruction: str, other: Any) -> str:
        return self.code.emit(f"{instruction} {self}, {self.converted(other).raw}")


class Ordered(Value):
    """`==` and the like are SQL's comparisons, in which every pair of values has an order."""

    def _compare(self, relation: str, other: Any) -> Bool:
        raise NotImplementedError

    def __eq__(self, other: Any) -> Bool:  # type: ignore[override]
        return self._compare("eq", other)

    def __ne__(self, other: Any) -> Bool:  # type: ignore[override]
        return ~self._compare("eq", other)

    def __lt__(self, other: Any) -> Bool:
        return self._compare("lt", other)

    def __gt__(self, other: Any) -> Bool:
        return self._compare("gt", other)

    def __le__(self, other: Any) -> Bool:
        return ~self._compare("gt", other)

    def __ge__(self, other: Any) -> Bool:
        return ~self._compare("lt", other)

    def fingerprint(self) -> Word:
        """64 bits that are the same for equal values, however they are stored."""
        raise NotImplementedError


class Bool(Ordered):
    type = "i1"

    @staticmethod
    def constant(code: Code, value: bool) -> Bool:
        return Bool(code, "true" if value else "false")

    @property
    def known(self) -> bool | None:
        """The value, if it is settled already while generating."""
        return {"true": True, "false": False}.get(self.raw)

    def __invert__(self) -> Bool:
        if self.known is not None:
            return Bool.constant(self.code, not self.known)
        return Bool(self.code, self.code.emit(f"xor {self}, true"))

    def _combine(self, instruction: str, decisive: bool, other: Bool) -> Bool:
        if self.known is decisive or other.known is (not decisive):
            return self
        if other.known is decisive or self.known is (not decisive):
            return other
        return Bool(self.code, self._apply(instruction, other))

    def __and__(self, other: Bool) -> Bool:
        return self._combine("and", False, other)

    def __or__(self, other: Bool) -> Bool:
        return self._combine("or", True, other)

    def _compare(self, relation: str, other: Any) -> Bool:
        return Bool(self.code, self._apply("icmp eq" if relation == "eq" else f"icmp u{relation}", other))

    def choose[V: Value](self, if_true: V, if_false: V) -> V:
        """One of two values, both already computed: there is no branch."""
        if self.known is not None:
            return if_true if self.known else if_false
        like = if_true.common(if_false)
        if if_true.raw == if_false.raw and if_true.type == if_false.type == like.type:
            return like.holding(if_true.raw)
        return like.holding(self.code.emit(f"select {self}, {like.converted(if_true)}, {like.converted(if_false)}"))

    def fingerprint(self) -> Word:
        return self.word

    @property
    def word(self) -> Word:
        return Word(self.code, self.code.emit(f"zext {self} to i64"))


class Word(Ordered):
    """64 bits that wrap around and compare unsigned: positions, counts, hashes and masks."""

    type = "i64"

    @staticmethod
    def constant(code: Code, value: int) -> Word:
        return Word(code, str((value + 2**63) % 2**64 - 2**63))

    def holding(self, raw: str) -> Word:
        return Word(self.code, raw)

    def converted(self, other: Any) -> Value:
        return Word.constant(self.code, other) if isinstance(other, int) else super().converted(other)

    def _compute(self, instruction: str, other: Word | int) -> Word:
        return Word(self.code, self._apply(instruction, other))

    def __add__(self, other: Word | int) -> Word:
        return self._compute("add", other)

    def __sub__(self, other: Word | int) -> Word:
        return self._compute("sub", other)

    def __mul__(self, other: Word | int) -> Word:
        return self._compute("mul", other)

    def __and__(self, other: Word | int) -> Word:
        return self._compute("and", other)

    def __or__(self, other: Word | int) -> Word:
        return self._compute("or", other)

    def __xor__(self, other: Word | int) -> Word:
        return self._compute("xor", other)

    def __lshift__(self, other: Word | int) -> Word:
        return self._compute("shl", other & 63)

    def __rshift__(self, other: Word | int) -> Word:
        return self._compute("lshr", other & 63)

    def _compare(self, relation: str, other: Any) -> Bool:
        return Bool(self.code, self._apply("icmp eq" if relation == "eq" else f"icmp u{relation}", other))

    def __invert__(self) -> Word:
        return self ^ -1

    def within(self, least: int | str, most: int | str) -> Bool:
        """A bound may be a character."""
        low, high = (ord(bound) if isinstance(bound, str) else bound for bound in (least, most))
        return self - low <= high - low

    def among(self, characters: str) -> Bool:
        return reduce(operator.or_, (self == ord(character) for character in characters))

    def divide(self, other: Word) -> tuple[Word, Word]:
        """The quotient and the remainder. Division by zero is meaningless, but harmless."""
        divisor = other | (other == 0).word
        return self._compute("udiv", divisor), self._compute("urem", divisor)

    def folded_product(self, factor: int) -> Word:
        """The two halves of the 128-bit product, XORed: every bit of this word has a say in each of its bits."""
        emit = self.code.emit
        product = emit(f"mul i128 {emit(f'zext {self} to i128')}, {factor}")
        folded = emit(f"xor i128 {product}, {emit(f'lshr i128 {product}, 64')}")
        return Word(self.code, emit(f"trunc i128 {folded} to i64"))

    def least(self, other: Word) -> Word:
        return (self < other).choose(self, other)

    def rotated(self, places: Word | int, bits: int = 64) -> Word:
        """The low `bits` bits, turned to the left."""
        if bits == 64:
            return Word(self.code, self.code.call("i64", "llvm.fshl.i64", self, self, self.converted(places)))
        low, by = (f"i{bits} {self.code.emit(f'trunc {self.converted(part)} to i{bits}')}" for part in (self, places))
        turned = self.code.call(f"i{bits}", f"llvm.fshl.i{bits}", low, low, by)
        return Word(self.code, self.code.emit(f"zext i{bits} {turned} to i64"))

    def bytes_reversed(self) -> Word:
        return Word(self.code, self.code.call("i64", "llvm.bswap.i64", self))

    def leading_zeros(self) -> Word:
        return Word(self.code, self.code.call("i64", "llvm.ctlz.i64", self, "i1 false"))

    def count_ones(self) -> Word:
        return Word(self.code, self.code.call("i64", "llvm.ctpop.i64", self))

    def lowest_one(self) -> Word:
        return Word(self.code, self.code.call("i64", "llvm.cttz.i64", self, "i1 false"))

    def fingerprint(self) -> Word:
        return self


class Float(Ordered):
    """A `float` or a `double`. As in Spark, NaN equals itself and is greater than everything else."""

    def __init__(self, code: Code, raw: str, type: str = "double") -> None:
        super().__init__(code, raw)
        self.type = type

    @staticmethod
    def constant(code: Code, value: float, type: str = "double") -> Float:
        return Float(code, f"0x{struct.pack('>d', value).hex()}").resized(type)

    def resized(self, type: str) -> Float:
        if type == self.type:
            return self
        instruction = "fpext" if type == "double" else "fptrunc"
        return Float(self.code, self.code.emit(f"{instruction} {self} to {type}"), type)

    def converted(self, other: Any) -> Float:
        return other.resized(self.type) if isinstance(other, Float) else Float.constant(self.code, other, self.type)

    def __add__(self, other: Float | float) -> Float:
        return self.holding(self._apply("fadd", other))

    def __sub__(self, other: Float | float) -> Float:
        return self.holding(self._apply("fsub", other))

    def __mul__(self, other: Float | float) -> Float:
        return self.holding(self._apply("fmul", other))

    def __truediv__(self, other: Float | float) -> Float:
        return self.holding(self._apply("fdiv", other))

    def __mod__(self, other: Float | float) -> Float:
        """The remainder, with the sign of the dividend."""
        return self.holding(self._apply("frem", other))

    def __neg__(self) -> Float:
        return self.holding(self.code.emit(f"fneg {self}"))

    def __abs__(self) -> Float:
        return self.intrinsic("fabs")

    def intrinsic(self, name: str, *others: Float) -> Float:
        """One of LLVM's functions on floats, such as "floor" or "sqrt"."""
        suffix = "f64" if self.type == "double" else "f32"
        return self.holding(self.code.call(self.type, f"llvm.{name}.{suffix}", self, *others))

    def library(self, name: str, *others: Float) -> Float:
        """One of the C library's functions on doubles, such as "expm1"."""
        return self.holding(self.code.call("double", name, self, *others))

    @property
    def bits(self) -> Word:
        """The IEEE 754 encoding."""
        if self.type == "double":
            return Word(self.code, self.code.emit(f"bitcast {self} to i64"))
        return Word(self.code, self.code.emit(f"zext i32 {self.code.emit(f'bitcast {self} to i32')} to i64"))

    @property
    def is_finite(self) -> Bool:
        return abs(self) < float("inf")

    @property
    def is_nan(self) -> Bool:
        return Bool(self.code, self._apply("fcmp uno", self))

    def _compare(self, relation: str, other: Any) -> Bool:
        that = self.converted(other)
        if relation == "eq":
            return Bool(self.code, self._apply("fcmp oeq", that)) | (self.is_nan & that.is_nan)
        less, more = (self, that) if relation == "lt" else (that, self)
        return Bool(self.code, less._apply("fcmp ult", more)) & ~less.is_nan

    def normalized(self) -> Float:
        """The one spelling of this value: -0.0 becomes 0.0, and every NaN the same NaN."""
        return self.is_nan.choose(self.converted(float("nan")), self + 0.0)

    def fingerprint(self) -> Word:
        return self.normalized().resized("double").bits
