"""Turns a pattern into tables with which a kernel matches it in linear time, and as a backtracking engine would.

A deterministic automaton reads the text backwards. Its state is the set of the pattern's nodes from which the rest of
the text lets a match be completed. That tells where matches start. From a start, a walk goes forwards and takes at each
fork the first way that is in the set: the way on which backtracking would have ended. It passes the groups' edges.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from sqlrdd.builtins.regex.sets import LINE_ENDS, Characters
from sqlrdd.builtins.regex.trees import Anchor, Choice, Group, Repeat, Tree, may_be_empty, walk
from sqlrdd.kernels.memory import WORDS, Array

_MOST_NODES, _MOST_STATES, _MOST_STEPS = 2000, 1 << 13, 1 << 21
_MOST_GROUPS, _MOST_VISITS = 23, 1 << 18
PLACE_BITS = 16
"""A step holds the next place, or 0 at the match's end, and above that a bit for each group's edge that it passes."""
_ACCEPT, _START = 0, 1
_ENTRY = np.dtype(np.uint32)
_FINAL_BREAKS = "\n", "\r", "\x85", "\r\n"


class TooLarge(Exception):
    """The tables would take longer to make than they are likely to save."""


@dataclass
class _Node:
    """It reads one of `characters`, or checks `anchor`, or passes a group's edge, or only forks."""

    onward: list[int]
    characters: Characters | None = None
    anchor: re.Pattern[str] | None = None
    edge: int = 0


class Tables(NamedTuple):
    """A move is a state plus the class of the character before it. Class 0 is the start of the text."""

    ascii_classes: Array
    firsts: Array
    """The code points at which the class changes, from 0."""
    classes: Array
    onward: Array
    """For each move, the next state, which is even; plus 1 if a match starts there."""
    starts: Array
    """For each class, the place from which a walk finds a match that follows such a character."""


