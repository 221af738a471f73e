"""CRC-32, MD5 (RFC 1321), SHA-1 and SHA-2 (FIPS 180-4) as kernels: `hashlib` would cost a call for each row."""

from __future__ import annotations

import decimal
import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.operations import Site, emitted, reusing, written
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, scalar
from sqlrdd.datatypes import BINARY, INT, LONG, STRING
from sqlrdd.kernels.code import Code
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import BYTES, WORDS, Buffer, Text
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Call, Case, Expr, Literal

_MD5_START = 0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476
_MD5_TURNS = (7, 12, 17, 22), (5, 9, 14, 20), (4, 11, 16, 23), (6, 10, 15, 21)
_SHA1_CONSTANTS = 0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6
_SHA2_SIZES = 0, 224, 256, 384, 512
_SHA2_TURNS = {
    32: ((7, 18, 3), (17, 19, 10), (2, 13, 22), (6, 11, 25)),
    64: ((1, 8, 7), (19, 61, 6), (28, 34, 39), (14, 18, 41)),
}


def _table(code: Code, numbers: Sequence[int]) -> Buffer:
    return Buffer.constant(code, np.array(numbers, WORDS))


class _Digest:
    """What these digests share: registers of `bits` bits, into which blocks of 16 words are folded."""

    def __init__(self, code: Code, start: Sequence[int], bits: int = 32, big_endian: bool = True) -> None:
        self.code, self.bits, self._big_endian = code, bits, big_endian
        self._totals = [code.variable(code.word(value)) for value in start]
        self._registers = [code.variable(code.word(0)) for _ in start]
        self.words = Buffer.scratch(code, WORDS, 80)

    @property
    def registers(self) -> list[Word]:
        return [register.value for register in self._registers]

    @registers.setter
    def registers(self, values: Sequence[Word]) -> None:
        for register, value in zip(self._registers, values, strict=True):
            register.value = value

    @contextmanager
    def each_block(self, message: Text) -> Iterator[None]:
        """The message is followed by a 1 bit, zeros, and its length in bits."""
        code, size, step = self.code, message.length, self.bits // 8
        block, shift = Buffer.scratch(code, BYTES, 16 * step), (16 * step).bit_length() - 1
        count = (size + 2 * step >> shift) + 1
        with code.loop(count) as number:
            start = number << shift
            with code.loop(block.length) as place:
                block[place] = 0
            message.between(start.least(size), (start + block.length).least(size)).copy_to(block, code.word(0))
            with code.when(size - start < block.length):
                block[size - start] = 0x80
            with code.when(number == count - 1), code.loop(code.word(8)) as place:
                at = block.length - place - 1 if self._big_endian else block.length + place - 8
                block[at] = size << 3 >> (place << 3)
            with code.loop(code.word(16)) as place:
                self.words[place] = self._ordered(Text(block, code.word(0), block.length).number_at(place * step, step))
            self.registers = [total.value for total in self._totals]
            yield
            for total, value in zip(self._totals, self.registers, strict=True):
                total.value += value

    def _ordered(self, word: Word) -> Word:
        return word.bytes_reversed() >> 64 - self.bits if self._big_endian else word

    def write(self, out: Writer, size: int) -> None:
        """The first `size` bytes of the digest, in hexadecimal."""
        code, digest = self.code, Buffer.scratch(self.code, BYTES, size)
        for at, total in enumerate(self._totals):
            self.words[at] = self._ordered(total.value)
        with code.loop(digest.length) as place:
            digest[place] = self.words.word(place >> (2 if self.bits == 32 else 3)) >> (place << 3 & self.bits - 1)
        out.hex_text(Text(digest, code.word(0), digest.length), lower_case=True)


@scalar(BINARY, returns=STRING)
@written()
def md5(site: Site, out: Writer, col: Text) -> None:
    """The MD5 digest, in hexadecimal.

    > SELECT md5('abc')
    900150983cd24fb0d6963f7d28e17f72
    """
    code, digest = site.code, _Digest(site.code, _MD5_START, big_endian=False)
    with digest.each_block(col):
        a, b, c, d = digest.registers
        for step in range(64):
            stage = step // 16
            mixed = (d ^ b & (c ^ d), c ^ d & (b ^ c), b ^ c ^ d, c ^ (b | ~d))[stage]
            word = digest.words.word((step, 5 * step + 1, 3 * step + 5, 7 * step)[stage] % 16)
            total = a + word + code.word(int(abs(math.sin(step + 1)) * 2**32)) + mixed
            a, b, c, d = d, b + total.rotated(_MD5_TURNS[stage][step % 4], 32), b, c
        digest.registers = [a, b, c, d]
    digest.write(out, 16)


def _choice(x: Word, y: Word, z: Word) -> Word:
    return z ^ x & (y ^ z)


