"""The process that executors are forked from, and that cleans up when the driver goes away.

It is started with `python -m`, so a user's script is never run twice and the driver, with its threads, never forks.
"""

from __future__ import annotations

import gc
import json
import multiprocessing
import os
import select
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess

from sqlrdd.executors.backend import Worker, load_worker
from sqlrdd.executors.wire import EXITED, FORK, FORKED, NOTE, Channel

_IDLE_MILLISECONDS = 20
_ORPHAN_CHECK_SECONDS = 1.0


class Launcher:
    def __init__(self, control: socket.socket, make_worker: Callable[[], Worker], heartbeat: float) -> None:
        self._control, self._make_worker, self._heartbeat = control, make_worker, heartbeat
        self._executors: dict[int, BaseProcess] = {}
        self._lifeline, self._lifeline_holder = os.pipe()
        self._child_exited, signalled = os.pipe()
        os.set_blocking(signalled, False)
        signal.set_wakeup_fd(signalled)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self, driver: int) -> None:
        """Fork and kill executors as asked, until the driver hangs up or dies."""
        # A process that the driver forked may hold its end of the socket open, hence the look at our parent.
        while os.getppid() == driver:
            ready, _, _ = select.select([self._control.fileno(), self._child_exited], [], [], _ORPHAN_CHECK_SECONDS)
            if self._child_exited in ready:
                os.read(self._child_exited, 4096)
                self._report_exits()
            if self._control.fileno() in ready:
                note = self._control.recv(NOTE.size, socket.MSG_WAITALL)
                if not note:
                    return
                kind, number, _ = NOTE.unpack(note)
                if kind == FORK:
                    self._fork(number)
                elif number in self._executors:
                    _kill(self._executors[number])

    def kill_executors(self) -> None:
        for executor in self._executors.values():
            _kill(executor)
        for executor in self._executors.values():
            executor.join()

    def _fork(self, number: int) -> None:
        for_driver, for_executor = socket.socketpair()
        with for_driver, for_executor:
            executor = multiprocessing.get_context("fork").Process(
                target=self._become_executor, args=(for_executor, for_driver), name=f"executor-{number}"
            )
            executor.start()
            self._executors[number] = executor
            socket.send_fds(self._control, [NOTE.pack(FORKED, number, executor.pid)], [for_driver.fileno()])

    def _report_exits(self) -> None:
        for number, executor in list(self._executors.items()):
            if executor.exitcode is not None:
                _kill(self._executors.pop(number))
                self._control.sendall(NOTE.pack(EXITED, number, executor.exitcode))

    def _become_executor(self, connection: socket.socket, drivers_end: socket.socket) -> None:
        os.setpgid(0, 0)  # Whatever a task starts is killed with it.
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        drivers_end.close()
        self._control.close()
        os.close(self._lifeline_holder)
        with suppress(OSError):  # Else, woken by its task, it takes the driver's core before the others have theirs.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        threading.Thread(target=self._beat_until_orphaned, daemon=True).start()
        with suppress(EOFError, ConnectionError):
            _run_tasks(Channel(connection), self._make_worker())

    def _beat_until_orphaned(self) -> None:
        """Each wake-up moves this process's CPU clock, which is the heartbeat that the driver watches."""
        while not select.select([self._lifeline], [], [], self._heartbeat)[0]:
            pass
        os.killpg(0, signal.SIGKILL)


def _run_tasks(channel: Channel, worker: Worker) -> None:
    incoming = select.poll()
    incoming.register(channel.connection, select.POLLIN)
    while True:
        if (message := channel.receive_some()) is not None:
            channel.send(worker.handle(*message))
            if not incoming.poll(_IDLE_MILLISECONDS):
                worker.rest()


def _kill(executor: BaseProcess) -> None:
    executor.kill()
    if executor.pid:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(executor.pid, signal.SIGKILL)


def main() -> None:
    orders = json.loads(sys.argv[1])
    # A low descriptor, whatever number it had in the driver: select() cannot watch high ones.
    control = socket.socket(fileno=os.dup(orders["control"]))
    os.close(orders["control"])
    gc.disable()
    make_worker = load_worker(orders["worker"], orders["preload"])
    gc.freeze()  # The executors' collections then leave these pages shared.
    gc.enable()
    launcher = Launcher(control, make_worker, orders["heartbeat"])
    try:
        with suppress(ConnectionError):
            launcher.serve(orders["driver"])
    finally:
        launcher.kill_executors()
    for folder in orders["scratch"]:
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # Tearing down the preloaded modules would only keep the driver waiting.


if __name__ == "__main__":
    main()
