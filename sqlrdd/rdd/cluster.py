"""An application on a Ray cluster: how many executors it gets, and what they are sent."""

from __future__ import annotations

import math
import os
import weakref
from collections.abc import Sequence
from functools import partial

import numpy as np

from sqlrdd.errors import cluster as errors
from sqlrdd.executors import ray_cluster
from sqlrdd.executors.backend import Pool
from sqlrdd.executors.ray_actors import new_meeting_place
from sqlrdd.executors.ray_cluster import Node, Ref
from sqlrdd.executors.ray_pool import RayPool, Request
from sqlrdd.executors.scratch import Scratch
from sqlrdd.rdd.application import Application
from sqlrdd.rdd.blocks import BlockStore
from sqlrdd.rdd.cluster_worker import Home, Shipment, archived
from sqlrdd.rdd.dependencies import StageWork
from sqlrdd.rdd.deployment import PRELOADED, Deployment
from sqlrdd.rdd.object_store import ObjectStore
from sqlrdd.rdd.serialization import Parcel
from sqlrdd.rdd.threads import Background
from sqlrdd.rdd.worker import Briefing
from sqlrdd.scheduler.messages import StagePlan
from sqlrdd.settings import core as settings
from sqlrdd.settings.setting import Conf

_MOST_INPUTS_INLINE = 256


class RayDeployment(Deployment):
    """Python runs one task at a time, so an executor with N cores is N actors, which share its memory equally."""

    on_cluster = True

    def __init__(self, master: str, conf: Conf) -> None:
        super().__init__(master, conf, executors=0)
        cores, memory = settings.EXECUTOR_CORES.read(conf), settings.EXECUTOR_MEMORY.read(conf)
        instances, most = settings.EXECUTOR_INSTANCES.read(conf), settings.MOST_CORES.read(conf)
        self._reserved = memory and memory // cores
        self._start_timeout = settings.START_TIMEOUT.read(conf)
        self._parcels: weakref.WeakKeyDictionary[Parcel, Ref] = weakref.WeakKeyDictionary()
        self._files: dict[str, Ref] = {}
        self._owns_connection = ray_cluster.connect(master)
        nodes = [node for node in ray_cluster.nodes() if _room_on(node, self._reserved)]
        room = sum(_room_on(node, self._reserved) for node in nodes)
        slots = instances * cores if instances else room or most or 0
        if not (slots := min(slots, most or slots)):
            self.close()
            raise errors.no_room_for_executors()
        self.policy = self.policy._replace(slots=slots)
        self._furnish = partial(_furnish, self.memory, self._reserved, slots, max(room, slots))
        shares = [budget // executors for budget, executors in map(partial(_share, *self._furnish.args), nodes)]
        self.memory = slots * min(shares, default=self._reserved or 0) or None  # Every task gets the least.

    def start_pool(self, scratch: Scratch, preload: Sequence[str]) -> Pool:
        request = Request(
            self.policy.slots,
            self._reserved,
            "sqlrdd.rdd.cluster_worker:ClusterWorker",
            [*PRELOADED, *preload],
            self._environment,
            self._local_dir,
            self._furnish,
            self._heartbeat,
            self._start_timeout,
        )
        return RayPool(request)

    def block_store(self, application: Application, janitor: Background) -> BlockStore:
        return ObjectStore(application)

    def may_run_in_driver(self, work: StageWork) -> bool:
        """Only if it touches no block."""
        return work.reducers is None and not work.parents and not any(rdd.is_cached for rdd in work.lineage)

    def plan_of(self, work: StageWork) -> StagePlan:
        """Adjacent reducers prefer one executor, so that a bundle is fetched by few nodes."""
        plan = super().plan_of(work)
        if plan.parents and not plan.preferred:
            partitions = work.rdd.getNumPartitions()
            plan = plan._replace(preferred={each: each * self.policy.slots // partitions for each in plan.partitions})
        return plan._replace(pool_only=plan.pool_only or not plan.is_result)

    def pack(self, briefing: Briefing, work: StageWork) -> object:
        """Whatever waits in the driver's files for the tasks becomes an object, when a stage first needs it."""
        parcels = {}
        for parcel in briefing.closure.in_files():
            if parcel not in self._parcels:
                with open(parcel.path, "rb") as file:
                    self._parcels[parcel] = ray_cluster.put(np.fromfile(file, np.uint8))
            parcels[parcel.path] = self._parcels[parcel]
        stamps = {parcel.path: parcel.stamp() for parcel in list(self._parcels)}
        folder = briefing.application.files_directory
        for name in os.listdir(folder) if os.path.isdir(folder) else ():
            if name not in self._files and name != "__pycache__":
                self._files[name] = ray_cluster.put(archived(folder, name))
        gather = new_meeting_place(len(work.partitions)) if work.is_barrier else None
        shipment = Shipment(briefing, parcels, stamps, dict(self._files), gather)
        wide = sum(len(parent.partitions) for parent in work.parents) > _MOST_INPUTS_INLINE
        return ray_cluster.put(shipment) if wide else shipment

    def close(self) -> None:
        self._parcels.clear()
        self._files.clear()
        if self._owns_connection:
            ray_cluster.disconnect()


def _room_on(node: Node, reserved: int | None) -> int:
    return min(node.cores, node.memory // reserved) if reserved else node.cores


def _share(budget: int | None, reserved: int | None, slots: int, room: int, node: Node) -> tuple[int, int]:
    """The memory that the application has on a node, and how many of its executors are expected there."""
    executors = max(math.ceil(_room_on(node, reserved) * slots / room), 1)
    return budget or (reserved or node.memory // max(node.cores, 1)) * executors, executors


def _furnish(budget: int | None, reserved: int | None, slots: int, room: int, scratch: Scratch, node: Node) -> Home:
    return Home(Application.create(scratch, *_share(budget, reserved, slots, room, node)), node.address)