class Automaton:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._nodes = tree, [_Node([]), _Node([])]
        self._nodes[_START].onward = [self._build(Group(0, tree), _ACCEPT)]
        self._readers = [at for at, node in enumerate(self._nodes) if node.characters]
        self._ways, self._visits = cache(self._find_ways), 0
        firsts, classes, self._classes = self._partition()
        self._kinds = sorted({kind for _, kind in self._classes})
        self.class_bits = (len(self._classes) - 1).bit_length()
        self.places = len(self._nodes) * len(self._kinds)
        self._states = [(1 << _ACCEPT, "")]
        """The nodes that can go on from here, as bits; and as much of the text from here as anchors care about."""
        ascii_classes = classes[np.searchsorted(firsts, np.arange(0x80), "right") - 1]
        starts = np.array([self._place(_START, kind) for _, kind in self._classes], _ENTRY)
        self.tables = Tables(ascii_classes, firsts, classes, self._moves(), starts)

    def _add(self, node: _Node) -> int:
        if len(self._nodes) == _MOST_NODES:
            raise TooLarge
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _build(self, tree: Tree, onward: int) -> int:
        """The node from which `tree` is matched, and after it `onward`."""
        match tree:
            case Characters():
                return self._add(_Node([onward], characters=tree))
            case Anchor(test):
                return self._add(_Node([onward], anchor=re.compile(test)))
            case Group(number, body):
                closing = self._add(_Node([onward], edge=2 << 2 * number))
                return self._add(_Node([self._build(body, closing)], edge=1 << 2 * number))
            case Choice(ways):
                firsts = [reduce(lambda rest, part: self._build(part, rest), way[::-1], onward) for way in ways]
                return self._add(_Node(firsts))
        return self._repetition(tree, onward)

    def _repetition(self, repeat: Repeat, onward: int) -> int:
        def fork(again: int) -> list[int]:
            return [onward, again] if repeat.lazy else [again, onward]

        first, needed = onward, repeat.least
        if repeat.most is None:
            loop = self._add(_Node([]))
            self._nodes[loop].onward = fork(body := self._build(repeat.body, loop))
            first, needed = (body, needed - 1) if needed else (loop, 0)
        for _ in range((repeat.most or 0) - repeat.least):
            first = self._add(_Node(fork(self._build(repeat.body, first))))
        for _ in range(needed):
            first = self._build(repeat.body, first)
        return first

    def _partition(self) -> tuple[Array, Array, list[tuple[int, str]]]:
        """Characters that the pattern cannot tell apart are one class.

        A class has the nodes that read it, and its kind: a character that is the same to every anchor.
        """
        anchors = " ".join(node.anchor.pattern for node in self._nodes if node.anchor)
        kinds = {"a": _word_characters()} if r"\b" in anchors else {}
        if "(?=" in anchors:
            kinds |= {"\n": Characters.spelled("\n"), "\r": Characters.spelled("\r"), "\x85": LINE_ENDS}
        sets = [*{node.characters: None for node in self._nodes if node.characters}, *kinds.values()]
        edges = [np.array([(first, last + 1) for first, last in each.ranges], int).ravel() for each in sets]
        firsts = np.unique(np.concatenate([[0], *edges]))
        inside = [np.searchsorted(own, firsts, "right") % 2 for own in edges]
        distinct, classes = np.unique(np.column_stack([firsts * 0, *inside]), axis=0, return_inverse=True)
        described = [(0, "")]
        for row in distinct[:, 1:].tolist():
            has = dict(zip(sets, row, strict=True))
            readers = sum(1 << at for at in self._readers if has[self._nodes[at].characters or Characters()])
            described.append((readers, next((kind for kind, members in kinds.items() if has[members]), " ")))
        return firsts.astype(_ENTRY), (classes.ravel() + 1).astype(_ENTRY), described

    def _find_ways(self, source: int, before: str, after: str) -> list[tuple[int, int]]:
        """The nodes that can read next after `source`, or accept, the preferred first; and the edges on the way."""
        ways, seen, pending = [], set(), [(self._nodes[source].onward[0], 0)]
        while pending:
            at, edges = pending.pop()
            if at not in seen:
                seen.add(at)
                if (node := self._nodes[at]).characters or at == _ACCEPT:
                    ways.append((at, edges))
                elif not node.anchor or node.anchor.match(before + after, len(before)):
                    pending += [(onward, edges | node.edge) for onward in reversed(node.onward)]
        self._visits += len(seen)
        if self._visits > _MOST_VISITS:
            raise TooLarge
        return ways

    def _place(self, node: int, kind: str) -> int:
        """Where a walk is once `node` has read a character of that kind."""
        return node * len(self._kinds) + self._kinds.index(kind)

    def _moves(self) -> Array:
        @cache
        def sources(before: str, after: str) -> list[int]:
            """For each node, those that it can follow."""
            found = [0] * len(self._nodes)
            for source in (_START, *self._readers):
                for target, _ in self._ways(source, before, after):
                    found[target] |= 1 << source
            return found

        numbers, onward = {self._states[0]: 0}, []
        unused = [0] * ((1 << self.class_bits) - len(self._classes))
        for viable, after in self._states:
            nodes = list(_bits(viable))
            ready = {kind: reduce(or_, map(sources(kind, after).__getitem__, nodes)) for kind in self._kinds}
            for readers, kind in self._classes:
                seen = kind + after if kind + after in _FINAL_BREAKS else kind + " "
                state = (ready[kind] & readers | 1 << _ACCEPT, seen) if kind else self._states[0]
                if (number := numbers.setdefault(state, len(numbers))) == len(self._states):
                    self._states.append(state)
                onward.append(number << self.class_bits | ready[kind] >> _START & 1)
            if len(self._states) > _MOST_STATES or len(onward) > _MOST_STEPS:
                raise TooLarge
            onward += unused
        return np.array(onward, _ENTRY)

    @cached_property
    def steps(self) -> Array | None:
        """The walk's step for each state and place. None if that is too many, or if a repeated part may be empty:
        backtracking engines have rules of their own for leaving such a loop.
        """
        parts = list(walk(self._tree))
        if (
            len(self._states) * self.places > _MOST_STEPS
            or any(isinstance(part, Group) and part.number > _MOST_GROUPS for part in parts)
            or any(isinstance(part, Repeat) and part.most != 1 and may_be_empty(part.body) for part in parts)
        ):
            return None
        steps = np.zeros((len(self._states), self.places), WORDS)
        sources = {(_START, kind) for kind in self._kinds}
        sources |= {(node, kind) for readers, kind in self._classes for node in _bits(readers)}
        for after in {after for _, after in self._states}:
            rows = np.array([row for row, state in enumerate(self._states) if state[1] == after])
            viable = _as_columns([self._states[row][0] for row in rows], len(self._nodes))
            for source, kind in sources:
                for target, edges in reversed(self._ways(source, kind, after)):
                    place = 0 if target == _ACCEPT else self._place(target, after[:1])
                    steps[rows[viable[target]], self._place(source, kind)] = edges << PLACE_BITS | place
        return steps.ravel()


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (top := mask.bit_length() - 1)
        mask ^= 1 << top


def _as_columns(masks: Sequence[int], width: int) -> Array:
    """For each bit, which of the masks have it."""
    data = np.frombuffer(b"".join(mask.to_bytes(width + 7 >> 3, "little") for mask in masks), np.uint8)
    return np.unpackbits(data, bitorder="little").reshape(len(masks), -1).T.astype(bool)


@cache
def _word_characters() -> Characters:
    everything = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return Characters(tuple((run.start(), run.end() - 1) for run in re.finditer(r"\w+", everything)))
