"""Random values, and numbers for rows. With a seed, a partition draws what Spark's partition of that number does."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator
from weakref import WeakKeyDictionary

import numpy as np

from sqlrdd.assumptions import only_for_now
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.hashing.algorithms import Murmur3
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant, numeric
from sqlrdd.datatypes import DOUBLE, INT, LONG, NULL, STRING, DataType, Decimal, Floating, Integral
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import repeated
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BYTES, INT32, INT64, WORDS, Array, Buffer, Text
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Strings, Vector
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Attribute, Call, Expr, Literal
from sqlrdd.rdd.task_context import Part, TaskContext

Source = Callable[[int], Iterator[Array]]
"""Gives the endless values that follow from a seed, in blocks."""

_BLOCK = 1 << 13
_ARRAY_SEED = 0x3C074A61  # With which Scala hashes bytes.
_ALPHABET = np.frombuffer(b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", BYTES)


class _Stream:
    def __init__(self, blocks: Iterator[Array]) -> None:
        self._blocks, self._left = blocks, next(blocks)

    def take(self, count: int) -> Array:
        parts, found = [self._left], len(self._left)
        while found < count:
            parts.append(next(self._blocks))
            found += len(parts[-1])
        values = np.concatenate(parts) if len(parts) > 1 else self._left
        self._left = values[count:]
        return values[:count]


_streams: WeakKeyDictionary[Part, dict[Attribute, _Stream]] = WeakKeyDictionary()


def _partition() -> int:
    return task.part.number if (task := TaskContext.get()) else 0


def _draw(call: Call, count: int) -> Array:
    """The call's next values: its stream goes on from batch to batch, and starts anew in each partition."""
    source, seed, identity = call.options[:3]
    streams = _streams.setdefault(task.part, {}) if (task := TaskContext.get()) else {}
    if identity not in streams:
        streams[identity] = _Stream(source(seed + _partition()))
    return streams[identity].take(count)


@kernel
def _scrambled(code: Kernel, seed: Word) -> Buffer:
    low = Murmur3.of_long(code.word(_ARRAY_SEED), seed.bytes_reversed())
    state = code.new_buffer(WORDS, 1)
    state[0] = Murmur3.of_long(low, seed.bytes_reversed()) << 32 | low
    return state


@kernel
def _shifted(code: Kernel, earlier: Buffer) -> Buffer:
    states, state = code.new_buffer(WORDS, _BLOCK), code.variable(earlier.word(earlier.length - 1))
    with code.loop(states.length) as step:
        state.value ^= state.value << 21
        state.value ^= state.value >> 35
        state.value ^= state.value << 4
        states[step] = state.value
    return states


def _xorshift(seed: int) -> Iterator[Array]:
    states = _scrambled(seed)
    while True:
        yield (states := _shifted(states))


def _fractions(seed: int) -> Iterator[Array]:
    return ((((states[0::2] & 2**26 - 1) << 27) + (states[1::2] & 2**27 - 1)) * 2.0**-53 for states in _xorshift(seed))


def _normals(seed: int) -> Iterator[Array]:
    """Marsaglia's polar method."""
    for fractions in _fractions(seed):
        points = fractions.reshape(-1, 2) * 2 - 1
        squares = (points * points).sum(axis=1, keepdims=True)
        inside = ((squares < 1) & (squares > 0))[:, 0]
        yield (points[inside] * np.sqrt(-2 * np.log(squares[inside]) / squares[inside])).ravel()


def _characters(seed: int) -> Iterator[Array]:
    return (_ALPHABET[np.abs(np.fmod(states.astype(INT32), len(_ALPHABET)))] for states in _xorshift(seed))


def _uuids(seed: int) -> Iterator[Array]:
    """36 characters for each."""
    twister = np.random.RandomState(divmod(seed % 2**64, 2**32))
    while True:
        raw = twister.randint(0, 2**32, _BLOCK, np.uint32).astype(">u4").view(BYTES).reshape(-1, 16)
        raw[:, 6], raw[:, 8] = raw[:, 6] & 0x0F | 0x40, raw[:, 8] & 0x3F | 0x80
        _spell_uuids(raw.ravel(), spelled := np.empty(36 * len(raw), BYTES))
        yield spelled


@kernel
def _spell_uuids(code: Kernel, raw: Buffer, spelled: Buffer) -> None:
    out = Writer(spelled)
    with code.loop(raw.length >> 4) as row:
        for start, end in itertools.pairwise((0, 4, 6, 8, 10, 16)):
            if start:
                out.byte(ord("-"))
            out.hex_text(Text(raw, row * 16 + start, code.word(end - start)), lower_case=True)


