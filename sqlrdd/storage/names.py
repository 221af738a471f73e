"""Which names are data, and which paths a Hadoop glob matches: `*`, `?`, `[a-z]`, `[^a]` and `{a,b}`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from sqlrdd.errors import storage as errors
from sqlrdd.storage import filesystem
from sqlrdd.storage.base import Lister, Status

HIDDEN_FOLDER = "_sqlrdd"
"""Holds the intent log of the folder that it is in."""
UNFINISHED = "_sqlrdd.unfinished"
"""Is in a folder of a store while an RDD's files are copied there."""

_WILDCARD = re.compile(r"[*?[]")


def is_hidden(name: str) -> bool:
    return name[0] == "." or (name[0] == "_" and "=" not in name) or name.endswith("._COPYING_")


def visible_entries(folder: str, lister: Lister = filesystem.entries) -> list[Status]:
    entries = lister(folder)
    if any(entry.name == UNFINISHED for entry in entries):
        raise errors.unfinished_save(folder)
    return [entry for entry in entries if not is_hidden(entry.name)]


def head_path(root: str) -> str:
    return f"{root}/{HIDDEN_FOLDER}/head.json"


def entry_path(root: str, version: int) -> str:
    return f"{root}/{HIDDEN_FOLDER}/log/{version:020}.json"


def check_finished(folders: Iterable[str]) -> None:
    """For a reader that trusts listings, and so would see a commit half carried out."""

    def check(root: str) -> None:
        with suppress(PermissionError):
            finished = re.search(rb'"finished": (\d+)', filesystem.read(head_path(root)) or b"")
            if filesystem.exists(entry_path(root, int(finished[1]) + 1 if finished else 1)):
                raise errors.unfinished_commit(root)

    if roots := sorted({re.sub(r"(/[^/]*=[^/]*)+$", "", folder) for folder in folders}):
        filesystem.each(check, roots, roots[-1])


def fits(name: str, pattern: str) -> bool:
    return any(fnmatchcase(name, choice.replace("[^", "[!")) for choice in _choices(pattern))


def matches(pattern: str) -> list[tuple[str, Status]]:
    """The path itself, if it exists. Otherwise what it matches, in order."""
    if status := filesystem.status(pattern):
        return [(pattern, status)]
    found: dict[str, Status] = {}
    for choice in _choices(pattern):
        parts = choice.split("/")
        fixed = 3 if filesystem.is_remote(choice) else 1
        found.update(_below("/".join(parts[:fixed]), parts[fixed:]))
    return sorted(found.items())


def _below(folder: str, parts: list[str]) -> Iterator[tuple[str, Status]]:
    while parts and not _WILDCARD.search(parts[0]):
        folder, parts = f"{folder}/{parts[0]}", parts[1:]
    if not parts:
        if status := filesystem.status(folder):
            yield folder, status
        return
    with suppress(NotADirectoryError):
        for entry in visible_entries(folder or "/"):
            if fits(entry.name, parts[0]) and len(parts) == 1:
                yield f"{folder}/{entry.name}", entry
            elif entry.is_folder and fits(entry.name, parts[0]):
                yield from _below(f"{folder}/{entry.name}", parts[1:])


def _choices(pattern: str) -> Iterator[str]:
    if braces := re.search(r"\{([^{}]*)\}", pattern):
        for choice in braces[1].split(","):
            yield from _choices(pattern[: braces.start()] + choice + pattern[braces.end() :])
    else:
        yield pattern
