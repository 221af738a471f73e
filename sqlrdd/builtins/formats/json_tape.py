"""JSON documents, cut into tokens that can be walked in all documents at once.

A node is the number of a value's first token. A member of an object is its value's node, and its key is the token
before. Node 0 is a null that stands for whatever is missing, so that no step of a walk needs a case for that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from sqlrdd.builtins.formats.json_grammar import END_OF_TEXT, IN_TOKEN, STOPPED, WIDTH, Dialect, Gap, Kind, transitions
from sqlrdd.builtins.formats.json_strings import write_unescaped
from sqlrdd.columns.nested import Lists, offsets_of
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import STRING
from sqlrdd.errors import nested
from sqlrdd.kernels.gather import flat, gather
from sqlrdd.kernels.grouping import Grouping
from sqlrdd.kernels.jit import Bundle, Kernel, kernel
from sqlrdd.kernels.memory import BYTES, INT32, Array, Buffer, Text, mix
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Strings, Texts, Vector
from sqlrdd.kernels.writer import Writer, written

MOST_NESTED = 1000
_MOST_BYTES = 1 << 30
_UNBROKEN = -1
_EACH = 0x0101010101010101


class _Tokens:
    """A `Tape`, in a kernel."""

    def __init__(self, data: Buffer, kinds: Buffer, starts: Buffer, ends: Buffer, afters: Buffer) -> None:
        self.code, self.data, self.kinds, self.starts, self.ends, self.afters = (
            data.code,
            data,
            kinds,
            starts,
            ends,
            afters,
        )

    def text(self, token: Word) -> Text:
        start = self.starts.word(token)
        return Text(self.data, start, self.ends.word(token) - start)


class Tape(Bundle):
    """Token i is `data[starts[i]:ends[i]]`, without any quotes. If it starts a value, `afters[i]` follows that."""

    def __init__(self, data: Array, room: int) -> None:
        self.data, self.kinds = data, np.empty(room, BYTES)
        self.starts, self.ends, self.afters = (np.empty(room, INT32) for _ in range(3))
        self.kinds[0], self.starts[0], self.ends[0], self.afters[0] = Kind.NULL, 0, 0, 1

    def parts(self) -> tuple[Any, ...]:
        return self.data, self.kinds, self.starts, self.ends, self.afters

    @staticmethod
    def traced(*parts: Any) -> _Tokens:
        return _Tokens(*parts)

    def kinds_of(self, nodes: Array) -> Array:
        kinds: Array = gather(self.kinds, nodes)
        return kinds

    def children(self, nodes: Array, kind: Kind) -> Lists:
        """The nodes of the elements of arrays, or of the members of objects. NULL for a node of another kind."""
        offsets = offsets_of(_count_children(self, nodes, kind))
        return Lists(offsets, Vector(_list_children(self, nodes, kind, int(offsets[-1]))), self.kinds_of(nodes) == kind)

    def elements(self, nodes: Array, index: int) -> Array:
        """Each array's element at `index`, from 0."""
        found: Array = _find_elements(self, nodes, index)
        return found

    def members(self, nodes: Array, names: Sequence[str], first: bool = False, skips_null: bool = False) -> Array:
        """For each of the distinct `names`, a row with that member of each object.

        Of several, it is the last or the `first`.
        """
        found = np.zeros((len(names), len(nodes)), INT32)
        keys = Strings.of([name.encode(errors="surrogateescape") for name in names])
        _find_members(self, nodes, keys, np.zeros(4 * len(names) + 8, INT32), found.ravel(), first, skips_null)
        return found

    def keys(self, members: Array) -> tuple[list[str], Array]:
        """The distinct keys of these members, and which of them each has."""
        grouping = Grouping()
        numbers = grouping.number([self.texts(members - 1)], len(members))
        return to_python(grouping.keys()[0], STRING), numbers

    def texts(self, tokens: Array) -> Vector:
        """As they are written, but without quotes and escapes."""
        room = int((gather(self.ends, tokens) - gather(self.starts, tokens)).sum())
        return Vector(written(_copy_tokens, len(tokens), room, self, tokens))


class Documents(NamedTuple):
    tape: Tape
    roots: Array
    """The node of each document; 0 if it is NULL, blank or broken."""
    breaks: Array
    """The offset in each document at which it stops being JSON; -1 if it does not."""


def parse(texts: Vector, dialect: Dialect, ignores_tail: bool = True) -> Documents:
    """With `ignores_tail`, as in Spark's functions, a document ends with its first value."""
    texts = flat(texts)
    first, last = int(texts.values.offsets[0]), int(texts.values.offsets[-1])
    if last - first > _MOST_BYTES:
        raise nested.too_much_json()
    own = Strings(texts.values.offsets - first, texts.values.data[first:last])
    tape = Tape(own.data, last - first + 2)  # Only the pages that tokens reach are ever touched.
    roots, breaks, count = _tokenize(tape, Vector(own, texts.valid), len(own), transitions(dialect), ignores_tail)
    if len(keys := np.flatnonzero(tape.kinds[:count] == Kind.ESCAPED_KEY)):  # From here on, keys compare as bytes.
        plain = tape.texts(keys).values
        bounds = len(tape.data) + plain.offsets
        tape.data = np.concatenate([tape.data, plain.data])
        tape.kinds[keys], tape.starts[keys], tape.ends[keys] = Kind.KEY, bounds[:-1], bounds[1:]
    return Documents(tape, roots, breaks)


