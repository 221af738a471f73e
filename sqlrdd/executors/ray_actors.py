"""What runs on a cluster's nodes: the executors, and on each node a host that owns the folders which they share."""

from __future__ import annotations

import asyncio
import gc
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import ray

from sqlrdd import __version__
from sqlrdd.errors import cluster as errors
from sqlrdd.executors.backend import Worker, load_worker
from sqlrdd.executors.pool import cpu_time
from sqlrdd.executors.ray_cluster import Node, nodes
from sqlrdd.executors.scratch import Scratch

Furnish = Callable[[Scratch, Node], Any]
"""Makes what the workers of one node have in common."""

# Ray may end an actor with SIGKILL, and its children too. So the folders are deleted by an orphan that waits for EOF.
_DELETE_AFTER_EOF = 'exec 3<&0; (read -r _ <&3; for try in 1 2 3; do rm -rf -- "$@"; sleep 1; done) >/dev/null 2>&1 &'


class Executor:
    """Its calls run one at a time, on the main thread of its process."""

    _worker: Worker

    def locate(self, version: str) -> tuple[str, int]:
        """Its node and process id."""
        if version != __version__:
            raise errors.other_version(__version__, version)
        return ray.get_runtime_context().get_node_id(), os.getpid()

    def load(self, worker: str, preload: Sequence[str]) -> None:
        """Apart from `start`, so that it runs while the host is starting."""
        self._make_worker = load_worker(worker, preload)
        gc.freeze()

    def start(self, home: Any) -> None:
        self._worker = self._make_worker(home)

    def handle(self, order: Any, briefing: Any) -> Any:
        return self._worker.handle(order, briefing)

    def rest(self) -> None:
        self._worker.rest()


class Host:
    """It runs no task, so nothing holds up its answers."""

    def __init__(self) -> None:
        self._cpu_times: dict[str, int] = {}

    async def furnish(self, local_dir: str, furnish: Furnish) -> Any:
        self._scratch = scratch = Scratch(local_dir)
        line = ["sh", "-c", _DELETE_AFTER_EOF, "sh", scratch.memory, scratch.disk]
        self._cleaner = subprocess.Popen(line, stdin=subprocess.PIPE, start_new_session=True)
        scratch.sweep_dead_applications()
        here = ray.get_runtime_context().get_node_id()
        return furnish(scratch, next(node for node in nodes() if node.id == here))

    async def outlive(self) -> None:
        """Never returns, so the caller hears at once when the node is lost."""
        await asyncio.Event().wait()

    async def heartbeats(self, pids: Mapping[str, int]) -> list[str]:
        """The executors that have used any CPU time since the last call."""
        earlier, self._cpu_times = self._cpu_times, {name: cpu_time(pid) for name, pid in pids.items()}
        return [name for name, time in self._cpu_times.items() if time != earlier.get(name)]


class MeetingPlace:
    """Where the tasks of one attempt at a barrier stage wait for one another."""

    def __init__(self) -> None:
        self._meetings: dict[str, tuple[dict[int, str], asyncio.Event]] = {}

    async def gather(self, meeting: str, member: int, members: int, message: str) -> list[str]:
        notes, complete = self._meetings.setdefault(meeting, ({}, asyncio.Event()))
        notes[member] = message
        if len(notes) == members:
            del self._meetings[meeting]
            complete.set()
        await complete.wait()
        return [notes[each] for each in range(members)]


def new_meeting_place(members: int) -> Callable[[str, int, int, str], list[str]]:
    """A function that waits until every member has called it, and returns their messages. The actor lasts as long."""
    return partial(_gather_at, ray.remote(num_cpus=0, max_concurrency=members)(MeetingPlace).remote())


def _gather_at(place: Any, meeting: str, member: int, members: int, message: str) -> list[str]:
    messages: list[str] = ray.get(place.gather.remote(meeting, member, members, message))
    return messages
