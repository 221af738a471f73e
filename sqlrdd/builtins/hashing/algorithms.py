"""Murmur3 and XXH64 as Spark computes them, in a kernel. Each step takes the hash so far as its seed."""

from __future__ import annotations

from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.values import Word

_LOW = 0xFFFFFFFF
_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5


class Murmur3:
    """32 bits. The upper half of a word is meaningless."""

    @staticmethod
    def _mixed(state: Word, block: Word) -> Word:
        return (state ^ (block * 0xCC9E2D51).rotated(15, 32) * 0x1B873593).rotated(13, 32) * 5 + 0xE6546B64

    @staticmethod
    def _finished(state: Word, size: Word | int) -> Word:
        state = (state ^ size) & _LOW
        state = (state ^ state >> 16) * 0x85EBCA6B & _LOW
        state = (state ^ state >> 13) * 0xC2B2AE35 & _LOW
        return state ^ state >> 16

    @classmethod
    def of_int(cls, seed: Word, value: Word) -> Word:
        return cls._finished(cls._mixed(seed, value), 4)

    @classmethod
    def of_long(cls, seed: Word, value: Word) -> Word:
        return cls._finished(cls._mixed(cls._mixed(seed, value), value >> 32), 8)

    @classmethod
    def of_bytes(cls, seed: Word, text: Text) -> Word:
        """Unlike the standard, Spark mixes in each of the last bytes as a signed block of its own."""
        code = text.code
        state = code.variable(seed)
        with code.loop(text.length >> 2) as block:
            state.value = cls._mixed(state.value, text.number_at(block << 2, 4))
        with code.loop(text.length & 3) as place:
            state.value = cls._mixed(state.value, (text[(text.length & ~3) + place] ^ 0x80) - 0x80)
        return cls._finished(state.value, text.length)


class XxHash64:
    @staticmethod
    def _round(lane: Word, block: Word) -> Word:
        return (block * _P2 + lane).rotated(31) * _P1

    @classmethod
    def _with_long(cls, state: Word, value: Word) -> Word:
        return (state ^ cls._round(value.code.word(0), value)).rotated(27) * _P1 + _P4

    @staticmethod
    def _with_int(state: Word, value: Word) -> Word:
        return (state ^ (value & _LOW) * _P1).rotated(23) * _P2 + _P3

    @staticmethod
    def _finished(state: Word) -> Word:
        state = (state ^ state >> 33) * _P2
        state = (state ^ state >> 29) * _P3
        return state ^ state >> 32

    @classmethod
    def of_int(cls, seed: Word, value: Word) -> Word:
        return cls._finished(cls._with_int(seed + (_P5 + 4), value))

    @classmethod
    def of_long(cls, seed: Word, value: Word) -> Word:
        return cls._finished(cls._with_long(seed + (_P5 + 8), value))

    @classmethod
    def of_bytes(cls, seed: Word, text: Text) -> Word:
        code, size = text.code, text.length
        state = code.variable(seed + _P5)
        with code.when(size >= 32):
            lanes = [code.variable(seed + start) for start in (_P1 + _P2, _P2, 0, -_P1)]
            with code.loop(size >> 5) as stripe:
                for at, lane in enumerate(lanes):
                    lane.value = cls._round(lane.value, text.number_at((stripe << 5) + 8 * at))
            a, b, c, d = (lane.value for lane in lanes)
            state.value = a.rotated(1) + b.rotated(7) + c.rotated(12) + d.rotated(18)
            for total in (a, b, c, d):
                state.value = (state.value ^ cls._round(code.word(0), total)) * _P1 + _P4
        state.value += size
        with code.loop((size & 31) >> 3) as block:
            state.value = cls._with_long(state.value, text.number_at((size & ~31) + (block << 3)))
        with code.when(size & 4 != 0):
            state.value = cls._with_int(state.value, text.number_at(size & ~7, 4))
        with code.loop(size & 3) as place:
            state.value = (state.value ^ text[(size & ~3) + place] * _P5).rotated(11) * _P1
        return cls._finished(state.value)


Algorithm = type[Murmur3] | type[XxHash64]