def _below(eight: Word, limit: int) -> Word:
    """A mask whose lowest bit lies in the first of the eight bytes that is below `limit`."""
    return (eight - _EACH * limit) & ~eight & _EACH * 0x80


class _Tokenizer:
    """While a container is open, its place in `afters` holds its parent."""

    def __init__(self, tape: _Tokens, table: Buffer) -> None:
        self.code, self.tape, self.table = tape.code, tape, table
        self.at, self.end, self.state, self.parent, self.depth, self.after_value = (
            self.code.variable(self.code.word(0)) for _ in range(6)
        )
        self.count = self.code.variable(self.code.word(1))

    def document(self, start: Word, end: Word) -> Bool:
        """Whether it is JSON, or blank, to its end."""
        word = self.code.word
        self.at.value, self.end.value, self.state.value = start, end, word(Gap.ROOT)
        self.parent.value, self.depth.value, self.after_value.value = word(0), word(0), word(Gap.END)
        with self.code.repeat() as stop_if:
            first = self._scan()
            stop_if((kind := self.state.value - STOPPED) >= Kind.END)
            self._keep(kind, first)
            stop_if(self.depth.value > MOST_NESTED)
        return self.state.value == STOPPED + Kind.END

    def _scan(self) -> Word:
        """Runs the table until it stops, and gives where the token starts."""
        code, at, state = self.code, self.at, self.state
        start = code.variable(at.value)
        with code.repeat() as stop_if:
            byte = code.variable(code.word(END_OF_TEXT))
            with code.when(at.value < self.end.value):
                byte.value = self.tape.data[at.value]
            opens_string = (byte.value == ord('"')) & (state.value < len(Gap))
            state.value = self.table[state.value * WIDTH + byte.value]
            stop_if(state.value >= STOPPED)
            at.value += 1
            start.value = (state.value < IN_TOKEN).choose(at.value, start.value)
            with code.when(opens_string):
                self._skip_plain_text()
        first: Word = start.value
        return first

    def _skip_plain_text(self) -> None:
        """Eight bytes at a time, up to a quote, a backslash or a control character."""
        at, data = self.at, Text(self.tape.data, self.code.word(0), self.end.value)
        with self.code.repeat() as stop_if:
            stop_if(at.value + 8 > data.length)
            eight = data.number_at(at.value)
            marks = _below(eight, 32) | _below(eight ^ _EACH * ord('"'), 1) | _below(eight ^ _EACH * ord("\\"), 1)
            with self.code.when(marks != 0):
                at.value += marks.lowest_one() >> 3
                stop_if(self.code.truth(True))
            at.value += 8

    def _keep(self, kind: Word, start: Word) -> None:
        code, tape, word, token = self.code, self.tape, self.code.word, self.count.value
        quoted = kind.within(Kind.STRING, Kind.KEY).word
        tape.kinds[token], tape.starts[token], tape.ends[token] = kind, start + quoted, self.at.value - quoted
        self.count.value = token + 1
        with code.when(kind < Kind.ESCAPED_KEY):
            tape.afters[token], self.state.value = token + 1, self.after_value.value
        with code.when(kind.within(Kind.ESCAPED_KEY, Kind.BARE_KEY)):
            self.state.value = word(Gap.COLON)
        with code.when(kind.within(Kind.OBJECT, Kind.ARRAY)):
            tape.afters[token] = self.parent.value
            self._enter(token, kind, 1)
            self.state.value = (kind == Kind.OBJECT).choose(word(Gap.FIRST_KEY), word(Gap.FIRST_ELEMENT))
        with code.when(kind >= Kind.END_OBJECT):
            closed = self.parent.value
            self._enter(outer := tape.afters.word(closed), tape.kinds[outer], -1)
            tape.ends[closed], tape.afters[closed], self.state.value = self.at.value, token + 1, self.after_value.value

    def _enter(self, container: Word, kind: Word, descent: int) -> None:
        word = self.code.word
        self.parent.value, self.depth.value = container, self.depth.value + descent
        gap = (kind == Kind.ARRAY).choose(word(Gap.NEXT_ELEMENT), word(Gap.END))
        self.after_value.value = (kind == Kind.OBJECT).choose(word(Gap.NEXT_KEY), gap)


