"""How kernels read and write arrays. Every access is checked, so that a bug here raises instead of corrupting."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sqlrdd.kernels.code import Code, Position, Variable
from sqlrdd.kernels.integers import Int, bits_for
from sqlrdd.kernels.values import Bool, Float, Ordered, Value, Word

Array = np.ndarray[Any, Any]
DType = np.dtype[Any]

BOOL, BYTES, WORDS = np.dtype(np.bool_), np.dtype(np.uint8), np.dtype(np.uint64)
INT8, INT16, INT32, INT64, INT128 = map(np.dtype, ("i1", "i2", "i4", "i8", "V16"))
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

_MIX = 0x9E3779B97F4A7C15
_LANE_FACTORS = 0xD6E8FEB86659FD93, 0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3
_COMPARED_AT_ONCE, _COPIED_AT_ONCE = 32, 64  # Bytes. Most strings are shorter, and need no call of the C library.


def narrowest(low: int, high: int) -> DType:
    """The smallest integer dtype that holds the range."""
    bits = bits_for(low, high)
    return next(dtype for dtype in (INT8, INT16, INT32, INT64, INT128) if bits <= 8 * dtype.itemsize)


def dtype_of(value: Value) -> DType:
    if isinstance(value, Int):
        return narrowest(value.low, value.high)
    return {"i1": BOOL, "i64": WORDS, "float": FLOAT32, "double": FLOAT64}[value.type]


def mix(state: Word, word: Word) -> Word:
    """Fold `word` into a hash. The high bits of the result are the good ones."""
    joined = state ^ word
    return (joined ^ joined >> 32) * _MIX


class Buffer:
    """A one-dimensional array. Signed elements read as `Int`, unsigned ones as `Word`."""

    def __init__(self, code: Code, name: str, dtype: DType) -> None:
        self.code, self.name, self.dtype = code, name, dtype
        self.length = Word(code, f"{name}.length")
        self.written = False
        self._whole = self
        self._bits = 8 * dtype.itemsize
        self._element = {FLOAT32: "float", FLOAT64: "double"}.get(dtype, f"i{self._bits}")

    @staticmethod
    def constant(code: Code, values: Array | bytes) -> Buffer:
        """A table that is part of the kernel."""
        array = np.frombuffer(values, BYTES) if isinstance(values, bytes) else values
        table = Buffer(code, code.constant(array.tobytes()), array.dtype)
        table.length = code.word(len(array))
        return table

    @staticmethod
    def scratch(code: Code, dtype: DType, length: int) -> Buffer:
        """A small, uninitialised array on the stack."""
        room = Buffer(code, code.name(), dtype)
        code.prologue.append(f"{room.name} = alloca [{length} x {room._element}]")
        room.length = code.word(length)
        return room

    def part(self, start: Word, length: Word) -> Buffer:
        """Checked once, so that a loop over it need not be."""
        part = Buffer(self.code, self._run_at(start, length).removeprefix("ptr "), self.dtype)
        part.length, part._whole = length, self._whole
        return part

    def clamping(self) -> Callable[[Word], Any]:
        """Reads an element, or the last one if the index is past that. Call this before the loop."""
        self.code.fail_if(self.length == 0)
        last = self.length - 1
        return lambda index: self[Position(self.code, index.least(last).raw, set())]

    def prefetch(self, index: Word) -> None:
        """Any index is harmless."""
        self.code.declarations["declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"] = None
        self.code.do(f"call void @llvm.prefetch.p0({self._pointer(index)}, i32 0, i32 3, i32 1)")

    def _has_run(self, start: Word, count: int) -> Bool:
        return (self.length >= count) & (start <= self.length - count)

    def _pointer(self, at: Word) -> str:
        return "ptr " + self.code.emit(f"getelementptr {self._element}, ptr {self.name}, {at}")

    def _element_at(self, index: Word | Int | int) -> str:
        at = self.code.word(index) if isinstance(index, int) else index.word if isinstance(index, Int) else index
        if isinstance(at, Position):
            at.must_fit.add(self.length.raw)
        else:
            self.code.fail_if(at >= self.length)
        return self._pointer(at)

    def _run_at(self, start: Word, count: Word) -> str:
        self.code.fail_if((start > self.length) | (count > self.length - start))
        return self._pointer(start)

    def __getitem__(self, index: Word | Int | int) -> Any:
        code = self.code
        raw = code.emit(f"load {self._element}, {self._element_at(index)}, align 1")
        match self.dtype.kind:
            case "b":
                return Bool(code, code.emit(f"icmp ne i8 {raw}, 0"))
            case "f":
                return Float(code, raw, self._element)
            case "u":
                return Word(code, raw if self._bits == 64 else code.emit(f"zext {self._element} {raw} to i64"))
        return Int.from_bits(code, raw, self._bits)

    def __setitem__(self, index: Word | Int | int, value: Any) -> None:
        """An integer is cut to the element's width."""
        self._whole.written = True
        if self.dtype.kind == "f":
            raw = value.resized(self._element).raw
        else:
            word = self.code.word(value) if isinstance(value, int) else value.word if value.type == "i1" else value
            raw = (word if isinstance(word, Int) else Int.from_word(word)).raw_as(self._bits)
        self.code.do(f"store {self._element} {raw}, {self._element_at(index)}, align 1")

    def word(self, index: Word | Int | int) -> Word:
        """An element that is itself a position."""
        element = self[index]
        return element if isinstance(element, Word) else Word(self.code, element.word.raw)

    def lanes_within(self, start: Word, count: int, low: Word, high: Word) -> Word:
        """A mask of which of `count` integers from `start` lie between the bounds, which must fit an element."""
        code, lanes = self.code, f"<{count} x {self._element}>"

        def in_each(value: Word) -> str:
            element = f"{self._element} {Int.from_word(value).raw_as(self._bits)}"
            one = code.emit(f"insertelement <1 x {self._element}> poison, {element}, i32 0")
            single = f"<1 x {self._element}>"
            return code.emit(f"shufflevector {single} {one}, {single} poison, <{count} x i32> zeroinitializer")

        block = code.emit(f"load {lanes}, {self._run_at(start, code.word(count))}, align 1")
        if low is high:
            inside = code.emit(f"icmp eq {lanes} {block}, {in_each(low)}")
        else:
            above = code.emit(f"sub {lanes} {block}, {in_each(low)}")
            inside = code.emit(f"icmp ule {lanes} {above}, {in_each(high - low)}")
        mask = code.emit(f"bitcast <{count} x i1> {inside} to i{count}")
        return Word(code, mask if count == 64 else code.emit(f"zext i{count} {mask} to i64"))

    def within(self, start: Word, low: Word, high: Word) -> Word:
        """Likewise for 64 of them. Those past the end do not."""
        code = self.code
        mask, left = code.variable(code.word(0)), self.length - start
        code.fail_if(start > self.length)
        with code.when(left >= 64):
            mask.value = self.lanes_within(start, 64, low, high)
        with code.when(left < 64), code.loop(left) as offset:
            mask.value |= (self.word(start + offset) - low <= high - low).word << offset
        return mask.value

    def bytes_equal(self, start: Word, byte: Word) -> Word:
        return self.within(start, byte, byte)


