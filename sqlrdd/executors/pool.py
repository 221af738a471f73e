"""The driver's handle on the executor processes of this machine."""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from sqlrdd.errors import core as errors
from sqlrdd.executors.backend import ENVIRONMENT, Broken, Exited, News, Replied, Started
from sqlrdd.executors.scratch import Scratch
from sqlrdd.executors.wire import FORK, FORKED, KILL, NOTE, Channel

MAX_MESSAGE = 1 << 16
"""A message to an executor must fit its socket's buffer, so that a hung executor cannot block the driver."""

_MAX_LAUNCHER_DEATHS = 4
_MAX_DEATHS_PER_SLOT = 16
_STOP_SECONDS = 5


class _Executor:
    def __init__(self, slot: int) -> None:
        self.slot = slot
        self.pid = 0
        self.channel: Channel | None = None
        self.announced = self.killed = False
        self.cpu_time = -1


class LocalPool:
    """A Pool of `size` processes. `worker` names, as `module:class`, what they run."""

    def __init__(
        self,
        size: int,
        worker: str,
        *,
        preload: Sequence[str],
        environment: Mapping[str, str],
        scratch: Scratch,
        heartbeat: float,
    ) -> None:
        self._size = size
        self._environment = {**ENVIRONMENT, **environment}
        self._orders = {
            "worker": worker,
            "preload": list(preload),
            "heartbeat": heartbeat,
            "driver": os.getpid(),
            "scratch": [scratch.memory, scratch.disk],
        }
        self._numbers = count()
        self._executors: dict[str, _Executor] = {}
        self._by_descriptor: dict[int, tuple[str, Channel]] = {}
        self._launcher: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._deaths = self._launcher_deaths = 0
        self._poll = select.poll()
        self._alarm, self._alarm_bell = socket.socketpair()
        self._poll.register(self._alarm, select.POLLIN)
        self.broken = False
        self._fill_slots()

    def replenish(self) -> None:
        self.broken, self._deaths, self._launcher_deaths = False, 0, 0
        self._fill_slots()
        self.wake()

    def pid(self, executor: str) -> int:
        return self._executors[executor].pid if executor in self._executors else 0

    def send(self, executor: str, order: Any, briefing: Any) -> None:
        if executor in self._executors and (channel := self._executors[executor].channel):
            with suppress(ConnectionError):  # Its exit is about to be reported.
                channel.send((order, briefing))

    def kill(self, executor: str) -> None:
        if executor in self._executors and self._launcher:
            self._executors[executor].killed = True
            self._tell_launcher(KILL, executor)
            self._fill_slots()

    def heartbeats(self) -> Iterator[str]:
        """The executors that have used any CPU time since the last call. No lock in them can hold that up."""
        for name, executor in self._executors.items():
            if executor.announced:
                earlier, executor.cpu_time = executor.cpu_time, cpu_time(executor.pid)
                if executor.cpu_time != earlier:
                    yield name

    def wait(self, seconds: float) -> list[int]:
        """The descriptors to give to `read`."""
        return [descriptor for descriptor, _ in self._poll.poll(seconds * 1000)]

    def wake(self) -> None:
        self._alarm_bell.send(b"!")

    def read(self, descriptor: int) -> Sequence[News]:
        if descriptor in self._by_descriptor:
            name, channel = self._by_descriptor[descriptor]
            try:
                message = channel.receive_some()
            except EOFError:
                self._hang_up(self._executors[name])
                self._tell_launcher(KILL, name)  # In case a task only closed the socket.
                return ()
            self._deaths = self._launcher_deaths = 0
            return () if message is None else (Replied(name, message),)
        if self._launcher and descriptor == self._launcher[1].fileno():
            return self._read_note(*self._launcher)
        if descriptor == self._alarm.fileno():
            self._alarm.recv(4096)
        return ()

    def stop(self) -> None:
        if self._launcher:
            process, control = self._launcher
            # A launcher with executors reaps them and hangs up. One without may be deep in an import.
            with control, suppress(OSError):
                control.shutdown(socket.SHUT_WR)
                control.settimeout(_STOP_SECONDS)
                while any(executor.pid for executor in self._executors.values()) and control.recv(4096):
                    pass
            process.kill()
            process.wait()
        for executor in self._executors.values():
            self._hang_up(executor)
        self._executors.clear()
        self._alarm.close()
        self._alarm_bell.close()

    def _fill_slots(self) -> None:
        if self.broken:
            return
        if not self._launcher:
            self._start_launcher()
        taken = {executor.slot for executor in self._executors.values() if not executor.killed}
        for slot in range(self._size):
            if slot not in taken:
                name = str(next(self._numbers))
                self._executors[name] = _Executor(slot)
                self._tell_launcher(FORK, name)

    def _start_launcher(self) -> None:
        control, theirs = socket.socketpair()
        orders = json.dumps({**self._orders, "control": theirs.fileno()})
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "sqlrdd.executors.launcher", orders],
                env={**os.environ, "PYTHONPATH": search_path, **self._environment},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the driver alone.
            )
        self._launcher = process, control
        self._poll.register(control, select.POLLIN)

    def _tell_launcher(self, kind: bytes, executor: str) -> None:
        if self._launcher:
            with suppress(ConnectionError):
                self._launcher[1].sendall(NOTE.pack(kind, int(executor), 0))

    def _read_note(self, process: subprocess.Popen[bytes], control: socket.socket) -> list[News]:
        try:
            note, descriptors, _, _ = socket.recv_fds(control, NOTE.size, 1)
        except ConnectionError:
            note = b""
        if not note:
            return self._lose_launcher(process, control)
        kind, number, detail = NOTE.unpack(note)
        name = str(number)
        if kind == FORKED:
            os.set_inheritable(descriptors[0], False)
            channel = Channel(socket.socket(fileno=descriptors[0]))
            self._executors[name].pid, self._executors[name].channel = detail, channel
            self._by_descriptor[descriptors[0]] = name, channel
            self._poll.register(descriptors[0], select.POLLIN)
            return self._announce()
        executor = self._executors.pop(name)
        self._hang_up(executor)
        self._deaths += not executor.killed
        reason = _describe_exit(detail)
        return [Exited(name, reason), *self._recover(f"the last one {reason}")]

    def _announce(self) -> list[News]:
        """Executors that were asked for together start together, or the first would take all the tasks."""
        fresh = {name: executor for name, executor in self._executors.items() if not executor.announced}
        if not all(executor.pid for executor in fresh.values()):
            return []
        for executor in fresh.values():
            executor.announced = True
        return [Started({name: executor.slot for name, executor in fresh.items()})]

    def _lose_launcher(self, process: subprocess.Popen[bytes], control: socket.socket) -> list[News]:
        self._poll.unregister(control)
        control.close()
        self._launcher = None
        self._launcher_deaths += 1
        orphans, self._executors = self._executors, {}
        for executor in orphans.values():
            if executor.channel:
                with suppress(ProcessLookupError):
                    os.kill(executor.pid, signal.SIGKILL)
            self._hang_up(executor)
        reason = f"their launcher {_describe_exit(process.wait())}"
        return [*(Exited(name, "lost its launcher") for name in orphans), *self._recover(reason)]

    def _recover(self, reason: str) -> list[News]:
        if self._launcher_deaths >= _MAX_LAUNCHER_DEATHS or self._deaths >= _MAX_DEATHS_PER_SLOT * self._size:
            self.broken = True
            return [Broken(errors.executors_unavailable(reason))]
        self._fill_slots()
        return []

    def _hang_up(self, executor: _Executor) -> None:
        if executor.channel:
            connection, executor.channel = executor.channel.connection, None
            del self._by_descriptor[connection.fileno()]
            self._poll.unregister(connection)
            connection.close()


def cpu_time(pid: int) -> int:
    """Another process's CPU clock. Where there is none to read, the wall clock: it then never seems hung."""
    try:
        return time.clock_gettime_ns(~pid << 3 | 2)  # What clock_getcpuclockid() gives on Linux.
    except OSError:
        return time.monotonic_ns()


def _describe_exit(code: int) -> str:
    if code == -signal.SIGKILL:
        return "was killed by SIGKILL, which is how the system ends a process when memory runs out"
    return f"exited with code {code}" if code >= 0 else f"was killed by signal {-code} ({signal.strsignal(-code)})"