@kernel
def _tokenize(
    code: Kernel, tape: _Tokens, texts: Column, length: Word, table: Buffer, ignores_tail: bool
) -> tuple[Buffer, Buffer, Word]:
    roots, breaks, tokenizer = code.new_buffer(INT32, length), code.new_buffer(INT32, length), _Tokenizer(tape, table)
    count, at = tokenizer.count, tokenizer.at
    with code.loop(length) as row:
        text, root = texts[row], count.value
        start = text.value.start
        whole = tokenizer.document(start, text.valid.choose(start + text.value.length, start))
        if ignores_tail:  # But `1x` is not the number 1.
            whole |= (count.value > root) & (tokenizer.depth.value == 0) & ~_runs_on(tape, root, count.value, at.value)
        count.value = whole.choose(count.value, root)
        roots[row] = (count.value > root).choose(root, code.word(0))
        breaks[row] = whole.choose(code.word(_UNBROKEN), at.value - start)
    return roots, breaks, count.value


def _runs_on(tape: _Tokens, root: Word, count: Word, at: Word) -> Bool:
    root = (count > root).choose(root, tape.code.word(0))
    return tape.kinds.word(root).within(Kind.INTEGER, Kind.REAL) & (tape.ends.word(root) == at)


@contextmanager
def _each_child(tape: _Tokens, node: Word, kind: Kind) -> Iterator[tuple[Word, Callable[[Bool], None]]]:
    """Loops over the values in a container of that kind. Gives each one, and the means to stop."""
    code = tape.code
    token, last = code.variable(node + 1), tape.afters.word(node) - 1
    with code.when(tape.kinds[node] == kind), code.repeat() as stop_if:
        stop_if(token.value >= last)
        child = token.value + int(kind is Kind.OBJECT)
        yield child, stop_if
        token.value = tape.afters.word(child)


@kernel
def _count_children(code: Kernel, tape: _Tokens, nodes: Buffer, kind: Kind) -> Buffer:
    counts = code.new_buffer(INT32, nodes.length)
    with code.loop(nodes.length) as row:
        count = code.variable(code.word(0))
        with _each_child(tape, nodes.word(row), kind):
            count.value += 1
        counts[row] = count.value
    return counts


@kernel
def _list_children(code: Kernel, tape: _Tokens, nodes: Buffer, kind: Kind, total: Word) -> Buffer:
    children, count = code.new_buffer(INT32, total), code.variable(code.word(0))
    with code.loop(nodes.length) as row, _each_child(tape, nodes.word(row), kind) as (child, _):
        children[count.value] = child
        count.value += 1
    return children


@kernel
def _find_elements(code: Kernel, tape: _Tokens, nodes: Buffer, index: Word) -> Buffer:
    found = code.new_buffer(INT32, nodes.length)
    with code.loop(nodes.length) as row:
        found[row], passed = 0, code.variable(code.word(0))
        with _each_child(tape, nodes.word(row), Kind.ARRAY) as (child, stop_if):
            with code.when(passed.value == index):
                found[row] = child
            stop_if(passed.value == index)
            passed.value += 1
    return found


def _slot_of(key: Text, names: Texts, slots: Buffer) -> Word:
    """In a hash table of the names' numbers from 1: the slot that has `key`, or else the empty one where it belongs."""
    code = key.code
    slot = code.variable((mix(code.word(0), key.fingerprint()) >> 32) * slots.length >> 32)
    with code.repeat() as stop_if:
        stop_if((number := slots.word(slot.value)) == 0)
        stop_if(names[number - 1] == key)
        slot.value = (slot.value + 1 < slots.length).choose(slot.value + 1, code.word(0))
    return slot.value


@kernel
def _find_members(
    code: Kernel,
    tape: _Tokens,
    nodes: Buffer,
    names: Texts,
    slots: Buffer,
    found: Buffer,
    first: bool,
    skips_null: bool,
) -> None:
    with code.loop(names.offsets.length - 1) as number:
        slots[_slot_of(names[number], names, slots)] = number + 1
    with code.loop(nodes.length) as row, _each_child(tape, nodes.word(row), Kind.OBJECT) as (child, _):
        named = slots.word(_slot_of(tape.text(child - 1), names, slots))
        with code.when(named != 0):
            place = (named - 1) * nodes.length + row
            is_wanted = found.word(place) == 0 if first else code.truth(True)
            with code.when(is_wanted & (tape.kinds[child] != Kind.NULL) if skips_null else is_wanted):
                found[place] = child


@kernel
def _copy_tokens(code: Kernel, offsets: Buffer, data: Buffer, length: Word, tape: _Tokens, tokens: Buffer) -> Word:
    out = Writer(data)
    with code.loop(length) as row:
        token = tokens.word(row)
        escaped, text = tape.kinds[token].within(Kind.ESCAPED_STRING, Kind.ESCAPED_KEY), tape.text(token)
        with code.when(~escaped):
            out.text(text)
        with code.when(escaped):
            write_unescaped(out, text)
        offsets[row + 1] = out.size.value
    return out.size.value
