"""A pattern as a tree, if it has only what a finite automaton can match."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sqlrdd.builtins.regex.sets import Characters


@dataclass(frozen=True)
class Anchor:
    test: str
    """In Python's syntax. It looks at one character before, and after at no more than a final line break."""


@dataclass(frozen=True)
class Choice:
    ways: tuple[tuple[Tree, ...], ...]
    """Sequences, the preferred first."""


@dataclass(frozen=True)
class Group:
    number: int
    body: Tree


@dataclass(frozen=True)
class Repeat:
    least: int
    most: int | None
    lazy: bool
    body: Tree


Tree = Characters | Anchor | Choice | Group | Repeat


def walk(tree: Tree) -> Iterator[Tree]:
    yield tree
    if isinstance(tree, Group | Repeat):
        yield from walk(tree.body)
    elif isinstance(tree, Choice):
        yield from (part for way in tree.ways for item in way for part in walk(item))


def may_be_empty(tree: Tree) -> bool:
    match tree:
        case Choice(ways):
            return any(all(map(may_be_empty, way)) for way in ways)
        case Repeat(least=0) | Anchor():
            return True
        case Repeat(body=body) | Group(body=body):
            return may_be_empty(body)
    return False


def spelling(tree: Tree) -> list[str | None]:
    """What every match has, in order: characters, and None for each stretch that varies."""
    match tree:
        case Characters(single=int(point)) if not 0xD800 <= point <= 0xDFFF and point <= 0x10FFFF:
            return [chr(point)]
        case Group(body=body):
            return spelling(body)
        case Choice([way]):
            return [character for item in way for character in spelling(item)]
    return [None]
