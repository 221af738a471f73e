"""Which of the things in a folder are data."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from sqlrdd.warehouse import filesystem
from sqlrdd.warehouse.filesystem import Status

Places = Mapping[str, str | None]
"""For a partition's folder name, the place that it has been given instead, if any."""


class StoredFile(NamedTuple):
    """`path` is relative to the table's folder, even for a partition that has another place."""

    path: str
    size: int
    modified_ns: int

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def place_of(root: str, folder: str, places: Places) -> str:
    return places.get(folder) or joined(root, folder)


def is_hidden(name: str) -> bool:
    return name[0] == "." or (name[0] == "_" and "=" not in name) or name.endswith("._COPYING_")


def is_partition(name: str) -> bool:
    return "=" in name


def any_folder(name: str) -> bool:
    return True


def visible_entries(folder: str) -> list[Status]:
    return [entry for entry in filesystem.entries(folder) if not is_hidden(entry.name)]


def list_files(place: str, folder: str, enter: Callable[[str], bool] | None = None) -> Iterator[StoredFile]:
    """The data files at `place`, which is the table's `folder`, and in the folders that `enter` allows.

    Empty files are not data.
    """
    for name, is_folder, size, modified_ns in visible_entries(place):
        if is_folder and enter and enter(name):
            yield from list_files(joined(place, name), joined(folder, name), enter)
        elif not is_folder and size:
            yield StoredFile(joined(folder, name), size, modified_ns)


def has_files(place: str) -> bool:
    """At any depth. Empty folders, which a write that failed can leave, do not count."""
    return any(list_files(place, "", any_folder))