def _row_numbers(partition: int) -> Iterator[Array]:
    return (np.arange(start, start + _BLOCK, dtype=INT64) for start in itertools.count(partition << 33, _BLOCK))


@on_vectors("random", deterministic=False, nullable=False)
def drawn(call: Call, length: int) -> Vector:
    """The options are the source, the seed, a column id that tells the call from its copies, and a string's size."""
    if call.type != STRING:
        return Vector(_draw(call, length))
    size = call.options[3]
    if length * size >= 2**32:
        raise evaluation.text_too_long()
    return Vector(Strings(np.arange(length + 1, dtype=INT64) * size, _draw(call, length * size)))


def drawing(name: str, source: Source, seed: Expr | None, type: DataType, size: int = 0) -> Expr:
    if seed and seed.type not in (INT, LONG, NULL):
        raise evaluation.wrong_argument_type(name, "an INT or a BIGINT as its seed", seed.type.sql)
    only_for_now()
    start = constant(seed, name, "seed", int) or 0 if seed else int.from_bytes(os.urandom(8), signed=True)
    return Call(drawn, (), type, options=(source, start, Attribute.new("stream", LONG), size))


@function("rand", "random", constants=[0])
def rand(rules: Rules, seed: Expr | None = None) -> Expr:
    """A random number from 0 up to 1.

    > SELECT rand(7) < 1, rand() >= 0
    true | true
    """
    return drawing("rand", _fractions, seed, DOUBLE)


@function("randn", constants=[0])
def randn(rules: Rules, seed: Expr | None = None) -> Expr:
    """A random number from the standard normal distribution.

    > SELECT abs(randn(7)) < 10
    true
    """
    return drawing("randn", _normals, seed, DOUBLE)


@function("uniform", constants=[0, 1, 2])
def uniform(rules: Rules, min: Expr, max: Expr, seed: Expr | None = None) -> Expr:
    """A random number from `min` up to `max`, which are constants. It is whole if both are.

    > SELECT uniform(3, 4), uniform(0.5D, 1, 7) >= 0.5
    3 | true
    """
    bounds = [numeric("uniform", bound, rules) for bound in (min, max)]
    for name, bound in (("min", min), ("max", max)):
        if bound.type == STRING:
            raise evaluation.wrong_argument_type("uniform", "a number", STRING.sql)
        constant(bound, "uniform", name, object)
    types = [bound.type for bound in bounds]
    inexact: list[DataType] = [type for type in types if isinstance(type, Floating)] or [
        t for t in types if isinstance(t, Decimal)
    ]
    type = common_type(inexact or types, rules)
    assert isinstance(type, Integral | Floating | Decimal)
    low, high = (cast(bound, DOUBLE, rules) for bound in bounds)
    offset = calling("*", rules, calling("-", rules, high, low), drawing("uniform", _fractions, seed, DOUBLE))
    return cast(calling("+", rules, low, offset), type, rules)


@function("randstr", constants=[0, 1])
def randstr(rules: Rules, length: Expr, seed: Expr | None = None) -> Expr:
    """`length` random digits and ASCII letters.

    > SELECT length(randstr(8))
    8
    """
    if (size := constant(length, "randstr", "length", int) or 0) < 0:
        raise evaluation.invalid_argument("randstr", "The length is negative")
    return drawing("randstr", _characters, seed, STRING, size)


@function("uuid", constants=[0])
def uuid(rules: Rules, seed: Expr | None = None) -> Expr:
    """A random UUID, of version 4.

    > SELECT length(uuid()), substring(uuid(), 14, 2)
    36 | -4
    """
    return drawing("uuid", _uuids, seed, STRING, 36)


@function("monotonically_increasing_id")
def monotonically_increasing_id(rules: Rules) -> Expr:
    """A different number for each row: the partition's number times 2^33, plus the row's within it.

    > SELECT monotonically_increasing_id() >= 0
    true
    """
    return drawing("monotonically_increasing_id", _row_numbers, Literal(0, INT), LONG)


@on_vectors("spark_partition_id", deterministic=False, nullable=False)
def partition_number(call: Call, length: int) -> Vector:
    return repeated(Vector(np.full(1, _partition(), INT32)), length)


@function("spark_partition_id")
def spark_partition_id(rules: Rules) -> Expr:
    """The number of the row's partition.

    > SELECT spark_partition_id() >= 0
    true
    """
    return Call(partition_number, (), INT)
