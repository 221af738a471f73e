"""Which of the things in a folder are data."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from sqlrdd.storage import filesystem
from sqlrdd.storage.base import Lister
from sqlrdd.storage.names import visible_entries

_SHARE_WORTH_ONE_LISTING = 0.05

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


def is_partition(name: str) -> bool:
    return "=" in name


def any_folder(name: str) -> bool:
    return True


def list_files(
    place: str, folder: str, enter: Callable[[str], bool] | None = None, lister: Lister | None = None
) -> Iterator[StoredFile]:
    """The data files at `place`, which is the table's `folder`, and in the folders that `enter` allows.

    Empty files are not data.
    """
    for name, is_folder, size, modified_ns in visible_entries(place, lister or filesystem.entries):
        if is_folder and enter and enter(name):
            lister = lister or filesystem.lister(place)
            yield from list_files(joined(place, name), joined(folder, name), enter, lister)
        elif not is_folder and size:
            yield StoredFile(joined(folder, name), size, modified_ns)


def list_partitions(root: str, folders: Collection[str], places: Places) -> list[StoredFile]:
    """The files of some of the partitions in `places`. Unless they are a small share, all are listed at once."""
    is_much = len(folders) > max(1, len(places) * _SHARE_WORTH_ONE_LISTING)
    lister = filesystem.lister(root) if is_much else None

    def listed(folder: str) -> list[StoredFile]:
        return list(list_files(place_of(root, folder, places), folder, None, None if places.get(folder) else lister))

    return [file for files in filesystem.each(listed, list(folders), root) for file in files]


def has_files(place: str) -> bool:
    """At any depth. Empty folders, which a write that failed can leave, do not count."""
    return any(list_files(place, "", any_folder))