def _majority(x: Word, y: Word, z: Word) -> Word:
    return x & y | z & (x | y)


def _parity(x: Word, y: Word, z: Word) -> Word:
    return x ^ y ^ z


@scalar(BINARY, returns=STRING, aliases="sha")
@written()
def sha1(site: Site, out: Writer, col: Text) -> None:
    """The SHA-1 digest, in hexadecimal.

    > SELECT sha1('abc')
    a9993e364706816aba3e25717850c26c9cd0d89d
    """
    code, digest = site.code, _Digest(site.code, (*_MD5_START, 0xC3D2E1F0))
    word = digest.words.word
    mixers: list[Callable[..., Word]] = [_choice, _parity, _majority, _parity]
    with digest.each_block(col):
        with code.loop(code.word(64)) as at:
            digest.words[at + 16] = (word(at + 13) ^ word(at + 8) ^ word(at + 2) ^ word(at)).rotated(1, 32)
        for stage, (mix, constant) in enumerate(zip(mixers, _SHA1_CONSTANTS, strict=True)):
            with code.loop(code.word(20)) as step:
                a, b, c, d, e = digest.registers
                total = a.rotated(5, 32) + mix(b, c, d) + e + constant + word(step + 20 * stage)
                digest.registers = [total, a, b.rotated(30, 32), c, d]
    digest.write(out, 20)


@cache
def _roots_of_primes(degree: int) -> list[int]:
    """The first 64 bits after the point, for the first 80 primes."""
    primes = [number for number in range(2, 410) if all(number % factor for factor in range(2, number))]
    with decimal.localcontext(decimal.Context(prec=40)):
        return [int(prime ** (1 / decimal.Decimal(degree)) % 1 * 2**64) for prime in primes]


@written("sha2")
def sha2_digest(site: Site, out: Writer, message: Text) -> None:
    code, [size] = site.code, site.call.options
    bits, steps = (32, 64) if size <= 256 else (64, 80)
    squares = _roots_of_primes(2)
    digest = _Digest(code, squares[8:16] if size in (224, 384) else [root >> 64 - bits for root in squares[:8]], bits)
    constants, word = _table(code, [root >> 64 - bits for root in _roots_of_primes(3)]), digest.words.word

    def sigma(kind: int, x: Word) -> Word:
        first, second, third = _SHA2_TURNS[bits][kind]
        last = (x & 2**bits - 1) >> third if kind < 2 else x.rotated(bits - third, bits)
        return x.rotated(bits - first, bits) ^ x.rotated(bits - second, bits) ^ last

    with digest.each_block(message):
        with code.loop(code.word(steps - 16)) as at:
            digest.words[at + 16] = word(at) + sigma(0, word(at + 1)) + word(at + 9) + sigma(1, word(at + 14))
        with code.loop(code.word(steps)) as step:
            a, b, c, d, e, f, g, h = digest.registers
            total = h + constants.word(step) + word(step) + sigma(3, e) + _choice(e, f, g)
            digest.registers = [total + sigma(2, a) + _majority(a, b, c), a, b, c, d + total, e, f, g]
    digest.write(out, size // 8)


@function("sha2", constants=[1])
def sha2(rules: Rules, col: Expr, numBits: Expr) -> Expr:
    """The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal. 0 means 256, and other sizes give NULL.

    > SELECT sha2('abc', 224), sha2('abc', 100)
    23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7 | NULL
    """
    message, wanted = implicitly("sha2", col, BINARY, rules), implicitly("sha2", numBits, INT, rules)

    def digest(message: Expr, size: int) -> Expr:
        return (
            Call(sha2_digest, (message,), STRING, options=(size or 256,))
            if size in _SHA2_SIZES
            else Literal(None, STRING)
        )

    def by_size(message: Expr, wanted: Expr) -> Expr:
        branches = [(calling("=", rules, wanted, Literal(size, INT)), digest(message, size)) for size in _SHA2_SIZES]
        return Case(tuple(branches), Literal(None, STRING))

    return digest(message, wanted.value) if isinstance(wanted, Literal) else reusing([message, wanted], by_size)


@scalar(BINARY, returns=LONG)
@emitted()
def crc32(site: Site, col: Text) -> Int:
    """The CRC-32 checksum.

    > SELECT crc32('123456789')
    3421780262
    """
    code, ones = site.code, 0xFFFFFFFF
    table = _table(code, [zlib.crc32(bytes([byte]), ones) ^ ones for byte in range(256)])
    state = code.variable(code.word(ones))
    with code.loop(col.length) as offset:
        state.value = table.word((state.value ^ col[offset]) & 0xFF) ^ state.value >> 8
    return Int.from_word(state.value ^ ones).assuming(0, ones)