class Text(Ordered):
    """A run of bytes in a buffer. Ordered byte by byte, which for UTF-8 is by code point."""

    type = "text"

    def __init__(self, data: Buffer, start: Word, length: Word) -> None:
        super().__init__(data.code, start.raw)
        self.data, self.start, self.length = data, start, length

    @staticmethod
    def constant(code: Code, value: bytes) -> Text:
        return Text(Buffer.constant(code, value), code.word(0), code.word(len(value)))

    def _pointer(self) -> str:
        return self.data._run_at(self.start, self.length)

    def __getitem__(self, offset: Word) -> Word:
        return self.data.word(self.start + offset)

    def part(self, offset: Word, length: Word) -> Text:
        return Text(self.data, self.start + offset, length)

    def between(self, start: Word, end: Word) -> Text:
        return Text(self.data, self.start + start, end - start)

    def after(self, offset: Word) -> Text:
        return self.between(offset, self.length)

    def byte_or_zero(self, offset: Word) -> Word:
        byte = self.code.variable(self.code.word(0))
        with self.code.when(offset < self.length):
            byte.value = self[offset]
        return byte.value

    def has_at(self, offset: Word, needle: Text) -> Bool:
        found: Variable[Bool] = self.code.variable((offset <= self.length) & (needle.length <= self.length - offset))
        with self.code.when(found.value):
            found.value = self.part(offset, needle.length) == needle
        return found.value

    def _difference(self, other: Text, length: Word) -> Int:
        """Of the first bytes that differ, within `length`; else 0."""
        code, size = self.code, _COMPARED_AT_ONCE
        difference = code.variable(Int.from_bits(code, "0", 32))
        settled = code.variable(self.data._has_run(self.start, size) & other.data._has_run(other.start, size))
        with code.when(settled.value):
            ours, theirs = (
                code.emit(f"load <{size} x i8>, {text.data._pointer(text.start)}, align 1") for text in (self, other)
            )
            unequal = code.emit(f"bitcast <{size} x i1> {code.emit(f'icmp ne <{size} x i8> {ours}, {theirs}')} to i32")
            at = (Word(code, code.emit(f"zext i32 {unequal} to i64")) | 1 << size).lowest_one()
            settled.value = (at < size) | (length <= size)
            first, second = (
                text.data[Position(code, (text.start + (at & size - 1)).raw, set())] for text in (self, other)
            )
            difference.value = Int.from_word((at < length).choose(first - second, code.word(0)))
        with code.when(~settled.value):
            raw = code.call("i32", "memcmp", self._pointer(), other._pointer(), length)
            difference.value = Int.from_bits(code, raw, 32)
        return difference.value

    def _compare(self, relation: str, other: Any) -> Bool:
        if relation == "eq":
            same: Variable[Bool] = self.code.variable(self.length == other.length)
            with self.code.when(same.value):
                same.value = self._difference(other, self.length) == 0
            return same.value
        difference = self._difference(other, (self.length < other.length).choose(self.length, other.length))
        return (difference == 0).choose(self.length._compare(relation, other.length), difference._compare(relation, 0))

    def copy_to(self, target: Buffer, at: Word) -> None:
        target._whole.written = True
        self.code.call("ptr", "memcpy", target._run_at(at, self.length), self._pointer(), self.length)

    def append_to(self, target: Buffer, at: Word) -> None:
        """Quicker than `copy_to`, but it may spoil the bytes that follow in `target`."""
        code, size = self.code, _COPIED_AT_ONCE
        at_once = (self.length <= size) & self.data._has_run(self.start, size) & target._has_run(at, size)
        with code.when(at_once):
            block = code.emit(f"load <{size} x i8>, {self.data._pointer(self.start)}, align 1")
            code.do(f"store <{size} x i8> {block}, {target._pointer(at)}, align 1")
        with code.when(~at_once):
            self.copy_to(target, at)

    def number_at(self, offset: Word, size: int = 8) -> Word:
        """`size` bytes, the least significant first."""
        pointer = self.data._run_at(self.start + offset, self.code.word(size))
        raw = self.code.emit(f"load i{8 * size}, {pointer}, align 1")
        return Word(self.code, raw if size == 8 else self.code.emit(f"zext i{8 * size} {raw} to i64"))

    def leading_word(self) -> Word:
        """Up to 8 bytes, the first as the most significant, and zeros after them."""
        code, count = self.code, self.length.least(self.code.word(8))
        word, has_room = code.variable(code.word(0)), self.data._has_run(self.start, 8)
        with code.when(has_room):
            whole = Word(code, code.emit(f"load i64, {self.data._pointer(self.start)}, align 1")).bytes_reversed()
            word.value = whole & ~(code.word(-1) >> (count << 2) >> (count << 2))
        with code.when(~has_room), code.loop(count) as offset:
            word.value |= self[offset] << code.word(56) - (offset << 3)
        return word.value

    def fingerprint(self) -> Word:
        """Takes four words at a time, which overlap at the end, so that the length seldom decides a branch."""
        code = self.code
        state = code.variable(self.length)
        with code.when(self.length < 8):
            state.value |= self.leading_word()
        with code.when(self.length >= 8):
            whole, last = self.data.part(self.start, self.length), self.length - 8
            with code.loop(self.length + 31 >> 5) as block:
                total = code.word(0)
                for lane, factor in enumerate(_LANE_FACTORS):
                    at = whole._pointer(((block << 5) + 8 * lane).least(last))
                    total += (Word(code, code.emit(f"load i64, {at}, align 1")) ^ factor).folded_product(factor)
                state.value = mix(state.value, total)
        return state.value

    def find(self, needle: Text, start: Word) -> Word:
        """The offset of the first non-empty `needle` at or after `start`; past the end if there is none.

        Only places that have the needle's first and last bytes are compared, and those are found 64 at a time.
        """
        code, last = self.code, needle.length - 1
        first_byte, last_byte = needle.data[needle.start], needle.data[needle.start + last]
        block, found = code.variable(start), code.variable(self.length + 1)
        with code.repeat() as stop_if:
            stop_if(block.value + needle.length > self.length)
            at = self.start + block.value
            places = code.variable(self.data.bytes_equal(at, first_byte) & self.data.bytes_equal(at + last, last_byte))
            with code.repeat() as next_block_if:
                next_block_if(places.value == 0)
                offset = block.value + places.value.lowest_one()
                stop_if(offset + needle.length > self.length)
                matches = self.part(offset, needle.length) == needle
                found.value = matches.choose(offset, found.value)
                stop_if(matches)
                places.value &= places.value - 1
            block.value += 64
        return found.value

    def find_last(self, needle: Text, before: Word) -> Word:
        """The offset of the last `needle` that starts before `before`; past the end if there is none."""
        offset, found = self.code.variable(before), self.code.variable(self.length + 1)
        with self.code.repeat() as stop_if:
            stop_if((offset.value == 0) | (found.value <= self.length))
            offset.value -= 1
            found.value = self.has_at(offset.value, needle).choose(offset.value, found.value)
        return found.value
