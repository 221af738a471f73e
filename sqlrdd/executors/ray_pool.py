"""The driver's handle on executors that are Ray actors.

Ray restarts nothing and retries nothing: a replacement is a new executor, and the scheduler decides what runs again.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sqlrdd import __version__
from sqlrdd.errors import cluster as errors
from sqlrdd.errors.core import executors_unavailable
from sqlrdd.executors import ray_actors
from sqlrdd.executors.backend import ENVIRONMENT, Broken, Exited, News, Replied, Started
from sqlrdd.executors.ray_cluster import Ref

Reaction = Callable[[], Sequence[News]]

_GATHERING_SECONDS = 5.0
_MAX_FAILED_STARTS_PER_SLOT = 2


class Request(NamedTuple):
    """`size` actors, each with one CPU and with `memory` bytes. `worker` names, as `module:class`, what they run."""

    size: int
    memory: int | None
    worker: str
    preload: Sequence[str]
    environment: Mapping[str, str]
    local_dir: str
    furnish: ray_actors.Furnish
    heartbeat: float
    start_timeout: float


class _Executor:
    def __init__(self, name: str, actor: Any) -> None:
        self.name, self.actor = name, actor
        self.node, self.pid = "", 0
        self.slot: int | None = None
        self.tasks = self.tasks_at_last_beat = self.tasks_at_last_rest = 0


class _Host(NamedTuple):
    actor: Any
    home: Ref


class RayPool:
    """A Pool of actors. Each is located, then started with what its node's host has made, and then announced."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._executor_class = ray.remote(
            num_cpus=1,
            memory=request.memory,
            scheduling_strategy="SPREAD",
            runtime_env={"env_vars": {**ENVIRONMENT, **request.environment}},
            max_restarts=0,
        )(ray_actors.Executor)
        self._host_class = ray.remote(num_cpus=0, max_restarts=0)(ray_actors.Host)
        self._numbers = count()
        self._executors: dict[str, _Executor] = {}
        self._hosts: dict[str, _Host] = {}
        self._reactions: SimpleQueue[Reaction] = SimpleQueue()
        self._free_slots = set(range(request.size))
        self._ready: list[_Executor] = []
        self._alive: list[str] = []
        self._deadline = self._next_beat = 0.0
        self.replenish()

    def replenish(self) -> None:
        self.broken, self._failed_starts = False, 0
        self._deadline = time.monotonic() + self._request.start_timeout
        self._fill_slots()
        self.wake()

    def pid(self, executor: str) -> int:
        return self._executors[executor].pid if executor in self._executors else 0

    def send(self, executor: str, order: Any, briefing: Any) -> None:
        if found := self._executors.get(executor):
            found.tasks += 1
            self._expect(found, found.actor.handle.remote(order, briefing), lambda reply: [Replied(executor, reply)])

    def kill(self, executor: str) -> None:
        if executor in self._executors:
            news = self._remove([self._executors[executor]], "was stopped by the driver")
            self._reactions.put(lambda: news)

    def heartbeats(self) -> Iterator[str]:
        """The hosts' answers to the previous round of questions."""
        if (now := time.monotonic()) >= self._next_beat:
            self._next_beat = now + self._request.heartbeat / 2
            pids: dict[str, dict[str, int]] = {}
            for executor in self._executors.values():
                if executor.slot is not None:
                    pids.setdefault(executor.node, {})[executor.name] = executor.pid
                    if executor.tasks_at_last_rest < executor.tasks == executor.tasks_at_last_beat:
                        executor.tasks_at_last_rest = executor.tasks
                        executor.actor.rest.remote()
                    executor.tasks_at_last_beat = executor.tasks
            for node, on_node in pids.items():
                self._when_done(self._hosts[node].actor.heartbeats.remote(on_node), self._note_beats)
        alive, self._alive = self._alive, []
        return iter(alive)

    def wait(self, seconds: float) -> list[Reaction]:
        if self._is_empty and (self._ready or not self.broken):
            seconds = min(seconds, max(0.0, self._deadline - time.monotonic()))
        try:
            reactions = [self._reactions.get(timeout=seconds)]
        except Empty:
            reactions = []
        while not self._reactions.empty():
            reactions.append(self._reactions.get())
        return [*reactions, self._review]

    def read(self, react: Reaction) -> Sequence[News]:
        return react()

    def wake(self) -> None:
        self._reactions.put(tuple)

    def stop(self) -> None:
        if ray.is_initialized():
            for executor in self._executors.values():
                ray.kill(executor.actor)
            for host in self._hosts.values():
                ray.kill(host.actor)
        self._executors.clear()
        self._hosts.clear()

    @property
    def _is_empty(self) -> bool:
        return len(self._free_slots) == self._request.size

    def _when_done(self, call: Ref, react: Callable[[Future[Any]], Sequence[News]]) -> None:
        call.future().add_done_callback(lambda done: self._reactions.put(partial(react, done)))

    def _expect(self, executor: _Executor, call: Ref, react: Callable[[Any], Sequence[News]]) -> None:
        """A call that fails for any reason is the end of the executor."""

        def settle(done: Future[Any]) -> Sequence[News]:
            if executor.name not in self._executors:
                return ()
            if error := done.exception():
                return self._remove([executor], _describe(error))
            return react(done.result())

        self._when_done(call, settle)

    def _fill_slots(self) -> None:
        while not self.broken and len(self._executors) < self._request.size:
            name = str(next(self._numbers))
            executor = self._executors[name] = _Executor(name, self._executor_class.remote())
            self._expect(executor, executor.actor.locate.remote(__version__), partial(self._start, executor))

    def _start(self, executor: _Executor, place: tuple[str, int]) -> Sequence[News]:
        request = self._request
        executor.node, executor.pid = place
        if executor.node not in self._hosts:
            on_node = NodeAffinitySchedulingStrategy(executor.node, soft=False)
            actor = self._host_class.options(scheduling_strategy=on_node).remote()
            self._hosts[executor.node] = _Host(actor, actor.furnish.remote(request.local_dir, request.furnish))
            self._when_done(actor.outlive.remote(), partial(self._lose_host, executor.node))
        self._expect(executor, executor.actor.load.remote(request.worker, request.preload), lambda _: ())
        started = executor.actor.start.remote(self._hosts[executor.node].home)
        self._expect(executor, started, lambda _: self._note_ready(executor))
        return ()

    def _note_ready(self, executor: _Executor) -> Sequence[News]:
        if not self._ready:
            self._deadline = time.monotonic() + _GATHERING_SECONDS
        self._ready.append(executor)
        self._failed_starts = 0
        return ()

    def _note_beats(self, done: Future[Any]) -> Sequence[News]:
        self._alive += [] if done.exception() else done.result()
        return ()

    def _review(self) -> Sequence[News]:
        """The first executors start together, or one would take all the tasks. Those of a node get adjacent slots."""
        if self._is_empty and len(self._ready) < self._request.size:
            if time.monotonic() < self._deadline or (self.broken and not self._ready):
                return ()
            if not self._ready:
                self.broken = True
                return [Broken(errors.executors_not_granted(self._request.start_timeout, self._request.memory))]
        if not self._ready:
            return ()
        ready, self._ready = sorted(self._ready, key=lambda executor: executor.node), []
        slots = {executor.name: slot for executor, slot in zip(ready, sorted(self._free_slots), strict=False)}
        for executor in ready:
            executor.slot = slots[executor.name]
        self._free_slots -= {*slots.values()}
        return [Started(slots)]

    def _lose_host(self, node: str, done: Future[Any]) -> Sequence[News]:
        ray.kill(self._hosts.pop(node).actor)
        return self._remove([each for each in self._executors.values() if each.node == node], "lost its node")

    def _remove(self, executors: Sequence[_Executor], reason: str) -> list[News]:
        news: list[News] = []
        for executor in executors:
            ray.kill(self._executors.pop(executor.name).actor)
            if executor.slot is None:
                self._failed_starts += 1
                self._ready = [each for each in self._ready if each is not executor]
            else:
                self._free_slots.add(executor.slot)
                news.append(Exited(executor.name, reason))
        if not self._ready:
            self._deadline = time.monotonic() + self._request.start_timeout
        self.broken |= self._failed_starts > _MAX_FAILED_STARTS_PER_SLOT * self._request.size
        if self.broken and self._is_empty and not self._ready:
            news.append(Broken(executors_unavailable(f"the last one {reason}")))
        self._fill_slots()
        return news


def _describe(error: BaseException) -> str:
    """Ray's own account starts with the kind of death, lists the actor's ids, and ends with the cause."""
    cause = getattr(error, "cause", None) or error
    lines = [line for line in str(cause).splitlines() if line.strip() and not line[0].isspace()] or [repr(cause)]
    return f"ended: {' '.join(dict.fromkeys([lines[0], lines[-1]])).rstrip('.')}"
