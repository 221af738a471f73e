"""An executor that shares no folder with the driver. What it would have read from there comes as Ray objects."""

from __future__ import annotations

import io
import os
import sys
import tarfile
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from sqlrdd.executors import ray_cluster
from sqlrdd.executors.ray_cluster import Ref
from sqlrdd.rdd.application import Application
from sqlrdd.rdd.barrier import BarrierTaskContext
from sqlrdd.rdd.serialization import Parcel
from sqlrdd.rdd.worker import Briefing, Worker


class Home(NamedTuple):
    """The application's folders and memory on one node, and that node's address."""

    application: Application
    address: str


class Shipment(NamedTuple):
    """A briefing with the driver's files: `parcels` and `stamps` by their path there, and added `files` by name."""

    briefing: Briefing
    parcels: Mapping[str, Ref]
    stamps: Mapping[str, str | None]
    files: Mapping[str, Ref]
    gather: Callable[[str, int, int, str], list[str]] | None


class _ShippedParcels(NamedTuple):
    refs: Mapping[str, Ref]
    stamps: Mapping[str, str | None]

    def read(self, path: str, start: int, size: int) -> memoryview:
        return memoryview(ray_cluster.get([self.refs[path]])[0])[start : None if size < 0 else start + size]

    def stamp(self, path: str) -> str | None:
        return self.stamps.get(path)


class ClusterWorker(Worker):
    def __init__(self, home: Home) -> None:
        super().__init__()
        self._application, self._own_path = home.application, list(sys.path)
        BarrierTaskContext.address = home.address

    def _unpack(self, shipment: Shipment) -> Briefing:
        briefing, folder = shipment.briefing, self._application.files_directory
        Parcel.shelf = _ShippedParcels(shipment.parcels, shipment.stamps)
        BarrierTaskContext.gather = shipment.gather
        for name, ref in shipment.files.items():
            if not os.path.lexists(f"{folder}/{name}"):
                _extract(ray_cluster.get([ref])[0], folder, name)
        # Added modules come first, then this node's own, and last whatever else of the driver's is also here.
        theirs, search_path = briefing.application.files_directory, briefing.surroundings.search_path
        added = [folder + entry.removeprefix(theirs) for entry in search_path if entry.startswith(theirs)]
        others = [entry for entry in search_path if not entry.startswith(theirs)]
        surroundings = briefing.surroundings._replace(search_path=[*dict.fromkeys([*added, *self._own_path, *others])])
        # With the same memory a rerun spills as the first run did, and so gives its rows in the same order.
        application = self._application._replace(task_memory=briefing.application.task_memory)
        return briefing._replace(application=application, surroundings=surroundings)


def archived(folder: str, name: str) -> bytes:
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.add(f"{folder}/{name}", name)
    return file.getvalue()


def _extract(data: bytes, folder: str, name: str) -> None:
    """It appears whole, since the node's other executors are doing the same."""
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(folder)) as draft:
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            archive.extractall(draft, filter="tar")
        with suppress(OSError):
            os.rename(f"{draft}/{name}", f"{folder}/{name}")
